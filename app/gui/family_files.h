#pragma once

#include "app/project/runner/result.h"

// Family kernels have no user-supplied source file. They are stored in the application data directory, and saving a
// project copies them into its directory, so that it can be moved or shared.
namespace laglens::gui {

/// Writes a family's dictionary to the application data directory, and returns its path. Throws Error.
QString storeFamily(const project::Result& result, Index family);

/// Copies the document's stored families to the directory of `projectPath`, and updates its paths. Throws Error.
void copyFamiliesToProjectDirectory(project::Document& document, const QString& projectPath);

}  // namespace laglens::gui
