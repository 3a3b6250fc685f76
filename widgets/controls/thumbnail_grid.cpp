#include "widgets/controls/thumbnail_grid.h"

#include <QAbstractItemDelegate>
#include <QKeyEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>

#include <algorithm>
#include <ranges>

namespace laglens::widgets {
namespace {

constexpr int kCellPadding = 4;
constexpr int kHoverDelayMs = 400;

QFont makeCaptionFont(QFont font) {
    font.setPixelSize(QFontInfo(font).pixelSize() - 1);
    return font;
}

/// Draws a check mark or a cross in the corner of `thumbnail`, so that a verdict does not depend on its color alone.
void paintVerdictBadge(QPainter& painter, const QRect& thumbnail, ColorRole mark, Theme theme) {
    const bool isAccepted = mark == ColorRole::Accepted;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(thumbnail.right() - 11, thumbnail.top() + 12);
    painter.setPen(Qt::NoPen);
    painter.setBrush(getThemeColor(isAccepted ? ColorRole::Accepted : ColorRole::Limit, theme));
    painter.drawEllipse(QPointF(), 8, 8);
    painter.setPen(QPen(getThemeColor(ColorRole::Background, theme), 1.8, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    if (isAccepted) {
        painter.drawPolyline(QPolygonF({{-3.6, 0.2}, {-1, 3}, {3.8, -2.8}}));
    } else {
        painter.drawLines(QList<QLineF>{{-3, -3, 3, 3}, {-3, 3, 3, -3}});
    }
    painter.restore();
}

}  // namespace

class ThumbnailGrid::Model : public QAbstractListModel {
public:
    explicit Model(ThumbnailGrid& grid) : QAbstractListModel(&grid), m_grid(grid) {}

    void resetCount(int count) {
        beginResetModel();
        m_count = count;
        endResetModel();
    }

    int rowCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : m_count; }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid() || role != Qt::AccessibleTextRole) return {};
        const Cell cell = m_grid.m_getCell(index.row());
        return QStringList{cell.score, cell.title, cell.caption}.join(", ");
    }

private:
    ThumbnailGrid& m_grid;
    int m_count = 0;
};

class ThumbnailGrid::Delegate : public QAbstractItemDelegate {
public:
    explicit Delegate(ThumbnailGrid& grid) : QAbstractItemDelegate(&grid), m_grid(grid) {}

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex&) const override { return m_grid.gridSize(); }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Cell cell = m_grid.m_getCell(index.row());
        const Theme theme = detectTheme(option.palette);
        painter->save();
        painter->setBrush(Qt::NoBrush);
        if (option.state & QStyle::State_Selected)
            painter->fillRect(option.rect, getThemeColor(ColorRole::Accent, theme, 0.25));
        if (index == m_grid.currentIndex()) {
            painter->setPen(
                QPen(getThemeColor(ColorRole::Accent, theme), 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
            painter->drawRect(option.rect.adjusted(1, 1, -1, -1));
        }

        const QRect thumbnail(option.rect.topLeft() + QPoint(kCellPadding, kCellPadding), m_grid.getThumbnailSize());
        if (cell.image.isNull()) painter->fillRect(thumbnail, option.palette.alternateBase());
        if (!cell.image.isNull()) painter->drawImage(thumbnail, cell.image);
        if (cell.mark == ColorRole::Rejected)
            painter->fillRect(thumbnail, getThemeColor(ColorRole::Background, theme, 0.5));
        painter->setPen(cell.mark == ColorRole::Accepted ? getThemeColor(ColorRole::Accepted, theme)
                                                         : option.palette.mid().color());
        painter->drawRect(thumbnail.adjusted(0, 0, -1, -1));
        if (cell.mark) paintVerdictBadge(*painter, thumbnail, *cell.mark, theme);

        painter->setFont(makeCaptionFont(option.font));
        const QFontMetrics metrics = painter->fontMetrics();
        const QRect firstLine(thumbnail.left(), thumbnail.bottom() + 2, thumbnail.width(), metrics.height());
        const QRect title = firstLine.adjusted(metrics.horizontalAdvance(cell.score + "  "), 0, 0, 0);
        painter->setPen(getThemeColor(cell.mark.value_or(ColorRole::Text), theme));
        painter->drawText(firstLine, Qt::AlignLeft | Qt::TextSingleLine, cell.score);
        painter->drawText(title, Qt::AlignLeft | Qt::TextSingleLine,
                          metrics.elidedText(cell.title, Qt::ElideMiddle, title.width()));
        painter->setPen(getThemeColor(ColorRole::SecondaryText, theme));
        painter->drawText(firstLine.translated(0, metrics.height()), Qt::AlignLeft | Qt::TextSingleLine,
                          metrics.elidedText(cell.caption, Qt::ElideLeft, firstLine.width()));
        painter->restore();
    }

private:
    ThumbnailGrid& m_grid;
};

