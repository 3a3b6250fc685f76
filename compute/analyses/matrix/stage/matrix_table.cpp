#include "compute/pipeline/table_columns.h"

namespace laglens {
namespace {

Index addExtremesColumns(TableBuilder& columns, const MatrixOutput& matrix) {
    const std::vector<ItemPair>& rows = *matrix.extremes;
    columns.add("first", [&](Index row) { return std::string_view(matrix.items->names[rows[row].first]); });
    columns.add("second", [&](Index row) { return std::string_view(matrix.items->names[rows[row].second]); });
    columns.add("score", [&](Index row) { return rows[row].score; });
    columns.add("among", [&](Index row) { return std::string_view(row < matrix.highestCount ? "highest" : "lowest"); });
    return std::ssize(rows);
}

Index addMatrixColumns(TableBuilder& columns, const MatrixOutput& matrix) {
    columns.add("trace", [&](Index row) { return std::string_view(matrix.items->names[matrix.order[row]]); });
    for (const Index item : matrix.order) {
        columns.add(matrix.items->names[item], [&, item](Index row) {
            return makeScoreCell(
                matrix.correlationMatrix.samples[matrix.order[row] * matrix.correlationMatrix.length + item]);
        });
    }
    return std::ssize(matrix.order);
}

}  // namespace

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& /*result*/, const MatrixOutput& matrix) {
    return matrix.extremes ? addExtremesColumns(columns, matrix) : addMatrixColumns(columns, matrix);
}

}  // namespace laglens
