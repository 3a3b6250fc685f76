#include "app/figures/velocity_scene.h"

#include "compute/analyses/windowed/stretching.h"
#include "compute/core/utc.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {
namespace {

/// Points with error bars, in percent.
struct VelocitySeries {
    std::vector<widgets::PlotMarker> markers;
    std::vector<QLineF> errorBars;
    std::vector<QLineF> connections;

    /// `value` and `error` are fractions. Only consecutive `number`s are connected.
    void addPoint(double time, Index number, double value, double error, widgets::ColorRole colorRole) {
        if (std::isnan(value)) return;
        if (!markers.empty() && markers.back().id == number - 1)
            connections.emplace_back(markers.back().x, markers.back().y, time, 100 * value);
        markers.push_back({.x = time, .y = 100 * value, .colorRole = colorRole, .id = number});
        if (error > 0) errorBars.emplace_back(time, 100 * (value - error), time, 100 * (value + error));
    }
};

QString formatVelocityChange(const VelocityChanges& changes, Index pair, Index period) {
    const StackPeriod& stackPeriod = changes.windowed->plan->periods[period];
    const QString date =
        stackPeriod.start
            ? widgets::toDisplayText(formatUtc(*stackPeriod.start)).left(19).remove("T00:00:00").replace('T', ' ')
            : widgets::formatDisplayNumber(stackPeriod.startSeconds, 10);
    const VelocityChange& change = changes.getPairRows(pair)[period];
    if (std::isnan(change.value)) return QObject::tr("%1: no stack").arg(date);
    const QString error = change.error > 0 ? QStringLiteral(" ± %1").arg(100 * change.error, 0, 'f', 3) : QString();
    return QObject::tr("%1: %2%3%, score %4")
        .arg(date, widgets::useUnicodeMinus(QString::number(100 * change.value, 'f', 3)), error,
             widgets::formatDisplayNumber(change.score, 2));
}

Overlay makeCodaOverlay(const VelocityChanges& changes, Index pair, Index period) {
    const WindowPlan& plan = *changes.windowed->plan;
    const auto makeSeries = [&](const QString& name, widgets::ColorRole colorRole, Range periods) {
        std::vector<double> values = computeAlignedMean(*changes.windowed, pair, periods);
        for (Index lag = plan.lags.begin; double& value : values) {
            if (!changes.options.codaLags.contains(std::abs(lag++))) value = NAN;
        }
        return widgets::SeriesLayer::Series::fromSamples(name, colorRole, Samples(std::move(values)),
                                                         plan.lags.begin / plan.getRate(), 1 / plan.getRate());
    };
    Overlay overlay =
        Overlay::create({}, makeSecondsAxis(QObject::tr("Lag"), plan.traces.front().rate),
                        widgets::Axis::makeLinear({}, QObject::tr("Stack")),
                        {makeSeries(QObject::tr("reference"), widgets::ColorRole::Kernel, changes.options.baseline),
                         makeSeries(QObject::tr("period"), widgets::ColorRole::Signal, {period, period + 1})});
    overlay.title = formatVelocityChange(changes, pair, period).section(": ", 0, 0);
    return overlay;
}

}  // namespace

void VelocityScene::update() {
    WindowedScene::update();
    if (!context().result.isComplete) return;
    const bool isFirstResult = !m_changes;
    m_changes = context().result.get<VelocityChanges>();
    if (!m_changes) return;
    const Index lastPeriod = std::ssize(m_changes->means) - 1;
    m_period = isFirstResult ? lastPeriod : std::min(m_period, lastPeriod);
}

double VelocityScene::getPeriodTime(Index period) const {
    const std::vector<StackPeriod>& periods = getOutput()->plan->periods;
    return getTimeCells().centre(periods[period].number - periods.front().number);
}

void VelocityScene::selectNearestPeriod(double time) {
    for (Index period = 0; period < std::ssize(m_changes->means); ++period) {
        if (std::abs(getPeriodTime(period) - time) < std::abs(getPeriodTime(m_period) - time)) m_period = period;
    }
}

void VelocityScene::addCodaWindow(widgets::Pane& pane) const {
    constexpr Index kMinLagCount = 8;
    const WindowPlan& plan = *getOutput()->plan;
    const double step = 1 / plan.getRate();
    const StretchOptions& options = m_changes->options;
    const Interval coda = context().document.parameters.interval("coda").value_or(
        Interval{widgets::roundToSignificantDigits(options.codaLags.begin * step, 6),
                 widgets::roundToSignificantDigits((options.codaLags.end - 1) * step, 6)});
    constexpr widgets::Extent kUnbounded = widgets::BoxLayer::kUnbounded;
    pane.addLayer(
        widgets::BoxLayer({{{kUnbounded.low, -coda.high}}, {{-coda.low, coda.low}}, {{coda.high, kUnbounded.high}}},
                          {tr("outside the coda"), widgets::ColorRole::SecondaryText, 0.2}));
    if (!context().edit) return;
    // A later end would raise the default maximum lag, and so repeat the correlation.
    const double maxEnd = (getMaxCodaLag(plan.options.maxLag, options.maxStretch) - 3) * step;
    for (const double sign : {-1, 1}) {
        for (const bool isStart : {true, false}) {
            const auto onDrag = [&context = context(), coda, step, maxEnd, sign, isStart](double lag) {
                const double value = std::max(std::min(widgets::roundToSignificantDigits(sign * lag),
                                                       widgets::roundToSignificantDigits(maxEnd, 6)),
                                              0.0);
                const Interval newCoda{isStart ? value : coda.low, isStart ? coda.high : value};
                if (newCoda.high - newCoda.low < kMinLagCount * step) return;
                context.edit(tr("Change the coda"),
                             [&](project::Document& document) { document.parameters.set("coda", newCoda); });
            };
            const double lag = isStart ? coda.low : coda.high;
            const QString label = sign > 0 ? widgets::formatDisplayNumber(lag, 6) + ' ' + pane.x.unit : QString();
            pane.handles.push_back({Qt::Vertical, sign * lag, label, widgets::ColorRole::Accent, onDrag});
        }
    }
}

