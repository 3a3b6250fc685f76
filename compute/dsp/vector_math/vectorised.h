#pragma once

#include "compute/dsp/vector_math/target_clones.h"

namespace laglens {

/// The ThreadGroup of computeStandardiser for a single CPU thread.
struct SingleThread {
    template <class Term>
    [[gnu::always_inline]] double sum(int count, Term term) const {
        // Several accumulator vectors, to shorten the dependency chain of the additions.
        constexpr int kAccumulatorCount = 32;
        double partialSums[kAccumulatorCount] = {};
        int first = 0;
        for (; first + kAccumulatorCount <= count; first += kAccumulatorCount) {
#pragma omp simd
            for (int i = 0; i < kAccumulatorCount; ++i) partialSums[i] += term(first + i);
        }
        double total = 0;
#pragma omp simd reduction(+ : total)
        for (int i = first; i < count; ++i) total += term(i);
        for (int i = 0; i < 8; ++i)
            partialSums[i] = (partialSums[i] + partialSums[8 + i]) + (partialSums[16 + i] + partialSums[24 + i]);
        total += ((partialSums[0] + partialSums[4]) + (partialSums[2] + partialSums[6])) +
                 ((partialSums[1] + partialSums[5]) + (partialSums[3] + partialSums[7]));
        return total;
    }

    template <class Term>
    [[gnu::always_inline]] double maximum(int count, Term term) const {
        double maxTerm = 0;
#pragma omp simd reduction(max : maxTerm)
        for (int i = 0; i < count; ++i) maxTerm = term(i) > maxTerm ? term(i) : maxTerm;
        return maxTerm;
    }
};

}  // namespace laglens
