#pragma once

#include "compute/analyses/pairs/pairs.h"

namespace laglens {

/// An output table with one row per item in `firsts` and one column per item in `seconds`.
struct PairTable {
    Range firsts;
    Range seconds;
    PairLag* cells = nullptr;

    PairLag& at(Index first, Index second) const {
        return cells[(first - firsts.begin) * seconds.size() + second - seconds.begin];
    }
};

/// Fills the cells of a table that the options ask for.
using PairTableFiller = std::function<void(const PairTable&, const Job&)>;

/// Returns the first items that belong to `options.shard`, among `count` items of which item 0 has `length` samples.
/// Every pairing method must use the same range, since shards may run on different back ends.
Range getShardFirstItems(Index count, Index length, const PairsOptions& options);

/// Returns the fraction of the pairs of `firsts` that precede the item `first`.
double getPairFractionBefore(Index first, Range firsts, Index count);

/// The fillers refer to `options` and `backend`.
PairTableFiller makeZeroPaddedPairFiller(std::span<const PairItem> items, const PairsOptions& options,
                                         Backend& backend);
PairTableFiller makeSlidingPairFiller(std::span<const PairItem> items, const PairsOptions& options, Backend& backend);

CorrelationFunctions computeZeroPaddedFunctions(const Samples& first, std::span<const PairItem> seconds,
                                                Range allowedLags, const Job& job);
CorrelationFunctions computeSlidingFunctions(const Samples& first, std::span<const PairItem> seconds, Range allowedLags,
                                             const Job& job);

inline Range getAllowedLags(const PairsOptions& options) {
    const Index maxLag = std::min(options.maxLag.value_or(kUnboundedRange.end), kUnboundedRange.end);
    return {-maxLag, maxLag + 1};
}

/// A pair with a flat item scores 0 throughout, and its lag means nothing.
inline bool hasLag(const PairLag& lag) { return !std::isnan(lag.score) && lag.score != 0; }

}  // namespace laglens
