#pragma once

#include <QImage>
#include <QTimer>
#include <QWidget>

#include "widgets/plot/figure.h"

namespace laglens::widgets {

/// Displays a figure, and translates mouse input into zoom changes and pane callbacks.
class PlotView : public QWidget {
    Q_OBJECT

public:
    struct Gesture {
        QString input;
        QString effect;
    };

    explicit PlotView(QWidget* parent = nullptr);

    /// `build` is called once before the next frame after each refresh().
    void setBuilder(std::function<Figure()> build);
    void refresh();

    /// Calls refresh() after 10 ms, so that one frame can show both an edit and its result if that is fast.
    void scheduleRefresh();

    /// Refreshes if another view has moved a zoom that this one shares.
    void refreshIfZoomChanged();

    /// Whether the last refresh() has been painted, or the view is not visible.
    bool isUpToDate() const { return (m_isFrameUpToDate && !m_refreshTimer.isActive()) || visibleRegion().isEmpty(); }

    /// Rebuilds the figure if refresh() has been called since the last build.
    const Figure& figure();
    const FigureLayout& figureLayout();

    /// Draws a cursor at `value` over the panes whose x axis uses `zoom`. Moving it does not render the figure again.
    void setPlayHead(const Zoom* zoom, std::optional<double> value);

    /// For the key reference.
    static std::vector<Gesture> listGestures();

    QSize sizeHint() const override { return {600, 400}; }
    QSize minimumSizeHint() const override { return {240, 120}; }

signals:
    void readoutChanged(const QString& text);

    /// A frame was rendered. Its figure may have pending render tasks.
    void frameRendered();

    /// A gesture may have changed a zoom.
    void zoomChanged();
    void clicked();
    void dragStarted();
    void dragFinished();
    void menuRequested(const QString& paneName, const QPoint& globalPosition);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    /// Holds copies, since the figure is rebuilt many times during one drag.
    struct Drag {
        QPointF start;
        std::function<void(QPointF)> onMove;
        std::function<void()> onClick;
        bool movesHandle = false;
        bool hasMoved = false;
    };

    /// Returns the horizontally nearest pane in the row that contains `point`, so y labels count as part of a pane.
    const PaneLayout* findPaneAt(QPointF point);
    void updateHover(QPointF point);
    void updateReadout();
    void finishDrag();

    std::function<Figure()> m_build;
    Figure m_figure;
    FigureLayout m_layout;
    QImage m_frame;
    QTimer m_refreshTimer;
    bool m_isFigureUpToDate = false;
    bool m_isFrameUpToDate = false;
    std::optional<Drag> m_drag;
    std::optional<QPointF> m_pointerPosition;
    QString m_readout;
    const Zoom* m_playHeadZoom = nullptr;
    std::optional<double> m_playHead;
};

}  // namespace laglens::widgets
