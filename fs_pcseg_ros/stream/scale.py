"""Holds a sensor's voxel size steady while its scenes waver between two."""

PATIENCE = 10  # frames in a row that must call for the next finer voxel size before it is adopted


class SteadyScale:
    """The voxel size of a sensor's scene, with hysteresis.

    A wider view takes effect at once, because the old size would make its frames slow. So does a far closer one.
    """

    def __init__(self) -> None:
        self._size: float | None = None
        self._dissenting_frames = 0

    def update(self, frame_size: float) -> float:
        """Take the size that a frame alone would get, and return the one to use for it."""
        wavering = self._size == 2 * frame_size
        self._dissenting_frames = self._dissenting_frames + 1 if wavering else 0
        if self._size is None or not 0 < self._dissenting_frames < PATIENCE:
            self._size = frame_size
            self._dissenting_frames = 0
        return self._size
