// Recomputes the ill-conditioned scores of a waveform tile in float64.
#include "compute/backend/cuda/scan/scan_tile.cuh"

namespace laglens::cuda {
namespace {

__global__ __launch_bounds__(256) void computeDirectScores(ScanTile tile, ListWriter<int> illConditionedBlocks) {
    const Index cellCount = *illConditionedBlocks.count * tile.bank.kernelCount;
    for (Index cell = blockIdx.x; cell < cellCount; cell += gridDim.x) {
        const int index = illConditionedBlocks.values[cell / tile.bank.kernelCount];
        const auto kernel = static_cast<int>(cell % tile.bank.kernelCount);
        if (!tile.hasScores(index, kernel)) continue;
        const Block block = tile.blocks[index];
        const BankKernel bankKernel = tile.bank.kernels[kernel];
        forEachIllConditioned(tile.getWeights(index, bankKernel.lengthIndex), block.scoreCount, [&](int position) {
            const float score =
                block.isDouble
                    ? tile.bank.computeDirectScore(static_cast<const double*>(block.samples) + position, bankKernel)
                    : tile.bank.computeDirectScore(static_cast<const float*>(block.samples) + position, bankKernel);
            if (Warp::lane() == 0) tile.setScore(index, kernel, position, score);
        });
    }
}

}  // namespace

void recomputeInFloat64(Device& device, const ScanTile& tile, ListWriter<int> illConditionedBlocks) {
    const Index threadBlockCount =
        std::min<Index>(Index{tile.blockCount} * tile.bank.kernelCount, 8 * device.multiprocessorCount());
    launchKernel(device, computeDirectScores, {dim3(threadBlockCount)}, tile, illConditionedBlocks);
}

}  // namespace laglens::cuda
