#pragma once

#include "compute/analyses/pairs/pairs.h"
#include "compute/correlation/clustering.h"

// Results derived from the best lags of all pairs: families, relative arrival times and closure errors.
namespace laglens {

struct PairRow {
    std::int32_t first = 0;
    std::int32_t second = 0;
    PairLag lag;
};

/// A matrix view of every pair i < j of `count` items, whose rows are ordered by first and then second item.
struct AllPairs {
    std::span<const PairRow> rows;
    Index count = 0;

    /// Requires first < second.
    Index getRowIndex(Index first, Index second) const {
        return first * count - first * (first + 1) / 2 + second - first - 1;
    }

    /// Accepts the items in either order. An item has lag 0 and score 1 with itself.
    PairLag at(Index first, Index second) const;
};

/// Returns the dendrogram of the items by their best-lag scores.
std::vector<Merge> buildFamilyTree(const AllPairs& pairs, Linkage linkage);

struct FamilyMember {
    Index family = 0;  ///< The lowest item index in the family.
    Index size = 1;
    Index centre = 0;  ///< The medoid, to which the other members are aligned.
};

/// Returns each item's cluster when the dendrogram is cut at `maxDistance`.
std::vector<FamilyMember> assignFamilies(const AllPairs& pairs, const std::vector<Merge>& tree, double maxDistance);

/// Aligns the members' windows to their medoid and normalises them. Returns their mean or, if `components` is above 0,
/// up to that many principal components. With `spectrogram`, it returns one waveform that has their mean spectrogram.
std::vector<Samples> computeFamilyWaveforms(const AllPairs& pairs, std::span<const PairItem> items,
                                            const std::vector<FamilyMember>& members, Index family, Index components,
                                            const std::optional<Spectrogram>& spectrogram = {});

/// All NaN for an item with no scores, which is excluded from the fit.
struct Arrival {
    double time = NAN;   ///< Seconds. The times sum to 0.
    double sigma = NAN;  ///< The scatter of its pairs' delays about the solution. It takes three items.
    double meanScore = NAN;
    Index outlierCount = 0;  ///< Its pairs that the fit rejected.
};

/// The least-squares times t with t[j] - t[i] = the refined lag / rate + starts[j] - starts[i], after VanDecar and
/// Crosson (1990), over the pairs that are not outliers.
/// Throws Error if two items that have scores have none with each other.
std::vector<Arrival> solveRelativeArrivals(const AllPairs& pairs, std::span<const double> starts, double rate);

/// The closure error |lag(i, j) + lag(j, k) - lag(i, k)| in samples, over every third item k. It is 0 for one source. A
/// wrong lag has a large median, and also raises the maximum of the pairs that share a triangle with it.
struct Closure {
    float median = NAN;
    float maximum = NAN;
};

/// Returns one closure per row of `pairs`, in O(count^3) time.
std::vector<Closure> computeClosures(const AllPairs& pairs);

}  // namespace laglens
