#include "app/figures/detection_markers.h"
#include "app/figures/match_images.h"
#include "app/figures/scan_scene.h"
#include "compute/backend/device_samples.h"

namespace laglens::figures {

widgets::Figure ScanScene::buildMatchDetail() {
    if (!m_currentRow)
        return makeMessageFigure(m_completeResult ? tr("This kernel has no match on this trace.")
                                                  : tr("The current match will be drawn here, with its kernel."));
    const Index kernel = m_completeResult->get<ScanOutput>()->detections[*m_currentRow].kernel;
    if (isArrayKernel(m_completeResult->kernels->dictionary[kernel])) {
        if (!m_matchImages) m_matchImages = std::make_shared<MatchImagesPlot>();
        return m_matchImages->buildFigure(context(), *m_completeResult, *m_currentRow);
    }
    if (ChannelLanesPlot::appliesTo(*m_completeResult, *m_currentRow))
        return m_channelLanes.buildFigure(context(), *m_completeResult, *m_currentRow);
    const Detection match = m_completeResult->get<ScanOutput>()->detections[*m_currentRow];
    const TraceScan& scan =
        m_completeResult->get<ScanOutput>()->scans[getScanIndex(*m_completeResult->get<ScanOutput>(), *m_currentRow)];
    // The previous match is displayed while this one loads. For traces in memory, dimming it would only flicker.
    const bool isLazilyLoaded = needsReading(*m_completeResult->traces);
    if (scan.input->signal.kind() != Signal::Kind::Spectrogram) {
        widgets::Figure figure = m_overlay.buildFigure(
            tr("Match"),
            {m_completeResult->traces, m_completeResult->kernels, scan.overview, match.kernel, match.peak.position},
            [result = *m_completeResult, row = *m_currentRow](const Job&) { return makeMatchOverlay(result, row); });
        figure.rows[0].panes[0].isStale = isLazilyLoaded && m_overlay.isStale();
        return figure;
    }
    widgets::Figure figure;
    const auto spectrograms =
        m_spectrograms.get(figure.tasks, {m_completeResult->kernels, scan.overview, match.kernel, match.peak.position},
                           [result = *m_completeResult, row = *m_currentRow](const Job& job) {
                               return MatchSpectrograms::compute(result, row, job);
                           });
    if (!spectrograms) return makeMessageFigure({}, figure.tasks);
    figure.rows.push_back(spectrograms->makeFigureRow());
    for (widgets::Pane& pane : figure.rows[0].panes) pane.isStale = isLazilyLoaded && m_spectrograms.isStale();
    return figure;
}

std::vector<double> ScanScene::listTraceStarts() const {
    std::vector<double> starts;
    starts.reserve(m_completeResult->traces->size());
    for (const Trace& trace : *m_completeResult->traces) starts.push_back(timeline().getSampleCells(trace).centre(0));
    return starts;
}

widgets::Figure ScanScene::buildMagnitudeDetail() {
    widgets::Figure figure;
    const widgets::Axis time = timeline().makeAxis();
    const auto magnitudes = m_magnitudes.get(figure.tasks, {m_completeResult->get<ScanOutput>(), time.kind},
                                             [result = *m_completeResult, starts = listTraceStarts()](const Job&) {
                                                 return EventMagnitudes::compute(result, starts);
                                             });
    if (!magnitudes) return makeMessageFigure({}, figure.tasks);
    if (magnitudes->events->empty())
        return makeMessageFigure(tr("No event has a magnitude. That takes a pick, and a template with a magnitude."),
                                 figure.tasks);
    const auto selectRow = [this](Index row) {
        if (!m_magnitudes.isStale()) setCurrentRow(row, 0);
    };
    const std::optional<Index> highlightedRow = context().edit && !m_magnitudes.isStale() ? m_currentRow : std::nullopt;
    figure.rows.push_back(
        {{magnitudes->makeTimePane(time, highlightedRow, selectRow), magnitudes->makeDistributionPane()}});
    return figure;
}

widgets::Figure ScanScene::buildOverTimeDetail() {
    if (!m_completeResult) return makeMessageFigure({});
    widgets::Axis time = timeline().makeAxis();
    time.range = timeline().zoom()->limits();
    return m_overTime.buildFigure(tr("Over time"), {m_completeResult->get<ScanOutput>(), time.kind},
                                  [result = *m_completeResult, time, starts = listTraceStarts()](const Job&) {
                                      return makeCumulativeCountOverlay(result, time, starts);
                                  });
}

widgets::Figure ScanScene::buildPerKernelDetail() {
    if (!m_completeHeatMap) return makeMessageFigure({});
    const widgets::UniformCells positions = getPositionCells(m_completeHeatMap->scanInput(), timeline());
    const Shared<std::vector<Index>> kernelIndices = m_completeHeatMap->scanInput().kernelIndices;
    const Shared<KernelSet> kernels = m_completeHeatMap->result.kernels;
    std::vector<widgets::PlotMarker> lags;
    std::vector<widgets::PlotMarker> scores;
    widgets::Extent range{
        0, m_completeHeatMap->scan().surface.score == Score::Pearson ? m_completeHeatMap->getScoreRange() : 0.0};
    for (double kernel = 0; const Index dictionaryIndex : *kernelIndices) {
        const TraceScan::KernelSummary& kernelResult = m_completeHeatMap->scan().kernels[dictionaryIndex];
        const widgets::ColorRole colorRole =
            kernelResult.matchCount > 0 ? widgets::ColorRole::Signal : widgets::ColorRole::Rejected;
        if (kernelResult.bestPeak) {
            lags.push_back(
                {positions.centre(kernelResult.bestPeak->position), kernel, kernelResult.bestPeak->score, colorRole});
            scores.push_back({kernelResult.bestPeak->score, kernel, NAN, colorRole});
            range.include(kernelResult.bestPeak->score);
        }
        ++kernel;
    }
    widgets::Pane lagPane{.name = tr("Best lag"), .x = timeline().makeAxis(), .y = makeKernelAxis(*m_completeHeatMap)};
    lagPane.y.name.clear();
    lagPane.x.range = timeline().zoom()->limits();
    lagPane.x.zoom = nullptr;
    lagPane.x.name = tr("Best lag");
    if (lagPane.x.kind == widgets::Axis::Kind::Utc) lagPane.x.kind = widgets::Axis::Kind::Elapsed;
    lagPane.addLayer(widgets::MarkerLayer(tr("best lag"), std::move(lags), widgets::MarkerLayer::Shape::Dot));
    widgets::Pane scorePane{.name = tr("Best score"),
                            .x = widgets::Axis::makeLinear(range.withPadding(0.06), tr("Best score")),
                            .y = lagPane.y.withoutLabels()};
    scorePane.addLayer(widgets::MarkerLayer(tr("best score"), std::move(scores), widgets::MarkerLayer::Shape::Dot));
    lagPane.onClick = scorePane.onClick = [this, kernels, kernelIndices](QPointF point, const widgets::Geometry&) {
        context().currentKernelId =
            kernels->entry((*kernelIndices)[roundToItemIndex(point.y(), std::ssize(*kernelIndices))]).id;
        updateSelectionFromContext();
    };
    return {.rows = {{{lagPane, scorePane}}}};
}

}  // namespace laglens::figures
