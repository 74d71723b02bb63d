"""Converts the checkpoints that AttMPTI's public code writes (`checkpoint.tar`), without running anything in them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.errors import reading
from fs_pcseg_ros.models import ENCODER
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.papers import Network, PaperModel, Settings
from fs_pcseg_ros.models.papers.dgcnn import Dgcnn

from ..data.bank import Bank
from ..data.dataset import Dataset, Description, write_dataset
from ..data.sources import generated
from ..recipe import load_recipe
from .backgrounds import sample_backgrounds
from .torch_files import read_torch_file

_BACKGROUND_SCENES = 12
_NEGLIGIBLE = 1e-20  # weight decay leaves dead channels near 1e-40, where a CPU multiplies many times more slowly

# Each of our modules, and the modules of theirs whose tensors it holds.
_ENCODER_MODULES = {
    **{
        f"edges.{depth}.{ours}": [f"edge_convs.{depth}.layer.{theirs}"]
        for depth in range(3)
        for ours, theirs in {"first.linear": 0, "first.norm": 1, "second.linear": 3, "second.norm": 4}.items()
    },
    "mix.0.linear": ["conv.layer.0"],
    "mix.0.norm": ["conv.layer.1"],
    "mix.2.linear": ["conv.layer.3"],
    "mix.2.norm": ["conv.layer.4"],
}
_NETWORK_MODULES = {
    **{f"embedding.encoder.{ours}": [f"encoder.{theirs}"] for ours, (theirs,) in _ENCODER_MODULES.items()},
    "embedding.metric.0.linear": ["base_learner.convs.0.0"],
    "embedding.metric.0.norm": ["base_learner.convs.0.1"],
    "embedding.metric.2.linear": ["base_learner.convs.1.0"],
    "embedding.metric.2.norm": ["base_learner.convs.1.1"],
    "embedding.attention.project": ["att_learner.q_map", "att_learner.k_map", "att_learner.v_map"],
    "embedding.pointwise": ["linear_mapper"],
}


def convert(path: Path, method: str | None, data: Description, fold: int, changes: list[str]) -> Checkpoint:
    """A pretrained encoder, or a whole network of the `method`. The file does not say which data or fold it is from."""
    config, note = data.provenance(fold)
    note += "; by AttMPTI's code"
    is_encoder, tensors = read_tensors(path)
    if is_encoder:
        encoder = Dgcnn(Settings.neighbours, dense=False)
        with reading(path):
            load_tensors(encoder, tensors)
        return Checkpoint(ENCODER, config, note, encoder.state_dict())

    if method is None:
        raise InputError(f"{path} holds a whole network, but does not say of which method; name it with --model")
    network = Network(load_recipe("paper", method, data.name, changes).model).eval()
    with reading(path):
        load_tensors(network, tensors)
    with TemporaryDirectory() as folder:
        write_dataset(generated.find(_BACKGROUND_SCENES, seed=0), Path(folder, "scenes"))
        bank = Bank(Dataset(Path(folder, "scenes")), torch.device("cpu"))
    # That code has no other sampler, and always keeps the checkpoint that is best on the test classes.
    config["recipe"] = {"episodes": {"sampler": "paper", "select_on_test_classes": True}}
    note += ", whose sampler leaks the label; chosen on the test classes"
    return PaperModel.checkpoint(method, network, sample_backgrounds(network, bank, seed=0), config, note)


def read_tensors(path: Path) -> tuple[bool, dict[str, Tensor]]:
    """Whether the file holds an encoder alone, and its tensors under their own names."""
    content = read_torch_file(path)
    for key in ("params", "model_state_dict"):
        if isinstance(content, dict) and isinstance(content.get(key), dict):
            return key == "params", content[key]
    raise InputError(f"{path} has neither `params` nor `model_state_dict`, so it is not in AttMPTI's format")


def load_tensors(module: Dgcnn | Network, tensors: dict[str, Tensor]) -> None:
    """Every tensor must have its place, so a checkpoint of some other network is never half loaded."""
    unused = dict(tensors)
    converted = {}
    for name, ours in module.state_dict().items():
        sources = their_names(module, name)
        if missing := [source for source in sources if source not in unused]:
            raise InputError(f"it has no tensor {missing[0]}, which this model needs")
        parts = [unused.pop(source) for source in sources]
        theirs = torch.cat(parts).flatten(1) if ours.dim() == 2 else parts[0]  # a 1x1 convolution becomes a matrix
        if theirs.shape != ours.shape:
            raise InputError(
                f"{sources[0]} has the shape {tuple(parts[0].shape)}; "
                "only AttMPTI's default widths and its nine input channels are supported"
            )
        converted[name] = theirs.masked_fill(theirs.abs() < _NEGLIGIBLE, 0)
    if unused:
        raise InputError(f"it has the tensor {next(iter(unused))}, for which this model has no place")
    module.load_state_dict(converted)


def their_names(module: nn.Module, name: str) -> list[str]:
    """The names, in AttMPTI's code, of the tensors that make up `module`'s tensor `name`."""
    owner, _, leaf = name.rpartition(".")
    modules = _ENCODER_MODULES if isinstance(module, Dgcnn) else _NETWORK_MODULES
    if owner not in modules:
        raise InputError(f"AttMPTI's networks have nothing like this model's {owner}")
    return [f"{theirs}.{leaf}" for theirs in modules[owner]]
