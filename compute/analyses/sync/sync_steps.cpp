// Finds steps in a recording's offset, as when a recorder loses a buffer or is paused.
#include <algorithm>
#include <iterator>

#include "compute/analyses/sync/sync_windows.h"

namespace laglens {
namespace {

/// Offset estimates of consecutive windows with no step between them.
using EstimateGroup = std::vector<OffsetEstimate>;

/// Returns the estimates that can show a step, sorted: the highest-scoring sequence of significant ones that has the
/// same order in both traces. A window at the edge of a reference segment is omitted, since its true peak may lie
/// beyond that edge.
std::vector<OffsetEstimate> selectAnchors(std::vector<OffsetEstimate> estimates, const Trace& reference,
                                          const SyncOptions& options) {
    std::erase_if(estimates, [&](const OffsetEstimate& estimate) {
        const Range referenceRange = estimate.positions.movedBy(std::llround(estimate.offset));
        return !estimate.isSignificant() ||
               reference.findSegmentContaining(
                   {referenceRange.begin - options.separation, referenceRange.end + options.separation}) == nullptr;
    });
    if (estimates.empty()) return {};
    std::ranges::sort(estimates, {}, &OffsetEstimate::centre);
    std::vector<double> totalScores(estimates.size());
    std::vector<Index> predecessors(estimates.size(), -1);
    for (Index index = 0; index < std::ssize(estimates); ++index) {
        for (Index earlier = 0; earlier < index; ++earlier) {
            if (estimates[earlier].centre + estimates[earlier].offset <
                    estimates[index].centre + estimates[index].offset &&
                totalScores[earlier] > totalScores[index]) {
                totalScores[index] = totalScores[earlier];
                predecessors[index] = earlier;
            }
        }
        totalScores[index] += std::abs(estimates[index].score);
    }
    std::vector<OffsetEstimate> anchors;
    for (Index index = std::ranges::max_element(totalScores) - totalScores.begin(); index >= 0;
         index = predecessors[index])
        anchors.push_back(estimates[index]);
    std::ranges::reverse(anchors);
    return anchors;
}

/// How the offset changes between windows where there is no step. Medians over neighbours make it robust to steps.
struct OffsetModel {
    double drift = 0;
    double tolerance = 0;  ///< Samples. A larger jump between neighbours is a step.
    double spacing = 0;    ///< The median distance between neighbours.
    double typicalScore = 0;

    /// Samples. A smaller jump may also be a cycle skip, or a source at another distance from the microphones.
    double acousticLimit = 0;

    double getJump(const OffsetEstimate& first, const OffsetEstimate& second) const {
        return std::abs(second.offset - first.offset - drift * (second.centre - first.centre));
    }

    /// The error of `drift` adds up over a long distance.
    bool isContinuous(const OffsetEstimate& first, const OffsetEstimate& second) const {
        const double intervalCount = std::max(std::abs(second.centre - first.centre) / spacing, 1.0);
        return getJump(first, second) <= tolerance * std::sqrt(intervalCount);
    }

    /// Returns whether `estimate` is evidence of an offset by itself.
    bool isStrong(const OffsetEstimate& estimate) const {
        return std::abs(estimate.score) >= std::max(0.7 * typicalScore, 2 * std::abs(estimate.runnerUp));
    }

