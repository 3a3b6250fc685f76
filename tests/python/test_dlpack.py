"""Arrays of other libraries. Each result is compared with that of the same samples as a NumPy array."""

import gc
import pickle
import resource
import weakref

import numpy as np
import pytest

import laglens

TOLERANCE = 2e-5


class DLPackOnlyArray:
    """Has no protocol other than DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return module


@pytest.fixture
def signal_and_kernels(random):
    signal, kernels = random.normal(size=200_000), random.normal(size=(5, 300))
    signal[24_000:24_300] += 2 * kernels[3]
    signal[150_001:150_301] += 2 * kernels[0]
    return signal, kernels


def assert_same_table(actual, expected):
    assert actual.columns == expected.columns
    assert len(actual) == len(expected) > 0
    for name in expected.columns:
        if expected[name].dtype.kind == "f":
            # A refined lag amplifies the rounding error of its three scores.
            tolerance = TOLERANCE if name == "score" else 1e-3
            np.testing.assert_allclose(actual[name], expected[name], rtol=1e-6, atol=tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], expected[name], err_msg=name)
    assert actual.notes == expected.notes


def assert_same_scores(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE)


def make_irregular_rows(random, row_count, length):
    """Has a trend, a constant range, and missing samples that leave runs of 1 and 700 samples."""
    rows = random.normal(size=(row_count, length)) + 1000 + 1e-4 * np.arange(length)
    rows[0, 30_000:31_500] = 3
    rows[-1, [40_000, 40_002, 40_703]] = np.nan, np.inf, np.nan
    return rows


def test_host_array_with_only_dlpack(signal_and_kernels, backend):
    signal, kernels = signal_and_kernels
    expected = laglens.scan(signal[::2], kernels, top=2, backend=backend)
    actual = laglens.scan(DLPackOnlyArray(signal[::2]), DLPackOnlyArray(kernels), top=2, backend=backend)
    assert_same_table(actual, expected)


def test_invalid_surface_arguments():
    with pytest.raises(laglens.UsageError, match="surface must be"):
        laglens.matrix(np.eye(4), surface="gpu")
    with pytest.raises(laglens.UsageError, match="needs a GPU"):
        laglens.matrix(np.eye(4), surface="device", backend="cpu")
    with pytest.raises(AttributeError, match='surface="device"'):
        _ = laglens.matrix(np.eye(4)).device_surface


@pytest.mark.parametrize("location", ["cpu", "pinned", "cuda"])
def test_tensors(torch, signal_and_kernels, location):
    def convert(array):
        tensor = torch.tensor(array, dtype=torch.float32)
        return (tensor.pin_memory() if location == "pinned" else tensor.to(location)).requires_grad_()

    signal, kernels = signal_and_kernels
    result = laglens.scan(convert(signal), convert(kernels), threshold=0.5)
    assert list(zip(result["kernel"], result["sample"], strict=True)) == [(0, 150_001), (3, 24_000)]
    assert location != "cuda" or result.backend == torch.cuda.get_device_name()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"])
def test_element_types(cupy, random, dtype):
    # Float32 cannot represent integers on this offset.
    offset = 2**30 if dtype in ("f8", "i4", "i8", "u4", "u8") else 0
    low = 0 if dtype[0] in "u?" else -50
    rows = (random.integers(low, 2 if dtype == "?" else 100, (6, 1001)) + offset).astype(dtype)
    assert_same_scores(laglens.matrix(cupy.asarray(rows)).surface, np.corrcoef(rows.astype("f8")))


def test_bfloat16(torch):
    rows = torch.randn(6, 1001, device="cuda").bfloat16()
    assert_same_scores(laglens.matrix(rows).surface, np.corrcoef(rows.double().cpu().numpy()))


@pytest.mark.parametrize(
    "make_view",
    [
        lambda rows: rows[1:],
        lambda rows: rows[::2],
        lambda rows: rows[:, 3:-4],
        lambda rows: rows[::-1, ::-3],
        lambda rows: rows.T[:50],
    ],
)
def test_strides(cupy, random, make_view):
    rows = random.normal(size=(41, 1003)).astype("f4")
    assert_same_scores(laglens.matrix(make_view(cupy.asarray(rows))).surface, np.corrcoef(make_view(rows)))


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"band": (2, 15)},
        {"detrend": "linear", "taper": 2},
        {"detrend": "linear", "highpass": 3, "lowpass": 10},
        {"highpass": 0.001},
        {"features": "envelope", "band": (2, 15)},
        {"features": "spectrogram"},
        {"resample": 50},
        {"mix": True},
        {"exclude": [(100, 200)], "to": 650},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_scan_with_preprocessing(cupy, random, parameters, dtype):
    rows = make_irregular_rows(random, 2, 70_000).astype(dtype)
    kernels = [random.normal(size=length) for length in (900, 5000, 800)]
    options = {"rate": 100, "top": 3, "backend": "cuda", **parameters}
    expected = laglens.scan(rows, kernels, surface=True, **options)
    actual = laglens.scan(cupy.asarray(rows), kernels, surface="device", **options)
    assert_same_table(actual, expected)
    assert_same_scores(cupy.from_dlpack(actual.device_surface).get(), expected.surface)
    assert_same_scores(laglens.scan(cupy.asarray(rows), kernels, surface=True, **options).surface, expected.surface)


def test_many_short_constant_ranges(cupy, random):
    signal, kernel = random.integers(0, 2, 300_000).astype("f4"), random.normal(size=6)
    options = {"detrend": "linear", "top": 1, "surface": True, "backend": "cuda"}
    expected = laglens.scan(signal, kernel, **options).surface
    assert np.count_nonzero(expected == 0) > 5000
    assert_same_scores(laglens.scan(cupy.asarray(signal), kernel, **options).surface, expected)


@pytest.mark.parametrize("band", [None, (2, 15)])
def test_network_of_host_and_device_arrays(cupy, random, band):
    rows = make_irregular_rows(random, 3, 70_000)
    rows[:2, 40_200:41_300] = rows[:2, 4900:6000]
    windows = [("P", row, 50 + row, 4) for row in range(3)] + [("single", 1, 600, 3)]
    options = {"rate": 100, "windows": windows, "band": band, "threshold": 0.7, "backend": "cuda"}
    expected = laglens.scan(list(rows), surface=True, **options)
    actual = laglens.scan([cupy.asarray(rows[0]), rows[1], cupy.asarray(rows[2])], surface="device", **options)
    assert {2, 3} <= set(expected["channels"].tolist())
    assert_same_table(actual, expected)
    assert_same_scores(actual.device_surface.to_numpy(), expected.surface)


def test_surface_beside_a_burst(cupy, signal_and_kernels):
    signal, kernels = signal_and_kernels
    signal[60_000:61_000] *= 1e6
    expected = laglens.scan(signal, kernels, surface=True, backend="cpu").surface
    assert_same_scores(
        laglens.scan(cupy.asarray(signal), kernels, surface="device").device_surface.to_numpy(), expected
    )


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"band": (2, 15), "max_lag": 1},
        {"method": "phat"},
        {"method": "one-bit"},
        {"pick": "envelope"},
        {"sliding": True, "max_lag": 1, "from_": 10, "to": 15},
        {"report": "arrivals"},
        {"report": "windowed", "length": 5, "max_lag": 1, "band": (2, 15)},
        {"report": "windowed", "length": 5, "max_lag": 1, "method": "one-bit"},
        {"report": "sync"},
    ],
    ids=str,
)
def test_pairs(cupy, random, parameters):
    source = random.normal(size=4100)
    rows = np.array([source[lag : lag + 4000] for lag in (50, 43, 70, 12)]) + random.normal(size=(4, 4000)) / 4
    options = {"rate": 100, "backend": "cuda", **parameters}
    assert_same_table(laglens.pairs(cupy.asarray(rows), **options), laglens.pairs(rows, **options))


def test_items_with_missing_and_constant_samples(cupy, random):
    rows = random.normal(size=(5, 500))
    rows[1, 7], rows[3] = np.nan, 4
    for options in ({"backend": "cuda"}, {"backend": "cuda", "highpass": 0.1}):
        expected = laglens.matrix(rows, **options)
        actual = laglens.matrix(cupy.asarray(rows), surface="device", **options)
        assert_same_scores(actual.device_surface.to_numpy(), expected.surface)
        assert actual.notes == expected.notes != []
        assert_same_table(laglens.pairs(cupy.asarray(rows), **options), laglens.pairs(rows, **options))


@pytest.mark.parametrize("period", [256, 100])
def test_match(cupy, random, period):
    library, queries = random.normal(size=(300, period)).astype("f4"), random.normal(size=(3, 256))
    expected = laglens.match(queries, library, top=4, surface=True, backend="cuda")
    actual = laglens.match(cupy.asarray(queries), cupy.asarray(library), top=4, surface="device")
    assert_same_table(actual, expected)
    assert_same_scores(actual.device_surface.to_numpy(), expected.surface)


def test_decompose(cupy, signal_and_kernels):
    signal, kernels = signal_and_kernels
    expected = laglens.decompose(signal, kernels, atoms=2, backend="cuda")
    actual = laglens.decompose(cupy.asarray(signal), kernels, atoms=2)
    assert_same_table(actual, expected)
    assert_same_scores(actual.residual, expected.residual)


def test_matrix_of_several_tiles(torch):
    rows = torch.randn(9001, 64, device="cuda")
    result = laglens.matrix(rows, surface="device")
    matrix = torch.from_dlpack(result.device_surface)
    assert result.device_surface.shape == (9001, 9001)
    assert matrix.is_cuda and torch.equal(matrix, matrix.T)
    assert (matrix - torch.corrcoef(rows.double())).abs().max() < 1e-5
    assert_same_table(laglens.matrix(rows, top=5), laglens.matrix(rows.cpu().numpy(), top=5, backend="cuda"))


def test_matrix_in_order_of_similarity(cupy, random):
    rows = random.normal(size=(20, 64))
    result = laglens.matrix(cupy.asarray(rows), by_similarity=True, surface="device")
    assert list(result["trace"]) != list(range(20))
    assert_same_scores(result.device_surface.to_numpy(), np.corrcoef(rows[result["trace"]]))


def test_waits_for_the_producer_stream(torch, signal_and_kernels):
    signal, kernels = signal_and_kernels
    source = torch.tensor(signal, device="cuda")
    laglens.scan(source, kernels)
    target = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        target.copy_(source)
        assert list(laglens.scan(target, kernels, threshold=0.5)["sample"]) == [150_001, 24_000]


def test_surface_is_not_reused_before_the_consumer_has_read_it(torch):
    first, second = torch.randn(2, 2000, 64, device="cuda")
    matrix = torch.from_dlpack(laglens.matrix(first, surface="device").device_surface)
    expected = matrix.clone()
    copy = torch.empty_like(matrix)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        copy.copy_(matrix)
    del matrix
    laglens.matrix(second, surface="device")
    torch.cuda.synchronize()
    assert torch.equal(copy, expected)


def test_samples_do_not_pass_through_the_host(torch, random):
    def get_peak_bytes():
        return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    def run_analyses(rows):
        laglens.scan(rows.view(-1), kernel, band=(0.02, 0.15), threshold=0.9, surface="device")
        laglens.matrix(rows, band=(0.02, 0.15), surface="device")
        laglens.match(rows[:1], rows)

    kernel = random.normal(size=300)
    run_analyses(torch.randn(64, 1 << 14, device="cuda"))
    rows = torch.randn(1 << 14, 1 << 15, device="cuda")
    peak_bytes = get_peak_bytes()
    run_analyses(rows)
    assert get_peak_bytes() - peak_bytes < rows.nbytes / 8


def test_kept_copies_and_other_calls_do_not(torch, signal_and_kernels):
    signal, kernels = signal_and_kernels
    tensor = torch.tensor(signal, device="cuda")
    kept = laglens.Kept(tensor)
    assert len(laglens.scan(tensor, kernels, threshold=0.5)) == 2
    tensor[:100_000] = 0
    for backend in ("cuda", "cpu"):
        assert len(laglens.scan(tensor, kernels, threshold=0.5, backend=backend)) == 1
        assert len(laglens.scan(kept, kernels, threshold=0.5, backend=backend)) == 2


def test_input_is_released(cupy, signal_and_kernels):
    signal, kernels = signal_and_kernels
    array = cupy.asarray(signal)
    reference = weakref.ref(array)
    result = laglens.scan(array, kernels, threshold=0.5, surface="device")
    del array
    gc.collect()
    assert reference() is None
    assert result.device_surface.shape == (5, 199_701)


def test_invalid_device_arrays(cupy):
    with pytest.raises(TypeError, match="real numbers"):
        laglens.matrix(cupy.ones((4, 8), complex))
    with pytest.raises(laglens.UsageError, match="3 axes"):
        laglens.matrix(cupy.ones((2, 4, 8)))
    with pytest.raises(laglens.UsageError, match="on GPU 0, but the call has device=1"):
        laglens.matrix(cupy.eye(4), device=1)
    with pytest.raises(laglens.Error, match="no traces"):
        laglens.scan(cupy.ones(0), np.arange(8))
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(laglens.matrix(cupy.eye(4), surface="device"))
