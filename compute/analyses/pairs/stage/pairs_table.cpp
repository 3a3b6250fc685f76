#include "compute/pipeline/table_columns.h"

namespace laglens {
namespace {

Index addPairsColumns(TableBuilder& columns, const PairsOutput& pairs) {
    const std::vector<PairRow>& rows = *pairs.rows;
    columns.add("first", [&](Index row) { return std::string_view(pairs.items->names[rows[row].first]); });
    columns.add("second", [&](Index row) { return std::string_view(pairs.items->names[rows[row].second]); });
    columns.add("lag_samples",
                [&](Index row) { return makeCellIfScored(rows[row].lag.score, Index{rows[row].lag.lag}); });
    columns.add("lag_s", [&](Index row) {
        return std::isnan(rows[row].lag.score) ? std::nullopt : makeSecondsCell(pairs.getLagSeconds(rows[row]));
    });
    columns.add("score", [&](Index row) { return makeScoreCell(rows[row].lag.score); });
    const auto getRunnerUpScore = [&](Index row) {
        return std::isnan(rows[row].lag.score) ? NAN : rows[row].lag.runnerUpScore;
    };
    columns.add("runner_up_lag_samples", [=, &rows](Index row) {
        return makeCellIfScored(getRunnerUpScore(row), Index{rows[row].lag.runnerUpLag});
    });
    columns.add("runner_up_score", [=](Index row) { return makeScoreCell(getRunnerUpScore(row)); });
    columns.add("at_edge",
                [&](Index row) { return makeCellIfScored(rows[row].lag.score, Index{rows[row].lag.isAtEdge}); });
    if (pairs.closures) {
        const auto getClosure = [&](Index row) {
            return (*pairs.closures)[pairs.getAllPairs().getRowIndex(rows[row].first, rows[row].second)];
        };
        columns.add("closure_samples", [=](Index row) { return makeScoreCell(getClosure(row).median); });
        columns.add("worst_closure_samples", [=](Index row) { return makeScoreCell(getClosure(row).maximum); });
    }
    return std::ssize(rows);
}

Index addFamilyColumns(TableBuilder& columns, const PairsOutput& pairs) {
    const std::vector<std::string>& names = pairs.items->names;
    const std::vector<FamilyMember>& members = pairs.families;
    columns.add("item", [&](Index row) { return std::string_view(names[row]); });
    columns.add("family", [&](Index row) { return std::string_view(names[members[row].family]); });
    columns.add("family_size", [&](Index row) { return members[row].size; });
    columns.add("centre", [&](Index row) { return std::string_view(names[members[row].centre]); });
    columns.add("lag_samples", [&](Index row) { return Index{pairs.getAllPairs().at(members[row].centre, row).lag}; });
    columns.add("score",
                [&](Index row) { return makeScoreCell(pairs.getAllPairs().at(members[row].centre, row).score); });
    return std::ssize(members);
}

Index addArrivalColumns(TableBuilder& columns, const PairsOutput& pairs) {
    const std::vector<Arrival>& arrivals = pairs.arrivals;
    const std::vector<double>& predicted = pairs.items->requestedStarts;
    double sum = 0;
    double count = 0;
    for (std::size_t item = 0; item < arrivals.size(); ++item) {
        if (std::isnan(arrivals[item].time)) continue;
        sum += predicted[item];
        ++count;
    }
    columns.add("trace", [&](Index row) { return std::string_view(pairs.items->names[row]); });
    columns.add("time_s", [&](Index row) { return makeSecondsCell(arrivals[row].time); });
    columns.add("sigma_s", [&](Index row) { return makeSecondsCell(arrivals[row].sigma); });
    columns.add("mean_score", [&](Index row) { return makeScoreCell(arrivals[row].meanScore); });
    columns.add("residual_s", [&, mean = sum / count](Index row) {
        return makeSecondsCell(arrivals[row].time - (predicted[row] - mean));
    });
    return std::ssize(arrivals);
}

}  // namespace

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& /*result*/, const PairsOutput& pairs) {
    if (!pairs.families.empty()) return addFamilyColumns(columns, pairs);
    return pairs.arrivals.empty() ? addPairsColumns(columns, pairs) : addArrivalColumns(columns, pairs);
}

}  // namespace laglens