    Sync getLineThrough(const OffsetEstimate& estimate) const {
        return {.offset = estimate.offset - drift * estimate.centre, .drift = drift, .hasDrift = true};
    }
};

std::optional<OffsetModel> estimateOffsetModel(const std::vector<OffsetEstimate>& anchors, const SyncOptions& options) {
    constexpr double kMinTolerance = 0.75;
    std::vector<std::size_t> intervals;
    const auto getDistance = [&](std::size_t index) { return anchors[index].centre - anchors[index - 1].centre; };
    const auto getSlope = [&](std::size_t index) {
        return (anchors[index].offset - anchors[index - 1].offset) / getDistance(index);
    };
    for (std::size_t index = 1; index < anchors.size(); ++index) {
        if (std::abs(getSlope(index)) <= kMaxDrift) intervals.push_back(index);
    }
    if (std::ssize(intervals) < kMinInlierCount - 1) return {};
    const auto getMedian = [&](const auto& getValue) {
        std::vector<double> values(intervals.size());
        std::ranges::transform(intervals, values.begin(), getValue);
        return computeUpperMedian(std::move(values));
    };
    OffsetModel model{.drift = getMedian(getSlope),
                      .spacing = getMedian(getDistance),
                      .typicalScore = getMedian([&](std::size_t index) { return std::abs(anchors[index].score); }),
                      .acousticLimit = options.separation / 5.0};
    // 6 median deviations are 4 sigma. The second term allows for the error of a median over few intervals.
    const double scatter =
        getMedian([&](std::size_t index) { return model.getJump(anchors[index - 1], anchors[index]); });
    model.tolerance = std::max((6 + 24.0 / std::ssize(intervals)) * scatter,
                               kMinTolerance + std::abs(model.drift) * options.windowLength);
    return model;
}

std::vector<EstimateGroup> splitAtSteps(const std::vector<OffsetEstimate>& anchors, const OffsetModel& model) {
    std::vector<EstimateGroup> groups;
    for (const OffsetEstimate& estimate : anchors) {
        if (groups.empty() || !model.isContinuous(groups.back().back(), estimate)) groups.emplace_back();
        groups.back().push_back(estimate);
    }
    return groups;
}

/// Splits `anchors` at their steps, omitting isolated estimates that are no evidence of one.
std::vector<EstimateGroup> groupByOffset(const std::vector<OffsetEstimate>& anchors, OffsetModel model) {
    std::vector<EstimateGroup> groups = splitAtSteps(anchors, model);
    const auto hasSmallJumpBefore = [&](std::size_t index) {
        return index > 0 && index < groups.size() &&
               model.getJump(groups[index - 1].back(), groups[index].front()) < model.acousticLimit;
    };
    std::vector<OffsetEstimate> confirmed;
    for (std::size_t index = 0; index < groups.size(); ++index) {
        if (groups[index].size() > 1 ||
            (model.isStrong(groups[index].front()) && !hasSmallJumpBefore(index) && !hasSmallJumpBefore(index + 1)))
            std::ranges::copy(groups[index], std::back_inserter(confirmed));
    }
    groups = splitAtSteps(confirmed, model);

    // An offset that returns after a small jump shows sources at different distances, such as two speakers.
    for (std::size_t index = 1; index < groups.size(); ++index) {
        for (std::size_t later = index + 1; later < groups.size() && hasSmallJumpBefore(index); ++later) {
            if (!model.isContinuous(groups[index - 1].back(), groups[later].front())) continue;
            model.tolerance = std::max(model.tolerance, model.acousticLimit);
            return splitAtSteps(confirmed, model);
        }
    }
    return groups;
}

/// At zero mean and unit variance, with 0 for missing samples.
std::vector<double> normalizeSamples(const Trace& trace, Range range) {
    std::vector<double> values = trace.samplesIn(range).toDoubles();
    double count = 0;
    double mean = 0;
    for (const double value : values) {
        if (std::isfinite(value)) mean += (value - mean) / ++count;
    }
    double energy = 0;
    for (double& value : values) {
        value = std::isfinite(value) ? value - mean : 0;
        energy += value * value;
    }
    for (const double scale = energy > 0 ? std::sqrt(count / energy) : 0; double& value : values) value *= scale;
    return values;
}

/// The recording's positions from the end of the section at `offsetBefore` to the start of that at `offsetAfter`,
/// within `range`. They are the samples that the reference lacks, so none if the offset rises. The result minimises
/// the squared error of predicting the recording from the reference, with `score` as the gain.
Range locateStep(const Trace& reference, const Trace& recording, Range range, double offsetBefore, double offsetAfter,
                 double slope, double score) {
    const std::vector<double> recorded = normalizeSamples(recording, range);
    const auto computeErrorReductions = [&](double offset) {
        const auto toReference = [&](Index position) -> Index { return std::llround(offset + position * slope); };
        const Range source{toReference(range.begin), toReference(range.end) + 1};
        const std::vector<double> expected = normalizeSamples(reference, source);
        std::vector<double> reductions(recorded.size());
        for (Index index = 0; index < range.size(); ++index) {
            const double prediction = score * expected[toReference(range.begin + index) - source.begin];
            reductions[index] = prediction * (2 * recorded[index] - prediction);
        }
        return reductions;
    };
    const std::vector<double> before = computeErrorReductions(offsetBefore);
    const std::vector<double> after = computeErrorReductions(offsetAfter);
    const Index extraCount = std::clamp<Index>(std::llround((offsetBefore - offsetAfter) / slope), 0, range.size());
    Index bestCount = 0;
    double bestSum = 0;
    double sum = 0;
    for (Index index = 0; index + extraCount < range.size(); ++index) {
        sum += before[index] - after[index + extraCount];
        if (sum <= bestSum) continue;
        bestSum = sum;
        bestCount = index + 1;
    }
    return {range.begin + bestCount, range.begin + bestCount + extraCount};
}

/// The longest gap of `trace` within `range`; empty if there is none.
Range findLongestGap(const Trace& trace, Range range) {
    Range longest;
    for (std::size_t index = 1; index < trace.segments.size(); ++index) {
        const Range gap = range.intersection({trace.segments[index - 1].range().end, trace.segments[index].position});
        if (gap.size() > longest.size()) longest = gap;
    }
    return longest;
}

/// Probes further windows where the initial ones leave the offset undetermined: at both ends of the overlap, and
/// between groups.
class StepSearch {
public:
    StepSearch(const Trace& reference, const Trace& recording, std::vector<OffsetEstimate> estimates,
               const OffsetModel& model, const SyncOptions& options, const Job& job)
        : m_reference(reference),
          m_recording(recording),
          m_estimates(std::move(estimates)),
          m_model(model),
          m_options(options),
          m_job(job) {
        for (const OffsetEstimate& estimate : m_estimates) m_probedBegins.push_back(estimate.positions.begin);
    }

