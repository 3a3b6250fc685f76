#include "app/figures/calibration_plots.h"

#include <algorithm>

#include "widgets/layers/marker_layers.h"
#include "widgets/layers/series_layer.h"

namespace laglens::figures {

widgets::Pane makeCalibrationPane(const ClassEvaluation& evaluation) {
    constexpr double kMaxPointCount = 1000;
    const std::vector<OperatingPoint>& curve = evaluation.curve;
    const widgets::Extent thresholds =
        widgets::Extent{curve.back().threshold, curve.front().threshold}.withPadding(0.04);
    std::vector<widgets::SeriesLayer::Series> series{{QObject::tr("precision"), widgets::ColorRole::Signal},
                                                     {QObject::tr("recall"), widgets::ColorRole::Kernel},
                                                     {QObject::tr("F1"), widgets::ColorRole::Accepted}};
    // A point's values hold from its threshold down to that of the next, so the lines are steps.
    double previousThreshold = thresholds.low;
    for (auto point = curve.rbegin(); point != curve.rend(); ++point) {
        if (point->threshold - previousThreshold < thresholds.span() / kMaxPointCount) continue;
        for (std::size_t index = 0; const double value : {point->getPrecision(), point->getRecall(), point->getF1()}) {
            series[index++].points << QPointF(std::max(previousThreshold, curve.back().threshold), value)
                                   << QPointF(point->threshold, value);
        }
        previousThreshold = point->threshold;
    }
    widgets::Pane pane{.name = QObject::tr("Calibration"),
                       .x = widgets::Axis::makeLinear(thresholds, QObject::tr("Threshold")),
                       .y = widgets::Axis::makeLinear({-0.03, 1.06}, {})};
    for (const widgets::SeriesLayer::Series& line : series) pane.legend.push_back({line.name, line.colorRole});
    pane.addLayer(widgets::SeriesLayer(std::move(series)));
    if (const std::optional<OperatingPoint>& best = evaluation.best) {
        const std::vector<widgets::PlotMarker> markers{
            {best->threshold, best->getF1(), NAN, widgets::ColorRole::Accepted}};
        pane.addLayer(widgets::MarkerLayer(QObject::tr("best"), markers, widgets::MarkerLayer::Shape::Dot));
        pane.addLayer(widgets::MarkerLayer({}, markers, widgets::MarkerLayer::Shape::Halo));
    }
    return pane;
}

widgets::Extent getAnnotationTimes(const project::Result& result, const AnnotatedRange& range,
                                   const Timeline& timeline) {
    const double start = timeline.getStartTime((*result.traces)[range.trace]);
    return {start + range.begin, start + range.end};
}

void markMissedAnnotations(widgets::Pane& signal, const project::Result& result, const std::string& className,
                           const SceneContext& context, const Timeline& timeline) {
    constexpr std::size_t kMaxBoxCount = 2000;
    if (!result.evaluation || result.traces != context.result.traces) return;
    const auto evaluation = std::ranges::find(result.evaluation->classes, className, &ClassEvaluation::name);
    if (evaluation == result.evaluation->classes.end()) return;
    const bool isStacked = signal.y.kind == widgets::Axis::Kind::Categorical;
    const std::vector<Index>& recordings = result.annotations->recordings;
    const Index currentRecording = recordings[roundToItemIndex(context.currentTrace, std::ssize(recordings))];
    std::vector<widgets::BoxLayer::Box> boxes;
    for (const Index index : evaluation->missedRanges) {
        const AnnotatedRange& range = result.annotations->ranges[index];
        const double lane = timeline.getLane(range.trace);
        if (isStacked ? !signal.y.range.contains(lane) : recordings[range.trace] != currentRecording) continue;
        widgets::BoxLayer::Box box{getAnnotationTimes(result, range, timeline)};
        if (box.x.intersection(signal.x.range).empty()) continue;
        if (isStacked) {
            box.y = widgets::Extent::fromCentre(lane, 0.9);
        } else if (context.showsSpectrogram && range.band) {
            box.y = {range.band->first, range.band->second};
        }
        boxes.push_back(box);
        if (boxes.size() == kMaxBoxCount) break;
    }
    if (boxes.empty()) return;
    if (context.showsSpectrogram && !isStacked) {
        // A narrow band's outline alone is lost among the spectrogram's colours.
        std::vector<widgets::BoxLayer::Box> columns = boxes;
        for (widgets::BoxLayer::Box& column : columns) column.y = widgets::BoxLayer::kUnbounded;
        signal.addLayer(
            widgets::BoxLayer(std::move(columns), {.colorRole = widgets::ColorRole::Limit, .opacity = 0.1}));
    }
    signal.addLayer(
        widgets::BoxLayer(std::move(boxes), {QObject::tr("missed annotation"), widgets::ColorRole::Limit, 0.08, true}));
    signal.legend.push_back({QObject::tr("missed annotation"), widgets::ColorRole::Limit});
}

}  // namespace laglens::figures
