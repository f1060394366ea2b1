"""A model: one network or an ensemble, with all that is needed to rebuild its features and trades."""

import hashlib
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, SerializeAsAny, field_validator, model_validator

from evopine.arrays import Floats
from evopine.backtest.metrics import Metrics
from evopine.backtest.terms import Costs, Frozen, Thresholds, TradeOptions
from evopine.features.schema import Schema
from evopine.strategy.imported.recipe import ImportedRecipe
from evopine.strategy.network import Activation, Layers, forward
from evopine.strategy.provenance import DataRecord, Phase1Record, Phase2Record
from evopine.strategy.recipe import Recipe
from evopine.strategy.structure import Structure


class Layer(Frozen):
    """``weights`` has a row for each unit."""

    weights: tuple[tuple[float, ...], ...]
    bias: tuple[float, ...]


class Member(Frozen):
    """One network. Its output is multiplied by ``scale`` before the members are averaged.

    A network that was trained elsewhere has no seed and no records of the two phases.
    """

    seed: int | None
    scale: float = 1.0
    activation: Activation = "tanh"
    output_activation: Activation = "tanh"
    structure: Structure
    phase1: Phase1Record | None
    phase2: Phase2Record | None
    layers: tuple[Layer, ...] = Field(min_length=1)

    @property
    def arrays(self) -> Layers:
        return [(np.array(layer.weights), np.array(layer.bias)) for layer in self.layers]

    def scores(self, features: Floats) -> Floats:
        return self.scale * forward(self.arrays, features, self.activation, self.output_activation)


class Model(Frozen):
    """``costs`` has its tick and lot filled in. ``trading`` is the recipe's unless ``swept``.

    ``in_sample`` is what the broker gave on the training window when the model was made.
    """

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    format_version: Literal[1] = 1
    weights_sha256: str
    thresholds: Thresholds
    trading: TradeOptions
    costs: Costs
    swept: bool = False
    in_sample: Metrics
    recipe: SerializeAsAny[Recipe]
    data: DataRecord
    columns_sha256: str
    inputs: Schema = Field(alias="schema")
    members: tuple[Member, ...] = Field(min_length=1)

    @field_validator("recipe", mode="before")
    @classmethod
    def _imported(cls, recipe: object) -> object:
        # A union would report a damaged recipe twice, once as each kind.
        imported = isinstance(recipe, dict) and "trained" in recipe
        return ImportedRecipe.model_validate(recipe) if imported else recipe

    @model_validator(mode="after")
    def _whole(self) -> Self:
        columns = len(self.inputs.columns)
        for member in self.members:
            _check_shapes(member, columns)
        if weights_digest(self.members) != self.weights_sha256:
            raise ValueError("its weights do not match its weights_sha256")
        if self.inputs.columns_sha256 != self.columns_sha256:
            raise ValueError("its schema does not match its columns_sha256")
        if not all(0 <= column < columns for column in self.data.inactive):
            raise ValueError("an inactive column is not in its schema")
        return self

    @property
    def seed(self) -> int | None:
        """None for an ensemble, or a network that was trained elsewhere."""
        return self.members[0].seed if len(self.members) == 1 else None

    @property
    def inactive_names(self) -> tuple[str, ...]:
        names = (self.inputs.columns[column].name for column in self.data.inactive)
        return tuple(dict.fromkeys(names))

    def scores(self, features: Floats) -> Floats:
        """The score of each row of ``features``."""
        return mean_score(self.members, features)


def mean_score(members: Sequence[Member], features: Floats) -> Floats:
    """The mean of the members' scaled outputs."""
    return np.asarray(sum(member.scores(features) for member in members) / len(members))


def layers_of(arrays: Layers) -> tuple[Layer, ...]:
    """Arrays as a model file holds them."""
    return tuple(Layer(weights=weights.tolist(), bias=bias.tolist()) for weights, bias in arrays)


def weights_digest(members: Sequence[Member]) -> str:
    """SHA-256 of each member's scale, weights and biases, as little-endian float64."""
    digest = hashlib.sha256()
    for member in members:
        for values in (
            np.array(member.scale),
            *(part for layer in member.arrays for part in layer),
        ):
            # Adding zero turns -0.0 into 0.0.
            digest.update((values + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


def _check_shapes(member: Member, columns: int) -> None:
    inputs = columns
    for layer in member.layers:
        if len(layer.weights) != len(layer.bias) or {len(row) for row in layer.weights} != {inputs}:
            raise ValueError(f"a layer's weights are not {len(layer.bias)} rows of {inputs}")
        inputs = len(layer.bias)
    if inputs != 1:
        raise ValueError("the last layer must have one unit")
    seen = member.structure.active_features
    first = np.array(member.layers[0].weights)
    if len(seen) != len(first) or not all(0 <= column < columns for row in seen for column in row):
        raise ValueError("its structure does not fit its first layer")
    if first[~member.structure.mask(columns)].any():
        raise ValueError("a blocked weight is not zero")
