"""An evaluation's result, and how it is printed."""

from dataclasses import dataclass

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

    def __str__(self) -> str:
        fold = "all classes" if self.fold is None else f"fold {self.fold}"
        title = (
            f"{self.model} on {self.data}, {fold}: {self.ways}-way {self.shots}-shot, "
            f"{self.episodes} episodes, protocol {self.protocol}"
        )
        mean = f"{self.miou:.1f} (95%: {self.interval[0]:.1f} to {self.interval[1]:.1f})"
        rows = [("Class", "IoU"), *((name, f"{iou:.1f}") for name, iou in self.iou.items()), ("mean", mean)]
        return "\n".join([title, "", table(rows), "", *(f"Note: {caveat}" for caveat in self.caveats)]).rstrip()
