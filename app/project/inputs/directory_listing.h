#pragma once

// Which files of a directory are inputs.

#include <QStringList>

#include "compute/parameters/parameters.h"

namespace laglens::project {

/// Whether a directory stands for the files of its subdirectories too.
enum class Recursion {
    Never,
    IfImplied,  ///< If no recording is directly in the directory, or in an SDS archive below it.
    Always,
};

inline Recursion getRecursion(const Parameters& parameters) {
    return parameters.flag("recursive") ? Recursion::Always : Recursion::IfImplied;
}

struct DirectoryListing {
    QStringList inputs;
    QStringList omittedOutputs;  ///< Those of OutputKind::Reusable that are not in `inputs`.
};

/// Lists the files of listDirectoryFiles, without projects, figures and outputs of laglens. Those of subdirectories
/// follow, in natural order. Links to directories are followed, and each directory is listed once.
DirectoryListing listDirectory(const QString& directory, Recursion recursion = Recursion::Never);

/// Returns the directory of `path`, which listDirectory gave, relative to `directory`. Empty for a file that is
/// directly in it or in an SDS archive.
QString getSubdirectory(const QString& directory, const QString& path);

}  // namespace laglens::project
