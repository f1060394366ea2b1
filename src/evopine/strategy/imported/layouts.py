"""Which of a file's arrays are the layers, in what order, and which way round."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.strategy.imported.saved import Saved

Rows = Literal["units", "inputs"]
"""What a weight matrix has a row for: units in PyTorch, inputs in Keras and scikit-learn."""

MOST_LAYERS = 32
MOST_UNITS = 2048
MOST_PARAMETERS = 1_000_000

_ROLES = {
    word: role
    for role, spellings in {
        "weight": "w weight weights kernel kernels coef coefs",
        "bias": "b bias biases intercept intercepts",
        "mean": "mean means mu center centre",
        "scale": "std stds stdev sd sigma scale scales",
        "variance": "var variance",
        "min": "min",
        "max": "max range",
        "mask": "mask",
        "unnamed": "arr",
    }.items()
    for word in spellings.split()
}
_NORMALISATION = {"running", "moving"}
_ONLY_DENSE = "only a chain of dense layers is read, so import its --score-column instead"


@dataclass(frozen=True, eq=False)
class SavedLayer:
    """``name`` is that of its weights in the file. A layer need not have a bias."""

    name: str
    weights: Floats
    bias: Floats | None = None


def words(name: str) -> list[str]:
    """``fc``, ``1`` and ``weight`` for ``fc1.weight``; ``scaler`` and ``mean`` for ``scalerMean``."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", name)]


def role_of(name: str) -> str | None:
    """What the last telling word of ``name`` says that the array is."""
    parts = words(name)
    if all(part.isdigit() for part in parts):
        return "unnamed"
    return next((_ROLES[part] for part in reversed(parts) if part in _ROLES), None)


def saved_layers(saved: Saved) -> list[SavedLayer]:
    """The layers from input to output, with each matrix still as the file has it."""
    for name, texts in saved.texts.items():
        if role_of(name) and texts and re.fullmatch(r"None|[-+0-9.,eE ]+", texts[0]):
            raise InputError(f"{saved.path}: {name} is text or null: save it as numbers.")
    weights: dict[str, Floats] = {}
    biases: dict[str, Floats] = {}
    for name, values in saved.arrays.items():
        role, parts = role_of(name), words(name)
        if values.ndim > 2 or (role in ("mean", "variance") and _NORMALISATION.intersection(parts)):
            raise _not_dense(saved, name)
        if role == "bias" and values.ndim == 2 and parts[-1] in ("biases", "intercepts"):
            biases |= {f"{name}.{place}": row for place, row in enumerate(values)}
        elif role == "bias":
            biases[name] = values.ravel()
        elif role in ("weight", "unnamed") and values.ndim:
            weights[name] = values
    if not weights:
        raise InputError(
            f"{saved.path} has no weights under a known name, such as fc1.weight, W1, coefs_ or "
            "layers: the manual lists the layouts."
        )
    for name, values in (weights | biases).items():
        if not np.isfinite(values).all():
            raise InputError(f"{saved.path}: {name} holds NaN or infinity: save a sound network.")
    weights, biases = _sort_by_layer(weights), _sort_by_layer(biases)
    layers = _by_name(saved, weights, biases) if biases else _by_position(saved, weights)
    for layer in layers:
        # The output's weights may be a plain list. Any other list scales units one by one.
        is_output = layer is layers[-1] and (layer.bias is None or layer.bias.size == 1)
        if layer.weights.ndim == 1 and not is_output:
            raise _not_dense(saved, layer.name)
    _require_small(saved, layers)
    return layers


def orient(
    saved: Saved, layers: Sequence[SavedLayer], outputs: int, rows: Rows | None
) -> list[tuple[Floats, Floats]]:
    """``layers`` with a row for each unit, read the one way round in which their shapes fit."""
    readings = [_transpose(layers, way) for way in ([rows] if rows else get_args(Rows))]
    fitting = [reading for reading in readings if _is_chain(reading, outputs)]
    if not fitting:
        shapes = ", ".join(_shapes(layer) for layer in layers)
        way = f" with --rows {rows}" if rows else ""
        raise InputError(
            f"The layers of {saved.path} ({shapes}) do not lead one into the next and end in "
            f"{outputs} unit(s){way}: save them in order, all the same way round. Two output units "
            "need --output-activation softmax."
        )
    first, last = fitting[0], fitting[-1]
    if not all(np.array_equal(one[0], other[0]) for one, other in zip(first, last, strict=True)):
        raise InputError(
            f"The square matrices of {saved.path} fit either way round: pass --rows units if a "
            "layer is W @ x, as in PyTorch, or --rows inputs if it is x @ W, as in Keras."
        )
    return first


