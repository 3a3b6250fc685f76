#include "app/figures/discover_scene.h"

#include "app/figures/class_colors.h"
#include "compute/analyses/discover/stage/discover_output.h"
#include "compute/core/median.h"
#include "widgets/layers/heat_map_layer.h"

namespace laglens::figures {
namespace {

/// `samples` are the cells of the record's samples. Columns are the matches' positions, and rows the queries.
widgets::Surface makeSimilaritySurface(const Shared<DiscoverInput>& input, const SelfSimilarity& similarity,
                                       widgets::UniformCells samples) {
    const DiscoverRecord& record = input->record;
    const auto positions = widgets::UniformCells::fromCentres(
        samples.centre(0), samples.step * record.signal.samplesPerPosition(), record.signal.length());
    const auto queries = widgets::UniformCells::fromCentres(samples.centre(0), samples.step * record.step,
                                                            record.getEnd() / record.step + 1);
    const auto computeTile = [=](Range columns, Index width, Range rows, const Job& job) {
        widgets::Grid grid =
            widgets::Grid::create(computeSimilarityBins(input->record, rows, columns, width, job), positions, 0);
        grid.y = queries.mergeCells(rows, 1);
        return grid;
    };
    widgets::Grid overview = widgets::Grid::create(similarity.overview, positions, 0);
    overview.y = queries.mergeCells({0, queries.count}, similarity.queriesPerRow);
    // A wider tile would take a large fraction of the time of the whole analysis.
    const Index maxMergedColumns = std::max<Index>(similarity.overview.width / 4, 1);
    return widgets::Surface(
               {.x = positions, .y = queries, .compute = computeTile, .maxMergedColumns = maxMergedColumns})
        .withOverview(overview);
}

/// Returns the median of a sample of the overview's cells, which is the level of noise.
double estimateNoiseScore(const SurfaceBins& overview) {
    constexpr std::size_t kStride = 101;
    std::vector<double> scores{0};
    for (std::size_t index = 0; index < overview.bins.size(); index += kStride) {
        if (!overview.bins[index].empty()) scores.push_back(overview.bins[index].maximum);
    }
    return computeMedian(scores);
}

/// Returns the scores as a trace with one sample per query, and a gap where there are no queries.
Trace makeProfileTrace(const SelfSimilarity& similarity, Index step) {
    Trace trace;
    std::vector<float> scores;
    for (std::size_t index = 0; const ProfilePoint& point : similarity.profile) {
        scores.push_back(point.score);
        ++index;
        if (index < similarity.profile.size() && similarity.profile[index].query == point.query + step) continue;
        const Index position = point.query / step + 1 - std::ssize(scores);
        trace.segments.push_back({position, Samples(std::exchange(scores, {}))});
    }
    return trace;
}

/// Draws the stack over the occurrence at `row` and some others of its family, with a lane for each channel.
Overlay makeStackOverlay(const DiscoverOutput& output, const Traces& traces, Index row) {
    constexpr Index kMaxOccurrenceCount = 12;
    constexpr std::size_t kMaxLaneCount = 12;
    const DiscoverRecord& record = output.input->searchedRecord;
    const std::vector<Occurrence>& occurrences = output.discovery.occurrences;
    const DiscoveredFamily& family = output.discovery.families[occurrences[row].family];
    std::vector<Range> windows;
    const Index stride = divideRoundingUp(family.occurrences.size(), kMaxOccurrenceCount);
    for (Index index = family.occurrences.begin; index < family.occurrences.end; index += stride)
        windows.push_back(Range{0, record.length}.movedBy(occurrences[index].position));
    windows.push_back(Range{0, record.length}.movedBy(occurrences[row].position));
    const Signal loaded = record.load(windows);

    const std::vector<Index>& traceIndices = output.input->findRecording(occurrences[row].position).traceIndices;
    const double step = 1 / family.stack.rate.value_or(1);
    std::vector<Overlay::Lane> lanes;
    for (const KernelChannel& channel : family.stack.channels) {
        const Trace& trace = *loaded.findTrace(channel);
        const std::size_t channelIndex = &trace - loaded.traces().data();
        if (channelIndex >= traceIndices.size() || lanes.size() == kMaxLaneCount) break;
        Overlay::Lane& lane = lanes.emplace_back(widgets::toDisplayText(traces[traceIndices[channelIndex]].name));
        for (const Range& window : windows) {
            const Samples samples = trace.samplesIn(window);
            const LinearFit fit = LinearFit::compute(channel.waveform, samples, 1);
            const bool isCurrent = &window == &windows.back();
            lane.series.push_back(widgets::SeriesLayer::Series::fromSamples(
                isCurrent ? QObject::tr("occurrence") : QObject::tr("other occurrence"),
                isCurrent ? widgets::ColorRole::Signal : widgets::ColorRole::Frame, samples, 0, step, fit.rmsGain,
                fit.rmsOffset));
        }
        lane.series.push_back(widgets::SeriesLayer::Series::fromSamples(
            QObject::tr("stack"), widgets::ColorRole::Kernel, channel.waveform, 0, step));
    }
    const QString title = QObject::tr("Family %1: %2")
                              .arg(occurrences[row].family + 1)
                              .arg(widgets::formatDisplayCount(family.occurrences.size(), QObject::tr("occurrence"),
                                                               QObject::tr("occurrences")));
    const widgets::Axis time = makeSecondsAxis(QObject::tr("Time"), family.stack.rate);
    Overlay overlay = lanes.size() == 1
                          ? Overlay::create(title, time, widgets::Axis::makeLinear({}, QObject::tr("Amplitude")),
                                            std::move(lanes.front().series))
                          : Overlay::createStacked(title, time, std::move(lanes));
    overlay.legend = {{QObject::tr("stack"), widgets::ColorRole::Kernel},
                      {QObject::tr("occurrence"), widgets::ColorRole::Signal}};
    return overlay;
}

/// Returns the spectrograms of a family's stack and of its occurrence at `row`.
MatchSpectrograms computeOccurrenceSpectrograms(const DiscoverOutput& output, Index row, const Job& job) {
    const DiscoverRecord& record = output.input->searchedRecord;
    const Occurrence& occurrence = output.discovery.occurrences[row];
    const Kernel& stack = output.discovery.families[occurrence.family].stack;
    const Range window = Range{0, record.length}.movedBy(occurrence.position);
    const Signal loaded = record.load({window});
    const auto computePower = [&](const Samples& samples) {
        return widgets::PowerSurface::compute(Trace::of({}, samples, stack.rate), 0, job);
    };
    const auto [lowHz, highHz] = record.band.value_or(std::pair(0.0, stack.rate.value_or(1) / 2));
    return {{computePower(stack.waveform()), computePower(loaded.findTrace(stack.channels.front())->samplesIn(window))},
            {QObject::tr("Family %1, stack").arg(occurrence.family + 1),
             QObject::tr("Score %1").arg(widgets::formatDisplayNumber(occurrence.score, 3))},
            {lowHz, highHz}};
}

}  // namespace

void DiscoverScene::update() {
    if (!context().result.isComplete) return;
    const bool hasNewRows = !m_result || m_result->get<DiscoverOutput>() != context().result.get<DiscoverOutput>();
    m_result = context().result;
    if (hasNewRows) m_currentRow = getOutput().discovery.occurrences.empty() ? std::nullopt : std::optional<Index>(0);
    const widgets::UniformCells samples = getRecordCells();
    for (const auto& zoom : {m_recordZoom, m_queryZoom})
        zoom->setLimits(samples.extent(), samples.step * getOutput().input->record.length);
    m_colorZoom->setLimits({-1, 1}, 1e-3,
                           {std::clamp(0.8 * estimateNoiseScore(getOutput().similarity->overview), 0.0, 0.9), 1});
}

bool DiscoverScene::usesTimeline() const { return getOutput().input->recordings.size() == 1; }

widgets::UniformCells DiscoverScene::getRecordCells() const {
    const DiscoverInput& input = *getOutput().input;
    const Trace& trace = (*m_result->traces)[input.recordings.front().anchorTrace];
    return widgets::UniformCells::fromCentres(usesTimeline() ? timeline().getStartTime(trace) : 0,
                                              1 / trace.rate.value_or(1), input.record.getEnd());
}

void DiscoverScene::addRecordAxis(widgets::Pane& pane, widgets::RenderTasks& tasks) {
    pane.isStale = context().isStale;
    if (usesTimeline()) return signalPanes().addTimeAxisAndSelection(pane, tasks);
    const bool hasRate = m_result->traces->front().rate.has_value();
    pane.x = widgets::Axis::fromZoom(hasRate ? widgets::Axis::Kind::Elapsed : widgets::Axis::Kind::Number, m_recordZoom,
                                     tr("All recordings, end to end"))
                 .withoutLabels();
    const Range current = std::ranges::find_if(getOutput().input->recordings, [&](const auto& recording) {
                              return std::ranges::contains(recording.traceIndices, context().currentTrace) ||
                                     &recording == &getOutput().input->recordings.back();
                          })->samples;
    const widgets::UniformCells samples = getRecordCells();
    pane.addLayer(widgets::BoxLayer({{{samples.centre(current.begin), samples.centre(current.end)}}},
                                    {tr("current recording"), widgets::ColorRole::Accent, 0.07}));
    pane.onClick = [this](QPointF point, const widgets::Geometry&) { showRecordTime(point.x()); };
}

void DiscoverScene::showRecordTime(double time) {
    if (m_result->traces != context().result.traces) return;
    const widgets::UniformCells samples = getRecordCells();
    const auto [trace, position] = getOutput().input->locate(std::llround((time - samples.centre(0)) / samples.step));
    if (!usesTimeline()) {
        context().currentTrace = trace;
        timeline().laneZoom()->ensureItemVisible(timeline().getLane(trace));
        m_recordZoom->ensureVisible({time, time});
    }
    timeline().ensureTimeVisible(timeline().mapPositionToTime((*m_result->traces)[trace], position));
}

void DiscoverScene::setCurrentRow(Index row, Index) {
    if (!m_result || row >= std::ssize(getOutput().discovery.occurrences)) return;
    m_currentRow = row;
    const Occurrence& occurrence = getOutput().discovery.occurrences[row];
    context().selection.reset();
    m_familyZoom->ensureItemVisible(occurrence.family);
    showRecordTime(getRecordCells().centre(occurrence.position));
}

std::optional<Scene::TraceRange> DiscoverScene::getCurrentTraceRange() const {
    if (!m_currentRow || m_result->traces != context().result.traces) return {};
    const DiscoverInput& input = *getOutput().input;
    const auto [trace, position] = input.locate(getOutput().discovery.occurrences[*m_currentRow].position);
    return TraceRange{trace, {position, position + input.record.length}};
}

widgets::Pane DiscoverScene::makeDiscoverSignalPane(widgets::RenderTasks& tasks) {
    widgets::Pane pane = signalPanes().makeSignalPane(tasks);
    pane.x.labelled = !usesTimeline();
    const std::optional<TraceRange> current = getCurrentTraceRange();
    const bool isStacked = pane.y.kind == widgets::Axis::Kind::Categorical;
    if (!current || (!usesTimeline() && !isStacked && current->trace != context().currentTrace)) return pane;
    pane.addLayer(widgets::BoxLayer(
        {{timeline().mapPositionsToTimes((*m_result->traces)[current->trace], current->positions),
          isStacked && !usesTimeline() ? widgets::Extent::fromCentre(timeline().getLane(current->trace), 1)
                                       : widgets::BoxLayer::kUnbounded}},
        {tr("current occurrence"), widgets::ColorRole::Accent, 0.12, true}));
    return pane;
}

widgets::Pane DiscoverScene::makeFamiliesPane(widgets::RenderTasks& tasks) {
    const Discovery& discovery = getOutput().discovery;
    widgets::Pane pane{.name = tr("Families"),
                       .y = makeItemAxis(m_familyZoom, std::max<Index>(std::ssize(discovery.families), 1), tr("Family"),
                                         [](Index family) { return QString::number(family + 1); })};
    addRecordAxis(pane, tasks);
    if (!m_currentRow) {
        pane.y.labelled = false;
        pane.message = tr("Nothing repeats more closely than noise would. Try another Length or Band-pass.");
        return pane;
    }
    const widgets::UniformCells samples = getRecordCells();
    std::vector<widgets::PlotMarker> markers;
    markers.reserve(discovery.occurrences.size());
    for (const Occurrence& occurrence : discovery.occurrences) {
        markers.push_back({samples.centre(occurrence.position), static_cast<double>(occurrence.family),
                           occurrence.score, getClassColorRole(occurrence.family), std::ssize(markers)});
    }
    const widgets::PlotMarker halo{markers[*m_currentRow].x, markers[*m_currentRow].y, NAN, widgets::ColorRole::Accent};
    const widgets::MarkerLayer layer(tr("occurrence"), std::move(markers), widgets::MarkerLayer::Shape::Dot);
    pane.addLayer(layer);
    if (context().edit) pane.addLayer(widgets::MarkerLayer({}, std::vector{halo}, widgets::MarkerLayer::Shape::Halo));
    pane.title = widgets::formatDisplayCount(std::ssize(discovery.families), tr("family"), tr("families"));
    if (context().edit)
        pane.title += tr(". Press K to scan with family %1.").arg(discovery.occurrences[*m_currentRow].family + 1);
    pane.onClick = [this, layer](QPointF point, const widgets::Geometry& geometry) {
        context().selection.reset();
        if (const widgets::PlotMarker* marker = layer.findNearest(point, geometry)) setCurrentRow(marker->id, 0);
    };
    return pane;
}

widgets::Pane DiscoverScene::makeProfilePane(widgets::RenderTasks& tasks) {
    const Shared<SelfSimilarity> similarity = getOutput().similarity;
    const Index step = getOutput().input->record.step;
    widgets::Pane pane{.name = tr("Profile"), .y = widgets::Axis::makeLinear({0, 1.04}, tr("Profile"))};
    const auto envelope = m_profile.get(
        tasks, {similarity}, [=](const Job&) { return widgets::Envelope(makeProfileTrace(*similarity, step)); });
    if (envelope && !m_profile.isStale()) {
        const widgets::UniformCells samples = getRecordCells();
        pane.addLayer(widgets::WaveformLayer(envelope, samples.centre(0), samples.step * step,
                                             {tr("best score"), widgets::ColorRole::Score}));
    }
    addRecordAxis(pane, tasks);
    return pane;
}

widgets::Pane DiscoverScene::makeSimilarityPane(widgets::RenderTasks& tasks) {
    widgets::Pane pane{.name = tr("Self-similarity"), .hasGrid = false};
    const auto surface =
        m_surface.get(tasks, {getOutput().similarity},
                      [input = getOutput().input, similarity = getOutput().similarity, samples = getRecordCells()](
                          const Job&) { return makeSimilaritySurface(input, *similarity, samples); });
    if (surface) {
        widgets::addHeatMap(pane, *surface,
                            {widgets::ColorMap::Perceptual, Polarity::Positive,
                             widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_colorZoom, tr("Score"))});
    }
    addRecordAxis(pane, tasks);
    pane.x.labelled = true;
    pane.y = widgets::Axis::fromZoom(
        pane.x.kind == widgets::Axis::Kind::Number ? widgets::Axis::Kind::Number : widgets::Axis::Kind::Elapsed,
        m_queryZoom, tr("Query"));
    pane.zoomsBothAxes = true;
    return pane;
}

