#include "widgets/plot/figure_export.h"

#include <QBuffer>
#include <QFileInfo>
#include <QGuiApplication>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgGenerator>

#include "compute/core/error.h"

namespace laglens::widgets {
namespace {

constexpr double kMaxPagePixels = 2e8;

void paintToDevice(QPaintDevice& device, const FigureLayout& layout) {
    QPainter painter(&device);
    // Scales the painter instead of setting the image's device pixel ratio, which Qt clamps to at least 1.
    if (!layout.target.isVector) painter.scale(layout.target.pixelRatio, layout.target.pixelRatio);
    // Without this, PDF stores heat maps as JPEG, which erases a peak of one cell.
    painter.setRenderHint(QPainter::LosslessImageRendering);
    paintFigure(painter, layout);
}

/// QSvgGenerator copies text unchanged, including the characters that XML 1.0 forbids.
QByteArray replaceInvalidXmlCharacters(const QByteArray& xml) {
    QString text = QString::fromUtf8(xml);
    for (QChar& character : text) {
        const char16_t code = character.unicode();
        if ((code < ' ' && code != '\t' && code != '\n' && code != '\r') || code >= 0xfffe)
            character = QChar::ReplacementCharacter;
    }
    return text.toUtf8();
}

}  // namespace

FigureFormat getFigureFormat(const QString& path) {
    const QString extension = QFileInfo(path).suffix().toLower();
    if (extension == "png") return FigureFormat::Png;
    if (extension == "svg") return FigureFormat::Svg;
    if (extension == "pdf") return FigureFormat::Pdf;
    throw UsageError(path.toStdString() + ": the name of a figure must end in .png, .svg or .pdf");
}

FigureLayout computeLayout(const Figure& figure, const Page& page, FigureFormat format) {
    const double ratio = page.dotsPerInch / Page::kUnitsPerInch;
    if (!(page.size.width() >= 200 && page.size.height() >= 100 && ratio > 0)) {
        throw UsageError("a figure must be at least 53 mm wide and 27 mm high");
    }
    if (page.size.width() * page.size.height() * ratio * ratio > kMaxPagePixels) {
        throw UsageError("a figure may have at most 200 million pixels; lower its size or resolution");
    }
    QFont font = QGuiApplication::font();
    font.setPixelSize(12);
    font.setHintingPreference(QFont::PreferNoHinting);
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    return computeLayout(figure, page.size, font, {page.theme, ratio, format != FigureFormat::Png});
}

QImage renderFigure(const Figure& figure, const Page& page) {
    const FigureLayout layout = computeLayout(figure, page, FigureFormat::Png);
    QImage image(page.pixelSize(), QImage::Format_RGB32);
    if (image.isNull()) throw Error("there is not enough memory for a figure of that size");
    image.fill(getThemeColor(ColorRole::Background, page.theme));
    paintToDevice(image, layout);
    const int dotsPerMetre = qRound(page.dotsPerInch / 0.0254);
    image.setDotsPerMeterX(dotsPerMetre);
    image.setDotsPerMeterY(dotsPerMetre);
    return image;
}

QByteArray encodePng(const QImage& image) {
    QBuffer buffer;
    if (!image.save(&buffer, "PNG")) throw Error("the figure could not be encoded as PNG");
    return buffer.data();
}

QByteArray encodeFigure(const Figure& figure, const Page& page, FigureFormat format) {
    if (format == FigureFormat::Png) return encodePng(renderFigure(figure, page));
    const FigureLayout layout = computeLayout(figure, page, format);
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (format == FigureFormat::Svg) {
        QSvgGenerator svg;
        svg.setOutputDevice(&buffer);
        svg.setResolution(Page::kUnitsPerInch);
        svg.setSize(page.size.toSize());
        svg.setViewBox(QRectF({}, page.size));
        svg.setTitle("laglens");
        svg.setDescription("");
        paintToDevice(svg, layout);
    } else {
        QPdfWriter pdf(&buffer);
        pdf.setCreator("laglens");
        pdf.setResolution(Page::kUnitsPerInch);
        pdf.setPageSize(QPageSize(page.size / Page::kUnitsPerInch, QPageSize::Inch, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        paintToDevice(pdf, layout);
    }
    return format == FigureFormat::Svg ? replaceInvalidXmlCharacters(buffer.data()) : buffer.data();
}

}  // namespace laglens::widgets
