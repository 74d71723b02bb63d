"""Checkpoints: safetensors files that say which model they are and what it was trained on."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..errors import InputError
from ..runtime.staging import staged

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    method: str
    config: dict[str, Any]
    trained_on: str
    tensors: dict[str, Tensor]

    def save(self, path: Path) -> None:
        """Replaces `path` in one step, so that a reader never sees half a file."""
        about = {"version": FORMAT_VERSION, "method": self.method, "config": self.config, "trained_on": self.trained_on}
        with staged(path) as partial:
            partial.write_bytes(save(self.tensors, {"fs_pcseg": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with safe_open(path, "pt") as file:
                about = json.loads((file.metadata() or {})["fs_pcseg"])
                if about["version"] > FORMAT_VERSION:
                    raise InputError(
                        f"{path} has checkpoint format {about['version']}, and this version reads up to "
                        f"{FORMAT_VERSION}; upgrade fs_pcseg_ros"
                    )
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                return cls(about["method"], about["config"], about["trained_on"], tensors)
        except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise InputError(f"{path} is not an fs_pcseg_ros checkpoint ({error})") from error
