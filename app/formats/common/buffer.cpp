#include "app/formats/common/buffer.h"

#include <tbb/parallel_for.h>

#include <atomic>

#include "compute/core/error.h"
#include "compute/core/memory.h"

namespace laglens::formats {

void requireMemory(double bytes) {
    if (fitsInMemory(bytes)) return;
    throw Error("needs " + formatGigabytes(bytes) +
                ", which is over half of this machine's memory; split it into shorter files");
}

std::shared_ptr<void> allocateBytes(Index bytes) {
    requireMemory(bytes);
    return allocateLarge(bytes);
}

void runInParallel(Index count, const std::function<void(Index)>& work) {
    // A small file is read before the thread pool would have started.
    if (count == 1) return work(0);
    tbb::parallel_for(Index{0}, count, work);
}

template <class Value>
std::optional<Samples> tryFillSamples(Index count, Index batchCount, const std::function<bool(Index, Value*)>& fill) {
    const auto memory = allocateBytes(count * sizeof(Value));
    auto* values = static_cast<Value*>(memory.get());
    std::atomic<bool> succeeded = true;
    runInParallel(batchCount, [&](Index batch) {
        if (succeeded && !fill(batch, values)) succeeded = false;
    });
    if (!succeeded) return std::nullopt;
    return Samples(std::span<const Value>(values, count), memory);
}

template std::optional<Samples> tryFillSamples(Index, Index, const std::function<bool(Index, float*)>&);
template std::optional<Samples> tryFillSamples(Index, Index, const std::function<bool(Index, double*)>&);

}  // namespace laglens::formats
