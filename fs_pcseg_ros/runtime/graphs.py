"""Captures functions as CUDA graphs, which replay hundreds of small kernels with one launch."""

import gc
import logging
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .switches import is_enabled
from .trees import Layout, leaves_of, map_leaves, pack

Output = TypeVar("Output")

_MOST_GRAPHS = 96  # An owner keeps so many, and runs any further shapes without a graph.
_STREAMS = 32  # Torch hands out so many streams in turn, and then the same ones again.

_log = logging.getLogger(__name__)
_lock = threading.RLock()  # A process may capture one graph at a time. Before torch 2.7, it may replay none meanwhile.
_owners: "weakref.WeakSet[Graphs]" = weakref.WeakSet()  # These have a stream.


class Padded:
    """An argument for `Graphs.run`: a tensor that is lengthened with zeros, so that its shape repeats."""

    def __init__(self, tensor: Tensor, rows: int) -> None:
        self.tensor = tensor
        self.shape = (rows, *tensor.shape[1:])

    def resolve(self) -> Tensor:
        missing = self.shape[0] - len(self.tensor)
        return torch.nn.functional.pad(self.tensor, (0, 0) * (self.tensor.dim() - 1) + (0, missing))


class _Capture(NamedTuple):
    graph: "torch.cuda.CUDAGraph"
    inputs: list[Tensor]
    output: Tensor
    layout: Layout[Any]  # It says where the results lie in `output`.


class Graphs:
    """All of one Segmenter's graphs. They share their scratch memory, and are destroyed together.

    Without a GPU, after `close`, and once a capture has failed, `run` simply calls the function.
    """

    def __init__(self, device: torch.device) -> None:
        self.is_active = device.type == "cuda" and is_enabled("graphs")
        self.failure = ""  # It says why a capture failed, if one has.
        self._device = device
        self._captures: dict[Hashable, _Capture] = {}
        self._seen: set[Hashable] = set()
        self._stream: torch.cuda.Stream | None = None  # Captures are made on it.
        self._replayed_on: torch.cuda.Stream | None = None

    def __len__(self) -> int:
        return len(self._captures)

    def run(self, function: Callable[..., Output], *arguments: Any) -> Output:
        """Call a function that never waits for the device and leaves its arguments as they are.

        Arguments and results may be nested. A graph is captured when a set of shapes and constants comes a second time.
        """
        if self.is_active:
            leaves = leaves_of(arguments)
            key = (function, *map(_signature, leaves))
            with _lock, torch.cuda.device(self._device):
                if capture := self._find(key, function, arguments):
                    return self._replay(capture, [leaf for leaf in leaves if isinstance(leaf, Tensor | Padded)])
        return function(*map_leaves(lambda leaf: leaf.resolve() if isinstance(leaf, Padded) else leaf, arguments))

    def close(self) -> None:
        """Destroy the graphs, and give their memory back to the driver."""
        with _lock:
            had_graphs = bool(self._captures)
            self._discard()
            if had_graphs:
                with suppress(RuntimeError):  # A device that is lost has nothing to give back.
                    torch.cuda.empty_cache()

    def _find(self, key: Hashable, function: Callable[..., Any], arguments: Any) -> _Capture | None:
        if key in self._captures or not self.is_active or len(self) >= _MOST_GRAPHS:
            return self._captures.get(key)
        if key not in self._seen:
            self._seen.add(key)
            return None
        try:
            self._captures[key] = self._capture(function, arguments)
        except Exception as error:  # Even after running out of memory, the function may fit without a graph.
            self.failure = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
            _log.warning("running without CUDA graphs, which is slower, because a capture failed: %s", self.failure)
            self._discard()
        return self._captures.get(key)

    def _capture(self, function: Callable[..., Any], arguments: Any) -> _Capture:
        stream = self._own_stream()
        # Before torch 2.11, a capture in inference mode breaks the program's own later captures outside that mode.
        with torch.inference_mode(False), torch.no_grad():
            slots = map_leaves(_new_slot, arguments)
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                function(*slots)  # This makes the stream's workspaces, which a capture cannot.
                stream.synchronize()
                torch.cuda.empty_cache()
                graph = torch.cuda.CUDAGraph()
                # The graphs never overlap and each output is copied at once, so one pool of memory serves them all.
                pool = next((capture.graph.pool() for capture in self._captures.values()), None)
                with _capturing(graph, pool):
                    output, layout = pack(function(*slots))
        return _Capture(graph, [leaf for leaf in leaves_of(slots) if isinstance(leaf, Tensor)], output, layout)

    def _replay(self, capture: _Capture, inputs: list[Tensor | Padded]) -> Any:
        stream = torch.cuda.current_stream()
        if self._replayed_on is not None and self._replayed_on != stream:
            stream.wait_stream(self._replayed_on)  # The lock orders launches, but two streams would still overlap.
        self._replayed_on = stream
        _fill(capture.inputs, inputs)
        capture.graph.replay()
        return capture.layout.unpack(capture.output.clone())

    def _own_stream(self) -> "torch.cuda.Stream":
        """Destroying a graph frees its stream's cuBLAS workspace, so no two owners may capture on one stream."""
        if self._stream is None:
            taken = [owner._stream for owner in _owners if owner._stream is not None]
            streams = (torch.cuda.Stream() for _ in range(_STREAMS))
            self._stream = next((stream for stream in streams if stream not in taken), None)
            if self._stream is None:
                raise RuntimeError("every stream belongs to another Segmenter")
            _owners.add(self)
        return self._stream

    def _discard(self) -> None:
        if self._replayed_on is not None:
            with suppress(RuntimeError):
                self._replayed_on.synchronize()
        self.is_active = False
        self._captures.clear()
        self._seen.clear()
        self._stream = self._replayed_on = None


NO_GRAPHS = Graphs(torch.device("cpu"))


@contextmanager
def _capturing(graph: "torch.cuda.CUDAGraph", pool: Any) -> Iterator[None]:
    """Capture on the current stream. The garbage collector pauses, since freeing a graph would end the capture."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        graph.capture_begin(pool, capture_error_mode="thread_local")
        try:
            yield
        finally:
            graph.capture_end()
    finally:
        if was_collecting:
            gc.enable()


def _signature(leaf: Any) -> Hashable:
    if isinstance(leaf, Padded):
        return leaf.shape, leaf.tensor.dtype
    return (tuple(leaf.shape), leaf.dtype) if isinstance(leaf, Tensor) else leaf


def _new_slot(leaf: Any) -> Any:
    if isinstance(leaf, Padded):
        return leaf.resolve().clone(memory_format=torch.contiguous_format)
    return leaf.clone(memory_format=torch.contiguous_format) if isinstance(leaf, Tensor) else leaf


def _fill(slots: list[Tensor], inputs: list[Tensor | Padded]) -> None:
    """Copy the inputs into a graph's slots, with one or two launches for each data type."""
    copies: dict[torch.dtype, list[tuple[Tensor, Tensor]]] = defaultdict(list)
    tails: dict[torch.dtype, list[Tensor]] = defaultdict(list)
    for slot, given in zip(slots, inputs, strict=True):
        if isinstance(given, Padded):
            copies[slot.dtype].append((slot[: len(given.tensor)], given.tensor))
            tails[slot.dtype].append(slot[len(given.tensor) :])
        else:
            copies[slot.dtype].append((slot, given))
    for pairs in copies.values():
        torch._foreach_copy_([slot for slot, _ in pairs], [given for _, given in pairs])
    for unused in tails.values():
        torch._foreach_zero_(unused)
