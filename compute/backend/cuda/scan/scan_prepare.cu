// Centres blocks and computes their window weights: the float64 stage of a scan, shared by all kernels.
#include "compute/backend/cuda/scan/scan_prepare.cuh"

namespace laglens::cuda {
namespace {

template <int kThreads>
__global__ __launch_bounds__(kThreads, std::min(1024 / kThreads, 16)) void prepareBlock(ScanTile tile,
                                                                                        GuardLists guardLists) {
    using Threads = ThreadGroup<kThreads>;
    extern __shared__ RunningSums sums[];
    WeightStatistics& weightStatistics = initSharedWeightStatistics();
    const int index = blockIdx.x;
    const Block block = tile.blocks[index];
    const BankRef& bank = tile.bank;
    BlockScale scale;
    dispatchSampleType(block, [&](auto samples) {
        const SampleStatistics sampleStatistics = computeSampleStatistics<Threads>(samples, block.sampleCount);
        const BlockTerms terms{
            samples,
            Centring::create(sampleStatistics.maxMagnitude, sampleStatistics.sum, sampleStatistics.finiteCount),
            bank.score};
        scale = BlockScale::create(bank.score, terms.centring,
                                   computePrefixSums<Threads>(block.sampleCount, sums, terms).sumOfSquares);
        writeNormalized<Threads>(tile, index, terms, scale, 0, bank.fftSize);
    });
    const auto computeWeights = [&](const BankKernel& kernel) {
        computeWindowWeights<Threads>(block, kernel, getChangeCountOffset(bank.score), bank, sums, scale,
                                      tile.getWeights(index, kernel.lengthIndex), weightStatistics);
    };
    computeWeights(bank.kernels[block.firstKernel]);
    __syncthreads();
    if (__syncthreads_or(threadIdx.x == 0 &&
                         classifyBlock(tile, guardLists, index, weightStatistics, sums[block.sampleCount]))) {
        forEachOtherLength(tile, index, computeWeights);
        __syncthreads();
    }
    if (threadIdx.x != 0) return;
    tile.scaleInfo[index].scale = scale;
    finalizeBlock(tile, guardLists, index, weightStatistics);
}

}  // namespace

void prepareBlocks(Device& device, const ScanTile& tile, const GuardLists& guardLists) {
    const int size = tile.bank.fftSize;
    if (size > 4096 || !canFitSumsOnChip(device, size)) return prepareLongBlocks(device, tile, guardLists);
    const auto launchWithThreads = [&](auto kernel, int threadCount) {
        launchKernel(device, kernel, {dim3(tile.blockCount), threadCount, (size + 1) * int{sizeof(RunningSums)}}, tile,
                     guardLists);
    };
    if (size <= 256) return launchWithThreads(prepareBlock<32>, 32);
    if (size <= 1024) return launchWithThreads(prepareBlock<128>, 128);
    if (size <= 2048) return launchWithThreads(prepareBlock<256>, 256);
    launchWithThreads(prepareBlock<512>, 512);
}

}  // namespace laglens::cuda
