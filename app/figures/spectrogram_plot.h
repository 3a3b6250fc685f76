#pragma once

#include "app/figures/trace_envelopes.h"
#include "widgets/surface/spectrum.h"

namespace laglens::figures {

/// The spectrogram of the context's current trace, with the handles of its band.
class SpectrogramPlot {
    Q_DECLARE_TR_FUNCTIONS(SpectrogramPlot)

public:
    /// The arguments must outlive this object.
    SpectrogramPlot(SceneContext& context, const Timeline& timeline, const TraceEnvelopes& envelopes)
        : m_context(context), m_timeline(timeline), m_envelopes(envelopes) {}

    /// If `editsKernelBand`, the handles set the band of the current kernel, where it has one, and not the filter's.
    void addSpectrogram(widgets::Pane& pane, bool editsKernelBand, widgets::RenderTasks& tasks);

    /// Zooms in on the start of the view until the spectrogram of a lazily loaded trace can be computed.
    void zoomToLoadableRange();

private:
    SceneContext& m_context;
    const Timeline& m_timeline;
    const TraceEnvelopes& m_envelopes;
    std::shared_ptr<widgets::Zoom> m_frequencyZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_powerZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<widgets::PowerSurface, Shared<Traces>, Index, Range> m_spectrogram;
};

}  // namespace laglens::figures
