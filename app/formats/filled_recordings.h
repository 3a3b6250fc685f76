#pragma once

#include <span>

#include "app/formats/recording.h"

namespace laglens::formats {

/// Sets Recording::linearRuns from the samples, which are in memory.
void indexLinearRuns(Recording& recording);

/// The linear runs of the trace at `traceIndex`, if any.
std::span<const Range> getLinearRuns(const Recording& recording, std::size_t traceIndex);

/// The sorted positions at which `runs` begin or end.
std::vector<Index> listRunBoundaries(std::span<const Range> runs);

/// Applies removeFilledGaps to each channel of the recordings of a signal, and erases the traces that were all fill.
void removeFilledGaps(std::span<Recording> recordings, std::vector<std::string>& warnings);

}  // namespace laglens::formats
