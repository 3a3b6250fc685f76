#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compute/core/types.h"

namespace laglens::formats {

/// Consecutive intact pages of one Ogg stream, preceded by that stream's headers: an independently decodable file.
struct OggRun {
    std::string bytes;
    Index endGranule = 0;                   ///< The granule position after the last complete packet.
    bool beginsStream = true;               ///< If false, it continues the previous run's stream after a gap.
    std::optional<Index> lostStartGranule;  ///< The first granule position, if the first audio is lost.
};

struct OggContents {
    std::vector<OggRun> runs;
    bool isDamaged = false;  ///< Pages are corrupt or missing, or the last stream has no end.
};

/// Splits a file at chained streams and at missing pages: libsndfile stops after the first stream, and omits gaps. Of
/// multiplexed streams, only the first is kept.
OggContents splitOgg(std::string_view bytes);

}  // namespace laglens::formats
