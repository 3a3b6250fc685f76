#include "compute/backend/cpu/cpu_cross_spectra.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include "compute/dsp/vector_math/fftw.h"
#include "compute/dsp/vector_math/score_loops.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/vectorised.h"
#include "compute/dsp/vector_math/weighted_spectrum.h"

namespace laglens::cpu {
namespace {

constexpr int kBinsPerChunk = CrossSpectraLayout::kBinsPerChunk;

struct BinChunk {
    float real[kBinsPerChunk];
    float imaginary[kBinsPerChunk];
};

/// Writes the sum of conj(first) * second over the terms, as interleaved components, for `chunkCount` chunks.
LAGLENS_VECTORISED void sumCrossSpectra(const BinChunk* first, const BinChunk* second, int termCount, Index chunkCount,
                                        float* __restrict sums) {
    for (Index chunk = 0; chunk < chunkCount; ++chunk, sums += 2 * kBinsPerChunk) {
        // Four independent sums hide the latency of the additions.
        float partialSums[4][kBinsPerChunk] = {};
        for (int term = 0; term < termCount; ++term, ++first, ++second) {
#pragma omp simd
            for (int i = 0; i < kBinsPerChunk; ++i) {
                partialSums[0][i] += first->real[i] * second->real[i];
                partialSums[1][i] += first->imaginary[i] * second->imaginary[i];
                partialSums[2][i] += first->real[i] * second->imaginary[i];
                partialSums[3][i] += first->imaginary[i] * second->real[i];
            }
        }
#pragma omp simd
        for (int i = 0; i < kBinsPerChunk; ++i) {
            sums[2 * i] = partialSums[0][i] + partialSums[1][i];
            sums[2 * i + 1] = partialSums[2][i] - partialSums[3][i];
        }
    }
}

class CpuCrossSpectra final : public CrossSpectra {
public:
    explicit CpuCrossSpectra(const CrossSpectraLayout& layout)
        : m_layout(layout),
          m_bins(layout.weighting.getCorrelatedBins()),
          m_chunkCount(layout.getStoredBinCount() / kBinsPerChunk),
          m_chunks(m_chunkCount * layout.itemCount * layout.termCount),
          m_fft(layout.weighting.fftSize),
          m_forwardWorkspaces(layout.weighting),
          m_inverseWorkspaces(layout) {}

    std::vector<float> computeSpectra(std::span<const SpectrumInput> inputs) override {
        std::vector<float> scoreFactors(inputs.size());
        tbb::parallel_for(std::size_t{0}, inputs.size(), [&](std::size_t index) {
            const SpectrumInput& input = inputs[index];
            WeightedSpectrum& spectrum = m_forwardWorkspaces.local();
            const double energy = spectrum.compute(makeSamplesView(input.window), input.isSource);
            storeSpectrum(spectrum.bins(), getUnitEnergyScale(energy), input.index);
            scoreFactors[index] = getRowScoreFactor(energy);
        });
        releaseLargeWorkspaces();
        return scoreFactors;
    }

    HostArray<float> computeFunctions(std::span<const SpectrumPair> pairs) override {
        const Index lagCount = m_layout.getLagCount();
        HostArray<float> functions(allocateLarge(pairs.size() * lagCount * sizeof(float)), pairs.size() * lagCount);
        forEachFunction(pairs, [&](Index pair, std::span<float> function) {
            std::ranges::copy(function, &functions[pair * lagCount]);
        });
        return functions;
    }

    HostArray<PairLag> findBestLags(std::span<const SpectrumPair> pairs, Refine refine) override {
        std::vector<PairLag> lags(pairs.size());
        forEachFunction(pairs, [&](Index pair, std::span<float> function) {
            lags[pair] = PairLag::fromPeaks(findTopPeaks(function, Polarity::Positive), -m_layout.maxLag, refine, 1);
        });
        return HostArray(std::move(lags));
    }

private:
    struct InverseWorkspace {
        explicit InverseWorkspace(const CrossSpectraLayout& layout)
            : bins(layout.weighting.fftSize / 2 + 1),
              components{AlignedBuffer<float>(layout.weighting.fftSize),
                         AlignedBuffer<float>(layout.picksEnvelope ? layout.weighting.fftSize : 1)},
              paddedFunction(layout.getLagCount() + 2 * kMaxLaneCount) {}

        AlignedBuffer<Complex> bins;
        AlignedBuffer<float> components[2];
        std::vector<float> paddedFunction;  ///< With the margins that findTopPeaks needs.
    };

    /// The terms of a chunk are consecutive, so the products read memory in order.
    BinChunk* getChunkTerms(Index item, Index chunk) const {
        return &m_chunks[(item * m_chunkCount + chunk) * m_layout.termCount];
    }

