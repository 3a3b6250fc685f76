#include "compute/backend/cuda/fft/correlate.cuh"
#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/scan/scan_tile.cuh"

namespace laglens::cuda {
namespace {

/// Groups the kernels into length classes, and replaces each length by the shortest of its class.
std::vector<BankKernel> quantizeLengths(std::vector<BankKernel> kernels) {
    constexpr double kMaxLengthRatio = 1.2;
    BankKernel shortestInClass = kernels.front();
    for (BankKernel& kernel : kernels) {
        if (kernel.length > kMaxLengthRatio * shortestInClass.length)
            shortestInClass = {.length = kernel.length, .lengthIndex = shortestInClass.lengthIndex + 1};
        kernel.length = shortestInClass.length;
        kernel.lengthIndex = shortestInClass.lengthIndex;
    }
    return kernels;
}

/// The Source of a bank's spectra: kernels 2i and 2i + 1 as real and imaginary components, divided by the FFT size.
struct KernelPairs {
    static constexpr bool isConjugated = false;
    BankRef bank;

    __device__ __forceinline__ void load(int pair, int first, int step, ThreadValues& values) const {
        const BankKernel real = bank.kernels[2 * pair];
        const BankKernel imaginary = 2 * pair + 1 < bank.kernelCount ? bank.kernels[2 * pair + 1] : BankKernel();
        const auto getSample = [&, scale = 1.0F / bank.fftSize](const BankKernel& kernel, int index) {
            return index < kernel.length ? scale * bank.waveforms[kernel.firstSample + index] : 0;
        };
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r)
            values[r] = {getSample(real, first + r * step), getSample(imaginary, first + r * step)};
    }
};

class CudaScanner final : public Scanner {
public:
    CudaScanner(Device& device, const KernelBank& bank)
        : m_device(device),
          m_kernels(bank.kernels),
          m_bank(device, bank),
          m_spectra(computeSpectra(device, KernelPairs{m_bank.ref()}, bank.pairCount(), bank.fftSize)) {}

    int kernelCount() const override { return m_bank.ref().kernelCount; }

    std::optional<std::vector<Cell>> computeBounds(std::span<const Block> blocks, Polarity polarity,
                                                   std::span<const float> thresholds, Index maxCellCount) override {
        return runPruningPass(m_bank.ref(), {.polarity = polarity}, blocks, thresholds, maxCellCount);
    }

    std::optional<std::vector<Cell>> computeCoarseBounds(std::span<const Block> blocks, Polarity polarity,
                                                         std::span<const float> thresholds,
                                                         Index maxCellCount) override {
        // The highest noise score of a block is about two thirds of a typical threshold.
        constexpr float kMarginPerThreshold = 0.2F;

        BankRef bank = m_bank.ref();
        PruningOptions pruning{.maxBoundMargin = kMarginPerThreshold * std::min(std::ranges::min(thresholds), 1.0F),
                               .polarity = polarity};

        if (bank.score != Score::Pearson || !(pruning.maxBoundMargin > 0))
            return computeBounds(blocks, polarity, thresholds, maxCellCount);
        const std::vector<BankKernel> kernels = quantizeLengths(m_kernels);
        const auto deviceKernels = m_device.upload(kernels);
        bank.kernels = deviceKernels.get();
        bank.hasQuantizedLengths = bank.lengthCount > 1;
        bank.lengthCount = kernels.back().lengthIndex + 1;
        const float minWeight = std::sqrt(static_cast<float>(bank.fftSize) / kernels.front().length);
        if (bank.kernelCount > 2 && bank.fftSize <= kMaxFp16FftSize &&
            2 * kFp16FftError * minWeight < pruning.maxBoundMargin)
            pruning.fp16Spectra = getFp16Spectra();
        return runPruningPass(bank, pruning, blocks, thresholds, maxCellCount);
    }

    ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                             const Reduction& reduction) override {
        const auto scoreTile = [&](const ScoreTile& tile, std::span<const Block> tileBlocks,
                                   ListWriter<BlockSplitRequest> splitRequests) {
            if (tile.channelUpperBounds != nullptr) {
                return withPreparedTile(tile, m_bank.ref(), {}, [&](const ScanTile& prepared) {
                    computeChannelUpperBounds(m_device, prepared, tileBlocks, getFp16Spectra());
                });
            }
            const DeviceList<int> illConditionedBlocks(m_device, tile.blockCount);
            withPreparedTile(tile, m_bank.ref(), {splitRequests, illConditionedBlocks.writer()},
                             [&](const ScanTile& prepared) {
                                 scoreBlocks(m_device, prepared, tileBlocks, m_spectra);
                                 recomputeInFloat64(m_device, prepared, illConditionedBlocks.writer());
                             });
        };
        return evaluateInTiles(m_device, getTiling(m_bank.ref()), blocks, fills, reduction, scoreTile);
    }

private:
    const Spectra& getFp16Spectra() {
        if (!m_fp16Spectra.values) m_fp16Spectra = makePruningSpectra(m_device, m_spectra);
        return m_fp16Spectra;
    }

    Tiling getTiling(const BankRef& bank) const {
        return {bank.kernelCount,
                Index{bank.fftSize} * (1 + bank.lengthCount) * Index{sizeof(float)} + 8 * bank.kernelCount};
    }

    std::optional<std::vector<Cell>> runPruningPass(const BankRef& bank, PruningOptions pruning,
                                                    std::span<const Block> blocks, std::span<const float> thresholds,
                                                    Index maxCellCount) {
        const auto deviceThresholds = m_device.upload(thresholds);
        const DeviceList<Cell> cells(m_device, std::min(std::ssize(blocks) * kernelCount(), maxCellCount));
        pruning.spectra = m_spectra;
        pruning.thresholds = deviceThresholds.get();
        pruning.cells = cells.writer();
        forEachTile(m_device, getTiling(bank), blocks, false,
                    [&](const ScoreTile& tile, std::span<const Block> tileBlocks) {
                        withPreparedTile(tile, bank, {}, [&](const ScanTile& prepared) {
                            computeBlockBounds(m_device, prepared, tileBlocks, pruning);
                        });
                    });
        return cells.download();
    }

    template <class Process>
    void withPreparedTile(const ScoreTile& tile, const BankRef& bank, const GuardLists& guard, Process process) {
        const auto scaleInfo = m_device.allocate<BlockScaleInfo>(tile.blockCount);
        const auto normalized = m_device.allocate<float>(Index{tile.blockCount} * bank.fftSize);
        const auto weights = m_device.allocate<float>(Index{tile.blockCount} * bank.lengthCount * bank.fftSize);
        const ScanTile prepared{tile, bank, scaleInfo.get(), normalized.get(), weights.get()};
        prepareBlocks(m_device, prepared, guard);
        process(prepared);
    }

    Device& m_device;
    const std::vector<BankKernel>& m_kernels;
    DeviceBank m_bank;
    Spectra m_spectra;
    Spectra m_fp16Spectra;
};

}  // namespace

std::unique_ptr<Scanner> makeScanner(Device& device, const KernelBank& bank) {
    return std::make_unique<CudaScanner>(device, bank);
}

}  // namespace laglens::cuda
