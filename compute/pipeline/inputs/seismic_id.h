#pragma once

#include <span>
#include <vector>

#include "compute/data/seismic_codes.h"
#include "compute/data/trace.h"

namespace laglens {

/// The duration of the samples, without the gaps.
double computeRecordedSeconds(const Trace& trace);

/// Whether two traces were recorded at the same time, beyond the brief overlap that a change of configuration leaves.
/// True if either has no start time.
bool areConcurrent(const Trace& first, const Trace& second);

/// The indices of the traces of each channel, in ascending order. The epochs of a channel are the traces whose names
/// differ only in the rate suffix, and also those whose location codes differ, unless any two of those are concurrent.
std::vector<std::vector<Index>> groupChannelEpochs(std::span<const Trace* const> traces);

/// Appends the address of each of `traces` to `pointers`.
void appendTracePointers(std::vector<const Trace*>& pointers, std::span<const Trace> traces);

}  // namespace laglens
