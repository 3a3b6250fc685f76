#pragma once

#include "widgets/plot/figure.h"
#include "widgets/surface/surface.h"

namespace laglens::widgets {

struct ColorScale {
    ColorMap map = ColorMap::Diverging;
    Polarity polarity = Polarity::Both;  ///< Selects which extreme under a pixel determines its color.
    Axis axis;                           ///< Its range maps to the color table.

    /// Makes a scale for values up to `maxMagnitude`: diverging for Polarity::Both, else perceptual. Sets the limits of
    /// `zoom`, through which the user adjusts the range, to +-4 * maxMagnitude.
    static ColorScale create(Polarity polarity, double maxMagnitude, const std::shared_ptr<Zoom>& zoom,
                             const QString& name, const QString& unit = {});

    /// Returns a pane for use as Pane::sidePane.
    std::shared_ptr<const Pane> makeColorBar() const;
};

class HeatMapLayer : public Layer {
public:
    HeatMapLayer(Surface surface, ColorScale scale) : m_surface(std::move(surface)), m_scale(std::move(scale)) {}

    void paint(QPainter& painter, const Geometry& geometry) const override;
    void appendRenderTasks(const Geometry& geometry, RenderTasks& tasks) const override;
    QString formatReadout(QPointF value, const Geometry& geometry) const override;
    void exportData(const Geometry& geometry, const DataSink& sink) const override;

private:
    Surface m_surface;
    ColorScale m_scale;
};

/// Adds the layer and its colour bar.
void addHeatMap(Pane& pane, Surface surface, const ColorScale& scale);

}  // namespace laglens::widgets
