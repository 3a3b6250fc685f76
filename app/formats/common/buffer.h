#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "compute/data/samples.h"

namespace laglens::formats {

/// Throws Error unless fitsInMemory(bytes).
void requireMemory(double bytes);

/// Calls requireMemory, then allocateLarge.
std::shared_ptr<void> allocateBytes(Index bytes);

/// Calls `work` with every index below `count`, in parallel.
void runInParallel(Index count, const std::function<void(Index)>& work);

/// The number of samples that one parallel task decodes.
inline constexpr Index kSamplesPerBatch = Index{1} << 18;

/// Allocates `count` samples and calls `fill(batch, buffer)` for each batch in parallel. Returns nullopt as soon as a
/// call returns false.
template <class Value>
std::optional<Samples> tryFillSamples(Index count, Index batchCount, const std::function<bool(Index, Value*)>& fill);

/// Returns float32 samples if `fill` reports an exact conversion for every batch, else float64.
template <class Fill>
Samples fillSamplesLosslessly(Index count, Index batchCount, const Fill& fill) {
    if (const auto narrow = tryFillSamples<float>(count, batchCount, std::cref(fill))) return *narrow;
    return tryFillSamples<double>(count, batchCount, std::cref(fill)).value_or(Samples());
}

/// Stores `getValue(0)` to `getValue(count - 1)` in `out`. Returns false if a conversion was inexact.
template <class Value, class Function>
bool storeAndCheckLossless(Value* out, Index count, const Function& getValue) {
    int isInexact = 0;
    for (Index index = 0; index < count; ++index) {
        const auto original = getValue(index);
        const auto stored = static_cast<Value>(original);
        out[index] = stored;
        if constexpr (sizeof(Value) == sizeof(float) && sizeof(original) > 2 &&
                      !std::is_same_v<decltype(original), const float>) {
            const auto exact = static_cast<double>(original);
            isInexact |= static_cast<int>(stored < exact) | static_cast<int>(stored > exact);
        }
    }
    return isInexact == 0;
}

}  // namespace laglens::formats
