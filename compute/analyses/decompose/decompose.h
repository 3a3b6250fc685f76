#pragma once

#include <optional>
#include <vector>

#include "compute/core/job.h"
#include "compute/data/kernel.h"
#include "compute/data/trace.h"

namespace laglens {

/// The pursuit stops at whichever is reached first, or when no kernel explains any more of the residual.
struct DecomposeOptions {
    Index maxAtomCount = 1000;
    std::optional<double> targetSnr;         ///< dB
    Index maxCachedScores = Index{1} << 27;  ///< Four bytes each. Affects only the speed.
};

struct Atom {
    Index kernel = 0;
    Index position = 0;
    double coefficient = 0;  ///< Of the kernel at unit energy.
    double snr = 0;          ///< dB: the signal's energy over the residual's, once this atom is subtracted.
};

struct Decomposition {
    std::vector<Atom> atoms;  ///< In the order of choice.
    Trace reconstruction;     ///< The sum of the atoms, with the signal's segments.
    Trace residual;
};

/// Matching pursuit: takes the largest absolute dot score of a unit-energy kernel on the residual, subtracts, repeats.
/// Throws Error for the same invalid kernels as scan.
Decomposition decompose(const Trace& signal, const Dictionary& dictionary, const DecomposeOptions& options,
                        const Job& job);

}  // namespace laglens
