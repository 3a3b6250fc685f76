"""Times the Python module beside ObsPy and SciPy, and beside the engine alone on the same shapes.

    PYTHONPATH=build/python python tests/bench/python_peers.py cpu|cuda [WORKLOAD...]

Prints milliseconds: the lowest of three medians, alternating between Python and the engine. `call` starts from plain
arrays and `kept` from laglens.Kept; they compare with the engine from the host and resident, as build/bin/laglens-
bench (or $LAGLENS_BIN/laglens-bench) times it. The peers always run on the CPU's shapes, so they are timed only with
`cpu`.

With `cuda`, `torch` starts from a PyTorch tensor on the GPU, and surfaces and matrices are returned there.

The engine's rows of pairs keep no table, so the calls that compare with them keep only the best pair. The rows that
end in -table keep every pair and read one column, and have no counterpart. A call for a surface finds the matches too.
"""

import csv
import importlib
import itertools
import logging
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import laglens

Array = NDArray[np.float32]
BACKEND: Any = sys.argv[1]
ON_GPU = BACKEND == "cuda"
SURFACE: Any = "device" if ON_GPU else True
RANDOM = np.random.default_rng(1)
# laglens.Kept caches its last result. Varying a parameter that does not affect the cost forces recomputation.
CALL_COUNTER = itertools.count()


@dataclass
class Workload:
    data: Array
    call: Callable[[Any], object]
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)
    recomputes_when_kept: bool = True


def make_noise(*shape: int) -> Array:
    return RANDOM.standard_normal(shape, dtype=np.float32)


def standardize(rows: Array) -> Any:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=-1, keepdims=True)


