"""Converts arrays, streams and collections of them to the engine's types."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _engine

_ZERO_COPY_DTYPES = np.dtype("f4"), np.dtype("f8")
_DLPACK_GPU_TYPES = 2, 13  # kDLCUDA and kDLCUDAManaged


class Trace(Protocol):
    """The required subset of an ObsPy trace, so that ObsPy need not be installed."""

    @property
    def id(self) -> str: ...
    @property
    def data(self) -> Any: ...
    @property
    def stats(self) -> Any: ...


class UTCDateTime(Protocol):
    @property
    def ns(self) -> int: ...


class DLPackArray(Protocol):
    """An array of CuPy, PyTorch or another library that implements DLPack."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


TimeSpec: TypeAlias = float | str | datetime | np.datetime64 | UTCDateTime
Channels: TypeAlias = ArrayLike | DLPackArray | Trace | Iterable[Trace]
Data: TypeAlias = Channels | Iterable[Channels] | Mapping[Any, Channels]


class Window(NamedTuple):
    """A time range of the input, cut after filtering. Windows that share a name are the channels of one kernel."""

    name: str | int
    trace: str | int
    start: TimeSpec
    """UTC, or seconds into the trace."""
    length: float
    """Seconds."""
    weight: float = 1
    band: tuple[float, float] | None = None
    """The kernel's frequency band on a spectrogram, in Hz."""


def _is_trace(data: object) -> bool:
    return hasattr(data, "stats") and hasattr(data, "data")


def _is_stream(data: object) -> bool:
    return hasattr(data, "traces")


def _is_signal_list(data: object) -> bool:
    """Whether it is a list of signals, as opposed to one array or a list of numbers."""
    return _is_stream(data) or (isinstance(data, Sequence) and not (data and np.isscalar(data[0])))


def _get_gpu(data: Any) -> int | None:
    """Returns the ordinal of the GPU that holds the array `data`, or None if it is in host memory."""
    if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack_device__"):
        return None
    device_type, ordinal = data.__dlpack_device__()
    return int(ordinal) if device_type in _DLPACK_GPU_TYPES else None


def _detach(data: Any) -> Any:
    """Returns a PyTorch tensor without its gradient history, which prevents its export. Other values are unchanged."""
    return data.detach() if getattr(data, "requires_grad", False) is True else data


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (1, 2):
        raise _engine.UsageError(f"An array holds one signal, or one in each row, but this has {len(shape)} axes.")
    if len(shape) == 2 and 0 < shape[1] <= 3 and shape[0] > 16:
        raise _engine.UsageError(f"Time is the last axis, and the shape is {shape}. Pass its transpose.")


def _to_device_array(data: Any, gpu: int) -> _engine.DeviceArray:
    array = _engine.import_device_array(_detach(data), gpu)
    _check_shape(array.shape)
    return array


def _to_samples(data: Any) -> NDArray[Any]:
    """Returns `data` in host memory, without a copy if the engine can read it directly. Masked samples become NaN."""
    if isinstance(data, str | bytes | os.PathLike):
        raise TypeError(f"Samples are needed, not the name {data!r}. Read the file first, as with obspy.read.")
    if (gpu := _get_gpu(data)) is not None:
        data = _to_device_array(data, gpu).to_numpy()
    elif hasattr(data, "__dlpack__") and not hasattr(data, "__array__"):
        data = np.from_dlpack(data)
    values = np.asarray(_detach(data))
    if values.dtype.kind not in "biuf":
        raise TypeError(f"Samples must be real numbers, not {values.dtype}.")
    _check_shape(values.shape)
    is_base_ndarray = type(data) is np.ndarray
    if is_base_ndarray and values.dtype in _ZERO_COPY_DTYPES and values.flags.c_contiguous and values.flags.aligned:
        return values
    float_dtype = np.dtype("f4" if np.can_cast(values.dtype, "f4") else "f8")
    if np.ma.is_masked(data):
        return np.ascontiguousarray(data.astype(float_dtype).filled(np.nan))
    return np.require(values, np.int32 if values.dtype == np.int32 else float_dtype, ["C", "A"])


def _iter_named(data: Any) -> Iterator[tuple[str, Any]]:
    """Yields (name, member) pairs. The name is the member's key, else its seismic id, else its index."""
    if isinstance(data, Mapping):
        yield from ((str(name), member) for name, member in data.items())
        return
    for index, member in enumerate(data if _is_signal_list(data) else [data]):
        yield member.id if _is_trace(member) and member.id != "..." else str(index), member


