"""The model file: one JSON document."""

from pathlib import Path

from evopine.errors import InputError
from evopine.strategy.model import Model
from evopine.workspace.documents import read_document, write_document


def load_model(path: Path | str) -> Model:
    """Read a model file, and check that its weights are the ones it was written with."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no model file at {path}: check the path.")
    return read_document(path, Model, "model file", "restore it, or delete it and train again")


def save_model(model: Model, path: Path) -> None:
    """Write ``model`` whole or not at all."""
    write_document(path, model)
