// A real FFT of size n is a complex FFT of size n / 2, whose components are the even and the odd samples. No two
// windows or pairs share an FFT, so none receives another's rounding error.
#include <algorithm>

#include "compute/backend/cross_spectra.h"
#include "compute/backend/cuda/fft/stockham_fft.h"
#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/peaks/top_two.cuh"
#include "compute/backend/cuda/runtime/launch.cuh"

namespace laglens::cuda {
namespace {

using WindowThreads = ThreadGroup<512>;
using PeakThreads = ThreadGroup<128>;
constexpr int kPairBlocksPerThreadBlock = 8;

/// Writes each window's centred and zero-padded samples, and 1 or NaN as its preliminary score factor.
__global__ __launch_bounds__(WindowThreads::size) void centreWindows(const SpectrumInput* inputs,
                                                                     BinWeighting weighting, double* rows,
                                                                     float* scoreFactors) {
    const RowRef window = inputs[blockIdx.x].window;
    double* row = rows + Index{blockIdx.x} * weighting.fftSize;
    const WindowThreads group;
    const auto writeRow = [&](const auto* samples) {
        const Standardiser map =
            weighting.selectCentring(computeStandardiser(group, samples, window.length, Score::Pearson), window.length);
#pragma unroll 4
        for (int i = group.rank(); i < window.length; i += group.size) row[i] = map.centre(samples[i]);
        return !isnan(map.reciprocalNorm);
    };
    const bool isComplete =
        window.length > 0 && (window.isDouble ? writeRow(static_cast<const double*>(window.samples))
                                              : writeRow(static_cast<const float*>(window.samples)));
    for (int i = window.length + group.rank(); i < weighting.fftSize; i += group.size) row[i] = 0;
    if (group.rank() == 0) scoreFactors[blockIdx.x] = isComplete ? 1 : NAN;
}

/// Returns `bin` of a real sequence's forward DFT, from the inverse DFT of its `halfSize` sample pairs.
__device__ __forceinline__ double2 unpackRealBin(const double2* packed, int bin, int halfSize) {
    const double2 a = packed[bin & (halfSize - 1)];
    const double2 b = packed[(halfSize - bin) & (halfSize - 1)];
    double2 twiddle;
    sincospi(bin * (1.0 / halfSize), &twiddle.y, &twiddle.x);
    const double2 sum = ComplexMath<Fp64Math>::multiplyAdd({a.x + b.x, a.y - b.y}, {a.y + b.y, b.x - a.x}, twiddle);
    return {sum.x / 2, -sum.y / 2};
}

/// `scratch` has fftSize / 2 + 1 bins per window.
__global__ __launch_bounds__(WindowThreads::size) void storeWeightedSpectra(const SpectrumInput* inputs,
                                                                            CrossSpectraLayout layout,
                                                                            const double2* __restrict__ packedRows,
                                                                            double2* scratch, float2* spectra,
                                                                            float* scoreFactors) {
    const SpectrumInput input = inputs[blockIdx.x];
    const BinWeighting& weighting = layout.weighting;
    const int halfSize = weighting.fftSize / 2;
    double2* spectrum = scratch + Index{blockIdx.x} * (halfSize + 1);
    const WindowThreads group;
    double energy = NAN;
    if (!isnan(scoreFactors[blockIdx.x])) {
        const Range inputBins = weighting.getInputBins(input.isSource);
#pragma unroll 2
        for (auto bin = static_cast<int>(inputBins.begin + group.rank()); bin < inputBins.end; bin += group.size)
            spectrum[bin] = unpackRealBin(packedRows + Index{blockIdx.x} * halfSize, bin, halfSize);
        group.sync();
        energy = weighting.applyGains(group, &spectrum->x, input.isSource);
    }
    group.sync();
    const Range bins = weighting.getCorrelatedBins();
    const Index storedCount = layout.getStoredBinCount();
    const double scale = getUnitEnergyScale(energy);
#pragma unroll 4
    for (Index i = group.rank(); i < storedCount; i += group.size) {
        const double2 value = scale > 0 && i < bins.size() ? spectrum[bins.begin + i] : double2{};
        spectra[input.index * storedCount + i] = {static_cast<float>(value.x * scale),
                                                  static_cast<float>(value.y * scale)};
    }
    if (group.rank() == 0) scoreFactors[blockIdx.x] = getRowScoreFactor(energy);
}

/// Items whose products one thread computes together, so that it loads each value once for several pairs.
struct PairBlock {
    int firsts[kPairBlockEdge];
    int seconds[kPairBlockEdge];
    int pairIndices[kPairBlockEdge][kPairBlockEdge];  ///< -1 for a product that is not needed.
};

/// Puts consecutive pairs into one block for as long as their items fit.
std::vector<PairBlock> groupIntoBlocks(std::span<const SpectrumPair> pairs) {
    std::vector<PairBlock> blocks;
    int firstCount = 0;
    int secondCount = 0;
    for (int index = 0; index < std::ssize(pairs); ++index) {
        const SpectrumPair pair = pairs[index];
        const auto findSlot = [](const int* items, int count, int item) {
            return static_cast<int>(std::find(items, items + count, item) - items);
        };
        int row = index > 0 ? findSlot(blocks.back().firsts, firstCount, pair.first) : kPairBlockEdge;
        int column = index > 0 ? findSlot(blocks.back().seconds, secondCount, pair.second) : kPairBlockEdge;
        if (row == kPairBlockEdge || column == kPairBlockEdge) {
            PairBlock& block = blocks.emplace_back();
            std::ranges::fill(block.firsts, pair.first);
            std::ranges::fill(block.seconds, pair.second);
            for (auto& indices : block.pairIndices) std::ranges::fill(indices, -1);
            row = column = firstCount = secondCount = 0;
        }
        blocks.back().firsts[row] = pair.first;
        blocks.back().seconds[column] = pair.second;
        blocks.back().pairIndices[row][column] = index;
        firstCount = std::max(firstCount, row + 1);
        secondCount = std::max(secondCount, column + 1);
    }
    return blocks;
}

/// Writes each pair's sum of conj(first) * second over the terms. A warp computes 32 bins of one PairBlock. Consecutive
/// warps have the same bins, so they share the spectra in the caches.
__global__ __launch_bounds__(kPairBlocksPerThreadBlock* kWarpSize) void sumCrossSpectra(
    const float2* __restrict__ spectra, int termCount, Index binCount, const PairBlock* __restrict__ blocks,
    int blockCount, float2* __restrict__ sums) {
    const Index warp = globalThreadIndex() / kWarpSize;
    const Index bin = warp / blockCount * kWarpSize + Warp::lane();
    if (bin >= binCount) return;
    const PairBlock& block = blocks[warp % blockCount];
    const float2* firsts[kPairBlockEdge];
    const float2* seconds[kPairBlockEdge];
#pragma unroll
    for (int i = 0; i < kPairBlockEdge; ++i) {
        firsts[i] = spectra + block.firsts[i] * binCount * termCount + bin;
        seconds[i] = spectra + block.seconds[i] * binCount * termCount + bin;
    }
    float2 totals[kPairBlockEdge][kPairBlockEdge] = {};
#pragma unroll 2
    for (int term = 0; term < termCount; ++term) {
#pragma unroll
        for (int row = 0; row < kPairBlockEdge; ++row) {
            const float2 first = firsts[row][term * binCount];
#pragma unroll
            for (int column = 0; column < kPairBlockEdge; ++column) {
                totals[row][column] = ComplexMath<Fp32Math>::multiplyAdd(
                    totals[row][column], seconds[column][term * binCount], {first.x, -first.y});
            }
        }
    }
#pragma unroll
    for (int cell = 0; cell < kPairBlockEdge * kPairBlockEdge; ++cell) {
        const int pair = block.pairIndices[cell / kPairBlockEdge][cell % kPairBlockEdge];
        if (pair >= 0) sums[pair * binCount + bin] = totals[cell / kPairBlockEdge][cell % kPairBlockEdge];
    }
}

/// Writes, for each pair and component, the spectrum whose inverse DFT is the sample pairs of the real function.
__global__ void packCrossSpectra(const float2* sums, CrossSpectraLayout layout, Index valueCount, float2* packedRows) {
    const Index index = globalThreadIndex();
    if (index >= valueCount) return;
    const int halfSize = layout.weighting.fftSize / 2;
    const auto bin = static_cast<int>(index & (halfSize - 1));
    const auto row = static_cast<int>(index >> (__ffs(halfSize) - 1));
    const bool isQuadrature = layout.picksEnvelope && row % 2 == 1;
    const float2* pairSums = sums + (layout.picksEnvelope ? row / 2 : row) * layout.getStoredBinCount();
    const Range bins = layout.weighting.getCorrelatedBins();
    const auto loadBin = [&](int loadedBin) {
        const float2 sum = bins.contains(loadedBin) ? pairSums[loadedBin - bins.begin] : float2{};
        return isQuadrature ? float2{sum.y, -sum.x} : sum;
    };
    const float2 a = loadBin(bin);
    const float2 b = loadBin(halfSize - bin);
    float2 twiddle;
    sincospif(static_cast<float>(bin) / halfSize, &twiddle.y, &twiddle.x);
    packedRows[index] = ComplexMath<Fp32Math>::multiplyAdd({a.x + b.x, a.y - b.y}, {-a.y - b.y, a.x - b.x}, twiddle);
}

/// The periodic correlation functions of a list of pairs, each followed by its quadrature if there is one.
struct PeriodicFunctions {
    CrossSpectraLayout layout;
    const float* values;

