"""What `fs-pcseg segment` found, and how well that agrees with the input's own labels."""

import argparse
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.rigid import quaternion_of
from ..io.errors import reading
from ..io.frames import Frame
from ..io.palette import class_colour
from ..io.tables import table
from ..io.units import Scale
from ..pipeline.objects import Object
from ..segmentation import Segmentation
from ..stream.mapping import ObjectMap

_DECIMALS = 4  # of a length in metres


class Tally:
    """Counts each class's points and objects over all clouds, and its IoU against the labels that `--truth` names."""

    def __init__(self, classes: Mapping[int, str], options: argparse.Namespace) -> None:
        self._classes = classes
        self._options = options
        self._truth = _parse_truth(options.truth, classes)
        self._points = dict.fromkeys(classes, 0)
        self._objects = dict.fromkeys(classes, 0)
        self._overlaps = {class_id: np.zeros(2, int) for class_id in self._truth}  # intersection and union
        self._clouds: list[dict[str, Any]] = []

    def add(self, frame: Frame, result: Segmentation, objects: dict[int, Object]) -> None:
        counts = np.bincount(result.labels.ravel(), minlength=max(self._classes) + 1)
        for class_id in self._classes:
            self._points[class_id] += int(counts[class_id])
            self._objects[class_id] += sum(thing.class_id == class_id for thing in objects.values())
        if self._options.report:
            scale = frame.file.scale
            stamp = {"time": frame.recorded.time / 1e9, "frame_id": frame.sensor} if frame.recorded else {}
            described = [_described(thing, number, scale) for number, thing in objects.items()]
            self._clouds.append({"name": str(frame.name), **stamp, "metres_per_unit": scale, "objects": described})
        if self._truth:
            labels = true_labels(frame, self._options)
            scored = frame.file.cloud.valid & ~np.isin(labels, self._options.ignore)
            for class_id, values in self._truth.items():
                found = (result.labels == class_id) & scored
                true = np.isin(labels, values) & scored
                self._overlaps[class_id] += (found & true).sum(), (found | true).sum()

    def report(self, object_map: ObjectMap | None) -> dict[str, Any]:
        report: dict[str, Any] = {"classes": self._by_class(), "clouds": self._clouds}
        if object_map:
            objects = [
                _described(thing, thing.id, (1, 1, 1)) | {"last_seen": thing.last_seen} for thing in object_map.objects
            ]
            report["map"] = {"frame_id": object_map.frame, "objects": objects}
        return report

    def __str__(self) -> str:
        rows = [["Label", "Class", "Points", "Objects", "IoU"]]
        for c in self._by_class():
            iou = "" if c["iou"] is None else f"{c['iou']:.1f}"
            rows.append([str(c["label"]), c["name"], f"{c['points']:,}", str(c["objects"]), iou])
        return table([row[: None if self._truth else -1] for row in rows])

    def _by_class(self) -> list[dict[str, Any]]:
        iou = {class_id: 100 * both / either for class_id, (both, either) in self._overlaps.items() if either}
        return [
            {
                "label": class_id,
                "name": name,
                "colour": class_colour(class_id),
                "points": self._points[class_id],
                "objects": self._objects[class_id],
                "iou": iou.get(class_id),
            }
            for class_id, name in self._classes.items()
        ]


def true_labels(frame: Frame, options: argparse.Namespace) -> np.ndarray:
    """The frame's own labels. An error names the file that lacks them."""
    source = options.input
    with reading(source / frame.name if source.is_dir() and not frame.recorded else source):
        return frame.file.labels(options.label_field)


def _parse_truth(pairs: list[str], classes: Mapping[int, str]) -> dict[int, list[int]]:
    """The input's label values for each class id."""
    ids = {name: class_id for class_id, name in classes.items()}
    truth: dict[int, list[int]] = {}
    for pair in pairs:
        name, _, values = pair.rpartition("=")
        if name not in ids or not all(value.strip().removeprefix("-").isdecimal() for value in values.split(",")):
            known = ", ".join(map(repr, ids))
            raise InputError(f"--truth takes CLASS=VALUE or CLASS=VALUE,VALUE, not {pair!r}; the classes are: {known}")
        truth.setdefault(ids[name], []).extend(map(int, values.split(",")))
    return truth


def _described(thing: Object, number: int, scale: Scale) -> dict[str, Any]:
    """The centre is in the input's own coordinates, so that it can be found there. The size is in metres."""
    decimals = _DECIMALS + max(0, round(np.log10(max(scale))))
    return {
        "id": number,
        "class": thing.class_name,
        "score": round(thing.score, 3),
        "points": thing.num_points,
        "centre": np.divide(thing.centre, scale).round(decimals).tolist(),
        "orientation": quaternion_of(thing.pose).round(_DECIMALS).tolist(),
        "size": thing.size.round(_DECIMALS).tolist(),
    }
