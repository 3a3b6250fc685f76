#pragma once

#include "app/figures/lane_layout.h"
#include "widgets/surface/grid.h"

namespace laglens::figures {

/// The time axis that the traces share, and their lanes. Times on it are seconds from its origin.
class Timeline {
    Q_DECLARE_TR_FUNCTIONS(Timeline)

public:
    explicit Timeline(SceneContext& context) : m_context(context) {}

    /// Updates the origin and zoom limits from the context's result.
    void update();

    const std::shared_ptr<widgets::Zoom>& zoom() const { return m_timeZoom; }
    const std::shared_ptr<widgets::Zoom>& laneZoom() const { return m_laneZoom; }
    Range getVisibleLanes() const;
    widgets::Axis makeAxis() const;

    /// Follows the context's lane order and current kernel.
    const Shared<LaneLayout>& getLaneLayout() const;
    Index getLane(Index trace) const { return getLaneLayout()->getLane(trace); }
    Index getLaneTrace(Index lane) const { return getLaneLayout()->getTrace(lane); }

    /// The recorded periods, if the traces are separate events that gaps far outlast. Otherwise empty. The default view
    /// is then one event.
    const std::vector<widgets::Extent>& getEvents() const { return m_events; }

    /// Both require events.
    Index findNearestEvent(double time) const;
    Index getCurrentEvent() const { return findNearestEvent(m_timeZoom->visibleRange().centre()); }

    /// Zooms to an event. `index` is clamped.
    void showEvent(Index index);

    /// Pans to `time`, or zooms to its event, unless it is in view.
    void ensureTimeVisible(double time);

    /// Makes the event in view the default range of the zoom.
    void updateDefaultRange();

    /// Whether the traces lie on one UTC clock. If not, each starts at zero.
    bool hasCommonClock() const { return m_origin.has_value(); }

    /// Null if there are no traces.
    const Trace* currentTrace() const;

    double getStartTime(const Trace& trace) const;
    double mapPositionToTime(const Trace& trace, double position) const {
        return getStartTime(trace) + trace.secondsAt(position);
    }
    widgets::Extent mapPositionsToTimes(const Trace& trace, Range positions) const;

    /// Where samples are drawn: evenly, so without the trace's skews.
    widgets::UniformCells getSampleCells(const Trace& trace) const;

    /// Returns the positions whose samples lie in `times`, clamped to the trace.
    Range mapTimesToPositions(const Trace& trace, widgets::Extent times) const;

private:
    SceneContext& m_context;
    std::optional<UtcTime> m_origin;
    std::vector<widgets::Extent> m_events;
    double m_minSpan = 0;
    mutable std::tuple<Shared<Traces>, Shared<KernelSet>, Shared<std::vector<Station>>, std::string, LaneOrder>
        m_laneLayoutKey;
    mutable Shared<LaneLayout> m_laneLayout = getSharedEmpty<LaneLayout>();
    std::shared_ptr<widgets::Zoom> m_timeZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_laneZoom = std::make_shared<widgets::Zoom>();
};

}  // namespace laglens::figures