    __device__ float getLagValue(Index pair, int lagIndex) const {
        const float* function = values + pair * layout.getComponentCount() * layout.weighting.fftSize;
        return layout.getLagValue(function, function + layout.weighting.fftSize, lagIndex);
    }
};

__global__ void gatherLags(PeriodicFunctions functions, Index valueCount, float* values) {
    const Index index = globalThreadIndex();
    const int lagCount = functions.layout.getLagCount();
    if (index < valueCount) values[index] = functions.getLagValue(index / lagCount, static_cast<int>(index % lagCount));
}

/// One thread block searches one pair.
__global__ __launch_bounds__(PeakThreads::size) void searchFunctions(PeriodicFunctions functions, Refine refine,
                                                                     PairLag* lags) {
    __shared__ TopTwo warpTopTwos[PeakThreads::kWarpCount];
    const int lagCount = functions.layout.getLagCount();
    const auto getScore = [&](int index) {
        return index >= 0 && index < lagCount ? functions.getLagValue(blockIdx.x, index) : NAN;
    };
    TopTwo topTwo{};
    for (int index = PeakThreads::rank(); index < lagCount; index += PeakThreads::size) {
        const float score = getScore(index);
        if (isLocalMaximum(getScore(index - 1), score, getScore(index + 1))) topTwo.add(packArgMax(score, index));
    }
    topTwo = topTwo.reduceWarp<Warp>();
    if (Warp::lane() == 0) warpTopTwos[PeakThreads::rank() / kWarpSize] = topTwo;
    PeakThreads::sync();
    if (PeakThreads::rank() != 0) return;
    for (int warp = 1; warp < PeakThreads::kWarpCount; ++warp) {
        topTwo.add(warpTopTwos[warp].best);
        topTwo.add(warpTopTwos[warp].second);
    }
    lags[blockIdx.x] = PairLag::fromPeaks(topTwo.makeTopPeaks(getScore), -functions.layout.maxLag, refine, 1);
}

class CudaCrossSpectra final : public CrossSpectra {
public:
    CudaCrossSpectra(Device& device, const CrossSpectraLayout& layout)
        : m_device(device),
          m_layout(layout),
          m_halfSize(layout.weighting.fftSize / 2),
          m_spectra(device.allocate<float2>(layout.getStoredBinCount() * layout.itemCount * layout.termCount)) {}

