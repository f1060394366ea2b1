"""Where ``evopine.toml`` fills in what a command or a call leaves out.

It never touches what has a meaning of its own: a named recipe, an existing tag's, or an experiment.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, StrictInt, ValidationError

from evopine.errors import InputError, first_problem
from evopine.parallel.jobs import Workers
from evopine.strategy.recipe import Recipe
from evopine.validation.levels import Levels
from evopine.workspace.settings import SETTINGS_FILE, check_keys, read_settings, with_nones

_KEYS = {
    "": ("workspace", "es_workers", "parallel_jobs", "recipe", "levels"),
    "recipe": tuple(field.alias or name for name, field in Recipe.model_fields.items()),
    "levels": tuple(Levels.model_fields),
}


class Defaults(BaseModel):
    """``recipe`` and ``levels`` have only the options that the file sets."""

    es_workers: StrictInt | None = None
    parallel_jobs: StrictInt | None = None
    recipe: dict[str, Any]
    levels: dict[str, Any]


def read_defaults() -> Defaults:
    """The file in the current folder, all of it checked."""
    settings = read_settings()
    check_keys(settings, "", _KEYS)
    try:
        recipe, levels = _section(settings, "recipe", Recipe), _section(settings, "levels", Levels)
        return Defaults.model_validate(settings | {"recipe": recipe, "levels": levels})
    except ValidationError as error:
        raise InputError(f"{SETTINGS_FILE} is not valid: {first_problem(error)}.") from None


def schema_for(named: str | Path | None) -> str | Path:
    """The ``named`` schema, or else the one that a new run would train on."""
    usual: str = read_defaults().recipe.get("schema", "default")
    return usual if named is None else named


def levels_for(levels: Mapping[str, Any]) -> Levels:
    """``levels`` over the file's. Whoever reports a decision says which are not the defaults."""
    return Levels.from_options(**{**read_defaults().levels, **levels})


def workers_for(
    es_workers: int | None = None, parallel_jobs: int | None = None, scheduler: str | None = None
) -> Workers:
    usual = read_defaults()
    return Workers(
        usual.es_workers if es_workers is None else es_workers,
        usual.parallel_jobs if parallel_jobs is None else parallel_jobs,
        scheduler,
    ).checked()


def _section(settings: Mapping[str, Any], name: str, kind: type[BaseModel]) -> dict[str, Any]:
    section = settings.get(name, {})
    if not isinstance(section, dict):
        raise InputError(f"In {SETTINGS_FILE}, {name} is a section: put its keys under [{name}].")
    check_keys(section, name, _KEYS)
    return kind.model_validate(with_nones(section)).model_dump(by_alias=True, exclude_unset=True)
