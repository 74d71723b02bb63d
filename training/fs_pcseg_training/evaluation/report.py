"""An evaluation's result, and how it is printed."""

from dataclasses import dataclass, field

import numpy as np

from fs_pcseg_ros.io.tables import table


@dataclass(frozen=True)
class Report:
    """The scores of one evaluation, as `--json` writes them."""

    model: str
    method: str
    trained_on: str
    data: str
    protocol: str
    fold: int | None
    ways: int
    shots: int
    episodes: int
    seed: int | None  # None for episodes from a file
    miou: float  # %
    interval: tuple[float, float]  # 95%
    iou: dict[str, float]
    caveats: list[str]
    object_f1: dict[str, float] = field(default_factory=dict)  # %, for scenes that have instances
    box_iou: dict[str, float] = field(default_factory=dict)  # %, of the objects that were found
    false_rates: tuple[float, float] | None = None  # % of points and of queries; see `scores.false_rates`

    def __str__(self) -> str:
        fold = "all classes" if self.fold is None else f"fold {self.fold}"
        title = (
            f"{self.model} on {self.data}, {fold}: {self.ways}-way {self.shots}-shot, "
            f"{self.episodes} episodes, protocol {self.protocol}"
        )
        notes = [f"Note: {caveat}" for caveat in self.caveats]
        if self.false_rates:
            points, queries = self.false_rates
            notes.insert(0, f"Where a scene lacks a class, {points:.1f}% of its points get it.")
            notes.insert(1, f"An object of the class is reported in {queries:.0f}% of those scenes.")
        return "\n".join([title, "", table(self._rows()), "", *notes]).rstrip()

    def _rows(self) -> list[tuple[str, ...]]:
        low, high = self.interval
        columns = [
            ["Class", *self.iou, "mean"],
            ["IoU", *(f"{iou:.1f}" for iou in self.iou.values()), f"{self.miou:.1f} (95%: {low:.1f} to {high:.1f})"],
        ]
        for heading, scores in (("Object F1", self.object_f1), ("Box IoU", self.box_iou)):
            if scores:
                cells = [f"{scores[name]:.1f}" if name in scores else "" for name in self.iou]
                columns.append([heading, *cells, f"{np.mean(list(scores.values())):.1f}"])
        return list(zip(*columns, strict=True))