    std::vector<float> computeSpectra(std::span<const SpectrumInput> inputs) override {
        const Index inputCount = std::ssize(inputs);
        if (inputCount == 0) return {};
        const Index scratchBytes = std::min(m_device.tileBytes(), kMaxCrossSpectraBytes) / 4;
        const Index batchSize =
            std::clamp<Index>(scratchBytes / (2 * sizeof(double2) * (m_halfSize + 1)), 1, inputCount);
        const auto deviceInputs = m_device.upload(inputs);
        const auto scoreFactors = m_device.allocate<float>(inputCount);
        const Index bufferLength = batchSize * (m_halfSize + 1);
        double2* values = reserveScratch<double2>(2 * bufferLength);
        double2* scratch = values + bufferLength;
        for (Index first = 0; first < inputCount; first += batchSize) {
            const Index count = std::min(batchSize, inputCount - first);
            const LaunchConfig config{dim3(count), WindowThreads::size};
            launchKernel(m_device, centreWindows, config, deviceInputs.get() + first, m_layout.weighting,
                         reinterpret_cast<double*>(values), scoreFactors.get() + first);
            computeStockhamFft(m_device, m_halfSize, count, values, scratch);
            launchKernel(m_device, storeWeightedSpectra, config, deviceInputs.get() + first, m_layout, values, scratch,
                         m_spectra.get(), scoreFactors.get() + first);
        }
        const HostArray<float> hostFactors = download(scoreFactors.get(), inputCount);
        return {hostFactors.begin(), hostFactors.end()};
    }

