#pragma once

#include <QWidget>

#include "app/gui/session.h"
#include "widgets/controls/table_view.h"

class QHBoxLayout;
class QLabel;
class QLineEdit;

namespace laglens::gui {

/// The result table, synchronised with the scene's current row.
class ResultsPanel : public QWidget {
    Q_OBJECT

public:
    explicit ResultsPanel(Session& session);

    /// A button beside the filter, which shows while the action is visible.
    void addButton(QAction* action);

    /// Moves the current row by `offset` rows in display order.
    void advanceCurrentRow(int offset);

    /// Gives `verdict` to the current row of a scan, and moves to the next in display order.
    void reviewCurrentMatch(project::Verdict verdict);
    void focusFilter();
    bool isUpToDate() const { return m_model.isUpToDate(); }

private:
    void onResultChanged();
    void updateTable();
    void onRowsUpdated();
    void syncSelection();
    void selectCell(const QModelIndex& index);

    Session& m_session;
    project::Result m_displayedResult;
    widgets::TableModel m_model;
    QHBoxLayout* m_header;
    QLabel* m_countLabel;
    QLineEdit* m_filter;
    widgets::TableView* m_table;
    Index m_resultRowCount = 0;  ///< Of `m_displayedResult`, which the model may still be sorting.
    bool m_isSyncingSelection = false;
};

}  // namespace laglens::gui
