// Computes a spectrogram with the on-chip FFT. Two frames are packed per complex FFT, both scaled to 1 so that the
// rounding error of one cannot mask the other.
#include "compute/backend/cuda/fft/correlate_on_chip.cuh"
#include "compute/backend/cuda/spectrogram/spectrogram_tile.cuh"
#include "compute/backend/spectrogram_frames.h"

namespace laglens::cuda {
namespace {

/// A quad, four consecutive frames of a row, is one float4 store. Each thread group processes this many quads.
constexpr int kQuadsPerGroup = 8;

/// A thread's rows are its first eight FFT outputs. The ninth, in thread 0, is the Nyquist bin.
constexpr int kRowsPerThread = kValuesPerThread / 2 + 1;

template <class Threads>
__device__ __forceinline__ float reduceMaxMagnitude(std::uint32_t bits) {
    bits = Threads::reduceWarpMax(bits);
    if constexpr (Threads::kWarpCount == 1) return __uint_as_float(bits);
    return __uint_as_float(
        static_cast<std::uint32_t>(Threads::reduce(bits, [](double a, double b) { return fmax(a, b); })));
}

/// The bit patterns of absolute values sort like the values, with NaN above infinity.
__device__ __forceinline__ std::uint32_t getMagnitudeBits(float value) { return __float_as_uint(value) & 0x7fffffffU; }

template <class Threads, class Value>
__device__ __forceinline__ FrameScale loadFrame(const Value* samples, const float (&window)[kValuesPerThread],
                                                Spectrogram::Scale cellScale, float (&windowed)[kValuesPerThread]) {
    const Value dcOffset = __ldg(samples + Threads::size * kValuesPerThread / 2);
    std::uint32_t maxBits = 0;
#pragma unroll
    for (int r = 0; r < kValuesPerThread; ++r) {
        windowed[r] = window[r] * static_cast<float>(__ldg(samples + Threads::rank() + r * Threads::size) - dcOffset);
        maxBits = max(maxBits, getMagnitudeBits(windowed[r]));
    }
    return FrameScale::create(reduceMaxMagnitude<Threads>(maxBits), static_cast<float>(dcOffset), cellScale);
}

/// Prefetches the new samples of frames `frame` and `frame` + 1, to overlap with the FFT of the previous two.
template <class Threads>
__device__ __forceinline__ void prefetchFrames(const Block& block, int frame, const Spectrogram& spectrogram) {
    const Index end = min(frame + 1, block.sampleCount - 1) * spectrogram.hop + spectrogram.window;
    const Index sample = end - 1 - Threads::rank() * 2 * spectrogram.hop / Threads::size;
    const char* address = static_cast<const char*>(block.samples) + max(sample, Index{0}) * (block.isDouble ? 8 : 4);
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

/// Computes the cells of frames `frame` and `frame` + 1, as x and y.
template <class Fft>
__device__ __forceinline__ void computeFramePairCells(Fft& fft, const Block& block, int frame,
                                                      const Spectrogram& spectrogram,
                                                      const float (&window)[kValuesPerThread], bool* isMissing,
                                                      float2 (&cells)[kRowsPerThread]) {
    using Threads = typename Fft::Threads;
    constexpr int kSize = Threads::size * kValuesPerThread;
    ThreadValues values;
    FrameScale scales[2];
#pragma unroll
    for (int component = 0; component < 2; ++component) {
        const Index first = min(frame + component, block.sampleCount - 1) * spectrogram.hop;
        float windowed[kValuesPerThread];
        scales[component] = block.isDouble ? loadFrame<Threads>(static_cast<const double*>(block.samples) + first,
                                                                window, spectrogram.scale, windowed)
                                           : loadFrame<Threads>(static_cast<const float*>(block.samples) + first,
                                                                window, spectrogram.scale, windowed);
        if (frame + component >= block.sampleCount) scales[component].magnitude = NAN;
        const bool isFrameMissing = isnan(scales[component].magnitude);
        if (Threads::rank() == 0) isMissing[frame + component] = isFrameMissing;
        const float factor = __fdividef(1, scales[component].magnitude);
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r)
            (component == 0 ? values[r].x : values[r].y) = isFrameMissing ? 0 : windowed[r] * factor;
    }
    fft(values);

    // Bin k of each real frame is separated from FFT outputs k and size - k.
    float2* upperBins = fft.exchange.acquireBuffer();
#pragma unroll
    for (int r = 8; r < kValuesPerThread; ++r) upperBins[Threads::rank() + (r - 8) * Threads::size] = values[r];
    Threads::sync();
    std::uint32_t maxBits[2] = {};
#pragma unroll
    for (int r = 0; r < kRowsPerThread; ++r) {
        const int row = Threads::rank() + r * Threads::size;
        const float2 bin = values[r];
        const float2 mirror = row == 0 || r == 8 ? bin : upperBins[kSize / 2 - row];
        const float2 real{0.5F * (bin.x + mirror.x) + (r == 0 ? scales[0].getDcCorrection(row, kSize) : 0),
                          0.5F * (bin.y + mirror.y) + (r == 0 ? scales[1].getDcCorrection(row, kSize) : 0)};
        const float2 imaginary{0.5F * (bin.y - mirror.y), 0.5F * (bin.x - mirror.x)};
        cells[r] = {real.x * real.x + imaginary.x * imaginary.x, real.y * real.y + imaginary.y * imaginary.y};
        if (row < kDcRowCount || row > kSize / 2) continue;
        maxBits[0] = max(maxBits[0], getMagnitudeBits(cells[r].x));
        maxBits[1] = max(maxBits[1], getMagnitudeBits(cells[r].y));
    }
#pragma unroll
    for (int component = 0; component < 2; ++component) {
        const float magnitude = scales[component].magnitude;
        const auto replacePowers = [&](auto toCell) {
#pragma unroll
            for (float2& cellPair : cells)
                (component == 0 ? cellPair.x : cellPair.y) = toCell(getComponent(cellPair, component));
        };
        if (spectrogram.scale == Spectrogram::Scale::Decibel) {
            const float floor = computeDecibelFloor(reduceMaxMagnitude<Threads>(maxBits[component]));
            replacePowers(
                [&](float power) { return isnan(magnitude) ? 0 : computeDecibelCell(power, floor, magnitude); });
        } else {
            // A silent frame contains only rounding error from the other frame.
            const float gain = magnitude > kMinFrameMagnitude ? magnitude : 0;
            replacePowers([&](float power) { return power * rsqrtf(fmaxf(power, 1e-36F)) * gain; });
        }
    }
}

template <int kSize>
__global__ __launch_bounds__(on_chip::getThreadsPerBlock(kSize),
                             512 / on_chip::getThreadsPerBlock(kSize)) void computeStft(ScoreTile tile,
                                                                                        Spectrogram spectrogram,
                                                                                        CellTile out) {
    using Threads = ThreadGroup<kSize / kValuesPerThread>;
    auto fft = on_chip::makeGroupFft<kSize, Fp32Math, true>(false);
    const Block block = tile.blocks[blockIdx.y];
    float window[kValuesPerThread];
#pragma unroll
    for (int r = 0; r < kValuesPerThread; ++r) {
        const float sine = sinpif(static_cast<float>(Threads::rank() + r * Threads::size) / kSize);
        window[r] = sine * sine;
    }
    bool* isMissing = out.isMissing + Index{blockIdx.y} * out.size;
    const auto first = static_cast<int>(globalThreadIndex() / Threads::size) * 4 * kQuadsPerGroup;
#pragma unroll 1
    for (int frame = first; frame < first + 4 * kQuadsPerGroup; frame += 4) {
        float2 firstPair[kRowsPerThread];
        float2 secondPair[kRowsPerThread];
#pragma unroll 1
        for (int frameOffset = 0; frameOffset < 4; frameOffset += 2) {
#pragma unroll
            for (int r = 0; r < kRowsPerThread; ++r) firstPair[r] = secondPair[r];
            prefetchFrames<Threads>(block, frame + frameOffset + 2, spectrogram);
            computeFramePairCells(fft, block, frame + frameOffset, spectrogram, window, isMissing, secondPair);
        }
#pragma unroll
        for (int r = 0; r < kRowsPerThread; ++r) {
            const int row = Threads::rank() + r * Threads::size;
            if (row < out.firstRow || row >= out.firstRow + out.rowCount) continue;
            *reinterpret_cast<float4*>(out.getQuad(blockIdx.y, frame, row)) = {firstPair[r].x, firstPair[r].y,
                                                                               secondPair[r].x, secondPair[r].y};
        }
    }
}

}  // namespace

void computeCells(Device& device, const ScoreTile& tile, const Spectrogram& spectrogram, const CellTile& cells) {
    using namespace on_chip;
    const auto size = static_cast<int>(spectrogram.window);
    const LaunchConfig launchConfig{dim3(cells.size / (4 * kQuadsPerGroup * getGroupsPerBlock(size)), tile.blockCount),
                                    getThreadsPerBlock(size), getBufferBytes(size)};
    dispatchSize(size, [&](auto constant) {
        constexpr int kSize = std::min(decltype(constant)::value, 4096);
        launchKernel(device, computeStft<kSize>, launchConfig, tile, spectrogram, cells);
    });
}

}  // namespace laglens::cuda
