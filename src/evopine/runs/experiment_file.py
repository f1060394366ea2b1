"""The experiment file: markets, structures, seeds, a recipe and a grid, in TOML."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, StrictBool, StrictInt, ValidationError, field_validator

from evopine.errors import InputError, first_problem
from evopine.features.schema_file import BUILT_IN
from evopine.market.market import Market
from evopine.runs.grid import check_lists, combinations
from evopine.runs.request import RecipeRequest
from evopine.strategy.identity import short_digest
from evopine.strategy.recipe import SEED_STEP, InputStructure, Recipe
from evopine.strategy.structure import CONTROLS
from evopine.validation.levels import Levels
from evopine.validation.walkforward import DEFAULT_STEP_MONTHS, LONGEST_STEP_MONTHS
from evopine.words import joined
from evopine.workspace.frozen import Frozen
from evopine.workspace.layout import checked_name
from evopine.workspace.settings import read_toml, with_nones

_SET_BY_A_SWEEP = (
    "entry_deviations",
    "exit_deviations",
    "threshold_search",
    "stop_pct",
    "target_pct",
)


class WalkOptions(Frozen):
    start: date | None = None
    step_months: int = Field(default=DEFAULT_STEP_MONTHS, ge=1, le=LONGEST_STEP_MONTHS)


class _File(Frozen):
    name: str
    markets: tuple[str, ...] = Field(min_length=1)
    structures: tuple[InputStructure, ...] = Field(default=("dense",), min_length=1)
    seeds: StrictInt | tuple[StrictInt, ...] | None = None
    portfolio: StrictBool | None = None
    controls: StrictBool = True
    sweep: StrictBool = False
    baseline: str | None = None
    recipe: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Any] = Field(default_factory=dict)
    walkforward: WalkOptions | None = None
    levels: Levels = Levels()

    @field_validator("recipe", mode="before")
    @classmethod
    def _recipe_by_name(cls, given: Any) -> Any:
        return {"preset": given} if isinstance(given, str) else given

    @field_validator("walkforward", mode="before")
    @classmethod
    def _walk_by_switch(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given

    @field_validator("seeds", mode="before")
    @classmethod
    def _seeds_in_step(cls, given: Any) -> Any:
        numbers = given if isinstance(given, list) else [given]
        if not numbers or any(type(number) is not int for number in numbers):
            raise ValueError("give a count, or a list such as [9090, 9191]")
        if numbers != [numbers[0] + SEED_STEP * place for place in range(len(numbers))]:
            raise ValueError(f"they must step by {SEED_STEP}, as in [9090, 9191, 9292]")
        return given


@dataclass(frozen=True)
class GridPoint:
    """One choice of the grid's ``options``. ``structures`` is by tag, and each tag is a cell."""

    options: Mapping[str, Any]
    request: RecipeRequest
    structures: Mapping[str, InputStructure]
    baseline: str | Path | None


@dataclass(frozen=True)
class Design:
    """A valid experiment. Unless it ``has_grid``, it has one of ``points``."""

    name: str
    markets: tuple[Market, ...]
    has_grid: bool
    points: tuple[GridPoint, ...]
    sweep: bool
    walking: WalkOptions | None
    levels: Levels
    notes: tuple[str, ...]

    @property
    def cells(self) -> dict[str, GridPoint]:
        """By tag."""
        return {tag: point for point in self.points for tag in point.structures}

    @property
    def varied(self) -> dict[str, dict[str, Any]]:
        """By tag, the options in which the cells differ."""
        every = {
            tag: {"input_structure": point.structures[tag], **point.options}
            for tag, point in self.cells.items()
        }
        first = next(iter(every.values()))
        names = [it for it in first if any(own[it] != first[it] for own in every.values())]
        return {tag: {name: own[name] for name in names} for tag, own in every.items()}

    @property
    def recipes(self) -> dict[str, Recipe]:
        """What each tag would be trained by if it were new."""
        return {
            tag: Recipe.of(point.request.recipe(), input_structure=point.structures[tag])
            for tag, point in self.cells.items()
        }


