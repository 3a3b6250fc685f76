#pragma once

#include "app/figures/trace_envelopes.h"

namespace laglens::figures {

/// Draws the context's traces as waveforms, under its amplitude scale.
class WaveformPlot {
    Q_DECLARE_TR_FUNCTIONS(WaveformPlot)

public:
    /// The arguments must outlive this object.
    WaveformPlot(const SceneContext& context, const Timeline& timeline, TraceEnvelopes& envelopes)
        : m_context(context), m_timeline(timeline), m_envelopes(envelopes) {}

    /// Adds the current trace, on an axis of amplitude.
    void addWaveform(widgets::Pane& pane, widgets::RenderTasks& tasks);

    /// Adds the visible traces, each in its own lane.
    void addLanes(widgets::Pane& pane, widgets::RenderTasks& tasks);

    /// Draws `waveform` over `trace` in the signal pane, starting at `position`, at the least-squares gain.
    void overlayWaveform(widgets::Pane& signal, Index trace, Index position, const Samples& waveform,
                         widgets::RenderTasks& tasks);

private:
    /// Returns the values that fill a lane.
    widgets::Extent getLaneValueRange(const std::shared_ptr<const widgets::Envelope>& envelope,
                                      double padding = 0.05) const;
    std::optional<widgets::Extent> getLaneClipRange(Index lane) const;

    const SceneContext& m_context;
    const Timeline& m_timeline;
    TraceEnvelopes& m_envelopes;
};

}  // namespace laglens::figures
