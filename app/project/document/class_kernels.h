#pragma once

#include "app/project/runner/result.h"

namespace laglens {
struct AnnotatedRange;
}  // namespace laglens

// Edits of a document that work on classes. `result` is that of a complete scan of it. The functions that add kernels
// also set the parameter `best-per-class`, since each call would otherwise have a match for every kernel.
namespace laglens::project {

/// Adds each accepted match that overlaps no kernel of its class as a kernel of that class, with the band and the
/// threshold of the kernel that found it. Returns the new ids. Throws UsageError if there is none.
std::vector<std::string> addAcceptedKernels(Document& document, const Result& result);

/// Adds a kernel `CLASS mean` for each class with two or more accepted matches, or replaces an earlier one. It has the
/// length and band of the kernel that found most of them. Returns the ids. Throws UsageError if there is none.
std::vector<std::string> addMeanKernels(Document& document, const Result& result);

/// Adds `range` as a kernel of `className`, and returns its id.
std::string addAnnotationKernel(Document& document, const Result& result, const AnnotatedRange& range,
                                const std::string& className);

/// Sets the threshold of a class, and removes those of its single kernels.
void setClassThreshold(Document& document, const KernelSet& kernels, const std::string& className, Threshold threshold);

}  // namespace laglens::project
