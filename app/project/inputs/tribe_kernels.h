#pragma once

#include "app/formats/catalog/tribe_reader.h"
#include "app/project/inputs/file_set.h"
#include "compute/pipeline/kernels/kernel_sources.h"

namespace laglens::project {

/// Maps each of `files` that is, or belongs to, an EQcorrscan Tribe to the Tribe's path. Of the files of an unpacked
/// Tribe only the first has that path, and the others an empty one.
std::map<QString, QString> findTribePaths(const std::vector<ListedFile>& files);

/// Returns kernels that are never filtered again.
LoadedKernels makeTribeKernels(const formats::Tribe& tribe, const std::string& origin);

/// If `parameters` have no filter and `path` is a Tribe, or a directory that starts with one, sets the filter and the
/// rate of its first template. A filter order or a rate that `parameters` already have is kept. Throws UsageError if
/// the templates' filters differ.
void applyTribePreprocessing(const QString& path, Parameters& parameters);

/// Adds a warning if `parameters` filter the signal differently from any of the templates.
void checkTribeFilter(const formats::Tribe& tribe, const Parameters& parameters, Warnings& warnings);

}  // namespace laglens::project
