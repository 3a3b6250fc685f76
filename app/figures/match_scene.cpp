#include "app/figures/match_scene.h"

#include "widgets/layers/heat_map_layer.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {
namespace {

constexpr Index kMaxPlottedRanks = 50;

QString getEntryName(const MatchOutput& output, Index entry) {
    return widgets::toDisplayText((*output.entries)[entry].name);
}

}  // namespace

void MatchScene::update() {
    const project::Result& result = context().result;
    if (!result.isComplete) return;
    m_output = result.get<MatchOutput>();
    m_queries = result.traces;
    m_phaseZoom->setLimits({-0.5, m_output->library.length - 0.5}, 4);
    m_query = -1;
    updateSelectionFromContext();
}

Range MatchScene::findQueryRows() const {
    const auto findFirstRow = [&rows = m_output->rows](Index query) {
        return std::ranges::lower_bound(rows, query, {}, &MatchOutput::Row::query) - rows.begin();
    };
    return {findFirstRow(m_query), findFirstRow(m_query + 1)};
}

void MatchScene::updateSelectionFromContext() {
    if (!m_output) return;
    if (m_query == context().currentTrace) return m_entryZoom->ensureItemVisible(context().currentEntry);
    m_query = roundToItemIndex(context().currentTrace, m_output->queries.count());
    const Range rows = findQueryRows();
    context().currentEntry = rows.empty() ? 0 : m_output->rows[rows.begin].hit.entry;
}

void MatchScene::setCurrentRow(Index row, Index) {
    if (!m_output || row >= std::ssize(m_output->rows)) return;
    m_query = m_output->rows[row].query;
    context().currentEntry = m_output->rows[row].hit.entry;
    context().currentTrace = roundToItemIndex(m_query, std::ssize(*context().result.traces));
    m_entryZoom->ensureItemVisible(context().currentEntry);
}

std::optional<Index> MatchScene::currentRow() const {
    const Range rows = m_output ? findQueryRows() : Range();
    for (Index row = rows.begin; row < rows.end; ++row) {
        if (m_output->rows[row].hit.entry == context().currentEntry) return row;
    }
    return {};
}

widgets::Axis MatchScene::makePhaseAxis() const {
    return widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_phaseZoom, tr("Shift"), tr("samples"));
}

widgets::Pane MatchScene::makeSurfacePane(widgets::RenderTasks& tasks) {
    const Index count = m_output->library.count();
    widgets::Pane pane{.name = tr("Surface"),
                       .x = makePhaseAxis().withoutLabels(),
                       .y = makeItemAxis(m_entryZoom, count, tr("Entry"),
                                         [output = m_output](Index entry) { return getEntryName(*output, entry); }),
                       .title = tr("%1 against the library").arg(widgets::toDisplayText((*m_queries)[m_query].name))};
    pane.y.currentItem = context().currentEntry;
    const Samples query = m_output->queries.loadRow(m_query);
    const Rows library = m_output->library.load();
    const auto surface =
        m_surface.get(tasks, {query.owner(), library.samples.owner(), m_query}, [query, library](const Job& job) {
            const auto fill = [query, library](Range shifts, Range entries, float* values, const Job& tileJob) {
                const std::vector<float> scores = computeMatchScores(query, library.slice(entries), tileJob);
                for (Index entry = 0; entry < entries.size(); ++entry) {
                    std::copy_n(&scores[entry * library.length + shifts.begin], shifts.size(),
                                values + entry * shifts.size());
                }
            };
            return widgets::Surface(widgets::Surface::Source::fromFillFunction(
                                        widgets::UniformCells::fromCentres(0, 1, library.length),
                                        widgets::UniformCells::fromCentres(0, 1, library.count()), fill))
                .withComputedOverview(job);
        });
    widgets::ColorScale scale = widgets::ColorScale::create(Polarity::Both, 1, m_colorZoom, tr("Score"));
    scale.polarity = Polarity::Positive;
    widgets::addHeatMap(pane, surface ? *surface : widgets::Surface({}), scale);
    pane.isStale = context().isStale || m_surface.isStale();

    std::vector<widgets::PlotMarker> markers;
    std::vector<widgets::PlotMarker> halo;
    const Range rows = findQueryRows();
    for (Index row = rows.begin; row < rows.end; ++row) {
        const MatchHit& hit = m_output->rows[row].hit;
        (hit.entry == context().currentEntry ? halo : markers)
            .push_back({static_cast<double>(hit.shift), static_cast<double>(hit.entry), hit.score,
                        widgets::ColorRole::Text, row});
    }
    const widgets::MarkerLayer hits(tr("match"), std::move(markers), widgets::MarkerLayer::Shape::Ring);
    pane.addLayer(hits);
    pane.addLayer(widgets::MarkerLayer(tr("match"), std::move(halo), widgets::MarkerLayer::Shape::Halo));
    pane.onClick = [this, hits, count](QPointF point, const widgets::Geometry& geometry) {
        const widgets::PlotMarker* marker = hits.findNearest(point, geometry);
        context().currentEntry = roundToItemIndex(marker ? marker->y : point.y(), count);
    };
    return pane;
}

