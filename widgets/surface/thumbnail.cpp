#include "widgets/surface/thumbnail.h"

#include <QPainter>
#include <QRegion>

#include <algorithm>
#include <cmath>

#include "widgets/layers/clipping.h"
#include "widgets/surface/spectrum.h"

namespace laglens::widgets {
namespace {

constexpr double kMarginVeilOpacity = 0.55;

Range addThumbnailMargins(Range positions, double margin) {
    const Index marginLength = std::llround(margin * positions.size());
    return {positions.begin - marginLength, positions.end + marginLength};
}

/// Returns the pixels that `inner` covers, if `outer` covers `pixelCount`.
Range mapToPixelRange(Extent inner, Extent outer, int pixelCount) {
    const double scale = pixelCount / outer.span();
    return Range{static_cast<Index>(std::floor((inner.low - outer.low) * scale)),
                 static_cast<Index>(std::ceil((inner.high - outer.low) * scale))}
        .intersection({0, pixelCount});
}

void fadeOutside(QImage& image, Range columns, Range rows, Theme theme) {
    QPainter painter(&image);
    painter.setClipRegion(QRegion(image.rect()) - QRect(columns.begin, rows.begin, columns.size(), rows.size()));
    painter.fillRect(image.rect(), getThemeColor(ColorRole::Background, theme, kMarginVeilOpacity));
}

/// Returns the power of two at which a spectrogram's resolutions in time and in frequency are about equal in pixels.
/// `relativeBandwidth` is a fraction of the sample rate.
int selectThumbnailFrameSize(Index sampleCount, double relativeBandwidth, QSize size) {
    const double frameSize = std::sqrt(2.0 * sampleCount * size.height() / (relativeBandwidth * size.width()));
    return 1 << std::lround(std::log2(std::clamp(frameSize, 16.0, 4096.0)));
}

/// Returns `range` of `trace` with each missing sample replaced by the mean, so that frames at an edge have a spectrum.
Samples loadFilledSamples(const Trace& trace, Range range) {
    std::vector<double> values = trace.samplesIn(range).toDoubles();
    double sum = 0;
    Index finiteCount = 0;
    for (const double value : values) {
        if (std::isfinite(value)) sum += value, ++finiteCount;
    }
    std::ranges::replace_if(
        values, [](double value) { return !std::isfinite(value); }, sum / std::max<Index>(finiteCount, 1));
    return Samples(std::move(values));
}

/// Returns the level in dB of each pixel, row by row from the top; -infinity where there is no power. `relativeBand` is
/// in fractions of the sample rate.
std::vector<float> computePixelLevels(const Trace& trace, Range positions, Extent relativeBand, QSize size) {
    const int frameSize = selectThumbnailFrameSize(positions.size(), relativeBand.span(), size);
    const Index binCount = frameSize / 2;
    const Samples samples = loadFilledSamples(trace, {positions.begin - frameSize, positions.end + frameSize});
    const std::vector<double> power =
        computeColumnPower(Trace::of({}, samples), {frameSize, frameSize + positions.size()}, frameSize, size.width());
    const double binsPerRow = relativeBand.span() * frameSize / size.height();
    std::vector<float> levels;
    levels.reserve(static_cast<std::size_t>(size.width()) * size.height());
    for (int row = 0; row < size.height(); ++row) {
        const double centre = relativeBand.high * frameSize - (row + 0.5) * binsPerRow;
        const Index lowerBin = std::clamp<Index>(centre, 0, binCount - 2);
        const double fraction = std::clamp(centre - lowerBin, 0.0, 1.0);
        const Range coveredBins = Range{static_cast<Index>(std::ceil(centre - binsPerRow / 2)),
                                        static_cast<Index>(std::ceil(centre + binsPerRow / 2))}
                                      .intersection({0, binCount});
        for (Index column = 0; column < size.width(); ++column) {
            const double* bins = &power[column * binCount];
            double value = bins[lowerBin] + fraction * (bins[lowerBin + 1] - bins[lowerBin]);
            for (Index bin = coveredBins.begin; binsPerRow > 1 && bin < coveredBins.end; ++bin)
                value = std::max(value, bins[bin]);
            levels.push_back(10 * std::log10(value));
        }
    }
    return levels;
}

/// Returns the levels of the first and the last color: the median of `columns`, and the maximum of their `rows`. The
/// lower limit of the span keeps noise faint.
Extent selectLevelRange(const std::vector<float>& levels, QSize size, Range columns, Range rows) {
    constexpr double kMinSpanDb = 25;
    constexpr double kMaxSpanDb = 50;
    std::vector<float> finiteLevels;
    Extent innerLevels = Extent::makeEmpty();
    for (Index row = 0; row < size.height(); ++row) {
        for (Index column = columns.begin; column < columns.end; ++column) {
            const float level = levels[row * size.width() + column];
            if (!std::isfinite(level)) continue;
            finiteLevels.push_back(level);
            if (rows.contains(row)) innerLevels.include(level);
        }
    }
    if (innerLevels.empty()) return {0, kMinSpanDb};
    const auto median = finiteLevels.begin() + std::ssize(finiteLevels) / 2;
    std::ranges::nth_element(finiteLevels, median);
    const double low = std::max<double>(*median, innerLevels.high - kMaxSpanDb);
    return {low, std::max(innerLevels.high, low + kMinSpanDb)};
}

/// Returns the rows that `requestedBand` covers.
Range drawSpectrogramLane(QImage& image, const ThumbnailContent::Lane& lane, std::optional<Extent> requestedBand,
                          Range innerColumns, const ThumbnailStyle& style) {
    const double rate = lane.trace->rate.value_or(1);
    const Extent fullBand{0, rate / 2};
    Extent band = requestedBand.value_or(fullBand).intersection(fullBand);
    if (!(band.span() > 0)) band = fullBand;
    const Extent outerBand = band.withPadding(style.margin).intersection(fullBand);
    const Range innerRows = mapToPixelRange({-band.high, -band.low}, {-outerBand.high, -outerBand.low}, image.height());
    const std::vector<float> levels = computePixelLevels(*lane.trace, addThumbnailMargins(lane.positions, style.margin),
                                                         {outerBand.low / rate, outerBand.high / rate}, image.size());
    const Extent levelRange = selectLevelRange(levels, image.size(), innerColumns, innerRows);
    const ColorTable& colors = getColorTable(ColorMap::Perceptual, style.theme);
    auto* pixel = reinterpret_cast<QRgb*>(image.bits());
    for (const float level : levels) {
        const double fraction = (level - levelRange.low) / levelRange.span();
        *pixel++ = colors[fraction > 0 ? static_cast<std::size_t>(std::min(fraction, 1.0) * (colors.size() - 1)) : 0];
    }
    return innerRows;
}

void drawWaveformLanes(QImage& image, std::span<const ThumbnailContent::Lane> lanes, const ThumbnailStyle& style) {
    QPainter painter(&image);
    const double laneHeight = 1.0 * image.height() / lanes.size();
    for (double top = 0; const ThumbnailContent::Lane& lane : lanes) {
        if (lane.trace) {
            paintWaveformThumbnail(painter, QRectF(0, top + 0.06 * laneHeight, image.width(), 0.88 * laneHeight),
                                   lane.trace->samplesIn(addThumbnailMargins(lane.positions, style.margin)),
                                   getThemeColor(style.colorRole, style.theme));
        }
        top += laneHeight;
    }
}

}  // namespace

void ThumbnailContent::addWaveformLane(const Samples& waveform, std::optional<double> rate) {
    lanes.push_back({std::make_shared<const Trace>(Trace::of({}, waveform, rate)), {0, waveform.size()}});
}

QImage renderThumbnail(const ThumbnailContent& content, const ThumbnailStyle& style) {
    QImage image(style.size, QImage::Format_RGB32);
    image.fill(getThemeColor(ColorRole::Background, style.theme));
    const auto firstLane = std::ranges::find_if(
        content.lanes, [](const ThumbnailContent::Lane& lane) { return lane.trace && !lane.positions.empty(); });
    if (image.isNull() || firstLane == content.lanes.end()) return image;
    const Range innerColumns = mapToPixelRange({0, 1}, {-style.margin, 1 + style.margin}, image.width());
    Range innerRows{0, image.height()};
    if (style.isSpectrogram) {
        innerRows = drawSpectrogramLane(image, *firstLane, content.band, innerColumns, style);
    } else {
        const std::size_t laneCount = std::min<std::size_t>(content.lanes.size(), style.maxLaneCount);
        drawWaveformLanes(image, std::span(content.lanes).first(laneCount), style);
    }
    fadeOutside(image, innerColumns, innerRows, style.theme);
    return image;
}

void paintWaveformThumbnail(QPainter& painter, const QRectF& area, const Samples& samples, const QColor& color) {
    constexpr Index kMaxSamplesPerColumn = 32;
    const Index columnCount = std::min<Index>(samples.size(), area.width());
    std::vector columnExtents(columnCount, Extent::makeEmpty());
    Extent valueRange = Extent::makeEmpty();
    for (Index column = 0; column < columnCount; ++column) {
        const Index begin = column * samples.size() / columnCount;
        const Index end = std::min((column + 1) * samples.size() / columnCount + 1, samples.size());
        for (Index sampleIndex = begin; sampleIndex < end;
             sampleIndex += divideRoundingUp(end - begin, kMaxSamplesPerColumn)) {
            if (!std::isfinite(samples[sampleIndex])) continue;
            columnExtents[column].include(samples[sampleIndex]);
            valueRange.include(samples[sampleIndex]);
        }
    }
    valueRange = valueRange.withPadding(0);
    if (samples.size() <= area.width()) {
        QList<QPointF> points;
        for (Index sampleIndex = 0; sampleIndex < samples.size(); ++sampleIndex) {
            points << QPointF(
                area.left() + (sampleIndex + 0.5) / samples.size() * area.width(),
                area.top() + (valueRange.high - samples[sampleIndex]) / valueRange.span() * area.height());
        }
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(color);
        for (const QList<QPointF>& run : clipPolyline(points, area.adjusted(-1, -1, 1, 1))) painter.drawPolyline(run);
        return;
    }
    const double width = area.width() / columnCount;
    for (Index column = 0; column < columnCount; ++column) {
        if (columnExtents[column].empty()) continue;
        const double top =
            area.top() + (valueRange.high - columnExtents[column].high) / valueRange.span() * area.height();
        painter.fillRect(QRectF(area.left() + column * width, top, width,
                                std::max(1.0, columnExtents[column].span() / valueRange.span() * area.height())),
                         color);
    }
}

}  // namespace laglens::widgets
