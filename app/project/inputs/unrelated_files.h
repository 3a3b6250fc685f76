#pragma once

#include <span>
#include <vector>

#include "app/project/inputs/file_set.h"

namespace laglens::project {

/// The result of reading a file as a recording. Either `recording` or `failure` is set.
struct ReadAttempt {
    const ListedFile* file = nullptr;
    const formats::Recording* recording = nullptr;
    const UnreadableFile* failure = nullptr;
    bool isUnknownFormat = false;  ///< `failure` is an UnknownFormat.
};

/// Returns for each attempt whether its file came from a directory and is no recording, such as a README, a recorder's
/// log or a table of labels, and adds notices about those. With `isScan`, a file with the extension of a readable
/// recording counts as a damaged one, even if its format is unrecognised.
std::vector<bool> findUnrelatedFiles(std::span<const ReadAttempt> attempts, bool isScan, Warnings& warnings);

}  // namespace laglens::project
