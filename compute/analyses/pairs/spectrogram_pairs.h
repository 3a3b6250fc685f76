#pragma once

// Pairs on spectrogram features. To get the best score and lag of every pair of sounds, set PairItem::band and call
//
//     correlatePairs(items, {.polarity = Polarity::Positive, .spectrogram = Spectrogram()}, sink, job);
//
// At each lag, either item is scored as a template of a spectrogram scan, in its own band, on the other item with
// silence around it. The pair has the lower of the two scores, or 0 if their bands share no row. An item that is
// shorter than a frame, has a missing sample or has no row in its band has no scores.

#include "compute/analyses/pairs/pair_table.h"

namespace laglens {

/// Returns why `item` has no template on `spectrogram`, as the rest of a sentence about it, or else an empty string.
/// `rate` is for the message.
std::string findSpectrogramItemError(const PairItem& item, const Spectrogram& spectrogram, double rate);

/// Both require `options.spectrogram`. The filler refers to `options`.
PairTableFiller makeSpectrogramPairFiller(std::span<const PairItem> items, const PairsOptions& options);
CorrelationFunctions computeSpectrogramFunctions(const PairItem& first, std::span<const PairItem> seconds,
                                                 const PairsOptions& options, const Job& job);

}  // namespace laglens
