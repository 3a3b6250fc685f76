#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compute/data/kernel.h"

namespace laglens {

/// A family of kernels from a formula, each at unit energy.
struct Generator {
    enum class Shape {
        Gammatone,  ///< Order 4, one ERB wide, evenly spaced on the ERB scale.
        Ricker,     ///< Peak frequencies in equal ratios.
        Morlet,     ///< Centre frequencies in equal ratios.
        Chirp,      ///< Linear sweeps under a Hann window. Their starts go from `low` to `high` and their ends back.
    };
    static constexpr const char* kShapeNames[] = {"gammatone", "ricker", "morlet", "chirp"};

    Shape shape = Shape::Gammatone;
    Index count = 64;
    double low = 100;    ///< Hz
    double high = 3600;  ///< Hz

    /// Seconds: the length of a chirp (by default 10 periods of `low`), and the longest that the others may be (by
    /// default 1/16 s for a gammatone, and no limit for the wavelets).
    std::optional<double> length;
    double cycles = 6;  ///< Morlet: radians of the carrier in one standard deviation of the envelope.

    /// Reads "morlet,count=8,low=2,high=20,length=4,cycles=6", where all but the shape is optional. Throws UsageError.
    static Generator parse(std::string_view text);
    std::string toText() const;

    bool operator==(const Generator&) const = default;
};

/// Kernels named by shape and frequency. Throws UsageError for values out of range, as `high` is from half the rate.
Dictionary generateKernels(const Generator& generator, double rate);

}  // namespace laglens
