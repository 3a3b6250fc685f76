#pragma once

#include <cuda_runtime_api.h>

#include "compute/backend/upload_batch.h"

namespace laglens::cuda {

/// The work of one warp: each of its lanes filters `laneLength` consecutive samples of a run, after a warm-up.
struct FilterTask {
    static constexpr int kLaneCount = 32;

    const void* input = nullptr;  ///< The run's first sample, like the next two.
    double* forwardOutput = nullptr;
    double* output = nullptr;
    Index runLength = 0;
    DetrendTaper detrendTaper;
    Index first = 0;       ///< In the run. The backward pass counts from its end.
    int laneLength = 0;    ///< A multiple of kLaneCount.
    int warmUpLength = 0;  ///< A multiple of kLaneCount.
    int firstSection = 0;
    int sectionCount = 0;
    bool isInputDouble = false;
};

/// Enqueues the forward and the backward pass. The tasks must cover their runs. Both arrays are in device memory.
void launchZeroPhaseFilter(const FilterTask* tasks, Index taskCount, const Biquad* sections, cudaStream_t stream);

}  // namespace laglens::cuda
