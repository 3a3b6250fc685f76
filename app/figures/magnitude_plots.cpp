#include "app/figures/magnitude_plots.h"

#include <ranges>

#include "app/project/export/catalog_outputs.h"

namespace laglens::figures {
namespace {

constexpr double kMagnitudeBinWidth = 0.1;

widgets::Axis makeMagnitudeAxis(widgets::Extent range) {
    return widgets::Axis::makeLinear({range.low - 2 * kMagnitudeBinWidth, range.high + 2 * kMagnitudeBinWidth},
                                     QObject::tr("Magnitude"));
}

}  // namespace

EventMagnitudes EventMagnitudes::compute(const project::Result& result, const std::vector<double>& starts) {
    const DetectionCatalog detected = project::makeReviewedCatalog(result);
    EventMagnitudes magnitudes;
    std::vector<widgets::PlotMarker> events;
    std::map<Index, Index, std::greater<>> countByBin;
    for (const auto& [event, row] : std::views::zip(detected.catalog.events, detected.rows)) {
        if (!event.magnitude) continue;
        const Detection& detection = result.get<ScanOutput>()->detections[row];
        events.push_back(
            {starts[detection.trace] + (*result.traces)[detection.trace].secondsAt(detection.peak.position),
             *event.magnitude, detection.peak.score, widgets::ColorRole::Signal, row});
        magnitudes.range.include(*event.magnitude);
        ++countByBin[std::llround(*event.magnitude / kMagnitudeBinWidth)];
    }
    magnitudes.events = makeShared(std::move(events));
    for (Index total = 0; const auto& [bin, count] : countByBin) {
        total += count;
        magnitudes.cumulativeCounts.push_back(
            {bin * kMagnitudeBinWidth, std::log10(total), NAN, widgets::ColorRole::Signal});
        magnitudes.binCounts.push_back({bin * kMagnitudeBinWidth, std::log10(count), NAN, widgets::ColorRole::Kernel});
    }
    return magnitudes;
}

widgets::Pane EventMagnitudes::makeTimePane(const widgets::Axis& time, std::optional<Index> currentRow,
                                            const std::function<void(Index)>& selectRow) const {
    widgets::Pane pane{
        .name = QObject::tr("Magnitude against time"),
        .x = time,
        .y = makeMagnitudeAxis(range),
        .title = widgets::formatDisplayCount(std::ssize(*events), QObject::tr("event"), QObject::tr("events"))};
    const widgets::MarkerLayer markers(QObject::tr("event"), events, widgets::MarkerLayer::Shape::Dot);
    pane.addLayer(markers);
    if (const auto current = std::ranges::find(*events, currentRow.value_or(-1), &widgets::PlotMarker::id);
        current != events->end()) {
        pane.addLayer(widgets::MarkerLayer({}, {{current->x, current->y, NAN, widgets::ColorRole::Accent}},
                                           widgets::MarkerLayer::Shape::Halo));
    }
    pane.onClick = [markers, selectRow](QPointF position, const widgets::Geometry& geometry) {
        if (const widgets::PlotMarker* marker = markers.findNearest(position, geometry)) selectRow(marker->id);
    };
    return pane;
}

widgets::Pane EventMagnitudes::makeDistributionPane() const {
    widgets::Pane pane{.name = QObject::tr("Frequency-magnitude distribution"),
                       .x = makeMagnitudeAxis(range),
                       .y = {.kind = widgets::Axis::Kind::Log10,
                             .range = {-0.15, std::max(std::log10(events->size()), 1.0) + 0.15},
                             .name = QObject::tr("Events")},
                       .legend = {{QObject::tr("≥ M"), widgets::ColorRole::Signal, true},
                                  {QObject::tr("bin"), widgets::ColorRole::Kernel, true}},
                       .title = " "};
    pane.addLayer(widgets::MarkerLayer(QObject::tr("log10 cumulative count"), cumulativeCounts,
                                       widgets::MarkerLayer::Shape::Dot));
    pane.addLayer(widgets::MarkerLayer(QObject::tr("log10 count"), binCounts, widgets::MarkerLayer::Shape::Dot));
    return pane;
}

}  // namespace laglens::figures
