#include "widgets/surface/color_mapping.h"

namespace laglens::widgets {

float selectExtreme(float low, float high, Polarity polarity) {
    if (!(low <= high)) return std::numeric_limits<float>::quiet_NaN();
    if (polarity == Polarity::Both) return high >= -low ? high : low;
    return polarity == Polarity::Positive ? high : low;
}

void mapRowToColors(std::span<const float> low, std::span<const float> high, Polarity polarity, Extent range,
                    std::span<const std::uint32_t> colors, std::uint32_t* pixels) {
    const bool isReversed = polarity == Polarity::Negative;
    const float maxColorIndex = colors.size() - 1;
    const float origin = isReversed ? range.high : range.low;
    const float scale = (isReversed ? -maxColorIndex : maxColorIndex) / range.span();
    const float lowWeight = polarity == Polarity::Positive ? 0 : 1;
    const float highWeight = isReversed ? 0 : 1;

    // Two passes, of which the first has no branch: the sign of noise cannot be predicted.
    for (std::size_t index = 0; index < low.size(); ++index) {
        const float dominantValue = highWeight * high[index] + lowWeight * low[index] >= 0 ? high[index] : low[index];
        const float value = lowWeight == highWeight ? dominantValue : isReversed ? low[index] : high[index];
        const float colorIndex = (value - origin) * scale + 0.5F;
        pixels[index] =
            static_cast<std::int32_t>(colorIndex > 0 ? (colorIndex < maxColorIndex ? colorIndex : maxColorIndex) : 0);
    }
    for (std::size_t index = 0; index < low.size(); ++index)
        pixels[index] = low[index] <= high[index] ? colors[pixels[index]] : 0;
}

}  // namespace laglens::widgets
