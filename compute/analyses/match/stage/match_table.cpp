#include "compute/pipeline/table_columns.h"

namespace laglens {

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const MatchOutput& match) {
    columns.add("query", [&](Index row) { return std::string_view((*result.traces)[match.rows[row].query].name); });
    columns.add("rank", [&](Index row) { return match.rows[row].rank; });
    if (match.entries->empty()) {
        columns.add("entry", [&](Index row) { return match.rows[row].hit.entry; });
    } else {
        columns.add("entry",
                    [&](Index row) { return std::string_view((*match.entries)[match.rows[row].hit.entry].name); });
    }
    columns.add("shift", [&](Index row) { return match.rows[row].hit.shift; });
    columns.add("score", [&](Index row) { return match.rows[row].hit.score; });
    columns.add("phase",
                [&](Index row) { return makeSecondsCell(1.0 * match.rows[row].hit.shift / match.library.length); });
    return std::ssize(match.rows);
}

}  // namespace laglens
