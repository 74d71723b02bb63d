"""The last seconds of a sensor's stream. They are kept because a person clicks on a frame that RViz drew earlier."""

import time

from .frame import Frame

_SECONDS_APART = 0.2
_MAX_FRAMES = 10
_MAX_BYTES = 128 << 20


class RecentFrames:
    """One sensor's latest frame and, while someone may click, a sample of the frames before it."""

    def __init__(self, first: Frame) -> None:
        self.latest = first
        self._history: list[Frame] = []  # The newest is first.
        self._sampled_at = 0.0

    def add(self, frame: Frame, keep_history: bool) -> None:
        self.latest = frame
        if not keep_history:
            self._history = []
        elif time.monotonic() - self._sampled_at >= _SECONDS_APART:
            fitting = _MAX_BYTES // max(1, len(frame.message.data))
            self._history = [frame, *self._history][: min(max(1, fitting), _MAX_FRAMES)]
            self._sampled_at = time.monotonic()

    def frames(self) -> list[Frame]:
        """Return the frames, newest first."""
        latest = self.latest
        return [latest, *(frame for frame in self._history if frame is not latest)]
