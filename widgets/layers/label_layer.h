#pragma once

#include "widgets/plot/layer.h"

namespace laglens::widgets {

struct PlotLabel {
    QPointF position;  ///< In data coordinates. The text is to its right, centred vertically.
    QString text;
    ColorRole colorRole = ColorRole::Text;
};

/// Plain text beside points. A label that would leave the pane or overlap an earlier one is omitted.
class LabelLayer : public Layer {
public:
    /// `gap` is the distance from a point to its text, in painter units.
    explicit LabelLayer(std::vector<PlotLabel> labels, double gap = 3) : m_labels(std::move(labels)), m_gap(gap) {}

    const std::vector<PlotLabel>& labels() const { return m_labels; }

    void paint(QPainter& painter, const Geometry& geometry) const override;

private:
    std::vector<PlotLabel> m_labels;
    double m_gap;
};

}  // namespace laglens::widgets
