#pragma once

// The unscaled inverse DFT in registers and shared memory, which all FFT correlations on the GPU use as Correlator does
// on the CPU. It is a Stockham FFT with radix-16 passes and an optional second pass of a smaller radix.

#include "compute/backend/cuda/fft/arithmetic.cuh"
#include "compute/backend/cuda/runtime/thread_group.cuh"

namespace laglens::cuda {

inline constexpr int kValuesPerThread = 16;

/// One thread's elements of a row: indices rank, rank + group size, rank + 2 * group size and so on.
using ThreadValues = float2[kValuesPerThread];

/// Two padding elements after every 16 let a thread access 16 consecutive values with vector loads and no bank
/// conflicts.
__device__ __forceinline__ int getPaddedIndex(int index) { return index + 2 * (index >> 4); }

/// Shared memory through which threads exchange values. With double buffering, one barrier per exchange suffices.
template <class Threads>
class ExchangeBuffer {
public:
    static constexpr int kBufferLength = Threads::size * (kValuesPerThread + 2);

    __device__ ExchangeBuffer(float2* buffers, bool hasTwoBuffers)
        : m_buffers(buffers), m_toggleOffset(hasTwoBuffers ? kBufferLength : 0) {}

    /// Returns a buffer that no thread still reads. Write to it, synchronise the group, then read.
    __device__ __forceinline__ float2* acquireBuffer() {
        if (m_toggleOffset == 0) Threads::sync();
        m_offset ^= m_toggleOffset;
        return m_buffers + m_offset;
    }

private:
    float2* m_buffers;
    int m_toggleOffset;
    int m_offset = 0;
};

/// `kSavesRegisters` frees eight registers for the caller at the cost of 2% more arithmetic.
template <int kSize, class Math, bool kSavesRegisters>
class OnChipFft {
    using ComplexOps = ComplexMath<Math>;

public:
    using Threads = ThreadGroup<kSize / kValuesPerThread>;
    static constexpr int kThreads = Threads::size;

    /// All threads of the block must construct it together.
    __device__ OnChipFft(float2* buffers, bool hasTwoBuffers) : exchange(buffers, hasTwoBuffers) {
#pragma unroll
        for (int index = 0; index < kTwiddleCount; ++index)
            m_lastPassTwiddles[index] = computeTwiddle(index, Threads::rank(), kThreads);
        for (int i = threadIdx.x; i < kTwiddleCount * kTablePhases; i += blockDim.x) {
            const int phase = i / kTwiddleCount;
            getTwiddleTable()[getTableIndex(i % kTwiddleCount, phase)] =
                phase < 16 ? computeTwiddle(i % kTwiddleCount, phase, 16)
                           : computeTwiddle(i % kTwiddleCount, phase - 16, 32);
        }
        __syncthreads();
    }

    __device__ __forceinline__ void operator()(ThreadValues& values) {
#pragma unroll
        for (int r = 0; r < 8; ++r) ComplexOps::applyButterfly(values[r], values[r + 8]);
        runRemainingPasses(values);
    }

    /// Computes the FFT of `resident` * `streamed`. `streamed` has the layout that store() writes.
    __device__ __forceinline__ void computeProductFft(const ThreadValues& resident, const float2* streamed,
                                                      ThreadValues& values) {
        const float4* threadData = reinterpret_cast<const float4*>(streamed) + Threads::rank();
#pragma unroll
        for (int r = 0; r < 8; ++r) {
            const float4 pair = __ldg(threadData + r * kThreads);
            values[r] = ComplexOps::multiply(resident[r], {pair.x, pair.y});
            values[r + 8] = resident[r + 8];
            ComplexOps::applyButterfly(values[r], values[r + 8], {pair.z, pair.w});
        }
        runRemainingPasses(values);
    }

    __device__ __forceinline__ static void store(const ThreadValues& values, float2* streamed) {
        float4* threadData = reinterpret_cast<float4*>(streamed) + Threads::rank();
#pragma unroll
        for (int r = 0; r < 8; ++r)
            threadData[r * kThreads] = {values[r].x, values[r].y, values[r + 8].x, values[r + 8].y};
    }

