"""Each class against the rest, by ridge regression in closed form.

The regression has no intercept, so whatever resembles nothing in the supports scores near 0 and stays background.
A frame then costs one thin matrix product, however many examples were taught.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from .features import Features, unit_weights
from .support import Support

_POSITIVE = 0.3  # the weight of a class's marked points, beside 1 for its unmarked ones
_CORRECTION = (0.004, 0.012, 0.04, 0.12, 0.4, 1.2, 4.0)  # of its corrections: the first that is enough
_CORRECTED = 0.38  # the score that nearly all of a correction's rows must fall below
_RIVAL, _ALL_RIVALS = 0.125, 0.5  # of each other class's marked points, and of all of them together
_RIDGE = 4e-3
_THRESHOLD = {True: 0.41, False: 0.51}  # with colour and without
_MANY_SHOTS = 0.11  # added to it as examples accumulate: the class then scores higher on what it has not seen
_SHARPNESS = 12.0  # logits per unit of score


def part_weights(voxel_size: float) -> tuple[float, ...]:
    """Of shape, appearance and colour. Things on a table differ in their colours; furniture differs in its shape."""
    return (0.8, 2.0, 1.2) if voxel_size < 0.015 else (1.3, 2.0, 0.8)


class Matcher:
    """Built for queries of one voxel size, with or without colour."""

    def __init__(self, classes: Sequence[Sequence[Support]], voxel_size: float, coloured: bool) -> None:
        # Examples that have colour, as the query does, are matched on everything. The others are matched on shape.
        sample = classes[0][0].marked.parts[0]
        in_colour = [[s for s in supports if coloured and s.marked.coloured] for supports in classes]
        uses_colour = [any(not s.negative for s in supports) for supports in in_colour]
        uses_shape = [not used or len(a) < len(b) for used, a, b in zip(uses_colour, in_colour, classes, strict=True)]
        by_colour, by_shape = sample.new_tensor([uses_colour, uses_shape]).float()
        by_colour, by_shape = by_colour / (by_colour + by_shape), by_shape / (by_colour + by_shape)

        weights = [torch.zeros(sample.shape[1], len(classes), device=sample.device)]
        if any(uses_colour):
            weights = [by_colour * part for part in _regress(in_colour, part_weights(voxel_size))]
        if any(uses_shape):
            weights[0] = weights[0] + by_shape * _regress(classes, (1.0,))[0]
        self._weights = [(_SHARPNESS * part).to(sample.dtype) for part in weights]
        shots = by_shape.new_tensor([max(1, sum(not s.negative for s in supports)) for supports in classes])
        threshold = by_colour * _THRESHOLD[True] + by_shape * _THRESHOLD[False] + _MANY_SHOTS * (1 - 1 / shots)
        self._bias = -_SHARPNESS * threshold

    def __call__(self, features: Features) -> Tensor:
        """(V, classes) logits against the background's 0."""
        logits = self._bias
        for part, weight in zip(features.parts, self._weights, strict=False):
            logits = logits + part @ weight
        return logits


def _regress(classes: Sequence[Sequence[Support]], weights: tuple[float, ...]) -> list[Tensor]:
    """For each part of the features, the (width, classes) map that takes marked rows to 1 and all others to 0."""
    parts = next(s for supports in classes for s in supports).marked.parts[: len(weights)]
    widths, zero = [part.shape[1] for part in parts], parts[0].new_zeros((), dtype=torch.float32)

    def moments(groups: list[Features]) -> tuple[Tensor, Tensor]:
        """The mean and the mean outer product. Each example counts the same, whatever its size."""
        rows = [group.joined(weights) for group in groups if group.count]
        if not rows:
            return zero.expand(sum(widths)), zero.expand(sum(widths), sum(widths))
        return sum((x.mean(0) for x in rows), zero) / len(rows), sum((x.T @ x / len(x) for x in rows), zero) / len(rows)

    positives = [moments([s.marked for s in supports if not s.negative]) for supports in classes]
    everyone = sum((outer for _, outer in positives), zero)
    rival = min(_RIVAL, _ALL_RIVALS / max(1, len(classes) - 1))
    columns = []
    for supports, (mean, outer) in zip(classes, positives, strict=True):
        system = _POSITIVE * outer + rival * (everyone - outer) + moments([s.unmarked for s in supports])[1]
        system.diagonal().add_(_RIDGE)
        corrections = [s.marked.joined(weights) for s in supports if s.negative]
        columns.append(_solve(system, _POSITIVE * mean[:, None], corrections))
    return [part * w for part, w in zip(torch.cat(columns, 1).split(widths), unit_weights(weights), strict=True)]


def _solve(system: Tensor, target: Tensor, corrections: list[Tensor]) -> Tensor:
    """A false positive resembles the true ones, so a correction that weighs more than it must takes those with it."""
    against = sum((x.T @ x / len(x) for x in corrections), system.new_zeros(()))
    for weight in _CORRECTION:
        column = torch.cholesky_solve(target, torch.linalg.cholesky(system + weight * against))
        if all((x @ column).quantile(0.97) < _CORRECTED for x in corrections):
            break
    return column
