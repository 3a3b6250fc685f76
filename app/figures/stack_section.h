#pragma once

#include "app/figures/scene_context.h"
#include "widgets/surface/surface.h"

namespace laglens::figures {

/// Every pair's stack over the whole record against distance: a record section or, with a reference, a virtual shot
/// gather. Each stack is scaled to its peak. Few are drawn as waveforms, and many as an image.
class StackSection {
    Q_DECLARE_TR_FUNCTIONS(StackSection)

public:
    /// `windowed` must have the overall stacks. A click passes the nearest pair to `onPairClicked`.
    widgets::Pane makePane(widgets::RenderTasks& tasks, const Shared<WindowedPairs>& windowed, Index currentPair,
                           const widgets::Axis& lagAxis, std::function<void(Index)> onPairClicked);

private:
    struct Section {
        widgets::Surface surface;     ///< A row for each pair, or for each distance bin of an image.
        std::vector<double> offsets;  ///< The y coordinate of each pair. NaN if its distance is unknown.
        widgets::Extent range;
        double waveformGain = 0;  ///< 0 for an image.
        QString axisName;
        QString unit;
    };

    static Section computeSection(const WindowedPairs& windowed);

    widgets::AsyncCache<Section, Shared<WindowedPairs>> m_section;
    std::shared_ptr<widgets::Zoom> m_distanceZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_colorZoom = std::make_shared<widgets::Zoom>();
};

}  // namespace laglens::figures
