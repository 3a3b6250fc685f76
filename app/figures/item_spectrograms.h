#pragma once

#include "app/figures/match_plots.h"

// The details of pairs and families whose items are compared as spectrograms.
namespace laglens::figures {

/// Two items on one time axis, on which the second is shifted earlier by `lag` samples. `caption` follows its name.
MatchSpectrograms computePairSpectrograms(const Items& items, Index first, Index second, Index lag,
                                          const QString& caption, const Job& job);

/// The stack of the family of `item`, and the members that resemble its centre most, aligned to it.
MatchSpectrograms computeFamilySpectrograms(const PairsOutput& pairs, Index item, const Job& job);

}  // namespace laglens::figures
