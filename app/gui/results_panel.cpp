#include "app/gui/results_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QScopedValueRollback>

#include "app/gui/commands.h"
#include "app/gui/panel_widgets.h"
#include "app/gui/result_columns.h"

namespace laglens::gui {
namespace {

QString formatRowCount(const project::Result& result, Index rowCount) {
    if (!result.isComplete) return QObject::tr("Results");
    if (const auto& matrix = result.get<MatrixOutput>(); matrix && matrix->extremes)
        return widgets::formatDisplayCount(rowCount, QObject::tr("pair"), QObject::tr("pairs"));
    const auto [singular, plural] = findAnalysis(result.document.analysis, result.document.parameters).rowNoun;
    return widgets::formatDisplayCount(rowCount, singular, plural);
}

/// Returns the reason why no row is displayed. `rowCount` counts the rows of `result` before the filter.
QString explainEmptyTable(const project::Result& result, Index rowCount) {
    if (!result.isComplete) return QObject::tr("The results will be listed here.");
    if (rowCount > 0) return QObject::tr("No row passes the filter above.");
    if (result.get<ScanOutput>()) return QObject::tr("No score reaches the threshold. Drag its red line to lower it.");
    return QObject::tr("Nothing was found with these parameters.");
}

}  // namespace

ResultsPanel::ResultsPanel(Session& session)
    : m_session(session),
      m_countLabel(makeHeaderLabel({})),
      m_filter(new QLineEdit),
      m_table(new widgets::TableView(m_model)) {
    m_filter->setObjectName("filter");
    m_filter->setPlaceholderText(tr("Filter: name, score>0.8"));
    m_filter->setToolTip(widgets::escapeToolTip(
        tr("Shows the rows that meet every term. A term is some text, or a column compared with a value: score>0.8")));
    m_filter->setClearButtonEnabled(true);
    m_filter->setMaximumWidth(14 * fontMetrics().height());
    m_countLabel->setObjectName("count");
    auto* header = new PanelHeader;
    m_header = header->contentLayout();
    m_header->addWidget(m_countLabel);
    m_header->addSpacing(8);
    m_header->addStretch();
    m_header->addWidget(m_filter, 10);

    setPanelLayout(this, header, m_table);

    connect(m_filter, &QLineEdit::textChanged, &m_model, &widgets::TableModel::setFilter);
    connect(m_filter, &QLineEdit::returnPressed, m_table, qOverload<>(&QWidget::setFocus));
    connect(&m_model, &widgets::TableModel::rowsUpdated, this, &ResultsPanel::onRowsUpdated);
    connect(&session, &Session::resultChanged, this, &ResultsPanel::onResultChanged);
    connect(&session, &Session::viewChanged, this, &ResultsPanel::syncSelection);
    connect(m_table, &QTableView::doubleClicked, this, [this] { zoomToSelection(m_session); });
    connect(m_table->selectionModel(), &QItemSelectionModel::currentChanged, this, [this](const QModelIndex& index) {
        // The view also changes its current row itself, when rows are removed and when it gains the focus.
        if (m_table->hasFocus() && !m_isSyncingSelection && !m_model.isUpdating()) selectCell(index);
    });
    // A click needs neither the focus nor a change of the view's current cell.
    connect(m_table, &QTableView::pressed, this, &ResultsPanel::selectCell);
    updateTable();
}

void ResultsPanel::addButton(QAction* action) { addActionButton(*m_header, action); }

void ResultsPanel::focusFilter() {
    m_filter->setFocus();
    m_filter->selectAll();
}

void ResultsPanel::onResultChanged() {
    const auto tieOutputs = [](const project::Result& result) { return std::tie(result.output, result.kernels); };
    if (tieOutputs(m_session.tableResult()) != tieOutputs(m_displayedResult)) return updateTable();
    syncSelection();
}

void ResultsPanel::updateTable() {
    const bool isOtherKind = !m_displayedResult.isComplete;
    m_displayedResult = m_session.tableResult();
    const ResultTable source = makeDisplayedTable(m_displayedResult);
    m_resultRowCount = source.rowCount;
    widgets::TableData table{.rowCount = source.rowCount, .cell = source.cell};
    for (const std::string& column : source.columns) table.columns << widgets::toDisplayText(column);
    if (m_displayedResult.get<ScanOutput>()) {
        table.getRowColor = [this, result = m_displayedResult](Index row) {
            const project::Review* review = project::findReview(result, row);
            if (!review || review->verdict == project::Verdict::None) return QColor();
            return widgets::getThemeColor(review->verdict == project::Verdict::Accepted ? widgets::ColorRole::Accepted
                                                                                        : widgets::ColorRole::Rejected,
                                          widgets::detectTheme(palette()));
        };
    }
    if (!m_displayedResult.reviewedTimes.empty()) {
        table.getRowColor = [this, result = m_displayedResult](Index row) {
            return project::isTimeRejected(result, row)
                       ? widgets::getThemeColor(widgets::ColorRole::Rejected, widgets::detectTheme(palette()))
                       : QColor();
        };
    }
    if (isOtherKind) {
        m_filter->clear();
        m_table->sortByColumn(-1, Qt::AscendingOrder);
    }
    m_model.setTable(std::move(table));
}

void ResultsPanel::onRowsUpdated() {
    const QString totalText = formatRowCount(m_displayedResult, m_model.table().rowCount);
    m_countLabel->setText(
        m_model.rowCount() == m_model.table().rowCount
            ? totalText
            : tr("%1 of %2").arg(widgets::formatDisplayCount(m_model.rowCount(), {}, {}).trimmed(), totalText));
    m_table->setPlaceholderText(explainEmptyTable(m_displayedResult, m_model.table().rowCount));
    m_table->updateColumns(makeColumnLayout(m_displayedResult));
    syncSelection();
}

void ResultsPanel::selectCell(const QModelIndex& index) {
    // While the model sorts a result with another row count, the displayed rows are not that result's rows.
    if (index.isValid() && m_model.table().rowCount == m_resultRowCount)
        m_session.setCurrentRow(m_model.sourceRow(index.row()), index.column());
}

void ResultsPanel::syncSelection() {
    if (!isUpToDate()) return;
    const QScopedValueRollback syncGuard(m_isSyncingSelection, true);
    const std::optional<Index> sceneRow = m_session.scene().currentRow();
    const QModelIndex current = m_table->currentIndex();
    if (sceneRow && current.isValid() && m_model.sourceRow(current.row()) == *sceneRow &&
        m_table->selectionModel()->isSelected(current))
        return;
    const std::optional<int> row = sceneRow ? m_model.mapFromSourceRow(*sceneRow) : std::nullopt;
    if (!row) return m_table->clearSelection();
    // The view scrolls to the current cell, so its column must be in view.
    const bool isColumnInView = current.isValid() && m_table->columnViewportPosition(current.column()) >= 0 &&
                                m_table->columnViewportPosition(current.column()) < m_table->viewport()->width();
    const QModelIndex sceneCell =
        m_model.index(*row, isColumnInView ? current.column() : std::max(m_table->columnAt(0), 0));
    const bool isNear = current.isValid() && std::abs(*row - current.row()) <= 1;
    if (!isNear && !m_table->viewport()->rect().intersects(m_table->visualRect(sceneCell)))
        m_table->scrollTo(sceneCell, QAbstractItemView::PositionAtCenter);
    m_table->setCurrentIndex(sceneCell);
}

void ResultsPanel::advanceCurrentRow(int offset) {
    if (!isUpToDate() || m_model.rowCount() == 0) return;
    // If the current row has just been filtered out, its successor is already at the current index.
    const QModelIndex current = m_table->currentIndex();
    const bool isSelected = current.isValid() && m_table->selectionModel()->isSelected(current);
    const int row = std::max(current.row(), 0) + (isSelected || offset < 0 ? offset : 0);
    m_session.setCurrentRow(m_model.sourceRow(figures::roundToItemIndex(row, m_model.rowCount())));
}

void ResultsPanel::reviewCurrentMatch(project::Verdict verdict) {
    const std::optional<Index> sourceRow = m_session.scene().currentRow();
    if (!sourceRow) return;
    reviewMatches(m_session, m_session.tableResult(), {&*sourceRow, 1}, verdict);
    // The displayed order serves even while the model sorts the result of the previous verdict.
    const std::optional<int> row = m_model.mapFromSourceRow(*sourceRow);
    if (row && *row + 1 < m_model.rowCount()) m_session.setCurrentRow(m_model.sourceRow(*row + 1));
}

}  // namespace laglens::gui
