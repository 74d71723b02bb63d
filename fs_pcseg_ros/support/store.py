"""The support store: one SQLite database. A method returns only after its change is committed."""

import hashlib
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from .example import DamagedExampleError, Example, SupportInfo
from .rows import info_of, pack, unpack

FILE = "supports.sqlite3"
FEATURES = f"{FILE}.cache"  # a folder beside it, of what can be computed again
FORMAT_VERSION = 2
MAX_CLASSES, MAX_EXAMPLES = 200, 2000  # in use. A store that has more still opens, and an undo is never refused
_APPLICATION_ID = 0x46535043  # "FSPC"

# AUTOINCREMENT, so that no id is ever used twice. Examples taught from one frame share its row in `clouds`.
_SCHEMA = (
    "CREATE TABLE classes (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL)",
    "CREATE TABLE clouds (sha256 BLOB PRIMARY KEY, arrays BLOB NOT NULL)",
    """CREATE TABLE supports (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        class_id INTEGER NOT NULL REFERENCES classes,
        removal INTEGER,  -- NULL while in use; examples removed together share a number
        num_points INTEGER NOT NULL,
        exhaustive INTEGER NOT NULL,
        negative INTEGER NOT NULL,
        cut_out INTEGER NOT NULL,
        voxel_size REAL NOT NULL,
        source TEXT NOT NULL,
        cloud BLOB NOT NULL REFERENCES clouds,
        mask BLOB NOT NULL  -- a bit a point
    )""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "PRAGMA user_version = 1",
)
# By the format that each leads to. They run when an example is added, so reading never changes an older store.
_MIGRATIONS = {
    2: (
        "ALTER TABLE supports ADD COLUMN specific INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE supports ADD COLUMN medium TEXT NOT NULL DEFAULT ''",
    )
}
_FORMAT_1_COLUMNS = ("class_id", "num_points", "exhaustive", "negative", "cut_out", "voxel_size", "source")
_INFO_COLUMNS = (*_FORMAT_1_COLUMNS, "specific", "medium")
_JOINED = "supports JOIN classes ON classes.id = class_id"
_ALL = _JOINED.replace("JOIN", "LEFT JOIN")  # even examples whose class is lost


class StoreError(OSError):
    """The store could not be read or written. Nothing in it has changed."""


class Store:
    """The examples' points and selections. Several threads and processes may use one store at once."""

    def __init__(self, folder: Path | None, file: str = FILE) -> None:
        """Opens or creates the store in `folder`. With None it lives in memory."""
        self.path = None if folder is None else folder / file
        self._lock = threading.Lock()
        with self._explaining():
            if folder is not None:
                _create_private(folder / file)
            self._db = sqlite3.connect(
                self.path or ":memory:", timeout=10, isolation_level=None, check_same_thread=False
            )
            self._db.text_factory = lambda text: text.decode(errors="replace")  # one bad name must not hide the rest
            self._db.execute("PRAGMA synchronous = EXTRA")  # a commit survives a power cut, not only a crash
        with self._transaction("DEFERRED") as db:
            fresh = self._is_fresh(db)
        if fresh:
            with self._transaction() as db:
                for statement in _SCHEMA if self._is_fresh(db) else ():  # another process may have been first
                    db.execute(statement)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def version(self) -> int:
        """A number that changes whenever another connection commits."""
        with self._lock, self._explaining():
            return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def supports(self, removed: bool = False) -> list[SupportInfo]:
        """The examples in use, or else the removed ones, oldest first."""
        with self._transaction("DEFERRED") as db:
            stored = _INFO_COLUMNS if _format(db) >= 2 else _FORMAT_1_COLUMNS
            query = f"SELECT supports.id, name, {', '.join(stored)} FROM {_ALL} WHERE (removal IS NOT NULL) = ?"
            rows = db.execute(f"{query} ORDER BY supports.id", [removed]).fetchall()
        return [info_of(dict(zip(("id", "class_name", *stored), row, strict=True))) for row in rows]

    def find(self, which: str | int) -> list[SupportInfo]:
        """A class's examples by its name, or one example by its id."""
        by_name, examples = isinstance(which, str), self.supports()
        wanted = which.strip() if isinstance(which, str) else which
        if found := [s for s in examples if wanted == (s.class_name if by_name else s.id)]:
            return found
        known = ", ".join(dict.fromkeys(repr(example.class_name) for example in examples)) or "none"
        raise InputError(f"there is no {'class' if by_name else 'example'} {which!r}; the classes are: {known}")

    def add(self, info: SupportInfo, example: Example) -> SupportInfo:
        """Returns `info` with its ids filled in."""
        packed = pack(example)
        with self._transaction() as db:
            _migrate(db)
            info = _insert(db, info, *packed)
            _check_limits(db)
        return info

    def merge(self, examples: Iterable[tuple[SupportInfo, Example]]) -> list[SupportInfo]:
        """Add all of the examples that are not here already, or none of them. Returns those that were added."""
        same = "name = ? AND exhaustive = ? AND negative = ? AND specific = ? AND cloud = ? AND mask = ?"
        added = []
        with self._transaction() as db:
            _migrate(db)
            for info, example in examples:
                digest, blob, bits = pack(example)
                values = (info.class_name, info.exhaustive, info.negative, info.specific, digest, bits)
                if not db.execute(f"SELECT 1 FROM {_JOINED} WHERE {same} AND removal IS NULL", values).fetchone():
                    added.append(_insert(db, info, digest, blob, bits))
                    _check_limits(db)
        return added

    def read(self, info: SupportInfo) -> Example:
        """Raises DamagedExampleError if any part of the example contradicts another."""
        query = "SELECT sha256, arrays, mask FROM supports JOIN clouds ON sha256 = cloud WHERE id = ?"
        with self._transaction("DEFERRED") as db:
            try:
                row = db.execute(query, [info.id]).fetchone()
            except sqlite3.OperationalError:  # locked, or unreadable: trouble with the store and not with this row
                raise
            except sqlite3.DatabaseError as error:
                raise DamagedExampleError(f"its pages cannot be read ({error})") from error
        return unpack(info, *(row or (None, b"", b"")))

    def digest(self, info: SupportInfo) -> str:
        """Differs between any two examples that a model would see differently."""
        with self._transaction("DEFERRED") as db:
            row = db.execute("SELECT cloud, mask FROM supports WHERE id = ?", [info.id]).fetchone()
        kind = bytes([info.exhaustive, info.negative]) + info.medium.encode()
        return hashlib.sha256(b"".join([*(row or ()), kind])).hexdigest()

    def remove(self, support_ids: list[int]) -> None:
        """Set examples aside, as one removal that `restore` can undo."""
        with self._transaction() as db:
            if self.path is None and support_ids:  # memory is not for hoarding: only the latest removal is kept
                _delete_removed(db)
            (removal,) = db.execute("SELECT coalesce(max(removal), 0) + 1 FROM supports").fetchone()
            rows = [(removal, support_id) for support_id in support_ids]
            db.executemany("UPDATE supports SET removal = ? WHERE id = ? AND removal IS NULL", rows)

    def restore(self) -> list[int]:
        """Undo the latest removal. Examples of a class that has been taught anew since then join the new one."""
        latest = "removal = (SELECT max(removal) FROM supports)"
        with self._transaction() as db:
            rows = db.execute(f"SELECT supports.id, class_id, name FROM {_ALL} WHERE {latest}").fetchall()
            for support_id, class_id, name in rows:
                class_id = _class_in_use(db, name) or class_id
                db.execute("UPDATE supports SET removal = NULL, class_id = ? WHERE id = ?", (class_id, support_id))
        if not rows:
            raise InputError("there is no removal to undo")
        return [row[0] for row in rows]

    def purge(self) -> int:
        """Make every removal final, and leave no trace of its points in the file. Returns how many examples went."""
        with self._transaction() as db:
            if self.path and (features := self.path.with_name(FEATURES)).exists():
                shutil.rmtree(features)  # first, since that makes room on a full disk
            count = _delete_removed(db)
        with self._lock, self._explaining():
            self._db.execute("VACUUM")
        return count

    def rename(self, old: str, new: str) -> None:
        """The class keeps its id, and so its colour."""
        class_id = self.find(old)[0].class_id
        with self._transaction() as db:
            if _class_in_use(db, new) not in (None, class_id):
                raise InputError(f"there is a class {new!r} already")
            db.execute("UPDATE classes SET name = ? WHERE id = ?", (new, class_id))

    def _is_fresh(self, db: sqlite3.Connection) -> bool:
        (application,) = db.execute("PRAGMA application_id").fetchone()
        version = _format(db)
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return True
        if application != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it is some other program's database")
        if version > FORMAT_VERSION:
            raise sqlite3.DatabaseError(
                f"it has format {version}, and this version reads up to {FORMAT_VERSION}; upgrade"
            )
        return False

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        with self._lock, self._explaining(), self._db:
            self._db.execute(f"BEGIN {kind}")
            yield self._db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:  # SQLite quotes a damaged schema in its message
            raise StoreError(f"cannot use the support store {self.path or 'in memory'}: {error}") from error


def default_folder(namespace: str = "") -> Path:
    """Where the node of this ROS namespace keeps its store."""
    return Path(os.environ.get("ROS_HOME") or "~/.ros", "fs_pcseg", namespace.strip("/")).expanduser()


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)


