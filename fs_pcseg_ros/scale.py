"""The voxel size at which a selection would be taught."""

from numpy.typing import ArrayLike

from .pipeline.encoded import Encoded
from .segmenter import Segmenter
from .support.scale import teaching_voxel_size
from .support.selection import check_mask


def fitted_to(segmenter: Segmenter, encoded: Encoded, mask: ArrayLike) -> Encoded:
    """Encode a cloud again at the voxel size that shows the marked thing. `Segmenter.teach` does this by itself."""
    if encoded.voxel_size is None:
        return encoded
    size = teaching_voxel_size(encoded, check_mask(mask, encoded.shape), exhaustive=False)
    if size == encoded.voxel_size:
        return encoded
    return segmenter.encode(encoded.cloud(), voxel_size=size, last_up=encoded.last_up)
