#pragma once

// The unscaled inverse DFT of size 4096 in float16 on tensor cores, for upper bounds. With k = k0 + 16 k1 + 256 k2 and
// n = n0 + 16 n1 + 256 n2, it is three products with 16 x 16 matrices, which sum over k2, k1 and k0. Each warp takes
// two values of k0 through the first two products in registers, and two values of n1 through the third.
//
// As in Fp16Math, a float holds two float16 values. Here they are neighbours in the same transform.

#include "compute/backend/cuda/fft/correlate_on_chip.cuh"

namespace laglens::cuda {

class TensorFft {
    using Math = Fp16Math;
    using ComplexOps = ComplexMath<Math>;

public:
    static constexpr int kSize = 4096;
    static constexpr int kThreads = kSize / kValuesPerThread;
    static constexpr int kWordCount = kValuesPerThread / 2;
    static constexpr int kWordsPerRun = kWordCount / 2;
    using Threads = ThreadGroup<kThreads>;

    /// One thread's inputs or outputs: see getInputIndex and getOutputIndex.
    using Words = float2[kWordCount];

    /// The stored form of Words. Consecutive threads have consecutive elements.
    static constexpr int kVectorsPerSpectrum = kWordCount / 2 * kThreads;

    /// A thread's part of a complex 16 x 16 matrix, as the left operand of the instruction mma.
    using Matrix = float2[4];

    struct Constants {
        Matrix dft;
        Matrix twiddledDfts[2];
        Words twiddles;
    };
    static constexpr int kConstantVectorCount = sizeof(Constants) / sizeof(float4) * kThreads;

    /// Older cards may lack tensor cores.
    static bool isSupported(const Device& device, int size) {
        return size == kSize && device.computeCapability() >= 80;
    }

    /// The index of the first value of input `word`. That of the second is kInputStride higher.
    static constexpr int kInputStride = 256;
    __device__ static int getInputIndex(int word) {
        return getTile(word) + 16 * (word / 2 % 2 * 8 + getRow()) + 256 * (word % 2 * 8 + getColumn());
    }

    /// The index of the first value of output `word`. The outputs are two runs of 8 consecutive values.
    __device__ static int getOutputIndex(int word) {
        const int n0 = getColumn() / 4 * 8 + word % kWordsPerRun * 2;
        const int n1 = threadIdx.x / kWarpSize * 2 + Warp::lane() % 2;
        return n0 + 16 * n1 + 256 * (word / kWordsPerRun * 8 + getRow());
    }

    /// Called by a block of kThreads threads.
    __device__ static void storeConstants(float4* stored) {
        const auto getRoots = [](int exponent, int exponentStep) {
            float2 roots[2];
            for (int i = 0; i < 2; ++i)
                sincospif((exponent + i * exponentStep) % kSize * (2.0F / kSize), &roots[i].y, &roots[i].x);
            return float2{Math::fromFloat(roots[0].x, roots[1].x), Math::fromFloat(roots[0].y, roots[1].y)};
        };
        Constants constants;
        for (int word = 0; word < kWordCount; ++word) {
            const int row = getRow() + word % 2 * 8;
            const int column = getColumn() + word / 2 % 2 * 8;
            constants.dft[word % 4] = getRoots(256 * row * column, 256 * row);
            constants.twiddles[word] = getRoots(row * (16 * column + getTile(word)), 16 * row);
            // The rows of the second product are permuted, so that each warp of the third has consecutive outputs.
            const int n1 = 2 * getRow() + word % 2;
            constants.twiddledDfts[word / 4][word % 4] = getRoots(n1 * (256 * column + 16 * getTile(word)), 256 * n1);
        }
        store(constants.dft, stored);
        store(constants.twiddledDfts[0], stored + 2 * kThreads);
        store(constants.twiddledDfts[1], stored + 4 * kThreads);
        store(constants.twiddles, stored + 6 * kThreads);
    }

    __device__ __forceinline__ explicit TensorFft(const float4* storedConstants) {
        load(storedConstants, m_constants.dft);
        load(storedConstants + 2 * kThreads, m_constants.twiddledDfts[0]);
        load(storedConstants + 4 * kThreads, m_constants.twiddledDfts[1]);
        load(storedConstants + 6 * kThreads, m_constants.twiddles);
    }

    template <int kCount>
    __device__ __forceinline__ static void store(const float2 (&words)[kCount], float4* stored) {
#pragma unroll
        for (int i = 0; i < kCount; i += 2)
            stored[i / 2 * kThreads + threadIdx.x] = {words[i].x, words[i].y, words[i + 1].x, words[i + 1].y};
    }

    template <int kCount>
    __device__ __forceinline__ static void load(const float4* stored, float2 (&words)[kCount]) {
#pragma unroll
        for (int i = 0; i < kCount; i += 2) {
            const float4 vector = __ldg(stored + i / 2 * kThreads + threadIdx.x);
            words[i] = {vector.x, vector.y};
            words[i + 1] = {vector.z, vector.w};
        }
    }

    /// Runs the first two products on `inputs`, and leaves the result in shared memory for `finish`.
    __device__ __forceinline__ void start(const Words& inputs) {
        float4* buffer = acquireBuffer();
#pragma unroll
        for (int tile = 0; tile < 2; ++tile) {
            float2 first[2][2];
            float2 second[2][2];
#pragma unroll
            for (int half = 0; half < 2; ++half) {
                const int word = 4 * tile + 2 * half;
                multiplyMatrix(m_constants.dft, inputs[word], inputs[word + 1], first[half]);
#pragma unroll
                for (int i = 0; i < 2; ++i)
                    first[half][i] = ComplexOps::multiply(first[half][i], m_constants.twiddles[word + i]);
            }
            // As a right operand, a product is transposed.
#pragma unroll
            for (int half = 0; half < 2; ++half)
                multiplyMatrix(m_constants.twiddledDfts[tile], first[0][half], first[1][half], second[half]);
            float4* row = buffer + getTile(4 * tile) * kRowStride + Warp::lane();
            row[0] = {second[0][0].x, second[0][1].x, second[1][0].x, second[1][1].x};
            row[16 * kRowStride] = {second[0][0].y, second[0][1].y, second[1][0].y, second[1][1].y};
        }
    }

