"""A run: what one tag has stored for one market."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from evopine.errors import InputError
from evopine.market.market import Market
from evopine.runs.files import ENSEMBLE, SWEEP, load_model, model_files
from evopine.runs.tag import Tag, all_tags
from evopine.strategy.ensemble import Ensemble
from evopine.strategy.model import Model
from evopine.strategy.recipe import Recipe
from evopine.strategy.structure import CONTROLS
from evopine.validation.walk_record import WalkRecord
from evopine.workspace.documents import read_document


@dataclass(frozen=True)
class Run:
    """If it is ``swept``, its models are the sweep's copies, and its walk-forward is theirs."""

    tag: Tag
    market: Market
    swept: bool = False

    @classmethod
    def of(cls, tag: Tag, market: Market, sweep: bool | None) -> Self:
        """Swept as the user says, and otherwise if the tag has been."""
        return cls(tag, market, cls(tag, market).has_sweep if sweep is None else sweep)

    @property
    def folder(self) -> Path:
        return self.tag.folder / self.market

    @property
    def has_sweep(self) -> bool:
        return (self.folder / SWEEP / ENSEMBLE).exists()

    @property
    def other_variant(self) -> "Run":
        """The swept run of an unswept one, and the other way round."""
        return replace(self, swept=not self.swept)

    @property
    def ensemble_file(self) -> Path:
        return self.folder / SWEEP / ENSEMBLE if self.swept else self.folder / ENSEMBLE

    def files(self, recipe: Recipe) -> Ensemble[Path]:
        """Where its models lie, given its tag's ``recipe``."""
        return model_files(self.ensemble_file.parent, recipe)

    def load(self, file: Path) -> Model:
        """One of its ``files``, or an error that names the command which makes it."""
        name = self.tag.name
        if file.exists():
            return load_model(file)
        if self.swept:
            raise InputError(
                f"Tag {name} is not swept on {self.market}: run `evopine sweep --tag {name}`."
            )
        raise InputError(
            f"Tag {name} is not fully trained on {self.market}: run its `evopine train` command."
        )

    def ensemble(self) -> Model:
        """What the tag would deploy."""
        return self.load(self.ensemble_file)

    @property
    def walk_path(self) -> Path:
        return self.folder / "walkforward" / ("swept.json" if self.swept else "result.json")

    def walk(self) -> WalkRecord | None:
        return load_walk(self.walk_path) if self.walk_path.exists() else None

    def controls(self, first: Iterable[Tag] = ()) -> Iterator["Run"]:
        """The runs that differ only in having its control's structure, those of ``first`` first."""
        own = self.tag.manifest()
        if own.recipe.input_structure in CONTROLS:
            for tag in dict.fromkeys([*first, *all_tags(self.tag.workspace)]):
                if tag.manifest().is_control_of(own, self.market):
                    yield replace(self, tag=tag)


def load_walk(path: Path) -> WalkRecord:
    remedy = "delete it and run `evopine walkforward` again"
    return read_document(path, WalkRecord, "walk-forward file", remedy)
