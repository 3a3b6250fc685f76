#pragma once

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// Returns the stack, or the principal components that the parameter `components` asks for, of `family` or else of each
/// family with two or more members. `result` is that of the report families.
///
/// A stack keeps the event and the picks of its family's centre, so that its matches can become a catalogue. If that
/// event has a magnitude, each channel is scaled to the centre's amplitude.
KernelSet makeFamilyKernels(const AnalysisResult& result, const Parameters& parameters,
                            std::optional<Index> family = {});

}  // namespace laglens