def require_nothing_left(saved: Saved, layers: Sequence[SavedLayer]) -> None:
    """Refuse an array that seems to act on the network, since leaving it out would change scores."""
    widths = {size for layer in layers for size in layer.weights.shape} - {1}
    for name, values in saved.arrays.items():
        role = role_of(name)
        fits = bool(values.ndim) and set(values.shape) - {1} <= widths and values.size > 1
        if role is None and fits and (values != values.round()).any():
            raise InputError(
                f"{saved.path}: {name} fits the network, but is no weight, bias, mean or std: "
                "rename it if it is one, and otherwise remove it."
            )
        masked = (each.weights for each in layers if each.weights.shape == values.shape)
        if role == "mask" and next(masked, values)[values == 0].any():
            raise InputError(
                f"{saved.path}: some weights that {name} blocks are not zero: save the weights "
                "multiplied by their mask."
            )


def _sort_by_layer(arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    """By number if the names differ in nothing else, as sorted keys put 10 before 2."""
    stems = {tuple(word for word in words(name) if not word.isdigit()) for name in arrays}
    if len(stems) > 1:
        return dict(arrays)
    numbers = {name: [(len(w), w) for w in words(name) if w.isdigit()] for name in arrays}
    return {name: arrays[name] for name in sorted(arrays, key=numbers.__getitem__)}


def _by_name(
    saved: Saved, weights: Mapping[str, Floats], biases: Mapping[str, Floats]
) -> list[SavedLayer]:
    def layer_of(name: str) -> tuple[str, ...]:
        return tuple(word for word in words(name) if word not in _ROLES)

    known = {layer_of(name) for name in weights}
    own = {layer_of(name): bias for name, bias in biases.items()}
    if known.issuperset(own) and (len(known), len(own)) == (len(weights), len(biases)):
        return [SavedLayer(name, each, own.get(layer_of(name))) for name, each in weights.items()]
    if len(biases) != len(weights):
        raise InputError(
            f"{saved.path} has {len(weights)} weight arrays and {len(biases)} biases, which do not "
            "pair up: give each layer one matrix, with rows of one length, and one bias."
        )
    pairs = zip(weights.items(), biases.values(), strict=True)
    return [SavedLayer(name, matrix, bias) for (name, matrix), bias in pairs]


def _by_position(saved: Saved, arrays: Mapping[str, Floats]) -> list[SavedLayer]:
    """A list that follows a matrix is its bias, as in Keras' ``get_weights()``."""
    layers: list[SavedLayer] = []
    for name, values in arrays.items():
        # W2 or fc2.weight is never the bias of W1.
        may_be_bias = role_of(name) == "unnamed" or re.search(r"weights\.[0-9]+$", name)
        if values.ndim == 1 and may_be_bias and layers and layers[-1].bias is None:
            layers[-1] = replace(layers[-1], bias=values)
        else:
            layers.append(SavedLayer(name, values))
    return layers


def _transpose(layers: Sequence[SavedLayer], rows: Rows) -> list[tuple[Floats, Floats]]:
    turned = []
    for layer in layers:
        weights = np.atleast_2d(layer.weights.T if rows == "inputs" else layer.weights)
        turned.append((weights, np.zeros(len(weights)) if layer.bias is None else layer.bias))
    return turned


def _is_chain(layers: Sequence[tuple[Floats, Floats]], outputs: int) -> bool:
    return (
        all(len(weights) == len(bias) for weights, bias in layers)
        and all(len(below) == above.shape[1] for (below, _), (above, _) in pairwise(layers))
        and len(layers[-1][1]) == outputs
    )


def _require_small(saved: Saved, layers: Sequence[SavedLayer]) -> None:
    if (
        len(layers) > MOST_LAYERS
        or max(max(layer.weights.shape) for layer in layers) > MOST_UNITS
        or sum(layer.weights.size for layer in layers) > MOST_PARAMETERS
    ):
        raise InputError(
            f"{saved.path} has over {MOST_LAYERS} layers, {MOST_UNITS:,} units in one, or "
            f"{MOST_PARAMETERS:,} weights: import its --score-column instead."
        )


def _shapes(layer: SavedLayer) -> str:
    bias = "" if layer.bias is None else f" + {layer.bias.size}"
    return f"{layer.name} {'×'.join(map(str, layer.weights.shape))}{bias}"


def _not_dense(saved: Saved, name: str) -> InputError:
    return InputError(
        f"{saved.path}: {name} is not a dense layer's matrix or bias. If it is no damage but a "
        f"normalisation or other layer, {_ONLY_DENSE}."
    )
