#pragma once

#include <QColor>
#include <QPalette>

#include <array>

namespace laglens::widgets {

/// A semantic color. Layers use roles instead of RGB values, so that one figure can be drawn in either theme.
enum class ColorRole {
    Background,
    Text,
    SecondaryText,
    Grid,
    Frame,
    Signal,
    Kernel,
    Score,
    Accent,
    Limit,
    Accepted,
    Rejected,
    FirstClass,  ///< The first of the colors that tell the classes of kernels apart.
    LastClass = FirstClass + 7,
};

enum class ColorMap {
    Diverging,   ///< For signed values: zero maps to the background color.
    Perceptual,  ///< For magnitudes: lightness is monotonic.
};

using ColorTable = std::array<QRgb, 256>;

enum class Theme { Light, Dark };

QColor getThemeColor(ColorRole colorRole, Theme theme, double opacity = 1);
const ColorTable& getColorTable(ColorMap map, Theme theme);
QPalette makePalette(Theme theme);
Theme detectTheme(const QPalette& palette);

}  // namespace laglens::widgets
