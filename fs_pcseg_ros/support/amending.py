"""A click on a class that is taught already is read in the light of what that class finds in the cloud."""

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..segmentation import Segmentation

_EDGE = 1.5  # voxels; a click this near to an object's outline is on its edge
_OUTSIDE = 0.15  # the share of the points around a click that must be off the object, for that to be so
_WIDE_OBJECT = 10  # times the points around a click. A smaller object is all edge
_SURE = 0.5  # an object's score
_LEAST_POINTS = 100  # that trimming a selection must leave
_CLEARLY = 1.0  # logits
_PARTLY_FOUND = 0.15  # the share of a selection that has the label already


class Amendment:
    """One click, among the labels that its class gives the cloud so far. Masks are flat."""

    def __init__(
        self, xyz: np.ndarray, click: np.ndarray, result: Segmentation, class_id: int, voxel_size: float
    ) -> None:
        self._result = result
        self._labelled = result.labels.ravel() == class_id
        offsets = xyz - click.astype(xyz.dtype)
        with np.errstate(over="ignore"):
            squared = np.nan_to_num(np.einsum("ij,ij->i", offsets, offsets), nan=np.inf)
        self._clicked = int(squared.argmin())
        self._around = np.flatnonzero(squared <= max(squared[self._clicked], (_EDGE * voxel_size) ** 2))

    def added(self, selected: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The points that a click adds to the class.

        A click just beside an object that was found means that object, and not what it stands on. A click that
        completes an object may select its neighbour too, which scores clearly lower and is left out.
        """
        edge_of = self._object_at_edge()
        if edge_of is not None and not self._labelled[self._clicked]:
            return edge_of
        points = np.flatnonzero(selected)
        if self._labelled[points].mean() < _PARTLY_FOUND:
            return selected
        return self._mask(points[self._logits(points) > self._logits(self._clicked).clip(max=0) - _CLEARLY], selected)

    def corrected(self, selected: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The points that a click takes from the class: the wrong label that it points at, and no more.

        Where a label has spilled from a true object onto its neighbour, the selection may hold both. The true one
        scores clearly higher than the clicked spot, and is left out.
        """
        if self._object_at_edge() is not None:
            raise InputError("the click is on the very edge of an object; to remove the object, click on its middle")
        if not self._labelled[self._clicked]:
            return selected
        points = np.flatnonzero(selected & self._labelled)
        doubted = points[self._logits(points) < self._logits(self._clicked) + _CLEARLY]
        return self._mask(doubted, self._mask(points, selected))

    def _logits(self, points: np.ndarray | int) -> np.ndarray:
        """For the class, as far as the labels and their confidence tell."""
        confidence = self._result.confidence.ravel()[points].clip(1e-4, 1 - 1e-4)
        return np.where(self._labelled[points], 1, -1) * np.log(confidence / (1 - confidence))

    def _mask(self, points: np.ndarray, if_too_few: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if len(points) < _LEAST_POINTS:
            return if_too_few
        mask = np.zeros_like(if_too_few)
        mask[points] = True
        return mask

    def _object_at_edge(self) -> NDArray[np.bool_] | None:
        """The points of the class's object on whose outline the click lies, if it is one that the class is sure of."""
        instances = self._result.instances.ravel()
        nearby = instances[self._around] * self._labelled[self._around]
        if not nearby.any() or np.mean(nearby == 0) < _OUTSIDE:
            return None
        number = int(np.bincount(nearby[nearby > 0]).argmax())
        points = instances == number
        wide = np.count_nonzero(points) > _WIDE_OBJECT * len(self._around)
        return points if wide and self._result.scores.get(number, 0) > _SURE else None
