#include <nanobind/stl/tuple.h>
#include <tbb/parallel_for.h>

#include <limits>

#include "compute/analyses/windowed/stage/windowed_table.h"
#include "compute/analyses/windowed/windowed.h"
#include "compute/core/memory.h"
#include "python/engine/bindings.h"

namespace laglens::python {
namespace {

/// NumPy's NaT value. It also marks a missing integer.
constexpr Index kMissing = std::numeric_limits<Index>::min();

template <class Value>
nb::object wrapInNumpyArray(Value* values, const std::vector<Index>& shape, std::shared_ptr<const void> owner) {
    using Owner = std::shared_ptr<const void>;
    const nb::capsule ownerCapsule(new Owner(std::move(owner)),
                                   [](void* pointer) noexcept { delete static_cast<Owner*>(pointer); });
    const std::vector<std::size_t> extents(shape.begin(), shape.end());
    return nb::cast(nb::ndarray<nb::numpy, Value>(values, extents.size(), extents.data(), ownerCapsule));
}

template <class Cell, class Value>
std::shared_ptr<Value[]> readNumericColumn(const ResultTable& table, Index column, Value missing) {
    auto values = allocateLargeArray<Value>(table.rowCount);
    {
        const nb::gil_scoped_release gilRelease;
        tbb::parallel_for(tbb::blocked_range<Index>(0, table.rowCount, 1 << 14), [&](const auto& rows) {
            for (Index row = rows.begin(); row < rows.end(); ++row) {
                const ResultCell cell = table.cell(row, column);
                const Cell* pointer = std::get_if<Cell>(&cell);
                if constexpr (std::is_same_v<Cell, UtcTime>) {
                    values[row] = pointer ? pointer->time_since_epoch().count() : missing;
                } else {
                    values[row] = pointer ? *pointer : missing;
                }
            }
        });
    }
    return values;
}

/// Returns each row's index in `texts`. Equal names are the same object, so they are compared by address.
nb::object encodeTextColumn(const ResultTable& table, Index column, std::vector<std::string>& texts) {
    const auto textIndices = allocateLargeArray<std::int32_t>(table.rowCount);
    {
        const nb::gil_scoped_release gilRelease;
        std::unordered_map<const char*, std::int32_t> indicesByAddress;
        for (Index row = 0; row < table.rowCount; ++row) {
            const auto text = std::get<std::string_view>(table.cell(row, column));
            const auto [entry, isNew] = indicesByAddress.try_emplace(text.data(), std::ssize(texts));
            if (isNew) texts.emplace_back(text);
            textIndices[row] = entry->second;
        }
    }
    return wrapInNumpyArray(textIndices.get(), {table.rowCount}, textIndices);
}

/// Returns a column's type tag, its values and, for a text column, the strings that the values index.
std::tuple<std::string, nb::object, std::vector<std::string>> exportColumn(const ResultTable& table, Index column) {
    const ResultCell& kind = table.columnTypes.at(column);
    const auto asArray = [&](const auto& values) { return wrapInNumpyArray(values.get(), {table.rowCount}, values); };
    if (std::holds_alternative<Index>(kind)) {
        const auto values = readNumericColumn<Index>(table, column, kMissing);
        const bool hasMissingValues = std::count(values.get(), values.get() + table.rowCount, kMissing) > 0;
        return {hasMissingValues ? "whole with gaps" : "whole", asArray(values), {}};
    }
    if (std::holds_alternative<UtcTime>(kind))
        return {"time", asArray(readNumericColumn<UtcTime>(table, column, kMissing)), {}};
    if (std::holds_alternative<float>(kind)) return {"real", asArray(readNumericColumn<float>(table, column, NAN)), {}};
    if (std::holds_alternative<double>(kind))
        return {"real", asArray(readNumericColumn<double>(table, column, double{NAN})), {}};
    std::vector<std::string> texts;
    nb::object textIndices = encodeTextColumn(table, column, texts);
    return {"text", std::move(textIndices), std::move(texts)};
}

nb::dict exportArrays(const JobResult& jobResult) {
    nb::dict arrays;
    const auto& [shape, scores] = jobResult.surface;
    if (jobResult.surfaceDevice) {
        arrays["device_surface"] = DeviceArray{shape, scores, *jobResult.surfaceDevice};
    } else if (!shape.empty()) {
        arrays["surface"] = makeNumpyArray(loadSamples(scores), shape);
    }
    if (const auto& windowed = findWindowedPairs(jobResult.analysisResult))
        arrays["stacks"] = makeNumpyArray(windowed->stacks.samples, windowed->getShape());
    if (const auto& decomposition = jobResult.analysisResult.get<Decomposition>()) {
        const Index length = jobResult.analysisResult.traces->front().length();
        arrays["reconstruction"] = makeNumpyArray(decomposition->reconstruction.samplesIn({0, length}), {length});
        arrays["residual"] = makeNumpyArray(decomposition->residual.samplesIn({0, length}), {length});
    }
    return arrays;
}

nb::dict exportSecondaryTables(const JobResult& jobResult) {
    const AnalysisResult& result = jobResult.analysisResult;
    nb::dict tables;
    if (findWindowedPairs(result)) tables["stack_list"] = makeStackTable(result);
    if (result.get<VelocityChanges>()) tables["average"] = makeMeanVelocityTable(result);
    if (jobResult.profile) tables["profile"] = nb::cast(*jobResult.profile, nb::rv_policy::copy);
    return tables;
}

}  // namespace

nb::object makeNumpyArray(const Samples& samples, const std::vector<Index>& shape) {
    return samples.visit([&](auto values) { return wrapInNumpyArray(values.data(), shape, samples.owner()); });
}

void bindResults(nb::module_& module) {
    module.attr("MISSING") = kMissing;
    nb::class_<ResultTable>(module, "Table")
        .def_ro("columns", &ResultTable::columns)
        .def_ro("rows", &ResultTable::rowCount)
        .def("column", exportColumn, nb::sig("def column(self, index: int, /) -> tuple[str, typing.Any, list[str]]"));
    nb::enum_<Severity>(module, "Severity")
        .value("Information", Severity::Information)
        .value("Warning", Severity::Warning)
        .value("Error", Severity::Error);
    nb::enum_<SurfaceLocation>(module, "SurfaceLocation")
        .value("Nowhere", SurfaceLocation::Nowhere)
        .value("Host", SurfaceLocation::Host)
        .value("Device", SurfaceLocation::Device);
    nb::class_<Diagnostic>(module, "Diagnostic")
        .def_ro("severity", &Diagnostic::severity)
        .def_prop_ro("text", [](const Diagnostic& diagnostic) { return renderWithKeywords(diagnostic.message); });
    nb::class_<JobResult>(module, "JobResult")
        .def_prop_ro("diagnostics", [](const JobResult& jobResult) { return jobResult.analysisResult.warnings; })
        .def_prop_ro("backend", [](const JobResult& jobResult) { return jobResult.analysisResult.backend; })
        .def("table", [](const JobResult& jobResult) { return makeResultTable(jobResult.analysisResult); })
        .def("secondary_tables", exportSecondaryTables, nb::sig("def secondary_tables(self) -> dict[str, Table]"))
        .def("arrays", exportArrays, nb::sig("def arrays(self) -> dict[str, typing.Any]"));
}

}  // namespace laglens::python