    HostArray<float> computeFunctions(std::span<const SpectrumPair> pairs) override {
        const Index valueCount = std::ssize(pairs) * m_layout.getLagCount();
        const auto values = m_device.allocate<float>(valueCount);
        launchKernel(m_device, gatherLags, makeLinearConfig(valueCount), computePeriodicFunctions(pairs), valueCount,
                     values.get());
        return download(values.get(), valueCount);
    }

    HostArray<PairLag> findBestLags(std::span<const SpectrumPair> pairs, Refine refine) override {
        const auto lags = m_device.allocate<PairLag>(std::ssize(pairs));
        launchKernel(m_device, searchFunctions, {dim3(pairs.size()), PeakThreads::size},
                     computePeriodicFunctions(pairs), refine, lags.get());
        return download(lags.get(), std::ssize(pairs));
    }

private:
    /// The forward and the inverse FFTs share this memory. It is valid until the next call.
    template <class Value>
    Value* reserveScratch(Index count) {
        if (const Index bytes = count * sizeof(Value); bytes > m_scratchBytes) {
            m_scratch.reset();
            m_scratchBytes = 0;
            m_scratch = m_device.allocate<char>(bytes);
            m_scratchBytes = bytes;
        }
        return reinterpret_cast<Value*>(m_scratch.get());
    }

    template <class Value>
    HostArray<Value> download(const Value* values, Index count) {
        HostArray<Value> copy = m_device.copyToHost(values, count);
        m_device.synchronize();
        return copy;
    }

    PeriodicFunctions computePeriodicFunctions(std::span<const SpectrumPair> pairs) {
        const std::vector<PairBlock> blocks = groupIntoBlocks(pairs);
        const auto deviceBlocks = m_device.upload(blocks);
        const Index binCount = m_layout.getStoredBinCount();
        const Index rowCount = std::ssize(pairs) * m_layout.getComponentCount();
        const Index valueCount = rowCount * m_halfSize;
        float2* values = reserveScratch<float2>(valueCount + std::max(valueCount, std::ssize(pairs) * binCount));
        float2* scratch = values + valueCount;
        const Index warpCount = std::ssize(blocks) * divideRoundingUp(binCount, kWarpSize);
        launchKernel(
            m_device, sumCrossSpectra,
            {dim3(divideRoundingUp(warpCount, kPairBlocksPerThreadBlock)), kPairBlocksPerThreadBlock * kWarpSize},
            m_spectra.get(), m_layout.termCount, binCount, deviceBlocks.get(), static_cast<int>(blocks.size()),
            scratch);
        launchKernel(m_device, packCrossSpectra, makeLinearConfig(valueCount), scratch, m_layout, valueCount, values);
        computeStockhamFft(m_device, m_halfSize, rowCount, values, scratch);
        return {m_layout, reinterpret_cast<const float*>(values)};
    }

    Device& m_device;
    CrossSpectraLayout m_layout;
    int m_halfSize;
    DeviceArray<float2> m_spectra;  ///< By item, term and stored bin.
    DeviceArray<char> m_scratch;
    Index m_scratchBytes = 0;
};

}  // namespace

std::unique_ptr<CrossSpectra> makeCrossSpectra(Device& device, const CrossSpectraLayout& layout) {
    return std::make_unique<CudaCrossSpectra>(device, layout);
}

}  // namespace laglens::cuda
