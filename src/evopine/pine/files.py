"""Writing scripts to disk, without overwriting a user's edits."""

from dataclasses import dataclass
from pathlib import Path

from evopine.results import Result


@dataclass(frozen=True)
class ExportedModel:
    """``files`` has all that was written for one model, the ``strategy`` included."""

    name: str
    asset: str
    tf: str
    weights_sha256: str
    warmup_bars: int
    strategy: Path
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Export(Result):
    exports: tuple[ExportedModel, ...]
    notes: tuple[str, ...]
