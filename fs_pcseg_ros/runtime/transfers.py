"""Moves arrays to a device and back, and waits for it as seldom as possible."""

from typing import Generic

import numpy as np
import torch
from torch import Tensor

from .trees import Tree, gpu_tensors_of, pack

_MOST_PINNED = 64 << 20  # Torch never releases pinned memory, so a transfer of more bytes than this goes without.


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy an array to a device. To a GPU it goes through pinned memory, so that nothing waits for it."""
    dtype = torch.from_numpy(np.empty(0, array.dtype)).dtype
    pinned = device.type == "cuda" and array.nbytes <= _MOST_PINNED
    staged = torch.empty(array.shape, dtype=dtype, device="cpu", pin_memory=pinned)
    np.copyto(staged.numpy(), array)
    return staged.to(device, non_blocking=True)


class Download(Generic[Tree]):
    """A copy of some tensors that is on its way to the host. Tensors that are there already are not copied.

    Reading it costs no wait if anything that was started after it has been waited for.
    """

    def __init__(self, tree: Tree) -> None:
        self._transfer = None
        if tensors := gpu_tensors_of(tree):
            buffer, layout = pack(tree)
            staged = torch.empty_like(buffer, device="cpu", pin_memory=len(buffer) <= _MOST_PINNED)
            staged.copy_(buffer, non_blocking=True)
            self._transfer = staged, layout, torch.cuda.current_stream(tensors[0].device).record_event()
        else:
            self._tree = tree

    def result(self) -> Tree:
        if transfer := self._transfer:
            staged, layout, arrived = transfer
            arrived.synchronize()
            self._tree = layout.unpack(staged.clone())  # The pinned memory is then free for the next frame.
            self._transfer = None
        return self._tree


def to_host(tree: Tree) -> Tree:
    """Return nested tensors with all of them on the host, after waiting for the device once."""
    return Download(tree).result()


def download(*tensors: Tensor) -> list[np.ndarray]:
    """Return tensors as NumPy arrays, after waiting for the device once."""
    return [tensor.numpy() for tensor in to_host(tensors)]