def _convert_array(data: Any, gpus: set[int] | None) -> NDArray[Any] | _engine.DeviceArray:
    """Leaves an array on its GPU and adds that to `gpus`. If `gpus` is None, the result is in host memory."""
    if gpus is None or (gpu := _get_gpu(data)) is None:
        return _to_samples(data)
    gpus.add(gpu)
    return _to_device_array(data, gpu)


def _add_trace(traces: _engine.Traces, name: str, data: Any, gpus: set[int] | None = None) -> None:
    samples = _to_samples(data.data) if _is_trace(data) else _convert_array(data, gpus)
    if len(samples.shape) != 1:
        raise _engine.UsageError(f"{name} must be one signal, but has the shape {samples.shape}.")
    if isinstance(samples, _engine.DeviceArray):
        return traces.add_device_array(name, samples)
    if not _is_trace(data):
        return traces.add(name, samples)
    if not data.stats.sampling_rate > 0:
        raise _engine.UsageError(f"{name} has no sample rate.")
    traces.add(name, samples, data.stats.sampling_rate, data.stats.starttime.ns)


def _is_array(data: object) -> bool:
    return isinstance(data, np.ndarray) or not (isinstance(data, Mapping) or _is_trace(data) or _is_signal_list(data))


def _materialize(data: Any) -> Any:
    """Converts generators, dictionary views and object arrays to lists. Returns other values unchanged."""
    if isinstance(data, np.ndarray):
        return list(data) if data.dtype.kind == "O" and data.ndim == 1 else data
    is_array = hasattr(data, "__array__") or hasattr(data, "__dlpack__")
    is_other = not isinstance(data, Sequence | Mapping) and not is_array and not _is_trace(data)
    return list(data) if is_other and isinstance(data, Iterable) else data


def _is_numbered(data: Any) -> bool:
    """Whether results name its members by integers."""
    if _is_array(data):
        return True
    if isinstance(data, Mapping):
        return all(isinstance(key, int | np.integer) and not _is_stream(member) for key, member in data.items())
    return all(name == str(index) and not _is_stream(member) for index, (name, member) in enumerate(_iter_named(data)))


def _collect_traces(data: Any, copies: bool, gpus: set[int] | None = None) -> _engine.Traces:
    traces = _engine.Traces(copies)
    if _is_array(data):
        rows = _convert_array(data, gpus)
        if isinstance(rows, _engine.DeviceArray):
            traces.set_device_rows(rows)
        else:
            traces.set_rows(rows)
        return traces
    for name, member in _iter_named(data):
        if not _is_stream(member):
            _add_trace(traces, name, member, gpus)
            continue
        for seismic_id, trace in _iter_named(member):
            _add_trace(traces, f"{name}:{seismic_id}" if isinstance(data, Mapping) else seismic_id, trace)
    return traces


class Input:
    """The signals of one call, which are not copied."""

    _should_copy = False

    def __init__(self, data: Data, *, _on_host: bool = False) -> None:
        data = _materialize(data)
        self._gpus: set[int] = set()
        self._traces = _collect_traces(data, self._should_copy, None if _on_host else self._gpus)
        self._is_numbered = _is_numbered(data)

    @cached_property
    def _runner(self) -> _engine.Runner:
        return _engine.Runner(self._traces)


class Kept(Input):
    """A copy of some signals that stays on the GPU, and stays filtered, for as long as this object lives.

    Pass it as the signals of any analysis, or as a library. Later changes to `data` do not affect it.
    """

    _should_copy = True


def add_kernels(job: _engine.Job, kernels: Data, has_channel_axis: bool = False) -> bool:
    """Returns whether the kernels are named by integers. They are copied, since a Kept caches its last kernels."""
    if isinstance(kernels, Kept):
        raise TypeError("Kernels are passed as they are. Kept is for signals and libraries.")
    data: Any = [kernels] if _is_stream(kernels) else _materialize(kernels)
    if has_channel_axis and _is_array(data):
        data = list(data) if len(getattr(data, "shape", ())) == 3 else [data]
    if _is_array(data):
        job.add_kernels(_collect_traces(data, copies=True))
        return True
    numbered = True
    for index, (name, kernel) in enumerate(_iter_named(data)):
        channels = _engine.Traces(copies=True)
        for channel_name, channel in _iter_named(
            list(np.atleast_2d(_to_samples(kernel))) if _is_array(kernel) else kernel
        ):
            _add_trace(channels, channel_name if _is_trace(channel) else "", channel)
        job.add_kernel(name, channels)
        numbered &= name == str(index)
    return all(isinstance(key, int | np.integer) for key in data) if isinstance(data, Mapping) else numbered
