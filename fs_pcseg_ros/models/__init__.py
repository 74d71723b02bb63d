"""Models. Each one encodes a cloud, conditions on supports and predicts; none ever sees a query's labels."""

from pathlib import Path

import torch

from ..errors import InputError
from .checkpoint import Checkpoint
from .default import DefaultModel
from .default.encoder import ImageModelSource
from .interface import Model
from .papers import METHODS, PaperModel

WEIGHTS = Path(__file__).parent.parent / "weights"
ENCODER = "dgcnn"  # the method of a checkpoint that holds only a pretrained encoder


def find_checkpoint(model: str | Path) -> Path:
    """A shipped model by its name, or a checkpoint by its path."""
    shipped = {path.stem: path for path in sorted(WEIGHTS.glob("*.safetensors"))}
    path = shipped.get(str(model), Path(model).expanduser())
    if not path.is_file():
        raise InputError(
            f"model must be {', '.join(shipped)} or a checkpoint's path, and there is no file {str(model)!r}"
        )
    return path


def load_model(
    model: str | Path, device: torch.device, image_model: Path | None = None, download: bool = True
) -> Model:
    path = find_checkpoint(model)
    checkpoint = Checkpoint.load(path)
    try:
        if checkpoint.method == DefaultModel.METHOD:
            return DefaultModel(checkpoint, device, ImageModelSource(image_model, download))
        if checkpoint.method in METHODS:
            return PaperModel(checkpoint, device)
    except torch.OutOfMemoryError:
        raise
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} could not be loaded as a {checkpoint.method} model: {error}") from error
    if checkpoint.method == ENCODER:
        raise InputError(f"{path} holds only a pretrained encoder; `fs-pcseg-train train --from` makes a model of it")
    raise InputError(f"{path} holds a model of the unknown method {checkpoint.method!r}")
