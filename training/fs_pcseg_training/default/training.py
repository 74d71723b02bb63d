"""Trains the default model's shape network on generated scenes."""

import os
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from fs_pcseg_ros.device import fast_dtype
from fs_pcseg_ros.geometry.chunks import CHUNK
from fs_pcseg_ros.models.default.shape import ShapeConfig, ShapeNet

from .examples import Examples
from .objective import CosineObjective
from .recipes import Recipe

_SAVE_EVERY = 100


def pretrain(recipe: Recipe, device: torch.device, progress: Path) -> ShapeNet:
    """The trained network. The state is kept in `progress`, and a run that finds it there carries on from it."""
    torch.manual_seed(recipe.seed)
    net = ShapeNet(ShapeConfig()).to(device)
    objective = CosineObjective(net.config.features).to(device)
    optimisers = _optimisers(net, objective, recipe)
    parts: list[nn.Module | torch.optim.Optimizer] = [net, objective, *optimisers]
    first = _resume(progress, recipe, parts)

    # Gradients need bfloat16's range, so a GPU trains in that and not in the float16 that it infers in.
    dtype = torch.bfloat16 if device.type == "cuda" and torch.cuda.is_bf16_supported(False) else torch.float32
    dtype = fast_dtype(device) if device.type == "cpu" else dtype
    cores = len(os.sched_getaffinity(0))
    workers = max(1, cores // 2 if device.type == "cpu" else cores - 1)
    torch.set_num_threads(max(1, cores - workers))
    torch.multiprocessing.set_sharing_strategy("file_system")  # the default holds a file open for each tensor
    loader = DataLoader(Examples((recipe.seed, first), dtype), batch_size=None, num_workers=workers, prefetch_factor=24)
    examples = iter(loader)

    tally = torch.zeros(3, device=device)
    for step in (bar := tqdm(range(first, recipe.steps), initial=first, total=recipe.steps, mininterval=5)):
        for example in islice(examples, recipe.scenes_per_step):
            pyramid, descriptors, rows, categories = example.to(device)
            with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                features = net(pyramid, descriptors, rows)
            loss, correct = objective(features.float(), categories)
            (loss / (CHUNK * recipe.scenes_per_step)).backward()
            tally += torch.stack([loss.detach(), correct, correct.new_full((), len(rows))])
        nn.utils.clip_grad_norm_([*net.parameters(), *objective.parameters()], 2.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate * _schedule((step + 0.5) / recipe.steps)
            optimiser.step()
            optimiser.zero_grad()
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == recipe.steps:
            bar.set_postfix(loss=f"{tally[0] / tally[2]:.3f}", accuracy=f"{tally[1] / tally[2]:.1%}")
            tally.zero_()
            partial = progress.with_name(f"{progress.name}.partial")
            torch.save({"recipe": asdict(recipe), "step": step + 1, "parts": [p.state_dict() for p in parts]}, partial)
            os.replace(partial, progress)
    return net.eval()


def _optimisers(net: ShapeNet, objective: CosineObjective, recipe: Recipe) -> list[torch.optim.Optimizer]:
    if not hasattr(torch.optim, "Muon"):
        raise ValueError(f"training the default model needs torch 2.9 or newer, for Muon; this is {torch.__version__}")
    matrices = [p for p in net.parameters() if p.dim() == 2]
    others = [*(p for p in net.parameters() if p.dim() != 2), *objective.parameters()]
    return [
        torch.optim.Muon(matrices, weight_decay=recipe.weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0),
    ]


def _schedule(done: float) -> float:
    """A brief warm-up, a plateau, and a straight line down to zero."""
    return min(done / 0.02, 1, (1 - done) / 0.75)


def _resume(progress: Path, recipe: Recipe, parts: list[nn.Module | torch.optim.Optimizer]) -> int:
    if not progress.exists():
        return 0
    state = torch.load(progress, map_location="cpu", weights_only=True)
    if state["recipe"] != asdict(recipe):
        raise ValueError(f"{progress} belongs to a run with other settings ({state['recipe']}); move or delete it")
    for part, saved in zip(parts, state["parts"], strict=True):
        part.load_state_dict(saved)
    return int(state["step"])
