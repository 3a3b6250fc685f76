#include "app/figures/pick_marks.h"

#include <ranges>

#include "compute/data/phase_labels.h"
#include "compute/pipeline/inputs/seismic_id.h"
#include "widgets/layers/label_layer.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {
namespace {

std::string getStationKey(const std::string& channel) { return foldAsciiCase(parseSeismicId(channel).station); }

widgets::ColorRole getPhaseColorRole(const std::string& phase) {
    const std::optional<DirectPhase> direct = parseDirectPhase(phase);
    if (!direct) return widgets::ColorRole::SecondaryText;
    return direct->wave == 'P' ? widgets::ColorRole::Limit : widgets::ColorRole::Accepted;
}

}  // namespace

void addPickMarks(widgets::Pane& pane, std::span<const PickMark> marks) {
    constexpr std::size_t kMaxLabelCount = 400;
    if (marks.empty()) return;
    std::map<widgets::ColorRole, std::vector<QLineF>> linesByColor;
    std::vector<widgets::PlotLabel> labels;
    for (const auto& [time, top, bottom, phase] : marks) {
        const widgets::ColorRole colorRole = getPhaseColorRole(phase);
        linesByColor[colorRole].emplace_back(time, top, time, bottom);
        if (marks.size() <= kMaxLabelCount)
            labels.push_back({{time, std::lerp(top, bottom, 0.15)}, widgets::toDisplayText(phase), colorRole});
    }
    for (auto& [colorRole, lines] : linesByColor) pane.addLayer(widgets::SegmentLayer({}, std::move(lines), colorRole));
    pane.addLayer(widgets::LabelLayer(std::move(labels)));
}

StationPicks::StationPicks(const project::Result& result) {
    for (const Pick& pick : *result.picks) {
        if (!isAmplitudeLabel(pick.phase))
            m_picksByStation[getStationKey(pick.channel)].emplace_back(pick.time, pick.phase);
    }
    // A kernel that is not cut from the picks above is from a Tribe or a dictionary.
    for (const KernelEntry& entry : result.kernels->entries) {
        for (const auto& [pick, channel] : std::views::zip(entry.picks, entry.kernel.channels)) {
            if (pick && pick->time && !entry.trace)
                m_picksByStation[getStationKey(channel.trace)].emplace_back(*pick->time, pick->phase);
        }
    }
    for (auto& [station, picks] : m_picksByStation) {
        std::ranges::sort(picks);
        picks.erase(std::ranges::unique(picks).begin(), picks.end());
    }
}

void StationPicks::appendVisibleMarks(const Trace& trace, const Timeline& timeline, double top, double bottom,
                                      std::vector<PickMark>& marks) const {
    constexpr Index kMaxMarksPerTrace = 200;
    const auto station = m_picksByStation.find(getStationKey(trace.name));
    if (station == m_picksByStation.end()) return;
    const auto& picks = station->second;
    const auto appendMarksBetween = [&](const TimeSpec& from, const TimeSpec& to) {
        const auto getTime = &std::pair<TimeSpec, std::string>::first;
        const std::span visible(std::ranges::lower_bound(picks, from, {}, getTime),
                                std::ranges::upper_bound(picks, to, {}, getTime));
        for (const auto& [time, phase] : visible | std::views::stride(1 + std::ssize(visible) / kMaxMarksPerTrace))
            marks.push_back({timeline.getStartTime(trace) + toTraceSeconds(trace, time), top, bottom, phase});
    };
    const Range positions = timeline.mapTimesToPositions(trace, timeline.zoom()->visibleRange());
    if (positions.empty()) return;
    appendMarksBetween(trace.secondsAt(positions.begin), trace.secondsAt(positions.end));
    if (const auto from = trace.utcAt(positions.begin), to = trace.utcAt(positions.end); from && to)
        appendMarksBetween(*from, *to);
}

}  // namespace laglens::figures
