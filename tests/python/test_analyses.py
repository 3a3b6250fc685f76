"""Compares each analysis with direct float64 sums."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import laglens


def normalize(rows):
    rows = rows - rows.mean(axis=-1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def test_scan(backend, random):
    signal, kernels = random.normal(size=20_000), [random.normal(size=100), random.normal(size=150)]
    signal[5000:5100] += 3 * kernels[0]
    signal[9000:9150] -= 3 * kernels[1]
    result = laglens.scan(signal, kernels, rate=100, threshold=0.6, surface=True, backend=backend)
    assert result["kernel"].tolist() == [0, 1]
    assert result["sample"].tolist() == [5000, 9000]
    assert result["time_s"] == pytest.approx([50, 90], abs=0.005)
    assert np.isnat(result["utc"]).all()
    for scores, kernel in zip(result.surface, kernels, strict=True):
        expected = normalize(sliding_window_view(signal, len(kernel))) @ normalize(kernel)
        np.testing.assert_allclose(scores[: len(expected)], expected, atol=1e-4)
        assert np.isnan(scores[len(expected) :]).all()
    assert result["score"] == pytest.approx(result.surface[[0, 1], [5000, 9000]], abs=1e-4)


def test_match(backend, random):
    library = random.normal(size=(300, 64))
    query = np.roll(library[123], -17) + 0.1 * random.normal(size=64)
    for entries in (library, list(library), laglens.Kept(library)):
        result = laglens.match(query, entries, top=2, surface=True, backend=backend)
        assert (len(result), result["entry"][0], result["shift"][0]) == (2, 123, 17)
        expected = np.array([np.roll(normalize(library), -shift, axis=1) @ normalize(query) for shift in range(64)]).T
        np.testing.assert_allclose(result.surface, expected, atol=1e-5)


def test_match_resamples_the_library(random):
    phase = np.arange(100) / 100
    library = np.array([np.sin(2 * np.pi * cycles * phase) for cycles in (1, 2, 3)])
    result = laglens.match(np.sin(4 * np.pi * np.arange(64) / 64), library)
    assert (result["entry"][0], result["score"][0]) == (1, pytest.approx(1, abs=1e-4))


def test_pairs(backend, random):
    source = random.normal(size=1200)
    items = np.array([source[100 - lag : 1100 - lag] for lag in (0, 7, -20)])
    result = laglens.pairs(items, rate=10, backend=backend)
    assert list(zip(result["first"], result["second"], result["lag_samples"], strict=True)) == [
        (0, 1, 7),
        (0, 2, -20),
        (1, 2, -27),
    ]
    assert result["score"][0] == pytest.approx(
        np.correlate(normalize(items[1]), normalize(items[0]), "full").max(), abs=1e-5
    )


def test_long_table_is_complete(backend, random):
    result = laglens.pairs(random.normal(size=(500, 32)), backend=backend)
    assert np.array_equal([result["first"], result["second"]], np.triu_indices(500, 1))
    assert np.isfinite(result["score"]).all()


def test_top_pairs_match_full_table(backend, random):
    items = random.normal(size=(300, 32))
    all_pairs, best = (laglens.pairs(items, top=top, backend=backend) for top in (None, 5))
    order = np.argsort(-abs(all_pairs["score"]), kind="stable")[:5]
    assert [all_pairs[name][order].tolist() for name in all_pairs] == [best[name].tolist() for name in best]


def test_matrix(backend, random):
    items = random.normal(size=(40, 300))
    expected = np.corrcoef(items)
    np.testing.assert_allclose(laglens.matrix(items, backend=backend).surface, expected, atol=1e-5)
    ordered = laglens.matrix(items, by_similarity=True, backend=backend)
    np.testing.assert_allclose(ordered.surface, expected[np.ix_(ordered["trace"], ordered["trace"])], atol=1e-5)
    best = laglens.matrix(items, top=1, backend=backend)
    assert expected[best["first"][0], best["second"][0]] == np.triu(expected, 1).max()
    assert best["among"].tolist() == ["highest", "lowest"]


def test_decompose(backend, random):
    kernels = {"a": normalize(random.normal(size=50)), "b": normalize(random.normal(size=80))}
    signal = np.zeros(1000)
    signal[100:150], signal[500:580] = 2 * kernels["a"], -5 * kernels["b"]
    result = laglens.decompose(signal, kernels, atoms=2, backend=backend)
    assert (result["kernel"].tolist(), result["sample"].tolist()) == (["b", "a"], [500, 100])
    assert result["coefficient"] == pytest.approx([-5, 2], abs=1e-4)
    np.testing.assert_allclose(result.reconstruction, signal, atol=1e-4)
    np.testing.assert_allclose(result.residual, 0, atol=1e-4)


def test_a_sliding_window_in_a_filled_gap_scores_0(backend, random):
    signal = random.normal(size=3000)
    signal[1000:1300] = 0
    windows = [("gap", 0, 10.05, 1), ("noise", 0, 20, 1)]
    result = laglens.pairs(signal, windows=windows, rate=100, band=(2, 8), sliding=True, max_lag=0.3, backend=backend)
    assert result["score"].tolist() == [0]


@pytest.mark.parametrize("report", [{}, {"report": "windowed", "length": 100}])
def test_one_bit_ignores_offset_and_ringing(backend, random, report):
    """Neither a DC offset nor filter ringing in a zero-filled gap of both traces may change the lag."""
    common = random.normal(size=10_060)
    counts = 5000 + 100 * (np.array([common[60:], common[:-60]]) + 2 * random.normal(size=(2, 10_000)))
    filled = np.where(abs(np.arange(10_000) - 5000) < 1600, 0, counts)
    for rows, options in ((counts, {}), (filled, {}), (filled, {"detrend": "mean"}), (filled, {"band": (0.5, 8)})):
        result = laglens.pairs(rows, rate=20, method="one-bit", max_lag=10, backend=backend, **options, **report)
        assert result["lag_samples"][abs(result["score"]).argmax()] == 60


def test_windowed_stacks_match_direct_sums(backend, random):
    signals = random.normal(size=(3, 400))
    result = laglens.pairs(signals, report="windowed", length=100, step=100, max_lag=5, backend=backend)
    windows = normalize(signals.reshape(3, 4, 100))
    expected = [
        np.mean([np.correlate(b, a, "full")[94:105] for a, b in zip(windows[i], windows[j], strict=True)], axis=0)
        for i, j in ((0, 1), (0, 2), (1, 2))
    ]
    np.testing.assert_allclose(result.stacks, expected, atol=1e-5)
    np.testing.assert_array_equal(result.stacks.ravel(), result["score"])


def test_short_channel_scores_0_in_constant_range(backend, random):
    signals = random.normal(size=(2, 2000))
    signals[1, 1500:1525] = 0
    windows = [("k", 0, 5, 2, 1e-9), ("k", 1, 5, 0.2)]
    result = laglens.scan(signals, windows=windows, rate=100, band=(2, 20), surface=True, backend=backend)
    np.testing.assert_allclose(result.surface[0, 1500:1506], 0, atol=1e-4)


def test_conditioned_kernel_skips_preprocessing(backend):
    kernel = np.hanning(50)
    signal = np.concatenate([np.zeros(100), kernel, -kernel / 2, -kernel / 2])
    result = laglens.decompose(signal, kernel, detrend="mean", kernels_conditioned=True, atoms=1, backend=backend)
    assert result["coefficient"] == pytest.approx([np.linalg.norm(kernel)])
