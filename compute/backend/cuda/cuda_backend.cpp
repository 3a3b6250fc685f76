#include <bit>
#include <string_view>

#include "compute/backend/cross_spectra.h"
#include "compute/backend/cuda/fft/spectra.h"
#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/preprocess/cuda_upload_batch.h"
#include "compute/backend/cuda/runtime/resident_copies.h"
#include "compute/backend/device_memory.h"
#include "compute/backend/module.h"
#include "compute/core/error.h"

namespace laglens::cuda {
namespace {

class CudaBackend final : public Backend {
public:
    explicit CudaBackend(const DeviceLimits& limits)
        : m_device(limits), m_copies(m_device), m_memory(makeDeviceMemory(m_device, limits.device)) {
        m_device.onOutOfMemory = [this] { m_copies.clear(); };
    }

    std::string description() const override { return m_device.name(); }
    bool isGpu() const override { return true; }
    Index scoresPerBatch() const override {
        return Index{50'000'000} * m_device.multiprocessorCount() >> m_device.tileReductionCount();
    }
    Index productsPerBatch() const override {
        return Index{10'000'000'000} * m_device.multiprocessorCount() >> m_device.tileReductionCount();
    }
    bool reduceTileSize() override { return m_device.reduceTileSize(); }
    ResidentSamples upload(const Samples& samples) override { return m_copies.upload(samples); }
    std::shared_ptr<UploadBatch> createUploadBatch() override { return makeUploadBatch(m_device); }
    DeviceMemory* getDeviceMemory() override { return m_memory.get(); }
    std::shared_ptr<void> allocateHostBuffer(Index bytes) override { return m_device.allocateHostBuffer(bytes); }

    int selectScanFftSize(Index kernelCount, Index maxKernelLength, Index signalLength) const override {
        // Costs are in units of the time per FFT point. Up to four kernels share one FFT.
        constexpr double kPreparationCostPerPoint = 5;
        constexpr double kHostCostPerBlock = 12'000;
        const auto estimateCost = [&](int size) {
            // The FFTs of the kernels count as one more block.
            const Index blockCount =
                divideRoundingUp(signalLength - maxKernelLength + 1, size - maxKernelLength - 1) + 1;
            return blockCount * (size * (estimateCostPerPoint(size) * (divideRoundingUp(kernelCount, 4) + 1) +
                                         kPreparationCostPerPoint) +
                                 kHostCostPerBlock);
        };
        int bestSize = static_cast<int>(std::bit_ceil<std::uint64_t>(std::max<Index>(maxKernelLength + 16, 256)));
        // The FFT error bound of a score grows with the ratio of block length to window length.
        const Index maxSize =
            std::min(std::max<Index>(16 * maxKernelLength, 512), std::max<Index>(2 * bestSize, 1 << 21));
        for (int size = 2 * bestSize; size <= maxSize; size *= 2) {
            if (estimateCost(size) < estimateCost(bestSize)) bestSize = size;
        }
        return bestSize;
    }

    std::unique_ptr<Scanner> createScanner(const KernelBank& bank) override {
        return bank.spectrogram ? makeSpectrogramScanner(m_device, bank) : makeScanner(m_device, bank);
    }

    std::unique_ptr<ChannelSums> createChannelSums(const NetworkBank& bank) override {
        return makeChannelSums(m_device, bank);
    }
    std::unique_ptr<SampledScoreBuffer> createSampledScoreBuffer(Index valueCount) override {
        return makeSampledScoreBuffer(m_device, valueCount);
    }
    bool supportsNetworkPruning(int fftSize) const override { return fftSize <= kMaxFp16FftSize; }
    Index channelScoreCapacity() const override { return m_device.tileBytes() / Index{sizeof(ChannelScore)}; }

    std::vector<Hit> findBestShifts(RowsRef queries, RowsRef entries, std::span<const float> thresholds,
                                    Index top) override {
        return cuda::findBestShifts(m_device, queries, entries, thresholds, top);
    }

    void findBestLags(const PairTile& tile) override { cuda::findBestLags(m_device, tile); }
    std::function<void()> recordCopyEvent() override { return m_device.recordCopyEvent(); }

    std::unique_ptr<RowProducts> createRowProducts(RowsRef rows) override { return makeProducts(m_device, rows); }

    std::unique_ptr<CrossSpectra> createCrossSpectra(const CrossSpectraLayout& layout) override {
        return makeCrossSpectra(m_device, layout);
    }
    int selectCrossSpectraFftSize(Index minSize) const override {
        return static_cast<int>(std::bit_ceil<std::uint64_t>(std::max<Index>(minSize, 2)));
    }
    Index crossSpectraCapacity() const override { return std::min(m_device.tileBytes(), kMaxCrossSpectraBytes); }

private:
    /// Relative to an FFT of size 4096.
    double estimateCostPerPoint(int size) const {
        constexpr double kOnChipCosts[] = {0.7, 0.95, 0.95, 0.97, 1, 1.45};
        constexpr double kCostPerPass = 1.9;
        const auto getOnChipCost = [&](unsigned length) { return kOnChipCosts[std::countr_zero(length / 256)]; };
        if (fitsOnChip(m_device, size)) return getOnChipCost(size);
        const FftDecomposition passes(m_device, size);
        return getOnChipCost(passes.rowLength) + kCostPerPass * std::countr_zero<unsigned>(size / passes.rowLength) / 4;
    }

    Device m_device;
    ResidentCopies m_copies;
    std::unique_ptr<DeviceMemory> m_memory;
};

}  // namespace
}  // namespace laglens::cuda

laglens::Backend* laglensOpenCudaBackend(const char* version, const laglens::DeviceLimits& limits) {
    if (std::string_view(version) != LAGLENS_VERSION) {
        throw laglens::DeviceError("the CUDA module is that of laglens " LAGLENS_VERSION "; build it again");
    }
    return new laglens::cuda::CudaBackend(limits);
}
