"""Models. Each one encodes a cloud, conditions on supports and predicts; none ever sees a query's labels."""

from pathlib import Path

import torch

from .checkpoint import Checkpoint
from .default import DefaultModel

WEIGHTS = Path(__file__).parent.parent / "weights"


def load_model(model: str | Path, device: torch.device, image_model: Path | None = None) -> DefaultModel:
    """A shipped model by its name, or a checkpoint by its path."""
    shipped = {path.stem: path for path in sorted(WEIGHTS.glob("*.safetensors"))}
    path = shipped.get(str(model), Path(model).expanduser())
    if not path.is_file():
        raise ValueError(
            f"model must be {', '.join(shipped)} or a checkpoint's path, and there is no file {str(model)!r}"
        )
    checkpoint = Checkpoint.load(path)
    if checkpoint.method != DefaultModel.METHOD:
        raise ValueError(f"{path} holds a model of the unknown method {checkpoint.method!r}")
    try:
        return DefaultModel.from_checkpoint(checkpoint, device, image_model)
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} could not be loaded as a {checkpoint.method} model: {error}") from error
