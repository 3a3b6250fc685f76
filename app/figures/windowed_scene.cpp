#include "app/figures/windowed_scene.h"

#include "compute/analyses/windowed/stage/windowed_table.h"
#include "compute/analyses/windowed/windowed.h"
#include "widgets/layers/heat_map_layer.h"

namespace laglens::figures {
namespace {

Overlay makeFoldedStackOverlay(const WindowedPairs& output, Index pair) {
    const WindowPlan& plan = *output.plan;
    const double delay = output.overall.infos[pair].delay;
    const std::vector<double> stack = output.overall.means.row(pair).toDoubles();
    const Index zero = -plan.lags.begin;
    const Samples positiveLags(std::vector(stack.begin() + zero, stack.end()));
    const Samples negativeLags(std::vector(stack.rend() - zero - 1, stack.rend()));
    const double step = 1 / plan.getRate();
    return Overlay::create(QObject::tr("The stack, folded"),
                           makeSecondsAxis(QObject::tr("Absolute lag"), plan.traces.front().rate),
                           widgets::Axis::makeLinear({}, QObject::tr("Stack")),
                           {widgets::SeriesLayer::Series::fromSamples(
                                QObject::tr("positive"), widgets::ColorRole::Signal, positiveLags, delay, step),
                            widgets::SeriesLayer::Series::fromSamples(
                                QObject::tr("negative"), widgets::ColorRole::Kernel, negativeLags, -delay, step)});
}

/// `functions` has a float32 row for each of the ascending `cellIndices` of `times`. The other cells are NaN.
widgets::Surface makeSparseSurface(const Samples& functions, std::vector<Index> cellIndices, widgets::UniformCells lags,
                                   widgets::UniformCells times, const Job& job) {
    if (functions.empty() || std::ssize(cellIndices) == times.count)
        return widgets::Surface::fromGrid(widgets::Grid::create(lags, times, functions));
    const auto fill = [functions, rows = std::move(cellIndices), lags](Range columns, Range cells, float* values,
                                                                       const Job&) {
        const auto* scores = static_cast<const float*>(functions.data());
        for (auto row = std::ranges::lower_bound(rows, cells.begin); row != rows.end() && *row < cells.end; ++row) {
            std::copy_n(&scores[(row - rows.begin()) * lags.count + columns.begin], columns.size(),
                        values + (*row - cells.begin) * columns.size());
        }
    };
    return widgets::Surface(widgets::Surface::Source::fromFillFunction(lags, times, fill)).withComputedOverview(job);
}

widgets::Surface makeTimeLagSurface(const WindowedPairs& output, Index pair, widgets::UniformCells lags,
                                    widgets::UniformCells times, const Job& job) {
    const WindowPlan& plan = *output.plan;
    if (!plan.options.periodSeconds) {
        const Samples functions(plan.isSurfaceAvailable() ? computeWindowSurfaces(plan, {pair, pair + 1}, job)
                                                          : std::vector<float>());
        return makeSparseSurface(functions, plan.surfaceRows, lags, times, job);
    }
    std::vector<Samples> stacks;
    std::vector<Index> cellIndices;
    for (const StackPeriod& period : plan.periods) {
        stacks.push_back(output.loadStack(output.getStackIndex(std::ssize(stacks), pair)));
        cellIndices.push_back(period.number - plan.periods.front().number);
    }
    return makeSparseSurface(Samples::concatenate(stacks), std::move(cellIndices), lags, times, job);
}

}  // namespace

void WindowedScene::update() {
    if (!context().result.isComplete) return;
    m_output = findWindowedPairs(context().result);
    setCurrentRow(m_pair, 0);
}

void WindowedScene::setCurrentRow(Index row, Index) {
    if (m_output) m_pair = roundToItemIndex(row, std::ssize(m_output->plan->pairs));
}

void WindowedScene::updateSelectionFromContext() {
    // The last two traces that were picked from the list make the pair. In a gather, the last one does.
    Index otherTrace = std::exchange(m_lastSelectedTrace, context().currentTrace);
    if (!m_output || otherTrace == m_lastSelectedTrace) return;
    const WindowPlan& plan = *m_output->plan;
    otherTrace = plan.options.reference.value_or(otherTrace);
    const auto pair = std::ranges::find_if(plan.pairs, [&](const WindowedPair& candidate) {
        return std::minmax(candidate.first, candidate.second) == std::minmax(otherTrace, m_lastSelectedTrace);
    });
    if (pair != plan.pairs.end()) m_pair = pair - plan.pairs.begin();
}

bool WindowedScene::isGather() const {
    return m_output && m_output->plan->options.reference && m_output->plan->pairs.size() > 1;
}

widgets::UniformCells WindowedScene::getLagCells() const {
    const WindowPlan& plan = *m_output->plan;
    const double step = 1 / plan.getRate();
    return widgets::UniformCells::fromCentres(plan.lags.begin * step + m_output->overall.infos[m_pair].delay, step,
                                              plan.lags.size());
}

widgets::UniformCells WindowedScene::getTimeCells() const {
    const WindowPlan& plan = *m_output->plan;
    const Trace& trace = plan.traces.front();
    if (const std::optional<double> seconds = plan.options.periodSeconds) {
        return {timeline().getStartTime(trace) + plan.periods.front().startSeconds, *seconds,
                plan.periods.back().number - plan.periods.front().number + 1};
    }
    return widgets::UniformCells::fromExtent(
        timeline().mapPositionsToTimes(trace, {plan.begin, plan.begin + plan.windowCount * plan.options.step}),
        plan.windowCount);
}

widgets::Axis WindowedScene::makeTimeAxis() const {
    const widgets::UniformCells times = getTimeCells();
    m_timeZoom->setLimits(times.extent().withPadding(0), times.step);
    widgets::Axis axis = timeline().makeAxis();
    axis.range = m_timeZoom->visibleRange();
    axis.zoom = m_timeZoom;
    return axis;
}

widgets::Axis WindowedScene::makeLagAxis() const {
    const widgets::UniformCells lags = getLagCells();
    m_lagZoom->setLimits(lags.extent(), 8 * lags.step);
    return makeSecondsAxis(tr("Lag"), m_output->plan->traces.front().rate, m_lagZoom);
}

QString WindowedScene::formatWindowLengths() const {
    const WindowPlan& plan = *m_output->plan;
    return (plan.traces.front().rate ? tr("%1 s every %2 s") : tr("%1 samples every %2"))
        .arg(widgets::formatDisplayNumber(plan.options.length / plan.getRate(), 7),
             widgets::formatDisplayNumber(plan.options.step / plan.getRate(), 7));
}

widgets::Pane WindowedScene::makeTimeLagPane(widgets::RenderTasks& tasks) {
    const WindowPlan& plan = *m_output->plan;
    const WindowedPair& pair = plan.pairs[m_pair];
    widgets::Pane pane{.name = tr("Windows"),
                       .x = makeLagAxis(),
                       .y = makeTimeAxis(),
                       .title = tr("%1 against %2")
                                    .arg(widgets::toDisplayText(plan.traces[pair.second].name),
                                         widgets::toDisplayText(plan.traces[pair.first].name)),
                       .isStale = context().isStale};
    pane.y.reversed = true;
    if (!plan.options.periodSeconds && !plan.isSurfaceAvailable())
        pane.message = tr("There are too many windows to show. Set a stack length.");
    const auto surface =
        m_timeLagSurface.get(tasks, {m_output, m_pair},
                             [output = m_output, index = m_pair, lags = getLagCells(), times = getTimeCells()](
                                 const Job& job) { return makeTimeLagSurface(*output, index, lags, times, job); });
    if (surface) {
        widgets::addHeatMap(
            pane, *surface,
            widgets::ColorScale::create(Polarity::Both, surface->maxMagnitude(), m_colorZoom, tr("Score")));
    }
    return pane;
}

widgets::Pane WindowedScene::makeSectionPane(widgets::RenderTasks& tasks) {
    widgets::Pane pane =
        m_section.makePane(tasks, m_output, m_pair, makeLagAxis(), [this](Index pair) { setCurrentRow(pair, 0); });
    pane.isStale = context().isStale;
    return pane;
}

widgets::Pane WindowedScene::makeStackPane(widgets::RenderTasks& tasks) {
    const WindowPlan& plan = *m_output->plan;
    const QString windowCount =
        widgets::formatDisplayCount(m_output->overall.infos[m_pair].windowCount, tr("window"), tr("windows"));
    widgets::Pane pane{.name = tr("Stack"),
                       .x = makeLagAxis(),
                       .y = widgets::Axis::makeLinear({-1, 1}, tr("Stack")),
                       .title = tr("Mean of %1 of %2").arg(windowCount, formatWindowLengths()),
                       .isStale = context().isStale};
    if (isGather())
        pane.title += tr(", at %1").arg(widgets::toDisplayText(plan.traces[plan.pairs[m_pair].second].name));
    const auto surface = m_stackSurface.get(
        tasks, {m_output, m_pair}, [stack = m_output->overall.means.row(m_pair), lags = getLagCells()](const Job&) {
            return widgets::Surface::fromGrid(widgets::Grid::create(lags, {-0.5, 1, 1}, stack));
        });
    if (!surface) return pane;
    pane.y.range = widgets::Extent{-surface->maxMagnitude(), surface->maxMagnitude()}.withPadding(0.08);
    pane.addLayer(widgets::SurfaceRowLayer(*surface, 0, {tr("stack")}));
    return pane;
}

widgets::Figure WindowedScene::buildFigure() {
    if (!m_output) return buildPlaceholderFigure();
    widgets::Figure figure;
    widgets::Figure::Row row{.stretch = 3};
    if (m_output->plan->pairs.size() > 1) row.panes.push_back(makeSectionPane(figure.tasks));
    if (!isGather()) row.panes.push_back(makeTimeLagPane(figure.tasks));
    if (row.panes.size() == 1) row.panes.front().x.labelled = false;
    figure.rows.push_back(std::move(row));
    figure.addRow(makeStackPane(figure.tasks));
    return figure;
}

widgets::Figure WindowedScene::buildFoldedDetail() {
    if (!m_output) return makeMessageFigure({});
    return m_folded.buildFigure(tr("Both sides"), {m_output, m_pair}, [output = m_output, pair = m_pair](const Job&) {
        return makeFoldedStackOverlay(*output, pair);
    });
}

Scene::DetailView WindowedScene::makePaneDetail(const QString& name,
                                                widgets::Pane (WindowedScene::*makePane)(widgets::RenderTasks&)) {
    return {name, [this, makePane] {
                if (!m_output) return makeMessageFigure({});
                widgets::Figure figure;
                figure.addRow((this->*makePane)(figure.tasks));
                return figure;
            }};
}

std::vector<Scene::DetailView> WindowedScene::listDetails() {
    std::vector<DetailView> details{
        {tr("Both sides"), [this] { return buildFoldedDetail(); }}, makeTracesDetail(), makeBandDetail()};
    if (isGather()) details.push_back(makePaneDetail(tr("Windows"), &WindowedScene::makeTimeLagPane));
    return details;
}

}  // namespace laglens::figures
