#pragma once

#include "compute/backend/backend.h"
#include "compute/dsp/zero_phase.h"

namespace laglens {

/// A maximal range of finite samples, and what is subtracted from it and tapered before it is filtered.
struct FilterRun {
    Range range;
    DetrendTaper detrendTaper;
};

/// The arguments of filterZeroPhase, without padding, for each run of some samples.
struct FilterSpecification {
    static constexpr Index kMaxSectionCount = 32;

    /// A longer warm-up leaves too few independent ranges for a GPU.
    static constexpr Index kMaxWarmUpLength = 1 << 15;

    std::vector<FilterRun> runs;  ///< In order. The output is NaN outside them.
    std::vector<Biquad> sections;
    Index warmUpLength = 0;  ///< The decay length of `sections` for kWarmUpTolerance.
};

/// Copies samples to a device and filters them there, concurrently with the back end's other work. Any threads may call
/// `add` and `addFiltered` at the same time. Those return once `samples` have been read, and their results are valid
/// after `finish`. All functions throw DeviceError.
class UploadBatch {
public:
    virtual ~UploadBatch() = default;

    virtual ResidentSamples add(const Samples& samples) = 0;

    /// The result is float64.
    virtual ResidentSamples addFiltered(const Samples& samples, const FilterSpecification& filter) = 0;

    /// The same for `size` samples that are on the device already.
    virtual ResidentSamples addFiltered(const ResidentSamples& samples, Index size,
                                        const FilterSpecification& filter) = 0;

    /// Filters all samples together, and waits for the device.
    virtual void finish() = 0;
};

}  // namespace laglens