    /// Returns where store() writes the value of index `index`.
    __device__ static int getStoredIndex(int index) { return index % (kSize / 2) * 2 + index / (kSize / 2); }

    __device__ __forceinline__ static void load(const float2* stored, ThreadValues& values) {
#pragma unroll
        for (int r = 0; r < 8; ++r) {
            const float4 pair = reinterpret_cast<const float4*>(stored)[Threads::rank() + r * kThreads];
            values[r] = {pair.x, pair.y};
            values[r + 8] = {pair.z, pair.w};
        }
    }

    ExchangeBuffer<Threads> exchange;

private:
    /// A radix-16 butterfly with its twiddles is four levels of radix 2, which need 1, 1, 2 and 4 factors.
    static constexpr int kTwiddleCount = 8;
    static constexpr float kCosine = 0.9238795325112867F;  ///< cos(2 pi / 16).
    static constexpr float kSine = 0.3826834323650898F;
    static constexpr float kSqrtHalf = 0.7071067811865476F;
    static constexpr int kSecondRadix = kSize == 8192 ? 2 : kSize / 256;
    static constexpr int kTablePhases = kSize == 256 ? 0 : (kSize == 8192 ? 48 : 16);

    /// Returns twiddle factor `index` of the butterfly at `phase` in a sub-FFT of `completedLength`, the product of the
    /// earlier radices.
    __device__ static float2 computeTwiddle(int index, int phase, int completedLength) {
        const int level = index == 0 ? 2 : (index == 1 ? 4 : (index < 4 ? 8 : 16));
        const int step = index == 0 ? 0 : index - level / 4;
        float2 factor;
        sincospif(2 * (static_cast<float>(phase) / completedLength + step) / level, &factor.y, &factor.x);
        return ComplexOps::fromFloat(factor);
    }

    __device__ static float2* getTwiddleTable() {
        __shared__ __align__(16) float2 factors[kTwiddleCount * kTablePhases + 1];
        return factors;
    }
    __device__ static int getTableIndex(int index, int phase) {
        return (index / 2 * kTablePhases + phase) * 2 + index % 2;
    }

    __device__ static constexpr int reverseBits(int index, int radix) {
        return ((index & 1) << 3 | (index & 2) << 1 | (index & 4) >> 1 | (index & 8) >> 3) / (16 / radix);
    }

    /// Runs the levels from kFirstLevel on of each of the thread's 16 / kRadix butterflies. `radix2Butterfly(a, b,
    /// index, isRotated)` applies twiddle factor `index`, multiplied by i if `isRotated`.
    template <int kRadix, int kFirstLevel, class Butterfly>
    __device__ __forceinline__ static void applyButterflies(ThreadValues& values, Butterfly radix2Butterfly) {
        constexpr int kCount = kValuesPerThread / kRadix;
#pragma unroll
        for (int q = 0; q < kCount; ++q) {
            float2 threadData[kRadix];
#pragma unroll
            for (int r = 0; r < kRadix; ++r) threadData[reverseBits(r, kRadix)] = values[q + r * kCount];
#pragma unroll
            for (int shift = 1; shift <= 4; ++shift) {
                const int level = 1 << shift;
                if (level < kFirstLevel || level > kRadix) continue;
                const int quarter = level < 4 ? 1 : level / 4;
#pragma unroll
                for (int pair = 0; pair < kRadix / 2; ++pair) {
                    const int step = pair % (level / 2);
                    const int first = pair / (level / 2) * level + step;
                    radix2Butterfly(threadData[first], threadData[first + level / 2], level / 4 + step % quarter,
                                    step >= quarter);
                }
            }
#pragma unroll
            for (int r = 0; r < kRadix; ++r) values[q + r * kCount] = threadData[r];
        }
    }

    template <int kRadix>
    __device__ __forceinline__ static void applyTwiddledButterflies(ThreadValues& values,
                                                                    const float2 (&factors)[kTwiddleCount]) {
        applyButterflies<kRadix, 2>(values, [&](float2& a, float2& b, int index, bool isRotated) {
            ComplexOps::applyButterfly(a, b, isRotated ? ComplexOps::multiplyByI(factors[index]) : factors[index]);
        });
    }

