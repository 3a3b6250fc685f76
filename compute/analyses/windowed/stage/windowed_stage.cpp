#include "compute/analyses/windowed/stage/windowed_stage.h"

#include "compute/analyses/windowed/stage/windowed_job.h"
#include "compute/analyses/windowed/stage/windowed_setup.h"
#include "compute/backend/device_samples.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens {
namespace {

Traces loadWindowRanges(std::span<const Trace* const> traces, const std::vector<Range>& ranges, Backend* backend) {
    std::vector<TraceRanges> requests;
    requests.reserve(traces.size());
    for (const Trace* trace : traces) requests.push_back({trace, ranges});
    return backend != nullptr ? loadTraceRanges(requests, *backend) : loadTraceRanges(requests);
}

void warnAboutPlan(const WindowPlan& plan, Warnings& warnings) {
    std::vector<std::string> unlocatedNames;
    for (std::size_t trace = 0; trace < plan.traces.size(); ++trace) {
        if (!plan.options.positions[trace] && !plan.traces[trace].distance)
            unlocatedNames.push_back(plan.traces[trace].name);
    }
    if (!unlocatedNames.empty() && unlocatedNames.size() < plan.traces.size()) {
        warnings.push_back("There are no coordinates for " +
                           formatFirstAndOthers(unlocatedNames.front(), std::ssize(unlocatedNames)) +
                           (plan.options.maxDistanceKm ? ", whose pairs {--max-distance} leaves out."_message
                                                       : Message(", whose pairs have no distance.")));
    }
    if (std::ranges::any_of(plan.pairs,
                            [&](const WindowedPair& pair) { return isWhitenedAutocorrelation(plan, pair); })) {
        warnings.emplace_back(
            "Whitening removes the spectrum that an autocorrelation measures, so those stacks show only the band. "
            "Use {--method} plain for them."_message);
    }
}

void warnAboutVelocityChanges(const VelocityChanges& changes, Warnings& warnings) {
    if (changes.means.size() == 1) {
        warnings.emplace_back(
            "The record has one period, which is compared with itself. Add more data, or lower {--stack-length}."_message);
    }
    if (const Index count = std::ranges::count(changes.rows, true, &VelocityChange::isAtEdge); count > 0) {
        warnings.emplace_back("The best stretch is at the limit of {--max-stretch} for "_message +
                              concatText(count, " of ", formatCount(std::ssize(changes.rows), "stack"),
                                         ". The mean over pairs leaves those out."));
    }
}

/// Returns the options for twice the range, if a stack matches its reference well at the edge of the present one.
std::optional<StretchOptions> widenStretchRange(const VelocityChanges& changes) {
    constexpr double kMaxDefaultStretch = 0.08;
    constexpr float kMinClearScore = 0.5F;
    const auto isBeyondRange = [](const VelocityChange& row) { return row.isAtEdge && row.score >= kMinClearScore; };
    StretchOptions options = changes.options;
    options.maxStretch *= 2;
    const Index codaLength = options.codaLags.size();
    options.codaLags.end =
        std::min(options.codaLags.end, getMaxCodaLag(changes.windowed->plan->options.maxLag, options.maxStretch) + 1);
    if (options.maxStretch > kMaxDefaultStretch || 2 * options.codaLags.size() < codaLength ||
        std::ranges::none_of(changes.rows, isBeyondRange))
        return {};
    return options;
}

}  // namespace

void WindowedStage::run(AnalysisRun& run) {
    AnalysisResult& result = run.result;
    const bool measuresVelocity = run.parameters.report() == Report::VelocityChange;
    WindowedSetup setup = makeWindowedSetup(run);
    const WindowedOptions& options = setup.options;
    StackKey key{result.traces,         run.getScoreParameters(), options.length,    options.maxLag,
                 options.periodSeconds, options.excluded,         options.positions, run.options.forDisplay};
    key.parameters.reset("report");
    key.parameters.reset("stack-length");
    const auto& [windowed, backend] = m_stacks.get(std::move(key), result.warnings, [&](Warnings& warnings) {
        WindowPlan plan = planWindows(std::move(setup.traces), setup.range, options);
        if (needsReading(plan.traces)) plan.loadTraces = loadWindowRanges;
        if (measuresVelocity) makeStretchOptions(plan, run.parameters);  // Fails before the correlation.
        warnAboutPlan(plan, warnings);
        return WindowedJob(run, makeShared(std::move(plan))).run(warnings);
    });
    result.backend = backend;
    if (!windowed) return;
    if (!measuresVelocity) {
        result.output = windowed;
        return;
    }
    const StretchOptions stretchOptions = makeStretchOptions(*windowed->plan, run.parameters);
    const bool mayWiden = run.parameters.isDefault("max-stretch");
    result.output =
        m_velocityChanges.get({windowed, stretchOptions, mayWiden}, result.warnings, [&](Warnings& warnings) {
            const auto checkpoint = [&](double progress) { run.options.checkpoint("Stretching", progress); };
            VelocityChanges changes = measureVelocityChanges(windowed, stretchOptions, checkpoint);
            while (const auto wider = mayWiden ? widenStretchRange(changes) : std::nullopt)
                changes = measureVelocityChanges(windowed, *wider, checkpoint);
            warnAboutVelocityChanges(changes, warnings);
            return makeShared(std::move(changes));
        });
}

}  // namespace laglens
