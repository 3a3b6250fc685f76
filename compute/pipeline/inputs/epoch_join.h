#pragma once

#include "compute/pipeline/kernels/kernel_sources.h"

namespace laglens {

/// Whether the analysis follows a seismic channel through changes of its sample rate or location code: differential
/// times, and a scan that may have network templates.
bool needsJoinedEpochs(Analysis analysis, const Parameters& parameters, const LoadedKernels& kernels,
                       std::span<const Window> windows, bool hasPicks);

struct JoinedEpochs {
    Shared<Traces> traces;
    std::vector<Index> originalIndices;  ///< For each of `traces`, the index of its earliest epoch in the input.
};

/// Joins the epochs of each seismic channel (see groupChannelEpochs) into one trace, under the name of the earliest.
/// Epochs that differ in rate are resampled to the rate that the analysis works at. None if there is nothing to join.
std::optional<JoinedEpochs> joinChannelEpochs(const Traces& traces, const Parameters& parameters, Warnings& warnings);

}  // namespace laglens