widgets::Pane VelocityScene::makeVelocityPane() {
    const WindowPlan& plan = *getOutput()->plan;
    const bool showsMean = plan.pairs.size() > 1;
    VelocitySeries pairSeries;
    VelocitySeries meanSeries;
    for (Index period = 0; const VelocityChange& change : m_changes->getPairRows(getCurrentPair())) {
        const double time = getPeriodTime(period);
        const Index number = plan.periods[period].number;
        const MeanVelocityChange& mean = m_changes->means[period++];
        pairSeries.addPoint(time, number, change.value, change.error,
                            change.isAtEdge ? widgets::ColorRole::Rejected : widgets::ColorRole::Signal);
        if (showsMean) meanSeries.addPoint(time, number, mean.value, mean.error, widgets::ColorRole::Kernel);
    }
    const widgets::Extent limits{-100 * m_changes->options.maxStretch, 100 * m_changes->options.maxStretch};
    widgets::Extent range{-0.001, 0.001};
    for (const VelocitySeries* series : {&pairSeries, &meanSeries}) {
        for (const widgets::PlotMarker& marker : series->markers) range.include(marker.y);
        for (const QLineF& bar : series->errorBars)
            range.include(limits.clamp(bar.y1())), range.include(limits.clamp(bar.y2()));
    }
    m_velocityZoom->setLimits(limits.withPadding(0.5), 1e-4, range.withPadding(0.1));

    widgets::Pane pane{.name = tr("Velocity change"),
                       .x = makeTimeAxis(),
                       .y = widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_velocityZoom, tr("dv/v"), "%"),
                       .title = formatVelocityChange(*m_changes, getCurrentPair(), m_period),
                       .isStale = context().isStale};
    if (const Range baseline = m_changes->options.baseline; baseline.size() < std::ssize(plan.periods)) {
        const double halfPeriod = *plan.options.periodSeconds / 2;
        pane.addLayer(widgets::BoxLayer(
            {{{getPeriodTime(baseline.begin) - halfPeriod, getPeriodTime(baseline.end - 1) + halfPeriod}}},
            {tr("baseline"), widgets::ColorRole::SecondaryText, 0.12}));
    }
    const auto addSeries = [&](const QString& name, const VelocitySeries& series, widgets::ColorRole colorRole,
                               bool isConnected) {
        if (isConnected) pane.addLayer(widgets::SegmentLayer({}, series.connections, colorRole));
        pane.addLayer(widgets::SegmentLayer(tr("error of %1").arg(name), series.errorBars, colorRole));
        pane.addLayer(widgets::MarkerLayer(name, series.markers, widgets::MarkerLayer::Shape::Dot));
        if (showsMean) pane.legend.push_back({name, colorRole, !isConnected});
    };
    addSeries(tr("this pair"), pairSeries, widgets::ColorRole::Signal, !showsMean);
    if (showsMean) addSeries(tr("mean of all pairs"), meanSeries, widgets::ColorRole::Kernel, true);
    if (const double value = m_changes->getPairRows(getCurrentPair())[m_period].value; !std::isnan(value)) {
        pane.addLayer(widgets::MarkerLayer({},
                                           {{getPeriodTime(m_period), 100 * value, NAN, widgets::ColorRole::Accent}},
                                           widgets::MarkerLayer::Shape::Halo));
    }
    pane.onClick = [this](QPointF point, const widgets::Geometry&) { selectNearestPeriod(point.x()); };
    return pane;
}

widgets::Figure VelocityScene::buildFigure() {
    if (!m_changes) return buildPlaceholderFigure();
    widgets::Figure figure;
    widgets::Pane stacks = makeTimeLagPane(figure.tasks);
    stacks.title += tr(", windows of %1").arg(formatWindowLengths());
    stacks.onClick = [this](QPointF point, const widgets::Geometry&) { selectNearestPeriod(point.y()); };
    addCodaWindow(stacks);
    figure.addRow(std::move(stacks), 1.3);
    figure.addRow(makeVelocityPane());
    return figure;
}

widgets::Figure VelocityScene::buildCodaDetail() {
    if (!m_changes) return makeMessageFigure({});
    return m_coda.buildFigure(tr("Coda"), {m_changes, getCurrentPair(), m_period},
                              [changes = m_changes, pair = getCurrentPair(), period = m_period](const Job&) {
                                  return makeCodaOverlay(*changes, pair, period);
                              });
}

std::vector<Scene::DetailView> VelocityScene::listDetails() {
    return {
        {tr("Coda"), [this] { return buildCodaDetail(); }}, makeSectionDetail(), makeTracesDetail(), makeBandDetail()};
}

}  // namespace laglens::figures
