// Reviews of differential times.
#include <ranges>
#include <unordered_map>

#include "app/project/runner/result.h"
#include "compute/analyses/differential_times/stage/time_correlation.h"

namespace laglens::project {
namespace {

TimeReview makeTimeReview(const Result& result, const DifferentialTimes::Row& row) {
    const DifferentialTimes& times = *result.get<DifferentialTimes>();
    const DifferentialTimes::Phase& phase = times.phases[row.phase];
    return {times.events[row.first], times.events[row.second], (*result.traces)[phase.trace].name, phase.name};
}

/// The order of the two events does not count, since it follows that of the catalogue.
bool isSameMeasurement(const TimeReview& a, const TimeReview& b) {
    return a.trace == b.trace && a.phase == b.phase &&
           std::minmax(a.firstEvent, a.secondEvent) == std::minmax(b.firstEvent, b.secondEvent);
}

}  // namespace

void attachTimeReviews(Result& result) {
    if (result.document.timeReviews.empty() || !result.get<DifferentialTimes>()) return;
    DifferentialTimes times = *result.get<DifferentialTimes>();
    std::unordered_map<std::string_view, std::int32_t> eventIndices;
    for (const auto& [index, id] : std::views::enumerate(times.events)) eventIndices.emplace(id, index);
    const Parameters parameters = getEffectiveParameters(result);
    const auto getEvents = [](const DifferentialTimes::Row& row) { return std::pair(row.first, row.second); };
    for (const auto& [index, review] : std::views::enumerate(result.document.timeReviews)) {
        if (!eventIndices.contains(review.firstEvent) || !eventIndices.contains(review.secondEvent)) continue;
        const std::int32_t first = eventIndices[review.firstEvent];
        const std::int32_t second = eventIndices[review.secondEvent];
        const std::pair events(std::min(first, second), std::max(first, second));
        for (DifferentialTimes::Row& row : std::ranges::equal_range(times.rows, events, {}, getEvents)) {
            if (!isSameMeasurement(review, makeTimeReview(result, row))) continue;
            result.reviewedTimes[&row - times.rows.data()] = index;
            if (review.seconds)
                row = moveToNearestPeak(result, parameters, row, first < second ? *review.seconds : -*review.seconds);
        }
    }
    result.output = makeShared(std::move(times));
}

TimeReview getTimeReview(const Document& document, const Result& result, Index row) {
    TimeReview review = makeTimeReview(result, result.get<DifferentialTimes>()->rows.at(row));
    for (const TimeReview& saved : document.timeReviews) {
        if (!isSameMeasurement(saved, review)) continue;
        review.isRejected = saved.isRejected;
        if (saved.seconds) review.seconds = saved.firstEvent == review.firstEvent ? *saved.seconds : -*saved.seconds;
    }
    return review;
}

void setTimeReview(Document& document, const TimeReview& review) {
    std::erase_if(document.timeReviews, [&](const TimeReview& saved) { return isSameMeasurement(saved, review); });
    if (review.isRejected || review.seconds) document.timeReviews.push_back(review);
}

bool isTimeRejected(const Result& result, Index row) {
    const auto entry = result.reviewedTimes.find(row);
    return entry != result.reviewedTimes.end() && result.document.timeReviews[entry->second].isRejected;
}

}  // namespace laglens::project
