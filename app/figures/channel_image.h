#pragma once

// Many channels as an image of channel against time.

#include "app/figures/timeline.h"
#include "widgets/layers/marker_layers.h"
#include "widgets/surface/surface.h"

namespace laglens::figures {

/// With more channels than this, an array is displayed as an image, and its table has no column for each.
inline constexpr Index kMaxWaveformChannelCount = 24;

/// Whether `kernel` has many channels, and they are those of one array.
bool isArrayKernel(const Kernel& kernel);

/// Whether the context's trace view is an image when all traces are in view.
bool usesChannelImage(const SceneContext& context);

struct ImageRow {
    Trace trace;
    Index firstColumn = 0;  ///< Of the trace's position 0.
    bool isWindow = false;  ///< It is mostly signal, so its scale is the RMS of all samples and not that of the noise.
};

/// Returns the image of `rows`, without an overview. Each row is centred and divided by its typical RMS. A cell of
/// several samples holds their RMS, with the sign of their sum. Reads some samples of every row.
widgets::Surface makeChannelSurface(std::vector<ImageRow> rows, widgets::UniformCells columns, const Job& job);

/// Returns the outline of `boxes`, each of which covers one lane.
widgets::SegmentLayer makeLaneOutline(std::vector<widgets::BoxLayer::Box> boxes, widgets::ColorRole colorRole);

/// Returns a channel's index, or its name if it has none.
QString formatChannelLabel(const std::string& name);

/// Windows of channels at their moveouts, ready to draw.
struct WindowImage {
    widgets::Surface surface;
    QStringList labels;

    /// `rate` is that of the waveforms of `channels`. An empty waveform leaves its row blank.
    static WindowImage compute(const std::vector<KernelChannel>& channels, std::optional<double> rate, const Job& job);
    widgets::Pane makePane(const QString& name, const QString& title, std::optional<double> rate, double gain) const;
};

/// The images of the signal and of the current kernel.
class ChannelImagePlot {
    Q_DECLARE_TR_FUNCTIONS(ChannelImagePlot)

public:
    /// Adds the image, its colour bar and its axis of channels to `pane`.
    void addSignalImage(widgets::Pane& pane, const SceneContext& context, const Timeline& timeline,
                        widgets::RenderTasks& tasks);

    widgets::Figure buildKernelFigure(const SceneContext& context, const KernelEntry& entry);

private:
    widgets::AsyncCache<widgets::Surface, Shared<Traces>, std::vector<Index>> m_signal;
    widgets::AsyncCache<WindowImage, Shared<KernelSet>, std::string> m_kernel;
    std::shared_ptr<widgets::Zoom> m_colorZoom = std::make_shared<widgets::Zoom>();
};

}  // namespace laglens::figures
