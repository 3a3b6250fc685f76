#pragma once

#include <QTableView>

#include "widgets/controls/table_model.h"

namespace laglens::widgets {

/// A sortable view of a TableModel that fits its columns to their contents. The columns that fit entirely share the
/// viewport's width, so its edge cuts none of them. The others are reached by scrolling.
class TableView : public QTableView {
public:
    /// Both hold column names. A name that the table lacks is ignored.
    struct ColumnLayout {
        QStringList leading;  ///< Displayed first, in this order. The other columns follow in the model's order.
        QStringList hidden;

        bool operator==(const ColumnLayout&) const = default;
    };

    /// `model` must outlive the view's use.
    explicit TableView(TableModel& model);

    /// Call after the model's rows have changed. Widths that the user has set are kept, unless the columns have
    /// changed or one of them needs more width than before.
    void updateColumns(const ColumnLayout& layout);

    /// The text that is displayed while there are no rows.
    void setPlaceholderText(const QString& text);
    const QString& placeholderText() const { return m_placeholderText; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    int measureColumnWidth(int column) const;
    void arrangeColumns();
    void fitColumns();

    TableModel& m_model;
    QString m_placeholderText;
    QStringList m_columns;
    ColumnLayout m_layout;
    std::vector<int> m_contentWidths;  ///< In pixels, by logical index. Very wide tables have only their first ones.
    int m_fittedWidth = 0;             ///< The viewport's width at the last fit.
};

}  // namespace laglens::widgets
