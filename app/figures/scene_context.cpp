#include "app/figures/scene_context.h"

namespace laglens::figures {

SceneContext::SceneContext() {
    result.rawTraces = result.traces = std::make_shared<const Traces>();
    result.kernels = std::make_shared<const KernelSet>();
}

const KernelEntry* SceneContext::findCurrentKernelEntry() const {
    const std::vector<KernelEntry>& entries = result.kernels->entries;
    const auto it = std::ranges::find(entries, currentKernelId, &KernelEntry::id);
    return it != entries.end() ? &*it : entries.empty() ? nullptr : &entries.front();
}

KernelEdit getKernelEdit(const project::Document& document, const std::string& kernelId) {
    const auto it = document.edits.find(kernelId);
    return it == document.edits.end() ? KernelEdit() : it->second;
}

widgets::Axis makeItemAxis(const std::shared_ptr<widgets::Zoom>& zoom, Index count, const QString& name,
                           std::function<QString(Index)> getItemName) {
    zoom->setLimits({-0.5, std::max<Index>(count, 1) - 0.5}, 1);
    widgets::Axis axis = widgets::Axis::fromZoom(widgets::Axis::Kind::Categorical, zoom, name);
    axis.reversed = true;
    axis.getItemName = [count, getItemName = std::move(getItemName)](Index item) {
        return item >= 0 && item < count ? getItemName(item) : QString();
    };
    return axis;
}

widgets::Axis makeSecondsAxis(const QString& name, std::optional<double> rate, widgets::Extent range) {
    return widgets::Axis::makeLinear(range, name, rate ? "s" : QObject::tr("samples"));
}

widgets::Axis makeSecondsAxis(const QString& name, std::optional<double> rate,
                              const std::shared_ptr<widgets::Zoom>& zoom) {
    return widgets::Axis::fromZoom(widgets::Axis::Kind::Number, zoom, name, makeSecondsAxis(name, rate).unit);
}

double roundScoreLimit(double maxMagnitude) {
    for (const double range : {0.02, 0.05, 0.1, 0.2, 0.3, 0.5}) {
        if (maxMagnitude > 0 && maxMagnitude <= range) return range;
    }
    return 1;
}

Index roundToItemIndex(double value, Index count) {
    return std::max<Index>(0, std::min<Index>(std::llround(value), count - 1));
}

widgets::Figure makeMessageFigure(const QString& message, widgets::RenderTasks tasks) {
    widgets::Figure figure{.tasks = std::move(tasks)};
    figure.addRow({.x = widgets::Axis().withoutLabels(),
                   .y = widgets::Axis().withoutLabels(),
                   .message = message,
                   .hasGrid = false,
                   .hasFrame = false});
    return figure;
}

}  // namespace laglens::figures
