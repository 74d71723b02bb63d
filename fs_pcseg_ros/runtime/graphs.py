"""CUDA graphs: hundreds of small kernels, replayed with one launch."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

Output = TypeVar("Output", Tensor, tuple[Tensor, Tensor])
_Capture = tuple[torch.cuda.CUDAGraph, list[Tensor], Any]  # with its inputs and its output
_CAPTURING = threading.Lock()  # a process may capture one graph at a time


class Graphed(Generic[Output]):
    """Wraps a function of tensors that never waits for the device. Each set of shapes is captured once.

    On the CPU it just calls the function.
    """

    def __init__(self, function: Callable[..., Output]) -> None:
        self._function: Callable[..., Output] = function
        self._captures: dict[tuple[object, ...], _Capture] = {}
        self._lock = threading.Lock()  # the captured inputs and output are shared between callers

    def __call__(self, *inputs: Tensor) -> Output:
        if not inputs[0].is_cuda:
            return self._function(*inputs)
        shapes = (inputs[0].device, *(tensor.shape for tensor in inputs))
        with self._lock, torch.cuda.device(inputs[0].device), torch.inference_mode():
            if shapes not in self._captures:
                self._captures[shapes] = self._capture([tensor.clone() for tensor in inputs])
            graph, slots, output = self._captures[shapes]
            for slot, tensor in zip(slots, inputs, strict=True):
                slot.copy_(tensor)
            graph.replay()
            copies: Any = output.clone() if isinstance(output, Tensor) else tuple(part.clone() for part in output)
            return copies

    def _capture(self, slots: list[Tensor]) -> _Capture:
        # A first run, on the stream that will capture, makes the tables and workspaces that capturing cannot.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._function(*slots)
        torch.cuda.current_stream().wait_stream(stream)
        # The graphs can share their scratch memory, because they never overlap and each output is copied at once.
        pool = next((graph.pool() for key, (graph, *_) in self._captures.items() if key[0] == slots[0].device), None)
        graph = torch.cuda.CUDAGraph()
        with _CAPTURING, torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
            output = self._function(*slots)
        return graph, slots, output
