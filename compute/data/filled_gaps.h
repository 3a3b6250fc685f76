#pragma once

// Seismic software fills gaps with zeros, a constant or a straight line. These functions turn them back into gaps.

#include <span>

#include "compute/data/trace.h"

namespace laglens {

/// The minimum sample count of a filled gap: one second, and at least 32 samples.
Index getMinFillLength(double rate);

/// findLinearRuns reads lazy samples in pages of this length, mostly once each and in order.
inline constexpr Index kLinearRunPageLength = 1 << 18;

/// The sorted position ranges in which a trace is constant, or a straight line rounded to integers or to its
/// floating-point type. Those of at least getMinFillLength samples are filled gaps. Shorter ones are listed only at the
/// ends of the trace, where they may continue in another file.
std::vector<Range> findLinearRuns(const Trace& trace);

/// A trace that holds part of a channel, with a rate and a start time. Its samples may be lazily loaded.
struct FillCandidate {
    Trace* trace = nullptr;
    std::span<const Range> linearRuns;  ///< From findLinearRuns.
};

/// Removes the filled gaps from the traces of one channel, including those that span abutting traces, and reports them
/// in `warnings`. No sample is copied, and the other samples keep their positions. A trace may be left with no
/// segments.
void removeFilledGaps(std::vector<FillCandidate> candidates, std::vector<std::string>& warnings);

/// The same for traces in memory, where those with one name form a channel. Traces without a rate or a start time are
/// unchanged, and those that consist only of fill are omitted.
std::vector<Trace> removeFilledGapsByName(std::vector<Trace> traces, std::vector<std::string>& warnings);

/// For the pieces of an input that is all fill. They keep their names and rates, so that a scan succeeds with no
/// matches.
void setSingleMissingSample(Trace& trace);

}  // namespace laglens
