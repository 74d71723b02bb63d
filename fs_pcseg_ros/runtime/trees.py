"""Walks tensors that are nested in tuples, lists and dataclasses, and packs them into one buffer."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

Tree = TypeVar("Tree")

_ALIGNMENT = 16  # Kernels load up to so many bytes at once.


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Return a copy of `tree` in which `function` has been applied to every leaf."""
    if isinstance(tree, tuple | list):
        return getattr(tree, "_make", type(tree))(map_leaves(function, part) for part in tree)
    if is_dataclass(tree) and not isinstance(tree, type):
        return replace(tree, **{field.name: map_leaves(function, getattr(tree, field.name)) for field in fields(tree)})
    return function(tree)


def leaves_of(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def gpu_tensors_of(tree: Any) -> list[Tensor]:
    return [leaf for leaf in leaves_of(tree) if _is_on_gpu(leaf)]


class _Place:
    """Where a tensor lies in a packed buffer."""

    def __init__(self, tensor: Tensor, start: int) -> None:
        self._bytes = slice(start, start + tensor.nbytes)
        self._dtype = tensor.dtype
        self._shape = tensor.shape

    def within(self, buffer: Tensor) -> Tensor:
        return buffer[self._bytes].view(self._dtype).view(self._shape)


class Layout(Generic[Tree]):
    """A tree whose GPU tensors have been replaced by their places in a buffer."""

    def __init__(self, places: Any) -> None:
        self._places = places

    def unpack(self, buffer: Tensor) -> Tree:
        """Return the tree, with views of `buffer` for tensors. The buffer may be a copy, on any device."""
        return map_leaves(lambda leaf: leaf.within(buffer) if isinstance(leaf, _Place) else leaf, self._places)


def pack(tree: Tree) -> tuple[Tensor, Layout[Tree]]:
    """Lay a tree's GPU tensors end to end as bytes, so that one copy moves them all. There must be at least one."""
    gap = gpu_tensors_of(tree)[0].new_empty(_ALIGNMENT, dtype=torch.uint8)
    parts: list[Tensor] = []

    def place(leaf: Any) -> Any:
        if not _is_on_gpu(leaf):
            return leaf
        start = sum(map(len, parts))
        # A tensor of one element counts as contiguous with any stride, but only a stride of 1 can be viewed as bytes.
        flat = leaf.contiguous().as_strided((leaf.numel(),), (1,))
        parts.extend([flat.view(torch.uint8), gap[: -leaf.nbytes % _ALIGNMENT]])
        return _Place(leaf, start)

    layout: Layout[Tree] = Layout(map_leaves(place, tree))
    return torch.cat(parts), layout


def _is_on_gpu(leaf: Any) -> bool:
    return isinstance(leaf, Tensor) and leaf.is_cuda
