#include "app/project/document/class_reviews.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "app/project/inputs/annotation_inputs.h"
#include "compute/analyses/evaluation/stage/evaluation.h"
#include "compute/analyses/scan/stage/class_matches.h"

namespace laglens::project {
namespace {

/// The time range of a reviewed match.
struct ReviewedRange {
    Index review = 0;  ///< In Document::reviews.
    const KernelEntry* entry = nullptr;
    ClassMatch match;  ///< As from listClassMatches.
    bool isAttached = false;
};

/// Omits the reviews whose trace is not open, or whose class has no enabled kernel.
std::vector<ReviewedRange> listReviewedRanges(const Result& result) {
    const std::vector<std::string> classNames = listDictionaryClasses(*result.kernels).names;
    std::unordered_map<std::string_view, Index> classesByName;
    for (const std::string& name : classNames) classesByName.emplace(name, &name - classNames.data());
    std::unordered_map<std::string_view, const KernelEntry*> entriesById;
    for (const KernelEntry& entry : result.kernels->entries) {
        if (entry.errorMessage.empty() && classesByName.contains(entry.className))
            entriesById.emplace(entry.id, &entry);
    }
    std::unordered_map<std::string_view, Index> tracesByName;
    for (const Trace& trace : *result.traces) tracesByName.emplace(trace.name, &trace - result.traces->data());
    const std::vector<Review>& reviews = result.document.reviews;
    std::vector<bool> isAttached(reviews.size());
    for (const auto& [row, review] : result.reviewedRows) isAttached[review] = true;

    std::vector<ReviewedRange> ranges;
    for (Index index = 0; index < std::ssize(reviews); ++index) {
        const auto entry = entriesById.find(reviews[index].kernel);
        const auto traceIndex = tracesByName.find(reviews[index].trace);
        if (entry == entriesById.end() || traceIndex == tracesByName.end()) continue;
        const Trace& trace = (*result.traces)[traceIndex->second];
        if (std::holds_alternative<UtcTime>(reviews[index].time) && !trace.start) continue;
        const double begin = toTraceSeconds(trace, reviews[index].time);
        ranges.push_back({index,
                          entry->second,
                          {traceIndex->second, classesByName.at(entry->second->className), begin,
                           begin + getMatchSeconds(*entry->second)},
                          isAttached[index]});
    }
    return ranges;
}

/// Moves `match` from its trace to that trace's recording.
void moveMatchToRecording(ClassMatch& match, const Traces& traces, const std::vector<Index>& recordings) {
    const double offset = getStartDifference(traces[recordings[match.recording]], traces[match.recording]);
    match = {recordings[match.recording], match.classIndex, match.begin + offset, match.end + offset, match.statistic};
}

}  // namespace

void attachReviewsToClassWinners(Result& result) {
    if (!result.get<ScanOutput>() || !result.document.parameters.flag("best-per-class") ||
        result.reviewedRows.size() == result.document.reviews.size())
        return;
    const std::vector<Index> recordings = groupTracesIntoRecordings(*result.inputs, *result.kernels);
    std::vector<ClassMatch> matches = listClassMatches(*result.get<ScanOutput>(), result);
    using Key = std::tuple<Index, Index, double, Index>;  // Recording, class, centre, row.
    std::vector<Key> keys;
    keys.reserve(matches.size());
    for (ClassMatch& match : matches) {
        moveMatchToRecording(match, *result.traces, recordings);
        keys.emplace_back(match.recording, match.classIndex, match.centre(), std::ssize(keys));
    }
    std::ranges::sort(keys);

    std::vector<std::tuple<double, Index, Index>> candidates;  // Distance between the centres, review, row.
    for (auto [review, entry, reviewed, isAttached] : listReviewedRanges(result)) {
        if (isAttached) continue;
        moveMatchToRecording(reviewed, *result.traces, recordings);
        const Index next =
            std::ranges::lower_bound(keys, Key(reviewed.recording, reviewed.classIndex, reviewed.centre(), 0)) -
            keys.begin();
        for (Index index = std::max<Index>(next - 1, 0); index <= next && index < std::ssize(keys); ++index) {
            const auto [recording, classIndex, centre, row] = keys[index];
            const double distance = std::abs(centre - reviewed.centre());
            const double maxDistance = std::max(matches[row].end - centre, reviewed.end - reviewed.centre());
            if (recording == reviewed.recording && classIndex == reviewed.classIndex && distance <= maxDistance)
                candidates.emplace_back(distance, review, row);
        }
    }
    std::ranges::sort(candidates);
    std::vector<bool> isMoved(result.document.reviews.size());
    for (const auto& [distance, review, row] : candidates) {
        if (!isMoved[review]) isMoved[review] = result.reviewedRows.try_emplace(row, review).second;
    }
}

AnnotationSet makeVerdictAnnotations(const Result& result) {
    AnnotationSet annotations{.recordings = groupTracesIntoRecordings(*result.inputs, *result.kernels),
                              .isExhaustive = false};
    std::vector<ReviewedRange> ranges = listReviewedRanges(result);
    const auto getVerdict = [&](const ReviewedRange& range) { return result.document.reviews[range.review].verdict; };
    std::erase_if(ranges, [&](const ReviewedRange& range) { return getVerdict(range) == Verdict::None; });
    std::vector<ClassMatch> matches;
    matches.reserve(ranges.size());
    for (const ReviewedRange& range : ranges) {
        matches.push_back(range.match);
        moveMatchToRecording(matches.back(), *result.traces, annotations.recordings);
        matches.back().statistic =
            (getVerdict(range) == Verdict::Accepted ? 2.0F : 0.0F) + (range.isAttached ? 1.0F : 0.0F);
    }
    for (const Index index : selectBestPerClass(matches)) {
        const auto& [review, entry, match, isAttached] = ranges[index];
        annotations.ranges.push_back({match.recording, match.begin, match.end, entry->className, entry->kernel.band,
                                      getVerdict(ranges[index]) == Verdict::Rejected});
    }
    return annotations;
}

std::vector<bool> findTracesWithDetachedVerdicts(const Result& result) {
    const std::vector<Index> recordings = groupTracesIntoRecordings(*result.inputs, *result.kernels);
    std::vector<bool> hasDetachedVerdict(recordings.size());
    for (const ReviewedRange& range : listReviewedRanges(result)) {
        if (!range.isAttached && result.document.reviews[range.review].verdict != Verdict::None)
            hasDetachedVerdict[recordings[range.match.recording]] = true;
    }
    for (std::size_t trace = 0; trace < recordings.size(); ++trace)
        hasDetachedVerdict[trace] = hasDetachedVerdict[recordings[trace]];
    return hasDetachedVerdict;
}

}  // namespace laglens::project
