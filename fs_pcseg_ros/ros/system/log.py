"""Passes Python's logging on to the node's logger."""

import logging
import re
import time

from rclpy.node import Node

from ...errors import InputError

_THROTTLE_PERIOD = 5.0  # The same warning is repeated only after so many seconds.


class RosHandler(logging.Handler):
    """Warnings and errors are throttled by their wording, so that a new cause is never hidden behind an old one."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()
        self._last_logged: dict[str, float] = {}
        self.errors = 0  # So many have been logged, counting those that were throttled.

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            self._logger.info(self.format(record))
            return
        self.errors += record.levelno >= logging.ERROR
        now = time.monotonic()
        wording = re.sub(r"\d+", "", record.getMessage())
        self._last_logged = {text: when for text, when in self._last_logged.items() if now - when < _THROTTLE_PERIOD}
        if wording in self._last_logged:
            return
        self._last_logged[wording] = now
        # rclpy ties a severity to the line that logs, so these cannot be one call.
        if record.levelno < logging.ERROR:
            self._logger.warning(self.format(record))
        else:
            self._logger.error(self.format(record))


def explain(error: BaseException, doing: str) -> str:
    """Log a failure and return its cause. Only what is not the input's fault gets a traceback."""
    expected = isinstance(error, InputError | OSError)
    cause = str(error) if expected else f"{type(error).__name__}: {error}"
    logging.getLogger(__name__).log(
        logging.WARNING if expected else logging.ERROR, "%s: %s", doing, cause, exc_info=None if expected else error
    )
    return cause
