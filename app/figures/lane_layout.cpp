#include "app/figures/lane_layout.h"

#include <numeric>

#include "compute/pipeline/inputs/seismic_id.h"
#include "compute/pipeline/kernels/template_channels.h"

namespace laglens::figures {
namespace {

/// Returns the offset of the kernel's earliest channel at the station of `trace`, so that its components stay together.
std::optional<double> findStationMoveout(const Kernel& kernel, const Trace& trace) {
    const std::string station = parseSeismicId(trace.name).station;
    std::optional<double> earliest;
    for (const KernelChannel& channel : kernel.channels) {
        if (channel.trace.contains(station) && parseSeismicId(channel.trace).station == station)
            earliest = std::min(channel.offset, earliest.value_or(channel.offset));
    }
    return earliest;
}

}  // namespace

LaneLayout::LaneLayout(const project::Result& result, const KernelEntry* entry, LaneOrder order)
    : m_unit(order == LaneOrder::Distance ? "km" : "s") {
    if (order == LaneOrder::AsRead || entry == nullptr) return;
    for (const Trace& trace : *result.traces) {
        const std::optional<double> key = order == LaneOrder::Distance
                                              ? findChannelDistanceKm(*result.stations, trace.name, entry->event.get())
                                              : findStationMoveout(entry->kernel, trace);
        m_sortKeys.push_back(key.value_or(INFINITY));
    }
    m_traces.resize(m_sortKeys.size());
    m_lanes.resize(m_sortKeys.size());
    std::iota(m_traces.begin(), m_traces.end(), 0);
    std::ranges::stable_sort(m_traces, {}, [this](Index trace) { return m_sortKeys[trace]; });
    for (Index lane = 0; const Index trace : m_traces) m_lanes[trace] = lane++;
}

QString LaneLayout::formatSortKey(Index lane) const {
    if (lane >= std::ssize(m_traces) || std::isinf(m_sortKeys[m_traces[lane]])) return {};
    return widgets::formatDisplayNumber(m_sortKeys[m_traces[lane]], 3) + ' ' + m_unit;
}

}  // namespace laglens::figures
