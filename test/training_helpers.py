import numpy as np
from fs_pcseg_training.main import main

CLASSES = """
classes: [floor, low, high, red, green, blue]
background: [floor]
folds: [[low, red], [high, green, blue]]
"""
_COLOURS = np.array([(90, 90, 90), (220, 220, 40), (40, 220, 220), (230, 30, 30), (30, 230, 30), (30, 30, 230)])
QUICK = ["--device", "cpu", *(a for stage in ("pretrain", "train") for a in ("--set", f"{stage}.optimiser=adam"))]


def toy_room(seed, each=(140, 110)):
    """Three squares of floor, each under a shelf of one class."""
    rng, parts = np.random.default_rng(seed), []
    for square in range(3):
        for label, count in zip((0, 1 + (3 * seed + square) % 5), each, strict=True):
            xyz = rng.uniform((0.02, 0.02, 0), (0.98, 0.98, 0.01), (count, 3)) + (square, 0, 0.3 * label)
            parts.append((xyz, _COLOURS[label] + rng.integers(-20, 20, (count, 3)), np.full(count, label)))
    xyz, rgb, label = map(np.concatenate, zip(*parts, strict=True))
    return xyz.astype(np.float32), rgb.astype(np.uint8), label


def run(*arguments):
    return main([str(argument) for argument in arguments])