widgets::Figure MatchScene::buildFigure() {
    if (!m_output) return buildPlaceholderFigure();
    widgets::Figure figure;
    figure.addRow(makeSurfacePane(figure.tasks), 3);
    widgets::Pane scores{.name = tr("Score"),
                         .x = makePhaseAxis(),
                         .y = widgets::Axis::makeLinear({-1.1, 1.1}, tr("Score")),
                         .legend = {{getEntryName(*m_output, context().currentEntry), widgets::ColorRole::Score}},
                         .isStale = context().isStale};
    if (const auto surface = m_surface.currentValue())
        scores.addLayer(
            widgets::SurfaceRowLayer(*surface, context().currentEntry, {tr("score"), widgets::ColorRole::Score}));
    figure.addRow(std::move(scores));
    return figure;
}

widgets::Figure MatchScene::buildOverlayDetail() {
    if (!m_output) return makeMessageFigure({});
    const QString queryName = widgets::toDisplayText((*m_queries)[m_query].name);
    return m_overlay.buildFigure(
        tr("Overlay"), {m_output, m_query, context().currentEntry},
        [output = m_output, index = m_query, entry = context().currentEntry, queryName](const Job& job) {
            const Samples query = output->queries.loadRow(index);
            const std::vector<MatchHit> hits =
                matchCircularly({query, query.size()}, output->library.slice({entry, entry + 1}), 1, job).front();
            const MatchHit hit = hits.empty() ? MatchHit{0, 0, NAN} : hits.front();
            std::vector<double> values = output->library.loadRow(entry).toDoubles();
            std::rotate(values.begin(), values.begin() + hit.shift, values.end());
            const Samples shifted(std::move(values));
            const LinearFit fit = LinearFit::compute(query, shifted);
            const double step = 1.0 / query.size();
            return Overlay::create(
                tr("Score %1, shift %2").arg(widgets::formatDisplayNumber(hit.score)).arg(hit.shift),
                widgets::Axis::makeLinear({}, tr("Phase"), tr("cycles")), widgets::Axis::makeLinear({}, tr("Value")),
                {widgets::SeriesLayer::Series::fromSamples(queryName, widgets::ColorRole::Signal, query, 0, step),
                 widgets::SeriesLayer::Series::fromSamples(getEntryName(*output, entry), widgets::ColorRole::Kernel,
                                                           shifted, 0, step, fit.gain, fit.offset)});
        });
}

widgets::Figure MatchScene::buildRankingDetail() {
    if (!m_output) return makeMessageFigure({});
    widgets::Figure figure;
    const Samples query = m_output->queries.loadRow(m_query);
    const Rows library = m_output->library.load();
    const auto hits = m_ranking.get(
        figure.tasks, {query.owner(), library.samples.owner(), m_query}, [query, library](const Job& job) {
            return matchCircularly({query, query.size()}, library, kMaxPlottedRanks, job).front();
        });
    if (!hits || m_ranking.isStale()) return makeMessageFigure({}, figure.tasks);
    std::vector<widgets::PlotMarker> markers;
    widgets::Extent scores = widgets::Extent::makeEmpty();
    for (const MatchHit& hit : *hits) {
        markers.push_back(
            {markers.size() + 1.0, hit.score, NAN,
             hit.entry == context().currentEntry ? widgets::ColorRole::Kernel : widgets::ColorRole::Signal});
        scores.include(hit.score);
    }
    widgets::Pane pane{.name = tr("Ranking"),
                       .x = {widgets::Axis::Kind::Categorical, {0.5, markers.size() + 0.5}, tr("Rank")},
                       .y = widgets::Axis::makeLinear(scores.withPadding(0.08), tr("Score")),
                       .title = tr("The best entries for %1").arg(widgets::toDisplayText((*m_queries)[m_query].name))};
    pane.addLayer(widgets::MarkerLayer(tr("score"), std::move(markers), widgets::MarkerLayer::Shape::Dot));
    pane.onClick = [this, hits](QPointF point, const widgets::Geometry&) {
        if (!hits->empty()) context().currentEntry = (*hits)[roundToItemIndex(point.x() - 1, std::ssize(*hits))].entry;
    };
    figure.addRow(std::move(pane));
    return figure;
}

std::vector<Scene::DetailView> MatchScene::listDetails() {
    return {{tr("Overlay"), [this] { return buildOverlayDetail(); }},
            {tr("Ranking"), [this] { return buildRankingDetail(); }},
            makeTracesDetail()};
}

}  // namespace laglens::figures
