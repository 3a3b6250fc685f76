#include "app/gui/file_dialogs.h"

#include <QFileDialog>
#include <QSettings>

namespace laglens::gui {
namespace {

QStringList execFileDialog(QFileDialog& dialog) {
    if (dialog.exec() != QDialog::Accepted || dialog.selectedFiles().isEmpty()) return {};
    QSettings().setValue("folder", QFileInfo(dialog.selectedFiles().front()).path());
    return dialog.selectedFiles();
}

QString getLastDirectory() { return QSettings().value("folder").toString(); }

}  // namespace

QString askSavePath(QWidget* parent, const QString& title, const QString& suggestedName, const QStringList& filters) {
    QFileDialog dialog(parent, title, getLastDirectory());
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setNameFilters(filters);
    const auto setSuffixFromFilter = [&dialog](const QString& filter) {
        dialog.setDefaultSuffix(filter.section("*.", 1).chopped(1));
    };
    setSuffixFromFilter(filters.front());
    QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog, setSuffixFromFilter);
    dialog.selectFile(suggestedName + '.' + dialog.defaultSuffix());
    return execFileDialog(dialog).value(0);
}

QStringList askOpenPaths(QWidget* parent, const QString& title) {
    // No filter, because seismic files often have no extension.
    QFileDialog dialog(parent, title, getLastDirectory());
    dialog.setFileMode(QFileDialog::ExistingFiles);
    return execFileDialog(dialog);
}

QString askDirectory(QWidget* parent, const QString& title) {
    QFileDialog dialog(parent, title, getLastDirectory());
    dialog.setFileMode(QFileDialog::Directory);
    return execFileDialog(dialog).value(0);
}

}  // namespace laglens::gui