    __device__ __forceinline__ void finish(Words& outputs) const {
        __syncthreads();
        const float4* rows = getBuffer() + Warp::lane() * kRowStride + threadIdx.x / kWarpSize * kWordsPerRun;
#pragma unroll
        for (int word = 0; word < kWordsPerRun; ++word) {
            unsigned bits[4];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                         : "r"(static_cast<unsigned>(__cvta_generic_to_shared(rows + word)))
                         : "memory");
            float2 product[2];
            multiplyMatrix(m_constants.dft, {__uint_as_float(bits[0]), __uint_as_float(bits[2])},
                           {__uint_as_float(bits[1]), __uint_as_float(bits[3])}, product);
            outputs[word] = product[0];
            outputs[word + kWordsPerRun] = product[1];
        }
    }

    /// Redistributes values from the order of the outputs to that of the inputs.
    __device__ __forceinline__ void reorderAsInputs(Words& words) {
        auto* buffer = reinterpret_cast<float2*>(acquireBuffer());
        // The swizzle avoids bank conflicts when reading.
        const auto getPair = [&](int index) -> float2& {
            return buffer[index >> 1 ^ (index >> 5 & 1) ^ (index >> 8 & 6)];
        };
#pragma unroll
        for (int word = 0; word < kWordCount; ++word) getPair(getOutputIndex(word)) = words[word];
        __syncthreads();
#pragma unroll
        for (int word = 0; word < 4; ++word) {
            const float2 low = getPair(getInputIndex(word));
            const float2 high = getPair(getInputIndex(word) + kInputStride);
            const auto select = [](float first, float second, unsigned selector) {
                return __uint_as_float(__byte_perm(__float_as_uint(first), __float_as_uint(second), selector));
            };
            words[word] = {select(low.x, high.x, 0x5410), select(low.y, high.y, 0x5410)};
            words[word + 4] = {select(low.x, high.x, 0x7632), select(low.y, high.y, 0x7632)};
        }
    }

private:
    /// In float4. One row holds one component for one value of k0.
    static constexpr int kRowStride = kWarpSize + 1;
    static constexpr int kBufferLength = 32 * kRowStride;

    /// Returns k0 for an input word.
    __device__ static int getTile(int word) { return threadIdx.x / kWarpSize * 2 + word / 4; }

    /// The first row and the first column that this thread holds of a left operand or a product.
    __device__ static int getRow() { return Warp::lane() / 4; }
    __device__ static int getColumn() { return Warp::lane() % 4 * 2; }

    /// Two buffers alternate, so that one barrier per exchange suffices.
    __device__ float4* getBuffer() const {
        __shared__ float4 buffers[2 * kBufferLength];
        return buffers + m_bufferOffset;
    }
    __device__ float4* acquireBuffer() {
        m_bufferOffset ^= kBufferLength;
        return getBuffer();
    }

    /// Unlike Math::negate, it does not occupy the floating-point units.
    __device__ static float flipSigns(float values) { return __uint_as_float(__float_as_uint(values) ^ 0x80008000U); }

    /// Adds the product of a real 16 x 16 and a real 16 x 8 matrix to `sums`.
    __device__ __forceinline__ static void addProduct(const float (&left)[4], float top, float bottom,
                                                      float (&sums)[2]) {
        unsigned bits[] = {__float_as_uint(sums[0]), __float_as_uint(sums[1])};
#if __CUDA_ARCH__ >= 800
        asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
            : "+r"(bits[0]), "+r"(bits[1])
            : "r"(__float_as_uint(left[0])), "r"(__float_as_uint(left[1])), "r"(__float_as_uint(left[2])),
              "r"(__float_as_uint(left[3])), "r"(__float_as_uint(top)), "r"(__float_as_uint(bottom)));
#else
        // A newer card may run this code too, if the module holds only its PTX.
        for (int half = 0; half < 2; ++half) {
            asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%0, %1};"
                : "+r"(bits[0]), "+r"(bits[1])
                : "r"(__float_as_uint(left[2 * half])), "r"(__float_as_uint(left[2 * half + 1])),
                  "r"(__float_as_uint(half == 0 ? top : bottom)));
        }
#endif
        sums[0] = __uint_as_float(bits[0]);
        sums[1] = __uint_as_float(bits[1]);
    }

    /// `top` and `bottom` are this thread's words of the first and the last 8 rows of the right operand.
    __device__ __forceinline__ static void multiplyMatrix(const Matrix& left, float2 top, float2 bottom,
                                                          float2 (&product)[2]) {
        const float leftReal[] = {left[0].x, left[1].x, left[2].x, left[3].x};
        const float leftImaginary[] = {left[0].y, left[1].y, left[2].y, left[3].y};
        float real[2] = {};
        float imaginary[2] = {};
        addProduct(leftReal, top.x, bottom.x, real);
        addProduct(leftReal, top.y, bottom.y, imaginary);
        addProduct(leftImaginary, flipSigns(top.y), flipSigns(bottom.y), real);
        addProduct(leftImaginary, top.x, bottom.x, imaginary);
        product[0] = {real[0], imaginary[0]};
        product[1] = {real[1], imaginary[1]};
    }

    Constants m_constants;
    int m_bufferOffset = 0;
};

}  // namespace laglens::cuda
