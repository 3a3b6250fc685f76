#include "compute/analyses/windowed/stage/windowed_table.h"

#include "compute/analyses/windowed/stretching.h"
#include "compute/pipeline/table_columns.h"

namespace laglens {
namespace {

using PairGetter = std::function<const WindowedPair&(Index row)>;
using PeriodGetter = std::function<const StackPeriod&(Index row)>;

std::optional<double> makeNumberCell(double value) { return makeCellIfScored(value, value + 0.0); }

void addPairNameColumns(TableBuilder& columns, const WindowPlan& plan, const PairGetter& getPair) {
    columns.add("first",
                [&plan, getPair](Index row) { return std::string_view(plan.traces[getPair(row).first].name); });
    columns.add("second",
                [&plan, getPair](Index row) { return std::string_view(plan.traces[getPair(row).second].name); });
}

/// Rounded to the millimetre.
void addDistanceColumn(TableBuilder& columns, const PairGetter& getPair) {
    columns.add("distance_km",
                [getPair](Index row) { return makeNumberCell(std::rint(getPair(row).distanceKm * 1e6) / 1e6); });
}

void addPeriodUtcColumn(TableBuilder& columns, const PeriodGetter& getPeriod) {
    columns.add("utc", [getPeriod](Index row) { return getPeriod(row).start; });
}

/// Only for traces without a start time, whose column `utc` is empty.
void addPeriodSecondsColumn(TableBuilder& columns, const WindowPlan& plan, const PeriodGetter& getPeriod) {
    if (!plan.traces.front().start)
        columns.add("time_s", [getPeriod](Index row) { return makeSecondsCell(getPeriod(row).startSeconds); });
}

void addCoordinateColumns(TableBuilder& columns, const WindowPlan& plan, const std::string& prefix,
                          const std::function<Index(Index row)>& getTrace) {
    const auto getPosition = [&plan, getTrace](Index row) {
        return plan.options.positions[getTrace(row)].value_or(GeographicPosition{NAN, NAN});
    };
    columns.add(prefix + "_latitude", [=](Index row) { return makeNumberCell(getPosition(row).latitude); });
    columns.add(prefix + "_longitude", [=](Index row) { return makeNumberCell(getPosition(row).longitude); });
    columns.add(prefix + "_elevation_m", [=](Index row) {
        return makeNumberCell(std::rint(-1e6 * getPosition(row).depthKm.value_or(NAN)) / 1000);
    });
    if (plan.traces.front().distance)
        columns.add(prefix + "_distance_m",
                    [&plan, getTrace](Index row) { return plan.traces[getTrace(row)].distance; });
}

void addPeakColumns(TableBuilder& columns, const WindowedPairs& windowed) {
    const auto findPeak = [&windowed](Index pair) {
        return windowed.overall.means.row(pair).visit([](auto scores) -> std::pair<Index, double> {
            const auto peak = std::ranges::max_element(scores, {}, [](auto score) { return std::abs(score); });
            return {peak - scores.begin(), *peak};
        });
    };
    columns.add("peak_lag_s", [&windowed, findPeak](Index pair) {
        const auto [index, score] = findPeak(pair);
        const double seconds = (windowed.plan->lags.begin + index) / windowed.plan->getRate();
        return makeSecondsCell(std::isnan(score) ? score : seconds + windowed.overall.infos[pair].delay);
    });
    columns.add("peak_score", [findPeak](Index pair) { return makeScoreCell(findPeak(pair).second); });
}

void addVelocitySummaryColumns(TableBuilder& columns, const VelocityChanges& changes) {
    struct Summary {
        double meanScore = NAN;
        double minimum = NAN;
        double maximum = NAN;
    };
    const auto summarizePair = [&changes](Index pair) {
        Summary summary;
        for (Index count = 0; const VelocityChange& change : changes.getPairRows(pair)) {
            if (std::isnan(change.score)) continue;
            summary.meanScore = ++count == 1 ? change.score : std::lerp(summary.meanScore, change.score, 1.0 / count);
            summary.minimum = std::fmin(summary.minimum, change.value);
            summary.maximum = std::fmax(summary.maximum, change.value);
        }
        return summary;
    };
    const auto makePercentCell = [](double fraction) { return makeScoreCell(std::rint(fraction * 1e6) / 1e4 + 0.0); };
    columns.add("score", [=](Index pair) { return makeScoreCell(summarizePair(pair).meanScore); });
    columns.add("min_%", [=](Index pair) { return makePercentCell(summarizePair(pair).minimum); });
    columns.add("max_%", [=](Index pair) { return makePercentCell(summarizePair(pair).maximum); });
}

}  // namespace

const Shared<WindowedPairs>& findWindowedPairs(const AnalysisResult& result) {
    const Shared<VelocityChanges>& changes = result.get<VelocityChanges>();
    return changes ? changes->windowed : result.get<WindowedPairs>();
}

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& /*result*/, const WindowedPairs& windowed) {
    const WindowPlan& plan = *windowed.plan;
    const Index lagCount = plan.lags.size();
    const PairGetter getPair = [&windowed, lagCount](Index row) -> auto& { return windowed.getPair(row / lagCount); };
    const PeriodGetter getPeriod = [&windowed, lagCount](Index row) -> auto& {
        return windowed.getPeriod(row / lagCount);
    };
    const auto getLag = [&plan, lagCount](Index row) { return plan.lags.begin + row % lagCount; };
    addPairNameColumns(columns, plan, getPair);
    columns.add("lag_samples", getLag);
    columns.add("lag_s", [&windowed, getLag, lagCount, rate = plan.getRate()](Index row) {
        return makeSecondsCell(getLag(row) / rate + windowed.infos[row / lagCount].delay);
    });
    columns.add("score", [&windowed](Index row) { return makeScoreCell(windowed.stacks.samples[row]); });
    columns.add("windows", [&windowed, lagCount](Index row) { return windowed.infos[row / lagCount].windowCount; });
    if (plan.options.periodSeconds) {
        addPeriodUtcColumn(columns, getPeriod);
        addPeriodSecondsColumn(columns, plan, getPeriod);
    }
    if (plan.hasDistances()) addDistanceColumn(columns, getPair);
    return std::ssize(windowed.infos) * lagCount;
}

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& /*result*/, const VelocityChanges& changes) {
    const WindowedPairs& windowed = *changes.windowed;
    const WindowPlan& plan = *windowed.plan;
    const Index periodCount = std::ssize(plan.periods);
    const PairGetter getPair = [&plan, periodCount](Index row) -> auto& { return plan.pairs[row / periodCount]; };
    const PeriodGetter getPeriod = [&plan, periodCount](Index row) -> auto& { return plan.periods[row % periodCount]; };
    addPairNameColumns(columns, plan, getPair);
    addPeriodUtcColumn(columns, getPeriod);
    columns.add("dv_v", [&changes](Index row) { return makeScoreCell(changes.rows[row].value); });
    columns.add("score", [&changes](Index row) { return makeScoreCell(changes.rows[row].score); });
    columns.add("dv_v_error", [&changes](Index row) { return makeScoreCell(changes.rows[row].error); });
    columns.add("at_edge", [&changes](Index row) { return Index{changes.rows[row].isAtEdge}; });
    columns.add("windows", [&windowed, periodCount](Index row) {
        return windowed.infos[windowed.getStackIndex(row % periodCount, row / periodCount)].windowCount;
    });
    addPeriodSecondsColumn(columns, plan, getPeriod);
    if (plan.hasDistances()) addDistanceColumn(columns, getPair);
    return std::ssize(changes.rows);
}

