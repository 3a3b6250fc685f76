#include <array>
#include <cmath>
#include <set>
#include <unordered_map>

#include "app/project/inputs/file_set.h"
#include "app/project/inputs/stable_names.h"
#include "compute/pipeline/inputs/seismic_id.h"

namespace laglens::project {
namespace {

/// Returns the document's reviews, each renamed to the trace of `result` that contains its time. A channel's epochs are
/// joined in some scans and separate in others, so that trace may have had another name when the review was made.
std::vector<Review> resolveReviewEpochs(const Result& result) {
    std::vector<Review> reviews = result.document.reviews;
    if (!result.files) return reviews;
    std::vector<const Trace*> rawTraces;
    appendTracePointers(rawTraces, *result.files->traces);
    const auto findCoveringTrace = [&](const std::string& name, UtcTime time) -> const Trace* {
        const auto trace = std::ranges::find(*result.traces, name, &Trace::name);
        if (trace == result.traces->end() || !trace->start) return nullptr;
        const double position = toTracePosition(*trace, time);
        return position > -1 && position < trace->length() ? &*trace : nullptr;
    };
    for (const std::vector<Index>& epochs : groupChannelEpochs(rawTraces)) {
        if (epochs.size() < 2) continue;
        for (Review& review : reviews) {
            const auto named =
                std::ranges::find(epochs, review.trace, [&](Index epochIndex) { return rawTraces[epochIndex]->name; });
            if (named == epochs.end() || !rawTraces[*named]->start) continue;
            const Trace& original = *rawTraces[*named];
            const std::optional<UtcTime> time = original.utcAt(toTracePosition(original, review.time));
            if (!time || findCoveringTrace(original.name, *time) != nullptr) continue;
            for (const Index epoch : epochs) {
                if (areConcurrent(original, *rawTraces[epoch])) continue;
                if (const Trace* trace = findCoveringTrace(rawTraces[epoch]->name, *time)) {
                    review.trace = trace->name;
                    review.time = *time;
                }
            }
        }
    }
    return reviews;
}

/// Returns the row that `review` attaches to on one of `traceIndices`, and their distance in samples.
std::optional<std::pair<Index, double>> findReviewedRow(const Result& result, const std::vector<Detection>& rows,
                                                        Index kernel, const Review& review,
                                                        std::span<const int> traceIndices) {
    const auto first = std::ranges::lower_bound(rows, kernel, {}, &Detection::kernel);
    const auto last = std::ranges::upper_bound(rows, kernel, {}, &Detection::kernel);
    std::optional<std::pair<Index, double>> nearest;
    for (const int index : traceIndices) {
        const Trace& trace = (*result.traces)[index];
        if (std::holds_alternative<UtcTime>(review.time) && !trace.start) continue;
        const double position = toTracePosition(trace, review.time);
        double maxDistance = result.kernels->dictionary[kernel].length() / 2.0;
        std::span<const Detection> nearbyRows(first, last);
        if (!result.document.parameters.integer("top")) {
            const auto getTraceAndPosition = [](const Detection& row) {
                return std::pair<int, double>(row.trace, row.peak.position);
            };
            nearbyRows = {std::ranges::lower_bound(first, last, std::pair(index, position - maxDistance), {},
                                                   getTraceAndPosition),
                          std::ranges::upper_bound(first, last, std::pair(index, position + maxDistance), {},
                                                   getTraceAndPosition)};
        }
        for (const Detection& row : nearbyRows) {
            const double distance = std::abs(row.peak.position - position);
            if (row.trace != index || distance > maxDistance) continue;
            nearest = {&row - rows.data(), distance};
            maxDistance = distance;
        }
    }
    return nearest;
}

Review makeReview(const Result& result, Index row) {
    const Detection& detection = result.get<ScanOutput>()->detections.at(row);
    const Trace& trace = (*result.traces)[detection.trace];
    return {result.kernels->entry(detection.kernel).id, trace.name, makeTimeSpecAt(trace, detection.peak.position)};
}

/// What identifies a review in a document. It refers to the review's strings.
using ReviewKey = std::tuple<TimeSpec, std::string_view, std::string_view>;

ReviewKey getReviewKey(const Review& review) { return {review.time, review.kernel, review.trace}; }

/// Replaces the review of each of `rows` with a changed one at the row's present time. A row's review is the one that
/// was attached to it when it was computed, or one made at that row since.
void changeReviews(Document& document, const Result& result, std::span<const Index> rows,
                   const std::function<void(Review&)>& change) {
    std::vector<Review> reviews;
    reviews.reserve(rows.size());
    std::map<ReviewKey, std::size_t> indexByKey;
    for (const Index row : rows) {
        if (const Review* attachedReview = findReview(result, row))
            indexByKey.emplace(getReviewKey(*attachedReview), reviews.size());
        reviews.push_back(makeReview(result, row));
        indexByKey.emplace(getReviewKey(reviews.back()), reviews.size() - 1);
    }
    std::erase_if(document.reviews, [&](const Review& previous) {
        const auto entry = indexByKey.find(getReviewKey(previous));
        if (entry == indexByKey.end()) return false;
        Review& review = reviews[entry->second];
        std::tie(review.verdict, review.note, review.picks) = std::tie(previous.verdict, previous.note, previous.picks);
        return true;
    });
    std::set<Index> reviewedTraces;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        Review& review = reviews[index];
        change(review);
        if (review.verdict == Verdict::None && review.note.empty() && review.picks.empty()) continue;
        document.reviews.push_back(std::move(review));
        reviewedTraces.insert(result.get<ScanOutput>()->detections[rows[index]].trace);
    }
    for (const Index trace : reviewedTraces) pinTraceName(document, result, trace);
}

/// Adds the column `review` to a table of differential times.
void addTimeReviewColumn(ResultTable& table, const Result& result) {
    table.cell = [reviewColumn = std::ssize(table.columns), getCell = table.cell, sharedResult = makeShared(result)](
                     Index row, Index column) -> ResultCell {
        if (column < reviewColumn) return getCell(row, column);
        if (!sharedResult->reviewedTimes.contains(row)) return std::string_view("");
        return std::string_view(isTimeRejected(*sharedResult, row) ? "rejected" : "moved");
    };
    table.columns.emplace_back("review");
    table.columnTypes.emplace_back(std::string_view());
}

/// Gives each review that has no row to the nearest unreviewed match, of any kernel, that starts under `eventSeconds`
/// from it in a scan of its trace.
void attachReviewsToEventWinners(Result& result, const std::vector<Review>& reviews, double eventSeconds) {
    const ScanOutput& scan = *result.get<ScanOutput>();
    const Traces& traces = *result.traces;
    std::set<Index> attachedReviews;
    for (const auto& [row, review] : result.reviewedRows) attachedReviews.insert(review);

    // For each trace, the rows of the scans that include it, by seconds into it. Built on first use.
    std::map<Index, std::multimap<double, Index>> rowsByTrace;
    const auto getRowsByTime = [&](Index trace) -> const std::multimap<double, Index>& {
        const auto [entry, isNew] = rowsByTrace.try_emplace(trace);
        for (Index row = 0; isNew && row < std::ssize(scan.detections); ++row) {
            const Detection& detection = scan.detections[row];
            if (detection.trace != trace && scan.scans[trace].input->stereoPartner != detection.trace &&
                (scan.details.empty() ||
                 !std::ranges::contains(scan.scans[scan.details[row].scan].input->traceIndices, trace)))
                continue;
            const Trace& rowTrace = traces[detection.trace];
            entry->second.emplace(
                getStartDifference(traces[trace], rowTrace) + rowTrace.secondsAt(detection.peak.position), row);
        }
        return entry->second;
    };

    std::set<std::tuple<double, Index, Index>> candidates;  // Distance in seconds, review, row.
    for (Index index = 0; index < std::ssize(reviews); ++index) {
        if (attachedReviews.contains(index)) continue;
        const auto trace = std::ranges::find(traces, reviews[index].trace, &Trace::name);
        if (trace == traces.end() || (std::holds_alternative<UtcTime>(reviews[index].time) && !trace->start)) continue;
        const double seconds = toTraceSeconds(*trace, reviews[index].time);
        const auto& rows = getRowsByTime(trace - traces.begin());
        for (auto row = rows.upper_bound(seconds - eventSeconds);
             row != rows.end() && row->first < seconds + eventSeconds; ++row)
            candidates.emplace(std::abs(row->first - seconds), index, row->second);
    }
    for (const auto& [distance, review, row] : candidates) {
        if (!attachedReviews.contains(review) && result.reviewedRows.try_emplace(row, review).second)
            attachedReviews.insert(review);
    }
}

}  // namespace

