#pragma once

#include "app/project/document/dictionary_file.h"
#include "app/project/inputs/tribe_kernels.h"
#include "compute/pipeline/kernels/kernel_sources.h"

namespace laglens::project {

/// The contents of the kernel files.
struct KernelFiles {
    Shared<LoadedTraces> recordings;
    std::map<QString, SavedDictionary> dictionaries;
    std::vector<ListedFile> files;
    std::vector<UnreadableFile> unreadable;
    std::map<QString, formats::Tribe> tribes;  ///< By the path of the listed file that stands for each.
};

/// Returns the kernels in file order. The channels of an audio file form one kernel, as do the seismic channels of a
/// template. Every other trace is one kernel. A kernel's class is its subdirectory; several directories with one parent
/// count as subdirectories of it.
LoadedKernels collectKernels(const KernelFiles& files, const Parameters& parameters);

/// Kernels without raw samples, such as the stacks of families, match only a signal that is filtered as they were. If
/// `path` is a dictionary that has one, and `parameters` have no filter, sets the dictionary's. A file that cannot be
/// read changes nothing, and is reported when the kernels are loaded.
void applyDictionaryPreprocessing(const QString& path, Analysis analysis, Parameters& parameters);

/// Parses the CSV of --windows. Throws Error.
std::vector<Window> parseWindowTable(const QString& path, std::string_view bytes);

/// Returns the case-folded name, by which windows look up traces.
std::string foldTraceName(const std::string& name);

}  // namespace laglens::project
