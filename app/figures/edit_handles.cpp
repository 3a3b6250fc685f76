#include "app/figures/edit_handles.h"

#include "compute/core/error.h"
#include "compute/pipeline/kernels/kernel_classes.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {

namespace {

/// Returns none while the parameter is malformed, which the analysis reports.
ClassThresholds findValidClassThresholds(const Parameters& parameters) {
    try {
        return getClassThresholds(parameters);
    } catch (const UsageError&) {
        return {};
    }
}

void addCornerHandles(widgets::Pane& pane, Qt::Orientation orientation, Interval band, widgets::Extent limits,
                      bool isSet, widgets::ColorRole colorRole, const std::function<void(Interval)>& onMove) {
    const bool logarithmic = (orientation == Qt::Horizontal ? pane.y : pane.x).kind == widgets::Axis::Kind::Log10;
    for (const bool isLow : {true, false}) {
        const auto onDrag = [=](double coordinate) {
            const double hertz =
                widgets::roundToSignificantDigits(limits.clamp(logarithmic ? std::pow(10, coordinate) : coordinate));
            const Interval newBand{isLow ? hertz : band.low, isLow ? band.high : hertz};
            if (newBand.low < newBand.high) onMove(newBand);
        };
        const double corner = isLow ? band.low : band.high;
        const QString label = isSet   ? widgets::formatFrequency(corner, 4)
                              : isLow ? QObject::tr("low cut")
                                      : QObject::tr("high cut");
        pane.handles.push_back({orientation, logarithmic ? std::log10(corner) : corner, label, colorRole, onDrag});
    }
}

}  // namespace

widgets::Extent getBandLimits(double rate) {
    return {widgets::roundToSignificantDigits(rate / 2000, 1), widgets::roundToSignificantDigits(rate * 0.49)};
}

void addBandHandles(widgets::Pane& pane, Qt::Orientation orientation, const SceneContext& context, double rate) {
    if (!getParameter("band").appliesTo(context.document.analysis)) return;
    const bool logarithmic = (orientation == Qt::Horizontal ? pane.y : pane.x).kind == widgets::Axis::Kind::Log10;
    const auto toAxisCoordinate = [logarithmic](double hertz) { return logarithmic ? std::log10(hertz) : hertz; };
    const widgets::Extent limits = getBandLimits(rate);
    const std::optional<Interval> configuredBand = context.document.parameters.interval("band");
    const Interval band = configuredBand.value_or(Interval{limits.low, limits.high});
    std::vector<widgets::BoxLayer::Box> stopBands;
    const auto addStopBand = [&](widgets::Extent coordinates) {
        stopBands.push_back(orientation == Qt::Horizontal ? widgets::BoxLayer::Box{.y = coordinates}
                                                          : widgets::BoxLayer::Box{.x = coordinates});
    };
    const Parameters& parameters = context.document.parameters;
    const double minHz = std::max(configuredBand ? configuredBand->low : 0, parameters.number("highpass").value_or(0));
    const double maxHz =
        std::min(configuredBand ? configuredBand->high : rate, parameters.number("lowpass").value_or(rate));
    if (minHz > 0) addStopBand({widgets::BoxLayer::kUnbounded.low, toAxisCoordinate(minHz)});
    if (maxHz < rate) addStopBand({toAxisCoordinate(maxHz), widgets::BoxLayer::kUnbounded.high});
    pane.addLayer(
        widgets::BoxLayer(std::move(stopBands), {QObject::tr("filtered out"), widgets::ColorRole::Background, 0.6}));
    if (!context.edit) return;
    addCornerHandles(pane, orientation, band, limits, configuredBand.has_value(),
                     configuredBand ? widgets::ColorRole::Accent : widgets::ColorRole::SecondaryText,
                     [&context](Interval newBand) {
                         context.edit(QObject::tr("Change the band"),
                                      [&](project::Document& document) { document.parameters.set("band", newBand); });
                     });
}

void addKernelBandHandles(widgets::Pane& pane, const SceneContext& context, const KernelEntry& entry, double maxHz) {
    if (!context.edit) return;
    const Interval band = getKernelEdit(context.document, entry.id)
                              .band.value_or(Interval{entry.kernel.band->first, entry.kernel.band->second});
    addCornerHandles(pane, Qt::Horizontal, band, {0, maxHz}, true, widgets::ColorRole::Kernel,
                     [&context, id = entry.id](Interval newBand) {
                         context.edit(QObject::tr("Change a kernel's band"),
                                      [&](project::Document& document) { document.edits[id].band = newBand; });
                     });
}

