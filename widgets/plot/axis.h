#pragma once

#include <QString>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "widgets/plot/text.h"
#include "widgets/plot/zoom.h"

namespace laglens::widgets {

struct Axis {
    enum class Kind {
        Number,
        Log10,        ///< Values are log10 of the labelled quantity.
        Elapsed,      ///< Seconds, labelled as h:mm:ss from two minutes on.
        Utc,          ///< Seconds after `origin`.
        Categorical,  ///< Item i lies from i - 0.5 to i + 0.5.
    };
    Kind kind = Kind::Number;
    Extent range;
    QString name;
    QString unit;
    bool labelled = true;   ///< False if an adjacent pane with the same axis draws the labels.
    bool reversed = false;  ///< Values grow downwards.
    UtcTime origin;
    double maxElapsedSeconds = 0;               ///< Upper zoom limit; keeps the label format stable while panning.
    std::function<QString(Index)> getItemName;  ///< Without it, items are numbered.
    std::shared_ptr<Zoom> zoom;                 ///< Changed by gestures. Null for a fixed axis.
    std::optional<Index> currentItem;           ///< The item to highlight beside a y axis.

    static Axis makeLinear(Extent range, const QString& name, const QString& unit = {});
    static Axis fromZoom(Kind kind, const std::shared_ptr<Zoom>& zoom, const QString& name, const QString& unit = {});
    Axis withoutLabels() const;

    /// The unit of the labels: kHz for an axis in Hz that reaches 2 kHz, and otherwise `unit`.
    QString getDisplayUnit() const;

    /// The name and unit, and for UTC the date.
    QString formatTitle() const;

    /// Formats `value` with its unit and enough digits to resolve a difference of `resolution`.
    QString formatValue(double value, double resolution) const;
};

struct Tick {
    double value = 0;
    QString label;
};

/// Returns ticks at round values inside `axis.range`, at most about `maxTickCount` of them.
std::vector<Tick> computeTicks(const Axis& axis, double maxTickCount);

}  // namespace laglens::widgets
