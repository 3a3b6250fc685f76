#include "compute/correlation/banks/bank_setup.h"

#include <tbb/parallel_for.h>

#include "compute/core/memory.h"
#include "compute/correlation/banks/bank_cache.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {

std::vector<std::vector<Index>> groupKernelsByLength(std::vector<Index> kernels,
                                                     const std::function<Index(Index)>& getLength,
                                                     const std::function<Index(Index)>& getMaxGroupSize) {
    // A much shorter kernel is faster with a smaller FFT, where fewer of its scores exceed the error bound.
    constexpr Index kMaxLengthRatio = 12;
    std::stable_sort(kernels.begin(), kernels.end(), [&](Index a, Index b) { return getLength(a) < getLength(b); });
    std::vector<std::vector<Index>> groups;
    for (auto end = kernels.end(); end != kernels.begin();) {
        const Index maxLength = getLength(end[-1]);
        const auto begin =
            std::partition_point(end - std::min<Index>(getMaxGroupSize(maxLength), end - kernels.begin()), end,
                                 [&](Index index) { return getLength(index) * kMaxLengthRatio < maxLength; });
        groups.emplace_back(begin, end);
        end = begin;
    }
    return groups;
}

std::vector<Index> selectFittingKernels(const ScoreRegion& region, Index maxExtent) {
    std::vector<Index> kernels;
    for (Index index = region.kernels.begin; index < region.kernels.end; ++index) {
        if (Range{1, maxExtent + 1}.contains(region.signal.getExtent(region.dictionary[index])))
            kernels.push_back(index);
    }
    return kernels;
}

void fillBank(KernelBank& bank, const std::function<Samples(int kernel)>& getWaveform) {
    Index cellCount = 0;
    for (BankKernel& kernel : bank.kernels) {
        kernel.firstSample = cellCount;
        cellCount += kernel.cellCount();
    }
    bank.waveforms = allocateLargeArray<float>(cellCount);
    const auto standardiseKernels = [&](const tbb::blocked_range<int>& subrange) {
        for (int index = subrange.begin(); index < subrange.end(); ++index) {
            BankKernel& kernel = bank.kernels[index];
            const Samples waveform = getWaveform(index);
            const double norm = standardise(waveform, bank.score, &bank.waveforms[kernel.firstSample]);
            kernel.norm = bank.score == Score::Dot ? norm : static_cast<double>(norm > 0);
            kernel.gain = static_cast<float>(kernel.norm);
            kernel.sum = bank.score == Score::Dot ? static_cast<float>(sumSamples(waveform)) : 0;
        }
    };
    // Waking other threads can cost as much as standardising 100,000 samples.
    const Index grainSize =
        std::max<Index>(1, (bank.spectrogram ? 5000 : 60'000) * Index{bank.kernelCount()} / cellCount);
    tbb::parallel_for(tbb::blocked_range<int>(0, bank.kernelCount(), grainSize), standardiseKernels);
}

BankSetup makeBankSetup(const Dictionary& dictionary, const std::vector<Index>& kernelIndices, KernelBank& bank,
                        Backend& backend, const std::function<Samples(int kernel)>& getCells) {
    BankSetup setup{
        .kernelIndices = kernelIndices, .blockCost = bank.fftSize, .scoresPerBatch = backend.scoresPerBatch()};
    for (const BankKernel& kernel : bank.kernels) setup.extents.push_back(kernel.length);
    setup.step = bank.fftSize - *std::max_element(setup.extents.begin(), setup.extents.end()) - 1;
    std::vector<const Samples*> waveforms;
    waveforms.reserve(kernelIndices.size());
    for (const Index index : kernelIndices) waveforms.push_back(&dictionary[index].waveform());
    setup.scanner = prepareBank(backend, bank, waveforms, getCells);
    return setup;
}

void setUpWaveformBanks(const ScoreRegion& region, Index maxExtent, Backend& backend, const BankCallback& onBank) {
    constexpr Index kMaxKernelCount = 512;
    constexpr Index kMaxSpectrumPoints = Index{1} << 25;
    const auto getLength = [&](Index index) { return region.dictionary[index].length(); };
    const auto getMaxGroupSize = [&](Index maxLength) {
        return std::clamp<Index>(
            kMaxSpectrumPoints / backend.selectScanFftSize(kMaxKernelCount, maxLength, maxExtent) * 2, 2,
            kMaxKernelCount);
    };
    for (const std::vector<Index>& kernelIndices :
         groupKernelsByLength(selectFittingKernels(region, maxExtent), getLength, getMaxGroupSize)) {
        KernelBank bank{
            region.options.score,
            backend.selectScanFftSize(std::ssize(kernelIndices), getLength(kernelIndices.back()), maxExtent),
            region.tolerance};
        for (const Index kernelIndex : kernelIndices) bank.appendKernel(static_cast<int>(getLength(kernelIndex)), 0);
        onBank(makeBankSetup(region.dictionary, kernelIndices, bank, backend));
    }
}

}  // namespace laglens