ThumbnailGrid::ThumbnailGrid(std::function<Cell(int)> getCell, QWidget* parent)
    : QListView(parent),
      m_getCell(std::move(getCell)),
      m_model(new Model(*this)),
      m_minCellWidth(QFontMetrics(makeCaptionFont(font())).horizontalAdvance("0000-00-00 00:00:00") +
                     3 * kCellPadding) {
    setModel(m_model);
    setItemDelegate(new Delegate(*this));
    setFlow(LeftToRight);
    setWrapping(true);
    setResizeMode(Adjust);
    setUniformItemSizes(true);
    setSelectionMode(ExtendedSelection);
    setSelectionRectVisible(true);
    setEditTriggers(NoEditTriggers);
    setFrameShape(NoFrame);
    setVerticalScrollMode(ScrollPerPixel);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMouseTracking(true);
    updateGridSize();
    m_hoverTimer.setSingleShot(true);
    m_hoverTimer.setInterval(kHoverDelayMs);
    connect(&m_hoverTimer, &QTimer::timeout, this, [this] {
        if (m_hoveredCell >= 0) emit cellHovered(m_hoveredCell);
    });
    connect(verticalScrollBar(), &QScrollBar::valueChanged, &m_hoverTimer, &QTimer::stop);
    connect(this, &QListView::doubleClicked, this, &ThumbnailGrid::openRequested);
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, &ThumbnailGrid::selectedCellsChanged);
}

void ThumbnailGrid::resetCells(int count) {
    const QScopedValueRollback updateGuard(m_isUpdating, true);
    const int scrollPosition = verticalScrollBar()->value();
    m_hoveredCell = -1;
    m_model->resetCount(count);
    executeDelayedItemsLayout();
    verticalScrollBar()->setValue(scrollPosition);
}

void ThumbnailGrid::setPlaceholderText(const QString& text) {
    m_placeholderText = text;
    viewport()->update();
}

void ThumbnailGrid::setCurrentCell(int index) {
    const QScopedValueRollback updateGuard(m_isUpdating, true);
    if (index < 0) return selectionModel()->clear();
    selectionModel()->setCurrentIndex(m_model->index(index), QItemSelectionModel::ClearAndSelect);
    scrollTo(currentIndex());
}

std::vector<int> ThumbnailGrid::getSelectedCells() const {
    std::vector<int> cells;
    for (const QItemSelectionRange& range : selectionModel()->selection())
        cells.append_range(std::views::iota(range.top(), range.bottom() + 1));
    if (cells.empty() && currentIndex().isValid()) return {getCurrentCell()};
    if (!std::ranges::is_sorted(cells)) std::ranges::sort(cells);
    cells.erase(std::ranges::unique(cells).begin(), cells.end());
    return cells;
}

Range ThumbnailGrid::getVisibleCells() const {
    const Index top = verticalScrollBar()->value();
    const Index firstRow = top / gridSize().height();
    const Index endRow = divideRoundingUp(top + viewport()->height(), gridSize().height());
    return Range{firstRow * getColumnCount(), endRow * getColumnCount()}.intersection({0, m_model->rowCount()});
}

QSize ThumbnailGrid::getThumbnailSize() const {
    const int width = gridSize().width() - 2 * kCellPadding;
    return {width, qRound(width * kThumbnailAspectRatio)};
}

