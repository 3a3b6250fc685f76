#pragma once

// One kernel's local maxima, sorted by position, accumulated from consecutive ranges of a long record. A peak that
// suppresses another may itself be suppressed by a third, and so on across any number of ranges, so each maximum is
// retained until its suppression is certain.

#include "compute/correlation/peaks/peaks.h"

namespace laglens {

/// Greedy non-maximum suppression: visits `maxima` in descending order and drops each that is closer than `separation`
/// to a kept one. Returns the rest, best first.
std::vector<Peak> suppressNonMaxima(const std::vector<Peak>& maxima, Index separation);

/// `maxima` must hold all maxima in `positions`. Removes those that are suppressed regardless of the scores outside.
void pruneSuppressedMaxima(std::vector<Peak>& maxima, Range positions, Index separation);

/// Appends the maxima of the next range. Each range includes one position beyond its boundary, so a peak may be in
/// both, and is then kept once.
void appendMaxima(std::vector<Peak>& maxima, std::span<const Peak> later);

}  // namespace laglens
