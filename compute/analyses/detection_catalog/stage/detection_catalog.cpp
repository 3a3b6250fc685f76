#include "compute/analyses/detection_catalog/stage/detection_catalog.h"

#include <tbb/parallel_for.h>

#include <ranges>
#include <set>

#include "compute/analyses/detection_catalog/stage/channel_lags.h"
#include "compute/core/median.h"
#include "compute/core/utc.h"

namespace laglens {
namespace {

/// Returns the seconds from the start of a template's earliest channel to its origin time.
std::optional<double> findOriginOffset(const KernelEntry& entry) {
    if (!entry.event || !entry.event->origin) return {};
    const double earliest = std::ranges::min_element(entry.kernel.channels, {}, &KernelChannel::offset)->offset;
    for (const auto& [pick, channel] : std::views::zip(entry.picks, entry.kernel.channels)) {
        if (pick && pick->time)
            return channel.offset - earliest + pick->offsetSeconds + secondsBetween(*pick->time, *entry.event->origin);
    }
    return {};
}

/// Returns the origin time of a detection, or the time of the match if its template has no origin.
std::optional<UtcTime> findEventTime(const AnalysisResult& result, const Detection& detection) {
    const std::optional<UtcTime> start =
        (*result.traces)[detection.trace].utcAt(detection.peak.position + double{detection.peak.offset});
    return start ? addSeconds(*start, findOriginOffset(result.kernels->entry(detection.kernel)).value_or(0)) : start;
}

double getTemplateSeconds(const Kernel& kernel) {
    Index length = 0;
    for (const KernelChannel& channel : kernel.channels) length = std::max(length, channel.waveform.size());
    return length / kernel.rate.value_or(1);
}

struct TimedRow {
    UtcTime time;
    Index row = 0;