widgets::Figure DiscoverScene::buildFigure() {
    if (!m_result) return buildPlaceholderFigure();
    widgets::Figure figure;
    figure.addRow(makeDiscoverSignalPane(figure.tasks), 1.1);
    figure.addRow(makeFamiliesPane(figure.tasks));
    figure.addRow(makeProfilePane(figure.tasks), 0.7);
    figure.addRow(makeSimilarityPane(figure.tasks), 2);
    return figure;
}

widgets::Figure DiscoverScene::buildFamilyDetail() {
    if (!m_currentRow) return makeMessageFigure({});
    const Shared<DiscoverOutput> output = m_result->get<DiscoverOutput>();
    if (output->input->record.signal.kind() == Signal::Kind::Spectrogram) {
        widgets::Figure figure;
        const auto spectrograms = m_familySpectrograms.get(
            figure.tasks, {output, *m_currentRow},
            [output, row = *m_currentRow](const Job& job) { return computeOccurrenceSpectrograms(*output, row, job); });
        if (!spectrograms) return makeMessageFigure({}, figure.tasks);
        figure.rows.push_back(spectrograms->makeFigureRow());
        return figure;
    }
    return m_family.buildFigure(tr("Family"), {output, *m_currentRow},
                                [output, traces = m_result->traces, row = *m_currentRow](const Job&) {
                                    return makeStackOverlay(*output, *traces, row);
                                });
}

std::vector<Scene::DetailView> DiscoverScene::listDetails() {
    return {{tr("Family"), [this] { return buildFamilyDetail(); }}, makeBandDetail()};
}

}  // namespace laglens::figures
