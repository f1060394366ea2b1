"""Model files, and the files of a sweep."""

from pathlib import Path

from evopine.errors import InputError
from evopine.strategy.ensemble import Ensemble
from evopine.strategy.model import Model
from evopine.strategy.recipe import Recipe
from evopine.validation.sweep import SweepGrid
from evopine.workspace.documents import read_document

ENSEMBLE = "ensemble.json"
SWEEP = "sweep"
"""The folder, beside any models, of their swept copies."""


def load_model(path: Path | str) -> Model:
    """Read a model file, and check that its weights are the ones it was written with.

    Args:
        path: A file that training, ``fit`` or ``import_model`` wrote.

    Returns:
        The model, with its recipe, thresholds, costs and the record of its training data.

    Example:
        >>> import evopine, tempfile
        >>> space = tempfile.mkdtemp()
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> done = evopine.train("SYNTHETIC_COINUSD", "6H", tag="a", seeds=2, workspace=space)
        >>> len(evopine.load_model(done.ensembles[0].path).members)
        2
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no model file at {path}: check the path.")
    return read_document(path, Model, "model file", "restore it, or delete it and train again")


def model_files(folder: Path, recipe: Recipe) -> Ensemble[Path]:
    """Where the models of one training lie."""
    seeds = {seed: folder / f"seed_{seed}.json" for seed in recipe.seed_list}
    return Ensemble(folder / ENSEMBLE, seeds)


def grid_file(swept_model: Path) -> Path:
    return swept_model.with_suffix(".grid.json")


def load_grid(swept_model: Path) -> SweepGrid:
    """The grid behind a swept model."""
    remedy = "delete its folder and run `evopine sweep` again"
    return read_document(grid_file(swept_model), SweepGrid, "sweep file", remedy)
