#include "app/gui/plot_data.h"

#include <set>

#include "compute/core/utc.h"

namespace laglens::gui {
namespace {

struct PlotPoints {
    std::set<std::string> texts;
    std::vector<std::array<ResultCell, 4>> rows;

    std::string_view internText(const QString& text) { return *texts.insert(text.toStdString()).first; }

    ResultCell makeCell(const widgets::Axis& axis, double value) {
        if (std::isnan(value)) return {};
        if (axis.kind == widgets::Axis::Kind::Categorical) return internText(axis.formatValue(value, 1));
        if (axis.kind == widgets::Axis::Kind::Utc) return addSeconds(axis.origin, value).value_or(axis.origin);
        return axis.kind == widgets::Axis::Kind::Log10 ? std::pow(10, value) : value;
    }
};

std::string makeColumnName(const widgets::Axis& axis, const char* fallbackName) {
    if (axis.kind == widgets::Axis::Kind::Utc) return "utc";
    if (axis.name.contains(' ') && axis.kind == widgets::Axis::Kind::Categorical) return fallbackName;
    const QString unit = axis.kind == widgets::Axis::Kind::Elapsed ? "s" : axis.unit;
    return axis.name.isEmpty() ? fallbackName
                               : (axis.name + ' ' + unit).trimmed().toLower().replace(' ', '_').toStdString();
}

}  // namespace

ResultTable makePlotDataTable(const widgets::FigureLayout& layout) {
    const widgets::Pane& pane = *layout.panes.front().pane;
    const auto points = std::make_shared<PlotPoints>();
    for (const widgets::PaneLayout& paneLayout : layout.panes) {
        for (const auto& layer : paneLayout.pane->layers) {
            layer->exportData(paneLayout.geometry, [&](const QString& series, double x, double y, double value) {
                points->rows.push_back({points->internText(series), points->makeCell(pane.x, x),
                                        points->makeCell(pane.y, y), points->makeCell({}, value)});
            });
        }
    }
    const std::array<std::string, 4> columnNames{"series", makeColumnName(pane.x, "x"), makeColumnName(pane.y, "y"),
                                                 "value"};
    ResultTable table{.rowCount = std::ssize(points->rows)};
    std::vector<int> usedColumns;
    for (int column = 0; column < std::ssize(columnNames); ++column) {
        if (table.rowCount > 0 &&
            std::ranges::all_of(points->rows, [column](const auto& row) { return row[column].index() == 0; }))
            continue;
        usedColumns.push_back(column);
        table.columns.push_back(columnNames[column]);
    }
    table.cell = [points, usedColumns](Index row, Index column) { return points->rows[row][usedColumns[column]]; };
    return table;
}

}  // namespace laglens::gui