int ThumbnailGrid::getColumnCount() const { return std::max(1, (viewport()->width() - 2) / m_minCellWidth); }

void ThumbnailGrid::updateGridSize() {
    // QListView wraps a cell that reaches the last pixel of the viewport.
    const int width = std::max((viewport()->width() - 2) / getColumnCount(), 8 * kCellPadding);
    const int thumbnailHeight = qRound((width - 2 * kCellPadding) * kThumbnailAspectRatio);
    const QSize size(width, thumbnailHeight + 2 * QFontMetrics(makeCaptionFont(font())).height() + 2 * kCellPadding);
    if (size == gridSize()) return;
    setGridSize(size);
    verticalScrollBar()->setSingleStep(size.height() / 3);
}

void ThumbnailGrid::changeColumnCount(int offset) {
    constexpr int kMinCellWidth = 64;
    m_minCellWidth = std::max(kMinCellWidth, (viewport()->width() - 2) / std::max(1, getColumnCount() + offset));
    updateGridSize();
    scrollTo(currentIndex());
}

bool ThumbnailGrid::event(QEvent* event) {
    if (event->type() != QEvent::ShortcutOverride) return QListView::event(event);

    // These keys have other meanings in the window's menus.
    const auto* keyEvent = static_cast<QKeyEvent*>(event);
    const QList<int> keys{Qt::Key_Left, Qt::Key_Right, Qt::Key_Up,    Qt::Key_Down,
                          Qt::Key_Plus, Qt::Key_Equal, Qt::Key_Minus, Qt::Key_Escape};
    event->setAccepted(keys.contains(keyEvent->key()) || keyEvent->matches(QKeySequence::SelectAll));
    return event->isAccepted();
}

void ThumbnailGrid::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Plus:
        case Qt::Key_Equal: return changeColumnCount(-1);
        case Qt::Key_Minus: return changeColumnCount(1);
        case Qt::Key_Return:
        case Qt::Key_Enter: return emit openRequested();
        case Qt::Key_Escape:
            if (getSelectedCells().size() > 1) return setCurrentCell(getCurrentCell());
            return emit closeRequested();
        default: return QListView::keyPressEvent(event);
    }
}

void ThumbnailGrid::mouseMoveEvent(QMouseEvent* event) {
    QListView::mouseMoveEvent(event);
    const int cell = event->buttons() == Qt::NoButton ? indexAt(event->position().toPoint()).row() : -1;
    if (std::exchange(m_hoveredCell, cell) != cell) m_hoverTimer.start();
}

void ThumbnailGrid::leaveEvent(QEvent*) { m_hoveredCell = -1; }

void ThumbnailGrid::wheelEvent(QWheelEvent* event) {
    if (!(event->modifiers() & Qt::ControlModifier)) return QListView::wheelEvent(event);
    m_zoomAngle += event->angleDelta().y();
    if (const int notchCount = m_zoomAngle / QWheelEvent::DefaultDeltasPerStep) changeColumnCount(-notchCount);
    m_zoomAngle %= QWheelEvent::DefaultDeltasPerStep;
}

void ThumbnailGrid::paintEvent(QPaintEvent* event) {
    if (m_model->rowCount() > 0) return QListView::paintEvent(event);
    QPainter painter(viewport());
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(viewport()->rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap, m_placeholderText);
}

void ThumbnailGrid::resizeEvent(QResizeEvent* event) {
    updateGridSize();
    QListView::resizeEvent(event);
}

QModelIndex ThumbnailGrid::moveCursor(CursorAction action, Qt::KeyboardModifiers modifiers) {
    if (action != MoveLeft && action != MoveRight) return QListView::moveCursor(action, modifiers);
    return m_model->index(
        std::min(std::max(getCurrentCell() + (action == MoveLeft ? -1 : 1), 0), m_model->rowCount() - 1));
}

// QListView would visit every selected cell.
QRegion ThumbnailGrid::visualRegionForSelection(const QItemSelection&) const { return viewport()->rect(); }

void ThumbnailGrid::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QListView::currentChanged(current, previous);
    if (!m_isUpdating && current.isValid()) emit currentCellChanged(current.row());
}

}  // namespace laglens::widgets
