"""Finds gaps in a sensor's stamps, which show that frames were lost before they reached the node."""

from collections import deque
from statistics import median

_KEPT_INTERVALS = 50
_SHORTEST_INTERVALS = 5  # The sensor's period is the median of this many of the shortest intervals.
_MIN_PERIOD = 1e-3  # Stamps that are fewer seconds apart than this do not come from a sensor's clock.
_GAP = 1.7  # An interval of more periods than this is a gap.


class Gaps:
    """Counts the gaps in one sensor's stamps."""

    def __init__(self) -> None:
        self.count = 0
        self.missing = 0  # The estimated number of frames that the gaps would have held.
        self.longest = 0.0  # In seconds.
        self._intervals: deque[float] = deque(maxlen=_KEPT_INTERVALS)

    def add(self, interval: float) -> None:
        """Take note of the seconds from one frame's stamp to the next frame's."""
        if interval < 0:  # A recording has started over.
            self._intervals.clear()
        if interval <= _MIN_PERIOD:
            return
        self._intervals.append(interval)
        # Even where most frames are lost, some arrive back to back, so the shortest intervals show the period.
        period = median(sorted(self._intervals)[:_SHORTEST_INTERVALS])
        if len(self._intervals) > _SHORTEST_INTERVALS and interval > _GAP * period:
            self.count += 1
            self.missing += round(interval / period) - 1
            self.longest = max(self.longest, interval)
