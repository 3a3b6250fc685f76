#include "app/figures/stack_section.h"

#include "compute/analyses/windowed/windowed.h"
#include "compute/core/median.h"
#include "widgets/layers/curve_layers.h"
#include "widgets/layers/heat_map_layer.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {
namespace {

bool isFibre(const WindowPlan& plan) {
    return std::ranges::all_of(plan.traces, [](const Trace& trace) { return trace.distance.has_value(); });
}

/// Along a fibre in metres, signed if there is a reference. Otherwise in km, or the pair's index without coordinates.
std::vector<double> listPairOffsets(const WindowPlan& plan) {
    const bool isAlongFibre = isFibre(plan);
    const bool hasDistances = plan.hasDistances();
    std::vector<double> offsets;
    offsets.reserve(plan.pairs.size());
    for (const WindowedPair& pair : plan.pairs) {
        if (isAlongFibre) {
            const double metres = *plan.traces[pair.second].distance - *plan.traces[pair.first].distance;
            offsets.push_back(plan.options.reference ? metres : std::abs(metres));
        } else {
            offsets.push_back(hasDistances ? pair.distanceKm : std::ssize(offsets));
        }
    }
    return offsets;
}

/// Evenly spaced offsets get a bin each. Irregular ones get wider bins, so that few stay empty.
widgets::UniformCells makeOffsetBins(std::vector<double> offsets, widgets::Extent range) {
    constexpr double kMaxBinCount = 8192;
    constexpr double kMaxIrregularBinCount = 150;
    constexpr double kOffsetsPerIrregularBin = 3;
    constexpr double kRelativeRounding = 1e-6;
    std::erase_if(offsets, [](double offset) { return std::isnan(offset); });
    std::ranges::sort(offsets);
    std::vector<double> gaps;
    for (std::size_t index = 1; index < offsets.size(); ++index) {
        if (const double gap = offsets[index] - offsets[index - 1]; gap > kRelativeRounding * range.span())
            gaps.push_back(gap);
    }
    if (gaps.empty()) return widgets::UniformCells::fromCentres(range.low, 1, 1);
    const double medianGap = computeMedian(gaps);
    const bool isRegular = std::ranges::min(gaps) > 0.99 * medianGap;
    const double step =
        isRegular ? std::max(medianGap, range.span() / kMaxBinCount)
                  : range.span() / std::min(std::ceil(gaps.size() / kOffsetsPerIrregularBin), kMaxIrregularBinCount);
    return widgets::UniformCells::fromCentres(range.low, step, std::llround(range.span() / step) + 1);
}

/// Adds `stack` to `sums`, scaled to a peak of 1, unless it is NaN or 0. NaN in `sums` counts as 0.
void addNormalizedStack(const Samples& stack, std::span<float> sums) {
    stack.visit([&](auto values) {
        const double peak = std::abs(std::ranges::max(values, {}, [](auto value) { return std::abs(value); }));
        if (!(peak > 0)) return;
        std::ranges::transform(sums, values, sums.begin(), [peak](float sum, double value) {
            return (std::isnan(sum) ? 0 : sum) + static_cast<float>(value / peak);
        });
    });
}

}  // namespace

