"""Measures each stage of a frame, for the benchmark and the doctor. Outside `metered`, it costs next to nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_meter: ContextVar[tuple[dict[str, float], Callable[[], float]] | None] = ContextVar("meter", default=None)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Count the enclosed work toward the stage of this name."""
    if (meter := _meter.get()) is None:
        yield
        return
    totals, read = meter
    start = read()
    yield
    totals[name] += read() - start


@contextmanager
def metered(read: Callable[[], float]) -> Iterator[dict[str, float]]:
    """Yield, by stage, how far `read` has advanced in this thread. It may be a clock, or a count of operations."""
    totals: dict[str, float] = defaultdict(float)
    token = _meter.set((totals, read))
    try:
        yield totals
    finally:
        _meter.reset(token)
