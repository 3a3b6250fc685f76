#include "compute/pipeline/table_columns.h"

namespace laglens {

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const SyncOutput& output) {
    const Traces& traces = *result.traces;
    const std::vector<SyncOutput::Row>& rows = output.rows;
    const Trace& reference = traces[output.reference];
    columns.add("reference", [&](Index) { return std::string_view(reference.name); });
    columns.add("recording", [&](Index row) { return std::string_view(traces[rows[row].trace].name); });
    columns.add("sample", [&](Index row) {
        return makeCellIfScored(rows[row].sync.offset, Index{std::llround(rows[row].sync.offset)});
    });
    columns.add("offset_s",
                [&](Index row) { return makeSecondsCell(rows[row].sync.offset / reference.rate.value_or(1)); });
    columns.add("score", [&](Index row) { return makeScoreCell(rows[row].sync.score); });
    columns.add("runner_up_score", [&](Index row) { return makeScoreCell(rows[row].sync.runnerUp); });
    columns.add("verdict", [&](Index row) {
        return std::string_view(rows[row].sync.isSignificant ? "match" : "no convincing match");
    });
    columns.add("drift_ppm", [&](Index row) { return makeScoreCell(1e6 * rows[row].sync.drift); });
    columns.add("drifts", [&](Index row) { return Index{rows[row].sync.hasDrift}; });
    columns.add("windows", [&](Index row) { return rows[row].sync.inlierCount; });
    return std::ssize(rows);
}

}  // namespace laglens
