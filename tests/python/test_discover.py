import numpy as np
import pytest

import laglens

POSITIONS = np.arange(1000, 29_000, 2401)


@pytest.fixture
def signal(random):
    samples = random.standard_normal(30_000)
    events = 6 * random.standard_normal((2, 150)) * np.hanning(150)
    for index, position in enumerate(POSITIONS):
        samples[position : position + 150] += events[index % 2]
    return samples


def test_table_equals_that_of_the_command(signal, backend, tmp_path, assert_same_as_command):
    np.save(tmp_path / "signal.npy", signal)
    result = laglens.discover({"signal": signal}, rate=100, length=2, backend=backend)
    assert result["family"].tolist() == [1] * 6 + [2] * 6
    assert np.ptp(result["sample"][:6] - POSITIONS[::2]) == 0
    assert_same_as_command(result, "discover signal.npy --rate 100 --length 2")


def test_stacks_find_their_families(signal, backend):
    result = laglens.discover(signal, length=200, backend=backend)
    matches = laglens.scan(signal, result.family_kernels, backend=backend)
    np.testing.assert_array_equal(matches["sample"], result["sample"])
    np.testing.assert_allclose(matches["score"], result["score"], atol=1e-4)


def test_profile_is_computed_on_request(signal, backend):
    with pytest.raises(AttributeError, match="profile=True"):
        _ = laglens.discover(signal, length=200, backend=backend).profile
    profile = laglens.discover(signal, length=200, profile=True, backend=backend).profile
    np.testing.assert_array_equal(profile["sample"], np.arange(0, 29_801, 50))
    query, match = profile["sample"][20], profile["best_sample"][20]
    assert match in POSITIONS[2::2]
    expected = np.corrcoef(signal[query : query + 200], signal[match : match + 200])[0, 1]
    assert profile["score"][20] == pytest.approx(expected, abs=1e-4)


def test_rows_are_a_network_unless_separate(signal, backend):
    rows = signal.reshape(2, -1)
    result = laglens.discover(rows, length=200, separate_traces=True, backend=backend)
    assert result["trace"].tolist() == [0, 0, 0, 1, 1, 1] * 2
    assert set(laglens.discover(rows, length=200, backend=backend)["trace"]) == {0}
