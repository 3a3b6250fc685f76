"""A result's table as NumPy columns."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._catalog import TemplateChannel
from ._evaluation import ClassEvaluation
from ._event_outputs import CatalogRows, FamilyRows, make_catalog, make_family_kernels

# The engine's table keeps the inputs alive. It is copied and released immediately if that is cheap relative to the
# analysis; otherwise each column is converted on first access.
_MAX_EAGER_CELLS = 2000
_SAMPLES_PER_CELL = 100

_TIME = np.dtype("datetime64[ns]")


class Result:
    """The table of an analysis: `result["score"]` is a column, and `len(result)` the number of rows.

    `dict(result)` gives all columns, as for `pandas.DataFrame`.
    """

    columns: list[str]
    notes: list[str]
    """The warnings and other diagnostics, which the command line would print to standard error."""
    backend: str
    """The description of the back end that computed the scores."""
    template_channels: list[TemplateChannel]
    """The channels that were cut at picks, and those that were dropped, with the reason."""

    def __init__(
        self,
        output: _engine.JobResult,
        notes: list[str],
        integer_columns: set[str],
        is_full_matrix: bool,
        sample_count: int,
    ):
        table = output.table()
        self.columns = ["trace"] if is_full_matrix else table.columns
        self.notes = notes
        self.backend = output.backend
        self.template_channels = [TemplateChannel(*row) for row in _engine.list_template_channels(output)]
        self._row_count = table.rows
        self._arrays = output.arrays()
        self._catalog_rows: CatalogRows | None = _engine.export_catalog(output)
        self._family_rows: FamilyRows | None = _engine.export_family_kernels(output)
        self._evaluation: dict[str, ClassEvaluation] | None = None
        self._integer_columns = integer_columns
        self._secondary_tables = {
            name: {column: self._convert_column(secondary, column) for column in secondary.columns}
            for name, secondary in output.secondary_tables().items()
        }
        self._table: _engine.Table | None = table
        self._column_cache: dict[str, NDArray[Any]] = {}
        if is_full_matrix or self._row_count * len(self.columns) <= max(
            _MAX_EAGER_CELLS, sample_count // _SAMPLES_PER_CELL
        ):
            self._release_table()

    def _release_table(self) -> None:
        self._column_cache = dict(self)
        self._table = None

    def _convert_column(self, table: _engine.Table, column: str) -> NDArray[Any]:
        kind, values, texts = table.column(table.columns.index(column))
        if kind == "text":
            labels = np.array([*map(int, texts)], np.int64) if column in self._integer_columns else np.array(texts, str)
            values = labels[values]
        elif kind == "time":
            values = values.view(_TIME)
        elif kind != "real":
            values = values.view(np.int64)  # It comes as long long, which NumPy takes for another type.
            if kind == "whole with gaps":
                values = np.ma.masked_equal(values, _engine.MISSING)
        return cast(NDArray[Any], values)

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.columns:
            raise KeyError(f"There is no column {column!r}, only {', '.join(self.columns)}.")
        if column not in self._column_cache and (table := self._table):
            self._column_cache[column] = self._convert_column(table, column)
        return self._column_cache[column]

    def keys(self) -> list[str]:
        return self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return self._row_count

    def __getstate__(self) -> dict[str, Any]:
        self._release_table()
        if "device_surface" in self._arrays:
            raise TypeError("A result with a device_surface cannot be pickled. Copy it with its method to_numpy.")
        return self.__dict__

    def __repr__(self) -> str:
        max_rows = 10
        cells = [[name, *map(str, self[name][:max_rows])] for name in self.columns]
        widths = [max(map(len, column)) for column in cells]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True)]
        return "\n".join(lines + [f"and {len(self) - max_rows} more"] * (len(self) > max_rows))

    def _get_array(self, name: str, remedy: str) -> NDArray[np.floating[Any]]:
        if name not in self._arrays:
            raise AttributeError(f"This result has no {name}. {remedy}")
        return np.asarray(self._arrays[name])

    @property
    def surface(self) -> NDArray[np.floating[Any]]:
        """Every score, NaN where there is none; for `matrix`, the correlation matrix. Read-only."""
        if "device_surface" in self._arrays:
            raise AttributeError('With surface="device" the scores are in device_surface.')
        return self._get_array("surface", "Ask for it with surface=True; a matrix has one unless top is given.")

    @property
    def device_surface(self) -> _engine.DeviceArray:
        """Every score in GPU memory, as float32, for `torch.from_dlpack` or `cupy.from_dlpack`."""
        if "device_surface" not in self._arrays:
            raise AttributeError('This result has no device_surface. Ask for it with surface="device".')
        return cast(_engine.DeviceArray, self._arrays["device_surface"])

    @property
    def stacks(self) -> NDArray[np.floating[Any]]:
        """Stacked ambient-noise cross-correlations: pairs by lags, or periods by pairs by lags. Read-only."""
        return self._get_array("stacks", 'They come from pairs with report="windowed".')

    def _get_secondary_table(self, name: str, origin: str) -> dict[str, NDArray[Any]]:
        if name not in self._secondary_tables:
            raise AttributeError(f"This result has no {name}. It comes from {origin}.")
        return self._secondary_tables[name]

    @property
    def stack_list(self) -> dict[str, NDArray[Any]]:
        """Columns with a row for each of `stacks`: its traces, utc, windows, distance_km, lags and coordinates."""
        return self._get_secondary_table("stack_list", 'pairs with report="windowed"')

    @property
    def average(self) -> dict[str, NDArray[Any]]:
        """The mean velocity change over the pairs, as the columns utc, dv_v, score, dv_v_error and pairs."""
        return self._get_secondary_table("average", 'pairs with report="velocity-change"')

    @property
    def profile(self) -> dict[str, NDArray[Any]]:
        """The best match of each query window (a matrix profile), as the columns sample, best_sample and score."""
        return self._get_secondary_table("profile", "discover with profile=True")

    @property
    def reconstruction(self) -> NDArray[np.floating[Any]]:
        """The sum of a decomposition's atoms. Read-only."""
        return self._get_array("reconstruction", "It comes from decompose.")

    @property
    def residual(self) -> NDArray[np.floating[Any]]:
        """The signal minus the `reconstruction`. Read-only."""
        return self._get_array("residual", "It comes from decompose.")

    @property
    def evaluation(self) -> dict[str, ClassEvaluation]:
        """For each class of a scan, its best threshold against the annotations, and its precision and recall."""
        if self._evaluation is None:
            raise AttributeError("This result has no evaluation. Give scan annotations.")
        return self._evaluation

    @cached_property
    def catalog(self) -> Any:
        """A scan's matches as an ObsPy `Catalog`, with origin times, correlation picks and relative magnitudes."""
        if self._catalog_rows is None:
            raise AttributeError("This result has no catalog. Ask scan for it with catalog=True.")
        return make_catalog(self._catalog_rows)

    @cached_property
    def family_kernels(self) -> dict[str, Any]:
        """The stack of each family of two or more: an array, or an ObsPy `Stream` if it has several channels.

        The stacks are filtered already, so pass `kernels_conditioned=True` when you scan with them.
        """
        if self._family_rows is None:
            raise AttributeError('This result has no family_kernels. They come from discover, or report="families".')
        return make_family_kernels(self._family_rows)
