// ScanScene's state and selection. Its panes are in scan_panes.cpp.
#include "app/figures/scan_scene.h"

#include "app/figures/detection_markers.h"
#include "app/figures/match_images.h"
#include "app/project/runner/document_runner.h"
#include "compute/analyses/scan/stage/scan_input_views.h"

namespace laglens::figures {

void ScanScene::update() {
    if (!context().result.isComplete) return;
    m_completeResult = context().result;
    restoreBookmark();
    if (!m_currentRow) selectBestRow();
}

std::optional<Index> ScanScene::findCurrentKernel(const project::Result& result) const {
    const KernelEntry* currentEntry = context().findCurrentKernelEntry();
    for (Index kernel = 0; currentEntry && kernel < std::ssize(result.kernels->dictionary); ++kernel) {
        if (result.kernels->entry(kernel).id == currentEntry->id) return kernel;
    }
    return {};
}

std::optional<Index> ScanScene::findCurrentSurfaceRow(const HeatMapData& heatMap) const {
    const std::optional<Index> kernel = findCurrentKernel(heatMap.result);
    return kernel ? findSurfaceRow(heatMap.scanInput(), *kernel) : std::nullopt;
}

Index ScanScene::findCurrentScan(const project::Result& result) const {
    const Index traceCount = std::ssize(*result.traces);
    Index currentScan = roundToItemIndex(context().currentTrace, traceCount);
    const std::optional<Index> kernel = findCurrentKernel(result);
    for (Index index = traceCount; index < std::ssize(result.get<ScanOutput>()->scans); ++index) {
        const ScanInput& network = *result.get<ScanOutput>()->scans[index].input;
        const bool isCandidate = kernel ? findSurfaceRow(network, *kernel).has_value()
                                        : result.get<ScanOutput>()->scans.front().input->kernelIndices->empty();
        if (isCandidate &&
            (currentScan < traceCount || std::ranges::count(network.traceIndices, context().currentTrace) > 0))
            currentScan = index;
    }
    return currentScan;
}

double ScanScene::getRowTime(Index row) const {
    const Detection& detection = m_completeResult->get<ScanOutput>()->detections[row];
    return timeline().mapPositionToTime((*m_completeResult->traces)[detection.trace], detection.peak.position);
}

void ScanScene::restoreBookmark() {
    m_currentRow.reset();
    const std::optional<Index> kernel = findCurrentKernel(*m_completeResult);
    if (!m_bookmark || !kernel || m_completeResult->kernels->entry(*kernel).id != m_bookmark->kernel ||
        m_bookmark->scan != findCurrentScan(*m_completeResult))
        return;
    const Range rows = findKernelRows(*m_completeResult->get<ScanOutput>(), *kernel);
    double minDistance = timeline().getSampleCells(m_completeResult->traces->front()).step *
                         (m_completeResult->kernels->dictionary[*kernel].length() + 1) / 2;
    for (Index row = rows.begin; row < rows.end; ++row) {
        if (getScanIndex(*m_completeResult->get<ScanOutput>(), row) != m_bookmark->scan) continue;
        const double distance = std::abs(getRowTime(row) - m_bookmark->time);
        if (distance <= minDistance) m_currentRow = row, minDistance = distance;
    }
}

void ScanScene::selectBestRow() {
    constexpr float kSelfMatchScore = 0.9999F;
    const std::optional<Index> kernel = findCurrentKernel(*m_completeResult);
    if (!kernel) return;
    const Index scan = findCurrentScan(*m_completeResult);
    const bool isPearson = m_completeResult->get<ScanOutput>()->scans[scan].surface.score == Score::Pearson;
    const Range rows = findKernelRows(*m_completeResult->get<ScanOutput>(), *kernel);
    std::tuple best(false, false, -1.0F);
    for (Index row = rows.begin; row < rows.end; ++row) {
        if (getScanIndex(*m_completeResult->get<ScanOutput>(), row) != scan) continue;
        // Priority: matches other than the kernel's self-match, then visible matches, then the score's magnitude.
        const float score = m_completeResult->get<ScanOutput>()->detections[row].peak.score;
        const std::tuple priority(!isPearson || score < kSelfMatchScore,
                                  timeline().zoom()->visibleRange().contains(getRowTime(row)), std::abs(score));
        if (priority > best) m_currentRow = row, best = priority;
    }
    if (m_currentRow) bookmarkRow(*m_currentRow);
}

void ScanScene::bookmarkRow(Index row) {
    m_currentRow = row;
    m_bookmark = {m_completeResult->kernels->entry(m_completeResult->get<ScanOutput>()->detections[row].kernel).id,
                  getScanIndex(*m_completeResult->get<ScanOutput>(), row), getRowTime(row)};
}

void ScanScene::setCurrentRow(Index row, Index) {
    if (!m_completeResult || row >= std::ssize(m_completeResult->get<ScanOutput>()->detections)) return;
    bookmarkRow(row);
    const Detection& detection = m_completeResult->get<ScanOutput>()->detections[row];
    context().currentKernelId = m_bookmark->kernel;
    context().currentTrace = roundToItemIndex(detection.trace, std::ssize(*context().result.traces));
    context().selection.reset();
    m_kernelZoom->ensureItemVisible(
        *findSurfaceRow(*m_completeResult->get<ScanOutput>()->scans[m_bookmark->scan].input, detection.kernel));
    timeline().laneZoom()->ensureItemVisible(timeline().getLane(detection.trace));
    timeline().ensureTimeVisible(m_bookmark->time);
}

void ScanScene::updateSelectionFromContext() {
    if (!m_completeResult || context().currentTrace >= std::ssize(*m_completeResult->traces)) return;
    restoreBookmark();
    if (!m_currentRow) selectBestRow();
    if (const auto row = m_latestHeatMap ? findCurrentSurfaceRow(*m_latestHeatMap) : std::nullopt)
        m_kernelZoom->ensureItemVisible(*row);
}

std::optional<Scene::TraceRange> ScanScene::getCurrentTraceRange() const {
    if (!m_currentRow || m_completeResult->traces != context().result.traces) return {};
    const auto& [kernel, trace, peak] = m_completeResult->get<ScanOutput>()->detections[*m_currentRow];
    const ScanInput& scanInput = *m_completeResult->get<ScanOutput>()
                                      ->scans[getScanIndex(*m_completeResult->get<ScanOutput>(), *m_currentRow)]
                                      .input;
    const Kernel& scanned = (*scanInput.dictionary)[*findSurfaceRow(scanInput, kernel)];
    const Index length =
        scanInput.signal.kind() == Signal::Kind::Network ? scanInput.signal.getExtent(scanned) : scanned.length();
    return TraceRange{trace, {peak.position, peak.position + length}};
}

void ScanScene::updateHeatMaps(widgets::RenderTasks& tasks) {
    const project::Result& result = context().result;
    if (!result.get<ScanOutput>()) return;
    const Index index = findCurrentScan(result);
    const TraceScan& scan = result.get<ScanOutput>()->scans[index];
    if (!scan.overview) return;
    const widgets::UniformCells positions = getPositionCells(*scan.input, timeline());

    const bool sameScores =
        m_tiles && m_tiles->index == index && m_tiles->result.traces == result.traces &&
        (m_tiles->scan().overview == scan.overview ||
         (!m_tiles->result.isComplete && !project::needsNewScores(m_tiles->result.document, result.document)));
    const auto compute = [scanInput = scan.input, traces = result.traces, options = scan.surface, positions](
                             Range columns, Index width, Range rows, const Job& job) {
        return widgets::Grid::create(computeInputBins(*scanInput, *traces, options, rows, columns, width, job),
                                     positions, rows.begin);
    };
    const widgets::UniformCells rows = widgets::UniformCells::fromCentres(0, 1, std::ssize(*scan.input->dictionary));
    widgets::Surface::Source source{positions, rows, compute};
    if (const Signal& signal = scan.input->signal; needsReading(*scan.input)) {
        constexpr Index kMaxSamplesPerTile = 1 << 26;
        source.maxMergedColumns = divideRoundingUp(
            kMaxSamplesPerTile, source.tileColumns * signal.samplesPerPosition() * std::ssize(signal.traces()));
    }
    m_tiles = {result, index, sameScores ? m_tiles->surface : widgets::Surface(std::move(source))};

    const auto surface =
        m_surface.get(tasks, {scan.overview}, [tiles = m_tiles->surface, bins = scan.overview, positions](const Job&) {
            return tiles.withOverview(widgets::Grid::create(*bins, positions, 0));
        });
    if (m_surface.isStale()) return;
    m_latestHeatMap = {result, index, *surface};
    if (result.isComplete) m_completeHeatMap = m_latestHeatMap;
}

std::vector<widgets::PlotMarker> ScanScene::makeLaneMarkers(Index kernel) const {
    const project::Result& result = m_completeHeatMap->result;
    const Index traceCount = std::ssize(*result.traces);
    const bool isNetwork = m_completeHeatMap->index >= traceCount;
    const Range lanes = isNetwork ? Range{0, 1} : timeline().getVisibleLanes();
    std::vector<widgets::PlotMarker> markers;
    if (!isNetwork && signalPanes().showsChannelImage()) {
        // One pass over the rows, since a pass for each of thousands of lanes would be too slow.
        constexpr Index kMaxImageMarkerCount = 20'000;
        const ScanOutput& output = *result.get<ScanOutput>();
        const Range rows = findKernelRows(output, kernel);
        for (Index row = rows.begin; row < rows.end; row += divideRoundingUp(rows.size(), kMaxImageMarkerCount)) {
            const auto& [kernelIndex, trace, peak] = output.detections[row];
            markers.push_back({timeline().mapPositionToTime((*result.traces)[trace], peak.position),
                               static_cast<double>(timeline().getLane(trace)), peak.score, widgets::ColorRole::Kernel,
                               row, 0.5});
        }
        return markers;
    }
    for (Index lane = lanes.begin; lane < lanes.end; ++lane) {
        const Index scan = isNetwork ? m_completeHeatMap->index : timeline().getLaneTrace(lane);
        if (!isNetwork && scan >= traceCount) continue;
        for (widgets::PlotMarker marker :
             makeDetectionMarkers(result, scan, timeline(), timeline().zoom()->visibleRange(), {kernel, kernel + 1},
                                  widgets::ColorRole::Kernel)) {
            marker.y = timeline().getLane(result.get<ScanOutput>()->detections[marker.id].trace);
            markers.push_back(marker);
        }
    }
    return markers;
}

widgets::Figure ScanScene::buildFigure() {
    widgets::Figure figure;
    updateHeatMaps(figure.tasks);
    if (!m_latestHeatMap) {
        widgets::Figure placeholder = buildPlaceholderFigure();
        placeholder.tasks.insert(placeholder.tasks.begin(), figure.tasks.begin(), figure.tasks.end());
        return placeholder;
    }
    widgets::Figure::Row overview = signalPanes().overview().makeOverviewRow(figure.tasks);
    widgets::Pane signal = signalPanes().makeSignalPane(figure.tasks);
    shadeExcludedRanges(signal, {});
    if (const auto kernel = m_completeHeatMap ? findCurrentKernel(m_completeHeatMap->result) : std::nullopt) {
        markClassMatches(signal, *kernel);
        if (timeline().getEvents().empty())
            overview.panes[0].addLayer(widgets::MarkerLayer(
                {},
                makeDetectionMarkers(m_completeHeatMap->result, m_completeHeatMap->index, timeline(),
                                     timeline().zoom()->limits(), {*kernel, *kernel + 1}, widgets::ColorRole::Kernel),
                widgets::MarkerLayer::Shape::Triangle));
    }
    if (!signalPanes().showsChannelImage()) {
        markCurrentMatch(signal, figure.tasks);
    } else if (getCurrentTraceRange()) {
        signal.addLayer(makeMatchOutline(*m_completeResult, *m_currentRow, timeline()));
    }
    const double laneCount = context().showsSpectrogram ? 5 : timeline().laneZoom()->visibleRange().span();
    figure.rows.push_back(std::move(overview));
    figure.addRow(std::move(signal), std::clamp(0.4 * laneCount, 1.0, 3.0));
    figure.addRow(makeSurfacePane(figure.tasks), std::clamp(0.3 * m_latestHeatMap->surface.y().count, 0.7, 1.6));
    figure.addRow(makeScorePane(figure.tasks), 1.1);
    return figure;
}

std::vector<Scene::DetailView> ScanScene::listDetails() {
    std::vector<DetailView> details{{tr("Match"), [this] { return buildMatchDetail(); }},
                                    makeKernelDetail(),
                                    makeBandDetail(),
                                    {tr("Per kernel"), [this] { return buildPerKernelDetail(); }},
                                    {tr("Over time"), [this] { return buildOverTimeDetail(); }}};
    if (m_completeResult && SummaryPlot::appliesTo(*m_completeResult))
        details.push_back({tr("Summary"), [this] { return m_summary.buildFigure(context(), *m_completeResult); }});
    if (m_completeResult && m_completeResult->get<ScanOutput>()->channelLags)
        details.push_back({tr("Magnitudes"), [this] { return buildMagnitudeDetail(); }});
    return details;
}

}  // namespace laglens::figures
