import io
import json
import pickle
import zipfile

import numpy as np
import pytest

from evopine.errors import InputError
from evopine.strategy.imported import saved as saved_module
from evopine.strategy.imported.network import read_network
from evopine.strategy.imported.saved import read_saved
from evopine.strategy.network import forward

random = np.random.default_rng(5)
W1, W2, W3 = (random.normal(size=shape) for shape in [(4, 5), (4, 4), (1, 4)])
B1, B2, B3 = (random.normal(size=units) for units in (4, 4, 1))
X, MEAN, STD = random.normal(size=(9, 5)), random.normal(size=5), random.uniform(1, 9, 5)
TANH = {"activation": "tanh", "output_activation": "linear"}
NUMBERED = {"W1": W1, "b1": B1, "W2": W2, "b2": B2, "W3": W3, "b3": B3}


def expected(x=X, hidden=np.tanh, b2=B2):
    return (W3 @ hidden(W2 @ hidden(W1 @ x.T + B1[:, None]) + b2[:, None]))[0] + B3


def torch(*names):
    pairs = zip(names, [(W1, B1), (W2, B2), (W3, B3)], strict=True)
    return {
        f"{n}.{k}": v for n, pair in pairs for k, v in zip(("weight", "bias"), pair, strict=True)
    }


@pytest.fixture
def save(tmp_path):
    def write(content, name="net.json", **dump):
        path = tmp_path / name
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif name.endswith(".npz"):
            np.savez(path, **content) if isinstance(content, dict) else np.savez(path, *content)
        else:
            path.write_text(json.dumps(content, default=np.ndarray.tolist, **dump))
        return read_saved(path)

    return write


def scores(network, x=X):
    return forward(network.layers, x, network.activation, network.output_activation)


FLAT = {
    "torch": torch("fc1", "fc2", "out"),
    "torch sequential": torch("net.0", "net.2", "net.10"),
    "keras": [W1.T, B1, W2.T, B2, W3.T, B3],
    "keras by name": {
        f"dense{suffix}/{part}:0": values
        for suffix, w, b in [("", W1, B1), ("_1", W2, B2), ("_2", W3, B3)]
        for part, values in [("kernel", w.T), ("bias", b)]
    },
    "numbered": NUMBERED,
    "numbered, transposed": {k: np.atleast_2d(v.T) for k, v in NUMBERED.items()},
    "column biases": {k: v if v.ndim == 2 else v[:, None] for k, v in NUMBERED.items()},
    "plain output": NUMBERED | {"W3": W3[0], "b3": B3[0]},
    "named in words": {"w_in": W1, "w_mid": W2, "w_out": W3, "b_1": B1, "b_2": B2, "b_3": B3},
}
NESTED = {
    "sklearn": {
        "coefs_": [W1.T, W2.T, W3.T],
        "intercepts_": [B1, B2, B3],
        "loss_curve_": [0.5, 0.1],
    },
    "layers": {"layers": [{"weights": w, "bias": b} for w, b in [(W1, B1), (W2, B2), (W3, B3)]]},
    "checkpoint": {
        "epoch": 3,
        "weight_decay": 0.1,
        "use_bias": True,
        "state_dict": torch("0", "2", "4"),
    },
    "keras under a key": {"weights": FLAT["keras"], "note": None},
    "keras by layer": [[W1.T, B1], [], [W2.T, B2], [W3.T, B3]],
    "two tables": {"weights": {"a": W1, "c": W2, "d": W3}, "biases": {"a": B1, "c": B2, "d": B3}},
    "with its mask": NUMBERED | {"mask": np.ones((4, 5), int), "row_counts": [5, 5, 5, 5]},
}


@pytest.mark.parametrize(
    ("layout", "name"),
    [(layout, name) for layout in FLAT for name in ("n.json", "n.npz")]
    + [(layout, "n.json") for layout in NESTED],
)
def test_every_layout_gives_the_same_scores(save, layout, name):
    network = read_network(save((FLAT | NESTED)[layout], name), **TANH)
    assert network.sizes == (5, 4, 4, 1)
    np.testing.assert_allclose(scores(network), expected(), rtol=1e-12)


