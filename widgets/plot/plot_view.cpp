#include "widgets/plot/plot_view.h"

#include <QContextMenuEvent>
#include <QPainter>

namespace laglens::widgets {
namespace {

constexpr int kRefreshDelayMs = 10;
constexpr double kGrabDistance = 6;
constexpr double kDragDistance = 3;
constexpr double kZoomPerNotch = 1.3;
constexpr double kPanPerNotch = 0.12;

const Handle* findHandleAt(const PaneLayout& paneLayout, QPointF point) {
    const Handle* nearest = nullptr;
    double minDistance = kGrabDistance;
    for (const Handle& handle : paneLayout.pane->handles) {
        const double distance =
            std::abs(handle.orientation == Qt::Horizontal ? paneLayout.geometry.mapY(handle.value) - point.y()
                                                          : paneLayout.geometry.mapX(handle.value) - point.x());
        if (handle.lane && !handle.lane->contains(paneLayout.geometry.mapToData(point).y())) continue;
        if (handle.onMove && distance <= minDistance) nearest = &handle, minDistance = distance;
    }
    return paneLayout.geometry.area.adjusted(-kGrabDistance, 0, 0, 0).contains(point) ? nearest : nullptr;
}

QPointF mapToClampedData(const Geometry& geometry, QPointF point) {
    const QPointF value = geometry.mapToData(point);
    return {geometry.x.clamp(value.x()), geometry.y.clamp(value.y())};
}

std::function<void(QPointF)> makePanHandler(const PaneLayout& paneLayout, QPointF start) {
    return [geometry = paneLayout.geometry, x = paneLayout.pane->x.zoom, y = paneLayout.pane->y.zoom,
            start](QPointF point) {
        const QPointF shift = geometry.mapToData(start) - geometry.mapToData(point);
        if (x) x->setVisibleRange({geometry.x.low + shift.x(), geometry.x.high + shift.x()});
        if (y) y->setVisibleRange({geometry.y.low + shift.y(), geometry.y.high + shift.y()});
    };
}

QString formatPaneReadout(const PaneLayout& paneLayout, QPointF point) {
    const Geometry& geometry = paneLayout.geometry;
    const QPointF value = geometry.mapToData(point);
    QStringList fields;
    const auto appendAxisValue = [&](const Axis& axis, double coordinate, double length) {
        if (axis.name.isEmpty() && !axis.getItemName) return;
        const QString text = axis.formatValue(coordinate, axis.range.span() / length);
        fields << (axis.kind == Axis::Kind::Number ? axis.name + ' ' + text : text);
    };
    appendAxisValue(paneLayout.pane->x, value.x(), geometry.area.width());
    appendAxisValue(paneLayout.pane->y, value.y(), geometry.area.height());
    for (const auto& layer : paneLayout.pane->layers) fields << layer->formatReadout(value, geometry);
    fields.removeAll(QString());
    return fields.join(QStringLiteral("   ·   "));
}

}  // namespace

PlotView::PlotView(QWidget* parent) : QWidget(parent) {
    m_refreshTimer.setSingleShot(true);
    m_refreshTimer.setInterval(kRefreshDelayMs);
    connect(&m_refreshTimer, &QTimer::timeout, this, &PlotView::refresh);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

std::vector<PlotView::Gesture> PlotView::listGestures() {
    return {{tr("Wheel"), tr("Zoom at the pointer")},
            {tr("Ctrl+wheel, or wheel on the labels"), tr("Zoom the vertical axis")},
            {tr("Shift+wheel, or middle-drag"), tr("Pan")},
            {tr("Drag"), tr("Select a time range, or move a threshold, a corner, a pick or a kernel's end")},
            {tr("Click"), tr("Choose the match, kernel or cell there")},
            {tr("Wheel on a colour bar"), tr("Change the range of colours")},
            {tr("Double-click"), tr("Undo the zoom of a colour bar or of the labels' axis")},
            {tr("Right-click"), tr("Export that pane or its data")}};
}

void PlotView::setBuilder(std::function<Figure()> build) {
    m_build = std::move(build);
    finishDrag();
    refresh();
}

void PlotView::scheduleRefresh() {
    if (!m_refreshTimer.isActive()) m_refreshTimer.start();
}

void PlotView::refresh() {
    m_refreshTimer.stop();
    m_isFigureUpToDate = m_isFrameUpToDate = false;
    update();
}

void PlotView::refreshIfZoomChanged() {
    for (const PaneLayout& paneLayout : m_layout.panes) {
        for (const Axis* axis : {&paneLayout.pane->x, &paneLayout.pane->y}) {
            if (axis->zoom && axis->zoom->visibleRange() != axis->range) refresh();
        }
    }
}

const Figure& PlotView::figure() {
    figureLayout();
    return m_figure;
}

const FigureLayout& PlotView::figureLayout() {
    if (m_isFigureUpToDate) return m_layout;
    m_isFigureUpToDate = true;
    m_figure = m_build ? m_build() : Figure();
    QFont plotFont = font();
    plotFont.setPixelSize(std::max(11, qRound(fontInfo().pixelSize() * 0.92)));
    plotFont.setStyleStrategy(QFont::NoSubpixelAntialias);
    m_layout = computeLayout(m_figure, size(), plotFont, {detectTheme(palette()), devicePixelRatioF()});
    return m_layout;
}

void PlotView::setPlayHead(const Zoom* zoom, std::optional<double> value) {
    m_playHeadZoom = zoom;
    m_playHead = value;
    update();
}

void PlotView::paintEvent(QPaintEvent*) {
    const QSize pixels = size() * devicePixelRatioF();
    if (m_frame.size() != pixels) {
        m_frame = QImage(pixels, QImage::Format_RGB32);
        m_frame.setDevicePixelRatio(devicePixelRatioF());
        m_isFigureUpToDate = m_isFrameUpToDate = false;
    }
    if (!m_isFrameUpToDate) {
        QPainter painter(&m_frame);
        paintFigure(painter, figureLayout());
        m_isFrameUpToDate = true;
        emit frameRendered();
        if (m_pointerPosition) updateReadout();
    }
    QPainter painter(this);
    painter.drawImage(QPointF(), m_frame);
    for (const PaneLayout& paneLayout : m_layout.panes) {
        const Geometry& geometry = paneLayout.geometry;
        if (!m_playHead || paneLayout.pane->x.zoom.get() != m_playHeadZoom || !geometry.x.contains(*m_playHead))
            continue;
        painter.fillRect(QRectF(geometry.mapX(*m_playHead) - 1, geometry.area.top(), 2, geometry.area.height()),
                         geometry.resolveColor(ColorRole::Accepted));
    }
}

void PlotView::resizeEvent(QResizeEvent*) { refresh(); }

void PlotView::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) refresh();
}

