#pragma once

#include "compute/backend/portable.h"

namespace laglens {

/// The affine map that scales samples to unit norm, and for Pearson to zero mean, without precision loss at any scale
/// or DC offset.
struct Standardiser {
    double factor;
    /// The first sample, scaled. Subtracting it is exact for nearby values, so a constant run is 0.
    double origin;
    double mean;
    double reciprocalNorm;  ///< 0 if the samples are constant, NaN if one is missing.

    LAGLENS_PORTABLE double operator()(double sample) const { return centre(sample) * reciprocalNorm; }
    LAGLENS_PORTABLE double centre(double sample) const { return (sample * factor - origin) - mean; }

    /// The norm that was removed, in the samples' own unit.
    LAGLENS_PORTABLE double norm() const { return reciprocalNorm == 0 ? 0 : 1 / reciprocalNorm / factor; }
};

/// `group` is the set of cooperating threads. Its sum(count, term) and maximum(count, term) reduce term(0 .. count -
/// 1).
template <class ThreadGroup, class Values>
LAGLENS_PORTABLE Standardiser computeStandardiser(const ThreadGroup& group, Values samples, int count, Score score) {
    Standardiser map{1, 0, 0, 0};
    // Squares of float32 always fit float64.
    if (sizeof(samples[0]) == sizeof(double)) {
        map.factor = computePowerOfTwoScale(
            group.maximum(count, [&](int i) { return std::abs(static_cast<double>(samples[i])); }));
    }
    if (score == Score::Pearson) {
        map.origin = samples[0] * map.factor;
        map.mean = group.sum(count, [&](int i) { return samples[i] * map.factor - map.origin; }) / count;
    }
    const double energy = group.sum(count, [&](int i) {
        const double centred = map.centre(samples[i]);
        return centred * centred;
    });
    map.reciprocalNorm = energy == 0 ? 0 : (isFinite(energy) ? 1 / sqrt(energy) : NAN);
    return map;
}

}  // namespace laglens
