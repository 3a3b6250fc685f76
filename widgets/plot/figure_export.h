#pragma once

#include <QByteArray>
#include <QImage>

#include "widgets/plot/figure.h"

namespace laglens::widgets {

enum class FigureFormat { Png, Svg, Pdf };

/// Selects the format by the extension of `path`. Throws UsageError for an unsupported one.
FigureFormat getFigureFormat(const QString& path);

struct Page {
    static constexpr double kUnitsPerInch = 96;

    QSizeF size{960, 720};     ///< In 1/96 inch. The font size does not scale with it.
    double dotsPerInch = 192;  ///< Of a PNG, and of the heat maps in SVG and PDF.
    Theme theme = Theme::Light;

    QSize pixelSize() const { return (size * dotsPerInch / kUnitsPerInch).toSize(); }
};

/// Throws UsageError for a page too small to hold a plot or too large to hold in memory.
FigureLayout computeLayout(const Figure& figure, const Page& page, FigureFormat format);

// These do not run the figure's render tasks, so run those first. GUI thread only.
QImage renderFigure(const Figure& figure, const Page& page);
QByteArray encodeFigure(const Figure& figure, const Page& page, FigureFormat format);

/// Slow, and safe on any thread.
QByteArray encodePng(const QImage& image);

}  // namespace laglens::widgets
