"""`fs-pcseg supports`. It works on the store alone, and needs no model."""

import argparse
import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict

from ..errors import InputError
from ..io.tables import table
from ..runtime.staging import check_outputs, staged
from ..support.example import DamagedExampleError, Example, SupportInfo, check_class_name, summary
from ..support.store import FILE, Store
from .common import store_folder


def main(options: argparse.Namespace) -> None:
    folder = store_folder(options, must_exist=options.action not in ("list", "import"))
    nothing_to_list = options.action == "list" and not (folder / FILE).exists()
    with closing(Store(None if nothing_to_list else folder)) as store:
        print(_ACTIONS[options.action](store, options))


def _list(store: Store, options: argparse.Namespace) -> str:
    examples = store.supports(options.removed)
    if options.json:
        return json.dumps([asdict(example) for example in examples], indent=1, ensure_ascii=False)
    if not examples:
        return f"No {'removed ' * options.removed}examples in {store_folder(options)}"
    rows = [("Example", "Class", "Label", "Points", "Voxel (m)", "Kind", "Sensor")]
    rows += [
        (str(e.id), e.class_name, str(e.class_id), f"{e.num_points:,}", f"{e.voxel_size:g}", _kind(e), e.source)
        for e in examples
    ]
    return table(rows)


def _kind(example: SupportInfo) -> str:
    if example.negative:
        return "correction"
    kind = "cut-out" if example.cut_out else "exhaustive" if example.exhaustive else "example"
    kind = example.medium or kind
    return f"specific {kind}" if example.specific else kind


def _remove(store: Store, options: argparse.Namespace) -> str:
    named = [*options.classes, *options.id]
    if bool(named) == options.all:
        raise InputError("name classes or give --id, or else give --all")
    examples = _chosen(store, named)
    store.remove([example.id for example in examples])
    return f"Removed {summary(examples)}; `fs-pcseg supports restore` undoes it"


def _restore(store: Store, _: argparse.Namespace) -> str:
    restored = store.restore()
    return f"Restored {summary([example for example in store.supports() if example.id in restored])}"


def _purge(store: Store, _: argparse.Namespace) -> str:
    return f"Deleted {store.purge()} removed examples for good"


def _rename(store: Store, options: argparse.Namespace) -> str:
    store.rename(options.old, name := check_class_name(options.new))
    return f"Renamed {options.old!r} to {name!r}"


def _export(store: Store, options: argparse.Namespace) -> str:
    check_outputs([options.file], filter(None, [store.path]), options.overwrite)
    with staged(options.file) as partial, closing(Store(partial.parent, partial.name)) as copy:
        copied = copy.merge(_contents(store, options.classes))
    return f"Wrote {summary(copied)} to {options.file}"


def _import(store: Store, options: argparse.Namespace) -> str:
    path = options.file / FILE if options.file.is_dir() else options.file
    if not path.stat().st_size:
        raise InputError(f"{path} is empty")
    if store.path and path.samefile(store.path):
        raise InputError(f"{path} is this store itself")
    with closing(Store(path.parent, path.name)) as source:
        offered = len(_chosen(source, options.classes))
        added = store.merge(_contents(source, options.classes))
    return f"Added {summary(added)}" + f"; {offered - len(added)} were here already" * (offered > len(added))


def _chosen(store: Store, named: list[str | int]) -> list[SupportInfo]:
    """With none named, all."""
    return sorted({e for which in named for e in store.find(which)}, key=lambda e: e.id) if named else store.supports()


def _contents(store: Store, classes: list[str | int]) -> Iterator[tuple[SupportInfo, Example]]:
    for info in _chosen(store, classes):
        try:
            example = store.read(info)
        except DamagedExampleError as error:
            raise InputError(f"example {info.id} of {info.class_name!r} in {store.path} is damaged: {error}") from error
        check_class_name(info.class_name)
        yield info, example


_ACTIONS = {
    "list": _list,
    "remove": _remove,
    "restore": _restore,
    "purge": _purge,
    "rename": _rename,
    "export": _export,
    "import": _import,
}
