#pragma once

#include "app/figures/overlay.h"
#include "app/figures/timeline.h"

namespace laglens::figures {

/// Interactive plots of an analysis's inputs.
class KernelAndBandPlots {
    Q_DECLARE_TR_FUNCTIONS(KernelAndBandPlots)

public:
    KernelAndBandPlots(SceneContext& context, Timeline& timeline) : m_context(context), m_timeline(timeline) {}

    /// The current kernel, with trim handles.
    widgets::Figure buildKernelFigure();

    /// The current trace's spectrum before and after preprocessing, with handles for the band's corners.
    widgets::Figure buildBandFigure();

private:
    /// A lane for each channel with its pick, followed by one for each dropped channel with the reason.
    widgets::Figure buildChannelsFigure(const KernelEntry& entry, const std::vector<DroppedChannel>& dropped);

    SceneContext& m_context;
    Timeline& m_timeline;
    OverlayPlot<Shared<KernelSet>, std::string> m_kernel;
    OverlayPlot<Shared<Traces>, Index> m_band;
};

}  // namespace laglens::figures
