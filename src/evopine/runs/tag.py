"""A tag: one recipe, the data it was given, and the folder that holds all it has produced."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evopine.backtest.terms import Frozen
from evopine.errors import InputError
from evopine.features.schema import Schema
from evopine.strategy.file import load_model
from evopine.strategy.model import Model
from evopine.strategy.provenance import DataRecord
from evopine.strategy.recipe import Recipe, flag, value_words
from evopine.strategy.structure import CONTROLS
from evopine.workspace.documents import read_document, write_document
from evopine.workspace.layout import Workspace

_PIN_FILE = "tag.json"


class TagManifest(Frozen):
    """What a tag is bound to. ``markets`` is keyed by names such as ``COINBASE_BTCUSD_6H``.

    ``commission_stated`` tells a commission that the user gave from the default of the same value.
    """

    format_version: Literal[1] = 1
    recipe: Recipe
    inputs: Schema
    markets: dict[str, DataRecord]
    commission_stated: bool = False

    def is_control_of(self, other: "TagManifest", market: str) -> bool:
        """Whether on ``market`` it differs from ``other`` only in having its control's structure."""
        structure = CONTROLS.get(other.recipe.input_structure)
        if structure is None or market not in self.markets:
            return False
        wanted = Recipe.of(other.recipe, input_structure=structure)
        return (
            self.inputs == other.inputs
            and self.recipe.method_digest("") == wanted.method_digest("")
            and self.markets[market].inactive == other.markets[market].inactive
        )


@dataclass(frozen=True)
class Tag:
    workspace: Workspace
    name: str

    @property
    def folder(self) -> Path:
        return self.workspace.tag(self.name)

    @property
    def pin_path(self) -> Path:
        return self.folder / _PIN_FILE

    @property
    def exists(self) -> bool:
        return self.pin_path.is_file()

    def pin(self) -> TagManifest:
        """The tag's recipe and data; an error that lists the tags if there is no such one."""
        if not self.exists:
            raise self.missing()
        return read_document(self.pin_path, TagManifest, "tag file", "train under a new tag")

    def missing(self) -> InputError:
        known = ", ".join(tag.name for tag in all_tags(self.workspace))
        remedy = f"the tags are {known}" if known else "make one with `evopine train`"
        return InputError(f"There is no tag {self.name} in {self.workspace.root}: {remedy}.")

    def pinned_with(
        self, recipe: Recipe, schema: Schema, records: Sequence[DataRecord]
    ) -> TagManifest:
        """The pin once ``records`` are added. Refused if it would change what is already pinned."""
        markets = {record.market: record for record in records}
        stated = states_commission(recipe)
        if not self.exists:
            return TagManifest(
                recipe=recipe, inputs=schema, markets=markets, commission_stated=stated
            )
        pin = self.pin()
        self.check_recipe(pin, recipe, schema)
        for market, record in markets.items():
            was = pin.markets.get(market, record)
            if was != record:
                how = f"the window is now {record.span}"
                if was.span == record.span:
                    how = "the stored bars or series have changed since"
                raise self._taken(f"was trained on {market} from {was.span}, and {how}")
        stated = stated or pin.commission_stated
        return pin.model_copy(
            update={"markets": pin.markets | markets, "commission_stated": stated}
        )

    def check_recipe(self, pin: TagManifest, recipe: Recipe, schema: Schema) -> None:
        """Refuse a recipe or schema other than the pinned one."""
        changes = pin.recipe.differences(recipe)
        # A schema is known by its content, wherever its file lies.
        changes.pop("schema", None)
        told = [
            " ".join([flag(name), *value_words(was)]) + " ".join([", not", *value_words(now)])
            for name, (was, now) in changes.items()
        ]
        if schema != pin.inputs:
            told.append("another schema")
        if told:
            raise self._taken(f"holds another recipe ({'; '.join(told)})")

    def write(self, pin: TagManifest) -> None:
        write_document(self.pin_path, pin)

    def model_path(self, market: str, seed: int | None, *, swept: bool = False) -> Path:
        return model_path(self.folder / market, seed, swept=swept)

    def is_swept(self, market: str) -> bool:
        return self.model_path(market, None, swept=True).exists()

    def model(self, market: str, seed: int | None, *, swept: bool = False) -> Model:
        """A seed's model, or with None what the tag would deploy: the ensemble of its seeds."""
        path = self.model_path(market, seed, swept=swept)
        if swept and not path.exists():
            raise InputError(
                f"Tag {self.name} is not swept on {market}: run `evopine sweep --tag {self.name}`."
            )
        if not path.exists():
            raise InputError(
                f"Tag {self.name} is not fully trained on {market}: run its `evopine train` command."
            )
        return load_model(path)

    def _taken(self, why: str) -> InputError:
        numbered = re.fullmatch(r"(.*?)(\d+)", self.name)
        stem, number = (numbered[1], int(numbered[2])) if numbered else (f"{self.name}_v", 1)
        number += 1
        while (self.workspace.runs / f"{stem}{number}").exists():
            number += 1
        return InputError(f"Tag {self.name} {why}: use a new tag, such as --tag {stem}{number}.")


def states_commission(recipe: Recipe) -> bool:
    """Whether the user chose the recipe's commission."""
    # A copied or loaded recipe has every field set, which says nothing of what the user gave.
    given = recipe.model_fields_set if recipe.model_fields_set < set(Recipe.model_fields) else ()
    return "commission_pct" in given or recipe.commission_pct != Recipe().commission_pct


def model_path(folder: Path, seed: int | None, *, swept: bool) -> Path:
    """Where a seed's model lies, or with None the ensemble's; ``swept`` is its sweep's copy."""
    name = "ensemble.json" if seed is None else f"seed_{seed}.json"
    return folder / "sweep" / name if swept else folder / name


def all_tags(workspace: Workspace) -> list[Tag]:
    """The workspace's tags, by name."""
    pins = sorted(workspace.runs.glob(f"[!.]*/{_PIN_FILE}"))
    return [Tag(workspace, path.parent.name) for path in pins]
