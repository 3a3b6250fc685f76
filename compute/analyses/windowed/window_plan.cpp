#include "compute/analyses/windowed/window_plan.h"

#include "compute/backend/cross_spectra.h"
#include "compute/core/error.h"
#include "compute/core/memory.h"
#include "compute/core/text_format.h"
#include "compute/core/utc.h"
#include "compute/correlation/item_trace.h"

namespace laglens {
namespace {

Index countWindows(Range range, const WindowedOptions& options) {
    return range.size() < options.length ? 0 : (range.size() - options.length) / options.step + 1;
}

double computePairDistanceKm(const WindowPlan& plan, Index first, Index second) {
    const Trace& firstTrace = plan.traces[first];
    const Trace& secondTrace = plan.traces[second];
    const auto& positions = plan.options.positions;
    if (first == second) return 0;
    if (firstTrace.distance && secondTrace.distance)
        return std::abs(*secondTrace.distance - *firstTrace.distance) / 1000;
    if (positions.empty() || !positions[first] || !positions[second]) return NAN;
    return computeEpicentralDistanceKm(*positions[first], *positions[second]);
}

void listWindowedPairs(WindowPlan& plan) {
    constexpr double kRoundingKm = 1e-9;
    const WindowedOptions& options = plan.options;
    const Index traceCount = std::ssize(plan.traces);
    const Range firsts = options.reference ? Range{*options.reference, *options.reference + 1} : Range{0, traceCount};
    for (Index first = firsts.begin; first < firsts.end; ++first) {
        for (Index second = options.reference ? 0 : first; second < traceCount; ++second) {
            if (second == first && !options.hasAutocorrelations) continue;
            const double distanceKm = computePairDistanceKm(plan, first, second);
            if (!options.maxDistanceKm || distanceKm <= *options.maxDistanceKm + kRoundingKm)
                plan.pairs.push_back({first, second, distanceKm});
        }
        checkFitsInMemory((64 + 8.0 * plan.lags.size()) * std::ssize(plan.pairs), "The stacks",
                          "Lower {--max-lag}, or limit the pairs with {--max-distance} or {--reference}."_message);
    }
    if (plan.pairs.empty())
        throw Error("No two traces are within {--max-distance} "_message +
                    concatText(options.maxDistanceKm.value_or(0), " km of each other."));
}

bool isWindowNeeded(const WindowPlan& plan, Range positions) {
    if (!cropRanges(plan.options.excluded, positions, 0).empty()) return false;
    Index missingTraceCount = plan.options.hasAutocorrelations ? 1 : 2;
    for (const Trace& trace : plan.traces) {
        if (hasUsableWindow(trace, positions) && --missingTraceCount == 0) return true;
    }
    return false;
}

/// Adds the windows of `range`, and `period` if any of them is needed.
void addPeriod(WindowPlan& plan, StackPeriod period, Range range) {
    const WindowedOptions& options = plan.options;
    period.rows.begin = plan.getRowCount();
    for (Index start = range.begin; start + options.length <= range.end; start += options.step, ++plan.windowCount) {
        if (!isWindowNeeded(plan, {start, start + options.length})) continue;
        plan.surfaceRows.push_back(plan.windowCount);
        plan.rowStarts.push_back(start);
    }
    period.rows.end = plan.getRowCount();
    if (period.rows.empty()) return;
    plan.periods.push_back(period);
    const Index maxChunkSize = options.chunkLength ? *options.chunkLength / options.step : kMaxTermCount;
    appendEvenParts(plan.chunks, period.rows, std::clamp<Index>(maxChunkSize, 1, kMaxTermCount));
}

void addPeriods(WindowPlan& plan, Range range) {
    const Trace& trace = plan.traces.front();
    const double seconds = *plan.options.periodSeconds;
    std::optional<UtcTime> midnight;
    if (trace.start) midnight = std::chrono::floor<std::chrono::days>(*trace.utcAt(range.begin + 0.5));
    const double origin = midnight ? secondsBetween(*trace.start, *midnight) : 0;
    const auto getFirstPosition = [&](Index number) -> Index {
        return std::llround(trace.positionAt(origin + number * seconds));
    };
    for (auto number = static_cast<Index>(std::floor((trace.secondsAt(range.begin) - origin) / seconds));
         getFirstPosition(number) < range.end; ++number) {
        addPeriod(plan,
                  {number, origin + number * seconds, midnight ? addSeconds(*midnight, number * seconds) : midnight},
                  range.intersection({getFirstPosition(number), getFirstPosition(number + 1)}));
    }
}

double estimateCostPerWindow(Index traceCount, double pairCount, const WindowedOptions& options) {
    // Per sample of a window.
    constexpr double kCostPerTrace = 25;
    constexpr double kCostPerPair = 1;
    return (kCostPerTrace * traceCount + kCostPerPair * pairCount) * options.length;
}

}  // namespace

Index WindowPlan::findPeriod(Index row) const {
    return std::ranges::partition_point(periods, [&](const StackPeriod& period) { return period.rows.end <= row; }) -
           periods.begin();
}

bool WindowPlan::hasDistances() const {
    return std::ranges::any_of(
        pairs, [](const WindowedPair& pair) { return pair.first != pair.second && !std::isnan(pair.distanceKm); });
}

WindowPlan planWindows(std::vector<Trace> traces, Range range, const WindowedOptions& options) {
    if (range.size() < options.length) {
        throw Error(concatText("The traces are shorter than one window: they overlap in ", range.size(),
                               " samples, and a window has ", options.length) +
                    ". Lower {--length}."_message);
    }
    WindowPlan plan{.traces = std::move(traces),
                    .options = options,
                    .lags = {-options.maxLag, options.maxLag + 1},
                    .begin = range.begin};
    const Trace& first = plan.traces.front();
    if (options.periodSeconds) {
        addPeriods(plan, range);
    } else {
        addPeriod(plan, {0, first.secondsAt(range.begin), first.utcAt(range.begin)}, range);
    }
    if (plan.periods.empty()) throwNoUsableWindow(plan);
    checkItemLength(options.length);
    listWindowedPairs(plan);
    return plan;
}

bool hasUsableWindow(const Trace& trace, Range positions) {
    return trace.findSegmentContaining(positions) != nullptr ||
           isUsableWindow(countSamples(cropSegments(trace.segments, positions)), positions.size());
}

void appendEvenParts(std::vector<Range>& parts, Range range, Index maxSize) {
    const Index size = getEvenPartSize(range.size(), maxSize);
    for (Index begin = range.begin; begin < range.end; begin += size)
        parts.push_back({begin, std::min(begin + size, range.end)});
}

void throwNoUsableWindow(const WindowPlan& plan) {
    const WindowedOptions& options = plan.options;
    throw Error(concatText("No window of ", options.length / plan.getRate(),
                           plan.traces.front().rate ? " s" : " samples",
                           options.periodSeconds ? " within a period" : "",
                           options.excluded.empty() ? "" : " outside the excluded ranges") +
                " has 99% of its samples in both traces of a pair. Choose a shorter {--length}."_message);
}

double estimateWindowedCost(Index traceCount, Range range, const WindowedOptions& options) {
    const double pairCount = options.reference ? traceCount - 1.0 : traceCount * (traceCount - 1.0) / 2;
    return estimateCostPerWindow(traceCount, pairCount, options) * countWindows(range, options);
}

double estimateWindowedCost(const WindowPlan& plan) {
    return estimateCostPerWindow(std::ssize(plan.traces), std::ssize(plan.pairs), plan.options) * plan.getRowCount();
}

}  // namespace laglens
