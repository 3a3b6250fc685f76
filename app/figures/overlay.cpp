#include "app/figures/overlay.h"

namespace laglens::figures {

LinearFit LinearFit::compute(const Samples& target, const Samples& model, std::optional<double> rmsSign) {
    const auto forEachPair = [&](const auto& visit) {
        for (Index index = 0; index < std::min(target.size(), model.size()); ++index) {
            if (std::isfinite(target[index] + model[index])) visit(target[index], model[index]);
        }
    };
    double count = 0;
    double targetMean = 0;
    double modelMean = 0;
    forEachPair([&](double a, double b) {
        ++count;
        targetMean += (a - targetMean) / count;
        modelMean += (b - modelMean) / count;
    });
    double product = 0;
    double targetEnergy = 0;
    double modelEnergy = 0;
    forEachPair([&](double a, double b) {
        product += (a - targetMean) * (b - modelMean);
        targetEnergy += (a - targetMean) * (a - targetMean);
        modelEnergy += (b - modelMean) * (b - modelMean);
    });
    if (!(modelEnergy > 0)) return {0, targetMean, 0, targetMean};
    const double gain = product / modelEnergy;
    const double rmsGain = std::copysign(std::sqrt(targetEnergy / modelEnergy), rmsSign.value_or(gain));
    return {gain, targetMean - gain * modelMean, rmsGain, targetMean - rmsGain * modelMean};
}

Overlay Overlay::create(const QString& title, widgets::Axis x, widgets::Axis y,
                        std::vector<widgets::SeriesLayer::Series> series) {
    Overlay overlay{title, std::move(x), std::move(y)};
    for (const widgets::SeriesLayer::Series& line : series) {
        if (series.size() > 1) overlay.legend.push_back({line.name, line.colorRole});
    }
    overlay.lines = std::make_shared<const widgets::SeriesLayer>(std::move(series));
    overlay.x.range = overlay.lines->computeXExtent().withPadding(0);
    overlay.y.range = overlay.lines->computeYExtent().withPadding(0.07);
    return overlay;
}

std::vector<widgets::SeriesLayer::Series> Overlay::stackLanes(std::vector<Lane> lanes) {
    std::vector<widgets::SeriesLayer::Series> allSeries;
    for (double index = 0; Lane& lane : lanes) {
        const widgets::Extent values = widgets::SeriesLayer(lane.series).computeYExtent().withPadding(0.03);
        for (widgets::SeriesLayer::Series& series : lane.series) {
            for (QPointF& point : series.points) point.setY(index - (point.y() - values.centre()) / values.span());
            allSeries.push_back(std::move(series));
        }
        ++index;
    }
    return allSeries;
}

Overlay Overlay::createStacked(const QString& title, widgets::Axis x, std::vector<Lane> lanes) {
    QStringList names;
    for (const Lane& lane : lanes) names << lane.name;
    Overlay overlay = create(title, std::move(x), {}, stackLanes(std::move(lanes)));
    overlay.legend.clear();
    overlay.y =
        makeItemAxis(std::make_shared<widgets::Zoom>(), names.size(), {}, [names](Index lane) { return names[lane]; });
    return overlay;
}

widgets::Pane Overlay::makePane(const QString& name, const std::shared_ptr<widgets::Zoom>& xZoom,
                                const std::shared_ptr<widgets::Zoom>& laneZoom) const {
    widgets::Pane pane{.name = name, .x = x, .y = y, .layers = {lines}, .legend = legend, .title = title};
    const auto attachZoom = [](widgets::Axis& axis, const std::shared_ptr<widgets::Zoom>& zoom, double minSpan) {
        zoom->setLimits(axis.range, minSpan);
        axis.zoom = zoom;
        axis.range = zoom->visibleRange();
    };
    attachZoom(pane.x, xZoom, x.range.span() * 1e-5);
    if (y.kind == widgets::Axis::Kind::Categorical) attachZoom(pane.y, laneZoom, 1);
    return pane;
}

}  // namespace laglens::figures
