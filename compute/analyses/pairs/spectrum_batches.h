#pragma once

// Divides the work of a CrossSpectra so that its memory is bounded, and each call takes about 20 ms.

#include "compute/backend/backend.h"
#include "compute/backend/cross_spectra.h"
#include "compute/data/lazy_samples.h"

namespace laglens {

/// Pairs whose items' spectra fit into the back end together.
struct SpectrumTile {
    struct Pair {
        SpectrumPair items;  ///< Indices into SpectrumTile::items.
        Index index;         ///< In the list that was split.
    };

    std::vector<Index> items;
    std::vector<Pair> pairs;  ///< In the order of that list.
};

/// Splits pairs of `itemCount` items into tiles of up to `maxItemCount` items, which is at least 2.
std::vector<SpectrumTile> splitIntoSpectrumTiles(std::span<const SpectrumPair> pairs, Index itemCount,
                                                 Index maxItemCount);

/// The number of spectra that one CrossSpectra may hold: at least 2.
Index getSpectrumCapacity(const CrossSpectraLayout& layout, const Backend& backend);

/// The number of windows of `windowLength` for one call of computeWindowSpectra.
Index getWindowBatchSize(const CrossSpectraLayout& layout, Index windowLength, const Backend& backend);

/// The number of pairs for one call of CrossSpectra::computeFunctions or CrossSpectra::findBestLags.
Index getPairBatchSize(const CrossSpectraLayout& layout, const Backend& backend);

/// A SpectrumInput in the memory of the host or a device.
struct SpectrumWindow {
    LazySamples samples;
    int index = 0;
    bool isSource = false;
};

/// Uploads the windows and calls CrossSpectra::computeSpectra. Consecutive windows that overlap or touch in memory are
/// uploaded as one range.
std::vector<float> computeWindowSpectra(CrossSpectra& spectra, std::span<const SpectrumWindow> windows,
                                        Backend& backend);

}  // namespace laglens
