"""The papers' tables: the rows of each, and the cells that it has by default."""

from typing import NamedTuple


class Row(NamedTuple):
    """A method, or a variant of one."""

    name: str  # also its key in published.yaml
    model: str
    changes: tuple[str, ...] = ()  # to the recipe, as `--set` takes them


class Layout(NamedTuple):
    """A table's rows, and its default ways and shots."""

    rows: tuple[Row, ...]
    ways: tuple[int, ...] = (1, 2, 3)
    shots: tuple[int, ...] = (1, 5)


def method_rows(*models: str) -> tuple[Row, ...]:
    return tuple(Row(model, model) for model in models)


TABLES = {
    "capsule": Layout(method_rows("protonet", "attprotonet", "mpti", "attmpti", "capsule")),
    "scat": Layout(method_rows("protonet", "mpti", "attmpti", "3cat", "scat")),
    "capsule-ablation": Layout(
        rows=(
            Row("attmpti", "attmpti"),
            Row("enhancement only", "capsule", ("model={capsules: false, dense: false}",)),
            Row("capsules only", "capsule", ("model={enhancement: none, dense: false}",)),
            Row("enhancement and capsules", "capsule", ("model.dense=false",)),
            Row("capsule", "capsule"),
        ),
        ways=(2,),
        shots=(1,),
    ),
    "scat-ablation": Layout(
        rows=(
            Row("octants only", "scat", ("model.layers=[octants]",)),
            Row("halves only", "scat", ("model.layers=[halves]",)),
            Row("whole only", "scat", ("model.layers=[whole]",)),
            Row("random split", "scat", ("model.random_split=true",)),
            Row("scat", "scat"),
        ),
        ways=(1,),
        shots=(1,),
    ),
}
