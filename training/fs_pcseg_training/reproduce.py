"""A whole table of results: for each cell, pretrain, train and evaluate. What is on disk is not done again."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from math import hypot
from pathlib import Path
from statistics import mean
from typing import Any

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.tables import table
from fs_pcseg_ros.runtime.staging import write_json

from . import stages
from .data.batches import Sampler
from .data.dataset import Dataset
from .distributed import Team
from .documents import read_json, read_yaml
from .evaluation.evaluate import LEAK, Test, evaluate
from .evaluation.report import Report
from .loop import Run
from .recipe import Recipe, load_recipe
from .tables import Row

_PUBLISHED = Path(__file__).parent / "published.yaml"
_MARGINS = "± is half the width of the 95% interval over test episodes; it leaves out how training runs differ"


@dataclass(frozen=True)
class Table:
    """The cells that are wanted, and the recipe that trains them."""

    rows: Sequence[Row]
    protocols: Sequence[Sampler]
    folds: Sequence[int]
    ways: Sequence[int]
    shots: Sequence[int]
    recipe: str
    changes: Sequence[str] = ()
    episodes: int | None = None

    def check(self, dataset: Dataset) -> None:
        """Refuse a bad choice before the first cell is trained, and not when its own turn comes."""
        for name, counts in (("ways", self.ways), ("shots", self.shots), ("episodes", [self.episodes])):
            if too_few := [count for count in counts if count is not None and count < 1]:
                raise InputError(f"{name} must be at least 1, not {too_few[0]}")
        for fold in self.folds:
            dataset.classes.tested(fold)


def reproduce(wanted: Table, dataset: Dataset, folder: Path, team: Team) -> str:
    """The table, which is also written to `table.md`."""
    wanted.check(dataset)
    name = dataset.description.name
    recipes = {row: load_recipe(wanted.recipe, row.model, name, [*wanted.changes, *row.changes]) for row in wanted.rows}
    published = read_yaml(_PUBLISHED).get(name, {})
    lines = [["Protocol", "Method", "Ways", "Shots", *(f"S{fold}" for fold in wanted.folds), "Mean", "Published"]]
    for protocol, ways, shots, row in product(wanted.protocols, wanted.ways, wanted.shots, wanted.rows):
        rules = recipes[row].episodes
        chosen_on_test = rules.select_on_test_classes and protocol == "paper"
        rules = replace(rules, ways=ways, shots=shots, sampler=protocol, select_on_test_classes=chosen_on_test)
        recipe = replace(recipes[row], episodes=rules)
        reports = [_cell(row.model, recipe, dataset, fold, wanted.episodes, folder, team) for fold in wanted.folds]
        theirs = published.get(row.name, {}).get(f"{ways}x{shots}", []) if protocol == "paper" else []
        lines.append(
            [
                f"{protocol}, chosen on the test classes" if chosen_on_test else protocol,
                row.name,
                str(ways),
                str(shots),
                *(_mean_with_margin([report]) for report in reports),
                _mean_with_margin(reports),
                f"{mean(theirs[fold] for fold in wanted.folds):.1f}" if max(wanted.folds) < len(theirs) else "",
            ]
        )
    text = table(lines) + f"\n\nNote: {_MARGINS}" + (f"\nNote: {LEAK}" if "paper" in wanted.protocols else "")
    if team.leads:
        (folder / "table.md").write_text(text + "\n", "utf-8")
    return text


def _mean_with_margin(reports: Sequence[Report]) -> str:
    """The folds' episodes are drawn independently, so their margins add in quadrature."""
    margins = [(report.interval[1] - report.interval[0]) / 2 for report in reports]
    return f"{mean(report.miou for report in reports):.1f} ± {hypot(*margins) / len(reports):.1f}"


def _cell(
    model: str, recipe: Recipe, dataset: Dataset, fold: int, episodes: int | None, folder: Path, team: Team
) -> Report:
    """A file's name ends in a checksum of all that went into it, so a changed setting is never met by an old result."""
    rules, shared = recipe.episodes, (dataset.checksum, asdict(dataset.description), recipe.seed)
    encoding = (recipe.model.dense, recipe.model.neighbours, rules.block_rule, recipe.pretrain, recipe.augment)
    encoder = folder / f"encoder-S{fold}-{_checksum(shared, encoding)}.safetensors"
    cell = f"{model}-{rules.sampler}-{rules.ways}way-{rules.shots}shot-S{fold}"
    checkpoint = folder / f"{cell}-{_checksum(shared, recipe)}.safetensors"
    result = checkpoint.with_name(f"{checkpoint.stem}-{episodes or 'all'}.json")

    if report := team.leaders(read_json(Report, result) if result.exists() else None):
        return report
    if not team.leaders(checkpoint.exists()):
        if not team.leaders(encoder.exists()):
            stages.pretrain(model, None, dataset, fold, recipe, Run(team, encoder))
        stages.train(model, encoder, dataset, fold, recipe, Run(team, checkpoint))
    test = Test(rules.sampler, fold, rules.ways, rules.shots, episodes, block_rule=rules.block_rule)
    report = evaluate(str(checkpoint), dataset, test, team)
    if team.leads:
        write_json(result, asdict(report))
    return report


def _checksum(*parts: Any) -> str:
    return f"{zlib.crc32(json.dumps(parts, default=asdict).encode()):08x}"
