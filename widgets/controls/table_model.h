#pragma once

#include <QAbstractTableModel>
#include <QThreadPool>

#include <atomic>

#include "widgets/controls/table_order.h"

namespace laglens::widgets {

/// A sorted and filtered table model. Large tables are sorted and filtered on a worker thread; the model keeps its
/// previous contents until that finishes.
class TableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    explicit TableModel(QObject* parent = nullptr);
    ~TableModel() override;

    void setTable(TableData table);

    /// See RowOrder::filter.
    void setFilter(const QString& filter);

    /// A negative `column` restores the source order.
    void sort(int column, Qt::SortOrder order) override;

    /// Whether the rows are those of the latest table, filter and sort.
    bool isUpToDate() const { return m_displayedRequest == *m_latestRequest; }
    /// Whether the model is currently emitting row change signals.
    bool isUpdating() const { return m_isUpdating; }
    const TableData& table() const { return m_displayedTable; }

    Index sourceRow(int row) const { return m_sourceRows[row]; }
    std::optional<int> mapFromSourceRow(Index sourceRow) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

signals:
    /// Emitted when isUpToDate() becomes true.
    void rowsUpdated();

private:
    void requestRowUpdate();
    void applyRowUpdate(Index request, TableData table, std::vector<std::int32_t> rows);

    TableData m_requestedTable;
    RowOrder m_order;
    TableData m_displayedTable;
    std::vector<std::int32_t> m_sourceRows;
    int m_rowCount = 0;
    bool m_isUpdating = false;
    Index m_displayedRequest = 0;
    std::shared_ptr<std::atomic<Index>> m_latestRequest = std::make_shared<std::atomic<Index>>(0);
    QThreadPool m_pool;
};

}  // namespace laglens::widgets