void attachReviews(Result& result) {
    if (result.document.reviews.empty() || !result.get<ScanOutput>()) return;
    const std::vector<Review> reviews = resolveReviewEpochs(result);
    std::unordered_map<std::string_view, Index> kernelIndexById;
    for (Index kernel = 0; kernel < std::ssize(result.kernels->dictionary); ++kernel)
        kernelIndexById[result.kernels->entry(kernel).id] = kernel;
    std::unordered_map<std::string_view, std::vector<int>> traceIndicesByName;
    for (int trace = 0; trace < std::ssize(*result.traces); ++trace) {
        std::vector<int>& indices = traceIndicesByName[(*result.traces)[trace].name];
        indices.push_back(trace);
        // The channel in which a call scores best may have changed since the review.
        if (const std::optional<Index> partner = result.get<ScanOutput>()->scans[trace].input->stereoPartner)
            indices.push_back(static_cast<int>(*partner));
    }
    std::map<Index, double> distanceByRow;
    for (Index index = 0; index < std::ssize(reviews); ++index) {
        const auto kernel = kernelIndexById.find(reviews[index].kernel);
        if (kernel == kernelIndexById.end()) continue;
        const auto rowAndDistance = findReviewedRow(result, result.get<ScanOutput>()->detections, kernel->second,
                                                    reviews[index], traceIndicesByName[reviews[index].trace]);
        if (!rowAndDistance) continue;
        const auto [row, distance] = *rowAndDistance;
        if (distanceByRow.contains(row) && distanceByRow[row] < distance) continue;
        distanceByRow[row] = distance;
        result.reviewedRows[row] = index;
    }
    if (const auto eventSeconds = result.document.parameters.number("best-per-event"))
        attachReviewsToEventWinners(result, reviews, *eventSeconds);
}

