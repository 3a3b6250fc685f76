// Detrends, tapers and filters runs in float64. A warp transposes tiles of 32 steps by 32 lanes in shared memory, so
// that its global accesses are coalesced although each lane follows its own range.
#include "compute/backend/cuda/preprocess/zero_phase_filter.h"
#include "compute/backend/cuda/runtime/device.h"
#include "compute/backend/filter_arithmetic.h"

namespace laglens::cuda {
namespace {

constexpr int kTileSize = FilterTask::kLaneCount;

/// Indexed by lane and step. The padding avoids bank conflicts.
using FilterTile = double[kTileSize][kTileSize + 1];

/// Returns the index in the run of this thread's column of `row`, counted in the direction of the pass.
__device__ __forceinline__ Index getRunIndex(const FilterTask& task, int step, int row) {
    return task.first + (row * task.laneLength + step + static_cast<int>(threadIdx.x));
}

/// Indices outside the run give 0.
template <bool kIsBackward, class Value>
__device__ __forceinline__ void loadTile(const Value* run, const FilterTask& task, int step, FilterTile& tile) {
    Value values[kTileSize];
#pragma unroll
    for (int row = 0; row < kTileSize; ++row) {
        const Index index = getRunIndex(task, step, row);
        values[row] = Range{0, task.runLength}.contains(index)
                          ? __ldg(run + (kIsBackward ? task.runLength - 1 - index : index))
                          : 0;
    }
#pragma unroll
    for (int row = 0; row < kTileSize; ++row) tile[row][threadIdx.x] = values[row];
}

__device__ __forceinline__ void detrendTile(const FilterTask& task, int step, FilterTile& tile) {
    const DetrendTaper& detrendTaper = task.detrendTaper;
#pragma unroll 4
    for (int row = 0; row < kTileSize; ++row) {
        const Index index = getRunIndex(task, step, row);
        const Index distance = min(index, task.runLength - 1 - index);
        if (distance < 0) continue;
        double value = tile[row][threadIdx.x] - detrendTaper.dcOffset;
        if (detrendTaper.slope != 0) value -= detrendTaper.slope * index;
        if (distance < detrendTaper.taper) value *= computeTaperGain(distance, detrendTaper.taper);
        tile[row][threadIdx.x] = value;
    }
}

__device__ __forceinline__ void filterTileRow(const Biquad* sections, int sectionCount, double2* states, double* row) {
    double values[kTileSize];
#pragma unroll
    for (int step = 0; step < kTileSize; ++step) values[step] = row[step];
#pragma unroll 1
    for (int index = 0; index < sectionCount; ++index) {
        const Biquad section = sections[index];
        double2 state = states[index];
#pragma unroll
        for (double& value : values) value = applyBiquad(section, value, state.x, state.y);
        states[index] = state;
    }
#pragma unroll
    for (int step = 0; step < kTileSize; ++step) row[step] = values[step];
}

template <bool kIsBackward>
__global__ __launch_bounds__(kTileSize) void runFilterPass(const FilterTask* tasks, const Biquad* sections) {
    __shared__ FilterTile tile;
    const FilterTask task = tasks[blockIdx.x];
    double2 states[FilterSpecification::kMaxSectionCount];
    for (int index = 0; index < task.sectionCount; ++index) states[index] = {0, 0};
    for (int step = -task.warmUpLength; step < task.laneLength; step += kTileSize) {
        if constexpr (kIsBackward) {
            loadTile<true>(task.forwardOutput, task, step, tile);
        } else {
            if (task.isInputDouble) {
                loadTile<false>(static_cast<const double*>(task.input), task, step, tile);
            } else {
                loadTile<false>(static_cast<const float*>(task.input), task, step, tile);
            }
            detrendTile(task, step, tile);
        }
        __syncwarp();
        filterTileRow(sections + task.firstSection, task.sectionCount, states, tile[threadIdx.x]);
        __syncwarp();
        if (step < 0) continue;
#pragma unroll 8
        for (int row = 0; row < kTileSize; ++row) {
            const Index index = getRunIndex(task, step, row);
            if (index < task.runLength)
                (kIsBackward ? task.output[task.runLength - 1 - index] : task.forwardOutput[index]) =
                    tile[row][threadIdx.x];
        }
    }
}

}  // namespace

void launchZeroPhaseFilter(const FilterTask* tasks, Index taskCount, const Biquad* sections, cudaStream_t stream) {
    runFilterPass<false><<<taskCount, kTileSize, 0, stream>>>(tasks, sections);
    runFilterPass<true><<<taskCount, kTileSize, 0, stream>>>(tasks, sections);
    checkCuda(cudaGetLastError(), "filtering");
}

}  // namespace laglens::cuda
