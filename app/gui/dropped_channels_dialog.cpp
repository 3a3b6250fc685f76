#include "app/gui/dropped_channels_dialog.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QSortFilterProxyModel>
#include <QTableView>

#include "widgets/plot/text.h"

namespace laglens::gui {
namespace {

class DroppedChannelModel : public QAbstractTableModel {
public:
    explicit DroppedChannelModel(Shared<std::vector<DroppedChannel>> channels) : m_channels(std::move(channels)) {}

    int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : std::ssize(*m_channels); }
    int columnCount(const QModelIndex&) const override { return kFields.size(); }

    QVariant data(const QModelIndex& index, int role) const override {
        if (role != Qt::DisplayRole) return {};
        return widgets::toDisplayText((*m_channels)[index.row()].*kFields.at(index.column()));
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (role != Qt::DisplayRole || orientation != Qt::Horizontal) return {};
        return QStringList{tr("Event"), tr("Channel"), tr("Phase"), tr("Reason")}.value(section);
    }

private:
    static constexpr std::array kFields{&DroppedChannel::event, &DroppedChannel::channel, &DroppedChannel::phase,
                                        &DroppedChannel::reason};

    Shared<std::vector<DroppedChannel>> m_channels;
};

}  // namespace

void showDroppedChannels(QWidget* parent, const Shared<std::vector<DroppedChannel>>& channels) {
    DroppedChannelModel model(channels);
    QSortFilterProxyModel sortedModel;
    sortedModel.setSourceModel(&model);
    QDialog dialog(parent);
    dialog.setWindowTitle(QObject::tr("Dropped channels"));
    auto* table = new QTableView;
    table->setModel(&sortedModel);
    table->sortByColumn(0, Qt::AscendingOrder);
    table->setSortingEnabled(true);
    table->verticalHeader()->hide();
    table->horizontalHeader()->setStretchLastSection(true);
    table->resizeColumnsToContents();
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
    auto* layout = new QVBoxLayout(&dialog);
    layout->addWidget(table);
    layout->addWidget(buttons);
    dialog.resize(QSize(44, 28) * dialog.fontMetrics().height());
    dialog.exec();
}

}  // namespace laglens::gui
