"""From paths, folders and archives to each file in them. Nothing is unpacked onto the disk."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePosixPath

from evopine.errors import InputError
from evopine.workspace.layout import Workspace

MOST_BYTES = 2 * 2**30
# Price data packs about 4 to 1. A small archive that swells far beyond that is refused early.
MOST_PACKING_RATIO = 200
_RATIO_APPLIES_ABOVE_BYTES = 64 * 2**20

DATA_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".json", ".parquet", ".pq", ".feather", ".arrow", ".ipc"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
)
PACKED_SUFFIXES = (".gz", ".zip")
_ZIP_MARK, _GZIP_MARK = b"PK\x03\x04", b"\x1f\x8b"
WORKBOOK_MARKS = (_ZIP_MARK, b"\xd0\xcf\x11\xe0")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_KINDS = "CSV, Excel, JSON, Parquet or Feather"
# What systems and programs leave beside the data, and HistData's report on each of its files.
_NO_DATA = re.compile(r"\.(?!\.$).*|__MACOSX|~\$.*|DAT_[A-Z]+_\w+_M1_\d+\.txt")


Content = bytes | Path
"""A file's bytes, or its path: Polars reads a large file faster from where it lies."""


@dataclass(frozen=True)
class SavedFile:
    """One file, in place or unpacked. ``label`` is for messages; ``saved_at`` is Unix seconds."""

    name: str
    label: str
    content: Content
    saved_at: float


def first_bytes(content: Content, count: int = -1) -> bytes:
    """The start of a file, or by default all of it."""
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as stream:
        return stream.read(count)


def data_files(named: str | PathLike[str], *, workspace: Workspace) -> list[Path]:
    """The ``named`` file, or the data files in a folder, but not hidden ones or a workspace's own."""
    path = Path(named).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path.")
    if not path.is_dir():
        return [path]
    found = []
    own = [f.resolve() for f in (workspace.data, workspace.runs, workspace.live, workspace.trials)]
    for file in sorted(path.rglob("*")):
        hidden = _is_hidden(file.relative_to(path).parts)
        if hidden or not file.is_file() or any(map(file.resolve().is_relative_to, own)):
            continue
        if file.suffix.lower() in DATA_SUFFIXES + PACKED_SUFFIXES:
            found.append(file)
    if not found:
        raise InputError(f"{path} holds no {_KINDS} file, nor an archive of them.")
    return found


def unpack(path: Path) -> Iterator[SavedFile]:
    """The file at ``path``, or each data file inside it if it is a gzip or zip archive."""
    status = path.stat()
    if status.st_size > MOST_BYTES:
        raise _too_large(path, "holds", MOST_BYTES)
    if path.is_file() and not first_bytes(path, 4).startswith((_ZIP_MARK, _GZIP_MARK)):
        yield SavedFile(path.name, str(path), path, status.st_mtime)
        return
    # A pipe has no size to ask for, and can be read only once.
    content = first_bytes(path, -1 if path.is_file() else MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise _too_large(path, "holds", MOST_BYTES)
    try:
        if content.startswith(_ZIP_MARK):
            yield from _members(path, content, status.st_mtime)
            return
        if content.startswith(_GZIP_MARK):
            content = _gunzip(path, content)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path} is a damaged, unfinished or encrypted archive: download or pack it again."
        ) from error
    yield SavedFile(path.name, str(path), content, status.st_mtime)


def _check_unpacked(path: Path, packed_bytes: int, unpacked_bytes: int) -> None:
    limit = min(MOST_BYTES, max(_RATIO_APPLIES_ABOVE_BYTES, MOST_PACKING_RATIO * packed_bytes))
    if unpacked_bytes > limit:
        raise _too_large(path, "unpacks to", limit)


def _gunzip(path: Path, content: bytes) -> bytes:
    """The size that gzip declares wraps round at 4 GiB, so it is measured as it grows."""
    packed, unpacked = io.BytesIO(content), io.BytesIO()
    with gzip.open(packed) as stream:
        while block := stream.read(2**24):
            unpacked.write(block)
            _check_unpacked(path, packed.tell(), unpacked.tell())
    return unpacked.getvalue()


def _members(path: Path, packed: bytes, saved_at: float) -> Iterator[SavedFile]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            _check_unpacked(path, len(packed), sum(part.file_size for part in archive.infolist()))
            yield SavedFile(path.name, str(path), packed, saved_at)
            return
        members = {
            inner: member
            for member in archive.infolist()
            if (inner := PurePosixPath(member.filename)).suffix.lower() in DATA_SUFFIXES
            and not _is_hidden(inner.parts)
        }
        if not members:
            raise InputError(f"{path} holds no {_KINDS} file.")
        _check_unpacked(path, len(packed), sum(member.file_size for member in members.values()))
        for inner, member in sorted(members.items()):
            with archive.open(member) as stream:
                content = stream.read(member.file_size + 1)
            yield SavedFile(inner.name, f"{path} ({inner})", content, saved_at)


def _is_hidden(parts: tuple[str, ...]) -> bool:
    return any(map(_NO_DATA.fullmatch, parts))


def _too_large(path: Path, verb: str, limit: int) -> InputError:
    return InputError(
        f"{path} {verb} more than the limit of {limit // 2**20:,} MiB: split it into smaller "
        "files, which merge when imported."
    )
