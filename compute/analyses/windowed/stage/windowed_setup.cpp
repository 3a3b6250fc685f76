#include "compute/analyses/windowed/stage/windowed_setup.h"

#include <cmath>

#include "compute/analyses/pairs/stage/pair_parameters.h"
#include "compute/correlation/item_trace.h"
#include "compute/pipeline/kernels/template_channels.h"

namespace laglens {
namespace {

/// The default window is at least this many times the maximum lag.
constexpr Index kWindowsPerMaxLag = 4;

Traces alignTraces(Traces traces) {
    for (Trace& trace : traces)
        trace.moveBy(std::llround(getStartDifference(traces.front(), trace) * trace.rate.value_or(1)));
    return traces;
}

/// Returns the positions from where `traceCount` traces have started to where fewer are left.
Range findCommonRange(const Traces& traces, Index traceCount) {
    std::vector<Index> begins;
    std::vector<Index> ends;
    for (const Trace& trace : traces) {
        begins.push_back(trace.segments.empty() ? 0 : trace.segments.front().position);
        ends.push_back(trace.length());
    }
    std::ranges::sort(begins);
    std::ranges::sort(ends, std::greater());
    return {begins[traceCount - 1], ends[traceCount - 1]};
}

/// The size of `range`, or if that is mostly gap, the number of samples that `traceCount` traces have at least.
Index getRecordLength(const Traces& traces, Range range, Index traceCount) {
    if (range.empty()) return 0;
    std::vector<Index> sampleCounts;
    for (const Trace& trace : traces) sampleCounts.push_back(countSamples(cropSegments(trace.segments, range)));
    std::ranges::sort(sampleCounts, std::greater());
    const Index sampleCount = sampleCounts[traceCount - 1];
    return sampleCount > 0 && 2 * sampleCount < range.size() ? sampleCount : range.size();
}

/// Returns the longest period that the filters pass, in seconds; 0 without a low corner.
double getLongestWavePeriod(const Parameters& parameters) {
    const double corner =
        std::max(parameters.interval("band").value_or(Interval()).low, parameters.number("highpass").value_or(0));
    return corner > 0 ? 1 / corner : 0;
}

double getMaxStretch(const Parameters& parameters) { return parameters.number("max-stretch").value_or(1) / 100; }

/// Returns at least half of the largest distance of a pair; 0 if none is known.
double estimateArrayRadiusKm(const WindowedOptions& options) {
    const auto centre =
        std::ranges::find_if(options.positions, [](const auto& position) { return position.has_value(); });
    double radiusKm = 0;
    for (const auto& position : options.positions) {
        if (position) radiusKm = std::max(radiusKm, computeEpicentralDistanceKm(**centre, *position));
    }
    return std::min(radiusKm, options.maxDistanceKm.value_or(radiusKm));
}

/// Returns the maximum lag that the parameters imply, or 0.
Index getRequiredLag(const Parameters& parameters, const Trace& trace) {
    if (const auto seconds = parameters.number("max-lag")) return std::max<Index>(secondsToSamples(*seconds, trace), 1);
    const auto coda = parameters.interval("coda");
    return coda ? secondsToSamples(coda->high / (1 - getMaxStretch(parameters)), trace) + 2 : 0;
}

/// Returns a twentieth of the record, or less where that would not suit the waves, the periods or the memory.
Index chooseWindowLength(const WindowedSetup& setup, const Parameters& parameters, Index recordLength) {
    constexpr double kTypicalSeconds = 1800;
    constexpr double kWavePeriodsPerWindow = 50;
    constexpr Index kMaxLength = 1 << 20;
    constexpr Index kMaxLengthOfAllTraces = 1 << 25;
    constexpr Index kMinWindowsPerPeriod = 8;
    const Trace& trace = setup.traces.front();
    const auto& periodSeconds = setup.options.periodSeconds;
    const Index periodLength = periodSeconds ? secondsToSamples(*periodSeconds, trace) : kUnboundedRange.end;
    Index maxLength =
        std::min({kMaxLength, kMaxLengthOfAllTraces / std::ssize(setup.traces), periodLength / kMinWindowsPerPeriod});
    if (trace.rate) {
        const double seconds = std::max(kTypicalSeconds, kWavePeriodsPerWindow * getLongestWavePeriod(parameters));
        maxLength = std::min(maxLength, secondsToSamples(seconds, trace));
    }
    const Index preferredLength = std::min(kWindowsPerMaxLag * getRequiredLag(parameters, trace), periodLength);
    const Index length = std::min(recordLength / 20, std::max(maxLength, preferredLength));
    return parameters.interval("coda") ? std::max(length, std::min(preferredLength, recordLength)) : length;
}

/// Returns a quarter of the window. If that is automatic too, the lag is limited to what a surface wave needs.
Index chooseMaxLag(const WindowedSetup& setup, const Parameters& parameters) {
    constexpr double kTypicalSeconds = 120;
    constexpr double kWavePeriodsPerLag = 10;
    constexpr double kSecondsPerKm = 1;
    const Trace& trace = setup.traces.front();
    if (parameters.number("max-lag")) return getRequiredLag(parameters, trace);
    Index lag = setup.options.length / kWindowsPerMaxLag;
    if (trace.rate && !parameters.number("length")) {
        const double seconds = std::max({kTypicalSeconds, kWavePeriodsPerLag * getLongestWavePeriod(parameters),
                                         std::ceil(kSecondsPerKm * estimateArrayRadiusKm(setup.options))});
        lag = std::min(lag, secondsToSamples(seconds, trace));
    }
    return std::max<Index>({lag, getRequiredLag(parameters, trace), 1});
}

void setWindowLengths(WindowedSetup& setup, const Parameters& parameters, Index recordLength) {
    // Of the window, if there is no low corner.
    constexpr Index kRunningMeansPerWindow = 100;
    const Trace& trace = setup.traces.front();
    WindowedOptions& options = setup.options;
    const auto getLength = [&](const char* key, Index defaultLength) {
        const auto seconds = parameters.number(key);
        return std::max<Index>(seconds ? secondsToSamples(*seconds, trace) : defaultLength, 1);
    };
    options.length = getLength("length", chooseWindowLength(setup, parameters, recordLength));
    options.step = getLength("step", options.length / 2);
    options.maxLag = std::min(chooseMaxLag(setup, parameters), options.length - 1);
    const Index halfWavePeriod = secondsToSamples(getLongestWavePeriod(parameters) / 2, trace);
    options.runningMeanLength =
        getLength("normalize-length", halfWavePeriod > 0 ? halfWavePeriod : options.length / kRunningMeansPerWindow);
    if (parameters.number("chunk")) options.chunkLength = getLength("chunk", 0);
    if (options.periodSeconds && secondsToSamples(*options.periodSeconds, trace) < options.length) {
        throw UsageError("{--stack-length} "_message + formatRounded(*options.periodSeconds) +
                         " is shorter than one window of {--length} "_message +
                         formatRounded(options.length / trace.rate.value_or(1)) + ".");
    }
}

void setStationPositions(WindowedSetup& setup, const std::vector<Station>& stations) {
    bool hasAnyPosition = false;
    for (const Trace& trace : setup.traces) {
        const Station* station = findChannelStation(stations, trace.name, trace.utcAt(setup.range.begin));
        setup.options.positions.push_back(station != nullptr ? std::optional(station->position) : std::nullopt);
        hasAnyPosition = hasAnyPosition || station != nullptr || trace.distance;
    }
    if (setup.options.maxDistanceKm && !hasAnyPosition) {
        throw UsageError("{--max-distance} needs coordinates, and there are none for "_message +
                         formatTraceNames(setup.traces) + ". Add a table of stations ({--stations})."_message);
    }
}

/// Returns the periods that overlap the parameter `baseline`, or contain it if its two times are equal.
Range findBaselinePeriods(const WindowPlan& plan, const Parameters& parameters) {
    constexpr double kRoundingSeconds = 1e-6;
    const auto text = parameters.text("baseline");
    if (!text) return {0, std::ssize(plan.periods)};
    const auto [fromText, toText] = *splitTimePair(*text);
    const double from = toTraceSeconds(plan.traces.front(), parseTimeSpec(fromText));
    const double to = toTraceSeconds(plan.traces.front(), parseTimeSpec(toText));
    const auto countPeriodsUpTo = [&](double seconds) -> Index {
        return std::ranges::upper_bound(plan.periods, seconds, {}, &StackPeriod::startSeconds) - plan.periods.begin();
    };
    const Range periods{countPeriodsUpTo(from + kRoundingSeconds - *plan.options.periodSeconds),
                        countPeriodsUpTo(std::max(to - kRoundingSeconds, from + kRoundingSeconds))};
    if (to < from) throw UsageError("{--baseline} "_message + *text + " ends before it starts.");
    if (!periods.empty()) return periods;
    const auto formatStart = [](const StackPeriod& period) {
        return formatTimeSpec(period.start ? TimeSpec(*period.start) : TimeSpec(period.startSeconds));
    };
    throw UsageError("{--baseline} "_message + *text + " overlaps no period with data. The first starts at " +
                     formatStart(plan.periods.front()) + ", and the last at " + formatStart(plan.periods.back()) + ".");
}

}  // namespace

WindowedSetup makeWindowedSetup(const AnalysisRun& run) {
    constexpr double kSecondsPerDay = 86'400;
    const Parameters& parameters = run.parameters;
    const bool hasAutocorrelations = parameters.flag("autocorrelation");
    const Index minTraceCount = hasAutocorrelations ? 1 : 2;
    if (!hasAutocorrelations) requireTwoTraces(*run.result.traces);
    WindowedSetup setup{alignTraces(*run.result.traces)};
    const Trace& first = setup.traces.front();
    setup.range = getTimeRange(first, parameters).intersection(findCommonRange(setup.traces, minTraceCount));
    WindowedOptions& options = setup.options;
    options = {.weighting = makeWeighting(parameters, first.rate),
               .reference = findReferenceTrace(setup.traces, parameters),
               .normalization = parameters.choice<Normalization>("normalize"),
               .hasAutocorrelations = hasAutocorrelations,
               .maxDistanceKm = parameters.number("max-distance"),
               .periodSeconds = parameters.number("stack-length")};
    if (parameters.report() == Report::VelocityChange && !options.periodSeconds) options.periodSeconds = kSecondsPerDay;
    if (options.weighting.method == Weighting::Method::Deconvolve) {
        if (hasAutocorrelations)
            throw UsageError("{--autocorrelation} does not apply to {--method} deconvolve."_message);
        options.reference = options.reference.value_or(0);
    }
    for (const Exclusion& exclusion : run.exclusions) {
        if (exclusion.kernel.empty())
            options.excluded.push_back(toPositionRange(first, exclusion.start, exclusion.end));
    }
    options.excluded = mergeRanges(std::move(options.excluded));
    setStationPositions(setup, *run.result.stations);
    setWindowLengths(setup, parameters, getRecordLength(setup.traces, setup.range, minTraceCount));
    return setup;
}

StretchOptions makeStretchOptions(const WindowPlan& plan, const Parameters& parameters) {
    constexpr double kRoundingSamples = 1e-6;
    constexpr Index kMinLagCount = 4;
    const double rate = plan.getRate();
    const Index maxLag = plan.options.maxLag;
    const Interval coda = parameters.interval("coda").value_or(Interval{0.1 * maxLag / rate, 0.9 * maxLag / rate});
    if (coda.high * rate > maxLag + 0.5) {
        throw UsageError("{--coda} ends at "_message + formatRounded(coda.high) + ", past the maximum lag of " +
                         formatRounded(maxLag / rate) + ". Raise {--max-lag} or {--length}."_message);
    }
    const double maxStretch = getMaxStretch(parameters);
    const Range lags{
        static_cast<Index>(std::ceil(coda.low * rate - kRoundingSamples)),
        std::min(static_cast<Index>(coda.high * rate + kRoundingSamples), getMaxCodaLag(maxLag, maxStretch)) + 1};
    if (lags.size() < kMinLagCount) {
        throw UsageError("{--coda} "_message + concatText(coda.low, " to ", coda.high, " holds ",
                                                          formatCount(lags.size(), "lag"), ", and stretching needs ",
                                                          kMinLagCount, '.'));
    }
    return {lags, maxStretch, findBaselinePeriods(plan, parameters)};
}

}  // namespace laglens
