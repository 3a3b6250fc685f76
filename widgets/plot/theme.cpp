#include "widgets/plot/theme.h"

#include <vector>

namespace laglens::widgets {
namespace {

ColorTable interpolateColorStops(const std::vector<QRgb>& stops) {
    ColorTable table;
    for (std::size_t index = 0; index < table.size(); ++index) {
        const double position = index * (stops.size() - 1.0) / (table.size() - 1);
        const auto stop = std::min<std::size_t>(position, stops.size() - 2);
        const auto interpolateChannel = [&](int (*channel)(QRgb)) {
            return qRound(channel(stops[stop]) + (position - stop) * (channel(stops[stop + 1]) - channel(stops[stop])));
        };
        table[index] = qRgb(interpolateChannel(qRed), interpolateChannel(qGreen), interpolateChannel(qBlue));
    }
    return table;
}

}  // namespace

QColor getThemeColor(ColorRole colorRole, Theme theme, double opacity) {
    // Light and dark, in the order of ColorRole. Signal and Kernel are blue and orange, which is colorblind-safe.
    static constexpr QRgb kRoleColors[][2] = {
        {0xffffff, 0x17191e}, {0x1f2530, 0xe2e5ea}, {0x667080, 0x98a1af}, {0xeceef2, 0x262a32}, {0xb4bbc6, 0x4a515e},
        {0x2b5580, 0x86b4e3}, {0xe0710f, 0xffa347}, {0x56657c, 0x9aa8bd}, {0x1c6fdb, 0x4f9cff}, {0xc62d42, 0xff6b7d},
        {0x14894a, 0x4ed18a}, {0x9aa1ab, 0x6d7582}, {0xe0710f, 0xffa347}, {0x8a4fd0, 0xbb91f2}, {0x0b93a8, 0x45cde0},
        {0xd1459b, 0xf585c7}, {0x94820a, 0xdcca4a}, {0x4a5fe0, 0x8f9dff}, {0x96573a, 0xcf9a7e}, {0x5f8f1f, 0xa5d463},
    };
    QColor color(kRoleColors[static_cast<int>(colorRole)][theme == Theme::Dark]);
    color.setAlphaF(opacity);
    return color;
}

const ColorTable& getColorTable(ColorMap map, Theme theme) {
    // The diverging maps have a low slope near zero, so that noise has low contrast compared with matches.
    static const ColorTable kDivergingLight = interpolateColorStops(
        {0x0b2f66, 0x2667b0, 0x6fa6d6, 0xbdd7ec, 0xe8f0f7, 0xfbfbfb, 0xfaece4, 0xf8cbb2, 0xec8d66, 0xc63a32, 0x74061f});
    static const ColorTable kDivergingDark = interpolateColorStops(
        {0xc4ecff, 0x62b4f2, 0x3274b4, 0x244568, 0x1c2836, 0x17191e, 0x33231f, 0x66352a, 0xb8552f, 0xf7923f, 0xffe6a8});
    // Magma, by Nathaniel Smith and Stéfan van der Walt (CC0), at eleven points.
    static const ColorTable kMagma = interpolateColorStops(
        {0x000004, 0x140e36, 0x3b0f70, 0x641a80, 0x8c2981, 0xb73779, 0xde4968, 0xf7705c, 0xfe9f6d, 0xfecf92, 0xfcfdbf});
    // The light theme reverses it and starts from white, so that darker means stronger.
    static const ColorTable kMagmaLight = interpolateColorStops(
        {0xffffff, 0xfef6e0, 0xfee3b2, 0xfebb81, 0xfa8761, 0xe75263, 0xb73779, 0x822681, 0x51127c, 0x1d1147});
    if (map == ColorMap::Diverging) return theme == Theme::Dark ? kDivergingDark : kDivergingLight;
    return theme == Theme::Dark ? kMagma : kMagmaLight;
}

QPalette makePalette(Theme theme) {
    const bool dark = theme == Theme::Dark;
    QPalette palette(QColor(dark ? 0x30353e : 0xf6f7f9), QColor(dark ? 0x22252c : 0xf1f2f5));
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, getThemeColor(ColorRole::Text, theme));
        palette.setColor(QPalette::Disabled, role, getThemeColor(ColorRole::Rejected, theme));
    }
    palette.setColor(QPalette::Base, getThemeColor(ColorRole::Background, theme));
    palette.setColor(QPalette::ToolTipBase, getThemeColor(ColorRole::Background, theme));
    palette.setColor(QPalette::AlternateBase, QColor(dark ? 0x1c1f25 : 0xf7f8fa));
    palette.setColor(QPalette::PlaceholderText, getThemeColor(ColorRole::SecondaryText, theme));
    palette.setColor(QPalette::Mid, QColor(dark ? 0x383d47 : 0xd3d7de));
    palette.setColor(QPalette::Highlight, QColor(dark ? 0x2f69b8 : 0x2f7ae0));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, getThemeColor(ColorRole::Accent, theme));
    return palette;
}

Theme detectTheme(const QPalette& palette) {
    return palette.color(QPalette::Window).lightness() < 128 ? Theme::Dark : Theme::Light;
}

}  // namespace laglens::widgets