def test_sorted_keys_and_a_layer_without_a_bias(save):
    state = torch("0", "2", "10")
    del state["2.bias"]
    network = read_network(save(state, sort_keys=True), **TANH)
    np.testing.assert_allclose(scores(network), expected(b2=np.zeros(4)), rtol=1e-12)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(save, encoding):
    text = json.dumps(NUMBERED, default=np.ndarray.tolist, indent=2).replace("\n", "\r\n")
    network = read_network(save(text.encode(encoding)), **TANH)
    np.testing.assert_allclose(scores(network), expected(), rtol=1e-12)


def test_activations_and_names_come_from_the_file_and_a_flag_wins(save):
    stated = {
        "activation": "relu",
        "out_activation_": "logistic",
        "feature_names_in_": list("abcde"),
    }
    saved = save(NESTED["sklearn"] | {"feature_families": list("xxxyy")} | stated)
    network = read_network(saved)
    sums = expected(hidden=lambda z: np.maximum(z, 0))
    np.testing.assert_allclose(scores(network), 1 / (1 + np.exp(-sums)), atol=1e-12)
    assert network.input_names == tuple("abcde")
    np.testing.assert_allclose(scores(read_network(saved, **TANH)), expected(), rtol=1e-12)
    each = read_network(save(NUMBERED | {"activations": ["ReLU", "relu", "tanh"]}))
    np.testing.assert_allclose(scores(each), np.tanh(sums), rtol=1e-12)


def test_two_classes_give_the_probability_of_the_second(save):
    weights, bias = W1[:2], B1[:2]
    odds = np.exp(X @ weights.T + bias)
    network = read_network(save({"W": weights, "b": bias}), output_activation="softmax")
    np.testing.assert_allclose(scores(network), odds[:, 1] / odds.sum(axis=1), atol=1e-12)


def test_square_matrices_need_the_flag(save):
    saved, x = save({"W1": W2, "b1": B2, "W2": W3[0], "b2": B3}), X[:, :4]
    with pytest.raises(InputError, match="either way round: pass --rows units"):
        read_network(saved, **TANH)
    for rows, sums in {"units": x @ W2.T, "inputs": x @ W2}.items():
        network = read_network(saved, rows=rows, **TANH)
        np.testing.assert_allclose(scores(network, x), np.tanh(sums + B2) @ W3[0] + B3, rtol=1e-12)


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("scaler", "fed"),
    [
        ({"x_mean": MEAN, "x_std": STD, "y_mean": 0.3}, (X - MEAN) / STD),
        ({"scaler": {"mean_": MEAN, "var_": STD**2, "scale_": STD}}, (X - MEAN) / STD),
        ({"mean": MEAN, "variance": STD**2}, (X - MEAN) / STD),
        ({"with_mean": False, "mean_": MEAN, "scale_": STD}, X / STD),
        ({"center_": MEAN, "scale_": STD}, (X - MEAN) / STD),
        ({"min_": MEAN, "scale_": STD, "data_min_": STD, "data_max_": STD}, X * STD + MEAN),
    ],
)
def test_a_scaler_is_folded_into_the_first_layer(save, scaler, fed, apart):
    if apart:
        network = read_network(save(NUMBERED), scaler=save(scaler, "scaler.json"), **TANH)
    else:
        network = read_network(save(NUMBERED | scaler), **TANH)
    np.testing.assert_allclose(scores(network), expected(fed), rtol=1e-9)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"epoch": 3}, "no weights under a known name"),
        ([], "no weights under a known name"),
        (NUMBERED | {"W2": W2 * np.nan}, "W2 holds NaN"),
        (NUMBERED | {"b2": [0.5, None, 1, 1]}, "b2 has a null or text"),
        (NUMBERED | {"b3": [None]}, "b3 is text or null"),
        (NUMBERED | {"b3": ["0.25"]}, "b3 is text or null"),
        (NUMBERED | {"b2": B2[:3]}, r"W2 4×4 \+ 3.*do not lead one into the next"),
        (NUMBERED | {"W1": W1.T}, "all the same way round"),
        (NUMBERED | {"W3": W2[:2], "b3": B2[:2]}, "softmax"),
        (NUMBERED | {"W2": [[1.5, 2], [1.5]]}, "rows of one length"),
        (torch("a", "c", "d") | {"bn.running_mean": B1}, "bn.running_mean is not a dense"),
        ({"norm.weight": STD, "norm.bias": MEAN} | NUMBERED, "norm.weight is not a dense"),
        ([W1.T, B1, B2, B2, W3.T, B3], "2 is not a dense"),
        (NUMBERED | {"offsets": MEAN}, "offsets fits the network"),
        (NUMBERED | {"mask": np.eye(4, 5)}, "that mask blocks are not zero"),
        (NUMBERED | {"mean": MEAN}, "half a scaler"),
        (NUMBERED | {"x_min": MEAN, "x_max": STD}, "half a scaler"),
        (NUMBERED | {"max_abs": STD}, "half a scaler"),
        (NUMBERED | {"mean": MEAN, "std": 0 * STD}, "not above zero"),
        (NUMBERED | {"mean": B1, "std": B1}, "not the scaling of 5 inputs"),
        ({"W": np.ones((1, 2049))}, "2,048 units"),
        (b'{"W1": [[1]], "W1": [[2]]}', "'W1' twice"),
        (b'{"W1": [[1, 2', "is damaged"),
        (b"", "is damaged"),
        (b"[" * 100_000, "nested too deeply"),
        (pickle.dumps(NUMBERED), "never loaded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_faithfully_is_refused(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_network(save(content), **TANH)


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({}, "pass --activation"),
        ({"activation": "tanh"}, "pass --output-activation"),
        ({"activations": ["gelu", "gelu", "tanh"]}, "cannot use 'gelu'"),
        ({"activations": ["relu", "tanh", "tanh"]}, "cannot use 'relu' and 'tanh'"),
    ],
)
def test_no_activation_is_guessed(save, stated, cause):
    with pytest.raises(InputError, match=cause):
        read_network(save(NUMBERED | stated))


