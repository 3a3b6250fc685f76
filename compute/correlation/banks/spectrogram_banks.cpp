// The kernel banks of a spectrogram scan. Each kernel is a template of frames by frequency rows.
#include <bit>

#include "compute/correlation/banks/bank_setup.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/correlation/banks/spectrogram_template.h"

namespace laglens {

void setUpSpectrogramBanks(const ScoreRegion& region, Index maxExtent, Backend& backend, const BankCallback& onBank) {
    constexpr Index kMaxKernelCount = 64;
    constexpr Index kMaxSpectrumPoints = Index{1} << 26;
    const Spectrogram& spectrogram = region.signal.spectrogram();
    const Index rowCount = spectrogram.window / 2 + 1;
    const auto getFrameCount = [&](Index index) { return region.signal.getExtent(region.dictionary[index]); };
    const auto getRows = [&](Index index) { return getBandRows(region.signal, region.dictionary[index]); };
    const auto chooseFftSize = [&](Index maxFrameCount) {
        // A larger FFT wastes less on overlap, but on the CPU a block must fit the cache.
        const Index preferredSize =
            std::max<Index>((maxFrameCount < 2048 ? (backend.isGpu() ? 8 : 4) : 2) * maxFrameCount, 256);
        return static_cast<int>(
            std::bit_ceil<std::uint64_t>(std::max(std::min(preferredSize, maxExtent + 2), maxFrameCount + 128)));
    };
    const auto getMaxGroupSize = [&](Index maxFrameCount) {
        return std::clamp<Index>(kMaxSpectrumPoints / (rowCount * chooseFftSize(maxFrameCount)), 1, kMaxKernelCount);
    };
    for (std::vector<Index>& kernelIndices :
         groupKernelsByLength(selectFittingKernels(region, maxExtent), getFrameCount, getMaxGroupSize)) {
        KernelBank bank{Score::Pearson, chooseFftSize(getFrameCount(kernelIndices.back())), region.tolerance,
                        spectrogram};
        // Sorted by centre frequency, adjacent kernels read mostly the same rows.
        std::stable_sort(kernelIndices.begin(), kernelIndices.end(), [&](Index a, Index b) {
            return getRows(a).begin + getRows(a).end < getRows(b).begin + getRows(b).end;
        });
        for (const Index kernelIndex : kernelIndices) {
            bank.kernels.push_back({.length = static_cast<int>(getFrameCount(kernelIndex)),
                                    .firstRow = static_cast<int>(getRows(kernelIndex).begin),
                                    .rowCount = static_cast<int>(getRows(kernelIndex).size())});
        }
        BankSetup setup = makeBankSetup(region.dictionary, kernelIndices, bank, backend, [&](int kernel) {
            return computeTemplateCells(region.signal, region.dictionary[kernelIndices[kernel]]);
        });
        // Computing the frames costs about as much as scoring 20 kernels.
        setup.blockCost = setup.blockCost * spectrogram.window / 32 * (20 + std::ssize(setup.kernelIndices)) /
                          std::ssize(setup.kernelIndices);
        setup.costsAllKernels = true;
        setup.hasPruningPass = false;
        onBank(std::move(setup));
    }
}

}  // namespace laglens