const PaneLayout* PlotView::findPaneAt(QPointF point) {
    const PaneLayout* nearest = nullptr;
    double minDistance = std::numeric_limits<double>::infinity();
    for (const PaneLayout& paneLayout : figureLayout().panes) {
        const QRectF& area = paneLayout.geometry.area;
        const double distance = std::max({area.left() - point.x(), point.x() - area.right(), 0.0});
        if (area.top() <= point.y() && point.y() <= area.bottom() && distance < minDistance)
            nearest = &paneLayout, minDistance = distance;
    }
    return nearest;
}

void PlotView::wheelEvent(QWheelEvent* event) {
    const PaneLayout* paneLayout = findPaneAt(event->position());
    if (!paneLayout) return;
    const QPointF notches = QPointF(event->angleDelta()) / QWheelEvent::DefaultDeltasPerStep;
    const QPointF value = mapToClampedData(paneLayout->geometry, event->position());
    Zoom* x = paneLayout->pane->x.zoom.get();
    Zoom* y = paneLayout->pane->y.zoom.get();
    const bool vertical = !x || event->modifiers().testFlag(Qt::ControlModifier) ||
                          !paneLayout->geometry.area.contains(event->position());

    if (event->modifiers().testFlag(Qt::ShiftModifier) || std::abs(notches.x()) > std::abs(notches.y())) {
        if (Zoom* zoom = vertical ? y : x)
            zoom->panBy(-(notches.x() + notches.y()) * kPanPerNotch * zoom->visibleRange().span());
    } else {
        const double factor = std::pow(kZoomPerNotch, -notches.y());
        if (x && !vertical) x->scaleAbout(x->visibleRange().clamp(value.x()), factor);
        if (y && (vertical || paneLayout->pane->zoomsBothAxes)) y->scaleAbout(value.y(), factor);
    }
    refresh();
    m_pointerPosition = event->position();
    emit zoomChanged();
}

