"""A strategy's score: one number for each bar, which its thresholds turn into signals."""

import hashlib
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from evopine.arrays import Floats
from evopine.strategy.network import Activation, Layers, forward
from evopine.strategy.provenance import Phase1Record, Phase2Record
from evopine.strategy.structure import Structure
from evopine.workspace.frozen import Frozen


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


def layers_of(arrays: Layers) -> tuple[Layer, ...]:
    """Arrays as a model file holds them."""
    return tuple(Layer(weights=weights.tolist(), bias=bias.tolist()) for weights, bias in arrays)


@dataclass(frozen=True)
class Score:
    """The mean of one or more networks. Training, replay and the signal all call this."""

    members: tuple[Member, ...]

    def __call__(self, features: Floats) -> Floats:
        """The score of each row of ``features``."""
        return np.asarray(sum(each.scores(features) for each in self.members) / len(self.members))

    @property
    def weights_sha256(self) -> str:
        """SHA-256 of each member's scale, weights and biases, as little-endian float64."""
        digest = hashlib.sha256()
        for member in self.members:
            parameters = (part for layer in member.arrays for part in layer)
            for values in (np.array(member.scale), *parameters):
                # Adding zero turns -0.0 into 0.0.
                digest.update((values + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()
