#pragma once

#include "widgets/plot/layer.h"
#include "widgets/surface/envelope.h"
#include "widgets/surface/surface.h"

namespace laglens::widgets {

/// Draws evenly spaced values: as a min/max envelope where several share a pixel, and as a polyline otherwise.
class DenseCurveLayer : public Layer {
public:
    struct Style {
        QString name;
        ColorRole colorRole = ColorRole::Signal;
        double opacity = 1;
        double gain = 1;  ///< Values are drawn at offset + gain * value.
        double offset = 0;
        std::optional<Extent> clip;  ///< The range of y that the drawn values are clamped to.
    };

    void paint(QPainter& painter, const Geometry& geometry) const override;
    void exportData(const Geometry& geometry, const DataSink& sink) const override;

protected:
    DenseCurveLayer(UniformCells sampleCells, Style style) : m_sampleCells(sampleCells), m_style(std::move(style)) {}

    /// Returns the minimum and maximum in each of `cells`, which may be one sample wide.
    virtual std::vector<Extent> computeCellExtents(UniformCells cells) const = 0;

    /// The maximum number of cells in a data export.
    virtual Index getMaxExportCellCount(const Geometry& geometry) const { return geometry.pixelColumnCount(); }

    /// Returns one cell per sample if at most `maxCellCount` are visible, else `fallbackCellCount` equal cells across
    /// the view.
    UniformCells getVisibleCells(const Geometry& geometry, Index maxCellCount, Index fallbackCellCount) const;
    UniformCells getPaintCells(const Geometry& geometry) const;
    const UniformCells& sampleCells() const { return m_sampleCells; }

private:
    UniformCells m_sampleCells;
    Style m_style;
};

class WaveformLayer : public DenseCurveLayer {
public:
    /// Position 0 is drawn at `start`, and positions are `step` apart.
    WaveformLayer(std::shared_ptr<const Envelope> envelope, double start, double step, Style style);

    /// Returns the minimum and maximum of the samples in `interval`, before gain and offset.
    Extent computeValueRange(Extent interval) const {
        return m_envelope->computeValueRange(sampleCells().findOverlapping(interval));
    }

protected:
    std::vector<Extent> computeCellExtents(UniformCells cells) const override;
    Index getMaxExportCellCount(const Geometry&) const override { return 1'000'000; }

private:
    std::shared_ptr<const Envelope> m_envelope;
};

/// One row of a surface.
class SurfaceRowLayer : public DenseCurveLayer {
public:
    SurfaceRowLayer(Surface surface, Index row, Style style);

    void appendRenderTasks(const Geometry& geometry, RenderTasks& tasks) const override;

protected:
    std::vector<Extent> computeCellExtents(UniformCells cells) const override;

private:
    Surface m_surface;
    UniformCells m_row;
};

}  // namespace laglens::widgets
