#pragma once

#include "app/figures/channel_lanes.h"
#include "app/figures/magnitude_plots.h"
#include "app/figures/match_plots.h"
#include "app/figures/scene.h"
#include "app/figures/summary_plot.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {

class MatchImagesPlot;

/// The signal, the score surface and the current kernel's score on one time axis.
class ScanScene : public Scene {
public:
    using Scene::Scene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override { return m_currentRow; }
    void updateSelectionFromContext() override;
    std::optional<TraceRange> getCurrentTraceRange() const override;
    widgets::Zoom& yZoom() override {
        return m_kernelZoom->limits().span() > 1 ? *m_kernelZoom : *timeline().laneZoom();
    }

private:
    /// The scores of one trace or network, ready to draw.
    struct HeatMapData {
        project::Result result;
        Index index;  ///< In ScanOutput::scans.
        widgets::Surface surface;

        /// The largest magnitude on the color and score scales.
        double getScoreRange() const;
        const TraceScan& scan() const { return result.get<ScanOutput>()->scans[index]; }
        const ScanInput& scanInput() const { return *scan().input; }
        Polarity polarity() const { return result.polarity; }
    };

    /// Identifies the current match independently of row numbers, which change with each result.
    struct Bookmark {
        std::string kernel;
        Index scan = 0;
        double time = 0;
    };

    void updateHeatMaps(widgets::RenderTasks& tasks);
    std::optional<Index> findCurrentKernel(const project::Result& result) const;
    std::optional<Index> findCurrentSurfaceRow(const HeatMapData& heatMap) const;

    /// Returns the scan of the current trace or, if the current kernel is a network template, of a network that it was
    /// scanned on.
    Index findCurrentScan(const project::Result& result) const;
    double getRowTime(Index row) const;
    widgets::Axis makeKernelAxis(const HeatMapData& heatMap) const;
    void restoreBookmark();
    void selectBestRow();
    void bookmarkRow(Index row);

    widgets::Pane makeSurfacePane(widgets::RenderTasks& tasks);
    widgets::Pane makeScorePane(widgets::RenderTasks& tasks);
    std::shared_ptr<const widgets::Pane> makeHistogramPane(const widgets::Pane& scores, Index kernel,
                                                           widgets::Extent range, widgets::RenderTasks& tasks);
    void shadeExcludedRanges(widgets::Pane& pane, std::optional<Index> kernel) const;
    void addMatchMarkers(widgets::Pane& pane, std::vector<widgets::PlotMarker> markers,
                         widgets::MarkerLayer::Shape shape);
    std::vector<widgets::PlotMarker> makeLaneMarkers(Index kernel) const;
    void markMatches(widgets::Pane& signal, Index kernel);
    void markClassMatches(widgets::Pane& signal, Index kernel);
    void markCurrentMatch(widgets::Pane& signal, widgets::RenderTasks& tasks);
    widgets::Figure buildMatchDetail();
    widgets::Figure buildPerKernelDetail();
    widgets::Figure buildOverTimeDetail();
    widgets::Figure buildMagnitudeDetail();

    /// Returns the start of each trace of the complete result on the time axis.
    std::vector<double> listTraceStarts() const;

    std::optional<project::Result> m_completeResult;
    std::optional<HeatMapData> m_tiles;            ///< Of the newest scores, with no overview.
    std::optional<HeatMapData> m_latestHeatMap;    ///< Perhaps partial.
    std::optional<HeatMapData> m_completeHeatMap;  ///< Complete.
    std::optional<Bookmark> m_bookmark;
    std::optional<Index> m_currentRow;

    std::shared_ptr<widgets::Zoom> m_kernelZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_colorZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_scoreZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<widgets::Surface, Shared<SurfaceBins>> m_surface;
    widgets::AsyncCache<Histogram, Shared<SurfaceBins>, Index> m_histogram;
    OverlayPlot<Shared<Traces>, Shared<KernelSet>, Shared<SurfaceBins>, Index, Index> m_overlay;
    widgets::AsyncCache<MatchSpectrograms, Shared<KernelSet>, Shared<SurfaceBins>, Index, Index> m_spectrograms;
    OverlayPlot<Shared<ScanOutput>, widgets::Axis::Kind> m_overTime;
    ChannelLanesPlot m_channelLanes;
    SummaryPlot m_summary;
    std::shared_ptr<MatchImagesPlot> m_matchImages;
    widgets::AsyncCache<EventMagnitudes, Shared<ScanOutput>, widgets::Axis::Kind> m_magnitudes;
};

}  // namespace laglens::figures
