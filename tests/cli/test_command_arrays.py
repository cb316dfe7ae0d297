import json
import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from command_reference import expected, slots
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

from truebin._cli.readers import arrays, npy

SAMPLE = Path(__file__).parents[2] / "examples" / "dep_delay.npz"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_VALUES", 37)
    monkeypatch.setattr(npy, "_UNPACKED_BYTES", 100)


def test_the_sample_holds_every_flight(truebin):
    found = truebin.histogram(SAMPLE, "--range", -30, 120, "--bins", 15)
    delays = np.load(SAMPLE)["dep_delay"]
    assert list(found) == ["name", "dtype", "edges", "counts", "below", "above", "missing"]
    assert (found["name"], found["dtype"], found["missing"]) == ("dep_delay", "float64", 8255)
    assert found["edges"] == list(range(-30, 121, 10))
    assert found["counts"] == np.histogram(delays, found["edges"])[0].tolist()
    assert sum(slots(found)) == 336_776


@pytest.mark.model_hub
def test_pooling_resnet_counts_every_weight(truebin):
    model = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    tensors = [v.ravel() for name, v in load_file(model).items() if name.endswith(".weight")]
    weights = np.concatenate(tensors)
    found = truebin.histogram(model, "--column", "*.weight", "--pool")
    assert sum(found["counts"]) == weights.size == 11_683_712
    assert (found["edges"][0], found["edges"][-1]) == (weights.min(), weights.max())
    assert found["counts"] == np.histogram(weights, np.float32(found["edges"]))[0].tolist()


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "i8", "u8", "f2", "f4", ">f4", "f8"])
def test_npy_and_npz_of_any_type_and_order_are_counted_by_the_rule(truebin, rng, dtype, order):
    values = np.asarray(rng.integers(0, 43, (7, 5, 11)) / 2, dtype, order)
    np.save("x.npy", values)
    np.savez("stored.npz", x=values)
    np.savez_compressed("packed.npz", x=values)
    for file in ("x.npy", "stored.npz", "packed.npz"):
        assert slots(truebin.histogram(file, "-b", 38)) == expected(values, bins=38)


@pytest.mark.parametrize("closed", ["left", "right"])
def test_values_on_edges_and_outside_go_where_the_rule_says(truebin, closed):
    tenths = np.arange(-2, 13) / 10
    values = np.concatenate([tenths, np.nextafter(tenths, 9), [np.nan, np.inf, -np.inf]])
    np.save("x.npy", values)
    flags = ["x.npy", "-r", 0, 1, "-b", 10, "--closed", closed]
    below, first, *inner, last, above, missing = wanted = expected(values, (0, 1), 10, closed)
    assert slots(truebin.histogram(*flags)) == wanted
    clamped = [0, below + first, *inner, last + above, 0, missing]
    assert slots(truebin.histogram(*flags, "--clamp")) == clamped


def test_scalars_empty_and_constant_arrays_get_the_ranges_of_the_library(truebin):
    np.savez("x.npz", scalar=np.float32(3), empty=np.zeros((0, 4)), nothing=[np.nan])
    found = truebin.histograms("x.npz", "-b", 2)
    assert (found["scalar"]["edges"], found["scalar"]["counts"]) == ([2.5, 3, 3.5], [0, 1])
    assert (found["empty"]["edges"], slots(found["empty"])) == ([0, 0.5, 1], [0] * 5)
    assert slots(found["nothing"]) == [0, 0, 0, 0, 1]


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_each_field_of_records_is_a_series(truebin):
    dtype = [("温度", "f4"), ("label", "U3"), ("pair", "i2", 2)]
    np.save("x.npy", np.array([(0.5, "a", (1, 2)), (1.5, "b", (2, 9))], dtype))
    found = truebin.histograms("x.npy", "-b", 2)
    assert {name: one["counts"] for name, one in found.items()} == {"温度": [1, 1], "pair": [3, 1]}


@pytest.mark.parametrize(
    ("stored", "name"),
    [("BF16", "bfloat16"), ("F8_E4M3", "float8_e4m3fn"), ("F8_E5M2", "float8_e5m2")],
)
def test_narrow_floats_in_safetensors_are_counted_by_the_rule(truebin, rng, stored, name):
    values = rng.normal(size=500).astype(getattr(ml_dtypes, name))
    entry = {"dtype": stored, "shape": [20, 25], "data_offsets": [0, values.nbytes]}
    header = json.dumps({"w": entry}).encode()
    content = len(header).to_bytes(8, "little") + header + values.tobytes()
    found = truebin.histogram("-", "-r", "-1e0", 1, stdin=content)
    assert (found["dtype"], slots(found)) == (name, expected(values, (-1, 1)))


def test_pooled_series_are_each_binned_by_the_rule_of_their_type(truebin):
    tenths = np.arange(11) / 10
    tensors = {"a": tenths.astype("f4"), "b": tenths, "c": tenths.astype("f2")}
    tensors["d"] = np.arange(2, dtype="i8")
    save_file(tensors, "x.safetensors")
    found = truebin.histogram("x.safetensors", "--pool", "-b", 10)
    assert slots(found) == sum(np.array(expected(v, (0, 1), 10)) for v in tensors.values()).tolist()
    assert (found["dtype"], found["edges"]) == ("float16+float32+float64+int64", tenths.tolist())


@pytest.mark.usefixtures("small_blocks")
def test_weights_meet_their_values_in_any_order_and_broadcast(truebin, rng):
    values, weights = rng.integers(0, 4, (30, 9)), rng.integers(-5, 2**55, (30, 9))
    np.savez("x.npz", x=np.asfortranarray(values), w=weights, row=weights[0])
    for name, full in (("w", weights), ("row", np.broadcast_to(weights[0], values.shape))):
        found = truebin.histogram("x.npz", "-c", "x", "--weights", name, "-b", 4, "-r", 0, 4)
        assert found["counts"] == [int(full[values == value].sum()) for value in range(4)]
    assert "shape (30, 9)" in truebin.refusal("x.npz", "-c", "row", "--weights", "w")


def test_pickles_are_never_loaded(truebin):
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    np.save("x.npy", np.array([Trap()]))
    np.savez("x.npz", trap=np.array([Trap()]), fine=[1, 2])
    Path("x.pkl").write_bytes(pickle.dumps(Trap()))
    assert "pickle" in truebin.refusal("x.npy")
    assert "pickle" in truebin.refusal("x.pkl")
    assert "pickle" in truebin.refusal("x.npz", "-c", "trap")
    assert list(truebin.histograms("x.npz")) == ["fine"]
    assert not Path("sprung").exists()


def test_the_range_of_pooled_types_loses_no_large_integer(truebin):
    np.savez("both.npz", fractions=np.array([0.5]), whole=np.array([2**60 + 1]))
    assert truebin.histogram("both.npz", "--pool", "-b", 2)["counts"] == [1, 1]
