#include "app/figures/sync_scene.h"

#include "app/figures/record_section.h"

namespace laglens::figures {
namespace {

/// Returns the reference position of the recording's first sample, and the reference samples per recording sample.
std::pair<double, double> getOffsetAndRateRatio(const Sync& sync) {
    return {std::isnan(sync.offset) ? 0 : sync.offset, sync.getSlope()};
}

/// Overlays 300 samples around the reference's largest magnitude within the overlap.
Overlay makeSyncOverlay(const Trace& reference, const Trace& recording, const Sync& sync) {
    constexpr Index kHalfWidth = 150;
    const double speed = sync.getSlope();
    double offset = getOffsetAndRateRatio(sync).first;
    Index peakIndex = std::max<Index>(std::llround(offset), 0);
    double maxMagnitude = -1;
    for (const SyncSection& section : sync.getSections(recording.length())) {
        const double sectionOffset = std::isnan(section.offset) ? 0 : section.offset;
        const Range overlap{std::llround(sectionOffset + section.positions.begin * speed),
                            std::llround(sectionOffset + section.positions.end * speed)};
        for (const Segment& segment : reference.segments) {
            const Range segmentOverlap = segment.range().intersection(overlap);
            const Samples samples = loadSamples(segment.samples);
            for (Index position = segmentOverlap.begin; position < segmentOverlap.end; ++position) {
                const double magnitude = std::abs(samples[position - segment.position]);
                if (!(magnitude > maxMagnitude)) continue;
                maxMagnitude = magnitude;
                peakIndex = position;
                offset = sectionOffset;
            }
        }
    }
    const Index begin = peakIndex - kHalfWidth;
    const Index recordingBegin = std::llround((begin - offset) / speed);
    const Samples referenceSamples = reference.samplesIn({begin, begin + 2 * kHalfWidth});
    const Samples shiftedSamples = recording.samplesIn({recordingBegin, recordingBegin + 2 * kHalfWidth});
    const LinearFit fit = LinearFit::compute(referenceSamples, shiftedSamples);
    const double step = 1 / reference.rate.value_or(1);
    QString title =
        QObject::tr("Score %1, runner-up %2")
            .arg(widgets::formatDisplayNumber(sync.score, 2), widgets::formatDisplayNumber(sync.runnerUp, 2));
    if (sync.hasDrift) title = QObject::tr("Drift %1 ppm").arg(widgets::formatDisplayNumber(sync.drift * 1e6, 5));
    if (!sync.sections.empty())
        title += ", " +
                 widgets::formatDisplayCount(std::ssize(sync.sections) - 1, QObject::tr("step"), QObject::tr("steps"));
    return Overlay::create(
        sync.isSignificant ? title : QObject::tr("No convincing match"),
        makeSecondsAxis(QObject::tr("Time"), reference.rate), widgets::Axis::makeLinear({}, QObject::tr("Amplitude")),
        {widgets::SeriesLayer::Series::fromSamples(widgets::toDisplayText(reference.name), widgets::ColorRole::Signal,
                                                   referenceSamples, begin * step, step),
         widgets::SeriesLayer::Series::fromSamples(widgets::toDisplayText(recording.name), widgets::ColorRole::Kernel,
                                                   shiftedSamples, (offset + recordingBegin * speed) * step,
                                                   speed * step, fit.rmsGain, fit.rmsOffset)});
}

}  // namespace

void SyncScene::update() {
    if (!context().result.isComplete) return;
    m_output = context().result.get<SyncOutput>();
    m_traces = context().result.traces;
    m_row = roundToItemIndex(m_row, std::ssize(m_output->rows));
    const Trace& reference = (*m_traces)[m_output->reference];
    widgets::Extent positions{0, static_cast<double>(reference.length())};
    for (const auto& [trace, sync] : m_output->rows) {
        const auto [offset, speed] = getOffsetAndRateRatio(sync);
        positions.include(offset);
        positions.include(offset + (*m_traces)[trace].length() * speed);
    }
    const double step = 1 / reference.rate.value_or(1);
    m_timeZoom->setLimits({positions.low * step, positions.high * step}, 12 * step);
}

void SyncScene::setCurrentRow(Index row, Index) {
    if (!m_output) return;
    m_row = roundToItemIndex(row, std::ssize(m_output->rows));
    context().currentTrace = roundToItemIndex(m_output->rows[m_row].trace, std::ssize(*context().result.traces));
    m_laneZoom->ensureItemVisible(m_row + 1);
}

void SyncScene::updateSelectionFromContext() {
    if (!m_output) return;
    const auto it = std::ranges::find(m_output->rows, context().currentTrace, &SyncOutput::Row::trace);
    if (it != m_output->rows.end()) m_row = it - m_output->rows.begin();
}

widgets::Axis SyncScene::makeLaneAxis() const {
    return makeItemAxis(
        m_laneZoom, std::ssize(m_output->rows) + 1, {}, [output = m_output, traces = m_traces](Index lane) {
            return widgets::toDisplayText((*traces)[lane == 0 ? output->reference : output->rows[lane - 1].trace].name);
        });
}

widgets::Figure SyncScene::buildFigure() {
    if (!m_output) return buildPlaceholderFigure();
    widgets::Figure figure;
    const Trace& reference = (*m_traces)[m_output->reference];
    widgets::Pane pane{
        .name = tr("Recordings"),
        .x = widgets::Axis::fromZoom(reference.rate ? widgets::Axis::Kind::Elapsed : widgets::Axis::Kind::Number,
                                     m_timeZoom, tr("Time in %1").arg(widgets::toDisplayText(reference.name))),
        .y = makeLaneAxis(),
        .legend = {{tr("reference"), widgets::ColorRole::Signal},
                   {tr("aligned"), widgets::ColorRole::Kernel},
                   {tr("no convincing match"), widgets::ColorRole::Rejected}},
        .title = tr("On the reference's clock"),
        .isStale = context().isStale};
    if (context().edit) pane.y.currentItem = m_row + 1;
    const double step = 1 / reference.rate.value_or(1);
    addRecordSection(
        pane, m_traces == context().result.traces ? std::ssize(m_output->rows) + 1 : 0, [&](Index lane) -> SectionLane {
            if (lane == 0)
                return {signalPanes().envelopes().getMinMaxEnvelope(m_output->reference, figure.tasks), 0, step,
                        widgets::ColorRole::Signal};
            const SyncOutput::Row& row = m_output->rows[lane - 1];
            const auto [offset, speed] = getOffsetAndRateRatio(row.sync);
            return {signalPanes().envelopes().getMinMaxEnvelope(row.trace, figure.tasks), offset * step, speed * step,
                    row.sync.isSignificant ? widgets::ColorRole::Kernel : widgets::ColorRole::Rejected};
        });
    pane.onClick = [this](QPointF point, const widgets::Geometry&) { setCurrentRow(std::llround(point.y()) - 1, 0); };
    figure.addRow(std::move(pane));
    return figure;
}

widgets::Figure SyncScene::buildAlignedDetail() {
    if (!m_output) return makeMessageFigure({});
    return m_overlay.buildFigure(
        tr("Aligned"), {m_output, m_row},
        [traces = m_traces, reference = m_output->reference, row = m_output->rows[m_row]](const Job&) {
            return makeSyncOverlay((*traces)[reference], (*traces)[row.trace], row.sync);
        });
}

std::vector<Scene::DetailView> SyncScene::listDetails() {
    return {{tr("Aligned"), [this] { return buildAlignedDetail(); }}, makeTracesDetail(), makeBandDetail()};
}

}  // namespace laglens::figures
