#pragma once

#include <optional>
#include <span>

#include "compute/data/trace.h"
#include "compute/parameters/parameters.h"

namespace laglens {

enum class Detrend { None, Mean, Linear };

/// The preprocessing of signals and kernels alike, in this order, once they are at one rate. Frequencies are in Hz, or
/// in cycles per sample for a trace with no rate.
struct PreprocessingOptions {
    Detrend detrend = Detrend::None;  ///< A filter removes at least the mean.
    std::optional<double> taper;      ///< Seconds at each end.
    std::optional<Interval> band;
    std::optional<double> highpass;
    std::optional<double> lowpass;
    int order = 4;
    bool envelope = false;  ///< Finally, the envelope replaces the waveform.

    static PreprocessingOptions fromParameters(const Parameters& parameters);

    bool hasFilter() const { return band || highpass || lowpass; }
    bool isIdentity() const { return !hasFilter() && !envelope && !taper && detrend == Detrend::None; }

    /// Returns the number of samples in which the filter's ringing decays to 1%; 0 with no filter. Throws UsageError
    /// for a corner that is invalid at `rate`.
    Index getSettlingLength(std::optional<double> rate) const;

    bool operator==(const PreprocessingOptions&) const = default;
};

/// Shorter constant ranges are not listed by default: coarsely quantised recordings hold millions of them.
inline constexpr Index kMinConstantLength = 32;

/// Preprocesses each run between gaps and missing samples separately, in float64, and lists the constant ranges of at
/// least `minConstantLength` samples. If `options` change nothing, the samples are shared. Throws like
/// getSettlingLength.
Trace preprocessTrace(const Trace& trace, const PreprocessingOptions& options,
                      Index minConstantLength = kMinConstantLength);

/// The same for an isolated waveform, which is zero-padded while it is filtered.
Samples preprocessWaveform(const Samples& waveform, std::optional<double> rate, const PreprocessingOptions& options);

/// Returns the samples of a preprocessed trace at `positions`, or zeros if the raw samples were constant there.
Samples cutWindow(const Trace& trace, Range positions);

/// The mean of traces at one rate, position by position. It is missing wherever any of them is.
Trace mixChannels(std::span<const Trace> channels, std::string name);

}  // namespace laglens
