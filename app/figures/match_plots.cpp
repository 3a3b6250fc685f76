#include "app/figures/match_plots.h"

#include <ranges>

#include "app/figures/detection_markers.h"
#include "widgets/layers/heat_map_layer.h"
#include "widgets/surface/spectrum.h"

namespace laglens::figures {
namespace {

const ScanInput& getRowScanInput(const project::Result& result, Index row) {
    return *result.get<ScanOutput>()->scans[getScanIndex(*result.get<ScanOutput>(), row)].input;
}

QString getRowKernelName(const project::Result& result, Index row) {
    const Detection& detection = result.get<ScanOutput>()->detections[row];
    QString name = widgets::toDisplayText(result.kernels->dictionary[detection.kernel].name);
    const float percent = detection.peak.pitchPercent;
    if (percent == 0) return name;
    return QObject::tr("%1, pitch %2%").arg(name, (percent > 0 ? "+" : "") + widgets::formatDisplayNumber(percent, 4));
}

}  // namespace

std::vector<MatchedChannel> getMatchedChannels(const project::Result& result, Index row) {
    const Detection& detection = result.get<ScanOutput>()->detections[row];
    const ScanInput& scanInput = getRowScanInput(result, row);
    const Kernel& kernel = getMatchedKernel(*result.get<ScanOutput>(), row);
    if (scanInput.signal.kind() != Signal::Kind::Network) {
        return {{detection.trace,
                 {detection.peak.position, detection.peak.position + kernel.length()},
                 kernel.waveform(),
                 detection.peak.score}};
    }
    std::vector<MatchedChannel> matchedChannels;
    for (const auto& [match, channel] :
         std::views::zip(result.get<ScanOutput>()->details[row].match.channels, kernel.channels)) {
        if (std::isnan(match.score)) continue;
        const Trace* alignedTrace = scanInput.signal.findTrace(channel);
        const Index trace = scanInput.traceIndices[alignedTrace - scanInput.signal.traces().data()];
        const Index first = match.position - (alignedTrace->length() - (*result.traces)[trace].length());
        matchedChannels.push_back({trace,
                                   {first, first + channel.waveform.size()},
                                   channel.waveform,
                                   match.score,
                                   &channel - kernel.channels.data()});
    }
    return matchedChannels;
}

widgets::Extent getMatchBand(const project::Result& result, Index row) {
    const auto& band = getMatchedKernel(*result.get<ScanOutput>(), row).band;
    const bool hasBand = band && getRowScanInput(result, row).signal.kind() == Signal::Kind::Spectrogram;
    return hasBand ? widgets::Extent{band->first, band->second}
                   : widgets::Extent{0, result.traces->front().rate.value_or(1) / 2};
}

Overlay makeMatchOverlay(const project::Result& result, Index row) {
    const MatchedChannel match = getMatchedChannels(result, row).front();
    const Trace& trace = (*result.traces)[match.trace];
    const double step = 1 / trace.rate.value_or(1);
    const Range window = match.positions;
    const Index margin = window.size() / 8 + 2;
    const LinearFit fit = LinearFit::compute(trace.samplesIn(window), match.waveform);
    return Overlay::create(
        QObject::tr("Score %1, gain %2")
            .arg(widgets::formatDisplayNumber(match.score, 3), widgets::formatDisplayNumber(fit.gain, 3)),
        makeSecondsAxis(QObject::tr("Time from the match"), trace.rate),
        widgets::Axis::makeLinear({}, QObject::tr("Amplitude")),
        {widgets::SeriesLayer::Series::fromSamples(QObject::tr("signal"), widgets::ColorRole::Signal,
                                                   trace.samplesIn({window.begin - margin, window.end + margin}),
                                                   -margin * step, step),
         widgets::SeriesLayer::Series::fromSamples(getRowKernelName(result, row), widgets::ColorRole::Kernel,
                                                   match.waveform, 0, step, fit.gain, fit.offset)});
}

MatchSpectrograms MatchSpectrograms::compute(const project::Result& result, Index row, const Job& job) {
    const MatchedChannel match = getMatchedChannels(result, row).front();
    const Trace& trace = (*result.traces)[match.trace];
    const auto computePower = [&](const Samples& samples) {
        return widgets::PowerSurface::compute(Trace::of({}, samples, trace.rate), 0, job);
    };
    return {{computePower(match.waveform), computePower(trace.samplesIn(match.positions))},
            {getRowKernelName(result, row),
             QObject::tr("Match, score %1").arg(widgets::formatDisplayNumber(match.score, 3))},
            getMatchBand(result, row)};
}

widgets::Figure::Row MatchSpectrograms::makeFigureRow() const {
    constexpr double kDynamicRangeDb = 45;
    widgets::Figure::Row row;
    for (std::size_t side = 0; side < surfaces.size(); ++side) {
        const widgets::PowerSurface& power = surfaces[side];
        widgets::Pane pane{
            .name = side == 0 ? QObject::tr("Kernel's spectrogram") : QObject::tr("Match"),
            .x = widgets::Axis::makeLinear({0, power.surface.x().extent().high}, QObject::tr("Time"), "s"),
            .y = widgets::Axis::makeLinear(band, QObject::tr("Frequency"), "Hz"),
            .title = titles[side],
            .hasGrid = false};
        pane.y.labelled = side == 0;
        const widgets::Extent levels{std::max(power.decibelRange.low, power.decibelRange.high - kDynamicRangeDb),
                                     power.decibelRange.high};
        pane.addLayer(
            widgets::HeatMapLayer(power.surface, {widgets::ColorMap::Perceptual, Polarity::Positive,
                                                  widgets::Axis::makeLinear(levels, QObject::tr("Power"), "dB")}));
        row.panes.push_back(std::move(pane));
    }
    return row;
}

Overlay makeCumulativeCountOverlay(const project::Result& result, const widgets::Axis& time,
                                   const std::vector<double>& starts) {
    std::vector<double> times;
    for (const auto& [row, detection] : std::views::enumerate(result.get<ScanOutput>()->detections)) {
        const project::Review* review = project::findReview(result, row);
        if (review && review->verdict == project::Verdict::Rejected) continue;
        times.push_back(starts[detection.trace] + (*result.traces)[detection.trace].secondsAt(detection.peak.position));
    }
    std::ranges::sort(times);
    widgets::SeriesLayer::Series steps{
        QObject::tr("matches so far"), widgets::ColorRole::Signal, {{time.range.low, 0}}};
    double count = 0;
    for (const double matchTime : times) {
        steps.points << QPointF(matchTime, count) << QPointF(matchTime, count + 1);
        ++count;
    }
    steps.points << QPointF(std::max(time.range.high, steps.points.back().x()), count);
    return Overlay::create(QObject::tr("Cumulative matches, except rejected ones"), time,
                           widgets::Axis::makeLinear({}, QObject::tr("Count")), {steps});
}

}  // namespace laglens::figures
