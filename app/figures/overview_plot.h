#pragma once

#include "app/figures/trace_envelopes.h"

namespace laglens::figures {

/// The entire current trace, with the visible range highlighted. Separate events are side by side, on an axis that
/// counts them.
class OverviewPlot {
    Q_DECLARE_TR_FUNCTIONS(OverviewPlot)

public:
    /// The arguments must outlive this object, and this object its rows' callbacks.
    OverviewPlot(const SceneContext& context, Timeline& timeline, TraceEnvelopes& envelopes)
        : m_context(context), m_timeline(timeline), m_envelopes(envelopes) {}

    widgets::Figure::Row makeOverviewRow(widgets::RenderTasks& tasks);

private:
    widgets::Pane makeEventOverviewPane(widgets::RenderTasks& tasks);

    const SceneContext& m_context;
    Timeline& m_timeline;
    TraceEnvelopes& m_envelopes;
};

}  // namespace laglens::figures
