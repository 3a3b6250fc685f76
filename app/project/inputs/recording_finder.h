#pragma once

#include <QStringList>

#include <array>
#include <map>
#include <vector>

#include "compute/core/types.h"

namespace laglens::project {

/// Finds the recordings that label files belong to. Case is ignored. Among recordings of one name, as from several
/// sites, it prefers the one whose directories agree best with those of the label file or the path in it.
class RecordingFinder {
public:
    struct Match {
        std::vector<Index> recordings;   ///< Indices of the best ones. More than one means that it is ambiguous.
        std::array<int, 5> agreement{};  ///< Of the directories. Greater is better.
    };

    explicit RecordingFinder(QStringList recordingPaths);

    /// For the path `namedPath` in a row of the table at `labelPath`. It may be from another machine, and may have
    /// another extension or none.
    Match findByPath(const QString& namedPath, const QString& labelPath) const;

    /// For a file that names no recording. Its name must be the recording's stem, with any words around it that have
    /// no digits, as in `rec01_labels.txt`, or with Raven's `.Table.1.selections`.
    Match findByFileName(const QString& labelPath) const;

    /// Returns the name of the recording's trace without its channel: the stem, or else the directory and file name.
    QString getTraceName(Index recording) const;

    const QString& getPath(Index recording) const { return m_paths[recording]; }

private:
    Match selectClosest(const QString& stem, const QString& namedPath, const QString& labelPath) const;

    QStringList m_paths;
    std::map<QString, std::vector<Index>> m_indicesByStem;
};

}  // namespace laglens::project
