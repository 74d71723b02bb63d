"""`fs-pcseg teach-all`."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import numpy as np
from tqdm import tqdm

from ..cloud import Cloud
from ..io.class_lists import read_class_list
from ..io.tables import table
from ..sources.labelled import TeachAllResult, teach_all
from ..support.example import check_class_name
from .common import open_input, open_segmenter, region_of, store_folder
from .tally import true_labels


def main(options: argparse.Namespace) -> None:
    listed = read_class_list(options.classes, needs_labels=True)
    classes = {label: check_class_name(name) for label, name in listed.items()}
    frames = _LabelledInput(options)
    store = store_folder(options)
    with closing(open_segmenter(options, store)) as segmenter:
        result = teach_all(
            segmenter,
            frames,
            classes,
            examples_per_class=options.examples,
            ignore=options.ignore,
            specific=options.specific,
            progress=partial(tqdm, leave=False, disable=None),
        )
    print(_report(result))
    print(f"Stored {len(result.added)} new example{'s' * (len(result.added) != 1)} in {store}")


class _LabelledInput:
    """The input's clouds with their labels, read anew for each pass."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._frames = open_input(options)
        self._region = region_of(options)

    def __len__(self) -> int:
        return len(self._frames.names)

    def __iter__(self) -> Iterator[tuple[Cloud, np.ndarray]]:
        for frame in self._frames.read():
            yield self._region.apply(frame.file.cloud), true_labels(frame, self._options)


def _report(result: TeachAllResult) -> str:
    rows = [["Class", "Examples", "IoU"]]
    for name, examples in result.examples.items():
        rows.append([name, str(examples), f"{100 * result.iou[name]:.1f}" if name in result.iou else ""])
    lines = [table(rows)]
    if result.iou:
        mean, frames = 100 * np.mean(list(result.iou.values())), len(result.left_out)
        lines.append(f"Mean IoU {mean:.1f}, on {frames} frame{'s' * (frames != 1)} left out of teaching")
    else:
        lines.append("IoU is not measured: there are too few frames to leave any out")
    if missing := [repr(name) for name, examples in result.examples.items() if not examples]:
        lines.append(f"No frame shows enough of {', '.join(missing)} to learn from")
    return "\n".join(lines)
