#include "app/figures/differential_scene.h"

#include "compute/analyses/differential_times/stage/time_correlation.h"

namespace laglens::figures {
namespace {

constexpr Index kMaxDrawnTimes = 50000;

Overlay makeTimeCorrelationOverlay(const project::Result& result, Index row) {
    widgets::SeriesLayer::Series series{QObject::tr("score"), widgets::ColorRole::Score};
    for (const TimeScore& point : computeTimeCorrelation(result, project::getEffectiveParameters(result),
                                                         result.get<DifferentialTimes>()->rows[row]))
        series.points.prepend({point.seconds, point.score});
    return Overlay::create(QObject::tr("Drag to another peak"),
                           widgets::Axis::makeLinear({}, QObject::tr("Differential time"), "s"),
                           widgets::Axis::makeLinear({}, QObject::tr("Score")), {series});
}

}  // namespace

void DifferentialScene::update() {
    if (!context().result.isComplete) return;
    m_result = context().result;
    m_output = context().result.get<DifferentialTimes>();
    m_traces = context().result.traces;
    setCurrentRow(m_row, 0);
}

void DifferentialScene::setCurrentRow(Index row, Index) {
    if (m_output) m_row = roundToItemIndex(row, std::ssize(m_output->rows));
}

std::optional<Index> DifferentialScene::currentRow() const {
    return m_output && !m_output->rows.empty() ? std::optional(m_row) : std::nullopt;
}

DifferentialScene::ScatterPoints DifferentialScene::makeScatterPoints(const project::Result& result) {
    const DifferentialTimes& times = *result.get<DifferentialTimes>();
    ScatterPoints points;
    std::vector<widgets::PlotMarker> byPhase;
    std::vector<widgets::PlotMarker> byScore;
    const Index count = std::ssize(times.rows);
    for (Index pointIndex = 0, pointCount = std::min(count, kMaxDrawnTimes); pointIndex < pointCount; ++pointIndex) {
        const Index index = pointIndex * count / pointCount;
        const DifferentialTimes::Row& row = times.rows[index];
        const widgets::ColorRole colorRole = project::isTimeRejected(result, index) ? widgets::ColorRole::Rejected
                                             : row.atEdge                           ? widgets::ColorRole::Limit
                                                                                    : widgets::ColorRole::Signal;
        byPhase.push_back({row.seconds, static_cast<double>(row.phase), row.score, colorRole, index});
        byScore.push_back({row.seconds, row.score, NAN, colorRole, index});
        points.seconds.include(row.seconds);
        points.scores.include(row.score);
    }
    points.byPhase = std::make_shared<const std::vector<widgets::PlotMarker>>(std::move(byPhase));
    points.byScore = std::make_shared<const std::vector<widgets::PlotMarker>>(std::move(byScore));
    return points;
}

widgets::Figure DifferentialScene::buildFigure() {
    if (!m_output) return buildPlaceholderFigure();
    widgets::Figure figure;
    const auto points =
        m_points.get(figure.tasks, {m_output}, [result = m_result](const Job&) { return makeScatterPoints(result); });
    if (!points) return makeMessageFigure({}, figure.tasks);
    const widgets::Extent seconds = points->seconds.withPadding(0.05);
    m_timeZoom->setLimits(seconds, seconds.span() * 1e-6);
    const widgets::Axis time = widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_timeZoom,
                                                       tr("First event's travel time minus the second's"), "s");
    const Index count = std::ssize(m_output->rows);
    widgets::Pane byPhase{
        .name = tr("Times by phase"),
        .x = time.withoutLabels(),
        .y = makeItemAxis(m_phaseZoom, std::ssize(m_output->phases), {},
                          [output = m_output, traces = m_traces](Index phase) {
                              return widgets::toDisplayText((*traces)[output->phases[phase].trace].name + ' ' +
                                                            output->phases[phase].name);
                          }),
        .legend = {{tr("measured"), widgets::ColorRole::Signal, true},
                   {tr("at the maximum lag"), widgets::ColorRole::Limit, true}},
        .title = widgets::formatDisplayCount(count, tr("differential time"), tr("differential times")) +
                 (count > kMaxDrawnTimes ? tr(", of which a subset is drawn") : QString())};
    widgets::Pane byScore{.name = tr("Times by score"),
                          .x = time,
                          .y = widgets::Axis::makeLinear(points->scores.withPadding(0.05), tr("Score"))};
    for (widgets::Pane* pane : {&byPhase, &byScore}) {
        const widgets::MarkerLayer markers(tr("time"), pane == &byPhase ? points->byPhase : points->byScore,
                                           widgets::MarkerLayer::Shape::Dot);
        pane->addLayer(markers);
        pane->isStale = context().isStale;
        if (count == 0 || m_points.isStale()) continue;
        const DifferentialTimes::Row& row = m_output->rows[m_row];
        pane->addLayer(
            widgets::MarkerLayer({},
                                 {{row.seconds, pane == &byPhase ? static_cast<double>(row.phase) : row.score, NAN,
                                   widgets::ColorRole::Accent}},
                                 widgets::MarkerLayer::Shape::Halo));
        pane->onClick = [this, markers](QPointF position, const widgets::Geometry& geometry) {
            if (const widgets::PlotMarker* marker = markers.findNearest(position, geometry))
                setCurrentRow(marker->id, 0);
        };
    }
    figure.addRow(std::move(byPhase), 1.4);
    figure.addRow(std::move(byScore));
    return figure;
}

