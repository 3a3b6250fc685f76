#pragma once

#include "compute/backend/backend.h"
#include "compute/backend/scanner.h"
#include "compute/data/trace.h"

namespace laglens {

/// Position p stands for the `window` samples from p * `hop` on. For a waveform both are 1.
struct Framing {
    Index window = 1;
    Index hop = 1;

    /// Return the positions whose samples lie wholly in, or partly in, the range `samples`.
    Range getPositionsWithin(Range samples) const;
    Range getPositionsTouching(Range samples) const;
};

/// The parts of `ranges`, which are in order, that lie in `allowed` and clear of `excluded`.
std::vector<Range> subtractRanges(std::span<const Range> ranges, Range allowed, const std::vector<Range>& excluded);

std::vector<Range> getSegmentRanges(const Trace& trace);

/// Lays out FFT blocks for a range of a bank's kernels over the ranges in which their windows may lie. Ranges are in
/// positions unless they are named `samples`.
class BlockLayout {
public:
    struct Shape {
        int firstKernel = 0;
        std::vector<int> lengths;  ///< Of the kernels from `firstKernel` on.
        int step = 0;              ///< Positions owned by each block.
        bool hasNeighbours = true;
        Framing framing;
    };

    explicit BlockLayout(Shape shape);

    /// Adds each of the sample `ranges` in which one of `requestedPositions` has a score. Both must be sorted. If
    /// `trace` is null, the blocks have no samples.
    void addRanges(const Trace* trace, std::span<const Range> ranges, std::span<const Range> requestedPositions,
                   Backend& backend);

    /// Windows inside one of these ranges of samples score 0.
    void setConstantRanges(std::span<const Range> samples);

    /// The kernel's windows that touch one of these ranges of samples have no score.
    void exclude(int kernel, const std::vector<Range>& samples);

    void appendBlocks(Range positions, std::vector<Block>& blocks) const;

    /// Appends the smaller blocks that replace `block`, which the scanner asked to split.
    void appendSubBlocks(const Block& block, const IllConditionedRange& illConditioned,
                         std::vector<Block>& blocks) const;

    void appendFills(const Block& block, int index, std::vector<Fill>& fills) const;

private:
    struct ScanRange {
        Range range;
        Range scored;
        ResidentSamples samples;
    };

    std::span<const ScanRange> getScanRangesFrom(Index position) const;
    Block makeBlock(const ScanRange& scanRange, Range positions) const;

    Shape m_shape;
    Index m_minKernelLength;
    Index m_maxKernelLength;
    std::vector<ScanRange> m_scanRanges;
    std::vector<Range> m_constantRanges;
    std::vector<std::pair<int, std::vector<Range>>> m_excluded;
};

}  // namespace laglens
