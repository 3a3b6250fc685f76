#include "compute/analyses/sync/sync_windows.h"

#include <algorithm>
#include <iterator>

#include "compute/analyses/scan/scan.h"
#include "compute/dsp/preprocessing.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

/// The reference in `range`, continued at its mean before its first sample and after its last.
Samples padReference(const Trace& reference, Range range) {
    const Range inner = range.intersection(getSampleSpan(reference));
    const std::vector<double> values = cutWindow(reference, inner).toDoubles();
    double count = 0;
    double sum = 0;
    for (const double value : values) {
        if (!std::isfinite(value)) continue;
        sum += value;
        ++count;
    }
    std::vector<double> padded(range.size(), sum / count);
    std::ranges::copy(values, padded.begin() + (inner.begin - range.begin));
    return Samples(std::move(padded));
}

bool isShortOverlap(Range overlap, Index length) { return 4 * overlap.size() <= 3 * length; }

double computeOverlapScore(const Trace& reference, const Trace& recording, Index offset) {
    const Range overlap = getSampleSpan(recording).intersection(getSampleSpan(reference).movedBy(-offset));
    std::vector<double> expected(overlap.size());
    std::vector<double> recorded(overlap.size());
    standardise(reference.samplesIn(overlap.movedBy(offset)), Score::Pearson, expected.data());
    standardise(recording.samplesIn(overlap), Score::Pearson, recorded.data());
    return std::clamp(computeDotProduct(expected.data(), recorded.data(), static_cast<int>(overlap.size())), -1.0, 1.0);
}

}  // namespace

Range getOverlap(const Trace& reference, double offset, double slope) {
    const Range span = getSampleSpan(reference);
    return {std::llround((span.begin - offset) / slope), std::llround((span.end - offset) / slope)};
}

std::vector<Range> selectWindows(const Trace& recording, Range range, Index length, Index maxCount) {
    Index slotCount = 0;
    for (const Segment& segment : recording.segments) slotCount += segment.range().intersection(range).size() / length;
    const Index count = std::min(slotCount, maxCount);
    std::vector<Range> windows;
    Index firstSlot = 0;
    for (const Segment& segment : recording.segments) {
        const Range available = segment.range().intersection(range);
        const Index endSlot = firstSlot + available.size() / length;
        for (Index index = std::ssize(windows); index < count && index * slotCount / count < endSlot; ++index) {
            const Index begin = available.begin + (index * slotCount / count - firstSlot) * length;
            windows.push_back({begin, begin + length});
        }
        firstSlot = endSlot;
    }
    return windows;
}

std::vector<OffsetEstimate> estimateOffsets(const Trace& reference, const Trace& recording, std::vector<Range> windows,
                                            const SyncOptions& options, const Job& job) {
    std::erase_if(windows, [&](Range window) {
        return window.size() > reference.length() || recording.findSegmentContaining(window) == nullptr ||
               !allFinite(recording.samplesIn(window));
    });
    if (windows.empty()) return {};
    Dictionary kernels;
    for (const Range window : windows) kernels.push_back(Kernel::of(recording.name, cutWindow(recording, window)));
    const ScanResult scanResult = scan(reference, kernels,
                                       {.selection = {.top = 2},
                                        .polarity = options.polarity,
                                        .refine = options.refine,
                                        .separation = options.separation + 1},
                                       {job.backend, job.checkpoint});
    std::vector<OffsetEstimate> estimates;
    for (std::size_t index = 0; index < windows.size(); ++index) {
        const std::vector<Peak>& peaks = scanResult.kernels[index].peaks;
        if (peaks.empty()) continue;
        const Range window = windows[index];
        const double referencePosition =
            peaks[0].position + double{peaks[0].offset} + reference.skewAt(peaks[0].position);
        const double skew = recording.skewAt(window.begin);
        estimates.push_back({(window.begin + window.end - 1) / 2.0 + skew, referencePosition - (window.begin + skew),
                             peaks[0].score, peaks.size() > 1 ? peaks[1].score : NAN, window});
    }
    return estimates;
}

