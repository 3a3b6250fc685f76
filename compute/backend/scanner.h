#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "compute/backend/host_array.h"
#include "compute/backend/rows.h"
#include "compute/backend/score_sample.h"
#include "compute/data/signal.h"

namespace laglens {

struct BankKernel {
    Index firstSample = 0;  ///< Index of its first sample in KernelBank::waveforms.
    int length = 0;
    int lengthIndex = 0;  ///< Among the distinct lengths of the kernels that share its blocks.
    double norm = 0;      ///< Scales the normalised waveform's score. For Pearson 1, or 0 if it is constant.
    float gain = 0;       ///< `norm` as float32.
    float sum = 0;        ///< Sum of the unnormalised samples for dot scores; 0 for Pearson.
    int firstRow = 0;     ///< Spectrograms only. The waveform is then `rowCount` rows of `length` frames.
    int rowCount = 1;

    LAGLENS_PORTABLE int cellCount() const { return length * rowCount; }
    LAGLENS_PORTABLE Range rows() const { return {firstRow, firstRow + rowCount}; }
};

/// Kernels of similar lengths that share the FFTs of the signal. Kernels 2i and 2i + 1 are packed into one complex FFT
/// as its real and imaginary components.
struct KernelBank {
    Score score = Score::Pearson;
    int fftSize = 0;
    float tolerance = 0;  ///< Maximum error of a Pearson score, or of a dot score / (|window| * |kernel|).
    std::optional<Spectrogram> spectrogram;  ///< If set, positions are frames and kernels are 2-D templates.
    std::vector<BankKernel> kernels;         ///< Kernels that share blocks are sorted by ascending length.
    std::shared_ptr<float[]> waveforms;      ///< Each at unit norm, and for Pearson at zero mean.

    int kernelCount() const { return static_cast<int>(kernels.size()); }
    int pairCount() const { return (kernelCount() + 1) / 2; }
    Index sampleCount() const { return kernels.back().firstSample + kernels.back().cellCount(); }

    /// The smallest range that contains the rows of all kernels.
    Range rows() const {
        Range rowRange = kernels.front().rows();
        for (const BankKernel& kernel : kernels)
            rowRange = {std::min(rowRange.begin, kernel.rows().begin), std::max(rowRange.end, kernel.rows().end)};
        return rowRange;
    }

    /// Appends a waveform kernel to the group that starts at index `groupBegin`. A group's kernels share blocks.
    void appendKernel(int length, int groupBegin) {
        const int index = kernelCount() > groupBegin
                              ? kernels.back().lengthIndex + static_cast<int>(length != kernels.back().length)
                              : 0;
        kernels.push_back({.length = length, .lengthIndex = index});
    }
};

/// The range of the signal that one FFT covers, and the range of kernels to correlate with it.
struct Block {
    const void* samples = nullptr;  ///< In the back end's memory.
    Index position = 0;             ///< Of the first sample and of the first score.
    Index channelOrigin = 0;        ///< Index of position 0 of its first kernel in the channel score buffer.
    int sampleCount = 0;            ///< In frames for a spectrogram. Windows that extend beyond have no score.
    int scoreCount = 0;
    int ownedBegin = 0;  ///< The scores that this block reports. One more on each side gives a peak its neighbours.
    int ownedEnd = 0;
    int firstKernel = 0;  ///< Even.
    int endKernel = 0;
    bool isDouble = false;

    Range ownedRange() const { return {position + ownedBegin, position + ownedEnd}; }
};

/// An upper bound of the rectified scores of `kernel` in `block`.
struct Cell {
    int block = 0;
    int kernel = 0;
    float bound = 0;
};

/// Overwrites the non-NaN scores in [begin, end) of one block and kernel with `value`.
struct Fill {
    int block = 0;
    int kernel = 0;
    int begin = 0;
    int end = 0;
    float value = 0;
};

/// A possible peak. At a block's edge the neighbour beyond has not been compared yet.
struct Candidate {
    Index position = 0;
    int kernel = 0;
    float before = 0;
    float score = 0;
    float after = 0;

