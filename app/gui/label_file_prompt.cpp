#include "app/gui/label_file_prompt.h"

#include <QFileInfo>
#include <QMessageBox>
#include <QPushButton>

#include <algorithm>

#include "app/formats/catalog/annotations.h"
#include "app/formats/recording.h"

namespace laglens::gui {

std::optional<ProjectFiles::Role> askLabelFileRole(QWidget* parent, const QStringList& paths, bool hasKernels) {
    const QString fileDescription = paths.size() == 1 ? QObject::tr("“%1”").arg(QFileInfo(paths.front()).fileName())
                                                      : QObject::tr("these %1 files").arg(paths.size());
    QMessageBox prompt(QMessageBox::Question, QObject::tr("Labels"),
                       QObject::tr("What are the labels in %1 for?").arg(fileDescription), QMessageBox::Cancel, parent);
    prompt.setTextFormat(Qt::PlainText);
    prompt.setInformativeText(
        QObject::tr("Kernels are examples to search for.\nAnnotations mark every call, to measure the "
                    "search and choose its thresholds."));
    QPushButton* kernels = prompt.addButton(QObject::tr("Kernels"), QMessageBox::AcceptRole);
    QPushButton* annotations = prompt.addButton(QObject::tr("Annotations"), QMessageBox::AcceptRole);
    prompt.setDefaultButton(hasKernels ? annotations : kernels);
    prompt.exec();
    if (prompt.clickedButton() == kernels) return ProjectFiles::Role::Windows;
    if (prompt.clickedButton() == annotations) return ProjectFiles::Role::Annotations;
    return {};
}

bool isLabelPath(const QString& path) {
    if (!QFileInfo(path).isDir()) return formats::isAnnotationFile(path);
    const QStringList files = formats::listDirectoryFiles(path);
    const auto isLabelsOrEmpty = [](const QString& file) {
        return formats::isAnnotationFile(file) ||
               (formats::hasAnnotationExtension(file) && QFileInfo(file).size() == 0);
    };
    return !files.isEmpty() && std::ranges::all_of(files, isLabelsOrEmpty);
}

}  // namespace laglens::gui
