#pragma once

#include "app/figures/scene_context.h"
#include "widgets/layers/series_layer.h"

namespace laglens::figures {

/// The least-squares gain and offset that fit `model` to `target`, two waveforms of equal length.
struct LinearFit {
    double gain = 0;
    double offset = 0;

    /// The gain that equalises their RMS, by default with the sign of `gain`. It shows weak correlations better.
    double rmsGain = 0;
    double rmsOffset = 0;

    /// Positions at which either sample is not finite are ignored.
    static LinearFit compute(const Samples& target, const Samples& model, std::optional<double> rmsSign = {});
};

/// Line series on common axes that are fitted to them. It owns its data, so a render task can build it.
struct Overlay {
    QString title;
    widgets::Axis x;
    widgets::Axis y;
    std::shared_ptr<const widgets::SeriesLayer> lines;
    std::vector<widgets::LegendEntry> legend;

    /// The ranges of the axes are replaced.
    static Overlay create(const QString& title, widgets::Axis x, widgets::Axis y,
                          std::vector<widgets::SeriesLayer::Series> series);

    struct Lane {
        QString name;
        std::vector<widgets::SeriesLayer::Series> series;
    };

    /// Returns the series of all lanes, each lane scaled to fill the unit of a categorical axis around its index.
    static std::vector<widgets::SeriesLayer::Series> stackLanes(std::vector<Lane> lanes);

    /// Stacks the lanes vertically, each scaled to fill its height.
    static Overlay createStacked(const QString& title, widgets::Axis x, std::vector<Lane> lanes);

    /// `xZoom` and `laneZoom` are attached to the x axis and, for a stacked overlay, the y axis.
    widgets::Pane makePane(const QString& name, const std::shared_ptr<widgets::Zoom>& xZoom,
                           const std::shared_ptr<widgets::Zoom>& laneZoom) const;
};

/// An Overlay that is computed again when its key changes, and shown as a figure of its own.
template <class... Key>
class OverlayPlot {
public:
    template <class Compute>
    widgets::Figure buildFigure(const QString& name, const std::tuple<Key...>& key, Compute compute) {
        widgets::Figure figure;
        const auto overlay = m_overlay.get(figure.tasks, key, std::move(compute));
        if (!overlay) return makeMessageFigure({}, figure.tasks);
        figure.addRow(overlay->makePane(name, m_xZoom, m_laneZoom));
        return figure;
    }

    /// Whether the last figure showed the overlay of an earlier key.
    bool isStale() const { return m_overlay.isStale(); }

private:
    widgets::AsyncCache<Overlay, Key...> m_overlay;
    std::shared_ptr<widgets::Zoom> m_xZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_laneZoom = std::make_shared<widgets::Zoom>();
};

}  // namespace laglens::figures