    /// The first pass, whose first level is done, has only constant factors.
    __device__ __forceinline__ void runFirstPass(ThreadValues& values) {
        applyButterflies<16, 4>(values, [](float2& a, float2& b, int index, bool isRotated) {
            if (isRotated) b = ComplexOps::multiplyByI(b);
            if (index == 3 || index == 6)
                return ComplexOps::applyButterfly(a, b, ComplexOps::fromFloat({kSqrtHalf, kSqrtHalf}));
            if (index == 5) return ComplexOps::applyButterfly(a, b, ComplexOps::fromFloat({kCosine, kSine}));
            if (index == 7) return ComplexOps::applyButterfly(a, b, ComplexOps::fromFloat({kSine, kCosine}));
            ComplexOps::applyButterfly(a, b);
        });
        float2* buffer = exchange.acquireBuffer();
        float4* threadData = reinterpret_cast<float4*>(buffer + Threads::rank() * (kValuesPerThread + 2));
#pragma unroll
        for (int r = 0; r < 8; ++r)
            threadData[r] = {values[2 * r].x, values[2 * r].y, values[2 * r + 1].x, values[2 * r + 1].y};
        Threads::sync();
        const float2* first = buffer + getPaddedIndex(Threads::rank());
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r) values[r] = first[r * (kThreads + kThreads / 8)];
    }

    template <int kRadix, int kCompletedLength>
    __device__ __forceinline__ void runMiddlePass(ThreadValues& values) {
        const int phase = Threads::rank() % kCompletedLength;
        float2 factors[kTwiddleCount];
#pragma unroll
        for (int index = 0; index < (kRadix + 3) / 4 * 2; index += 2) {
            const float4 pair = *reinterpret_cast<const float4*>(
                &getTwiddleTable()[getTableIndex(index, kCompletedLength - 16 + phase)]);
            factors[index] = {pair.x, pair.y};
            factors[index + 1] = {pair.z, pair.w};
        }
        applyTwiddledButterflies<kRadix>(values, factors);
        constexpr int kCount = kValuesPerThread / kRadix;
        float2* buffer = exchange.acquireBuffer();
        float2* threadData = buffer + (Threads::rank() - phase) * kRadix + phase;
#pragma unroll
        for (int i = 0; i < kValuesPerThread; ++i)
            threadData[i % kCount * kThreads * kRadix + i / kCount * kCompletedLength] = values[i];
        Threads::sync();
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r) values[r] = buffer[Threads::rank() + r * kThreads];
    }

    __device__ __forceinline__ void runRemainingPasses(ThreadValues& values) {
        runFirstPass(values);
        if constexpr (kSecondRadix > 1) runMiddlePass<kSecondRadix, 16>(values);
        if constexpr (kSize == 8192) runMiddlePass<16, 32>(values);
        if constexpr (kSavesRegisters) {
            // Half of the twiddle factors are recomputed on each call. The empty asm statement prevents hoisting them.
            float2 eighth = m_lastPassTwiddles[2];
            float2 sixteenth = m_lastPassTwiddles[4];
            asm volatile("" : "+f"(eighth.x), "+f"(eighth.y), "+f"(sixteenth.x), "+f"(sixteenth.y));
            applyTwiddledButterflies<16>(
                values, {m_lastPassTwiddles[0], m_lastPassTwiddles[1], eighth,
                         ComplexOps::multiply(eighth, ComplexOps::fromFloat({kSqrtHalf, kSqrtHalf})), sixteenth,
                         ComplexOps::multiply(sixteenth, ComplexOps::fromFloat({kCosine, kSine})),
                         ComplexOps::multiply(sixteenth, ComplexOps::fromFloat({kSqrtHalf, kSqrtHalf})),
                         ComplexOps::multiply(sixteenth, ComplexOps::fromFloat({kSine, kCosine}))});
        } else {
            applyTwiddledButterflies<16>(values, m_lastPassTwiddles);
        }
    }

    float2 m_lastPassTwiddles[kTwiddleCount];
};

}  // namespace laglens::cuda
