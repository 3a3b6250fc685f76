// Circular cross-correlation. Two entries are packed into one resident spectrum, and the queries' spectra are streamed.
#include "compute/backend/cuda/fft/correlate.cuh"
#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/pairs/resident_entries.cuh"

namespace laglens::cuda {
namespace {

struct ArgMaxSink {
    using Math = Fp32Math;
    static constexpr bool kNeedsNeighbours = false;
    static constexpr bool kSupportsAnySize = true;
    static constexpr bool kHasRegisterPressure = false;
    int queryCount;
    int period;
    int stride;            ///< The number of entries, rounded up to even.
    PackedArgMax* maxima;  ///< Per query and entry.

    __host__ __device__ StreamedRange getStreamedRange(int) const { return {0, queryCount}; }

    template <class Threads>
    struct Cursor {
        const ArgMaxSink& sink;
        int item;
        int first;
        int step;

        __device__ Cursor(const ArgMaxSink& sink, int item, int first, int step)
            : sink(sink), item(item), first(first), step(step) {}

        __device__ __forceinline__ void consume(int query, const ThreadValues& values) const {
#pragma unroll
            for (int component = 0; component < 2; ++component) {
                float best = -INFINITY;
                int bestIndex = 0;
#pragma unroll
                for (int r = 0; r < kValuesPerThread; ++r) {
                    if (r * step < sink.period - first && getComponent(values[r], component) > best) {
                        best = getComponent(values[r], component);
                        bestIndex = r;
                    }
                }
                const PackedArgMax warpResult = Threads::reduceWarpMax(packArgMax(best, first + bestIndex * step));
                if (Threads::lane() == 0)
                    atomicMax(&sink.maxima[Index{query} * sink.stride + 2 * item + component], warpResult);
            }
        }
    };
};

/// Selects the hits to download, with one thread per query and entry.
struct HitSelector {
    ArgMaxSink sink;
    NormalizedRowsRef queries;
    const float* entryScoreFactors;
    int entryCount;

    /// Entries are distributed round-robin over `top` groups, so at least `top` hits reach the minimum of the group
    /// maxima.
    int groupCount;
    std::uint32_t* groupMaxima;  ///< Per query, as toOrderedBits.

    LaunchConfig launchConfig() const { return {dim3(makeLinearConfig(entryCount).grid.x, sink.queryCount)}; }

    __device__ Hit getThreadHit() const {
        const auto entry = static_cast<int>(globalThreadIndex());
        const int query = blockIdx.y;
        const PackedArgMax best = sink.maxima[Index{query} * sink.stride + entry];
        return makeCircularHit(query, entry, sink.period, unpackIndex(best), unpackValue(best),
                               queries.getScoreFactor(query) * entryScoreFactors[entry]);
    }
};

__global__ void computeGroupMaxima(HitSelector selector) {
    extern __shared__ std::uint32_t sharedMaxima[];
    for (int group = threadIdx.x; group < selector.groupCount; group += blockDim.x) sharedMaxima[group] = 0;
    __syncthreads();
    const float score = globalThreadIndex() < selector.entryCount ? selector.getThreadHit().score : NAN;
    if (!isnan(score)) atomicMax(&sharedMaxima[globalThreadIndex() % selector.groupCount], toOrderedBits(score));
    __syncthreads();
    for (int group = threadIdx.x; group < selector.groupCount; group += blockDim.x)
        atomicMax(&selector.groupMaxima[blockIdx.y * selector.groupCount + group], sharedMaxima[group]);
}

__global__ void listHits(HitSelector selector, const float* thresholds, ListWriter<Hit> hits) {
    std::uint32_t invertedMin = selector.groupCount > 0 ? 0 : ~0U;
    for (int group = Warp::lane(); group < selector.groupCount; group += kWarpSize)
        invertedMin = max(invertedMin, ~selector.groupMaxima[blockIdx.y * selector.groupCount + group]);
    const std::uint32_t minGroupMaximum = ~Warp::reduceWarpMax(invertedMin);
    if (globalThreadIndex() >= selector.entryCount) return;
    const Hit hit = selector.getThreadHit();
    if (hit.score > (thresholds != nullptr ? thresholds[hit.row] : -INFINITY) &&
        toOrderedBits(hit.score) >= minGroupMaximum)
        hits.append(hit);
}

__global__ void copyScoreFactors(NormalizedRowsRef rows, float* scoreFactors) {
    if (globalThreadIndex() < rows.rows.count)
        scoreFactors[globalThreadIndex()] = rows.getScoreFactor(static_cast<int>(globalThreadIndex()));
}

void correlateEntries(Device& device, RowsRef entries, const Spectra& queries, const ArgMaxSink& sink,
                      float* scoreFactors) {
    const int itemCount = sink.stride / 2;
    if (fitsOnChip(device, queries.size))
        return on_chip::correlate(device, ResidentEntries{entries, 1.0F / queries.size, scoreFactors}, itemCount,
                                  queries, {Index{itemCount} * sink.queryCount, sink.queryCount}, sink);
    const NormalizedRows normalized(device, entries);
    launchKernel(device, copyScoreFactors, makeLinearConfig(entries.count), normalized.ref(), scoreFactors);
    in_passes::correlate(
        device, RowPairs(normalized.ref(), queries.size), itemCount, queries,
        [&](int item) { return sink.getStreamedRange(item); }, sink);
}

}  // namespace

std::vector<Hit> findBestShifts(Device& device, RowsRef queries, RowsRef entries, std::span<const float> thresholds,
                                Index top) {
    constexpr Index kMaxGroupCount = 1024;
    const int period = queries.first.length;
    const bool isPowerOfTwo = (period & (period - 1)) == 0;
    const int fftSize = selectFftSize(device, isPowerOfTwo ? period : 2 * period - 1);
    const NormalizedRows normalizedQueries(device, queries);
    const Spectra spectra = computeSpectra(
        device, SingleRows{normalizedQueries.ref(), 0, std::min(fftSize, 2 * period - 1)}, queries.count, fftSize);
    const int stride = entries.count + entries.count % 2;
    const int groupCount = top <= kMaxGroupCount ? static_cast<int>(top) : 0;

    // A typical library takes 0.1 ms, so each driver call is significant. These three arrays share one allocation.
    const Index cellCount = Index{queries.count} * stride;
    const auto maxima = device.allocateZeroed<PackedArgMax>(cellCount + stride / 2 +
                                                            divideRoundingUp(Index{queries.count} * groupCount, 2));
    auto* scoreFactors = reinterpret_cast<float*>(&maxima[cellCount]);
    auto* groupMaxima = reinterpret_cast<std::uint32_t*>(scoreFactors + stride);
    const ArgMaxSink sink{queries.count, period, stride, maxima.get()};
    correlateEntries(device, entries, spectra, sink, scoreFactors);

    const auto deviceThresholds =
        device.upload(thresholds.first(std::ranges::max(thresholds) > -INFINITY ? thresholds.size() : 0));
    const DeviceList<Hit> hits(device, Index{queries.count} * entries.count);
    const HitSelector selector{sink, normalizedQueries.ref(), scoreFactors, entries.count, groupCount, groupMaxima};
    if (groupCount > 0)
        launchKernel(device, computeGroupMaxima,
                     {selector.launchConfig().grid, 256, groupCount * int{sizeof(std::uint32_t)}}, selector);
    launchKernel(device, listHits, selector.launchConfig(), selector, deviceThresholds.get(), hits.writer());
    return *hits.download();
}

}  // namespace laglens::cuda
