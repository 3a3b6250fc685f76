#include "widgets/controls/table_view.h"

#include <QHeaderView>
#include <QPainter>

namespace laglens::widgets {
namespace {

constexpr int kMaxFittedColumns = 512;

/// Longer text is elided unless there is spare width. In text lines.
constexpr int kMaxColumnWidth = 16;

}  // namespace

TableView::TableView(TableModel& model) : m_model(model) {
    setModel(&model);
    setFrameShape(QFrame::NoFrame);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setShowGrid(false);
    setWordWrap(false);
    setTextElideMode(Qt::ElideMiddle);
    setAlternatingRowColors(true);
    setTabKeyNavigation(false);
    setSelectionBehavior(QAbstractItemView::SelectRows);
    setSelectionMode(QAbstractItemView::SingleSelection);
    setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setTextElideMode(Qt::ElideRight);
    horizontalHeader()->setDefaultSectionSize(5 * fontMetrics().height());
    horizontalHeader()->setSortIndicatorClearable(true);
    horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    setSortingEnabled(true);
}

int TableView::measureColumnWidth(int column) const {
    // Rows are sampled from the entire table, since names may be longer further down.
    constexpr int kMaxMeasuredCells = 3000;
    constexpr int kMaxMeasuredRows = 200;
    const int rowCount = m_model.rowCount();
    const int measuredRowCount = std::clamp(kMaxMeasuredCells / m_model.columnCount(), 2, kMaxMeasuredRows);
    const QFontMetrics metrics = fontMetrics();
    int width = metrics.horizontalAdvance(m_model.table().columns[column]);
    if (column == horizontalHeader()->sortIndicatorSection())
        width += style()->pixelMetric(QStyle::PM_HeaderMarkSize, nullptr, horizontalHeader());
    for (int row = rowCount - 1; row >= 0; row -= divideRoundingUp(rowCount, measuredRowCount))
        width = std::max(width, metrics.horizontalAdvance(m_model.index(row, column).data().toString()));
    return width + metrics.height();
}

void TableView::updateColumns(const ColumnLayout& layout) {
    const bool hasOtherColumns = m_columns != m_model.table().columns || m_layout != layout;
    if (hasOtherColumns) {
        m_columns = m_model.table().columns;
        m_layout = layout;
        m_contentWidths.assign(std::min(m_model.columnCount(), kMaxFittedColumns), 0);
        arrangeColumns();
    }
    bool needsMoreWidth = false;
    for (int column = 0; int& contentWidth : m_contentWidths) {
        const int width = isColumnHidden(column) ? 0 : measureColumnWidth(column);
        needsMoreWidth = needsMoreWidth || width > contentWidth;
        contentWidth = std::max(contentWidth, width);
        ++column;
    }
    if (needsMoreWidth) fitColumns();
}

void TableView::arrangeColumns() {
    QHeaderView& header = *horizontalHeader();
    for (int section = 0; header.sectionsMoved() && section < header.count(); ++section)
        header.moveSection(header.visualIndex(section), section);
    for (int column = 0; column < std::ssize(m_contentWidths); ++column)
        setColumnHidden(column, m_layout.hidden.contains(m_columns[column]));
    for (int visualIndex = 0; const QString& name : m_layout.leading) {
        const auto column = static_cast<int>(m_columns.indexOf(name));
        if (column >= 0 && !isColumnHidden(column)) header.moveSection(header.visualIndex(column), visualIndex++);
    }
}

void TableView::fitColumns() {
    m_fittedWidth = viewport()->width();
    const int maxWidth = kMaxColumnWidth * fontMetrics().height();
    int spareWidth = m_fittedWidth;
    bool isFull = false;
    std::vector<int> fittingColumns;
    for (int visualIndex = 0; visualIndex < std::min(horizontalHeader()->count(), kMaxFittedColumns); ++visualIndex) {
        const int column = horizontalHeader()->logicalIndex(visualIndex);
        if (column >= std::ssize(m_contentWidths) || isColumnHidden(column)) continue;
        const int width = std::min(m_contentWidths[column], maxWidth);
        setColumnWidth(column, width);
        isFull = isFull || width > spareWidth;
        if (isFull) continue;
        spareWidth -= width;
        fittingColumns.push_back(column);
    }
    const auto widenColumn = [&](int column, int extraWidth) {
        setColumnWidth(column, columnWidth(column) + extraWidth);
        spareWidth -= extraWidth;
    };
    for (const int column : fittingColumns)
        widenColumn(column, std::clamp(m_contentWidths[column] - maxWidth, 0, spareWidth));
    for (auto remainingCount = static_cast<int>(fittingColumns.size()); const int column : fittingColumns)
        widenColumn(column, spareWidth / remainingCount--);
}

void TableView::setPlaceholderText(const QString& text) {
    m_placeholderText = text;
    viewport()->update();
}

void TableView::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    if (m_model.rowCount() > 0) return;
    QPainter painter(viewport());
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(viewport()->rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap, m_placeholderText);
}

void TableView::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    if (viewport()->width() != m_fittedWidth) fitColumns();
}

}  // namespace laglens::widgets
