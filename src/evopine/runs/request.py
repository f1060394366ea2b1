"""What a command says of its recipe, and the recipe that this comes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evopine import progress
from evopine.features.schema import BUILT_IN, load_schema
from evopine.runs.tag import Tag, TagManifest
from evopine.strategy.recipe import PRESETS, Recipe, as_flags, options_of, value_words
from evopine.workspace.settings import SETTINGS_FILE


@dataclass(frozen=True)
class RecipeRequest:
    """The ``named`` recipe and the ``options`` that a user stated.

    A new tag takes the rest from ``usual``, which is evopine.toml, and from the defaults. An existing
    tag supplies the rest itself, so that a changed default never breaks the command that made it.
    """

    named: str | Recipe | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    usual: Mapping[str, Any] = field(default_factory=dict)

    @property
    def stated(self) -> dict[str, Any]:
        """The options, over those of a named recipe. The defaults are no statement."""
        named = {} if self.named is None or self.named == "default" else options_of(self.named)
        return {**named, **self.options}

    def recipe(self) -> Recipe:
        """The recipe of a new tag. Naming one keeps evopine.toml out of it."""
        usual = {name: value for name, value in self.usual.items() if name not in self.options}
        told = ", ".join(f"{name} = {' '.join(value_words(it))}" for name, it in usual.items())
        if usual and self.named is not None:
            progress.note(
                f"A recipe is named, so these are not taken from {SETTINGS_FILE}: {told}."
            )
        elif usual:
            progress.note(f"From {SETTINGS_FILE}: {told}.")
            return Recipe.of(**usual, **self.options)
        return Recipe.of("default" if self.named is None else self.named, **self.options)

    def manifest(self, tag: Tag) -> TagManifest:
        """What ``tag`` is to train by. Refused if it holds something other than was stated."""
        if not tag.exists:
            recipe = self.recipe()
            return TagManifest(
                recipe=recipe,
                inputs=load_schema(recipe.schema_name),
                markets={},
                commission_stated=_states_commission(recipe.options(exclude_unset=True)),
            )
        held, stated = tag.manifest(), self.stated
        recipe = Recipe.of(held.recipe, **self._unlike_other_presets(held.recipe) | stated)
        # A built-in schema is a default too, and may have changed since.
        kept = recipe.schema_name in BUILT_IN and recipe.schema_name == held.recipe.schema_name
        schema = held.inputs if kept or "schema" not in stated else load_schema(recipe.schema_name)
        asked = TagManifest(
            recipe=recipe, inputs=schema, markets={}, commission_stated=_states_commission(stated)
        )
        manifest = tag.manifest_with(asked)
        if schema != held.inputs:
            progress.note(f"Tag {tag.name} keeps the names and TradingView symbols of its schema.")
        return manifest

    def note_inherited(self, tag: Tag, recipe: Recipe) -> None:
        """Say which options of an existing tag's ``recipe`` are neither stated nor the defaults."""
        differences = recipe.differences(Recipe.of()).items() if tag.exists else ()
        if own := {name: held for name, (held, _) in differences if name not in self.stated}:
            progress.note(f"From tag {tag.name}: {as_flags(own)}.")

    def _unlike_other_presets(self, held: Recipe) -> dict[str, Any]:
        """``--recipe default`` sets no option, but does say that this is not ``classic``."""
        own, defaults = held.options(), Recipe.of().options()
        others = [options for name, options in PRESETS.items() if name != self.named]
        for preset in others if self.named == "default" else ():
            unstated = {name: value for name, value in preset.items() if name not in self.options}
            if unstated and unstated.items() <= own.items():
                return {name: defaults[name] for name in unstated}
        return {}


def _states_commission(options: Mapping[str, Any]) -> bool:
    # A copied or loaded recipe has every option set, which says nothing of what the user gave.
    defaults = Recipe().options()
    if options.keys() >= defaults.keys():
        return bool(options["commission_pct"] != defaults["commission_pct"])
    return "commission_pct" in options
