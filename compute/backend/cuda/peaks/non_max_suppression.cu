#include <cub/device/device_segmented_radix_sort.cuh>

#include "compute/backend/cuda/peaks/non_max_suppression.cuh"

namespace laglens::cuda {
namespace {

/// A stable sort by key yields the peaks by descending score, then the host's candidates by position, then the
/// suppressed candidates.
constexpr std::uint32_t kHostKey = UINT32_MAX - 1;
constexpr std::uint32_t kSuppressedKey = UINT32_MAX;
constexpr int kMaxGroupSize = 64;

/// Binary search for the lowest index below `count` at which the monotonic `predicate` is true. Returns `count` if
/// there is none.
template <class Predicate>
__device__ int findPartitionPoint(int count, Predicate predicate) {
    int low = 0;
    while (low < count) {
        const int middle = low + (count - low) / 2;
        if (predicate(middle)) {
            count = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/// The keys and candidate indices of kernel k start at k * maxCount.
struct SortBuffers {
    ListWriter<Candidate> lists;
    int maxCount;
    std::uint32_t* keys;
    int* indices;

    __device__ const Candidate* getList(int kernel) const { return lists.values + kernel * lists.capacity; }
};

struct SuppressionOptions {
    Polarity polarity;
    const Index* separations;
    const Range* completeRanges;
    int completeRangeCount;

    __device__ bool isComplete(Range positions) const {
        const int index =
            findPartitionPoint(completeRangeCount, [&](int i) { return completeRanges[i].end >= positions.end; });
        return index < completeRangeCount && completeRanges[index].begin <= positions.begin;
    }
};

/// Greedy non-maximum suppression: visits a group's maxima by descending score, and suppresses those closer than
/// `separation` to a kept one.
__device__ void suppressGroup(const Candidate* group, int size, Index separation, Polarity polarity,
                              std::uint32_t* keys) {
    unsigned long long undecidedMask = 0;
    for (int i = 0; i < size; ++i) {
        undecidedMask |= static_cast<unsigned long long>(group[i].isMaximum(polarity)) << i;
        keys[i] = kSuppressedKey;
    }
    while (undecidedMask != 0) {
        int best = 0;
        std::uint32_t bestKey = kSuppressedKey;
        for (auto remainingMask = undecidedMask; remainingMask != 0; remainingMask &= remainingMask - 1) {
            const int i = __ffsll(remainingMask) - 1;
            const std::uint32_t key = makeDescendingKey(applyPolarity(group[i].score, polarity));
            if (key < bestKey) best = i, bestKey = key;
        }
        keys[best] = bestKey;
        const Index position = group[best].position;
        for (int i = best; i >= 0 && position - group[i].position < separation; --i) undecidedMask &= ~(1ULL << i);
        for (int i = best; i < size && group[i].position - position < separation; ++i) undecidedMask &= ~(1ULL << i);
    }
}

/// One thread per candidate finds its group. The thread of the group's first candidate runs suppressGroup.
__global__ void assignSortKeys(SortBuffers buffers, SuppressionOptions options, int* begins, int* ends) {
    const int kernel = blockIdx.y;
    const auto candidateIndex = static_cast<int>(globalThreadIndex());
    const auto count = static_cast<int>(buffers.lists.count[kernel]);
    const int row = kernel * buffers.maxCount;
    if (candidateIndex == 0) begins[kernel] = row, ends[kernel] = row + count;
    if (candidateIndex >= count) return;
    const Candidate* list = buffers.getList(kernel);
    const Index separation = max(options.separations[kernel], Index{1});
    const Index groupGap = max(separation, Index{2});

    // Adjacent candidates may straddle a block boundary, where the host reconciles their neighbours.
    bool hasAdjacentPair = false;
    const auto isGroupedWithNext = [&](int index) {
        const Index gap = list[index + 1].position - list[index].position;
        hasAdjacentPair = hasAdjacentPair || gap == 1;
        return gap < groupGap;
    };
    int first = candidateIndex;
    int last = candidateIndex;
    while (last - first < kMaxGroupSize && first > 0 && isGroupedWithNext(first - 1)) --first;
    while (last - first < kMaxGroupSize && last + 1 < count && isGroupedWithNext(last)) ++last;
    buffers.indices[row + candidateIndex] = candidateIndex;
    if (hasAdjacentPair || last - first == kMaxGroupSize ||
        !options.isComplete({list[first].position - groupGap + 1, list[last].position + groupGap})) {
        buffers.keys[row + candidateIndex] = kHostKey;
    } else if (candidateIndex == first) {
        suppressGroup(list + first, last - first + 1, separation, options.polarity, buffers.keys + row + first);
    }
}

struct KernelCounts {
    int peakCount;
    int candidateCount;
};

__global__ void countKeys(SortBuffers sorted, int kernelCount, KernelCounts* counts) {
    const auto kernel = static_cast<int>(globalThreadIndex());
    if (kernel >= kernelCount) return;
    const auto countBelow = [&](std::uint32_t key) {
        return findPartitionPoint(static_cast<int>(sorted.lists.count[kernel]),
                                  [&](int i) { return sorted.keys[kernel * sorted.maxCount + i] >= key; });
    };
    const int peakCount = countBelow(kHostKey);
    counts[kernel] = {peakCount, countBelow(kSuppressedKey) - peakCount};
}

template <class Value>
struct Destination {
    Value* values;
    const Range* ranges;
};

__global__ void gatherSorted(SortBuffers sorted, Index origin, Refine refine, Destination<FinalPeak> peaks,
                             Destination<Candidate> candidates) {
    const int kernel = blockIdx.y;
    const Range peakRange = peaks.ranges[kernel];
    const Range candidateRange = candidates.ranges[kernel];
    const Index candidateIndex = globalThreadIndex() - peakRange.size();
    if (candidateIndex >= candidateRange.size()) return;
    const Candidate candidate = sorted.getList(kernel)[sorted.indices[kernel * sorted.maxCount + globalThreadIndex()]];
    if (candidateIndex >= 0) {
        candidates.values[candidateRange.begin + candidateIndex] = candidate;
    } else {
        peaks.values[peakRange.begin + globalThreadIndex()] = {static_cast<std::uint32_t>(candidate.position - origin),
                                                               candidate.score,
                                                               candidate.computeSubsampleOffset(refine)};
    }
}

void appendRange(std::vector<Range>& ranges, Index size) {
    const Index begin = ranges.empty() ? 0 : ranges.back().end;
    ranges.push_back({begin, begin + size});
}

}  // namespace

SuppressionResult suppressNonMaxima(Device& device, ListWriter<Candidate> lists, int maxCount,
                                    const std::vector<Range>& completeRanges, Index origin,
                                    const Reduction& reduction) {
    const auto kernelCount = static_cast<int>(reduction.separations.size());
    const int size = kernelCount * maxCount;
    const auto keyMemory = device.allocate<std::uint32_t>(2 * Index{size});
    const auto indexMemory = device.allocate<int>(2 * Index{size});
    const auto begins = device.allocate<int>(kernelCount);
    const auto ends = device.allocate<int>(kernelCount);
    const auto separations = device.upload(reduction.separations);
    const auto ranges = device.upload(completeRanges);
    const LaunchConfig perCandidateConfig{dim3(makeLinearConfig(maxCount).grid.x, kernelCount)};
    launchKernel(device, assignSortKeys, perCandidateConfig,
                 SortBuffers{lists, maxCount, keyMemory.get(), indexMemory.get()},
                 SuppressionOptions{reduction.polarity, separations.get(), ranges.get(),
                                    static_cast<int>(completeRanges.size())},
                 begins.get(), ends.get());

    cub::DoubleBuffer keys(keyMemory.get(), keyMemory.get() + size);
    cub::DoubleBuffer indices(indexMemory.get(), indexMemory.get() + size);
    std::size_t scratchBytes = 0;
    const auto sortByKey = [&](void* scratch) {
        checkCuda(cub::DeviceSegmentedRadixSort::SortPairs(scratch, scratchBytes, keys, indices, size, kernelCount,
                                                           begins.get(), ends.get(), 0, 32, device.stream()),
                  "ranking peaks");
    };
    sortByKey(nullptr);
    sortByKey(device.allocate<char>(scratchBytes).get());
    const SortBuffers sorted{lists, maxCount, keys.Current(), indices.Current()};

    const auto deviceCounts = device.allocate<KernelCounts>(kernelCount);
    launchKernel(device, countKeys, makeLinearConfig(kernelCount), sorted, kernelCount, deviceCounts.get());
    const auto counts = device.copyToHost(deviceCounts.get(), kernelCount);
    device.synchronize();
    SuppressionResult result;
    for (const KernelCounts& kernelCounts : counts) {
        appendRange(result.peakRanges, kernelCounts.peakCount);
        appendRange(result.candidateRanges, kernelCounts.candidateCount);
    }
    result.peaks = device.allocate<FinalPeak>(result.peakRanges.back().end);
    result.candidates = device.allocate<Candidate>(result.candidateRanges.back().end);
    const auto peakRanges = device.upload(result.peakRanges);
    const auto candidateRanges = device.upload(result.candidateRanges);
    launchKernel(device, gatherSorted, perCandidateConfig, sorted, origin, reduction.refine,
                 Destination<FinalPeak>{result.peaks.get(), peakRanges.get()},
                 Destination<Candidate>{result.candidates.get(), candidateRanges.get()});
    return result;
}

}  // namespace laglens::cuda
