#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "compute/core/memory.h"

namespace laglens {

/// Stable LSD radix sort of the contiguous `values` by the integer `getKey(value)`. For millions of peaks it takes a
/// fifth of the time of a comparison sort.
template <class Values, class GetKey>
void radixSort(Values& values, GetKey getKey) {
    using Value = std::ranges::range_value_t<Values>;
    constexpr std::size_t kMinRadixSortSize = 400;
    constexpr int kMaxDigitBits = 12;
    if (std::ranges::is_sorted(values, {}, getKey)) return;
    if (values.size() < kMinRadixSortSize) return void(std::ranges::stable_sort(values, {}, getKey));
    Index minKey = getKey(values.front());
    Index maxKey = minKey;
    for (const Value& value : values) {
        minKey = std::min<Index>(minKey, getKey(value));
        maxKey = std::max<Index>(maxKey, getKey(value));
    }
    const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(maxKey - minKey)));
    const auto width = static_cast<int>(divideRoundingUp(bits, divideRoundingUp(bits, kMaxDigitBits)));
    const std::shared_ptr<void> scratch = getThreadScratch(values.size() * sizeof(Value));
    std::span<Value> from(values);
    std::span to(static_cast<Value*>(scratch.get()), values.size());
    std::vector<std::size_t> starts;
    for (int shift = 0; shift < bits; shift += width, std::swap(from, to)) {
        const auto getDigit = [=](const Value& value) {
            return (getKey(value) - minKey) >> shift & ((1 << width) - 1);
        };
        starts.assign(1 << width, 0);
        for (const Value& value : from) ++starts[getDigit(value)];
        std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
        for (const Value& value : from) std::construct_at(&to[starts[getDigit(value)]++], value);
    }
    if (from.data() != values.data()) std::ranges::copy(from, values.begin());
}

}  // namespace laglens