def scan(hours: int) -> Workload:
    signal, kernels = make_noise(hours * 28_800_000 // (1 if ON_GPU else 16)), make_noise(64, 500)
    signal[9000:9500] += 3 * kernels[0]

    def run_obspy() -> object:
        from obspy.signal.cross_correlation import correlate_template

        return [correlate_template(signal, kernel).argmax() for kernel in kernels]

    def run_scipy() -> object:
        from scipy.ndimage import uniform_filter1d
        from scipy.signal import oaconvolve

        power = uniform_filter1d(signal * signal, 500) - uniform_filter1d(signal, 500) ** 2
        scale = 1 / np.sqrt(500 * power[250:-249])
        return [(oaconvolve(signal, kernel[::-1], "valid") * scale).argmax() for kernel in standardize(kernels)]

    peers = {"ObsPy": run_obspy, "SciPy": run_scipy}
    return Workload(
        signal,
        lambda data: laglens.scan(data, kernels, threshold=0.5, backend=BACKEND),
        peers if hours == 1 else {},
        recomputes_when_kept=False,
    )


def surface(sample_count: int) -> Workload:
    signal, kernels = make_noise(sample_count // (1 if ON_GPU else 16)), make_noise(64, 500)
    signal[9000:9500] += 3 * kernels[0]
    return Workload(
        signal,
        lambda data: laglens.scan(data, kernels, score="dot", threshold=500, surface=SURFACE, backend=BACKEND),
        recomputes_when_kept=False,
    )


def match(count: int, period: int) -> Workload:
    queries, library = make_noise(count, period), make_noise(131_072 // (1 if ON_GPU else 16), period)

    def run_scipy() -> object:
        from scipy.fft import irfft, rfft

        spectra = rfft(standardize(library), workers=-1)
        return [irfft(spectra * row.conj(), period, workers=-1).argmax() for row in rfft(standardize(queries))]

    return Workload(library, lambda data: laglens.match(queries, data, top=5, backend=BACKEND), {"SciPy": run_scipy})


def pairs(count: int, length: int, top: int | None) -> Workload:
    items = make_noise(count // (1 if ON_GPU else 4), length)

    def run_obspy() -> object:
        from obspy.signal.cross_correlation import correlate, xcorr_max

        return [xcorr_max(correlate(a, b, length - 1, method="fft")) for a, b in itertools.combinations(items, 2)]

    def run_scipy() -> object:
        from scipy.fft import irfft, next_fast_len, rfft

        spectra = rfft(standardize(items), next_fast_len(2 * length))
        return [abs(irfft(spectra[i + 1 :] * spectra[i].conj(), workers=-1)).argmax(1) for i in range(len(items) - 1)]

    peers = {"SciPy": run_scipy} | ({"ObsPy": run_obspy} if count <= 100 else {})

    def call(data: Any) -> object:
        return laglens.pairs(data, top=top, max_lag=length + next(CALL_COUNTER), backend=BACKEND)["score"]

    return Workload(items, call, {} if top else peers)


def matrix(count: int, length: int, top: int | None) -> Workload:
    items = make_noise(count, length)

    def call(data: Any) -> object:
        return laglens.matrix(
            data, top=top and top + next(CALL_COUNTER) % 2, surface=not top and SURFACE, backend=BACKEND
        )

    peers: dict[str, Callable[[], object]] = {"NumPy": lambda: np.corrcoef(items, dtype=np.float32)}
    return Workload(items, call, {} if top else peers, bool(top) or ON_GPU)


def decompose() -> Workload:
    signal = make_noise(240_000) * np.sin(np.arange(240_000, dtype=np.float32) / 600) ** 2
    return Workload(
        signal, lambda data: laglens.decompose(data, generate="gammatone", rate=8000, atoms=100_000, backend=BACKEND)
    )


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "surface": lambda: surface(480_000),
    "surface-hour": lambda: surface(28_800_000),
    "scan": lambda: scan(1),
    "scan-hours": lambda: scan(8),
    "match": lambda: match(1, 256),
    "match-many": lambda: match(100, 250),
    "pairs": lambda: pairs(100, 10_000, 1),
    "pairs-long": lambda: pairs(800, 10_000, 1),
    "pairs-table": lambda: pairs(100, 10_000, None),
    "pairs-many": lambda: pairs(4000, 1024, 1),
    "pairs-many-table": lambda: pairs(4000, 1024, None),
    "matrix": lambda: matrix(8192 if ON_GPU else 2048, 10_000, None),
    "matrix-top": lambda: matrix(100_000 if ON_GPU else 10_000, 256, 100),
    "decompose": decompose,
}


def time_ms(call: Callable[..., object], *arguments: object) -> float:
    times: list[float] = []
    while len(times) < 2 or (len(times) < 16 and sum(times) < 0.6):
        start = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def time_engine_ms(name: str) -> list[float]:
    if name.endswith("-table"):
        return [math.nan, math.nan]
    program = Path(os.environ.get("LAGLENS_BIN", "build/bin")) / "laglens-bench"
    table = subprocess.run([program, "--backend", BACKEND, name], capture_output=True, text=True, check=True).stdout
    row = next(csv.DictReader(table.splitlines()))
    return [float(row["from_host_ms"]), float(row["resident_ms"])]


logging.getLogger("laglens").setLevel(logging.ERROR)
print("workload,call_ms,kept_ms,torch_ms,engine_from_host_ms,engine_resident_ms,peers_ms")
for name in sys.argv[2:] or WORKLOADS:
    work = WORKLOADS[name]()
    kept = laglens.Kept(work.data) if work.recomputes_when_kept else None
    tensor = importlib.import_module("torch").tensor(work.data, device="cuda") if ON_GPU else None
    rounds = [
        [math.nan if data is None else time_ms(work.call, data) for data in (work.data, kept, tensor)]
        + time_engine_ms(name)
        for _ in range(3)
    ]
    times = ["" if math.isnan(ms) else f"{ms:.2f}" for ms in np.min(rounds, axis=0)]
    peers = [f"{peer} {time_ms(call):.2f}" for peer, call in work.peers.items() if not ON_GPU]
    print(name, *times, "; ".join(peers), sep=",", flush=True)
