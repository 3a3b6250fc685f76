#pragma once

#include <QFont>

#include <optional>

#include "widgets/plot/layer.h"

namespace laglens::widgets {

/// A line across a pane that the user can drag.
struct Handle {
    Qt::Orientation orientation = Qt::Horizontal;
    double value = 0;
    QString label;
    ColorRole colorRole = ColorRole::Limit;
    std::function<void(double)> onMove;
    bool isVisible = true;       ///< False for the edge of a shape that a layer draws.
    std::optional<Extent> lane;  ///< Limits a vertical line to this range of y. It then has no tag.
};

struct LegendEntry {
    QString text;
    ColorRole colorRole = ColorRole::Text;
    bool isDot = false;
};

/// One pair of axes and what is drawn between them.
struct Pane {
    QString name;  ///< For menus. Unique in its figure.
    Axis x;
    Axis y;
    std::vector<std::shared_ptr<const Layer>> layers;  ///< Bottom first.
    std::vector<Handle> handles;
    std::vector<LegendEntry> legend;
    QString title;    ///< Above the pane.
    QString message;  ///< Centred placeholder text for a pane with no data.
    bool hasGrid = true;
    bool hasFrame = true;
    bool zoomsBothAxes = false;
    double xUnitsPerYUnit = 0;  ///< If positive, one range is widened so that these are drawn at equal lengths.
    bool isStale = false;       ///< Drawn dimmed, since newer data is being computed.

    /// A narrow pane to the right, such as a colour bar. Its y labels, if any, go on its right.
    std::shared_ptr<const Pane> sidePane;

    /// Points are in data coordinates. Dragging a pane without onDrag pans it.
    std::function<void(QPointF, const Geometry&)> onClick;
    std::function<void(QPointF from, QPointF to)> onDrag;

    template <class LayerType>
    void addLayer(LayerType layer) {
        layers.push_back(std::make_shared<const LayerType>(std::move(layer)));
    }
};

/// Rows of panes, top first. A value type: its owner rebuilds it after every change.
struct Figure {
    struct Row {
        std::vector<Pane> panes;
        double stretch = 1;      ///< Stretch factor for the remaining height.
        double fixedHeight = 0;  ///< In text lines. If positive, it overrides `stretch`.
    };
    std::vector<Row> rows;
    RenderTasks tasks;  ///< Pending tasks of the builder, without those of the layers.

    void addRow(Pane pane, double stretch = 1) { rows.push_back({{std::move(pane)}, stretch}); }

    /// Returns a figure that contains only the pane `paneName`, with its axis labels enabled.
    Figure extractPane(const QString& paneName) const;
};

/// The geometry and ticks of one pane. `pane` points into the figure.
struct PaneLayout {
    const Pane* pane = nullptr;
    Geometry geometry;
    std::vector<Tick> xTicks;
    std::vector<Tick> yTicks;
    double yLabelWidth = 0;
    bool isSidePane = false;
};

/// The layout of a figure at one size. The figure must outlive it.
struct FigureLayout {
    std::vector<PaneLayout> panes;
    QSizeF size;
    QFont font;
    RenderTarget target;

    /// Null if there is none.
    const PaneLayout* findPane(const QString& paneName) const;
};

FigureLayout computeLayout(const Figure& figure, QSizeF size, const QFont& font, const RenderTarget& target);

/// The one drawing routine, for the screen and for every export.
void paintFigure(QPainter& painter, const FigureLayout& layout);

/// Returns the distinct pending tasks of the figure and its layers for `layout`, highest priority first.
RenderTasks collectRenderTasks(const Figure& figure, const FigureLayout& layout);

}  // namespace laglens::widgets
