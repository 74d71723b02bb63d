import numpy as np
import pytest

from fs_pcseg_ros import Cloud

XYZ = np.ones((5, 3), np.float32)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"xyz": np.ones((5, 4))}, r"shape \(N, 3\)"),
        ({"xyz": [["a", "b", "c"]]}, "numbers"),
        ({"xyz": np.broadcast_to(XYZ[0], (60_000_000, 3))}, "limit is 50,000,000"),
        ({"xyz": XYZ, "rgb": np.ones((5, 3))}, "uint8"),
        ({"xyz": XYZ, "rgb": np.ones((4, 3), np.uint8)}, "rgb must have shape"),
        ({"xyz": XYZ, "intensity": np.ones(4)}, "intensity must have shape"),
        ({"xyz": XYZ, "pose": np.diag([2, 1, 1, 1])}, "rigid"),
        ({"xyz": XYZ, "pose": np.diag([1, 1, -1, 1])}, "rigid"),
        ({"xyz": XYZ, "viewpoint": (0, np.nan, 0)}, "viewpoint holds NaN"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Cloud(**arguments)


def test_every_way_of_saying_no_return_is_invalid():
    cloud = Cloud([[1, 0, 0], [0, 0, 0], [np.nan, 1, 1], [1, -np.inf, np.inf], [0, 0, -1e-3]])
    assert cloud.valid.tolist() == [True, False, False, False, True]