    void storeSpectrum(const Spectrum& spectrum, double scale, int index) const {
        for (Index chunk = 0; chunk < m_chunkCount; ++chunk) {
            BinChunk& stored = getChunkTerms(index / m_layout.termCount, chunk)[index % m_layout.termCount];
            const Index firstBin = m_bins.begin + chunk * kBinsPerChunk;
            const Index binCount = std::min<Index>(kBinsPerChunk, m_bins.end - firstBin);
            if (binCount < kBinsPerChunk) stored = {};
            for (Index i = 0; i < binCount; ++i) {
                stored.real[i] = static_cast<float>(spectrum[firstBin + i].real() * scale);
                stored.imaginary[i] = static_cast<float>(spectrum[firstBin + i].imag() * scale);
            }
        }
    }

    /// Fills m_sums with one row of stored bins per pair.
    void computeSums(std::span<const SpectrumPair> pairs) {
        // A task reads about 4 KB of each item, so the items of consecutive pairs stay in the L1 cache.
        constexpr int kChunkTermsPerTask = 32;
        constexpr Index kPairsPerTask = 256;
        const Index chunksPerTask = std::max(kChunkTermsPerTask / m_layout.termCount, 1);
        const Index taskCount = divideRoundingUp(m_chunkCount, chunksPerTask);
        const Index pairCount = std::ssize(pairs);
        if (pairCount > m_sumRowCount) {
            m_sums = allocateLargeArray<Complex>(pairCount * m_chunkCount * kBinsPerChunk);
            m_sumRowCount = pairCount;
        }
        tbb::parallel_for(Index{0}, taskCount * divideRoundingUp(pairCount, kPairsPerTask), [&](Index task) {
            const Index chunk = task % taskCount * chunksPerTask;
            const Index firstPair = task / taskCount * kPairsPerTask;
            for (Index pair = firstPair; pair < std::min(firstPair + kPairsPerTask, pairCount); ++pair) {
                sumCrossSpectra(getChunkTerms(pairs[pair].first, chunk), getChunkTerms(pairs[pair].second, chunk),
                                m_layout.termCount, std::min(chunksPerTask, m_chunkCount - chunk),
                                reinterpret_cast<float*>(&m_sums[(pair * m_chunkCount + chunk) * kBinsPerChunk]));
            }
        });
    }

    /// Calls `consume(pairIndex, function)` in parallel.
    template <class Consume>
    void forEachFunction(std::span<const SpectrumPair> pairs, Consume consume) {
        computeSums(pairs);
        tbb::parallel_for(Index{0}, std::ssize(pairs), [&](Index pair) {
            auto& [bins, components, paddedFunction] = m_inverseWorkspaces.local();
            const Complex* sums = &m_sums[pair * m_chunkCount * kBinsPerChunk];
            for (int component = 0; component < m_layout.getComponentCount(); ++component) {
                std::fill_n(bins.data(), m_layout.weighting.fftSize / 2 + 1, 0);
                std::transform(sums, sums + m_bins.size(), bins.data() + m_bins.begin,
                               [=](Complex sum) { return component == 0 ? sum : Complex(sum.imag(), -sum.real()); });
                m_fft.inverse(bins.data(), components[component].data());
            }
            const std::span function(&paddedFunction[1], m_layout.getLagCount());
            for (int lagIndex = 0; lagIndex < m_layout.getLagCount(); ++lagIndex)
                function[lagIndex] = m_layout.getLagValue(components[0].data(), components[1].data(), lagIndex);
            consume(pair, function);
        });
        releaseLargeWorkspaces();
    }

    /// Callers bound the memory of one batch, but over many batches every thread would acquire a workspace.
    void releaseLargeWorkspaces() {
        constexpr int kMaxRetainedFftSize = 1 << 21;
        if (m_layout.weighting.fftSize <= kMaxRetainedFftSize) return;
        m_forwardWorkspaces.clear();
        m_inverseWorkspaces.clear();
    }

    CrossSpectraLayout m_layout;
    Range m_bins;
    Index m_chunkCount;
    AlignedBuffer<BinChunk> m_chunks;
    std::shared_ptr<Complex[]> m_sums;
    Index m_sumRowCount = 0;
    RealFft m_fft;
    tbb::enumerable_thread_specific<WeightedSpectrum> m_forwardWorkspaces;
    tbb::enumerable_thread_specific<InverseWorkspace> m_inverseWorkspaces;
};

}  // namespace

std::unique_ptr<CrossSpectra> makeCpuCrossSpectra(const CrossSpectraLayout& layout) {
    return std::make_unique<CpuCrossSpectra>(layout);
}

}  // namespace laglens::cpu
