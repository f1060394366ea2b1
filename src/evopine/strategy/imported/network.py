"""A saved network in evopine's own form: its layers, activations and the names of its inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.strategy.imported.layouts import (
    Rows,
    orient,
    require_nothing_left,
    role_of,
    saved_layers,
    words,
)
from evopine.strategy.imported.saved import Saved
from evopine.strategy.network import Activation, Layers

_ACTIVATIONS: Mapping[str, Activation] = {name: name for name in get_args(Activation)} | {
    "logistic": "sigmoid",
    "identity": "linear",
}
_SOFTMAX = "softmax"
_NAMES_OF_INPUTS = {"feature", "features", "column", "columns", "cols", "input", "inputs"}
_SCALING = ("mean", "scale", "variance", "min")


@dataclass(frozen=True, eq=False)
class ImportedNetwork:
    """``layers`` take the inputs before any scaler, which is folded into the first if ``scaled``.

    ``input_names`` is empty if the file names none.
    """

    layers: Layers
    activation: Activation
    output_activation: Activation
    input_names: tuple[str, ...] = ()
    scaled: bool = False

    @property
    def sizes(self) -> tuple[int, ...]:
        """(55, 16, 8, 1)."""
        return (self.layers[0][0].shape[1], *(len(bias) for _, bias in self.layers))


PASS_THROUGH = ImportedNetwork([(np.ones((1, 1)), np.zeros(1))], "linear", "linear")
"""The network whose score is its one input."""


def read_network(
    saved: Saved,
    *,
    activation: str | None = None,
    output_activation: str | None = None,
    rows: Rows | None = None,
    scaler: Saved | None = None,
) -> ImportedNetwork:
    """The network in ``saved``. An activation that is given overrides the file's; none is guessed."""
    if "weights_sha256" in saved.texts and "members.0.layers.0.bias" in saved.arrays:
        raise InputError(f"{saved.path} is a model file already: pass it to --baseline as it is.")
    if rows not in (None, *get_args(Rows)):
        raise InputError(f"--rows cannot be {rows!r}: use units or inputs.")
    found = saved_layers(saved)
    require_nothing_left(saved, found)
    stated_hidden, stated_output = _stated_activations(saved, len(found))
    hidden = {activation} if activation else stated_hidden if len(found) > 1 else {"linear"}
    output = {output_activation} if output_activation else stated_output

    two_classes = {name.lower() for name in output} == {_SOFTMAX}
    layers = orient(saved, found, 2 if two_classes else 1, rows)
    if two_classes:
        # The second class's softmax is the sigmoid of the difference between the two units.
        weights, bias = layers[-1]
        layers[-1], output = (np.diff(weights, axis=0), np.diff(bias)), {"sigmoid"}

    weights, bias = layers[0]
    scaling = _scaling(scaler or saved, weights.shape[1])
    if scaler and not scaling:
        raise InputError(f"{scaler.path} has no mean and std: save them under those names.")
    if scaling:
        factor, offset = scaling
        layers[0] = weights * factor, bias + weights @ offset
    return ImportedNetwork(
        layers,
        _activation(saved, hidden, "--activation", "hidden layers"),
        _activation(saved, output, "--output-activation", "output"),
        _input_names(saved) or (_input_names(scaler) if scaler else ()),
        scaled=scaling is not None,
    )


def _stated_activations(saved: Saved, layers: int) -> tuple[set[str], set[str]]:
    """Those of the hidden layers, and that of the output."""
    hidden: list[str] = []
    output: list[str] = []
    by_layer = False
    for name, texts in saved.texts.items():
        parts = set(words(name))
        if parts & {"activation", "activations"}:
            (output if parts & {"out", "output", "final", "last"} else hidden).extend(texts)
            by_layer |= len(texts) > 1 or any(part.isdigit() for part in parts)
    # Only a list or numbered names say which is the output's; the order of other keys does not.
    if not output and len(hidden) == layers > 1 and by_layer:
        output.append(hidden.pop())
    return set(hidden), set(output)


def _activation(saved: Saved, names: set[str], option: str, part: str) -> Activation:
    choices = "tanh, relu, sigmoid or linear"
    if not names:
        raise InputError(
            f"{saved.path} does not name the activation of its {part}: pass {option} {choices}."
        )
    known = {_ACTIVATIONS.get(name.lower()) for name in names}
    if len(known) > 1 or (only := known.pop()) is None:
        raise InputError(
            f"The {part} cannot use {' and '.join(map(repr, sorted(names)))}: {option} is one of "
            f"{choices}. For any other network, import its --score-column."
        )
    return only


def _input_names(saved: Saved) -> tuple[str, ...]:
    """``feature_names_in_``, ``columns`` and the like, but not ``feature_families``."""
    for name, texts in saved.texts.items():
        parts = set(words(name.rpartition(".")[2])) - {"names", "in", "order"}
        if len(texts) > 1 and parts and parts <= _NAMES_OF_INPUTS:
            return texts
    return ()


def _scaling(saved: Saved, inputs: int) -> tuple[Floats, Floats] | None:
    """The factor and the offset that turn the stored columns into what the network read."""
    given: dict[str, Floats] = {}
    for name, values in saved.arrays.items():
        role = role_of(name)
        # A lone number describes the target or the training, and data_min_ only repeats min_.
        if role not in _SCALING or values.size == 1 < inputs or name.endswith("data_min_"):
            continue
        if role in given or values.size != inputs or not np.isfinite(values).all():
            raise InputError(
                f"{saved.path}: {name} is not the scaling of {inputs} inputs: keep one mean and one "
                "std, each with a number for every input."
            )
        given[role] = values.ravel()
    # Inputs that were divided by their maxima must not pass for unscaled.
    maxima = (values for name, values in saved.arrays.items() if role_of(name) == "max")
    if not given and not any(values.size == inputs > 1 for values in maxima):
        return None
    # A StandardScaler keeps its mean_ even when it was told not to subtract it.
    if any(name.endswith("with_mean") and said == ("False",) for name, said in saved.texts.items()):
        given["mean"] = np.zeros(inputs)
    if set(given) == {"min", "scale"} and any(name.endswith("min_") for name in saved.arrays):
        # scikit-learn's MinMaxScaler multiplies by scale_, where its other scalers divide.
        return given["scale"], given["min"]
    if "variance" in given:
        given.setdefault("scale", np.sqrt(np.maximum(given["variance"], 0)))
    if not {"mean", "scale"} <= set(given) or (given["scale"] < 1e-100).any():
        raise InputError(
            f"{saved.path} has half a scaler, or a std that is not above zero: save mean and std "
            "so that the network's input is (column - mean) / std."
        )
    return 1 / given["scale"], -given["mean"] / given["scale"]
