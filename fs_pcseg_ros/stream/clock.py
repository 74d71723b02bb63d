"""A sensor's time, which only ever advances, whatever its stamps do."""

import math
from typing import NamedTuple

NOMINAL_PERIOD = 1 / 30  # Frames whose stamps say nothing are taken to be so many seconds apart.
MAX_STEP_BACK = 1.0  # A stamp that is more seconds before the last one shows that a bag or a simulation starts over.
_MIN_PERIOD = 1e-4  # Stamps that are fewer seconds apart than this are a counter, and no time.
_LONG_PAUSE = 3600.0  # No gap counts for more seconds than this, which outlasts all that a stream remembers.


class Moment(NamedTuple):
    """When a frame was taken."""

    seconds: float
    is_measured: bool  # Whether stamps gave the time since the frame before. If not, speeds have no unit.


class Clock:
    """Turns stamps, which may be missing, repeat or jump back, into times."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._stamp: float | None = None

    def advance(self, stamp: float | None) -> Moment:
        """Take the next frame's stamp."""
        elapsed = math.nan if stamp is None or self._stamp is None else stamp - self._stamp
        self._stamp = stamp
        if elapsed > _MIN_PERIOD:
            self._seconds += min(elapsed, _LONG_PAUSE)
        else:
            self._seconds += _LONG_PAUSE if elapsed < -MAX_STEP_BACK else NOMINAL_PERIOD
        return Moment(self._seconds, is_measured=elapsed > _MIN_PERIOD)
