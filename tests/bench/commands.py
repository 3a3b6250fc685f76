"""Times each command of laglens from start to exit, files in and CSV out, with its peak memory.

Usage: python3 tests/bench/commands.py build/bin/laglens [--backends auto,cpu,cuda] [--scale X] [JOB...]

Each job is run small, large, and with ten times the work. A cold run has its inputs dropped from the page cache;
warm is the fastest of the later runs, or the only run for any back end but the first.
"""

import argparse
import os
import subprocess
import tempfile
import time
import wave
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

RATE = 8000
HOUR = 3600 * RATE
SIZES = {"small": 0.01, "large": 1.0, "tenfold": 10.0}
NETWORK_CHANNELS = 8


@dataclass
class Job:
    command: str
    inputs: dict[str, tuple[int, int]]  # Rows and samples of NPY files; samples and channels of WAV files.


def make_jobs(work: float) -> dict[str, Job]:
    audio = {"sound.wav": (round(work * HOUR / 2), 1)}
    scan = audio | {"kernels.npy": (64, 500)}
    templates = {f"template{index}.wav": (400, NETWORK_CHANNELS) for index in range(10)}
    items = round(1000 * work**0.5)
    return {
        "info": Job("info sound.wav", audio),
        "scan": Job("scan sound.wav --kernels kernels.npy", scan),
        "scan-band": Job("scan sound.wav --kernels kernels.npy --band 300 3000 --threshold 0.5", scan),
        "scan-rows": Job("scan sound.wav --kernels kernels.npy --threshold 0.15", scan),
        "network": Job(
            "scan network.wav --threshold 0.5 --kernels " + " ".join(templates),
            {"network.wav": (round(work * HOUR / 32), NETWORK_CHANNELS)} | templates,
        ),
        "match": Job(
            "match queries.npy --library library.npy --top 5",
            {"queries.npy": (20, 256), "library.npy": (round(work * 30_000), 256)},
        ),
        "pairs": Job("pairs items.npy", {"items.npy": (items, 1024)}),
        "pairs-top": Job("pairs items.npy --top 100", {"items.npy": (items, 1024)}),
        "matrix": Job("matrix items.npy", {"items.npy": (items, 1024)}),
        "decompose": Job(
            f"decompose speech.wav --generate gammatone --atoms {round(work * 10_000)}",
            {"speech.wav": (max(round(work * 10 * RATE), RATE), 1)},
        ),
    }


def write_noise(path: Path, shape: tuple[int, int]) -> None:
    """Runs in another process, because a child's peak memory starts at its parent's."""
    import numpy as np

    values = np.random.default_rng(shape).integers(-8000, 8000, shape, np.int16)
    if path.suffix == ".npy":
        np.save(path, values.astype(np.float32))
        return
    with wave.open(str(path), "wb") as file:
        file.setparams((shape[1], 2, RATE, shape[0], "NONE", ""))
        file.writeframes(values.data)


def drop_from_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@dataclass
class Run:
    wall_ms: float
    cpu_ms: float
    peak_mb: float
    used: str


def run_once(arguments: list[str], directory: Path) -> Run:
    with (directory / "out.csv").open("wb") as table, tempfile.TemporaryFile("w+") as stderr_file:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=directory, stdout=table, stderr=stderr_file)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stderr_file.seek(0)
        stderr_text = stderr_file.read()
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(arguments)} failed: {stderr_text}")
    used = "cpu" if "Using the CPU" in stderr_text or arguments[-1] not in ("auto", "cuda") else "cuda"
    return Run(1e3 * wall, 1e3 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024, used)


def measure(program: str, job: Job, backends: list[str], directory: Path) -> list[str]:
    """Return one CSV row of measurements per back end."""
    rows: list[str] = []
    uses_backend = not job.command.startswith("info")
    for backend in backends if uses_backend else ["cpu"]:
        arguments = [program, *job.command.split(), *(["--backend", backend] if uses_backend else [])]
        cold = ""
        if not rows:
            for name in job.inputs:
                drop_from_cache(directory / name)
            cold = f"{run_once(arguments, directory).wall_ms:.0f}"
        runs = [run_once(arguments, directory)]
        while len(runs) < 5 and sum(run.wall_ms for run in runs) < 200:
            runs.append(run_once(arguments, directory))
        best = min(runs, key=lambda run: run.wall_ms)
        read = sum((directory / name).stat().st_size for name in job.inputs) / 2**20
        written = (directory / "out.csv").stat().st_size / 2**20
        metrics = f"{best.wall_ms:.0f},{best.cpu_ms:.0f},{best.peak_mb:.0f},{read:.1f},{written:.1f}"
        rows.append(f"{backend},{best.used},{cold},{metrics}")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("jobs", nargs="*", help="of " + ", ".join(make_jobs(1)))
    parser.add_argument("--backends", default="auto", help="with commas between")
    parser.add_argument("--sizes", default=",".join(SIZES), help="with commas between")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work of every size")
    options = parser.parse_intermixed_args()
    print("job,size,backend,used,cold_ms,warm_ms,cpu_ms,peak_mb,in_mb,out_mb")
    for size in options.sizes.split(","):
        jobs = make_jobs(SIZES[size] * options.scale)
        selected = {name: jobs[name] for name in options.jobs or jobs}
        inputs = {name: shape for job in selected.values() for name, shape in job.inputs.items()}
        with tempfile.TemporaryDirectory() as temporary:
            directory = Path(temporary)
            with ProcessPoolExecutor() as pool:
                list(pool.map(write_noise, [directory / name for name in inputs], inputs.values()))
            for name, job in selected.items():
                for row in measure(str(options.program.resolve()), job, options.backends.split(","), directory):
                    print(f"{name},{size},{row}", flush=True)


if __name__ == "__main__":
    main()
