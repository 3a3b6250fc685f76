#pragma once

#include <set>

#include "app/project/inputs/file_set.h"

namespace laglens::project {

/// Maps the paths of `windowFiles` to the trace names of the recordings that they are named after. It is empty if there
/// is only one recording to cut from.
std::map<QString, std::string> findLabelledRecordings(const std::vector<ListedFile>& windowFiles,
                                                      const std::vector<ListedFile>& cutFrom,
                                                      const std::vector<ListedFile>& inputs);

/// Reads the files of --windows.
class WindowFileReader {
public:
    /// Labels that name no recording are cut from `recording`, or from the only one if that is empty. Labels are
    /// numbered on from those of earlier files, so that each is its own kernel. Throws Error.
    std::vector<Window> readFile(const QString& path, const std::string& recording);

private:
    std::set<std::string> m_usedNames;
    std::map<std::string, Index> m_lastNumbers;  ///< By class.
};

}  // namespace laglens::project
