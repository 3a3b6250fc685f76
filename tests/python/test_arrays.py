"""Tests scans of arrays of many channels."""

import numpy as np
import pytest

import laglens


@pytest.fixture
def record(random):
    signal, event = random.normal(size=(30, 3000)), random.normal(size=(30, 50))
    for position in (300, 2000):
        signal[:, position : position + 50] += 2 * event
    return signal, event


def test_matrix_is_one_kernel(record):
    signal, event = record
    for kernels, channels, count in ((event, None, 30), (event, "10-19", 10), (event[10:20], "10-19", 10)):
        found = laglens.scan(signal, kernels, array_kernels=True, channels=channels)
        assert list(found["sample"]) == [300, 2000]
        assert list(found["channels"]) == [count, count]
    assert list(laglens.scan(signal, np.stack([-event, event]), array_kernels=True)["kernel"]) == [1, 1]


@pytest.mark.parametrize("mode", ["mean", "median"])
def test_common_mode_matches_numpy(record, random, mode):
    signal = record[0] + 20 * random.normal(size=3000)
    signal[3, 1000:1100] = np.nan
    windows = [("event", "*", 300, 50)]
    expected = laglens.scan(signal - getattr(np, f"nan{mode}")(signal, axis=0), windows=windows)
    found = laglens.scan(signal, windows=windows, common_mode=mode)
    assert list(found["sample"]) == [300, 2000]
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-6)
