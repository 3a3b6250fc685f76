#include "compute/pipeline/table_columns.h"

namespace laglens {

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const Decomposition& decomposition) {
    const std::vector<Atom>& atoms = decomposition.atoms;
    columns.add("atom", [](Index row) { return row + 1; });
    columns.add("kernel",
                [&](Index row) { return std::string_view(result.kernels->dictionary[atoms[row].kernel].name); });
    columns.add("sample", [&](Index row) { return atoms[row].position; });
    columns.add("coefficient", [&](Index row) { return atoms[row].coefficient; });
    columns.add("snr_db", [&](Index row) { return static_cast<float>(atoms[row].snr); });
    columns.add("time_s",
                [&](Index row) { return makeSecondsCell(result.traces->front().secondsAt(atoms[row].position)); });
    return std::ssize(atoms);
}

}  // namespace laglens