def test_archives_of_objects_are_not_unpickled(save):
    with pytest.raises(InputError, match="holds Python objects"):
        save({"coefs_": np.array([W1, W3], dtype=object)}, "n.npz")
    checkpoint = io.BytesIO()
    with zipfile.ZipFile(checkpoint, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps(NUMBERED))
    with pytest.raises(InputError, match="never loaded"):
        save(checkpoint.getvalue(), "model.pt")


def test_a_damaged_archive_is_refused_or_reads_the_same(save):
    whole = io.BytesIO()
    np.savez_compressed(whole, **NUMBERED)
    whole, refused = whole.getvalue(), 0
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x5A]) + whole[at + 1 :]):
            try:
                network = read_network(save(damaged), **TANH)
            except InputError:
                refused += 1
            else:
                np.testing.assert_allclose(scores(network), expected(), rtol=1e-12)
    assert refused > len(whole) / 7


def test_the_size_limit_holds_packed_and_unpacked(save, monkeypatch):
    monkeypatch.setattr(saved_module, "MOST_BYTES", 2**20)
    packed = io.BytesIO()
    np.savez_compressed(packed, W=np.zeros(2**18))
    for content in (packed.getvalue(), b" " * (2**20 + 1)):
        with pytest.raises(InputError, match="over 1 MiB"):
            save(content)


def test_an_activation_that_is_stated_twice_is_not_taken_for_the_outputs(save):
    two_layers = {"W1": W1, "b1": B1, "W2": W3, "b2": B3}
    repeated = save(two_layers | {"activation": "relu", "config": {"activation": "relu"}})
    with pytest.raises(InputError, match="does not name the activation of its output"):
        read_network(repeated)
    for each_layer in (
        {"activations": ["tanh", "tanh"]},
        {"activation1": "tanh", "activation2": "tanh"},
    ):
        assert read_network(save(two_layers | each_layer)).output_activation == "tanh"


def test_the_order_of_keys_does_not_decide_the_outputs_activation(save):
    two_layers = {"W1": W1, "b1": B1, "W2": W3, "b2": B3}
    named = read_network(save(two_layers | {"last_activation": "sigmoid", "activation": "relu"}))
    assert (named.activation, named.output_activation) == ("relu", "sigmoid")
    with pytest.raises(InputError, match="activation"):
        read_network(save(two_layers | {"head_activation": "sigmoid", "activation": "relu"}))


def test_byte_strings_in_an_npz_are_read_as_utf8(save):
    packed = io.BytesIO()
    np.savez(packed, W=W3, note=np.array("größe".encode()))
    assert save(packed.getvalue()).texts["note"] == ("größe",)
