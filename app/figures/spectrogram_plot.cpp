#include "app/figures/spectrogram_plot.h"

#include "app/figures/edit_handles.h"
#include "compute/backend/device_samples.h"
#include "widgets/layers/heat_map_layer.h"

namespace laglens::figures {
namespace {

/// The cost of a sample in a spectrogram, relative to one in a waveform.
constexpr double kSpectrogramLoadFactor = 4;

}  // namespace

void SpectrogramPlot::zoomToLoadableRange() {
    const Trace& trace = *m_timeline.currentTrace();
    widgets::Zoom& zoom = *m_timeline.zoom();
    while (needsReading(trace) && !m_envelopes.getTimeRangeToLoad(kSpectrogramLoadFactor * trace.rate.value_or(1)))
        zoom.scaleAbout(zoom.visibleRange().low, 0.5);
}

void SpectrogramPlot::addSpectrogram(widgets::Pane& pane, bool editsKernelBand, widgets::RenderTasks& tasks) {
    // Uses the raw trace, so that the user sees what the band-pass filter removes.
    const project::Result& result = m_context.result;
    const Shared<Traces> traces = result.rawTraces->size() == result.traces->size() ? result.rawTraces : result.traces;
    Trace trace = (*traces)[m_context.currentTrace];
    if (!trace.rate) trace.rate = m_timeline.currentTrace()->rate;
    const double nyquistHz = trace.rate.value_or(1) / 2;
    m_frequencyZoom->setLimits({0, nyquistHz}, nyquistHz / 32);
    pane.y =
        widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_frequencyZoom, tr("Frequency"), trace.rate ? "Hz" : "");
    const bool isLong = needsReading(trace);
    const auto times = isLong ? m_envelopes.getTimeRangeToLoad(kSpectrogramLoadFactor * trace.rate.value_or(1))
                              : m_timeline.zoom()->limits();
    if (!times) {
        pane.message = tr("Zoom in to see the spectrogram of this long record.");
        return;
    }
    const Range positions = isLong ? m_timeline.mapTimesToPositions(trace, *times) : Range();
    const auto spectrogram = m_spectrogram.get(
        tasks, {traces, m_context.currentTrace, positions},
        [trace, positions, start = m_timeline.getStartTime(trace)](const Job& job) {
            if (!needsReading(trace)) return widgets::PowerSurface::compute(downloadTrace(trace), start, job);
            return widgets::PowerSurface::compute(Trace::of({}, trace.samplesIn(positions), trace.rate),
                                                  start + trace.secondsAt(positions.begin), job);
        });
    if (!spectrogram) return;
    m_powerZoom->setLimits(spectrogram->decibelRange.withPadding(0.5), 3, spectrogram->decibelRange);
    widgets::addHeatMap(pane, spectrogram->surface,
                        {widgets::ColorMap::Perceptual, Polarity::Positive,
                         widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_powerZoom, tr("Power"), "dB")});
    pane.isStale = m_spectrogram.isStale();
    const KernelEntry* entry = m_context.findCurrentKernelEntry();
    if (editsKernelBand && entry && entry->kernel.band) return addKernelBandHandles(pane, m_context, *entry, nyquistHz);
    addBandHandles(pane, Qt::Horizontal, m_context, m_timeline.currentTrace()->rate.value_or(1));
}

}  // namespace laglens::figures
