#include "compute/data/samples.h"

#include <tbb/parallel_for.h>

#include <cstddef>

#include "compute/core/memory.h"

namespace laglens {
namespace {

template <class Value>
Samples makeOwningSamples(std::vector<Value> values) {
    auto owner = std::make_shared<const std::vector<Value>>(std::move(values));
    return {std::span<const Value>(*owner), owner};
}

template <class Value>
Samples copyToNarrowestType(std::span<const Value> values) {
    int changed = 0;
    for (const Value value : values) {
        const double wide = value;
        changed |= static_cast<int>(static_cast<float>(wide) != wide) & static_cast<int>(!__builtin_isnan(wide));
    }
    if (changed != 0) return Samples(std::vector<double>(values.begin(), values.end()));
    return Samples(std::vector<float>(values.begin(), values.end()));
}

template <class Value>
Samples concatenateAs(std::span<const Samples> parts) {
    std::vector<Index> offsets{0};
    for (const Samples& part : parts) offsets.push_back(offsets.back() + part.size());
    const std::shared_ptr<Value[]> buffer = allocateLargeArray<Value>(offsets.back());
    tbb::parallel_for(std::size_t{0}, parts.size(), [&](std::size_t part) {
        parts[part].visit([&](auto values) { std::copy(values.begin(), values.end(), buffer.get() + offsets[part]); });
    });
    return {std::span<const Value>(buffer.get(), offsets.back()), buffer};
}

}  // namespace

Samples::Samples(std::vector<float> values) : Samples(makeOwningSamples(std::move(values))) {}

Samples::Samples(std::vector<double> values) : Samples(makeOwningSamples(std::move(values))) {}

Samples::Samples(std::span<const float> values, std::shared_ptr<const void> owner)
    : m_owner(std::move(owner)), m_data(values.data()), m_size(std::ssize(values)) {}

Samples::Samples(std::span<const double> values, std::shared_ptr<const void> owner)
    : m_owner(std::move(owner)), m_data(values.data()), m_size(std::ssize(values)), m_isDouble(true) {}

Samples Samples::copyLossless(std::span<const double> values) { return copyToNarrowestType(values); }

Samples Samples::copyLossless(std::span<const std::int32_t> values) { return copyToNarrowestType(values); }

Samples Samples::concatenate(std::span<const Samples> parts) {
    if (parts.empty()) return {};
    Samples result = parts.front();
    bool consecutive = true;
    bool anyDouble = result.m_isDouble;
    for (const Samples& part : parts.subspan(1)) {
        consecutive =
            consecutive && part.m_owner == result.m_owner && part.m_isDouble == result.m_isDouble &&
            part.m_data == static_cast<const std::byte*>(result.m_data) + result.m_size * result.bytesPerSample();
        anyDouble = anyDouble || part.m_isDouble;
        result.m_size += part.m_size;
    }
    if (consecutive) return result;
    return anyDouble ? concatenateAs<double>(parts) : concatenateAs<float>(parts);
}

Samples Samples::slice(Range range) const {
    range = range.intersection({0, m_size});
    if (range.empty()) return {};
    return visit([&](auto values) { return Samples(values.subspan(range.begin, range.size()), m_owner); });
}

std::vector<double> Samples::toDoubles() const {
    return visit([](auto values) { return std::vector<double>(values.begin(), values.end()); });
}

Samples copySamples(const Samples& samples) {
    return samples.visit([](auto values) { return Samples(std::vector(values.begin(), values.end())); });
}

}  // namespace laglens
