#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

namespace laglens {

/// A sample position, lag or count. Signed because lags go negative; 64 bits because cell counts outgrow 32.
using Index = std::int64_t;

/// Nanoseconds since 1970-01-01 UTC, without leap seconds. Spans the years 1678 to 2262.
using UtcTime = std::chrono::sys_time<std::chrono::nanoseconds>;

/// The indices from `begin` up to, and without, `end`.
struct Range {
    Index begin = 0;
    Index end = 0;

    constexpr Index size() const { return std::max<Index>(end - begin, 0); }
    constexpr bool empty() const { return end <= begin; }
    constexpr bool contains(Index index) const { return begin <= index && index < end; }
    constexpr Range intersection(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
    constexpr Range movedBy(Index shift) const { return {begin + shift, end + shift}; }
    bool operator==(const Range&) const = default;
};

/// Every position that a trace can have, with headroom to add lengths to either end without overflow.
inline constexpr Range kUnboundedRange{-(Index{1} << 61), Index{1} << 61};

/// The same indices as sorted, non-empty ranges that neither overlap nor touch.
std::vector<Range> mergeRanges(std::vector<Range> ranges);

/// The parts of sorted ranges that lie in `within`, counted from `origin`.
std::vector<Range> cropRanges(std::span<const Range> ranges, Range within, Index origin);

/// Returns whether one of the sorted `ranges` contains all of `part`.
bool anyRangeContains(std::span<const Range> ranges, Range part);

constexpr Index divideRoundingUp(Index count, Index unit) { return (count + unit - 1) / unit; }

enum class Score { Pearson, Dot };
enum class Polarity { Both, Positive, Negative };
enum class Refine { Parabola, None };

}  // namespace laglens