void addTrimHandles(widgets::Pane& pane, const SceneContext& context, const KernelEntry& entry, widgets::Extent cut,
                    double step) {
    if (!context.edit || !entry.sourceTrace) return;
    const KernelEdit resultEdit = getKernelEdit(context.result.document, entry.id);
    const KernelEdit documentEdit = getKernelEdit(context.document, entry.id);
    const widgets::Extent untrimmed{cut.low - resultEdit.trimStart, cut.high + resultEdit.trimEnd};
    const widgets::Extent trimmed{untrimmed.low + documentEdit.trimStart, untrimmed.high - documentEdit.trimEnd};

    for (const bool isStart : {true, false}) {
        // A kernel can grow as far as there are samples around it.
        const double minTrim = isStart
                                   ? resultEdit.trimStart - entry.positions.begin * step
                                   : resultEdit.trimEnd - (entry.sourceTrace->length() - entry.positions.end) * step;
        const auto onDrag = [&context, id = entry.id, untrimmed, trimmed, step, minTrim, isStart](double time) {
            const double requestedTrim = isStart ? std::min(time, trimmed.high - 2 * step) - untrimmed.low
                                                 : untrimmed.high - std::max(time, trimmed.low + 2 * step);
            const double trim =
                widgets::roundToSignificantDigits(std::round(std::max(requestedTrim, minTrim) / step) * step, 12);
            context.edit(QObject::tr("Trim a kernel"), [&](project::Document& document) {
                (isStart ? document.edits[id].trimStart : document.edits[id].trimEnd) = trim;
            });
        };
        pane.handles.push_back(
            {Qt::Vertical, isStart ? trimmed.low : trimmed.high, {}, widgets::ColorRole::Kernel, onDrag});
    }
}

std::vector<widgets::Handle> makeThresholdHandles(const SceneContext& context, const KernelEntry& kernel,
                                                  const TraceScan::KernelSummary& scores, Polarity polarity,
                                                  double maxScore) {
    const Threshold edited = getKernelEdit(context.document, kernel.id).threshold;
    const ClassThresholds classThresholds = findValidClassThresholds(context.document.parameters);
    const bool isPerClass = edited == Threshold{} && classThresholds.contains(kernel.className);
    const Threshold kernelThreshold = isPerClass              ? classThresholds.at(kernel.className)
                                      : edited != Threshold{} ? edited
                                                              : kernel.threshold;
    const bool isPerKernel = kernelThreshold.kind != Threshold::Kind::Default;
    const Threshold configuredThreshold =
        isPerKernel ? kernelThreshold : context.document.parameters.threshold("threshold");
    const double mad = configuredThreshold.kind == Threshold::Kind::Mad && scores.medianMad ? scores.medianMad->mad : 0;
    std::optional<double> absoluteThreshold = scores.threshold;
    if (configuredThreshold.kind == Threshold::Kind::Absolute || mad > 0)
        absoluteThreshold = configuredThreshold.value * (mad > 0 ? mad : 1);
    if (!absoluteThreshold && !context.edit) return {};

    QString label =
        absoluteThreshold ? widgets::formatDisplayNumber(*absoluteThreshold, 3) : QObject::tr("no threshold");
    if (mad > 0) label += QStringLiteral(" = %1 MAD").arg(widgets::formatDisplayNumber(configuredThreshold.value, 3));
    if (isPerKernel) label = (isPerClass ? QObject::tr("class: %1") : QObject::tr("own: %1")).arg(label);
    std::vector<widgets::Handle> handles;
    for (const double sign : {1, -1}) {
        if (polarity == (sign > 0 ? Polarity::Negative : Polarity::Positive)) continue;
        const auto onDrag = [=, &context, id = kernel.id, className = kernel.className](double score) {
            const double rectifiedScore = std::clamp(sign * score, maxScore / 100, maxScore);
            const Threshold newThreshold{mad > 0 ? Threshold::Kind::Mad : Threshold::Kind::Absolute,
                                         widgets::roundToSignificantDigits(rectifiedScore / (mad > 0 ? mad : 1))};
            context.edit(QObject::tr("Change the threshold"), [&](project::Document& document) {
                if (isPerClass) {
                    ClassThresholds thresholds = classThresholds;
                    thresholds[className] = newThreshold;
                    return setClassThresholds(document.parameters, thresholds);
                }
                if (isPerKernel) document.edits[id].threshold = newThreshold;
                if (!isPerKernel) document.parameters.set("threshold", newThreshold);
            });
        };
        handles.push_back({Qt::Horizontal, sign * std::min(absoluteThreshold.value_or(maxScore), maxScore),
                           handles.empty() ? label : QString(),
                           absoluteThreshold ? widgets::ColorRole::Limit : widgets::ColorRole::SecondaryText, onDrag});
    }
    return handles;
}

}  // namespace laglens::figures
