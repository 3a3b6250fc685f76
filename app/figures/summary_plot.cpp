#include "app/figures/summary_plot.h"

#include <QPainter>

#include <algorithm>
#include <map>

#include "app/project/export/match_summary.h"
#include "compute/data/recorder_metadata.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {
namespace {

/// A count, with the time in which it was made.
struct CountBar {
    widgets::Extent interval;  ///< On the axis that the bars stand on.
    Index count = 0;
    double recordedSeconds = 0;
    widgets::ColorRole colorRole = widgets::ColorRole::Signal;
};

QString describeCount(Index count, double recordedSeconds) {
    const bool usesHours = recordedSeconds >= 7200;
    return QObject::tr("%1 in %2 %3")
        .arg(widgets::formatDisplayCount(count, QObject::tr("match"), QObject::tr("matches")),
             widgets::formatDisplayNumber(recordedSeconds / (usesHours ? 3600 : 60), 4), usesHours ? "h" : "min");
}

class CountBarLayer : public widgets::Layer {
public:
    CountBarLayer(std::vector<CountBar> bars, Qt::Orientation orientation)
        : m_bars(std::move(bars)), m_isVertical(orientation == Qt::Vertical) {}

    void paint(QPainter& painter, const widgets::Geometry& geometry) const override {
        for (const CountBar& bar : m_bars) {
            if (bar.count == 0 || !isVisible(bar, geometry)) continue;
            const auto interval = widgets::Extent::fromCentre(bar.interval.centre(), 0.85 * bar.interval.span());
            const widgets::Extent height{0, static_cast<double>(bar.count)};
            QRectF rectangle =
                m_isVertical ? geometry.mapClippedRect(interval, height) : geometry.mapClippedRect(height, interval);
            rectangle.setSize(rectangle.size().expandedTo({1, 1}));
            painter.fillRect(rectangle, geometry.resolveColor(bar.colorRole));
        }
    }

    QString formatReadout(QPointF value, const widgets::Geometry&) const override {
        const auto bar = std::ranges::find_if(m_bars, [&](const CountBar& candidate) {
            return candidate.interval.contains(m_isVertical ? value.x() : value.y());
        });
        return bar == m_bars.end() ? QString() : describeCount(bar->count, bar->recordedSeconds);
    }

    void exportData(const widgets::Geometry& geometry, const widgets::DataSink& sink) const override {
        for (const CountBar& bar : m_bars) {
            if (!isVisible(bar, geometry)) continue;
            const auto count = static_cast<double>(bar.count);
            sink(QObject::tr("recorded seconds"), m_isVertical ? bar.interval.low : count,
                 m_isVertical ? count : bar.interval.centre(), bar.recordedSeconds);
        }
    }

private:
    bool isVisible(const CountBar& bar, const widgets::Geometry& geometry) const {
        const widgets::Extent view = m_isVertical ? geometry.x : geometry.y;
        return bar.interval.high > view.low && bar.interval.low < view.high;
    }

    std::vector<CountBar> m_bars;
    bool m_isVertical;
};

widgets::Axis makeCountAxis(const std::vector<CountBar>& bars) {
    Index maxCount = 4;  // Keeps the ticks at integers.
    for (const CountBar& bar : bars) maxCount = std::max(maxCount, bar.count);
    return widgets::Axis::makeLinear({0, 1.08 * maxCount}, QObject::tr("Matches"));
}

QString getSiteLabel(const std::string& site) {
    return site.empty() ? QObject::tr("no site") : widgets::toDisplayText(site);
}

}  // namespace

bool SummaryPlot::appliesTo(const project::Result& result) {
    return std::ranges::any_of(*result.traces, [](const Trace& trace) {
        return trace.recorder && (trace.recorder->start || !trace.recorder->site.empty());
    });
}

