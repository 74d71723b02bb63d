"""Python's logging, passed on to the node's."""

import logging
import re
import time

from rclpy.node import Node

from ...errors import InputError

_QUIET = 5.0  # s before the same complaint is repeated


class RosHandler(logging.Handler):
    """Warnings and errors are throttled by their wording, so that a new cause is never hidden behind an old one."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()
        self._said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            self._logger.info(self.format(record))
            return
        now = time.monotonic()
        wording = re.sub(r"\d+", "", record.getMessage())
        self._said = {said: when for said, when in self._said.items() if now - when < _QUIET}
        if wording in self._said:
            return
        self._said[wording] = now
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
