"""Geometry on the device: gravity alignment, voxels, chunks and neighbourhoods. Importing it does not import torch."""
