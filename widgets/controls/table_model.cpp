#include "widgets/controls/table_model.h"

#include <QColor>

#include <cmath>

#include "widgets/plot/axis.h"

namespace laglens::widgets {
namespace {

constexpr Index kMaxSynchronousRows = 4000;

bool isNumber(const TableCell& cell) {
    return std::holds_alternative<Index>(cell) || std::holds_alternative<float>(cell) ||
           std::holds_alternative<double>(cell);
}

QString formatDecimal(double value, int decimals) {
    // Fixed notation aligns a column's decimal points. It is used if at least 2 significant digits remain.
    const bool usesFixedNotation =
        value == 0 || (std::abs(value) >= std::pow(10, 1 - decimals) && std::abs(value) < 1e9);
    return usesFixedNotation ? useUnicodeMinus(QString::number(value, 'f', decimals)) : formatDisplayNumber(value);
}

QString formatCell(const TableCell& cell) {
    if (const auto* integer = std::get_if<Index>(&cell)) return formatDisplayNumber(*integer, 16);
    if (const auto* score = std::get_if<float>(&cell)) return formatDecimal(*score, 4);
    if (const auto* number = std::get_if<double>(&cell)) return formatDecimal(*number, 6);
    if (const auto* text = std::get_if<std::string_view>(&cell)) return toDisplayText(*text);
    if (const auto* time = std::get_if<UtcTime>(&cell))
        return Axis{.kind = Axis::Kind::Utc, .origin = *time}.formatValue(0, 1e-3);
    return {};
}

}  // namespace

TableModel::TableModel(QObject* parent) : QAbstractTableModel(parent) { m_pool.setMaxThreadCount(1); }

TableModel::~TableModel() {
    ++*m_latestRequest;
    m_pool.waitForDone();
}

void TableModel::setTable(TableData table) {
    m_requestedTable = std::move(table);
    requestRowUpdate();
}

void TableModel::setFilter(const QString& filter) {
    m_order.filter = filter;
    requestRowUpdate();
}

void TableModel::sort(int column, Qt::SortOrder order) {
    m_order.column = column;
    m_order.descending = order == Qt::DescendingOrder;
    requestRowUpdate();
}

void TableModel::requestRowUpdate() {
    const Index request = ++*m_latestRequest;
    if (m_requestedTable.rowCount <= kMaxSynchronousRows && m_requestedTable.columns.size() < 64) {
        return applyRowUpdate(request, m_requestedTable,
                              filterAndSortRows(m_requestedTable, m_order, [] { return false; }));
    }
    m_pool.start([this, request, latest = m_latestRequest, table = m_requestedTable, order = m_order] {
        auto rows = filterAndSortRows(table, order, [&] { return *latest != request; });
        QMetaObject::invokeMethod(this, [this, request, table, rows = std::move(rows)]() mutable {
            applyRowUpdate(request, table, std::move(rows));
        });
    });
}

void TableModel::applyRowUpdate(Index request, TableData table, std::vector<std::int32_t> rows) {
    if (request != *m_latestRequest) return;
    m_isUpdating = true;
    const int count = std::ssize(rows);
    const bool sameColumns = table.columns == m_displayedTable.columns;

    // Adding and removing rows, in place of a reset, keeps a view's scroll position and column widths.
    if (!sameColumns) {
        beginResetModel();
    } else if (count < m_rowCount) {
        beginRemoveRows({}, count, m_rowCount - 1);
        m_rowCount = count;
        endRemoveRows();
    }
    m_displayedTable = std::move(table);
    m_sourceRows = std::move(rows);
    m_displayedRequest = request;
    if (!sameColumns) {
        m_rowCount = count;
        endResetModel();
    } else if (count > m_rowCount) {
        beginInsertRows({}, m_rowCount, count - 1);
        m_rowCount = count;
        endInsertRows();
    }
    if (count > 0) emit dataChanged(index(0, 0), index(count - 1, columnCount() - 1));
    if (count > 0) emit headerDataChanged(Qt::Horizontal, 0, columnCount() - 1);
    m_isUpdating = false;
    emit rowsUpdated();
}

std::optional<int> TableModel::mapFromSourceRow(Index sourceRow) const {
    const auto it = std::ranges::find(m_sourceRows, sourceRow);
    return it == m_sourceRows.end() ? std::nullopt : std::optional<int>(it - m_sourceRows.begin());
}

int TableModel::rowCount(const QModelIndex& parent) const { return parent.isValid() ? 0 : m_rowCount; }

int TableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : m_displayedTable.columns.size();
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const Index row = sourceRow(index.row());
    if (role == Qt::DisplayRole) return formatCell(m_displayedTable.cell(row, index.column()));
    if (role == Qt::ToolTipRole) {
        // Shorter text is never elided.
        constexpr qsizetype kMinLength = 20;
        const TableCell cell = m_displayedTable.cell(row, index.column());
        const auto* text = std::get_if<std::string_view>(&cell);
        return text && std::ssize(*text) >= kMinLength ? escapeToolTip(toDisplayText(*text)) : QVariant();
    }
    if (role == Qt::TextAlignmentRole) {
        return QVariant::fromValue(
            Qt::AlignVCenter | (isNumber(m_displayedTable.cell(row, index.column())) ? Qt::AlignRight : Qt::AlignLeft));
    }
    if (role == Qt::ForegroundRole && m_displayedTable.getRowColor) {
        if (const QColor color = m_displayedTable.getRowColor(row); color.isValid()) return color;
    }
    return {};
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section >= columnCount()) return {};
    if (role == Qt::DisplayRole) return m_displayedTable.columns[section];
    if (role == Qt::TextAlignmentRole && m_rowCount > 0) return data(index(0, section), role);
    return {};
}

}  // namespace laglens::widgets