    auto operator<=>(const TimedRow&) const = default;
};

/// Takes the detections best first, and drops each that is within its template's length of one that was kept.
void mergeRowsOfOneEvent(std::vector<TimedRow>& rows, const AnalysisResult& result) {
    const std::vector<Detection>& detections = result.get<ScanOutput>()->detections;
    std::ranges::stable_sort(rows, std::greater(),
                             [&](const TimedRow& timed) { return detections[timed.row].peak.statistic; });
    std::set<TimedRow> keptRows;
    for (const TimedRow& timed : rows) {
        const double length = getTemplateSeconds(result.kernels->dictionary[detections[timed.row].kernel]);
        const auto next = keptRows.lower_bound(timed);
        const auto isNear = [&](auto kept) { return std::abs(secondsBetween(kept->time, timed.time)) < length; };
        if ((next == keptRows.end() || !isNear(next)) && (next == keptRows.begin() || !isNear(std::prev(next))))
            keptRows.insert(next, timed);
    }
    rows.assign(keptRows.begin(), keptRows.end());
}

/// Returns the detections that become events, in order of time.
std::vector<TimedRow> selectEventRows(const AnalysisResult& result, const std::function<MatchReview(Index)>& getReview,
                                      std::vector<std::string>& warnings) {
    const ScanOutput& output = *result.get<ScanOutput>();
    std::vector<TimedRow> rows;
    Index omittedCount = 0;
    std::string omittedExample;
    for (const auto& [row, detection] : std::views::enumerate(output.detections)) {
        if (getReview(row).isRejected) continue;
        const std::optional<UtcTime> time = findEventTime(result, detection);
        if (time && output.channelLags && !output.channelLags->rows[row].empty()) {
            rows.push_back({*time, row});
        } else if (omittedCount++ == 0) {
            omittedExample =
                result.kernels->dictionary[detection.kernel].name + " on " + (*result.traces)[detection.trace].name;
        }
    }
    if (omittedCount > 0) {
        warnings.push_back(concatText("The catalogue leaves out ", formatCount(omittedCount, "detection"), ", such as ",
                                      omittedExample,
                                      ": the kernel has no pick on that trace, or the trace has no start time."));
    }
    if (output.channelLags && !output.channelLags->isDeclustered) mergeRowsOfOneEvent(rows, result);
    std::ranges::sort(rows);
    return rows;
}

MatchPick::Status classifyLag(const ChannelLag& lag, double minScore) {
    using enum MatchPick::Status;
    if (std::isnan(lag.score)) return NoData;
    if (!(lag.score >= minScore && lag.amplitudeRatio > 0)) return LowScore;
    return lag.isAtEdge ? AtEdge : Measured;
}

}  // namespace

std::vector<MatchPick> listMatchPicks(const AnalysisResult& result, Index row, std::span<const PickEdit> edits) {
    const ScanOutput& output = *result.get<ScanOutput>();
    std::vector<MatchPick> picks;
    if (!output.channelLags) return picks;
    const KernelEntry& entry = result.kernels->entry(output.detections[row].kernel);
    picks.reserve(entry.picks.size());
    for (const auto& [channel, lag] : std::views::enumerate(output.channelLags->rows[row])) {
        const std::optional<ChannelPick>& templatePick = entry.picks[channel];
        if (lag.trace < 0 || !templatePick) continue;
        const Trace& trace = (*result.traces)[lag.trace];
        const std::optional<UtcTime> start = trace.utcAt(lag.position);
        const std::optional<UtcTime> time = start ? addSeconds(*start, templatePick->offsetSeconds) : start;
        if (!time) continue;
        MatchPick& pick =
            picks.emplace_back(channel, lag.trace, templatePick->phase, *time,
                               classifyLag(lag, output.channelLags->minScore), lag.score, lag.amplitudeRatio);
        for (const PickEdit& edit : edits) {
            if (edit.trace != trace.name || edit.phase != pick.phase) continue;
            if (edit.time) {
                pick.time = *edit.time;
                pick.status = MatchPick::Status::Manual;
            }
            if (edit.isRejected) pick.status = MatchPick::Status::Rejected;
        }
    }
    return picks;
}

Event makeMatchEvent(const AnalysisResult& result, Index row, std::span<const MatchPick> picks) {
    const Detection& detection = result.get<ScanOutput>()->detections[row];
    const KernelEntry& entry = result.kernels->entry(detection.kernel);
    Event event{.templateName = entry.kernel.name, .score = detection.peak.score};
    std::vector<double> ratios;
    for (const MatchPick& pick : picks) {
        if (pick.status == MatchPick::Status::Measured) ratios.push_back(pick.amplitudeRatio);
    }
    if (!ratios.empty()) event.amplitudeRatio = computeMedian(ratios);
    if (!entry.event) return event;
    if (findOriginOffset(entry)) event.origin = findEventTime(result, detection);
    event.hypocenter = entry.event->hypocenter;
    event.localPosition = entry.event->localPosition;
    if (entry.event->magnitude && event.amplitudeRatio) {
        event.magnitude = *entry.event->magnitude + std::log10(*event.amplitudeRatio);
        event.magnitudeType = entry.event->magnitudeType;
    }
    return event;
}

DetectionCatalog makeDetectionCatalog(const AnalysisResult& result,
                                      const std::function<MatchReview(Index)>& getReview) {
    DetectionCatalog detected;
    for (const TimedRow& timed : selectEventRows(result, getReview, detected.warnings))
        detected.rows.push_back(timed.row);
    auto& [events, picks] = detected.catalog;
    events.resize(detected.rows.size());
    std::vector<std::vector<MatchPick>> picksByEvent(events.size());
    tbb::parallel_for(Index{0}, std::ssize(events), [&](Index index) {
        const Index row = detected.rows[index];
        picksByEvent[index] = listMatchPicks(result, row, getReview(row).pickEdits);
        std::erase_if(picksByEvent[index], [](const MatchPick& pick) { return !pick.isInCatalog(); });
        events[index] = makeMatchEvent(result, row, picksByEvent[index]);
        events[index].id = std::to_string(index + 1);
    });
    std::size_t pickCount = 0;
    for (const std::vector<MatchPick>& eventPicks : picksByEvent) pickCount += eventPicks.size();
    checkFitsInMemory(1.0 * sizeof(Pick) * pickCount, "The catalogue", "Raise {--threshold}."_message);
    picks.reserve(pickCount);
    preferHugePages(picks.data(), pickCount * sizeof(Pick));
    for (const auto& [event, eventPicks] : std::views::zip(events, picksByEvent)) {
        for (const MatchPick& pick : eventPicks) {
            picks.emplace_back(event.id, std::string(stripRateSuffix((*result.traces)[pick.trace].name)), pick.phase,
                               pick.time);
            if (pick.status == MatchPick::Status::Manual) continue;
            picks.back().score = pick.score;
            picks.back().amplitudeRatio = pick.amplitudeRatio;
        }
    }
    if (const Index count = std::ranges::count_if(events, [](const Event& event) { return !event.origin; });
        count > 0) {
        detected.warnings.push_back(concatText("The catalogue has no origin time for ", formatCount(count, "event"),
                                               ", since the template has none."));
    }
    return detected;
}

Catalog makeTemplateCatalog(const AnalysisResult& prepared, const Parameters& parameters) {
    if (parameters.text("features") == "spectrogram")
        throw UsageError("A catalogue needs waveform picks, which {--features} spectrogram does not give."_message);
    if (std::ranges::none_of(*prepared.traces, [](const Trace& trace) { return trace.start.has_value(); }))
        throw Error("A catalogue needs times in UTC, and no trace has a start time.");
    Catalog catalog;
    for (const Index index : prepared.kernels->entryIndices) {
        const KernelEntry& entry = prepared.kernels->entries[index];
        if (entry.picks.empty()) continue;
        Event& event = catalog.events.emplace_back(entry.event ? *entry.event : Event());
        event.id = std::to_string(catalog.events.size());
        for (const auto& [pick, channel] : std::views::zip(entry.picks, entry.kernel.channels)) {
            if (pick) catalog.picks.emplace_back(event.id, channel.trace, pick->phase, pick->time.value_or(UtcTime()));
        }
    }
    if (catalog.events.empty())
        throw Error(
            "A catalogue needs templates that were cut at picks, and no kernel was. Add a table of picks ({--picks})."_message);
    return catalog;
}

}  // namespace laglens
