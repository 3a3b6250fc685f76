#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "compute/data/kernel.h"
#include "compute/data/trace.h"

namespace laglens {

/// Frame t holds the `window` samples from t * `hop` on, under a periodic Hann window. Only whole frames count, and one
/// that touches a missing sample is missing. Its cells are the magnitudes of the DFT.
struct Spectrogram {
    enum class Scale {
        Linear,
        Decibel,  ///< With a floor 100 dB below the frame's largest cell past row 1. A constant frame is missing.
    };

    Index window = 512;  ///< A power of two from 256 to 4096.
    Index hop = 256;
    Scale scale = Scale::Linear;

    bool operator==(const Spectrogram&) const = default;

    /// Returns the number of complete frames in `sampleCount` samples.
    Index countFrames(Index sampleCount) const { return sampleCount < window ? 0 : (sampleCount - window) / hop + 1; }
};

/// What a scan runs over, and what its positions mean. Cheap to copy.
class Signal {
public:
    enum class Kind { Waveform, Network, Spectrogram };

    /// Positions are the trace's. Kernels have one channel.
    Signal(Trace trace);

    /// Traces of one rate, which kernel channels select by name. Position 0 is the earliest start; a trace keeps its
    /// own samples, and lies up to one sample after its position on that grid. Throws Error if the rates differ.
    static Signal fromNetwork(std::vector<Trace> traces);

    /// Positions are frames. A kernel is given as a waveform, and scored as a template of its own frames within its
    /// band, with one mean and one norm for the whole template. Throws Error for a window or hop out of range.
    static Signal fromSpectrogram(Trace trace, const Spectrogram& spectrogram);

    Kind kind() const { return m_kind; }
    const Spectrogram& spectrogram() const { return m_spectrogram; }

    /// In a network, with their segments moved onto the common grid and `start` moved to match.
    const std::vector<Trace>& traces() const { return m_traces; }

    /// Returns this signal with `traces`, which are traces() with other ranges of samples in memory.
    Signal withTraces(std::vector<Trace> traces) const;

    /// Returns the trace that `channel` is correlated with, or null.
    const Trace* findTrace(const KernelChannel& channel) const;

    /// How much later than the grid the samples of one of traces() lie, in seconds.
    double getDelay(const Trace& trace) const;

    /// For each channel, how many positions after the kernel's own its window starts. The kernel's position is that of
    /// its earliest channel.
    std::vector<Index> getNominalShifts(const Kernel& kernel) const;

    /// Returns the shifts corrected for the skews of the channels at `position`, so that a match does not depend on
    /// what was recorded before a restart.
    std::vector<Index> getShiftsAt(const Kernel& kernel, Index position) const;

    /// The positions, in order, at which getShiftsAt changes.
    std::vector<Index> findShiftChanges(const Kernel& kernel) const;

    /// The maximum difference between getShiftsAt and getNominalShifts.
    static constexpr Index kMaxShiftCorrection = 2;

    /// getShiftsAt changes only at multiples of this, and looks as far ahead.
    static constexpr Index kShiftUpdateInterval = 32;

    Index samplesPerPosition() const { return m_kind == Kind::Spectrogram ? m_spectrogram.hop : 1; }

    /// One past the last position.
    Index length() const;

    /// The positions that a kernel spans, from the start of its earliest channel to the end of its latest.
    Index getExtent(const Kernel& kernel) const;

    /// When a kernel at `position` starts, by the samples of its earliest channel that has a trace. Seconds
    /// count from position 0.
    double secondsAt(const Kernel& kernel, double position) const;
    std::optional<UtcTime> utcAt(const Kernel& kernel, double position) const;

private:
    /// getNominalShifts before rounding.
    std::vector<double> getExactShifts(const Kernel& kernel) const;

    Kind m_kind = Kind::Waveform;
    Spectrogram m_spectrogram;
    std::vector<Trace> m_traces;
    std::unordered_map<std::string, std::size_t> m_traceIndexByName;
    std::optional<UtcTime> m_start;
};

}  // namespace laglens