const Review* findReview(const Result& result, Index row) {
    const auto entry = result.reviewedRows.find(row);
    return entry == result.reviewedRows.end() ? nullptr : &result.document.reviews[entry->second];
}

ResultTable makeResultTable(const Result& result) {
    ResultTable table = laglens::makeResultTable(static_cast<const AnalysisResult&>(result));
    if (!result.reviewedTimes.empty()) addTimeReviewColumn(table, result);
    if (!result.isComplete || !result.get<ScanOutput>() || result.document.reviews.empty()) return table;
    const Index firstReviewColumn = std::ssize(table.columns);
    table.columns.insert(table.columns.end(), {"review", "note"});
    table.columnTypes.resize(table.columns.size(), std::string_view());
    table.cell = [firstReviewColumn, found = table.cell, sharedResult = makeShared(result)](
                     Index row, Index column) -> ResultCell {
        if (column < firstReviewColumn) return found(row, column);
        const Review* review = findReview(*sharedResult, row);
        if (!review) return std::string_view("");
        return column == firstReviewColumn ? std::string_view(getVerdictName(review->verdict))
                                           : std::string_view(review->note);
    };
    return table;
}

const Review* findReview(const Document& document, const Result& result, Index row) {
    const Review reviewAtRow = makeReview(result, row);
    const Review* attachedReview = findReview(result, row);
    const std::array keys{getReviewKey(reviewAtRow), getReviewKey(attachedReview ? *attachedReview : reviewAtRow)};
    const auto entry = std::ranges::find_first_of(document.reviews, keys, {}, getReviewKey);
    return entry == document.reviews.end() ? nullptr : &*entry;
}

void setReview(Document& document, const Result& result, Index row, Verdict verdict, const std::string& note) {
    changeReviews(document, result, {&row, 1}, [&](Review& review) {
        review.verdict = verdict;
        review.note = note;
    });
}

void setVerdicts(Document& document, const Result& result, std::span<const Index> rows, Verdict verdict) {
    changeReviews(document, result, rows, [verdict](Review& review) { review.verdict = verdict; });
}

void setPickEdit(Document& document, const Result& result, Index row, const PickEdit& edit) {
    changeReviews(document, result, {&row, 1}, [&](Review& review) {
        std::erase_if(review.picks,
                      [&](const PickEdit& other) { return other.trace == edit.trace && other.phase == edit.phase; });
        if (edit.time || edit.isRejected) review.picks.push_back(edit);
    });
}

}  // namespace laglens::project
