#pragma once

#include <cmath>

#include "compute/core/job.h"
#include "compute/data/trace.h"

namespace laglens {

struct SyncOptions {
    Index windowLength = 0;  ///< Samples in each window whose offset is estimated separately, for the drift.
    Index separation = 0;    ///< A runner-up lies more than this many samples from the best peak.
    Polarity polarity = Polarity::Both;
    Refine refine = Refine::Parabola;
};

/// A part of a recording between two steps in its offset. Sample n is at offset + n * (1 + drift) in the reference.
struct SyncSection {
    Range positions;  ///< In the recording.
    double offset = 0;
};

/// Where a recording lies in a reference: its sample n is at offset + n * (1 + drift). Both count in
/// samples from their start, skew included.
struct Sync {
    double offset = NAN;  ///< Samples. NaN if nothing could be scored.
    double score = NAN;   ///< Of the entire recording if that gave the offset, else the median over the windows.
    double runnerUp = NAN;

    /// True if the best peak is at least 1.5 times the runner-up, or enough windows with that ratio lie on one line, or
    /// the best window's peak exceeds 3 times its runner-up.
    bool isSignificant = false;

    double drift = NAN;  ///< The slope of that line, if there is one.
    Index inlierCount = 0;
    bool hasDrift = false;  ///< The drift exceeds one sample from end to end, and 3 standard errors.

    /// In order, and empty if the offset has no step. The first has `offset`. Samples that the reference lacks at a
    /// step belong to no section.
    std::vector<SyncSection> sections;

    /// Reference samples per recording sample.
    double getSlope() const { return 1 + (hasDrift ? drift : 0); }

    /// `sections`, or else one section with all `length` samples.
    std::vector<SyncSection> getSections(Index length) const {
        return sections.empty() ? std::vector<SyncSection>{{{0, length}, offset}} : sections;
    }
};

/// Both are at one rate. The recording need not lie wholly inside the reference.
Sync estimateSync(const Trace& reference, const Trace& recording, const SyncOptions& options, const Job& job);

/// Interpolates `recording` with a windowed sinc at the reference's first `length` positions. The result is 0 where it
/// has no samples.
Samples alignRecording(const Trace& recording, const Sync& sync, Index length);

}  // namespace laglens
