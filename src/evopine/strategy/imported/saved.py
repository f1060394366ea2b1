"""A JSON or NPZ file as named arrays and texts. Nothing in it is ever unpickled or run."""

import hashlib
import io
import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from evopine.arrays import Floats
from evopine.errors import InputError

MOST_BYTES = 64 * 2**20
MOST_ENTRIES = 20_000

_ZIP_MARK = b"PK\x03\x04"
_OTHER_FORMATS = (b"\x80", b"\x89HDF", b"\x93NUMPY")
_HOW_TO_SAVE = "save its arrays with numpy.savez or as JSON lists"


@dataclass(frozen=True, eq=False)
class Saved:
    """A file's contents in its own order. A nested name is joined by dots: ``layers.0.bias``."""

    path: Path
    sha256: str
    arrays: Mapping[str, Floats]
    texts: Mapping[str, tuple[str, ...]]


def read_saved(path: Path) -> Saved:
    """Read ``path`` by its content, whatever its suffix."""
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file at {path}: check the path.")
    with path.open("rb") as stream:
        content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise _too_large(path)
    if content.startswith(_OTHER_FORMATS):
        raise _not_read(path)
    read = _npz_entries if content.startswith(_ZIP_MARK) else _json_entries
    arrays, texts = {}, {}
    try:
        for count, (name, values) in enumerate(read(path, content), start=1):
            if count > MOST_ENTRIES:
                raise InputError(
                    f"{path} has over {MOST_ENTRIES:,} entries: save only the weights."
                )
            # A lone true or false is a setting, such as use_bias, and no number.
            if values.dtype.kind in "USO" or (values.dtype.kind == "b" and not values.ndim):
                if values.dtype.kind == "S":
                    values = np.strings.decode(values, "utf-8", "replace")
                texts[name] = tuple(values.astype(str).ravel().tolist())
            elif values.dtype.kind in "fiub" and values.size:
                arrays[name] = values.astype(np.float64)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply: {_HOW_TO_SAVE}.") from None
    return Saved(path, hashlib.sha256(content).hexdigest(), arrays, texts)


def _npz_entries(path: Path, content: bytes) -> Iterator[tuple[str, Any]]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            members = archive.zip.infolist()
            if not all(member.filename.endswith(".npy") for member in members):
                raise _not_read(path)
            if sum(member.file_size for member in members) > MOST_BYTES:
                raise _too_large(path)
            for name in archive.files:
                yield name, np.asarray(archive[name])
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        MemoryError,
        OSError,
        RuntimeError,
        TokenError,
        ValueError,
    ) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"{path} holds Python objects, and a pickle can run code, so it is not read: pass "
                "numpy.savez one array for each matrix, and names as numpy.array(names, dtype=str)."
            ) from error
        raise InputError(f"{path} is a damaged or unfinished NPZ file: save it again.") from error


def _json_entries(path: Path, content: bytes) -> Iterator[tuple[str, Any]]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{path} has the key {key!r} twice: keep one.")
        return table

    def entries(name: str, node: Any) -> Iterator[tuple[str, Any]]:
        kinds = set(map(type, node)) if isinstance(node, list) else set()
        if isinstance(node, dict) or (kinds & {list, dict} and not _is_matrix(node)):
            for key, inner in node.items() if isinstance(node, dict) else enumerate(node):
                yield from entries(f"{name}.{key}" if name else str(key), inner)
        elif float in kinds and len(kinds) > 1:
            raise InputError(f"{path}: {name} has a null or text among its numbers: save it again.")
        elif node is not None:
            yield name, np.array(node)

    try:
        document = json.loads(content, parse_int=float, object_pairs_hook=without_repeats)
    except ValueError as error:
        raise InputError(
            f"{path} is not JSON or NPZ, or is damaged ({error}): save it again."
        ) from None
    return entries("", document)


def _is_matrix(rows: list[Any]) -> bool:
    return all(
        isinstance(row, list) and len(row) == len(rows[0]) and set(map(type, row)) == {float}
        for row in rows
    )


def _not_read(path: Path) -> InputError:
    return InputError(
        f"{path} is a pickle or a framework's own format, which is never loaded: {_HOW_TO_SAVE}."
    )


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} holds over {MOST_BYTES // 2**20} MiB: save only the weights.")
