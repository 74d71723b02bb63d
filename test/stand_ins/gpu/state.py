"""What the stand-in has been asked to do, and the failures that a test can give it."""

import sys
import weakref
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Cost:
    """Work that the host did for the GPU, by the line of the package that asked for it."""

    syncs: Counter = field(default_factory=Counter)
    operators: Counter = field(default_factory=Counter)  # Kernels, copies and launches of graphs, outside graphs.
    narrow_rows: Counter = field(default_factory=Counter)  # Gathered rows of few bytes that get a thread block each.


class Gpu:
    def __init__(self):
        self.faults = Counter()
        self.cost = Cost()
        self.graphs = weakref.WeakSet()
        self.capturing = None
        self.live_bytes = self.peak_bytes = 0

        self.tf32 = False  # Whether float32 matrix products are rounded, as some containers have it.
        self.error = None  # Every operator and wait raises this message, as on a lost or an unusable GPU.
        self.fails_captures = False

        self.launched = 0  # The GPU's clock counts operators.
        self._finished = 0
        self._arrivals = []
        self._storages = set()

    @contextmanager
    def counting(self):
        self.cost = counted = Cost()
        try:
            yield counted
        finally:
            self.cost = Cost()

    def fault(self, what):
        self.faults[f"{what} at {caller()}"] += 1

    def launch(self, count=1):
        if self.error:
            raise RuntimeError(self.error)
        if self.capturing is None:
            self.launched += 1
            self.cost.operators[caller()] += count

    def wait(self, until=None):
        """Wait for the work up to a time on the clock, or for all. That is free if it is known to be done."""
        if self.error:
            raise RuntimeError(self.error)
        if self.capturing is not None:
            self.fault("a wait in a capture")
        until = self.launched if until is None else until
        if until > self._finished:
            self._finished = until
            self.cost.syncs[caller()] += 1
        while self._arrivals and self._arrivals[0][0] <= until:
            self._arrivals.pop(0)[1]()

    def when_finished(self, action):
        self._arrivals.append((self.launched, action))

    def hold(self, storage):
        """Count a storage's bytes for as long as it lives."""
        key, size = storage._cdata, storage.nbytes()
        if key not in self._storages:
            self._storages.add(key)
            self.live_bytes += size
            self.peak_bytes = max(self.peak_bytes, self.live_bytes)
            weakref.finalize(storage, self._release, key, size)

    def _release(self, key, size):
        self._storages.discard(key)
        self.live_bytes -= size


def caller():
    """The innermost line of the package that is running, outside its plumbing."""
    frame = sys._getframe(1)
    while frame:
        _, found, path = frame.f_code.co_filename.rpartition("/fs_pcseg_ros/")
        if found and not path.startswith(("runtime/", "test/", ".venv/")):
            return f"{path}:{frame.f_lineno}"
        frame = frame.f_back
    return "the test"
