"""The ways in which a thing comes to rest on a table."""

import numpy as np

_DIRECTIONS = 1500
_NEIGHBOURS = 12
_MOST_POINTS = 4000
_REFINEMENTS = 40
_SAME_HEIGHT = 0.15  # the log of a ratio
_STAYS = 0.99  # the cosine of the angle by which a thing may settle


def resting_ups(xyz: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 3): directions that point up when the thing lies still. Likelier poses come more often.

    A thing that is dropped rolls until its centre of mass is locally lowest. That centre is taken as the points' mean.
    """
    points = rng.choice(xyz, _MOST_POINTS) - xyz.mean(0)
    ups = _spiral(_DIRECTIONS)
    heights = _heights(points, ups)
    nearby = np.argpartition(-ups @ ups.T, _NEIGHBOURS)[:, :_NEIGHBOURS]
    rests = nearby[np.arange(len(ups)), heights[nearby].argmin(1)]
    for _ in range(_DIRECTIONS.bit_length()):
        rests = rests[rests]

    # A can has one pose on its side, though it may roll. So poses of the same height are counted together.
    poses, drops = np.unique(rests, return_counts=True)
    order = heights[poses].argsort()
    levels = np.rint(np.log(heights[poses[order]].clip(1e-6)) / _SAME_HEIGHT)
    level_drops = (levels[:, None] == levels) @ drops[order]
    weights = drops[order] / np.sqrt(level_drops)  # the root, since people also stand things up
    picked = poses[order][np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(count) + 0.5) / count)]
    return np.array([_settled(points, ups[pose], rng) for pose in picked])


def standing_ups(xyz: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Those of z and y, the axes that modellers take as up, along which the thing would stay standing."""
    points = rng.choice(xyz, _MOST_POINTS) - xyz.mean(0)
    return [axis for axis in np.eye(3)[:0:-1] if _settled(points, axis, rng) @ axis > _STAYS]


def _heights(points: np.ndarray, ups: np.ndarray) -> np.ndarray:
    """Of the centre above the table, with each of `ups` pointing up."""
    return -(ups @ points.T).min(1)


def _settled(points: np.ndarray, up: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    for step in np.geomspace(0.05, 0.002, _REFINEMENTS):
        tried = np.vstack([up, up + rng.normal(0, step, (8, 3))])
        tried /= np.linalg.norm(tried, axis=1, keepdims=True)
        up = tried[_heights(points, tried).argmin()]
    return up


def _spiral(count: int) -> np.ndarray:
    """Unit vectors that cover the sphere evenly."""
    z = 1 - (2 * np.arange(count) + 1) / count
    around = np.pi * (3 - 5**0.5) * np.arange(count)
    return np.stack([np.sqrt(1 - z**2) * np.cos(around), np.sqrt(1 - z**2) * np.sin(around), z], 1)
