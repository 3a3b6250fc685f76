#pragma once

#include <QImage>
#include <QListView>

#include <functional>
#include <optional>

#include "compute/data/samples.h"
#include "widgets/plot/theme.h"

namespace laglens::widgets {

/// A list of traces or kernels, each with a thumbnail and two lines of text. Only visible items are requested.
class ItemList : public QListView {
    Q_OBJECT

public:
    struct Item {
        QString name;
        QString detail;
        QString toolTip;
        Samples thumbnail;
        std::optional<bool> enabled;  ///< If set, the item has a check box and an editable name.

        /// If set, it replaces `thumbnail`. It takes a size in device pixels, and may return a null image.
        std::function<QImage(QSize)> getImage;
        std::optional<ColorRole> groupColor;  ///< Of a bar along its left edge, and of its waveform.
    };

    ItemList(ColorRole colorRole, QWidget* parent = nullptr);

    /// `placeholderText` is displayed while `count` is 0.
    void setItems(int count, std::function<Item(int)> getItem, const QString& placeholderText);

    /// Does not emit currentRowChanged().
    void setCurrentRow(int row);
    std::vector<int> selectedRows() const;

    QSize sizeHint() const override;

signals:
    void currentRowChanged(int row);
    void renamed(int row, const QString& name);
    void toggled(int row, bool enabled);

protected:
    void paintEvent(QPaintEvent* event) override;
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;

private:
    class Model;
    class Delegate;

    Model* m_model;
    QString m_placeholderText;
    bool m_isUpdating = false;
};

}  // namespace laglens::widgets
