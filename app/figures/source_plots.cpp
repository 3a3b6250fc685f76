#include "app/figures/source_plots.h"

#include "app/figures/edit_handles.h"
#include "app/figures/pick_marks.h"
#include "compute/pipeline/kernels/template_channels.h"
#include "widgets/layers/label_layer.h"
#include "widgets/surface/spectrum.h"

namespace laglens::figures {
namespace {

widgets::SeriesLayer::Series makeSpectrumSeries(const QString& name, widgets::ColorRole colorRole, const Trace& trace,
                                                double rate, widgets::Extent decades) {
    constexpr double kMinLevelDb = -90;
    const std::vector<float> levels = widgets::computeMeanSpectrum(trace);
    widgets::SeriesLayer::Series series{name, colorRole};
    for (std::size_t bin = 1; bin < levels.size(); ++bin) {
        const double decade = std::log10(trace.rate.value_or(rate) * bin / (2 * levels.size()));
        if (decades.contains(decade)) series.points << QPointF(decade, levels[bin] < kMinLevelDb ? NAN : levels[bin]);
    }
    return series;
}

}  // namespace

widgets::Figure KernelAndBandPlots::buildChannelsFigure(const KernelEntry& entry,
                                                        const std::vector<DroppedChannel>& dropped) {
    const std::optional<double> rate = m_timeline.currentTrace()->rate;
    const auto computeOverlay = [rate, dropped, kernel = entry.kernel](const Job&) {
        std::vector<Overlay::Lane> lanes;
        lanes.reserve(kernel.channels.size() + dropped.size());
        for (const KernelChannel& channel : kernel.channels) {
            const QString name = widgets::toDisplayText(channel.trace);
            lanes.push_back(
                {name,
                 {widgets::SeriesLayer::Series::fromSamples(name, widgets::ColorRole::Kernel, channel.waveform,
                                                            channel.offset, 1 / rate.value_or(1))}});
        }
        for (const DroppedChannel& channel : dropped) lanes.push_back({widgets::toDisplayText(channel.channel)});
        const QString suffix =
            dropped.empty() ? QString() : tr(": %1 of %2 channels dropped").arg(dropped.size()).arg(lanes.size());
        return Overlay::createStacked(widgets::toDisplayText(kernel.name) + suffix, makeSecondsAxis(tr("Time"), rate),
                                      std::move(lanes));
    };
    widgets::Figure figure = m_kernel.buildFigure(tr("Kernel"), {m_context.result.kernels, entry.id}, computeOverlay);
    if (m_kernel.isStale()) return figure;

    widgets::Pane& pane = figure.rows[0].panes[0];
    std::vector<PickMark> marks;
    for (std::size_t lane = 0; lane < entry.picks.size() && m_context.showsPicks; ++lane) {
        if (const auto& pick = entry.picks[lane])
            marks.push_back(
                {entry.kernel.channels[lane].offset + pick->offsetSeconds, lane - 0.45, lane + 0.45, pick->phase});
    }
    addPickMarks(pane, marks);
    std::vector<widgets::PlotLabel> reasons;
    reasons.reserve(dropped.size());
    for (double lane = entry.kernel.channels.size(); const DroppedChannel& channel : dropped) {
        reasons.push_back({{pane.x.range.low, lane++},
                           tr("%1 dropped: %2")
                               .arg(widgets::toDisplayText(channel.phase), widgets::toDisplayText(channel.reason))
                               .trimmed(),
                           widgets::ColorRole::SecondaryText});
    }
    if (!reasons.empty()) pane.addLayer(widgets::LabelLayer(std::move(reasons)));
    return figure;
}

widgets::Figure KernelAndBandPlots::buildKernelFigure() {
    const KernelEntry* entry = m_context.findCurrentKernelEntry();
    if (!entry || !m_timeline.currentTrace())
        return makeMessageFigure(tr("Select a time range of the signal and press K."));
    if (!entry->errorMessage.empty()) return makeMessageFigure(widgets::toDisplayText(entry->errorMessage));
    const project::Result& result = m_context.result;
    const std::optional<double> rate = m_timeline.currentTrace()->rate;
    const double step = 1 / rate.value_or(1);

    const std::vector<DroppedChannel> dropped = findDroppedChannels(result, entry->id);
    if (entry->kernel.channels.size() > 1 || !dropped.empty()) return buildChannelsFigure(*entry, dropped);

    // Zero is the start before trimming, so that the axis stays fixed during a drag.
    const KernelEdit edit = getKernelEdit(result.document, entry->id);
    const widgets::Extent cut{edit.trimStart, edit.trimStart + entry->kernel.length() * step};
    const widgets::Extent untrimmed{0, cut.high + edit.trimEnd};
    widgets::Figure figure =
        m_kernel.buildFigure(tr("Kernel"), {result.kernels, entry->id}, [=, entry = *entry](const Job&) {
            std::vector<widgets::SeriesLayer::Series> series;
            widgets::Extent range =
                untrimmed.withPadding(entry.sourceTrace->length() * step > untrimmed.span() + step / 2 ? 0.4 : 0.03);
            range.include(cut.withPadding(0.03).low);
            range.include(cut.withPadding(0.03).high);
            const Trace& trace = *entry.sourceTrace;
            const Index marginSampleCount = (cut.low - range.low) / step;
            const Index first = entry.positions.begin - marginSampleCount;
            series.push_back(widgets::SeriesLayer::Series::fromSamples(
                widgets::toDisplayText(trace.name), widgets::ColorRole::Frame,
                trace.samplesIn({first, first + static_cast<Index>(range.span() / step)}),
                cut.low - marginSampleCount * step, step));
            series.push_back(widgets::SeriesLayer::Series::fromSamples(widgets::toDisplayText(entry.kernel.name),
                                                                       widgets::ColorRole::Kernel,
                                                                       entry.kernel.waveform(), cut.low, step));
            Overlay overlay = Overlay::create(
                QStringLiteral("%1: %2").arg(
                    widgets::toDisplayText(entry.kernel.name),
                    widgets::formatDisplayCount(entry.kernel.length(), tr("sample"), tr("samples"))),
                makeSecondsAxis(tr("Time"), rate), widgets::Axis::makeLinear({}, tr("Amplitude")), std::move(series));
            overlay.x.range = range;
            overlay.legend.clear();
            return overlay;
        });
    addTrimHandles(figure.rows[0].panes[0], m_context, *entry, cut, step);
    return figure;
}

widgets::Figure KernelAndBandPlots::buildBandFigure() {
    if (!m_timeline.currentTrace()) return makeMessageFigure({});
    const project::Result& result = m_context.result;
    const Trace preprocessed = *m_timeline.currentTrace();
    const Trace raw =
        result.rawTraces->size() == result.traces->size() ? (*result.rawTraces)[m_context.currentTrace] : preprocessed;
    const double rate = preprocessed.rate.value_or(1);
    widgets::Figure figure = m_band.buildFigure(tr("Band"), {result.traces, m_context.currentTrace}, [=](const Job&) {
        const widgets::Extent decades{std::log10(getBandLimits(rate).low * 0.9), std::log10(rate / 2)};
        Overlay overlay = Overlay::create(
            widgets::toDisplayText(preprocessed.name),
            {.kind = widgets::Axis::Kind::Log10, .name = tr("Frequency"), .unit = "Hz"},
            widgets::Axis::makeLinear({}, tr("Power"), "dB"),
            {makeSpectrumSeries(tr("as read"), widgets::ColorRole::Rejected, raw, rate, decades),
             makeSpectrumSeries(tr("conditioned"), widgets::ColorRole::Signal, preprocessed, rate, decades)});
        overlay.x.range = decades;
        return overlay;
    });
    if (widgets::Pane& pane = figure.rows[0].panes[0]; !pane.layers.empty())
        addBandHandles(pane, Qt::Vertical, m_context, rate);
    return figure;
}

}  // namespace laglens::figures
