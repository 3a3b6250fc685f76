#pragma once

#include <QWidget>

namespace laglens::gui {

/// Prompts for a path to save to. Each filter is like "PNG image (*.png)"; the selected filter's extension is appended
/// to a name that has none. Returns an empty string if the user cancels.
QString askSavePath(QWidget* parent, const QString& title, const QString& suggestedName, const QStringList& filters);
QStringList askOpenPaths(QWidget* parent, const QString& title);
QString askDirectory(QWidget* parent, const QString& title);

}  // namespace laglens::gui