ResultTable makeStackTable(const AnalysisResult& result) {
    const WindowedPairs& windowed = *findWindowedPairs(result);
    const WindowPlan& plan = *windowed.plan;
    const PairGetter getPair = [&windowed](Index row) -> auto& { return windowed.getPair(row); };
    const PeriodGetter getPeriod = [&windowed](Index row) -> auto& { return windowed.getPeriod(row); };
    TableBuilder columns;
    addPairNameColumns(columns, plan, getPair);
    addPeriodUtcColumn(columns, getPeriod);
    addPeriodSecondsColumn(columns, plan, getPeriod);
    columns.add("windows", [&windowed](Index row) { return windowed.infos[row].windowCount; });
    addDistanceColumn(columns, getPair);
    columns.add("lag_start_s", [&windowed, &plan](Index row) {
        return makeSecondsCell(plan.lags.begin / plan.getRate() + windowed.infos[row].delay);
    });
    columns.add("lag_step_s", [&plan](Index) { return 1 / plan.getRate(); });
    addCoordinateColumns(columns, plan, "first", [getPair](Index row) { return getPair(row).first; });
    addCoordinateColumns(columns, plan, "second", [getPair](Index row) { return getPair(row).second; });
    return columns.build(makeShared(result), std::ssize(windowed.infos));
}

ResultTable makePairSummaryTable(const AnalysisResult& result) {
    const WindowedPairs& windowed = *findWindowedPairs(result);
    const WindowPlan& plan = *windowed.plan;
    const PairGetter getPair = [&plan](Index row) -> auto& { return plan.pairs[row]; };
    TableBuilder columns;
    addPairNameColumns(columns, plan, getPair);
    if (plan.hasDistances()) addDistanceColumn(columns, getPair);
    if (const Shared<VelocityChanges>& changes = result.get<VelocityChanges>()) {
        addVelocitySummaryColumns(columns, *changes);
    } else {
        addPeakColumns(columns, windowed);
    }
    columns.add("windows", [&windowed](Index row) { return windowed.overall.infos[row].windowCount; });
    return columns.build(makeShared(result), std::ssize(plan.pairs));
}

ResultTable makeMeanVelocityTable(const AnalysisResult& result) {
    const VelocityChanges& changes = *result.get<VelocityChanges>();
    const WindowPlan& plan = *changes.windowed->plan;
    const PeriodGetter getPeriod = [&plan](Index row) -> auto& { return plan.periods[row]; };
    TableBuilder columns;
    addPeriodUtcColumn(columns, getPeriod);
    columns.add("dv_v", [&changes](Index row) { return makeScoreCell(changes.means[row].value); });
    columns.add("score", [&changes](Index row) { return makeScoreCell(changes.means[row].score); });
    columns.add("dv_v_error", [&changes](Index row) { return makeScoreCell(changes.means[row].error); });
    columns.add("pairs", [&changes](Index row) { return changes.means[row].pairCount; });
    addPeriodSecondsColumn(columns, plan, getPeriod);
    return columns.build(makeShared(result), std::ssize(changes.means));
}

}  // namespace laglens
