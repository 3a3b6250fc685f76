#include <QFontMetricsF>

#include <ranges>

#include "widgets/plot/figure.h"

namespace laglens::widgets {
namespace {

/// Figure margins, derived from the font metrics.
struct Spacing {
    QFontMetricsF metrics;
    double lineHeight = std::ceil(metrics.height());

    double getTopMargin(const Figure::Row& row) const {
        const bool hasTitle = std::ranges::any_of(row.panes, [](const Pane& pane) { return !pane.title.isEmpty(); });
        return std::round(lineHeight * (hasTitle ? 1.7 : 0.6));
    }

    double getBottomMargin(const Figure::Row& row) const {
        double lineCount = 0;
        for (const Pane& pane : row.panes) {
            if (pane.x.labelled) lineCount = std::max(lineCount, pane.x.name.isEmpty() ? 1.4 : 2.6);
        }
        return std::round(lineHeight * lineCount);
    }

    double getMaxLabelWidth(const std::vector<Tick>& ticks) const {
        double width = 0;
        for (const Tick& tick : ticks) width = std::max(width, metrics.horizontalAdvance(tick.label));
        return width;
    }
};

/// Shortens labels wider than `width`: removes the words of their common prefix, then of their common suffix, then
/// elides. Common words do not distinguish "gammatone 300 Hz" from "gammatone 450 Hz".
void shortenLabels(std::vector<Tick>& ticks, const Spacing& spacing, double width) {
    auto labelledTicks = ticks | std::views::filter([](const Tick& tick) { return !tick.label.isEmpty(); });
    for (const bool fromStart : {true, false}) {
        if (std::ranges::distance(labelledTicks) < 2 || spacing.getMaxLabelWidth(ticks) <= width) break;
        const auto getCharacter = [fromStart](const QString& label, qsizetype index) {
            return index + 1 < label.size() ? label[fromStart ? index : label.size() - 1 - index] : QChar();
        };
        qsizetype commonLength = 0;
        for (qsizetype index = 0;; ++index) {
            const QChar character = getCharacter(labelledTicks.front().label, index);
            if (character.isNull() || !std::ranges::all_of(labelledTicks, [&](const Tick& tick) {
                    return getCharacter(tick.label, index) == character;
                }))
                break;
            const bool isDecimalPoint =
                character == '.' && index > 0 && getCharacter(labelledTicks.front().label, index - 1).isDigit();
            if (!character.isLetterOrNumber() && !isDecimalPoint) commonLength = index + 1;
        }
        for (Tick& tick : labelledTicks)
            tick.label = fromStart ? tick.label.mid(commonLength) : tick.label.chopped(commonLength);
    }
    for (Tick& tick : ticks) tick.label = spacing.metrics.elidedText(tick.label, Qt::ElideMiddle, width);
}

void computeYTicks(PaneLayout& paneLayout, const Spacing& spacing, double height, double maxLabelWidth) {
    Axis axis = paneLayout.pane->y;
    axis.range = paneLayout.geometry.y;
    const double count =
        height / spacing.lineHeight /
        (axis.kind == Axis::Kind::Categorical && axis.range.span() * spacing.lineHeight <= height ? 1 : 1.5);
    paneLayout.yTicks = computeTicks(axis, axis.kind == Axis::Kind::Categorical ? count : std::min(count, 8.0));
    if (paneLayout.yTicks.size() < 2 && axis.kind != Axis::Kind::Categorical)
        paneLayout.yTicks = computeTicks(axis, std::min(height / spacing.lineHeight, 8.0));
    if (!axis.labelled) return;
    if (axis.kind == Axis::Kind::Categorical) shortenLabels(paneLayout.yTicks, spacing, maxLabelWidth);
    // Rounded up to line heights, so that the layout does not jitter as zooming changes the labels.
    paneLayout.yLabelWidth =
        spacing.lineHeight * std::max(2.0, std::ceil(spacing.getMaxLabelWidth(paneLayout.yTicks) / spacing.lineHeight));
}

void computeXTicks(PaneLayout& paneLayout, const Spacing& spacing) {
    const double width = paneLayout.geometry.area.width();
    Axis axis = paneLayout.pane->x;
    axis.range = paneLayout.geometry.x;
    for (double count = width / (4 * spacing.lineHeight);; count *= 0.75) {
        paneLayout.xTicks = computeTicks(axis, count);
        if (paneLayout.pane->x.kind == Axis::Kind::Categorical)
            shortenLabels(paneLayout.xTicks, spacing, 5 * spacing.lineHeight);
        if (paneLayout.xTicks.size() < 2) return;
        const double tickSpacing =
            paneLayout.geometry.mapX(paneLayout.xTicks[1].value) - paneLayout.geometry.mapX(paneLayout.xTicks[0].value);
        if (count < 1 || tickSpacing >= spacing.getMaxLabelWidth(paneLayout.xTicks) + spacing.lineHeight) return;
    }
}

void applyAspectRatio(PaneLayout& paneLayout, const Spacing& spacing) {
    Geometry& geometry = paneLayout.geometry;
    const double spanRatio = paneLayout.pane->xUnitsPerYUnit * geometry.area.width() / geometry.area.height();
    const double ySpan = std::max(geometry.y.span(), geometry.x.span() / spanRatio);
    geometry.x = Extent::fromCentre(geometry.x.centre(), ySpan * spanRatio);
    geometry.y = Extent::fromCentre(geometry.y.centre(), ySpan);
    const double labelWidth = paneLayout.yLabelWidth;
    computeYTicks(paneLayout, spacing, geometry.area.height(), labelWidth);
    paneLayout.yLabelWidth = labelWidth;
}

/// Returns the width needed by the tick labels and title of a pane's y axis.
double getYAxisMargin(const PaneLayout& paneLayout, const Spacing& spacing) {
    if (!paneLayout.pane->y.labelled) return 0;
    return paneLayout.yLabelWidth + std::round(spacing.lineHeight * (paneLayout.pane->y.name.isEmpty() ? 0.5 : 1.9));
}

/// Returns pane layouts with their vertical geometry and y ticks set. A side pane follows its main pane.
std::vector<PaneLayout> layOutRows(const Figure& figure, QSizeF size, const Spacing& spacing,
                                   const RenderTarget& target) {
    double availableHeight = size.height() - spacing.lineHeight / 2;
    double totalStretch = 0;
    for (const Figure::Row& row : figure.rows) {
        availableHeight -=
            spacing.getTopMargin(row) + spacing.getBottomMargin(row) + row.fixedHeight * spacing.lineHeight;
        if (row.fixedHeight == 0) totalStretch += row.stretch;
    }
    std::vector<PaneLayout> panes;
    double top = 0;
    for (const Figure::Row& row : figure.rows) {
        const double preferredHeight =
            row.fixedHeight > 0 ? row.fixedHeight * spacing.lineHeight : availableHeight * row.stretch / totalStretch;
        const double height = std::max(std::round(preferredHeight), 4.0);
        top += spacing.getTopMargin(row);
        const auto addPaneLayout = [&](const Pane& pane, bool isSidePane) {
            PaneLayout& paneLayout = panes.emplace_back(PaneLayout{.pane = &pane, .isSidePane = isSidePane});
            paneLayout.geometry = {{0, top, 0, height}, pane.x.range, pane.y.range, pane.y.reversed, target};
            computeYTicks(paneLayout, spacing, height,
                          std::min(8 * spacing.lineHeight, size.width() / (2.5 + row.panes.size())));
        };
        for (const Pane& pane : row.panes) {
            addPaneLayout(pane, false);
            if (pane.sidePane) addPaneLayout(*pane.sidePane, true);
        }
        top += height + spacing.getBottomMargin(row);
    }
    return panes;
}

}  // namespace

Figure Figure::extractPane(const QString& paneName) const {
    Figure figure{.tasks = tasks};
    for (const Row& row : rows) {
        for (Pane pane : row.panes) {
            if (pane.name != paneName) continue;
            pane.x.labelled = true;
            pane.y.labelled = !pane.y.name.isEmpty() || pane.y.labelled;
            figure.addRow(std::move(pane));
        }
    }
    return figure;
}

const PaneLayout* FigureLayout::findPane(const QString& paneName) const {
    const auto it =
        std::ranges::find(panes, paneName, [](const PaneLayout& paneLayout) { return paneLayout.pane->name; });
    return it == panes.end() ? nullptr : &*it;
}

FigureLayout computeLayout(const Figure& figure, QSizeF size, const QFont& font, const RenderTarget& target) {
    const Spacing spacing{QFontMetricsF(font)};
    FigureLayout layout{layOutRows(figure, size, spacing, target), size, font, target};

    // All panes get the same margins, which is what keeps stacked ones aligned.
    const double gap = std::round(spacing.lineHeight / 2);
    std::array<double, 2> leftMargins{gap, gap};  // Of the first pane in a row, and of any other.
    double sideWidth = 0;
    double lastTop = -1;
    for (const PaneLayout& paneLayout : layout.panes) {
        double& left =
            leftMargins[std::exchange(lastTop, paneLayout.geometry.area.top()) == paneLayout.geometry.area.top()];
        if (!paneLayout.isSidePane) left = std::max(left, gap + getYAxisMargin(paneLayout, spacing));
        if (paneLayout.isSidePane)
            sideWidth =
                std::max({sideWidth, 4 * spacing.lineHeight, spacing.lineHeight + getYAxisMargin(paneLayout, spacing)});
    }
    const double right = sideWidth > 0 ? sideWidth + 2 * gap : 3 * gap;
    const bool hasInnerSidePane = std::ranges::any_of(figure.rows, [](const Figure::Row& row) {
        return std::ranges::any_of(row.panes | std::views::reverse | std::views::drop(1),
                                   [](const Pane& pane) { return pane.sidePane != nullptr; });
    });
    const double columnSpacing = (hasInnerSidePane ? right : 3 * gap) + leftMargins[1];

    auto paneLayout = layout.panes.begin();
    for (const Figure::Row& row : figure.rows) {
        const double count = row.panes.size();
        const double width =
            std::max(4.0, std::floor((size.width() - leftMargins[0] - (count - 1) * columnSpacing - right) / count));
        for (std::size_t column = 0; column < row.panes.size(); ++column) {
            QRectF& area = paneLayout->geometry.area;
            area.moveLeft(leftMargins[0] + column * (width + columnSpacing));
            area.setWidth(width);
            // Also aligns the y axis titles of stacked panes.
            if (paneLayout->pane->y.labelled)
                paneLayout->yLabelWidth += leftMargins[column > 0] - gap - getYAxisMargin(*paneLayout, spacing);
            if (paneLayout->pane->xUnitsPerYUnit > 0) applyAspectRatio(*paneLayout, spacing);
            computeXTicks(*paneLayout++, spacing);
            if (!row.panes[column].sidePane) continue;
            paneLayout->geometry.area.moveLeft(area.right() + gap);
            paneLayout->geometry.area.setWidth(paneLayout->pane->y.labelled ? spacing.lineHeight : sideWidth);
            ++paneLayout;
        }
    }
    return layout;
}

RenderTasks collectRenderTasks(const Figure& figure, const FigureLayout& layout) {
    RenderTasks allTasks;
    for (const PaneLayout& paneLayout : layout.panes) {
        for (const auto& layer : paneLayout.pane->layers) layer->appendRenderTasks(paneLayout.geometry, allTasks);
    }
    allTasks.insert(allTasks.end(), figure.tasks.begin(), figure.tasks.end());
    RenderTasks uniqueTasks;
    for (RenderTask& task : allTasks) {
        if (std::ranges::count(uniqueTasks, task.id, &RenderTask::id) == 0) uniqueTasks.push_back(std::move(task));
    }
    return uniqueTasks;
}

}  // namespace laglens::widgets
