"""Tests the conversion and validation of input arrays and parameters."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import laglens


@pytest.fixture
def counts(random):
    return random.integers(0, 100, 3000)


@pytest.mark.parametrize(
    "convert",
    [
        *[
            lambda x, kind=kind: x.astype(kind)
            for kind in ["u1", "i2", ">i2", "i4", ">i4", "u4", "i8", "f2", "f4", ">f4", "f8", "g"]
        ],
        lambda x: (x + 2**30).astype("i4"),
        lambda x: np.repeat(x.astype(float), 2)[::2],
        lambda x: np.frombuffer(b" " + x.astype(float).tobytes(), offset=1),
        lambda x: np.asfortranarray([x, 0 * x], dtype=float),
        lambda x: x.tolist(),
        lambda x: (row for row in [x]),
        lambda x: {0: x}.values(),
        np.ma.array,
    ],
)
def test_accepts_any_real_array(counts, convert):
    result = laglens.scan(convert(counts), counts[700:800], threshold=0.9999)
    assert (result["trace"].tolist(), result["sample"].tolist()) == ([0], [700])


def test_masked_samples_have_no_score(counts):
    masked = np.ma.array(counts, mask=np.arange(3000) == 750)
    scores = laglens.scan(masked, counts[700:800], surface=True).surface[0]
    assert np.flatnonzero(np.isnan(scores)).tolist() == list(range(651, 751))
    lags = laglens.pairs([counts, counts, masked])["lag_samples"]
    assert lags.tolist() == [0, None, None]


def test_preserves_trace_and_kernel_names(counts):
    kernel = counts[700:800]
    result = laglens.scan({"007": counts}, {"é,\n--top": kernel}, top=1)
    assert (result["trace"][0], result["kernel"][0]) == ("007", "é,\n--top")
    assert laglens.scan(counts, {42: kernel}, top=1)["kernel"].tolist() == [42]
    assert laglens.scan(counts, windows=[(5, 0, 700, 100)], top=1)["kernel"].tolist() == [5]


def test_kernel_channels_are_matched_by_index(random):
    stereo = random.normal(size=(2, 4000))
    for options in ({}, {"mix": True}, {"channels": 1}):
        result = laglens.scan(stereo, [stereo[:, 900:1000]], threshold=0.999, **options)
        assert result["sample"].tolist() == [900]


def test_an_empty_table_has_the_same_types(counts):
    nonempty, empty = (laglens.scan({"a": counts}, counts[:100], threshold=threshold) for threshold in (0.9, 1.5))
    assert (len(nonempty), len(empty)) == (1, 0)
    assert (
        [nonempty[name].dtype.kind for name in nonempty]
        == [empty[name].dtype.kind for name in empty]
        == list("iUifMfU")
    )
    assert any("No matches" in warning for warning in empty.notes)


def test_detects_mutated_inputs(backend, random):
    signal, kernel = random.normal(size=(2, 5000)).astype("f4")
    kernel, cached = kernel[:100], laglens.Kept(signal)
    original = signal.copy()
    for position in (1000, 2000):
        kernel[:] = original[position : position + 100]
        assert laglens.scan(cached, kernel, top=1, backend=backend)["sample"][0] == position
        signal[:] = np.roll(original, position)
        assert laglens.scan(signal, kernel, top=1, backend=backend)["sample"][0] == 2 * position
    library, query = random.normal(size=(50, 64)), laglens.Kept(original[:64])
    for entry in (7, 3):
        library[entry] = original[:64]
        assert laglens.match(query, library, backend=backend)["entry"][0] == entry


def test_cached_signals_follow_parameter_changes(random):
    signals = random.normal(size=(3, 2000))
    cached, kernel = laglens.Kept(signals), signals[1, 300:500]
    for options in ({}, {"band": (5, 20)}, {"band": (2, 30), "top": 2}, {"rate": 50}, {"channels": "1"}, {}):
        options = {"rate": 100, "top": 1, "backend": "cpu"} | options
        for analyse in (lambda data, **options: laglens.scan(data, kernel, **options), laglens.pairs):
            if "channels" not in options or analyse is not laglens.pairs:
                assert repr(analyse(cached, **options)) == repr(analyse(signals, **options))


def test_result_does_not_reference_inputs(random):
    items = random.normal(size=(5, 100))
    weak_reference = weakref.ref(items)
    results = laglens.scan(items, items[0, :50], surface=True), laglens.matrix(items), laglens.pairs(items)
    del items
    gc.collect()
    assert weak_reference() is None
    assert repr(pickle.loads(pickle.dumps(results))) == repr(results)
    assert results[1].surface[2, 2] == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: laglens.scan(x, x[:9], treshold=1), TypeError, "no parameter 'treshold'"),
        (lambda x: laglens.scan(x, x[:9], max_lag=1), TypeError, "no parameter 'max_lag'"),
        (lambda x: laglens.pairs([x, x], max_lag=-1), laglens.UsageError, "`max_lag` takes a number from 0"),
        (lambda x: laglens.scan(x, x[:9], band=(1, 2)), laglens.UsageError, "Give `rate`"),
        (lambda x: laglens.scan(x, x[:9], top=2.5), laglens.UsageError, "whole number"),
        (lambda x: laglens.pairs([x, x], reference="--top"), laglens.UsageError, "`reference` --top names none"),
        (lambda x: laglens.scan(x, x[:9], threshold=np.nan), laglens.UsageError, "a score such as"),
        (lambda x: laglens.scan(x, x[:9], from_="noon"), laglens.UsageError, "not a time"),
        (lambda x: laglens.scan(x), laglens.UsageError, "no kernels"),
        (lambda x: laglens.scan([], x), laglens.UsageError, "no traces"),
        (lambda x: laglens.scan(x, [x[:0]]), laglens.Error, "has no samples"),
        (lambda x: laglens.scan(x, [1, np.nan, 2]), laglens.Error, "missing samples"),
        (lambda x: laglens.scan(x * 1j, x), TypeError, "real numbers"),
        (lambda x: laglens.scan("day.mseed", x), TypeError, "Read the file first"),
        (lambda x: laglens.scan(x.reshape(-1, 2), x), laglens.UsageError, "transpose"),
        (lambda x: laglens.scan(x.reshape(10, 10, -1), x), laglens.UsageError, "3 axes"),
        (lambda x: laglens.matrix([x, x[:5]]), laglens.Error, "one length"),
        (lambda x: laglens.match(x, np.empty((0, 9))), laglens.UsageError, "library is empty"),
        (lambda x: laglens.pairs([x, x], report="differential-times"), laglens.UsageError, "picks"),
        (lambda x: laglens.pairs([x, x]).surface, AttributeError, "surface=True"),
    ],
)
def test_errors_report_the_cause(counts, call, error, message):
    with pytest.raises(error, match=message):
        call(counts)


@pytest.mark.parametrize(
    ("analyse", "options"),
    [
        (laglens.pairs, {"rate": 20, "max_lag": 1}),
        (laglens.pairs, {"rate": 20, "report": "arrivals"}),
        (laglens.pairs, {"report": "families", "sliding": True}),
        (laglens.pairs, {"from_": 20}),
        (laglens.matrix, {"top": 3}),
        (laglens.matrix, {"detrend": "linear", "top": 3}),
    ],
)
def test_2d_array_matches_list_of_rows(random, analyse, options):
    rows = random.normal(size=(5, 200)).cumsum(axis=1)
    rows[3, 70] = np.nan
    cached = laglens.Kept(rows)
    laglens.pairs(cached, rate=7)
    expected, *others = (analyse(data, backend="cpu", **options) for data in (list(rows), rows, cached, cached))
    assert any("leave 3 without" in warning for warning in expected.notes)
    assert all((repr(other), other.notes) == (repr(expected), expected.notes) for other in others)