    LAGLENS_PORTABLE bool isMaximum(Polarity polarity) const {
        return !(applyPolarity(before, polarity) > applyPolarity(score, polarity) ||
                 applyPolarity(after, polarity) > applyPolarity(score, polarity));
    }
    LAGLENS_PORTABLE float computeSubsampleOffset(Refine refine) const {
        return refine == Refine::Parabola ? computeParabolicOffset(before, score, after) : 0;
    }
};

/// The positions of a block at which the FFT error bound of the shortest kernel exceeds the tolerance.
struct IllConditionedRange {
    int count = 0;
    int first = 0;
    int last = 0;
};

/// Reports a block that was not evaluated, because its ill-conditioned positions are cheaper to compute in separate
/// blocks.
struct BlockSplitRequest {
    int block = 0;
    IllConditionedRange illConditioned;
};

struct BinGrid {
    Index first = 0;  ///< The position at which column 0 starts.
    Index width = 1;

    /// Returns the columns that `blocks`, sorted by position, overlap.
    Range getColumnRange(std::span<const Block> blocks) const {
        return {(blocks.front().ownedRange().begin - first) / width,
                (blocks.back().ownedRange().end - 1 - first) / width + 1};
    }
};

struct PackedBin {
    PackedArgMax negatedMinimum = 0;
    PackedArgMax maximum = 0;
};

struct HistogramScale {
    float low = 0;
    float binsPerUnit = 0;
};

inline constexpr int kMaxHistogramBinCount = 8192;

/// Counters of a histogram in addition to its bins: underflow and overflow.
inline constexpr int kExtraCounterCount = 2;

/// Selects the results to compute from the scores. Each vector has one entry per kernel of the bank, or is empty to
/// disable that result.
struct Reduction {
    Polarity polarity = Polarity::Both;
    std::vector<float> candidateThresholds;  ///< Minimum rectified score of a candidate.
    Index minCandidatesPerKernel = 1;        ///< Minimum capacity; a back end may abort above it.

    /// If set, a back end may apply non-maximum suppression by rectified score itself, equivalently to PeakPicker.
    std::vector<Index> separations;
    Refine refine = Refine::Parabola;

    std::optional<BinGrid> grid;
    bool needsTopPeaks = false;

    std::vector<HistogramScale> histograms;
    int histogramBinCount = kMaxHistogramBinCount;

    std::vector<float*> scoreRows;  ///< Host memory for every score, from `firstScorePosition` on.
    Index firstScorePosition = 0;

    /// Replaces all of the above: every score is written as a ChannelScore, in rows of `channelStride` in the back
    /// end's memory.
    std::uint16_t* channelScores = nullptr;
    std::uint8_t* channelUpperBounds = nullptr;  ///< Alternative to `channelScores`: QuantizedUpperBounds.
    Index channelStride = 0;

    std::span<const SampledRange> sampledRanges;  ///< Sorted. Every block must lie within the kernels of `sampling`.
    ScoreSampling sampling;

    bool areScoreRowsOnDevice = false;  ///< `scoreRows` are from Backend::getDeviceMemory.

    /// Returns the number of candidates per kernel that a back end with `availableBytes` of memory should store.
    Index getCandidateCapacity(Index kernelCount, Index availableBytes = kUnboundedRange.end) const {
        constexpr Index kMaxCandidateCount = 1 << 21;
        return std::max(minCandidatesPerKernel,
                        std::min<Index>(kMaxCandidateCount, availableBytes / sizeof(Candidate)) / kernelCount);
    }
};

/// A peak after non-maximum suppression in the back end. Its detection statistic is its rectified score.
struct FinalPeak {
    std::uint32_t relativePosition = 0;  ///< Relative to PeakLists::origin.
    float score = 0;
    float offset = 0;
};

template <class Value>
struct PerKernel {
    HostArray<Value> values;
    std::vector<Range> ranges;  ///< Each kernel's range in `values`. Empty if there are no values.

