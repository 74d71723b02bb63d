"""ScanNet v2 as it is downloaded: a folder for each scan, and the table of label names."""

import csv
import json
import logging
from functools import partial
from pathlib import Path

import numpy as np

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.errors import reading
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.folders import files_under

from ..classes import load_classes
from ..dataset import Description, Source
from ..room import Room

_MESH, _SEGMENTS, _OBJECTS = "_vh_clean_2.ply", "_vh_clean_2.0.010000.segs.json", ".aggregation.json"
_TABLE = "scannetv2-labels.combined.tsv"

_log = logging.getLogger(__name__)


def find(folder: Path, table: Path | None) -> Source:
    files = files_under(folder)
    ends = (_MESH, _SEGMENTS, "_vh_clean" + _OBJECTS, _OBJECTS)
    scans = {p.with_name(p.name.removesuffix(end)) for p in files if (end := next(filter(p.name.endswith, ends), ""))}
    if tests := {scan for scan in scans if "scans_test" in scan.parts}:
        _log.warning("%d scans under scans_test are left out: ScanNet publishes no labels for them", len(tests))
    if not scans - tests:
        raise InputError(f"{folder} holds no sceneNNNN_NN{_MESH}")
    table = table or next(
        (p for p in (*files, folder.absolute().parent / _TABLE) if p.name == _TABLE and p.exists()), None
    )
    if table is None:
        raise InputError(f"{_TABLE} is neither in {folder} nor beside it; name it with --label-table")

    classes = load_classes("scannet")
    with reading(table), table.open(newline="", encoding="utf-8-sig") as file:
        names = {row["raw_category"]: row["nyu40class"] for row in csv.DictReader(file, delimiter="\t")}
    known = {name: label for label, name in classes.classes.items()}
    known["refrigerator"] = known["refridgerator"]  # releases of the table differ
    labels = {raw: known[name] for raw, name in names.items() if name in known}
    return Source(Description("scannet", classes), [partial(_room, scan, labels) for scan in sorted(scans - tests)])


def _room(scan: Path, labels: dict[str, int]) -> Room:
    """Vertices that belong to no object are dropped, as AttMPTI drops them."""
    mesh, segments, objects = (scan.with_name(scan.name + end) for end in (_MESH, _SEGMENTS, _OBJECTS))
    cloud = read_cloud(mesh).cloud
    with reading(segments):
        segment = np.array(json.loads(segments.read_bytes())["segIndices"])
        if len(segment) != cloud.size:
            raise InputError(f"it lists {len(segment)} vertices, and the mesh has {cloud.size}")
    label = np.full(cloud.size, -1, np.int16)
    instance = np.zeros(cloud.size, np.int32)
    with reading(objects):
        for number, group in enumerate(json.loads(objects.read_bytes())["segGroups"], 1):
            inside = np.isin(segment, group["segments"])
            label[inside] = labels.get(group["label"], 0)
            instance[inside] = number
    kept = label >= 0
    annotated = Cloud(cloud.xyz[kept], None if cloud.rgb is None else cloud.rgb[kept])
    return Room(scan.name, annotated, label[kept], instance=instance[kept])