    std::vector<EstimateGroup> findGroups() {
        constexpr int kMaxRoundCount = 8;
        constexpr Index kProbesPerRound = 4;
        std::vector<EstimateGroup> groups = getGroups();
        if (groups.empty()) return {};
        probeEnd(groups.front().front(), true);
        probeEnd(groups.back().back(), false);
        for (int round = 0; round < kMaxRoundCount; ++round) {
            groups = getGroups();
            const std::size_t probedCount = m_probedBegins.size();
            for (std::size_t index = 1; index < groups.size(); ++index) {
                const OffsetEstimate& before = groups[index - 1].back();
                const OffsetEstimate& after = groups[index].front();
                for (const Range positions : selectWindows(m_recording, {before.positions.end, after.positions.begin},
                                                           m_options.windowLength, kProbesPerRound))
                    probe(positions, {before, after});
            }
            if (m_probedBegins.size() == probedCount) break;
        }
        return getGroups();
    }

private:
    std::vector<EstimateGroup> getGroups() const {
        return groupByOffset(selectAnchors(m_estimates, m_reference, m_options), m_model);
    }

    /// Probes two windows, since one alone does not confirm a small step.
    void probeEnd(const OffsetEstimate& outermost, bool isStart) {
        const Range overlap = getOverlap(m_reference, m_model.getLineThrough(outermost).offset, 1 + m_model.drift);
        const Index margin = 2 * m_options.separation;
        const Range range = getSampleSpan(m_recording).intersection({overlap.begin + margin, overlap.end - margin});
        const Index length = m_options.windowLength;
        for (const Index index : {0, 1}) {
            const Index begin = isStart ? range.begin + index * length : range.end - (index + 1) * length;
            probe({begin, begin + length}, {outermost});
        }
    }

    /// Searches near the offsets of `neighbours` first, and then everywhere.
    void probe(Range positions, std::initializer_list<OffsetEstimate> neighbours) {
        const auto isDuplicate = [&](Index begin) { return 2 * std::abs(begin - positions.begin) < positions.size(); };
        if (std::ranges::any_of(m_probedBegins, isDuplicate)) return;
        m_probedBegins.push_back(positions.begin);
        OffsetEstimate best;
        for (const OffsetEstimate& neighbour : neighbours) {
            for (const OffsetEstimate& estimate : estimateOffsetsNearLine(
                     m_model.getLineThrough(neighbour), m_reference, m_recording, {positions}, m_options, m_job)) {
                if (std::abs(estimate.score) > std::abs(best.score)) best = estimate;
            }
        }
        const auto isContinuousWithBest = [&](const OffsetEstimate& neighbour) {
            return m_model.isContinuous(neighbour, best);
        };
        if (best.score != 0 && std::ranges::any_of(neighbours, isContinuousWithBest)) {
            m_estimates.push_back(best);
        } else {
            std::ranges::copy(estimateOffsets(m_reference, m_recording, {positions}, m_options, m_job),
                              std::back_inserter(m_estimates));
        }
    }

    const Trace& m_reference;
    const Trace& m_recording;
    std::vector<OffsetEstimate> m_estimates;
    std::vector<Index> m_probedBegins;
    OffsetModel m_model;
    const SyncOptions& m_options;
    const Job& m_job;
};

}  // namespace

std::optional<Sync> fitSteps(const Trace& reference, const Trace& recording, std::vector<OffsetEstimate> estimates,
                             const SyncOptions& options, const Job& job) {
    const std::optional<OffsetModel> model = estimateOffsetModel(selectAnchors(estimates, reference, options), options);
    if (!model) return {};
    const std::vector<EstimateGroup> groups =
        StepSearch(reference, recording, std::move(estimates), *model, options, job).findGroups();
    if (groups.size() < 2 || std::ranges::all_of(groups, [](const EstimateGroup& group) { return group.size() == 1; }))
        return {};
    std::vector<EstimateGroup> inliers(groups.size());
    for (std::size_t index = 0; index < groups.size(); ++index) {
        // A window next to a step may straddle it, which biases its offset.
        EstimateGroup inner = groups[index];
        if (index + 1 < groups.size() && std::ssize(inner) > kMinInlierCount) inner.pop_back();
        if (index > 0 && std::ssize(inner) > kMinInlierCount) inner.erase(inner.begin());
        inliers[index] = removeCycleSkips(std::move(inner));
    }
    Sync sync = fitParallelLines(inliers, recording.length());
    for (std::size_t index = 1; index < groups.size(); ++index) {
        SyncSection& before = sync.sections[index - 1];
        SyncSection& after = sync.sections[index];
        const Range range{std::max(groups[index - 1].back().positions.begin, before.positions.begin),
                          groups[index].front().positions.end};
        Range step = findLongestGap(recording, range);
        if (step.empty()) {
            step = locateStep(reference, recording, range, before.offset, after.offset, sync.getSlope(),
                              std::copysign(model->typicalScore, sync.score));
        }
        before.positions.end = step.begin;
        after.positions.begin = step.end;
    }
    sync.sections.back().positions.end = recording.length();
    return sync;
}

}  // namespace laglens
