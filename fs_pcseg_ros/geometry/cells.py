"""Groups points by cubic cells, on the host and without a grid."""

import numpy as np

_REACH = 1e6  # cells from the origin; three such coordinates fit into one integer


def cell_keys(xyz: np.ndarray, width: float) -> np.ndarray:
    """(n,): integers that are equal for the (n, 3) points that share a cell of this width."""
    return np.floor(xyz / width).clip(-_REACH, _REACH).astype(np.int64) @ (1 << 42, 1 << 21, 1)