widgets::Pane SummaryPlot::makePeriodPane(const project::MatchSummary& summary, Index classIndex) {
    const bool isOneSite = m_selectedSite && std::ranges::contains(summary.sites, *m_selectedSite);
    std::map<Index, CountBar> barsByPeriod;
    for (const project::MatchSummary::Cell& cell : summary.cells) {
        if (!cell.period) continue;
        CountBar& bar = barsByPeriod[*cell.period];  // Other sites' periods keep the axis stable.
        if (isOneSite && summary.sites[cell.site] != m_selectedSite) continue;
        bar.count += cell.counts[classIndex];
        bar.recordedSeconds += cell.recordedSeconds;
    }
    widgets::Pane pane{.name = tr("Matches by period")};
    if (barsByPeriod.empty()) return pane;

    const bool isHourOfDay = summary.periodKind == project::SummaryPeriod::HourOfDay;
    const Index firstPeriod = isHourOfDay ? 0 : barsByPeriod.begin()->first;
    const double width = isHourOfDay ? 1 : summary.getPeriodSeconds();
    std::vector<CountBar> bars;
    std::vector<widgets::BoxLayer::Box> recordedPeriods;
    CountBar total;
    for (auto& [period, bar] : barsByPeriod) {
        bar.interval = {(period - firstPeriod) * width, (period - firstPeriod + 1) * width};
        if (bar.recordedSeconds == 0 && bar.count == 0) continue;
        bars.push_back(bar);
        if (recordedPeriods.empty() || recordedPeriods.back().x.high < bar.interval.low)
            recordedPeriods.push_back({bar.interval});
        recordedPeriods.back().x.high = bar.interval.high;
        total.count += bar.count;
        total.recordedSeconds += bar.recordedSeconds;
    }
    m_periodZoom->setLimits({0, isHourOfDay ? 24 : barsByPeriod.rbegin()->second.interval.high}, width);
    pane.x = isHourOfDay ? widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_periodZoom, tr("Hour of day"))
                         : widgets::Axis::fromZoom(widgets::Axis::Kind::Utc, m_periodZoom, tr("Time"));
    if (!isHourOfDay) pane.x.origin = summary.getPeriodStart(firstPeriod);
    pane.y = makeCountAxis(bars);
    const QString className = widgets::toDisplayText(summary.classes[classIndex]);
    pane.title = tr("%1: %2").arg(isOneSite ? tr("%1 at %2").arg(className, getSiteLabel(*m_selectedSite)) : className,
                                  describeCount(total.count, total.recordedSeconds));
    pane.addLayer(widgets::BoxLayer(std::move(recordedPeriods), {tr("recorded"), widgets::ColorRole::Signal, 0.1}));
    pane.addLayer(CountBarLayer(std::move(bars), Qt::Vertical));
    return pane;
}

widgets::Pane SummaryPlot::makeSitePane(const project::MatchSummary& summary, Index classIndex) {
    std::vector<CountBar> bars(summary.sites.size());
    for (const project::MatchSummary::Cell& cell : summary.cells) {
        bars[cell.site].count += cell.counts[classIndex];
        bars[cell.site].recordedSeconds += cell.recordedSeconds;
    }
    for (Index site = 0; site < std::ssize(bars); ++site) {
        bars[site].interval = widgets::Extent::fromCentre(site, 1);
        if (summary.sites[site] == m_selectedSite) bars[site].colorRole = widgets::ColorRole::Kernel;
    }
    const Shared<std::vector<std::string>> sites = makeShared(summary.sites);
    widgets::Pane pane{.name = tr("Matches by site"),
                       .x = makeCountAxis(bars),
                       .y = makeItemAxis(m_siteZoom, std::ssize(bars), {},
                                         [sites](Index site) {
                                             return getSiteLabel((*sites)[roundToItemIndex(site, std::ssize(*sites))]);
                                         }),
                       .title = tr("By site")};
    pane.addLayer(CountBarLayer(std::move(bars), Qt::Horizontal));
    pane.onClick = [this, sites](QPointF point, const widgets::Geometry&) {
        const std::string& site = (*sites)[roundToItemIndex(point.y(), std::ssize(*sites))];
        m_selectedSite = m_selectedSite == site ? std::nullopt : std::optional(site);
    };
    return pane;
}

widgets::Figure SummaryPlot::buildFigure(const SceneContext& context, const project::Result& result) {
    std::vector<Index> rejectedRows;
    for (const auto& [row, review] : result.reviewedRows) {
        if (project::isMatchRejected(result, row)) rejectedRows.push_back(row);
    }
    widgets::Figure figure;
    const auto summary = m_summary.get(
        figure.tasks, {result.get<ScanOutput>(), result.kernels, result.document.parameters, rejectedRows},
        [result](const Job&) { return project::summarizeMatches(result); });
    if (!summary) return makeMessageFigure({}, figure.tasks);
    const KernelEntry* entry = context.findCurrentKernelEntry();
    const auto className = std::ranges::find(summary->classes, entry != nullptr ? entry->className : std::string());
    const Index classIndex = className == summary->classes.end() ? 0 : className - summary->classes.begin();
    std::vector<widgets::Pane>& panes = figure.rows.emplace_back().panes;
    if (widgets::Pane pane = makePeriodPane(*summary, classIndex); !pane.layers.empty())
        panes.push_back(std::move(pane));
    if (summary->sites.size() > 1 || panes.empty()) panes.push_back(makeSitePane(*summary, classIndex));
    return figure;
}

}  // namespace laglens::figures
