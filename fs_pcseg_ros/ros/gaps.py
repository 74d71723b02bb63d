"""Gaps in a sensor's stamps: frames that were lost before they reached the node."""

from collections import deque
from statistics import median

_LEAST_INTERVALS = 5
_SHORTEST_PERIOD = 1e-3  # s; stamps closer than that are not a sensor's clock


class Gaps:
    def __init__(self) -> None:
        self.count = self.missing = 0
        self.longest = 0.0  # s
        self._sensor, self._last = "", 0.0
        self._intervals: deque[float] = deque(maxlen=50)

    def notice(self, sensor: str, stamp: float) -> None:
        """Of several sensors on one topic, the first is followed for as long as it goes on."""
        interval = stamp - self._last
        if sensor != self._sensor and self._last and abs(interval) < 5:
            return
        if sensor != self._sensor or interval < 0:  # a new sensor, or a recording that has started over
            self._intervals.clear()
        elif self._last and interval > _SHORTEST_PERIOD:
            self._intervals.append(interval)
            # Even where most frames are lost, some pairs arrive back to back.
            period = median(sorted(self._intervals)[:_LEAST_INTERVALS])
            if len(self._intervals) > _LEAST_INTERVALS and interval > 1.7 * period:
                self.count, self.longest = self.count + 1, max(self.longest, interval)
                self.missing += round(interval / period) - 1
        self._sensor, self._last = sensor, stamp