    std::span<Value> getKernelValues(int kernel) const {
        return ranges.empty() ? std::span<Value>() : values.subspan(ranges[kernel].begin, ranges[kernel].size());
    }
};

/// From this many candidates on, copying them and picking peaks overlap with the back end's next batch.
inline constexpr std::size_t kLargeCandidateCount = 100'000;

struct PeakLists {
    PerKernel<Candidate> candidates;  ///< In any order. Order of position saves a sort.

    /// Sorted by descending rectified score, then by position. They replace groups of candidates that are at least a
    /// separation from all others.
    PerKernel<FinalPeak> peaks;
    Index origin = 0;

    /// If set, the values are valid only after it has returned. Any thread may call it, but the back end's thread must
    /// destroy it.
    std::function<void()> waitForCopy;
};

struct ReductionResult {
    /// Candidate count divided by capacity. Above 1, no other member is valid.
    double candidateLoadFactor = 0;
    std::vector<BlockSplitRequest> splitRequests;
    PeakLists peakLists;
    HostArray<PackedBin> bins;                 ///< Per kernel, the columns of BinGrid::getColumnRange.
    HostArray<std::uint32_t> histogramCounts;  ///< Per kernel: underflow, bins, overflow.
    HostArray<TopPeaks> topPeaks;              ///< Per block, for every kernel of the bank.
};

/// Correlates one bank with blocks, which must be sorted by position. Calls are independent of each other.
class Scanner {
public:
    virtual ~Scanner() = default;

    virtual int kernelCount() const = 0;

    /// The pruning pass: returns, in any order, the cells whose bound is at least their kernel's threshold, or nullopt
    /// if there are more than `maxCellCount`. The default implementation evaluates the blocks.
    virtual std::optional<std::vector<Cell>> computeBounds(std::span<const Block> blocks, Polarity polarity,
                                                           std::span<const float> thresholds, Index maxCellCount);

    /// As computeBounds, but bounds may be loose, so they only select the cells to evaluate. Also returns nullopt if
    /// pruning would be no faster than evaluating all cells.
    virtual std::optional<std::vector<Cell>> computeCoarseBounds(std::span<const Block> blocks, Polarity polarity,
                                                                 std::span<const float> thresholds,
                                                                 Index maxCellCount) {
        return computeBounds(blocks, polarity, thresholds, maxCellCount);
    }

    /// Computes scores within the bank's tolerance and reduces them. `fills` must be sorted by block.
    virtual ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                                     const Reduction& reduction) = 0;
};

inline std::optional<std::vector<Cell>> Scanner::computeBounds(std::span<const Block> blocks, Polarity polarity,
                                                               std::span<const float> thresholds, Index maxCellCount) {
    const ReductionResult result = evaluate(blocks, {}, {.polarity = polarity, .needsTopPeaks = true});
    std::vector<float> bounds;
    // A block's scores may round differently when it is evaluated again in another batch.
    for (const TopPeaks& peaks : result.topPeaks)
        bounds.push_back(applyPolarity(peaks.score, polarity) + kBlockBoundaryTolerance);
    for (const BlockSplitRequest& request : result.splitRequests)
        std::fill_n(&bounds[Index{request.block} * kernelCount()], kernelCount(), 1);
    std::vector<Cell> cells;
    for (Index cell = 0; cell < std::ssize(bounds); ++cell) {
        const auto kernel = static_cast<int>(cell % kernelCount());
        if (bounds[cell] >= thresholds[kernel])
            cells.push_back({static_cast<int>(cell / kernelCount()), kernel, bounds[cell]});
    }
    return std::ssize(cells) <= maxCellCount ? std::optional(std::move(cells)) : std::nullopt;
}

}  // namespace laglens