std::vector<OffsetEstimate> estimateOffsetsNearLine(const Sync& line, const Trace& reference, const Trace& recording,
                                                    const std::vector<Range>& windows, const SyncOptions& options,
                                                    const Job& job) {
    const Index margin = options.windowLength + 4 * options.separation;
    std::vector<OffsetEstimate> estimates;
    for (const Range window : windows) {
        const Index offset = std::llround(line.offset + (line.hasDrift ? line.drift * window.begin : 0));
        const Range searchRange{window.begin + offset - margin, window.end + offset + margin};
        const Samples searchSamples = cutWindow(reference, searchRange);
        for (OffsetEstimate estimate :
             estimateOffsets(Trace::of("", searchSamples), recording, {window}, options, job)) {
            estimate.offset += searchRange.begin;
            estimate.offset += reference.skewAt(estimate.centre + estimate.offset);
            estimates.push_back(estimate);
        }
    }
    return estimates;
}

/// Against the padded reference, the score is that of the overlap times the square root of the overlap's fraction of
/// the energy. Chance peaks are then equally high at every overlap, so that the scores of all offsets are comparable.
OffsetEstimate estimateOffsetWithOverhang(const Trace& reference, const Trace& recording, const OffsetEstimate& inside,
                                          const SyncOptions& options, const Job& job) {
    constexpr Index kRefinementMargin = 2;
    const Index length = recording.length();
    const Index padding = length - std::min(length / 2, options.separation);
    const Range span = getSampleSpan(reference);
    const double firstInside = span.begin + 0.5;
    const double lastInside = span.end - length - 0.5;

    // The edge positions belong to the padded scans, which have both neighbours to refine them with.
    std::vector<OffsetEstimate> candidates{inside};
    OffsetEstimate best = inside.offset > firstInside && inside.offset < lastInside ? inside : OffsetEstimate();
    for (const bool isStart : {true, false}) {
        const Range range = isStart ? Range{span.begin - padding, span.begin + length + kRefinementMargin}
                                    : Range{span.end - length - kRefinementMargin, span.end + padding};
        for (OffsetEstimate estimate :
             estimateOffsets(Trace::of("", padReference(reference, range)), recording, {{0, length}}, options, job)) {
            estimate.offset += range.begin;
            const bool overhangs = isStart ? estimate.offset <= firstInside : estimate.offset >= lastInside;
            estimate.offset += reference.skewAt(estimate.centre + estimate.offset);
            candidates.push_back(estimate);
            if (overhangs && std::abs(estimate.score) > std::abs(best.score)) best = estimate;
        }
    }
    if (best.score == 0) best = inside;
    const auto raiseRunnerUp = [&](const OffsetEstimate& other) {
        const double runnerUpCandidate =
            std::abs(other.offset - best.offset) > options.separation ? other.score : other.runnerUp;
        if (std::isnan(best.runnerUp) || std::abs(runnerUpCandidate) > std::abs(best.runnerUp))
            best.runnerUp = runnerUpCandidate;
    };
    std::ranges::for_each(candidates, raiseRunnerUp);
    if (best.score != 0 && (best.offset <= firstInside || best.offset >= lastInside)) {
        const double score = computeOverlapScore(reference, recording, std::llround(best.offset));
        best.runnerUp *= std::abs(score / best.score);
        best.score = score;
        // A short overlap, such as one syllable, matches by chance more easily than the whole recording does.
        const Range overlap = Range{0, length}.intersection(span.movedBy(-std::llround(best.offset)));
        if (isShortOverlap(overlap, length)) {
            for (const OffsetEstimate& other : estimateOffsets(reference, recording, {overlap}, options, job))
                raiseRunnerUp(other);
        }
    }
    return best;
}

/// Candidates come from the recording's first and last `count` samples, sought where the overlap is up to twice that.
std::optional<OffsetEstimate> locateShortOverlap(const Trace& reference, const Trace& recording,
                                                 const SyncOptions& options, const Job& job) {
    constexpr double kMinFisherZRatio = 2;
    const auto toFisherZ = [](double score) { return std::atanh(std::min(std::abs(score), 0.9999)); };
    const Index length = recording.length();
    const Range span = getSampleSpan(reference);
    Range bestOverlap;
    Index bestOffset = 0;
    double bestSignificance = 0;
    for (Index count = length * 3 / 8; 2 * count >= options.separation && count > 1; count /= 2) {
        for (const bool isStart : {true, false}) {
            const Range positions = isStart ? Range{length - count, length} : Range{0, count};
            const Range searched =
                isStart ? Range{span.begin, span.begin + 2 * count + 2} : Range{span.end - 2 * count - 2, span.end};
            for (const OffsetEstimate& estimates :
                 estimateOffsets(Trace::of("", cutWindow(reference, searched)), recording, {positions}, options, job)) {
                const Index offset = std::llround(estimates.offset) + searched.begin;
                const Range overlap = Range{0, length}.intersection(span.movedBy(-offset));
                const double significance =
                    toFisherZ(computeOverlapScore(reference, recording, offset)) * std::sqrt(overlap.size());
                if (!(significance > bestSignificance) || !isShortOverlap(overlap, length)) continue;
                bestOverlap = overlap;
                bestOffset = offset;
                bestSignificance = significance;
            }
        }
    }
    // Without its outermost samples, the overlap's peak has both neighbours for refinement.
    const Range inner{bestOverlap.begin + 2, bestOverlap.end - 2};
    if (inner.size() < 2) return {};
    const std::vector<OffsetEstimate> verified = estimateOffsets(reference, recording, {inner}, options, job);
    if (verified.empty() || std::abs(verified.front().offset - bestOffset) > 2) return {};
    // Fisher's z tells a score near 1 from the high runner-up of a tonal signal.
    if (!(toFisherZ(verified.front().score) >= kMinFisherZRatio * toFisherZ(verified.front().runnerUp))) return {};
    return verified.front();
}

