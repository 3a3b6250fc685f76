// Pairwise cross-correlation. The spectrum of one row of `tile.seconds` stays resident; rows of `tile.firsts` are
// packed two per complex FFT.
#include "compute/backend/cuda/fft/correlate.cuh"
#include "compute/backend/cuda/fft/correlate_in_segments.cuh"
#include "compute/backend/cuda/fft/correlate_joined.cuh"
#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/pairs/normalized_rows.cuh"
#include "compute/backend/cuda/peaks/top_peaks.cuh"

namespace laglens::cuda {
namespace {

/// A Sink that stores the TopPeaks of each pair and partition. The remaining steps are serial, so tabulateLags runs
/// them in a separate kernel.
struct TopPeaksSink {
    using Math = Fp32Math;
    static constexpr bool kNeedsNeighbours = true;
    static constexpr bool kSupportsAnySize = true;
    static constexpr bool kHasRegisterPressure = true;
    NormalizedRowsRef firsts;
    NormalizedRowsRef seconds;
    LagSearch search;
    int partitionCount;
    TopPeaks* peaks;

    /// Returns the number of rows of `firsts` that are paired with row `second`.
    __host__ __device__ int getFirstCount(int second) const {
        const Index diagonalLimit = second + search.diagonal;
        return static_cast<int>(diagonalLimit < firsts.rows.count ? diagonalLimit : firsts.rows.count);
    }
    __host__ __device__ StreamedRange getStreamedRange(int second) const {
        return {0, (getFirstCount(second) + 1) / 2};
    }

    __device__ TopPeaks* getPairPeaks(int first, int second) const {
        return peaks + (Index{first} * seconds.rows.count + second) * partitionCount;
    }

    template <class Threads, class Row>
    __device__ __forceinline__ void consume(int second, int firstPair, const Row& row) const {
        const auto getBegin = [&](int component) {
            return static_cast<int>(
                search
                    .getValidRange(__ldg(&firsts.list[min(2 * firstPair + component, firsts.rows.count - 1)].length), 1)
                    .begin);
        };
        const auto end = static_cast<int>(search.getValidRange(1, __ldg(&seconds.list[second].length)).end);
        findTopPeaks<Threads>(row, search.polarity, firstPair, getBegin, end,
                              [&](int component, const TopPeaks& topPeaks) {
                                  if (2 * firstPair + component < firsts.rows.count)
                                      getPairPeaks(2 * firstPair + component, second)[row.partition] = topPeaks;
                              });
    }
};

__global__ void tabulateLags(TopPeaksSink sink, PairLag* table) {
    const auto second = static_cast<int>(globalThreadIndex());
    const int first = blockIdx.y;
    if (second >= sink.seconds.rows.count) return;
    TopPeaks peaks;
    for (int partition = 0; first < sink.getFirstCount(second) && partition < sink.partitionCount; ++partition) {
        const TopPeaks partitionPeaks = sink.getPairPeaks(first, second)[partition];
        peaks = partition == 0 ? partitionPeaks : mergeTopPeaks(peaks, partitionPeaks, sink.search.polarity);
    }
    table[Index{first} * sink.seconds.rows.count + second] =
        PairLag::fromPeaks(peaks, static_cast<int>(sink.search.lags.begin), sink.search.refine,
                           sink.firsts.getScoreFactor(first) * sink.seconds.getScoreFactor(second));
}

/// One thread block sums all segments of a pair, so the segments must be few and the pairs many.
bool isSegmentingFaster(const Device& device, const PairTile& tile, int firstLength, int fftSize) {
    constexpr Index kMaxSegmentCount = 2048;
    constexpr Index kMinPairCount = 1024;
    constexpr Index kMaxSecondCount = 65535 * in_segments::kTileEdge;
    const Index step = in_segments::kFftSize + 1 - tile.search.lags.size();
    if (step < 1 || std::ssize(tile.seconds) > kMaxSecondCount || tile.firsts.size() < 8) return false;
    const Index segmentCount = divideRoundingUp(firstLength, step);
    // In units of the time per point of an on-chip FFT.
    const Index cost = 300 + 50 * segmentCount;
    return segmentCount <= kMaxSegmentCount && std::ssize(tile.firsts) * std::ssize(tile.seconds) >= kMinPairCount &&
           cost < Index{fftSize} * (fitsOnChip(device, fftSize) ? 1 : 2);
}

}  // namespace

void findBestLags(Device& device, const PairTile& tile) {
    std::vector<RowRef> rows(tile.firsts.begin(), tile.firsts.end());
    rows.insert(rows.end(), tile.seconds.begin(), tile.seconds.end());
    const NormalizedRows normalized(device, rows);
    const auto height = static_cast<int>(tile.firsts.size());
    const auto width = static_cast<int>(tile.seconds.size());
    const int firstLength = std::ranges::max(tile.firsts, {}, &RowRef::length).length;
    const int fftSize = selectFftSize(device, tile.search.minFftSize);
    const bool isInSegments = isSegmentingFaster(device, tile, firstLength, fftSize);
    const bool isJoined = joined::isSupported(device, fftSize, width + height / 2);
    const int partitionCount = isInSegments || isJoined || fitsOnChip(device, fftSize)
                                   ? 1
                                   : in_passes::getPartitionCount(FftDecomposition(device, fftSize));
    const auto peaks = device.allocate<TopPeaks>(Index{height} * width * partitionCount);
    const TopPeaksSink sink{normalized.sliceList({0, height}), normalized.sliceList({height, height + width}),
                            tile.search, partitionCount, peaks.get()};
    const SingleRows seconds{sink.seconds, static_cast<int>(-tile.search.lags.begin)};
    if (isInSegments) {
        const RowPairs firsts(sink.firsts, in_segments::kFftSize);
        in_segments::correlate(device, seconds, width, firsts, firsts.count(), firstLength,
                               static_cast<int>(tile.search.lags.size()), sink);
    } else if (isJoined) {
        joined::correlate(device, computeSpectra(device, seconds, width, fftSize),
                          computeSpectra(device, RowPairs(sink.firsts, fftSize), (height + 1) / 2, fftSize), sink);
    } else {
        correlate(
            device, seconds, width, computeSpectra(device, RowPairs(sink.firsts, fftSize), (height + 1) / 2, fftSize),
            [&](int second) { return sink.getStreamedRange(second); }, sink);
    }
    const auto table = device.allocate<PairLag>(Index{height} * width);
    launchKernel(device, tabulateLags, {dim3(makeLinearConfig(width).grid.x, height)}, sink, table.get());
    device.copyToHostAsync(table, width * sizeof(PairLag), tile.table, tile.stride * sizeof(PairLag),
                           width * sizeof(PairLag), height);
}

}  // namespace laglens::cuda
