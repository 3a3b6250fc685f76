#pragma once

#include <functional>

#include "compute/backend/fft_error_guard.h"
#include "compute/data/samples.h"
#include "compute/dsp/vector_math/aligned_buffer.h"

namespace laglens::cpu {

/// A block's RunningSums as a structure of arrays, for SIMD loads.
struct BlockSums {
    explicit BlockSums(int size)
        : sum(size + 1), sumOfSquares(size + 1), changeCounts(size + 1), missingCounts(size + 1) {
        set(0, {});
    }

    [[gnu::always_inline]] void set(int count, const RunningSums& total) const {
        sum[count] = total.sum;
        sumOfSquares[count] = total.sumOfSquares;
        changeCounts[count] = total.changeCount;
        missingCounts[count] = total.missingCount;
    }

    AlignedBuffer<double> sum;
    AlignedBuffer<double> sumOfSquares;
    AlignedBuffer<int> changeCounts;
    AlignedBuffer<int> missingCounts;
    bool hasOnlyRegularWindows = false;  ///< No window is constant or has missing samples; both counts are unset.
};

/// The result of computeWindowWeight at each position of a block, for one kernel shape.
struct WindowWeights {
    explicit WindowWeights(int size) : values(size) {}

    void computeWeights(const KernelBank& bank, const BankKernel& kernel, const Block& block, const BlockSums& sums,
                        const BlockScale& scale);

    /// Recomputes the ill-conditioned scores as direct dot products with the samples that `getWindow` returns.
    void recomputeInFloat64(const KernelBank& bank, const BankKernel& kernel,
                            const std::function<Samples(int)>& getWindow, float* scores) const;

    AlignedBuffer<float> values;
    float maxWeight = 0;
    IllConditionedRange illConditioned;
};

}  // namespace laglens::cpu
