"""From per-voxel scores to whole objects.

The scores only propose. Each proposed object is then compared, as a whole, with the objects that were taught.
"""
