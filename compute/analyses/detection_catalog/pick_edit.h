#pragma once

#include <optional>
#include <string>

#include "compute/core/types.h"

namespace laglens {

/// What the user has changed about one correlation pick of a match.
struct PickEdit {
    std::string trace;
    std::string phase;
    std::optional<UtcTime> time;  ///< Replaces the measured time, whatever the channel's score.
    bool isRejected = false;

    bool operator==(const PickEdit&) const = default;
};

}  // namespace laglens
