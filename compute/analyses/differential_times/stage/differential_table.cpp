#include "compute/pipeline/table_columns.h"

namespace laglens {

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const DifferentialTimes& times) {
    const Traces& traces = *result.traces;
    const std::vector<DifferentialTimes::Row>& rows = times.rows;
    columns.add("event1", [&](Index row) { return std::string_view(times.events[rows[row].first]); });
    columns.add("event2", [&](Index row) { return std::string_view(times.events[rows[row].second]); });
    columns.add("trace", [&](Index row) { return std::string_view(traces[times.phases[rows[row].phase].trace].name); });
    columns.add("phase", [&](Index row) { return std::string_view(times.phases[rows[row].phase].name); });
    columns.add("lag_samples", [&](Index row) { return Index{rows[row].lag}; });
    columns.add("dt_s", [&](Index row) { return makeSecondsCell(rows[row].seconds); });
    columns.add("score", [&](Index row) { return rows[row].score; });
    columns.add("at_edge", [&](Index row) { return Index{rows[row].atEdge}; });
    return std::ssize(rows);
}

}  // namespace laglens
