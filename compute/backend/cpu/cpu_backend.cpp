#include <tbb/task_arena.h>

#include <bit>

#include "compute/backend/cpu/cpu_cross_spectra.h"
#include "compute/backend/cpu/cpu_products.h"
#include "compute/backend/cpu/cpu_rows.h"
#include "compute/backend/cpu/cpu_scanner.h"
#include "compute/backend/cpu/cpu_score_sample.h"
#include "compute/backend/open.h"
#include "compute/core/memory.h"
#include "compute/dsp/vector_math/correlator.h"

namespace laglens::cpu {
namespace {

class CpuBackend final : public Backend {
public:
    std::string description() const override {
        return "CPU, " + std::to_string(threadCount()) + (threadCount() == 1 ? " thread" : " threads");
    }

    bool isGpu() const override { return false; }
    Index scoresPerBatch() const override { return Index{20'000'000} * threadCount(); }
    ResidentSamples upload(const Samples& samples) override {
        return {samples.data(), samples.isDouble(), samples.owner()};
    }

    int selectScanFftSize(Index /*kernelCount*/, Index maxKernelLength, Index signalLength) const override {
        // A larger FFT loses a smaller fraction to overlap, but is much slower once it exceeds a cache.
        const Index preferredSize = maxKernelLength * (maxKernelLength <= 256     ? 8
                                                       : maxKernelLength <= 16384 ? 4
                                                       : maxKernelLength <= 65536 ? 3
                                                                                  : 2);
        const Index size =
            std::max(std::min(std::max<Index>(preferredSize, 512), signalLength + 2), maxKernelLength + 16);
        return static_cast<int>(std::bit_ceil<std::uint64_t>(size));
    }

    std::unique_ptr<Scanner> createScanner(const KernelBank& bank) override {
        return bank.spectrogram ? makeCpuSpectrogramScanner(bank) : makeCpuScanner(bank);
    }

    std::unique_ptr<ChannelSums> createChannelSums(const NetworkBank& bank) override {
        return makeCpuChannelSums(bank);
    }
    std::unique_ptr<SampledScoreBuffer> createSampledScoreBuffer(Index valueCount) override {
        return makeCpuSampledScoreBuffer(valueCount);
    }
    Index channelScoreCapacity() const override { return std::clamp<Index>(scoresPerBatch(), 1 << 26, 1 << 28); }

    std::vector<Hit> findBestShifts(RowsRef queries, RowsRef entries, std::span<const float> thresholds,
                                    Index) override {
        return findBestShiftsOnCpu(queries, entries, thresholds);
    }

    void findBestLags(const PairTile& tile) override { findBestLagsOnCpu(tile); }
    std::shared_ptr<void> allocateHostBuffer(Index bytes) override { return allocateLarge(bytes); }
    std::unique_ptr<RowProducts> createRowProducts(RowsRef rows) override { return makeCpuProducts(rows); }
    Index productsPerBatch() const override { return Index{1'000'000'000} * threadCount(); }

    std::unique_ptr<CrossSpectra> createCrossSpectra(const CrossSpectraLayout& layout) override {
        return makeCpuCrossSpectra(layout);
    }
    int selectCrossSpectraFftSize(Index minSize) const override {
        return static_cast<int>(Correlator::selectFftSize(minSize));
    }
    Index crossSpectraCapacity() const override { return Index{1} << 29; }

private:
    static int threadCount() { return tbb::this_task_arena::max_concurrency(); }
};

}  // namespace
}  // namespace laglens::cpu

std::unique_ptr<laglens::Backend> laglens::openCpuBackend() { return std::make_unique<cpu::CpuBackend>(); }