widgets::Figure DifferentialScene::buildAlignedDetail() {
    if (!currentRow()) return makeMessageFigure({});
    return m_overlay.buildFigure(
        tr("Aligned"), {m_output, m_row},
        [output = m_output, traces = m_traces, row = m_output->rows[m_row]](const Job&) {
            const DifferentialTimes::Phase& phase = output->phases[row.phase];
            const Trace& trace = (*traces)[phase.trace];
            const Samples referenceSamples = trace.samplesIn(phase.windows.at(row.first));
            const Index begin = phase.windows.at(row.second).begin + row.lag;
            const Samples shiftedSamples = trace.samplesIn({begin, begin + referenceSamples.size()});
            const LinearFit fit = LinearFit::compute(referenceSamples, shiftedSamples);
            const double step = 1 / trace.rate.value_or(1);
            const auto formatEventName = [&](Index event) {
                return tr("event %1").arg(widgets::toDisplayText(output->events[event]));
            };
            return Overlay::create(
                tr("%1, score %2").arg(widgets::toDisplayText(phase.name), widgets::formatDisplayNumber(row.score, 3)),
                makeSecondsAxis(tr("Time in the window"), trace.rate), widgets::Axis::makeLinear({}, tr("Amplitude")),
                {widgets::SeriesLayer::Series::fromSamples(formatEventName(row.first), widgets::ColorRole::Signal,
                                                           referenceSamples, 0, step),
                 widgets::SeriesLayer::Series::fromSamples(formatEventName(row.second), widgets::ColorRole::Kernel,
                                                           shiftedSamples, 0, step, fit.rmsGain, fit.rmsOffset)});
        });
}

widgets::Figure DifferentialScene::buildCorrelationDetail() {
    widgets::Figure figure = buildAlignedDetail();
    if (!currentRow()) return figure;
    figure.rows.front().panes.front().legend.clear();
    widgets::Figure correlation = m_correlation.buildFigure(
        tr("Correlation"), {m_output, m_row},
        [result = m_result, row = m_row](const Job&) { return makeTimeCorrelationOverlay(result, row); });
    figure.tasks.insert(figure.tasks.end(), correlation.tasks.begin(), correlation.tasks.end());
    widgets::Pane& pane = figure.rows.front().panes.emplace_back(std::move(correlation.rows.front().panes.front()));
    if (pane.layers.empty()) return figure;
    const auto moveTime = [this, result = m_result, row = m_row](double seconds) {
        context().edit(tr("Move a differential time"), [&](project::Document& document) {
            project::TimeReview review = project::getTimeReview(document, result, row);
            review.seconds = widgets::roundToSignificantDigits(seconds, 7);
            review.isRejected = false;
            project::setTimeReview(document, review);
        });
    };
    pane.handles.push_back({.orientation = Qt::Vertical,
                            .value = m_output->rows[m_row].seconds,
                            .colorRole = project::isTimeRejected(m_result, m_row) ? widgets::ColorRole::Rejected
                                                                                  : widgets::ColorRole::Accent});
    if (context().edit) {
        pane.handles.back().onMove = moveTime;
    } else {
        pane.title = tr("Correlation function");
    }
    return figure;
}

std::vector<Scene::DetailView> DifferentialScene::listDetails() {
    return {{tr("Aligned"), [this] { return buildAlignedDetail(); }},
            {tr("Correlation"), [this] { return buildCorrelationDetail(); }},
            makeTracesDetail(),
            makeBandDetail()};
}

}  // namespace laglens::figures
