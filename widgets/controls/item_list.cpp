#include "widgets/controls/item_list.h"

#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

#include "widgets/plot/text.h"
#include "widgets/surface/thumbnail.h"

namespace laglens::widgets {
namespace {

constexpr int kThumbnailWidth = 44;
constexpr int kItemPadding = 4;

}  // namespace

class ItemList::Model : public QAbstractListModel {
public:
    explicit Model(ItemList& list) : QAbstractListModel(&list), m_list(list) {}

    void setItems(int count, std::function<Item(int)> getItem) {
        const bool needsReset = count != m_count;
        if (needsReset) beginResetModel();
        m_count = count;
        m_getItem = std::move(getItem);
        if (needsReset) endResetModel();
    }

    Item item(const QModelIndex& index) const { return m_getItem(index.row()); }
    int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : m_count; }

    Qt::ItemFlags flags(const QModelIndex& index) const override {
        const bool editable = index.isValid() && item(index).enabled.has_value();
        return QAbstractListModel::flags(index) |
               (editable ? Qt::ItemIsEditable | Qt::ItemIsUserCheckable : Qt::NoItemFlags);
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        if (role == Qt::EditRole || role == Qt::AccessibleTextRole) return item(index).name;
        if (role == Qt::ToolTipRole) return escapeToolTip(item(index).name + '\n' + item(index).toolTip);
        if (role != Qt::CheckStateRole) return {};
        const std::optional<bool> enabled = item(index).enabled;
        return enabled ? QVariant(*enabled ? Qt::Checked : Qt::Unchecked) : QVariant();
    }

    bool setData(const QModelIndex& index, const QVariant& value, int role) override {
        if (role == Qt::CheckStateRole) emit m_list.toggled(index.row(), value.toInt() == Qt::Checked);
        if (role == Qt::EditRole && value.toString() != item(index).name)
            emit m_list.renamed(index.row(), value.toString().trimmed());
        return true;
    }

private:
    ItemList& m_list;
    int m_count = 0;
    std::function<Item(int)> m_getItem;
};

class ItemList::Delegate : public QStyledItemDelegate {
public:
    Delegate(ItemList& list, ColorRole colorRole) : QStyledItemDelegate(&list), m_list(list), m_colorRole(colorRole) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex&) const override {
        return {kThumbnailWidth, 2 * option.fontMetrics.height() + 2 * kItemPadding};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Item item = m_list.m_model->item(index);
        const Theme theme = detectTheme(option.palette);
        if (option.state & QStyle::State_Selected)
            painter->fillRect(option.rect, getThemeColor(ColorRole::Accent, theme, 0.16));
        QStyleOptionViewItem unhighlightedOption = option;
        unhighlightedOption.state &= ~(QStyle::State_Selected | QStyle::State_MouseOver | QStyle::State_HasFocus);
        QStyledItemDelegate::paint(painter, unhighlightedOption, index);

        painter->save();
        const bool enabled = item.enabled.value_or(true);
        if (item.groupColor)
            painter->fillRect(QRect(option.rect.topLeft(), QSize(3, option.rect.height())),
                              getThemeColor(*item.groupColor, theme));
        QRect area =
            option.rect.adjusted(item.enabled ? 27 : 2 * kItemPadding, kItemPadding, -kItemPadding, -kItemPadding);
        if (!item.thumbnail.empty()) {
            const QRect thumbnail(area.left(), area.top() + 2, kThumbnailWidth, area.height() - 4);
            if (item.getImage) {
                painter->setOpacity(enabled ? 1 : 0.35);
                painter->drawImage(thumbnail, item.getImage(thumbnail.size() * m_list.devicePixelRatio()));
                painter->setOpacity(1);
            } else {
                paintWaveformThumbnail(
                    *painter, thumbnail, item.thumbnail,
                    getThemeColor(enabled ? item.groupColor.value_or(m_colorRole) : ColorRole::Rejected, theme));
            }
            area.setLeft(area.left() + kThumbnailWidth + 2 * kItemPadding);
        }

        painter->setPen(getThemeColor(enabled ? ColorRole::Text : ColorRole::Rejected, theme));
        painter->drawText(area, Qt::AlignTop | Qt::TextSingleLine,
                          option.fontMetrics.elidedText(item.name, Qt::ElideLeft, area.width()));
        QFont smallFont = option.font;
        smallFont.setPixelSize(QFontInfo(smallFont).pixelSize() - 1);
        painter->setFont(smallFont);
        painter->setPen(getThemeColor(ColorRole::SecondaryText, theme));
        painter->drawText(area, Qt::AlignBottom | Qt::TextSingleLine,
                          QFontMetrics(smallFont).elidedText(item.detail, Qt::ElideRight, area.width()));
        painter->restore();
    }

private:
    ItemList& m_list;
    ColorRole m_colorRole;
};

ItemList::ItemList(ColorRole colorRole, QWidget* parent) : QListView(parent), m_model(new Model(*this)) {
    setModel(m_model);
    setItemDelegate(new Delegate(*this, colorRole));
    setUniformItemSizes(true);
    setLayoutMode(Batched);
    setBatchSize(2000);
    setFrameShape(NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setEditTriggers(DoubleClicked);
}

void ItemList::setItems(int count, std::function<Item(int)> getItem, const QString& placeholderText) {
    const QScopedValueRollback updateGuard(m_isUpdating, true);
    m_placeholderText = placeholderText;
    m_model->setItems(count, std::move(getItem));
    viewport()->update();
}

void ItemList::setCurrentRow(int row) {
    const QScopedValueRollback updateGuard(m_isUpdating, true);
    if (row != currentIndex().row())
        selectionModel()->setCurrentIndex(m_model->index(row), QItemSelectionModel::ClearAndSelect);
}

std::vector<int> ItemList::selectedRows() const {
    std::vector<int> rows;
    for (const QModelIndex& index : selectedIndexes()) rows.push_back(index.row());
    return rows;
}

QSize ItemList::sizeHint() const { return {14 * fontMetrics().height(), 6 * fontMetrics().height()}; }

void ItemList::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QListView::currentChanged(current, previous);
    if (!m_isUpdating && current.isValid()) emit currentRowChanged(current.row());
}

void ItemList::paintEvent(QPaintEvent* event) {
    if (model()->rowCount() > 0) return QListView::paintEvent(event);
    QPainter painter(viewport());
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(viewport()->rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap, m_placeholderText);
}

}  // namespace laglens::widgets