def read_design(path: Path) -> Design:
    """Paths in the file are relative to the file."""
    if not path.is_file():
        raise InputError(f"There is no experiment file at {path}: check the path.")
    table = read_toml(path)
    try:
        if unknown := [key for key in table if key not in _File.model_fields]:
            keys = ", ".join(_File.model_fields)
            raise InputError(f"{unknown[0]}: unknown key. The keys are {keys}.")
        return design_of(table, path.resolve().parent)
    except ValidationError as error:
        raise InputError(f"The experiment {path} is not valid: {first_problem(error)}.") from None
    except InputError as error:
        raise InputError(f"The experiment {path} is not valid: {error}") from None


def design_of(table: Mapping[str, Any], folder: Path) -> Design:
    """The experiment of a file that holds ``table`` and lies in ``folder``."""
    file = _File.model_validate(table)
    has_grid = bool(file.grid)
    if has_grid and file.walkforward is None and "walkforward" in table:
        raise InputError("a grid is judged by its walk-forward: leave out walkforward = false.")
    check_lists(grid := dict(file.grid))
    if "input_structure" in grid and "structures" not in table:
        moved = {"structures": grid.pop("input_structure"), "grid": grid}
        file = _File.model_validate({**table, **moved})
    listed = tuple(dict.fromkeys(file.structures))
    wanted = [CONTROLS[each] for each in listed if each in CONTROLS and file.controls]
    added = tuple(each for each in dict.fromkeys(wanted) if each not in listed)
    structures, request = (*listed, *added), partial(_request, file, folder)
    found = combinations(file.grid, len(structures), lambda options: request(options).recipe())
    name = checked_name(file.name, "experiment's name")

    def point(options: Mapping[str, Any]) -> GridPoint:
        # A cell keeps its tag, and so its models, when values are added to the lists.
        own = request(options)
        read = own.recipe().options() | {"schema": options.get("schema")}
        values = sorted((key, read.get(key, given)) for key, given in options.items())
        suffix = f"_{short_digest(*values)[:8]}" if options else ""
        tags: dict[str, str] = {
            it: checked_name(f"{name}_{it}{suffix}", "tag") for it in structures
        }
        baseline: str | Path | None = tags.get("dense") if len(tags) > 1 else None
        if file.baseline is not None:
            beside = folder / Path(file.baseline).expanduser()
            baseline = tags.get(file.baseline) or (beside if beside.is_file() else file.baseline)
        return GridPoint(options, own, {tags[it]: it for it in structures}, baseline)

    notes = [f"Added as matched controls: {joined(added)}."] if added else []
    if file.sweep and (swept := [it for it in grid if it in _SET_BY_A_SWEEP]):
        notes.append(f"The sweep chooses anew what {joined(swept)} sets, so cells may trade alike.")
    return Design(
        name=name,
        markets=tuple(dict.fromkeys(map(_market, file.markets))),
        has_grid=has_grid,
        points=tuple(map(point, found.valid)),
        sweep=file.sweep,
        walking=file.walkforward or (WalkOptions() if has_grid else None),
        levels=file.levels,
        notes=(*notes, *found.notes),
    )


def _request(file: _File, folder: Path, varied: Mapping[str, Any]) -> RecipeRequest:
    above: dict[str, Any] = {} if file.portfolio is None else {"portfolio": file.portfolio}
    if isinstance(file.seeds, tuple):
        above |= {"seeds": len(file.seeds), "seed_start": file.seeds[0]}
    elif file.seeds is not None:
        above["seeds"] = file.seeds
    options = dict(above)
    for where, table in (("[recipe]", with_nones(file.recipe)), ("[grid]", varied)):
        if "input_structure" in table:
            raise InputError(f"{where} cannot set input_structure: list it under structures.")
        for name, value in table.items():
            if name in options and (table is varied or options[name] != value):
                raise InputError(f"{name} is set twice, above and in {where}: keep one.")
        options |= table
    listed = "structures" in file.model_fields_set
    named = "preset" in options or not listed
    preset = str(options.pop("preset", "default"))
    if isinstance(schema := options.get("schema"), str) and schema not in BUILT_IN:
        options["schema"] = folder / Path(schema).expanduser()
    return RecipeRequest(preset if named else None, options, lists_structures=listed)


def _market(text: str) -> Market:
    named = re.fullmatch(r"(.+)[ _](\d*[A-Za-z]{0,3})", text.strip())
    if not named:
        raise InputError(f'The market {text!r} needs a timeframe, as in "COINBASE_BTCUSD 6H".')
    return Market.of(named[1], named[2])
