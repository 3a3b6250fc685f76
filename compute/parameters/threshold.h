#pragma once

#include <optional>

namespace laglens {

/// The score that a match must reach, as the user states it.
struct Threshold {
    enum class Kind {
        Default,   ///< Pearson: follows the noise. Dot: the top 100. None if a top N is given.
        Absolute,  ///< `value` itself.
        Mad,       ///< `value` times the median absolute deviation of the kernel's scores.
    };
    Kind kind = Kind::Default;
    double value = 0;

    bool operator==(const Threshold&) const = default;
};

}  // namespace laglens
