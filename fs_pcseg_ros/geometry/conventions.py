"""Where up usually is in a cloud's own frame, by the conventions of sensors and maps."""

from enum import Enum

import torch
from torch import Tensor

from .constants import per_device
from .scene import AXIS_COSINE, SceneStats

_PITCHES = (-30.0, 95.0, 5.0)  # degrees by which a camera may look down: start, stop and step
_ROLLS = (-20.0, 25.0, 5.0)  # degrees
# Looking straight down at a floor and straight at a wall give the same cloud. The wall is more common.
_USUAL_PITCH = 0.45  # radians
_PITCH_WIDTH = 1.1  # radians from the usual pitch, at which plausibility has fallen to 1/e
_ROLL_WIDTH = 0.6  # radians

_MAX_TILT_SINE = 0.56  # about x and about y, for a body or map frame
_TILT_STEPS = 15
_TILT_WIDTH = 0.4  # the squared sine of the tilt at which plausibility has fallen to 1/e

_CPU = torch.device("cpu")


class Convention(Enum):
    """How the axes of a cloud's frame are laid out."""

    OPTICAL = "optical"  # x right, y down, z forward
    OPENGL = "opengl"  # x right, y up, z backward
    X_FORWARD = "x_forward"  # x forward, y left, z up, for a camera or a solid-state lidar
    Z_UP = "z_up"  # a body or map frame, or a spinning lidar's

    @classmethod
    def of(cls, scene: SceneStats) -> "Convention":
        """The convention that is told by the axis along which the sensor looks."""
        x, _, z = scene.view_direction or (0, 0, 0)
        if abs(z) > AXIS_COSINE:
            return cls.OPTICAL if z > 0 else cls.OPENGL
        return cls.X_FORWARD if x > AXIS_COSINE and scene.fills_view else cls.Z_UP

    def usual_ups(self, device: torch.device) -> Tensor:
        """(n, 4): unit vectors that may be up, and how plausible each is, from 0 to 1."""
        return _TABLES[self](device)


@per_device
def _optical() -> Tensor:
    pitch, roll = torch.cartesian_prod(torch.arange(*_PITCHES), torch.arange(*_ROLLS)).deg2rad().T
    plausibility = torch.exp(-(((pitch - _USUAL_PITCH) / _PITCH_WIDTH) ** 2) - (roll / _ROLL_WIDTH) ** 2)
    return torch.stack([roll.sin(), -roll.cos() * pitch.cos(), -roll.cos() * pitch.sin(), plausibility], 1)


@per_device
def _opengl() -> Tensor:
    right, down, forward, plausibility = _optical(_CPU).T
    return torch.stack([right, -down, -forward, plausibility], 1)


@per_device
def _x_forward() -> Tensor:
    right, down, forward, plausibility = _optical(_CPU).T
    return torch.stack([forward, -right, -down, plausibility], 1)


@per_device
def _z_up() -> Tensor:
    sines = torch.linspace(-_MAX_TILT_SINE, _MAX_TILT_SINE, _TILT_STEPS)
    x, y = torch.cartesian_prod(sines, sines).T
    tilt = x * x + y * y
    return torch.stack([x, y, (1 - tilt).sqrt(), torch.exp(-tilt / _TILT_WIDTH)], 1)


_TABLES = {
    Convention.OPTICAL: _optical,
    Convention.OPENGL: _opengl,
    Convention.X_FORWARD: _x_forward,
    Convention.Z_UP: _z_up,
}