StackSection::Section StackSection::computeSection(const WindowedPairs& windowed) {
    constexpr Index kMaxWaveformCount = 48;
    const WindowPlan& plan = *windowed.plan;
    const Index pairCount = std::ssize(plan.pairs);
    const Index lagCount = plan.lags.size();
    std::vector<double> offsets = listPairOffsets(plan);
    widgets::Extent range = widgets::Extent::makeEmpty();
    for (const double offset : offsets) range.include(offset);
    const bool isImage = pairCount > kMaxWaveformCount;
    const widgets::UniformCells rows =
        isImage ? makeOffsetBins(offsets, range) : widgets::UniformCells{.count = pairCount};

    std::vector<float> sums(rows.count * lagCount, NAN);
    for (Index pair = 0; pair < pairCount; ++pair) {
        if (std::isnan(offsets[pair])) continue;
        const Index row = isImage ? roundToItemIndex((offsets[pair] - rows.centre(0)) / rows.step, rows.count) : pair;
        addNormalizedStack(windowed.overall.means.row(pair), std::span(sums).subspan(row * lagCount, lagCount));
    }
    std::vector<float> values(sums.size(), NAN);
    const Rows sumRows{Samples(std::move(sums)), lagCount};
    for (Index row = 0; row < rows.count; ++row)
        addNormalizedStack(sumRows.row(row), std::span(values).subspan(row * lagCount, lagCount));

    const double gain = 0.9 * (range.span() > 0 ? range.span() : 1) / std::max<Index>(pairCount + 1, 4);
    const auto lags =
        widgets::UniformCells::fromCentres(plan.lags.begin / plan.getRate(), 1 / plan.getRate(), lagCount);
    const bool isAlongFibre = isFibre(plan);
    return {widgets::Surface::fromGrid(widgets::Grid::create(lags, rows, Samples(std::move(values)))),
            std::move(offsets),
            isImage ? rows.extent() : widgets::Extent{range.low - 1.2 * gain, range.high + 1.2 * gain},
            isImage ? 0 : gain,
            isAlongFibre && plan.options.reference ? tr("Offset")
            : isAlongFibre || plan.hasDistances()  ? tr("Distance")
                                                   : tr("Pair"),
            isAlongFibre          ? "m"
            : plan.hasDistances() ? "km"
                                  : ""};
}

widgets::Pane StackSection::makePane(widgets::RenderTasks& tasks, const Shared<WindowedPairs>& windowed,
                                     Index currentPair, const widgets::Axis& lagAxis,
                                     std::function<void(Index)> onPairClicked) {
    const WindowPlan& plan = *windowed->plan;
    widgets::Pane pane{.name = tr("Stacks"), .x = lagAxis, .y = widgets::Axis().withoutLabels()};
    pane.title = plan.options.reference ? tr("Virtual shot gather, with the source at %1")
                                              .arg(widgets::toDisplayText(plan.traces[*plan.options.reference].name))
                                        : tr("All stacks");
    const auto section = m_section.get(tasks, {windowed}, [windowed](const Job&) { return computeSection(*windowed); });
    if (!section) return pane;
    if (section->unit.isEmpty()) pane.title += tr("; add stations for distances");
    m_distanceZoom->setLimits(section->range, section->range.span() / 1000);
    pane.y = widgets::Axis::fromZoom(
        section->unit.isEmpty() ? widgets::Axis::Kind::Categorical : widgets::Axis::Kind::Number, m_distanceZoom,
        section->axisName, section->unit);
    const bool hasCurrentPair =
        currentPair < std::ssize(section->offsets) && !std::isnan(section->offsets[currentPair]);
    const auto addWaveform = [&](Index pair, widgets::ColorRole colorRole, double opacity) {
        pane.addLayer(widgets::SurfaceRowLayer(
            section->surface, pair,
            {tr("pair %1").arg(pair), colorRole, opacity, section->waveformGain, section->offsets[pair]}));
    };
    if (section->waveformGain > 0) {
        for (Index pair = 0; pair < std::ssize(section->offsets); ++pair) {
            if (pair != currentPair && !std::isnan(section->offsets[pair]))
                addWaveform(pair, widgets::ColorRole::SecondaryText, 0.8);
        }
        if (hasCurrentPair) addWaveform(currentPair, widgets::ColorRole::Signal, 1);
    } else {
        widgets::addHeatMap(pane, section->surface,
                            widgets::ColorScale::create(Polarity::Both, 1, m_colorZoom, tr("Relative to peak")));
        if (hasCurrentPair) {
            const widgets::Extent lags = lagAxis.range;
            pane.addLayer(widgets::SegmentLayer(
                {}, {{lags.low, section->offsets[currentPair], lags.high, section->offsets[currentPair]}},
                widgets::ColorRole::Accent));
        }
    }
    if (m_section.isStale()) return pane;
    pane.onClick = [section, onPairClicked = std::move(onPairClicked)](QPointF point, const widgets::Geometry&) {
        const auto getDistance = [&](double offset) {
            return std::isnan(offset) ? INFINITY : std::abs(offset - point.y());
        };
        onPairClicked(std::ranges::min_element(section->offsets, {}, getDistance) - section->offsets.begin());
    };
    return pane;
}

}  // namespace laglens::figures
