#include "app/figures/pairs_scene.h"

#include <numeric>

#include "widgets/layers/marker_layers.h"

namespace laglens::figures {
namespace {

constexpr std::size_t kMaxRowsSearchedForBest = 1 << 20;

/// The best lag of `second` against `first`, in either order. Nothing for an item with itself, for a pair with no
/// score, or if there were too many pairs to keep them all.
std::optional<PairLag> findPairLag(const PairsOutput& output, Index first, Index second) {
    const std::optional<Index> reference = output.options.reference;
    if (!output.allRows || first == second || (reference && first != *reference)) return {};
    const PairLag lag =
        reference ? (*output.allRows)[second - (second > first)].lag : output.getAllPairs().at(first, second);
    return std::isnan(lag.score) ? std::nullopt : std::optional(lag);
}

double getSampleInterval(const PairsOutput& output) { return 1 / output.items->rate.value_or(1); }

/// Returns the union of the lag ranges of `first` with all items.
Range computeLagRange(const PairsOutput& output, Index first, const Job& job) {
    const std::vector<PairItem>& items = output.weightedItems->items;
    const auto findMaxItem = [&](Index (*size)(const PairItem&)) -> Index {
        return std::ranges::max_element(items, {}, size) - items.begin();
    };
    const std::array extremeItems{
        findMaxItem([](const PairItem& item) { return item.windowSamples().size(); }),
        findMaxItem([](const PairItem& item) { return item.windowRange().begin; }),
        findMaxItem([](const PairItem& item) { return item.samples.size() - item.windowRange().begin; })};
    return computeWeightedCorrelations(*output.weightedItems, first, extremeItems, job).lags;
}

widgets::Surface makeCorrelationSurface(const Shared<PairsOutput>& output, Index first, const Job& job) {
    const Range lags = computeLagRange(*output, first, job);
    const std::vector<PairItem>& items = output->items->samples;
    const auto fill = [output, first, lags](Range columns, Range rows, float* values, const Job& tileJob) {
        std::vector<Index> secondItems(rows.size());
        std::iota(secondItems.begin(), secondItems.end(), rows.begin);
        const CorrelationFunctions functions =
            computeWeightedCorrelations(*output->weightedItems, first, secondItems, tileJob);
        const Range requestedLags{lags.begin + columns.begin, lags.begin + columns.end};
        const Range commonLags = requestedLags.intersection(functions.lags);
        for (Index row = 0; row < rows.size() && !commonLags.empty(); ++row) {
            std::copy_n(&functions.scores[row * functions.lags.size() + commonLags.begin - functions.lags.begin],
                        commonLags.size(), values + row * columns.size() + commonLags.begin - requestedLags.begin);
        }
    };
    const double step = getSampleInterval(*output) * getLagStep(output->options);
    return widgets::Surface(widgets::Surface::Source::fromFillFunction(
                                widgets::UniformCells::fromCentres(lags.begin * step, step, lags.size()),
                                widgets::UniformCells::fromCentres(0, 1, std::ssize(items)), fill))
        .withComputedOverview(job);
}

std::shared_ptr<const widgets::Surface> makePairMatrixSurface(const Shared<PairsOutput>& output,
                                                              float (*getValue)(const PairLag&, double step),
                                                              float diagonal, const Job& job) {
    const auto valueAt = [=](Index row, Index column) {
        const std::optional<PairLag> lag = findPairLag(*output, row, column);
        return lag ? getValue(*lag, getSampleInterval(*output)) : row == column ? diagonal : NAN;
    };
    return std::make_shared<const widgets::Surface>(makeMatrixSurface(std::ssize(output->items->names), valueAt, job));
}

}  // namespace

void PairsScene::update() {
    if (!context().result.isComplete) return;
    const bool isFirstResult = !m_output;
    m_output = context().result.get<PairsOutput>();
    setItems(m_output->items, {});
    if (isFirstResult) {
        const auto rows = std::span(*m_output->rows).first(std::min(m_output->rows->size(), kMaxRowsSearchedForBest));
        const auto getMagnitude = [](const PairRow& row) {
            return std::isnan(row.lag.score) ? -1 : std::abs(row.lag.score);
        };
        setCurrentRow(std::ranges::max_element(rows, {}, getMagnitude) - rows.begin(), 0);
    }
    const Index reference = m_output->options.reference.value_or(firstItem());
    setPair(reference, secondItem() != reference ? secondItem() : reference == 0 ? 1 : 0);
}

void PairsScene::selectItem(Index item) {
    if (m_output->options.reference) return selectPair(firstItem(), item);
    ItemScene::selectItem(item);
}

void PairsScene::setCurrentRow(Index row, Index) {
    if (m_output && row < std::ssize(*m_output->rows))
        selectPair((*m_output->rows)[row].first, (*m_output->rows)[row].second);
}

std::optional<Index> PairsScene::currentRow() const {
    if (!m_output) return {};
    const std::vector<PairRow>& rows = *m_output->rows;
    const auto it = std::ranges::find_if(rows, [a = firstItem(), b = secondItem()](const PairRow& row) {
        return (row.first == a && row.second == b) || (row.first == b && row.second == a);
    });
    return it == rows.end() ? std::nullopt : std::optional<Index>(it - rows.begin());
}

std::optional<PairLag> PairsScene::getCurrentLag() const {
    if (m_output->allRows) return findPairLag(*m_output, firstItem(), secondItem());
    const std::optional<Index> row = currentRow();
    return row && (*m_output->rows)[*row].first == firstItem() ? std::optional((*m_output->rows)[*row].lag)
                                                               : std::nullopt;
}

widgets::Figure::Row PairsScene::makeMatricesRow(widgets::RenderTasks& tasks) {
    const auto matrices = m_matrices.get(tasks, {pairRowsCacheKey()}, [output = m_output](const Job& job) {
        return PairMatrices{
            makePairMatrixSurface(
                output, [](const PairLag& lag, double) { return lag.score; }, 1, job),
            makePairMatrixSurface(
                output, [](const PairLag& lag, double step) -> float { return (lag.lag + lag.offset) * step; }, 0,
                job)};
    });
    const PairMatrices displayedMatrices = matrices ? *matrices : PairMatrices();
    widgets::Pane lags = makeMatrixPane(
        tr("Lag of the column after the row"), displayedMatrices.lags,
        widgets::ColorScale::create(Polarity::Both, displayedMatrices.lags ? displayedMatrices.lags->maxMagnitude() : 1,
                                    m_lagColorZoom, tr("Lag"), makeSecondsAxis({}, items()->rate).unit));
    lags.y.labelled = false;
    return {{makeMatrixPane(tr("Best score"), displayedMatrices.scores,
                            widgets::ColorScale::create(m_output->options.polarity, 1, m_scoreColorZoom, tr("Score"))),
             lags},
            1.3};
}

widgets::Pane PairsScene::makeAllCorrelationsPane(widgets::RenderTasks& tasks) {
    const auto functions = m_functions.get(
        tasks, {pairRowsCacheKey(), firstItem()},
        [output = m_output, item = firstItem()](const Job& job) { return makeCorrelationSurface(output, item, job); });
    if (functions && functions->x().count > 0) m_lagZoom->setLimits(functions->x().extent(), 8 * functions->x().step);
    widgets::Pane pane{.name = tr("Correlation functions"),
                       .x = makeSecondsAxis(tr("Lag"), items()->rate, m_lagZoom),
                       .y = makeOrderedItemAxis(m_secondItemZoom),
                       .title = tr("Each against %1").arg(getItemName(firstItem())),
                       .isStale = context().isStale};
    pane.y.currentItem = secondItem();
    double maxMagnitude = 0;
    std::vector<widgets::PlotMarker> best;
    std::vector<widgets::PlotMarker> halo;
    for (Index item = 0; item < itemCount(); ++item) {
        const std::optional<PairLag> lag = findPairLag(*m_output, firstItem(), item);
        if (!lag) continue;
        maxMagnitude = std::max<double>(maxMagnitude, std::abs(lag->score));
        (item == secondItem() ? halo : best)
            .push_back({lag->lag * getSampleInterval(*m_output), static_cast<double>(item), lag->score});
    }
    widgets::addHeatMap(
        pane, functions ? *functions : widgets::Surface({}),
        widgets::ColorScale::create(Polarity::Both, roundScoreLimit(maxMagnitude), m_functionColorZoom, tr("Score")));
    pane.addLayer(widgets::MarkerLayer(tr("best lag"), std::move(best), widgets::MarkerLayer::Shape::Ring));
    pane.addLayer(widgets::MarkerLayer(tr("best lag"), std::move(halo), widgets::MarkerLayer::Shape::Halo));
    pane.onClick = [this](QPointF point, const widgets::Geometry&) {
        selectPair(firstItem(), roundToItemIndex(point.y(), itemCount()));
    };
    return pane;
}

widgets::Pane PairsScene::makeCurrentCorrelationPane() const {
    widgets::Pane pane{.name = tr("Correlation function"),
                       .x = makeSecondsAxis(tr("Lag"), items()->rate, m_lagZoom),
                       .y = widgets::Axis::makeLinear({-1.1, 1.1}, tr("Score")),
                       .title = tr("%1 against %2").arg(getItemName(secondItem()), getItemName(firstItem())),
                       .isStale = context().isStale};
    if (const auto functions = m_functions.currentValue())
        pane.addLayer(widgets::SurfaceRowLayer(*functions, secondItem(), {tr("score"), widgets::ColorRole::Score}));
    if (const std::optional<PairLag> lag = getCurrentLag()) {
        const double step = getSampleInterval(*m_output);
        pane.y.range = widgets::Extent{-std::abs(lag->score), std::abs(lag->score)}.withPadding(
            m_output->options.polarity == Polarity::Both ? 0.1 : 0.25);
        pane.addLayer(widgets::MarkerLayer(tr("best"), {{lag->lag * step, lag->score, NAN, widgets::ColorRole::Kernel}},
                                           widgets::MarkerLayer::Shape::Dot));
        pane.addLayer(widgets::MarkerLayer(
            tr("runner-up"), {{lag->runnerUpLag * step, lag->runnerUpScore, NAN, widgets::ColorRole::Rejected}},
            widgets::MarkerLayer::Shape::Dot));
    }
    return pane;
}

widgets::Figure PairsScene::buildFigure() {
    if (!m_output) return buildPlaceholderFigure();
    widgets::Figure figure;
    if (m_output->options.reference || !m_output->allRows) {
        figure.addRow(makeAllCorrelationsPane(figure.tasks), 2);
        figure.rows.back().panes[0].x.labelled = false;
        figure.addRow(makeCurrentCorrelationPane());
    } else {
        figure.rows.push_back(makeMatricesRow(figure.tasks));
        figure.rows.push_back({{makeAllCorrelationsPane(figure.tasks), makeCurrentCorrelationPane()}});
    }
    return figure;
}

widgets::Figure PairsScene::buildAlignedDetail() {
    if (!m_output) return makeMessageFigure({});
    const std::optional<PairLag> lag = getCurrentLag();
    if (!lag)
        return makeMessageFigure(m_output->allRows && firstItem() != secondItem()
                                     ? tr("This pair has no score.")
                                     : tr("Select a pair in the table or the plots."));
    const QString title = tr("Score %1, lag %2 samples")
                              .arg(widgets::formatDisplayNumber(lag->score, 3))
                              .arg(widgets::formatDisplayNumber(
                                  std::round((lag->lag + static_cast<double>(lag->offset)) * 100) / 100 + 0.0, 12)) +
                          (lag->isAtEdge ? tr(", at the edge") : QString());
    if (m_output->options.spectrogram) {
        widgets::Figure figure;
        const auto spectrograms = m_spectrograms.get(
            figure.tasks, {pairRowsCacheKey(), firstItem(), secondItem()},
            [items = items(), a = firstItem(), b = secondItem(), lag, title](const Job& job) {
                return computePairSpectrograms(*items, a, b, lag->lag + std::lround(lag->offset), title, job);
            });
        if (!spectrograms) return makeMessageFigure({}, figure.tasks);
        figure.rows.push_back(spectrograms->makeFigureRow());
        return figure;
    }
    return m_overlay.buildFigure(tr("Aligned"), {pairRowsCacheKey(), firstItem(), secondItem()},
                                 [items = items(), a = firstItem(), b = secondItem(), lag, title](const Job&) {
                                     return makeAlignedOverlay(*items, a, b, lag->lag, lag->score, title);
                                 });
}

std::vector<Scene::DetailView> PairsScene::listDetails() {
    return {{tr("Aligned"), [this] { return buildAlignedDetail(); }}, makeTracesDetail(), makeBandDetail()};
}

}  // namespace laglens::figures
