#pragma once

#include "app/figures/overview_plot.h"
#include "app/figures/pick_marks.h"
#include "app/figures/spectrogram_plot.h"
#include "app/figures/waveform_plot.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {

class ChannelImagePlot;

/// The panes that show the traces on their timeline. They outlive scenes, so changing the analysis keeps the view.
class SignalPanes {
    Q_DECLARE_TR_FUNCTIONS(SignalPanes)

public:
    explicit SignalPanes(SceneContext& context) : m_context(context), m_timeline(context) {}

    /// Updates the panes from the context's result.
    void update();

    Timeline& timeline() { return m_timeline; }
    TraceEnvelopes& envelopes() { return m_envelopes; }
    OverviewPlot& overview() { return m_overview; }
    WaveformPlot& waveforms() { return m_waveforms; }

    /// The stacked waveforms or the current trace's spectrogram, with the current kernel's bounds if it was cut from
    /// them.
    widgets::Pane makeSignalPane(widgets::RenderTasks& tasks);

    /// Gives `pane` the time axis, shades gaps and the selection, and makes dragging select a time range.
    void addTimeAxisAndSelection(widgets::Pane& pane, widgets::RenderTasks& tasks) {
        addTimeAxisAndSelection(pane, widgets::BoxLayer::kUnbounded, tasks);
    }

    /// Whether the signal pane is an image of all channels in view.
    bool showsChannelImage() const;

    /// The image of the current kernel, if it is that of an array.
    std::optional<widgets::Figure> buildArrayKernelFigure();

    /// The signal pane by itself.
    widgets::Figure buildFigure();

private:
    /// Shows the spectrogram when audio is opened for a search, and the waveforms when that changes.
    void updateDefaultView();

    ChannelImagePlot& getChannelImage();
    void addKernelRegionBoxes(widgets::Pane& pane, bool isStacked);
    void markPicks(widgets::Pane& pane, bool isStacked, widgets::RenderTasks& tasks);
    void shadeGaps(widgets::Pane& pane, Index trace, widgets::Extent rows, widgets::RenderTasks& tasks);
    void addTimeAxisAndSelection(widgets::Pane& pane, widgets::Extent selectedRows, widgets::RenderTasks& tasks);

    SceneContext& m_context;
    Timeline m_timeline;
    TraceEnvelopes m_envelopes{m_context, m_timeline};
    OverviewPlot m_overview{m_context, m_timeline, m_envelopes};
    WaveformPlot m_waveforms{m_context, m_timeline, m_envelopes};
    SpectrogramPlot m_spectrogram{m_context, m_timeline, m_envelopes};
    bool m_scansSpectrogram = false;
    widgets::AsyncCache<StationPicks, Shared<std::vector<Pick>>, Shared<KernelSet>> m_stationPicks;
    std::shared_ptr<ChannelImagePlot> m_channelImage;
    bool m_hasDefaultView = false;  ///< Whether the inputs and the analysis make the spectrogram the default view.
};

}  // namespace laglens::figures