double computeUpperMedian(std::vector<double> values) {
    std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
    return values[values.size() / 2];
}

std::vector<OffsetEstimate> removeCycleSkips(std::vector<OffsetEstimate> estimates) {
    constexpr double kMaxDeviationInMads = 5;
    if (std::ssize(estimates) <= kMinInlierCount) return estimates;
    std::vector<double> slopes;
    for (auto first = estimates.begin(); first != estimates.end(); ++first) {
        for (auto second = first + 1; second != estimates.end(); ++second)
            slopes.push_back((second->offset - first->offset) / (second->centre - first->centre));
    }
    const auto getMedian = [&](const auto& getValue) {
        std::vector<double> values(estimates.size());
        std::ranges::transform(estimates, values.begin(), getValue);
        return computeUpperMedian(std::move(values));
    };
    const auto getIntercept = [slope = computeUpperMedian(slopes)](const OffsetEstimate& estimate) {
        return estimate.offset - slope * estimate.centre;
    };
    const auto getDeviation = [&, medianIntercept = getMedian(getIntercept)](const OffsetEstimate& estimate) {
        return std::abs(getIntercept(estimate) - medianIntercept);
    };
    std::erase_if(estimates, [&, limit = std::max(kMaxDeviationInMads * getMedian(getDeviation), 1.0)](
                                 const OffsetEstimate& estimate) { return getDeviation(estimate) > limit; });
    return estimates;
}

Sync fitParallelLines(const std::vector<std::vector<OffsetEstimate>>& groups, Index length) {
    std::vector<OffsetEstimate> estimates;
    std::vector<OffsetEstimate> means;
    double centreSumOfSquares = 0;
    double crossProductSum = 0;
    double offsetSumOfSquares = 0;
    for (const std::vector<OffsetEstimate>& group : groups) {
        OffsetEstimate& mean = means.emplace_back();
        for (const OffsetEstimate& estimate : group) {
            mean.centre += estimate.centre / std::ssize(group);
            mean.offset += estimate.offset / std::ssize(group);
        }
        for (const OffsetEstimate& estimate : group) {
            centreSumOfSquares += std::pow(estimate.centre - mean.centre, 2);
            crossProductSum += (estimate.centre - mean.centre) * (estimate.offset - mean.offset);
            offsetSumOfSquares += std::pow(estimate.offset - mean.offset, 2);
            estimates.push_back(estimate);
        }
    }
    const double drift = crossProductSum / centreSumOfSquares;
    const double degreesOfFreedom = std::ssize(estimates) - std::ssize(groups) - 1;
    const double error =
        std::sqrt(std::max(offsetSumOfSquares - drift * crossProductSum, 0.0) / degreesOfFreedom / centreSumOfSquares);
    const bool hasDrift = std::abs(drift) * length > 1 && std::abs(drift) > 3 * error;
    const auto getOffset = [&](const OffsetEstimate& mean) {
        return mean.offset - (hasDrift ? drift * mean.centre : 0);
    };
    std::ranges::sort(estimates, {}, [](const OffsetEstimate& estimate) { return std::abs(estimate.score); });
    const OffsetEstimate& medianEstimate = estimates[estimates.size() / 2];
    Sync sync{getOffset(means.front()),
              medianEstimate.score,
              medianEstimate.runnerUp,
              true,
              drift,
              std::ssize(estimates),
              hasDrift};
    if (groups.size() == 1) return sync;
    for (const OffsetEstimate& mean : means) sync.sections.push_back({.offset = getOffset(mean)});
    return sync;
}

}  // namespace laglens
