// Samples scores for the default threshold, and computes it for each window and kernel.
#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/runtime/thread_group.cuh"
#include "compute/backend/cuda/scan/score_tile.cuh"

namespace laglens::cuda {
namespace {

/// One thread block for each block and kernel.
__global__ void copySampledScores(ScoreTile tile, ScoreSampling sampling, const SampledRange* ranges,
                                  const SampledRange* endRange) {
    const int kernel = sampling.firstKernel + blockIdx.y;
    if (!tile.hasScores(blockIdx.x, kernel)) return;
    const Block block = tile.blocks[blockIdx.x];
    const Range owned{block.position + block.ownedBegin, block.position + block.ownedEnd};
    for (const SampledRange* range = findSampledRange(ranges, endRange, owned.begin);
         range != endRange && range->positions.begin < owned.end; ++range)
        sampling.copyScores(*range, owned, kernel, tile.getScores(blockIdx.x, kernel), block.position, threadIdx.x,
                            blockDim.x);
}

/// Holds the scores of one window and kernel in the registers of a warp.
struct WarpScores {
    float scores[kScoresPerNoiseWindow / kWarpSize];

    __device__ __forceinline__ int operator()(float centre, float radius) const {
        int count = 0;
#pragma unroll
        for (const float score : scores) count += fabsf(score - centre) <= radius;
#if __CUDA_ARCH__ >= 800
        return __reduce_add_sync(~0U, count);
#else
        return Warp::reduceLanes(count, [](int a, int b) { return a + b; });
#endif
    }
};

__global__ void computeWindowThresholds(const float* values, Index rowCount, const NoiseRule* rules, int ruleCount,
                                        float* thresholds) {
    const Index row = globalThreadIndex() / kWarpSize;
    if (row >= rowCount) return;
    WarpScores warpScores;
#pragma unroll
    for (int i = 0; i < kScoresPerNoiseWindow / kWarpSize; ++i)
        warpScores.scores[i] = values[row * kScoresPerNoiseWindow + i * kWarpSize + Warp::lane()];
    const NoiseRule rule = rules[row % ruleCount];
    const float threshold =
        rule.computeWindowThreshold([&](float centre, float radius) { return warpScores(centre, radius); });
    if (Warp::lane() == 0) thresholds[row] = threshold;
}

class DeviceSampledScoreBuffer final : public SampledScoreBuffer {
public:
    DeviceSampledScoreBuffer(Device& device, Index valueCount)
        : m_device(device),
          m_values(device.allocate<float>(valueCount)),
          m_rowCount(valueCount / kScoresPerNoiseWindow) {
        // A float whose bits are all ones is a NaN.
        checkCuda(cudaMemsetAsync(m_values.get(), 0xff, valueCount * sizeof(float), device.stream()),
                  "clearing memory");
    }

    float* getValues() override { return m_values.get(); }

    std::vector<float> computeThresholds(std::span<const NoiseRule> rules) override {
        const auto deviceRules = m_device.upload(rules);
        const auto thresholds = m_device.allocate<float>(m_rowCount);
        launchKernel(m_device, computeWindowThresholds, makeLinearConfig(m_rowCount * kWarpSize), m_values.get(),
                     m_rowCount, deviceRules.get(), static_cast<int>(rules.size()), thresholds.get());
        return downloadValues(thresholds.get(), m_rowCount);
    }

    std::vector<float> download(Range indices) override {
        return downloadValues(&m_values[indices.begin], indices.size());
    }

private:
    std::vector<float> downloadValues(const float* values, Index count) {
        const HostArray<float> copy = m_device.copyToHost(values, count);
        m_device.synchronize();
        return {copy.begin(), copy.end()};
    }

    Device& m_device;
    DeviceArray<float> m_values;
    Index m_rowCount;
};

}  // namespace

void sampleScores(Device& device, const ScoreTile& tile, const Reduction& reduction) {
    const auto ranges = device.upload(reduction.sampledRanges);
    launchKernel(device, copySampledScores, {dim3(tile.blockCount, reduction.sampling.kernelCount), 128}, tile,
                 reduction.sampling, ranges.get(), ranges.get() + reduction.sampledRanges.size());
}

std::unique_ptr<SampledScoreBuffer> makeSampledScoreBuffer(Device& device, Index valueCount) {
    return std::make_unique<DeviceSampledScoreBuffer>(device, valueCount);
}

}  // namespace laglens::cuda
