"""Makes a generated scene as imperfect as a real one, differently each time it is used."""

import numpy as np

from fs_pcseg_ros.scenes.kit import Dice, turn


def roughen(xyz: np.ndarray, scale: float, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
    """New z-up coordinates, and which of the points they belong to. `scale` is the scene's voxel size."""
    rng = dice.rng
    kept = np.flatnonzero(rng.random(len(xyz), np.float32) < dice.pick(1, dice.between(0.25, 1)))
    xyz = xyz.take(kept, 0)

    # Walls are not quite flat, reconstructions drift, and streets slope.
    rough = dice.pick(0.4, 0.8, 1.4)
    relief = 12 if scale > 0.1 else 1
    for shortest, amplitude in ((300, relief), (70, 0.8), (6, 0.08), (14, 0.16)):
        wavelength = shortest * dice.between(1, 2.5)
        waves = (rng.normal(size=(3, 4)) * 3.6 / (wavelength * scale)).astype(np.float32)
        phases = rng.uniform(0, 2 * np.pi, 4).astype(np.float32)
        ripple = np.sin(xyz @ waves + phases)
        xyz = xyz + ripple @ (rng.normal(size=(4, 3)) * amplitude * scale * dice.between(0, rough)).astype(np.float32)
    if dice.maybe(0.4):  # dark and shiny patches return nothing
        whole = np.flatnonzero(ripple[:, 0] * ripple[:, 1] + ripple[:, 2] * ripple[:, 3] < dice.between(0.7, 1.4))
        xyz, kept = xyz.take(whole, 0), kept[whole]

    if len(xyz) and dice.maybe(0.3):  # reflections and mixed pixels put points where there is nothing
        stray = rng.integers(0, len(xyz), int(len(xyz) * dice.between(0, 0.004)))
        xyz[stray] += rng.normal(0, scale * dice.between(1, 12), (len(stray), 3)).astype(np.float32)

    stretch = rng.uniform(0.9, 1.1, 3) * (dice.pick(-1, 1), 1, 1)
    tilt = turn(dice.around(np.pi), rng.normal(0, 0.015))
    return xyz @ (tilt @ turn(dice.around(np.pi)) * stretch).T.astype(np.float32), kept
