#include "compute/analyses/differential_times/stage/time_correlation.h"

#include "compute/backend/portable.h"
#include "compute/correlation/lag_fits.h"
#include "compute/pipeline/inputs/picks.h"

namespace laglens {

Index getMaxDifferentialLag(const Trace& trace, const Parameters& parameters) {
    const double seconds = parameters.number("max-lag").value_or(getPickWindowSeconds(parameters).first / 4);
    return static_cast<Index>(std::min(seconds * trace.rate.value_or(1) + 1e-6, 1.0 * trace.length()));
}

std::vector<TimeScore> computeTimeCorrelation(const AnalysisResult& result, const Parameters& parameters,
                                              const DifferentialTimes::Row& row) {
    const DifferentialTimes::Phase& phase = result.get<DifferentialTimes>()->phases[row.phase];
    const Trace& trace = (*result.traces)[phase.trace];
    const Index maxLag = getMaxDifferentialLag(trace, parameters);
    const Range positions = Range{-maxLag, maxLag + 1}.movedBy(phase.windows.at(row.second).begin);
    const auto getTravelTime = [&](std::int32_t event, Index lag) {
        return computeTravelTime(trace, phase.windows.at(event).begin + lag, (*result.events)[event]);
    };
    std::vector<TimeScore> function;
    for (auto lag = static_cast<std::int32_t>(-maxLag);
         const LagFit& fit : computeLagFits(trace, trace.samplesIn(phase.windows.at(row.first)), positions)) {
        function.push_back({lag, getTravelTime(row.first, 0) - getTravelTime(row.second, lag), fit.score});
        ++lag;
    }
    return function;
}

DifferentialTimes::Row moveToNearestPeak(const AnalysisResult& result, const Parameters& parameters,
                                         DifferentialTimes::Row row, double seconds) {
    const std::vector<TimeScore> function = computeTimeCorrelation(result, parameters, row);
    const auto getHeight = [&](std::size_t index) { return applyPolarity(function[index].score, result.polarity); };
    double minDistance = INFINITY;
    for (std::size_t index = 1; index + 1 < function.size(); ++index) {
        const TimeScore& peak = function[index];
        const bool isPeak = getHeight(index) > getHeight(index - 1) && getHeight(index) >= getHeight(index + 1);
        if (!isPeak || getHeight(index) <= 0 || std::abs(peak.seconds - seconds) >= minDistance) continue;
        minDistance = std::abs(peak.seconds - seconds);
        const double offset =
            parameters.choice<Refine>("refine") == Refine::Parabola
                ? computeParabolicOffset(function[index - 1].score, peak.score, function[index + 1].score)
                : 0;
        row.lag = peak.lag;
        row.seconds = peak.seconds + offset * (function[index + 1].seconds - peak.seconds);
        row.score = static_cast<float>(peak.score);
        row.atEdge = false;
    }
    return row;
}

}  // namespace laglens
