#pragma once

#include "app/project/runner/result.h"
#include "compute/dsp/preprocessing.h"

namespace laglens::project {

/// The contents of a dictionary file, which docs/projects.md describes.
struct SavedDictionary {
    PreprocessingOptions conditioning;  ///< The preprocessing applied to the waveforms.
    std::vector<KernelEntry> entries;   ///< Only `kernel`, `threshold`, `raw`, `event` and `picks` are set.
};

bool isDictionaryFile(const QString& path);

/// Throws Error with the file's name and the cause.
SavedDictionary readDictionary(const QString& path);

/// Returns the JSON text for the enabled kernels, which were preprocessed with `parameters`.
std::string serializeDictionary(const KernelSet& kernels, const Parameters& parameters);

}  // namespace laglens::project
