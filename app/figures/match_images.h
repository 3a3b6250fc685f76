#pragma once

#include "app/figures/channel_image.h"

namespace laglens::figures {

/// Returns the outline of the channels of detection `row`, for the image of the signal.
widgets::SegmentLayer makeMatchOutline(const project::Result& result, Index row, const Timeline& timeline);

/// One match of an array's kernel: the kernel and the signal as two images, beside the score of each channel.
class MatchImagesPlot {
public:
    /// `result` is complete, and `row` is one of its detections.
    widgets::Figure buildFigure(const SceneContext& context, const project::Result& result, Index row);

private:
    struct Images {
        WindowImage kernel;
        WindowImage signal;
        Shared<std::vector<widgets::PlotMarker>> scores;
    };

    static Images computeImages(const project::Result& result, Index row, const Job& job);

    widgets::AsyncCache<Images, Shared<Traces>, Shared<KernelSet>, Shared<SurfaceBins>, Index, Index> m_images;
};

}  // namespace laglens::figures
