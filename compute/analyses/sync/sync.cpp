#include "compute/analyses/sync/sync.h"

#include <algorithm>
#include <iterator>

#include "compute/analyses/sync/sync_windows.h"

namespace laglens {
namespace {

constexpr double kMinSingleWindowPeakRatio = 3;
/// Partial overlaps are many and short, so their chance peaks stand out further.
constexpr double kMinOverhangPeakRatio = 2;
constexpr Index kMaxWindowCount = 48;
constexpr Index kInitialWindowCount = 6;

/// Longer recordings are aligned by their windows only, since they drift, and a single kernel would fill the device's
/// memory.
constexpr Index kMaxSingleKernelLength = Index{1} << 21;

/// Returns the largest set of significant estimates that lie near a line through two of them.
std::vector<OffsetEstimate> findLineInliers(std::vector<OffsetEstimate> estimates, const SyncOptions& options) {
    const double tolerance = std::max(options.separation / 100.0, 2.0);
    std::erase_if(estimates, [](const OffsetEstimate& estimate) { return !estimate.isSignificant(); });
    std::vector<OffsetEstimate> best;
    for (auto first = estimates.begin(); first != estimates.end(); ++first) {
        for (auto second = first + 1; second != estimates.end(); ++second) {
            const double slope = (second->offset - first->offset) / (second->centre - first->centre);
            if (std::abs(slope) > kMaxDrift) continue;
            std::vector<OffsetEstimate> inliers;
            std::ranges::copy_if(estimates, std::back_inserter(inliers), [&](const OffsetEstimate& estimate) {
                return std::abs(estimate.offset - first->offset - slope * (estimate.centre - first->centre)) <=
                       tolerance;
            });
            if (inliers.size() > best.size()) best = std::move(inliers);
        }
    }
    return removeCycleSkips(std::move(best));
}

/// Searches near `initialFit`. Windows before the first and after the last that are confirmed there may lie beyond a
/// large step, so they are searched for in the entire reference.
std::vector<OffsetEstimate> estimateOffsetsAlongLine(const Sync& initialFit, const Trace& reference,
                                                     const Trace& recording, const std::vector<Range>& windows,
                                                     const SyncOptions& options, const Job& job) {
    std::vector<OffsetEstimate> estimates =
        estimateOffsetsNearLine(initialFit, reference, recording, windows, options, job.makeSubJob(0, 0));
    Range confirmed{kUnboundedRange.end, kUnboundedRange.begin};
    for (const OffsetEstimate& estimate : estimates) {
        const double expected = initialFit.offset + (initialFit.getSlope() - 1) * estimate.centre;
        if (std::abs(estimate.offset - expected) <= options.separation)
            confirmed = {std::min(confirmed.begin, estimate.positions.begin), estimate.positions.end};
    }
    std::erase_if(estimates,
                  [&](const OffsetEstimate& estimate) { return !confirmed.contains(estimate.positions.begin); });
    std::vector<Range> outerWindows;
    std::ranges::copy_if(windows, std::back_inserter(outerWindows),
                         [&](Range window) { return !confirmed.contains(window.begin); });
    std::ranges::copy(estimateOffsets(reference, recording, outerWindows, options, job), std::back_inserter(estimates));
    return estimates;
}

/// Searches the entire reference for a few windows of `range`, and for the rest only if those do not lie on a line.
/// Returns the fit if there is one, and appends the windows' offsets to `estimates`.
std::optional<Sync> fitWindowOffsets(const Trace& reference, const Trace& recording, Range range,
                                     std::vector<OffsetEstimate>& estimates, const SyncOptions& options,
                                     const Job& job) {
    const std::vector<Range> windows = selectWindows(recording, range, options.windowLength, kMaxWindowCount);
    std::vector<Range> initialWindows;
    std::vector<Range> remainingWindows;
    for (Index index = 0; const Range window : windows)
        (index++ * kInitialWindowCount % std::ssize(windows) < kInitialWindowCount ? initialWindows : remainingWindows)
            .push_back(window);
    std::vector<OffsetEstimate> newEstimates =
        estimateOffsets(reference, recording, initialWindows, options, job.makeSubJob(0, 0.5));
    const std::vector<OffsetEstimate> initialInliers = findLineInliers(newEstimates, options);
    const bool hasInitialFit = std::ssize(initialInliers) >= kMinInlierCount;
    const Sync initialFit = hasInitialFit ? fitParallelLines({initialInliers}, recording.length()) : Sync();
    std::ranges::copy(hasInitialFit
                          ? estimateOffsetsAlongLine(initialFit, reference, recording, remainingWindows, options,
                                                     job.makeSubJob(0.5, 1))
                          : estimateOffsets(reference, recording, remainingWindows, options, job.makeSubJob(0.5, 1)),
                      std::back_inserter(newEstimates));
    std::ranges::copy(newEstimates, std::back_inserter(estimates));

    std::optional<Sync> sync = fitSteps(reference, recording, newEstimates, options, job.makeSubJob(1, 1));
    if (!sync) {
        const std::vector<OffsetEstimate> line = findLineInliers(newEstimates, options);
        if (std::ssize(line) < kMinInlierCount) return {};
        sync = fitParallelLines({line}, recording.length());
    }
    if (hasInitialFit) sync->runnerUp = initialFit.runnerUp;  // The other windows were only searched locally.
    return sync;
}

/// Returns windows at 0, 1, 2, 4 ... times `length` from both ends, up to the longest overlap that the evenly spaced
/// windows can miss.
std::vector<Range> selectEndWindows(Range span, Index length) {
    std::vector<Range> windows;
    for (Index distance = 0; distance + length <= kMinInlierCount * span.size() / kMaxWindowCount;
         distance = std::max(2 * distance, length)) {
        windows.push_back({span.begin + distance, span.begin + distance + length});
        windows.push_back({span.end - distance - length, span.end - distance});
    }
    return windows;
}

Sync estimateSyncFromWindows(const Trace& reference, const Trace& recording, const SyncOptions& options,
                             const Job& job) {
    const Range span = getSampleSpan(recording);
    std::vector<OffsetEstimate> estimates;
    if (auto sync = fitWindowOffsets(reference, recording, span, estimates, options, job.makeSubJob(0, 0.6)))
        return *sync;

    // The overlap may be too short to contain enough of those windows.
    const bool isSparse = span.size() / options.windowLength > kMaxWindowCount;
    if (isSparse) {
        std::ranges::copy(estimateOffsets(reference, recording, selectEndWindows(span, options.windowLength), options,
                                          job.makeSubJob(0.6, 0.8)),
                          std::back_inserter(estimates));
    }
    if (estimates.empty()) return {};
    const OffsetEstimate best = std::ranges::max(estimates, {}, [](const OffsetEstimate& estimate) {
        return std::pair(estimate.isSignificant(), std::abs(estimate.score));
    });
    if (const Range overlap = span.intersection(getOverlap(reference, best.offset, 1));
        isSparse && best.isSignificant() && overlap != span) {
        if (auto sync = fitWindowOffsets(reference, recording, overlap, estimates, options, job.makeSubJob(0.8, 1)))
            return *sync;
    }
    return {best.offset, best.score, best.runnerUp,
            std::abs(best.score) > kMinSingleWindowPeakRatio * std::abs(best.runnerUp)};
}

/// Exchanges the roles of reference and recording. `length` is that of the new recording.
Sync invertSync(Sync sync, Index length) {
    const double slope = sync.getSlope();
    for (auto& [positions, offset] : sync.sections) {
        positions = {std::llround(offset + positions.begin * slope), std::llround(offset + positions.end * slope)};
        offset /= -slope;
    }
    if (!sync.sections.empty()) {
        sync.sections.front().positions.begin = 0;
        sync.sections.back().positions.end = length;
    }
    sync.offset /= -slope;
    sync.drift = 1 / (1 + sync.drift) - 1;
    return sync;
}

}  // namespace

Sync estimateSync(const Trace& reference, const Trace& recording, const SyncOptions& options, const Job& job) {
    if (reference.segments.empty() || recording.segments.empty()) return {};
    const Index length = recording.length();
    // Windows are cut from the shorter trace, since those of the longer one could all miss it.
    if (length > reference.length()) return invertSync(estimateSync(recording, reference, options, job), length);

    Sync sync = estimateSyncFromWindows(reference, recording, options, job.makeSubJob(0, 0.7));
    if (sync.hasDrift || !sync.sections.empty() || length > kMaxSingleKernelLength) return sync;
    const Range span = getSampleSpan(reference);
    const auto getEdgeDistance = [&](double offset) {
        return std::min(offset - span.begin, span.end - length - offset);
    };
    if (sync.inlierCount > 0 && getEdgeDistance(sync.offset) < -options.separation) return sync;
    const std::vector<OffsetEstimate> fullEstimates =
        estimateOffsets(reference, recording, {{0, length}}, options, job.makeSubJob(0.7, 0.9));
    if (fullEstimates.empty()) return sync;

    // A recording that overhangs the reference also has a best offset inside it, which is wrong.
    const auto hasSignificantPeak = [](const OffsetEstimate& estimate) {
        return estimate.isSignificant() && !std::isnan(estimate.runnerUp);
    };
    const auto agreesWithWindows = [&](const OffsetEstimate& estimate) {
        return sync.isSignificant && std::abs(estimate.offset - sync.offset) <= options.separation;
    };
    OffsetEstimate estimate = fullEstimates.front();
    const bool isNearEdge = getEdgeDistance(estimate.offset) <= options.separation;
    if (isNearEdge || !agreesWithWindows(estimate)) {
        const OffsetEstimate overhangEstimate =
            estimateOffsetWithOverhang(reference, recording, estimate, options, job.makeSubJob(0.9, 1));
        if (isNearEdge || hasSignificantPeak(estimate) || hasSignificantPeak(overhangEstimate) ||
            agreesWithWindows(overhangEstimate))
            estimate = overhangEstimate;
    }
    if (sync.isSignificant && !agreesWithWindows(estimate)) return sync;
    if (!sync.isSignificant && (!hasSignificantPeak(estimate) || getEdgeDistance(estimate.offset) < 0)) {
        // A quiet or short overlap has too small a share of the energy to win above.
        const std::optional<OffsetEstimate> partial =
            locateShortOverlap(reference, recording, options, job.makeSubJob(1, 1));
        if (partial && std::abs(partial->offset - estimate.offset) > 1 &&
            std::abs(partial->score) > std::abs(estimate.score))
            estimate = *partial;
    }
    const bool isWeakOverhang = getEdgeDistance(estimate.offset) < -options.separation &&
                                std::abs(estimate.score) < kMinOverhangPeakRatio * std::abs(estimate.runnerUp);
    return {estimate.offset,   estimate.score,
            estimate.runnerUp, sync.isSignificant || (hasSignificantPeak(estimate) && !isWeakOverhang),
            sync.drift,        sync.inlierCount};
}

}  // namespace laglens
