#include "app/figures/map_plot.h"

#include <numbers>
#include <set>

#include "compute/pipeline/kernels/template_channels.h"
#include "widgets/layers/label_layer.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {
namespace {

/// Collects the bounds of the positions on a map.
class MapBounds {
public:
    /// Longitudes are within 180 degrees of the first, so that a network across the antimeridian stays together.
    widgets::PlotMarker addMarker(const GeographicPosition& position, widgets::ColorRole colorRole) {
        if (m_longitudes.empty()) m_firstLongitude = position.longitude;
        const double longitude = m_firstLongitude + std::remainder(position.longitude - m_firstLongitude, 360);
        m_longitudes.include(longitude);
        m_latitudes.include(position.latitude);
        return {.x = longitude, .y = position.latitude, .colorRole = colorRole};
    }

    double getLongitudesPerLatitude() const {
        return 1 / std::max(std::cos(m_latitudes.centre() * std::numbers::pi / 180), 0.05);
    }

    widgets::Axis makeAxis(Qt::Orientation orientation, const std::shared_ptr<widgets::Zoom>& zoom) const {
        constexpr double kMinDegrees = 0.002;
        const bool isLongitude = orientation == Qt::Horizontal;
        const widgets::Extent values = isLongitude ? m_longitudes : m_latitudes;
        const widgets::Extent range =
            widgets::Extent::fromCentre(values.centre(), 1.25 * std::max(values.span(), kMinDegrees));
        const double maxSpan = 5 * std::max({m_longitudes.span(), m_latitudes.span(), kMinDegrees});
        zoom->setLimits(widgets::Extent::fromCentre(range.centre(), maxSpan), range.span() * 1e-4, range);
        return widgets::Axis::fromZoom(widgets::Axis::Kind::Number, zoom,
                                       isLongitude ? MapPlot::tr("Longitude") : MapPlot::tr("Latitude"), "°");
    }

private:
    double m_firstLongitude = 0;
    widgets::Extent m_longitudes = widgets::Extent::makeEmpty();
    widgets::Extent m_latitudes = widgets::Extent::makeEmpty();
};

bool hasEpicentre(const KernelEntry& entry) { return entry.event && entry.event->hypocenter; }

/// The stations of the current kernel are highlighted, and their labels have priority.
void addStationMarkers(widgets::Pane& pane, const SceneContext& context, MapBounds& bounds) {
    const std::vector<Station>& stations = *context.result.stations;
    std::set<const Station*> used;
    const KernelEntry* entry = context.findCurrentKernelEntry();
    const std::optional<UtcTime> time = entry != nullptr && entry->event ? entry->event->origin : std::nullopt;
    for (const KernelChannel& channel :
         entry != nullptr ? std::span(entry->kernel.channels) : std::span<const KernelChannel>())
        used.insert(findChannelStation(stations, channel.trace, time));
    std::vector<widgets::PlotMarker> markers;
    std::vector<widgets::PlotLabel> labels;
    for (const bool isUsed : {true, false}) {
        for (const Station& station : stations) {
            if (used.contains(&station) != isUsed) continue;
            const auto& marker = markers.emplace_back(
                bounds.addMarker(station.position, isUsed ? widgets::ColorRole::Signal : widgets::ColorRole::Rejected));
            labels.push_back({{marker.x, marker.y},
                              widgets::toDisplayText(station.code),
                              isUsed ? widgets::ColorRole::Text : widgets::ColorRole::SecondaryText});
        }
    }
    pane.addLayer(
        widgets::MarkerLayer(MapPlot::tr("station"), std::move(markers), widgets::MarkerLayer::Shape::Station));
    pane.addLayer(widgets::LabelLayer(std::move(labels), 7));
}

}  // namespace

bool MapPlot::hasPositions() const {
    const project::Result& result = m_context.result;
    return !result.stations->empty() || std::ranges::any_of(result.kernels->entries, hasEpicentre) ||
           std::ranges::any_of(*result.events, [](const Event& event) { return event.hypocenter.has_value(); });
}

widgets::Figure MapPlot::buildFigure(const std::function<void()>& onKernelSelected) {
    if (!hasPositions()) return makeMessageFigure(tr("No station or event has a position."));
    const Shared<KernelSet> kernels = m_context.result.kernels;
    const KernelEntry* current = m_context.findCurrentKernelEntry();
    MapBounds bounds;
    std::vector<widgets::PlotMarker> events;
    for (const Event& event : *m_context.result.events) {
        if (event.hypocenter) events.push_back(bounds.addMarker(*event.hypocenter, widgets::ColorRole::Rejected));
    }
    std::vector<widgets::PlotMarker> templates;
    std::vector<widgets::PlotMarker> halo;
    for (const KernelEntry& entry : kernels->entries) {
        if (!entry.event || !entry.event->hypocenter) continue;
        const GeographicPosition& hypocenter = *entry.event->hypocenter;
        templates.push_back(
            bounds.addMarker(hypocenter, entry.enabled ? widgets::ColorRole::Kernel : widgets::ColorRole::Rejected));
        templates.back().id = &entry - kernels->entries.data();
        if (&entry == current) halo.push_back(bounds.addMarker(hypocenter, widgets::ColorRole::Accent));
    }
    widgets::Pane pane{.name = tr("Map"), .zoomsBothAxes = true};
    if (m_context.result.stations->empty()) pane.title = tr("Open a file of stations to see them here");
    pane.addLayer(widgets::MarkerLayer(tr("event"), std::move(events), widgets::MarkerLayer::Shape::Dot));
    addStationMarkers(pane, m_context, bounds);
    const widgets::MarkerLayer templateLayer(tr("template"), std::move(templates), widgets::MarkerLayer::Shape::Dot);
    pane.addLayer(templateLayer);
    pane.addLayer(widgets::MarkerLayer({}, std::move(halo), widgets::MarkerLayer::Shape::Halo));
    pane.x = bounds.makeAxis(Qt::Horizontal, m_longitudeZoom);
    pane.y = bounds.makeAxis(Qt::Vertical, m_latitudeZoom);
    pane.xUnitsPerYUnit = bounds.getLongitudesPerLatitude();
    pane.onClick = [this, templateLayer, kernels, onKernelSelected](QPointF point, const widgets::Geometry& geometry) {
        const widgets::PlotMarker* marker = templateLayer.findNearest(point, geometry);
        if (marker == nullptr) return;
        m_context.currentKernelId = kernels->entries[marker->id].id;
        onKernelSelected();
    };
    return {.rows = {{{pane}}}};
}

}  // namespace laglens::figures
