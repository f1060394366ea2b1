"""The one way to compile a function with Numba, with a cache that cannot go stale.

Numba keys its cache on the file that defines a function, so it misses an edit to a function, constant
or named tuple in another file. Here the cache's folder is named after all of the package's sources.
It lies in the user's cache folder, so a read-only install is cached too.
"""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

from evopine import progress

Function = TypeVar("Function", bound=Callable[..., Any])

_KEPT_UNUSED_SECONDS = 30 * 86_400


def kernel(function: Function) -> Function:
    """Compile ``function``: cached, free of the GIL, with IEEE arithmetic (1 / 0 is inf)."""
    return _compile(function, inline=False)


def inlined(function: Function) -> Function:
    """As ``kernel``, for a small function that is copied into each kernel that calls it."""
    return _compile(function, inline=True)


@cache
def sources_digest() -> str:
    """A digest of the package's source files, the same on every operating system."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]


def _compile(function: Function, *, inline: bool) -> Function:
    def should_inline(*_: object) -> bool:
        # Numba asks only while it compiles a caller, so a run from the cache says nothing.
        _announce_compiling()
        return inline

    folder = _cache_folder()
    jit = numba.njit(cache=bool(folder), nogil=True, error_model="numpy", inline=should_inline)
    # Numba reads the folder when it decorates, so the user's own setting can be put back at once.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        return cast(Function, jit(function))
    finally:
        numba.config.CACHE_DIR = theirs


@cache
def _announce_compiling() -> None:
    if _cache_folder():
        progress.note("Compiling for this machine. The result is cached for later runs.")


@cache
def _cache_folder() -> Path | None:
    """None if it cannot be written: Numba would then turn to a folder that can go stale."""
    chosen = numba.config.CACHE_DIR
    root = Path(chosen, "evopine-kernels") if chosen else user_cache_path("evopine") / "kernels"
    folder = root / sources_digest()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        folder.touch()
    except OSError:
        progress.note(f"{root} is not writable, so every run compiles: set NUMBA_CACHE_DIR.")
        return None
    _remove_unused(root)
    return folder


def _remove_unused(root: Path) -> None:
    """Each version has its own folder. The recent ones stay, as another install may be using them."""
    for folder in root.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_UNUSED_SECONDS:
                shutil.rmtree(folder)
