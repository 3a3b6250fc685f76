#!/usr/bin/env python3
"""Time the `spectrogram` row of laglens-bench on SciPy (cpu) or PyTorch (gpu), in several formulations.

Each computes the spectrogram once, sums a kernel's rows as spectra with one batched matrix product, and takes the
windows' norms from float64 running sums. Prints CSV: workload, formulation, resident_ms, from_host_ms.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

WINDOW, HOP, KERNELS = 512, 256, 20
BANDS = [(10 + 4 * k, 110 + 7 * k) for k in range(KERNELS)]
FRAMES = [(24_000 + 1200 * k - WINDOW) // HOP + 1 for k in range(KERNELS)]
LOW, HIGH = BANDS[0][0], BANDS[-1][1]
HANN = (np.sin(np.pi * np.arange(WINDOW) / WINDOW) ** 2).astype(np.float32)
MASKS = np.array([[low <= row < high for row in range(LOW, HIGH)] for low, high in BANDS], dtype=np.float32)


def measure_median_ms(run: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        run()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def make_templates(samples: np.ndarray, starts: list[int]) -> np.ndarray:
    """Return unit-norm templates of shape (kernel, frame, row), zero-padded. Not timed."""
    templates = np.zeros((KERNELS, max(FRAMES), HIGH - LOW), np.float32)
    for template, start, frames, (low, high) in zip(templates, starts, FRAMES, BANDS):
        framed = np.lib.stride_tricks.sliding_window_view(samples[start * HOP :], WINDOW)[: frames * HOP : HOP]
        cells = np.abs(np.fft.rfft(framed * HANN))[:, low:high]
        template[:frames, low - LOW : high - LOW] = (cells - cells.mean()) / np.linalg.norm(cells - cells.mean())
    return templates


def scan_scipy(samples: np.ndarray, templates: np.ndarray, block: int) -> list[int]:
    from scipy import fft

    workers = len(os.sched_getaffinity(0))
    framed = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP]
    cells = np.zeros((len(framed) + block, HIGH - LOW), np.float32)
    for first in range(0, len(framed), 1024):  # in batches that fit in the CPU cache
        spectra = fft.rfft(framed[first : first + 1024] * HANN, workers=workers)
        np.abs(spectra[:, LOW:HIGH], out=cells[first : first + len(spectra)])
    step = block - max(FRAMES) + 1
    blocks = np.lib.stride_tricks.sliding_window_view(cells, block, axis=0)[::step].transpose(2, 0, 1)
    kernels = np.ascontiguousarray(fft.rfft(templates.transpose(1, 2, 0), block, axis=0).conj())
    products = [
        fft.rfft(blocks[:, first : first + 32], axis=0, workers=workers) @ kernels
        for first in range(0, blocks.shape[1], 32)
    ]
    dots = fft.irfft(np.concatenate(products, axis=1), axis=0, workers=workers)[:step].T.reshape(KERNELS, -1)
    sums, squares = (np.cumsum(MASKS @ terms.T, axis=1, dtype=np.float64) for terms in (cells, cells * cells))
    best = []
    for dot, s1, s2, frames, (low, high) in zip(dots, sums, squares, FRAMES, BANDS):
        count = len(framed) - frames
        s1, s2 = (s[frames : frames + count] - s[:count] for s in (s1, s2))
        best.append(1 + int((dot[1 : count + 1] / np.sqrt(s2 - s1 * s1 / (frames * (high - low)))).argmax()))
    return best


def scan_torch(samples: Any, templates: Any, block: int) -> list[int]:
    import torch

    window, masks = torch.from_numpy(HANN).cuda(), torch.from_numpy(MASKS).cuda()
    cells = torch.stft(samples, WINDOW, HOP, window=window, center=False, return_complex=True)[LOW:HIGH].abs()
    step = block - max(FRAMES) + 1
    spectra = torch.fft.rfft(torch.nn.functional.pad(cells, (0, block)).unfold(1, block, step))
    products = torch.einsum("rbf,kfr->kbf", spectra, torch.fft.rfft(templates, block, dim=1).conj())
    dots = torch.fft.irfft(products)[..., :step].flatten(1)
    sums, squares = ((masks @ terms).cumsum(1, dtype=torch.float64) for terms in (cells, cells * cells))
    best = []
    for dot, s1, s2, frames, (low, high) in zip(dots, sums, squares, FRAMES, BANDS):
        s1, s2 = (s[frames:] - s[:-frames] for s in (s1, s2))
        best.append((dot[1 : len(s1) + 1] * (s2 - s1 * s1 / (frames * (high - low))).rsqrt()).argmax())
    return [1 + start for start in torch.stack(best).tolist()]


def main(device: str) -> None:
    random = np.random.default_rng(1)
    samples = random.standard_normal(48_000 * 3600, dtype=np.float32)
    starts = random.integers(1, 600_000, KERNELS).tolist()
    templates = make_templates(samples, starts)
    print("workload,formulation,resident_ms,from_host_ms")
    for block in (512, 1024, 2048):
        if device == "cpu":
            assert scan_scipy(samples, templates, block) == starts
            resident = from_host = measure_median_ms(partial(scan_scipy, samples, templates, block), 2)
        else:
            import torch

            def upload() -> list[Any]:
                return [torch.from_numpy(array).cuda() for array in (samples, templates)]

            run = partial(scan_torch, block=block)
            assert run(*upload()) == starts
            resident = measure_median_ms(partial(run, *upload()), 7)
            from_host = measure_median_ms(lambda run=run: run(*upload()), 3)  # type: ignore[misc]
        print(f"spectrogram,{device} fft {block},{resident:.3f},{from_host:.3f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
