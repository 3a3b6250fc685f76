#pragma once

#include <cstdint>
#include <span>

#include "compute/core/types.h"
#include "widgets/plot/extent.h"

namespace laglens::widgets {

/// Returns `low` or `high` according to `polarity` (for Both, the larger in magnitude); NaN for an empty cell.
float selectExtreme(float low, float high, Polarity polarity);

/// Maps a row of cells to `pixels`. `range` maps to `colors`, reversed for negative polarity so that the strongest
/// scores get the last color. Empty cells become transparent.
void mapRowToColors(std::span<const float> low, std::span<const float> high, Polarity polarity, Extent range,
                    std::span<const std::uint32_t> colors, std::uint32_t* pixels);

}  // namespace laglens::widgets