void PlotView::mousePressEvent(QMouseEvent* event) {
    finishDrag();
    const QPointF start = event->position();
    const PaneLayout* paneLayout = findPaneAt(start);
    if (!paneLayout || event->button() == Qt::RightButton) return;
    const Pane& pane = *paneLayout->pane;
    const Geometry geometry = paneLayout->geometry;
    m_drag = Drag{start, makePanHandler(*paneLayout, start)};
    if (event->button() != Qt::LeftButton) return;

    const bool inside = geometry.area.contains(start);
    if (const Handle* handle = findHandleAt(*paneLayout, start)) {
        m_drag->movesHandle = true;
        m_drag->onMove = [geometry, handle = *handle](QPointF point) {
            const QPointF value = mapToClampedData(geometry, point);
            handle.onMove(handle.orientation == Qt::Horizontal ? value.y() : value.x());
        };
    } else if (pane.onDrag && inside) {
        m_drag->onMove = [geometry, start, onDrag = pane.onDrag](QPointF point) {
            onDrag(geometry.mapToData(start), mapToClampedData(geometry, point));
        };
    }
    if (pane.onClick && inside) {
        m_drag->onClick = [geometry, start, onClick = pane.onClick] { onClick(geometry.mapToData(start), geometry); };
    }
}

void PlotView::mouseMoveEvent(QMouseEvent* event) {
    if (!m_drag) return updateHover(event->position());
    if (!m_drag->hasMoved) {
        if ((event->position() - m_drag->start).manhattanLength() < kDragDistance) return;
        m_drag->hasMoved = true;
        emit dragStarted();
    }
    const Drag drag = *m_drag;
    drag.onMove(event->position());
    drag.movesHandle ? scheduleRefresh() : refresh();
    m_pointerPosition = event->position();
    emit zoomChanged();
}

void PlotView::mouseReleaseEvent(QMouseEvent*) {
    const auto click = m_drag && !m_drag->hasMoved ? m_drag->onClick : nullptr;
    finishDrag();
    if (!click) return;
    click();
    refresh();
    emit clicked();
}

void PlotView::finishDrag() {
    const bool wasDragging = m_drag && m_drag->hasMoved;
    m_drag.reset();
    if (wasDragging) emit dragFinished();
}

void PlotView::mouseDoubleClickEvent(QMouseEvent* event) {
    const PaneLayout* paneLayout = findPaneAt(event->position());
    const bool isOnAxis =
        paneLayout && (paneLayout->isSidePane || !paneLayout->geometry.area.contains(event->position()));
    if (!isOnAxis || !paneLayout->pane->y.zoom) return mousePressEvent(event);
    paneLayout->pane->y.zoom->resetToDefault();
    refresh();
    emit zoomChanged();
}

void PlotView::updateHover(QPointF point) {
    const PaneLayout* paneLayout = findPaneAt(point);
    const bool inside = paneLayout && paneLayout->geometry.area.contains(point);
    const Handle* handle = paneLayout ? findHandleAt(*paneLayout, point) : nullptr;
    if (handle) {
        setCursor(handle->orientation == Qt::Horizontal ? Qt::SizeVerCursor : Qt::SizeHorCursor);
    } else {
        setCursor(inside ? Qt::CrossCursor : Qt::ArrowCursor);
    }
    m_pointerPosition = point;
    updateReadout();
}

void PlotView::updateReadout() {
    const PaneLayout* paneLayout = m_pointerPosition ? findPaneAt(*m_pointerPosition) : nullptr;
    const QString readout = paneLayout && paneLayout->geometry.area.contains(*m_pointerPosition)
                                ? formatPaneReadout(*paneLayout, *m_pointerPosition)
                                : QString();
    if (std::exchange(m_readout, readout) != readout) emit readoutChanged(readout);
}

void PlotView::leaveEvent(QEvent*) {
    m_pointerPosition.reset();
    updateReadout();
}

void PlotView::contextMenuEvent(QContextMenuEvent* event) {
    const PaneLayout* paneLayout = findPaneAt(event->pos());
    if (paneLayout && paneLayout->isSidePane) --paneLayout;
    emit menuRequested(paneLayout ? paneLayout->pane->name : QString(), event->globalPos());
}

}  // namespace laglens::widgets
