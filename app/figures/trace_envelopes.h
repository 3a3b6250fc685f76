#pragma once

#include <map>

#include "app/figures/timeline.h"
#include "widgets/layers/curve_layers.h"

namespace laglens::figures {

/// Computes and caches the envelopes from which the context's traces are drawn, and loads the visible range of a
/// lazily loaded record.
class TraceEnvelopes {
public:
    /// Both must outlive this object.
    TraceEnvelopes(const SceneContext& context, const Timeline& timeline) : m_context(context), m_timeline(timeline) {}

    /// Call when the context's result has changed.
    void update();

    bool hasLazyTraces() const { return m_isLazy; }

    /// Null until its render task has run. For a lazily loaded record, it is the coarse envelope of the raw samples.
    std::shared_ptr<const widgets::Envelope> getMinMaxEnvelope(Index trace, widgets::RenderTasks& tasks);

    /// Like getMinMaxEnvelope(), but at full resolution in the visible range if that is short enough to load.
    std::shared_ptr<const widgets::Envelope> getVisibleMinMaxEnvelope(Index trace, widgets::RenderTasks& tasks);

    /// Returns the time range to load around the view, quantised so that small pans reuse it; nullopt if it exceeds
    /// 2^25 samples.
    std::optional<widgets::Extent> getTimeRangeToLoad(double samplesPerSecond) const;

    widgets::WaveformLayer makeWaveformLayer(const std::shared_ptr<const widgets::Envelope>& envelope,
                                             widgets::DenseCurveLayer::Style style) const;

private:
    using Envelopes = std::vector<std::shared_ptr<const widgets::Envelope>>;

    /// The window of a lazily loaded record that has been loaded for the view.
    struct LoadedWindow {
        widgets::Extent times;
        std::map<Index, std::shared_ptr<const widgets::Envelope>> envelopesByTrace;
    };

    const SceneContext& m_context;
    const Timeline& m_timeline;
    std::map<Index, widgets::AsyncCache<Envelopes, Shared<Traces>>> m_envelopes;  ///< By the first trace of a page.
    widgets::AsyncCache<LoadedWindow, Shared<Traces>, widgets::Extent, std::vector<Index>> m_loadedWindow;
    bool m_isLazy = false;
};

}  // namespace laglens::figures