def _create_private(path: Path) -> None:
    """Examples show what the robot saw, so a new store is its user's alone. SQLite's journal takes the file's mode."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)


def _format(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _delete_removed(db: sqlite3.Connection) -> int:
    count = db.execute("DELETE FROM supports WHERE removal IS NOT NULL").rowcount
    db.execute("DELETE FROM clouds WHERE sha256 NOT IN (SELECT cloud FROM supports)")
    db.execute("DELETE FROM classes WHERE id NOT IN (SELECT class_id FROM supports)")
    return count


def _check_limits(db: sqlite3.Connection) -> None:
    counts = db.execute("SELECT count(DISTINCT class_id), count(*) FROM supports WHERE removal IS NULL").fetchone()
    for count, limit, things in zip(counts, (MAX_CLASSES, MAX_EXAMPLES), ("classes", "examples"), strict=True):
        if count > limit:
            raise InputError(f"that would make {count:,} {things}, and the limit is {limit:,}; remove some first")


def _migrate(db: sqlite3.Connection) -> None:
    for version in range(_format(db) + 1, FORMAT_VERSION + 1):
        for statement in _MIGRATIONS[version]:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {version}")


def _insert(db: sqlite3.Connection, info: SupportInfo, digest: bytes, blob: bytes, bits: bytes) -> SupportInfo:
    class_id = _class_in_use(db, info.class_name)
    class_id = class_id or db.execute("INSERT INTO classes (name) VALUES (?)", [info.class_name]).lastrowid
    db.execute("INSERT OR REPLACE INTO clouds VALUES (?, ?)", (digest, blob))
    values = {name: getattr(info, name) for name in _INFO_COLUMNS} | {
        "class_id": class_id,
        "cloud": digest,
        "mask": bits,
    }
    places = ", ".join(f":{name}" for name in values)
    support_id = db.execute(f"INSERT INTO supports ({', '.join(values)}) VALUES ({places})", values).lastrowid
    assert support_id and class_id
    return replace(info, id=support_id, class_id=class_id)


def _class_in_use(db: sqlite3.Connection, name: str) -> int | None:
    row = db.execute(f"SELECT class_id FROM {_JOINED} WHERE name = ? AND removal IS NULL", [name]).fetchone()
    return row[0] if row else None
