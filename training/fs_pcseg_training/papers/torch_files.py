"""Reads the tensors of a file that `torch.save` wrote, and runs nothing that is in it.

AttMPTI's code asks for PyTorch 1.4, whose files are not zip files. Torch's safe loader no longer takes those.
"""

import pickle
import zipfile
from collections import OrderedDict
from math import prod
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.errors import reading

_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {
    "torch.HalfStorage": "<f2",
    "torch.FloatStorage": "<f4",
    "torch.DoubleStorage": "<f8",
    "torch.LongStorage": "<i8",
}
_IGNORED = ("numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar", "_codecs.encode")


def read_torch_file(path: Path) -> Any:
    """The file's dictionaries, with their tensors and plain numbers. NumPy's scalars are left out."""
    with reading(path), path.open("rb") as file:
        try:
            return _read_zip(path) if zipfile.is_zipfile(path) else _read_pickles(file)
        except (pickle.UnpicklingError, EOFError, LookupError, TypeError, AttributeError) as error:
            raise InputError("it is not a PyTorch file of tensors and numbers alone, so it was not loaded") from error


class _Ignored:
    """Stands in for a NumPy scalar, such as the checkpoint's IoU."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def _read_zip(path: Path) -> Any:
    if torch.__version__ < "2.6":  # torch compares these as versions
        raise InputError(f"torch {torch.__version__} can be made to run code from a checkpoint; install 2.6 or newer")
    with torch.serialization.safe_globals([(_Ignored, name) for name in _IGNORED if name.startswith("numpy")]):
        return torch.load(path, map_location="cpu", weights_only=True)


class _View(NamedTuple):
    """A tensor whose storage comes later in the file."""

    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def within(self, storages: dict[str, Tensor]) -> Tensor:
        storage = storages[self.key]
        if prod(self.shape) > len(storage):
            raise pickle.UnpicklingError("a tensor is larger than its storage")
        return storage.as_strided(self.shape, self.strides, self.offset)


class _Unpickler(pickle.Unpickler):
    """It imports nothing. Each name that it knows stands for plain data."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, np.dtype] = {}  # of each storage

    def find_class(self, module: str, name: str) -> Any:
        known = {
            "collections.OrderedDict": OrderedDict,
            "torch._utils._rebuild_tensor_v2": lambda *fields: _View(*fields[:4]),
            **dict.fromkeys(_IGNORED, lambda *_: _Ignored()),
            **_STORAGES,
        }
        return known[f"{module}.{name}"]

    def persistent_load(self, saved: Any) -> str:
        _, dtype, key, *_ = saved
        if dtype not in _STORAGES.values():
            raise pickle.UnpicklingError("a storage has an unknown type")
        self.dtypes[key] = np.dtype(dtype)
        return key


def _read_pickles(file: IO[bytes]) -> Any:
    """The file is five pickles, and then each storage's length and bytes."""
    magic, _version, _system = (_Unpickler(file).load() for _ in range(3))
    if magic != _MAGIC:
        raise pickle.UnpicklingError("the magic number is wrong")
    unpickler = _Unpickler(file)
    content, keys = unpickler.load(), _Unpickler(file).load()
    rest, storages = memoryview(file.read()), {}
    for key in keys:
        values = np.frombuffer(rest, unpickler.dtypes[key], int.from_bytes(rest[:8], "little"), offset=8)
        storages[key], rest = torch.from_numpy(values.copy()), rest[8 + values.nbytes :]
    return _with_tensors(content, storages, depth=2)


def _with_tensors(content: Any, storages: dict[str, Tensor], depth: int) -> Any:
    """Weights lie within two dictionaries. What is deeper, such as an optimiser's state, is left out."""
    if isinstance(content, dict):
        return {key: _with_tensors(value, storages, depth - 1) for key, value in content.items()} if depth else None
    return content.within(storages) if isinstance(content, _View) else content
