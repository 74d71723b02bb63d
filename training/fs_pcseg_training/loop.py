"""The one training loop: resumable, in mixed precision, on one process or many."""

import time
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.errors import reading
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.runtime.device import fast_dtype, precision
from fs_pcseg_ros.runtime.staging import staged

from .distributed import Team
from .optimisers import Optimisers
from .recipe import Schedule

_REPORT_EVERY = 50  # steps
_SAVE_EVERY = 30.0  # seconds


class Task(nn.Module):
    """A model with its data and its loss. All that a run must remember is in its `state_dict`."""

    network: nn.Module  # what the checkpoint keeps
    schedule: Schedule
    steps: int

    def encoder(self) -> nn.Module:
        """The part of the network that learns at `encoder_learning_rate`."""
        return self.network

    def begin(self, step: int, dtype: torch.dtype) -> None:
        """Called once, before the first step that this process takes."""

    def forward(self, step: int) -> tuple[Tensor, Tensor]:
        """The step's loss, and its accuracy."""
        raise NotImplementedError

    def after(self, done: int) -> dict[str, float]:
        """Called when `done` steps are complete. Returns figures to log."""
        return {}

    def checkpoint(self) -> Checkpoint:
        raise NotImplementedError


@dataclass(frozen=True)
class Run:
    """Where a training runs, and where it writes its checkpoint, progress and logs."""

    team: Team
    output: Path
    overwrite: bool = False

    @property
    def progress(self) -> Path:
        return self.output.with_name(f"{self.output.name.removesuffix('.safetensors')}.progress")

    @property
    def logs(self) -> Path:
        return self.progress.with_suffix(".logs")

    def check(self) -> None:
        """Refuse an output that cannot be written, before any time is spent on training."""
        if self.team.leaders(self.output.is_dir()):
            raise InputError(f"{self.output} is a folder; the output is a checkpoint file")
        if self.team.leaders(self.output.exists()) and not self.overwrite:
            raise InputError(f"{self.output} exists; --overwrite replaces it")


def fit(task: Task, run: Run, identity: dict[str, Any]) -> None:
    """Train, and write the checkpoint. A run that finds progress with the same `identity` carries on from it."""
    team = run.team
    device = team.device
    optimisers = Optimisers(task.to(device), task.network, task.encoder(), task.schedule)
    parts: list[nn.Module | torch.optim.Optimizer] = [task, *optimisers.parts]
    first = _resume(run, identity, parts)
    dtype = _training_dtype(device) if task.schedule.mixed_precision else torch.float32
    task.begin(first, dtype)
    together = team.in_step(task.train())

    if team.leads:
        print(f"Training on {team.size} x {device}; progress is kept in {run.progress}, and curves in {run.logs}")
    tally = torch.zeros(3, device=device)  # the sums of loss, accuracy and steps since the last report
    saved = time.monotonic()
    bar = tqdm(desc=run.output.stem, initial=first, total=task.steps, mininterval=5, disable=not team.leads)
    with bar, closing(SummaryWriter(run.logs, purge_step=first + 1)) if team.leads else nullcontext() as log:
        for done in range(first + 1, task.steps + 1):
            with precision(device, dtype):
                loss, accuracy = together(done - 1)
            loss.backward()
            rate = optimisers.step((done - 0.5) / task.steps)
            tally += torch.stack([loss.detach(), accuracy, torch.ones_like(accuracy)])
            figures = task.after(done)
            if done % _REPORT_EVERY == 0 or done == task.steps:
                figures |= dict(zip(("loss", "accuracy"), (tally[:2] / tally[2]).tolist(), strict=True))
                if not all(team.gather(bool(tally.isfinite().all()))):
                    raise InputError(f"the loss is not finite by step {done}; try a lower learning rate")
                bar.set_postfix(figures, refresh=False)
                figures["learning_rate"] = rate
                tally.zero_()
                if team.leads and (time.monotonic() - saved > _SAVE_EVERY or done == task.steps):
                    _save(run.progress, {"identity": identity, "step": done, "parts": [p.state_dict() for p in parts]})
                    saved = time.monotonic()
            if log:
                for name, value in figures.items():
                    log.add_scalar(name, value, done)
            bar.update()
    if team.leads:
        task.eval().checkpoint().save(run.output)
        run.progress.unlink()
        print(f"Wrote {run.output}")
    team.gather(None)  # a barrier: no process goes on before the file exists


def _training_dtype(device: torch.device) -> torch.dtype:
    """Gradients need bfloat16's range, so a GPU trains in that and not in the float16 that it infers in."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    return fast_dtype(device)


def _save(path: Path, state: dict[str, Any]) -> None:
    with staged(path) as partial:
        torch.save(state, partial)


def _resume(run: Run, identity: dict[str, Any], parts: list[nn.Module | torch.optim.Optimizer]) -> int:
    state = None
    if run.team.leads and run.progress.exists():
        with reading(run.progress):
            state = torch.load(run.progress, map_location="cpu", weights_only=True)
            if not (isinstance(state, dict) and "identity" in state):
                raise InputError("it is not the progress of a training run; move or delete it")
    if (state := run.team.leaders(state)) is None:
        return 0
    if differing := [key for key in identity if state["identity"].get(key) != identity[key]]:
        raise InputError(f"{run.progress} belongs to a run with another {differing[0]}; move or delete it")
    for part, saved in zip(parts, state["parts"], strict=True):
        part.load_state_dict(saved)
    return int(state["step"])
