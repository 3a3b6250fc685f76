#pragma once

#include <map>
#include <string>
#include <vector>

#include "compute/pipeline/analysis_result.h"

// Classes group the kernels that stand for one call or source. See KernelEntry::className.
namespace laglens {

struct KernelClasses {
    std::vector<std::string> names;  ///< In the order of their first kernels.
    std::vector<Index> indices;      ///< For each kernel, the index of its class in `names`.
};

/// Covers the enabled kernels, in the order of KernelSet::dictionary.
KernelClasses listDictionaryClasses(const KernelSet& kernels);

/// Covers disabled kernels too, in the order of KernelSet::entries.
KernelClasses listEntryClasses(const KernelSet& kernels);

/// Whether the class of any kernel differs from its name.
bool hasNamedClasses(const KernelSet& kernels);

/// Returns the indices of the entries, stably sorted by class.
std::vector<Index> orderEntriesByClass(const KernelSet& kernels);

/// Returns the seconds that a match spans over all channels. For a window, that is its length before its start was
/// rounded to a sample or frame.
double getMatchSeconds(const KernelEntry& entry);

using ClassThresholds = std::map<std::string, Threshold>;

/// Parses the parameter `class-thresholds`. Throws UsageError.
ClassThresholds getClassThresholds(const Parameters& parameters);
void setClassThresholds(Parameters& parameters, const ClassThresholds& thresholds);

/// Sets the threshold of each kernel whose class is in `thresholds`, unless it has one in `edits`.
KernelSet applyClassThresholds(KernelSet kernels, const ClassThresholds& thresholds,
                               const std::map<std::string, KernelEdit>& edits, Warnings& warnings);

}  // namespace laglens
