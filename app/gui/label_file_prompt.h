#pragma once

#include "app/gui/project_files.h"

namespace laglens::gui {

/// Asks whether the label files at `paths` become kernels (Role::Windows) or annotations. The default is annotations if
/// `hasKernels`. Returns nullopt if the user cancels.
std::optional<ProjectFiles::Role> askLabelFileRole(QWidget* parent, const QStringList& paths, bool hasKernels);

/// Whether `path` is a label file, or a directory of nothing else.
bool isLabelPath(const QString& path);

}  // namespace laglens::gui
