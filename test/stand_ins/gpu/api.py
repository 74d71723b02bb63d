"""Stand-ins for the streams, events, graphs and queries of `torch.cuda`."""

import gc
import itertools
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

from .state import Gpu
from .tensors import compute

_POOLED_STREAMS = 32


@dataclass
class Event:
    gpu: Gpu
    time: int

    def synchronize(self):
        self.gpu.wait(self.time)


@dataclass
class Stream:
    gpu: Gpu = field(compare=False)
    number: int
    waited_for: list = field(default_factory=list, compare=False)

    def synchronize(self):
        self.gpu.wait()

    def wait_stream(self, other):
        self.waited_for.append(other.number)

    def record_event(self):
        return Event(self.gpu, self.gpu.launched)


class Graph:
    """Replays the recorded operators on the recorded memory. What Python did around them is frozen, as on a GPU."""

    def __init__(self, gpu, current_stream):
        self._gpu, self._current_stream = gpu, current_stream
        self._steps = []
        gpu.graphs.add(self)

    def capture_begin(self, pool=None, capture_error_mode="global"):
        self.stream = self._current_stream().number
        self._pool = pool or (id(self), self.stream)
        faults = {
            "a capture on the default stream": self.stream < 0,
            "a pool that is shared between streams, and so not at all": self._pool[1] != self.stream,
            "a capture in inference mode": torch.is_inference_mode_enabled(),
            "a capture that the garbage collector may interrupt": gc.isenabled(),
            "a capture that other threads' work would end": capture_error_mode == "global",
        }
        for fault in filter(faults.get, faults):
            self._gpu.fault(fault)
        self._gpu.capturing = self

    def record(self, operator, args, kwargs, result):
        self._steps.append((operator, args, kwargs, result))

    def capture_end(self):
        self._gpu.capturing = None
        if self._gpu.fails_captures:
            raise RuntimeError("CUDA error: operation failed due to a previous error during capture")

    def pool(self):
        return self._pool

    def replay(self):
        if self._gpu.capturing is not None:
            self._gpu.fault("a replay during a capture")
        self._gpu.launch()
        with _disable_current_modes():
            for operator, args, kwargs, result in self._steps:
                fresh = compute(self._gpu, operator, args, kwargs)
                if not operator._schema.is_mutable:
                    for old, new in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                        old.copy_(new)


def replacements(gpu):
    """Return what takes the place of each of these names in `torch.cuda`."""
    streams, numbers = [Stream(gpu, -1)], itertools.cycle(range(_POOLED_STREAMS))

    def current_stream(device=None):
        return streams[-1]

    @contextmanager
    def on_stream(stream):
        streams.append(stream)
        try:
            yield
        finally:
            streams.pop()

    class OnDevice(nullcontext):
        """It is a class, because torch asks whether a device is an instance of it."""

    return {
        "_lazy_init": lambda: None,
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "current_device": lambda: 0,
        "get_device_name": lambda device=None: "stand-in",
        "get_device_capability": lambda device=None: (
            7,
            5,
        ),  # Triton is not used before 8.0. It would read the memory itself.
        "mem_get_info": lambda device=None: ((8 << 30) - gpu.live_bytes, 8 << 30),
        "device": OnDevice,
        "device_of": OnDevice,
        "synchronize": lambda device=None: gpu.wait(),
        "empty_cache": lambda: None,
        "Stream": lambda: Stream(gpu, next(numbers)),
        "stream": on_stream,
        "current_stream": current_stream,
        "is_current_stream_capturing": lambda: gpu.capturing is not None,
        "CUDAGraph": lambda: Graph(gpu, current_stream),
    }
