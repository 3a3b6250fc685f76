#include "widgets/plot/axis.h"

#include <QDateTime>

#include <array>
#include <cmath>

namespace laglens::widgets {
namespace {

constexpr double kMinute = 60;
constexpr double kHour = 3600;
constexpr double kDay = 86400;

/// Returns the smallest of 1, 2 or 5 times a power of ten that is >= `minStep`.
double roundUpToNiceStep(double minStep) {
    const double power = std::pow(10.0, std::floor(std::log10(minStep)));
    for (const double factor : {1, 2, 5}) {
        if (factor * power >= minStep) return factor * power;
    }
    return 10 * power;
}

double roundUpToClockStep(double minStep) {
    if (minStep <= 10) return roundUpToNiceStep(minStep);
    constexpr std::array kSteps{15.0,         30.0,  kMinute,   2 * kMinute, 5 * kMinute, 10 * kMinute, 15 * kMinute,
                                30 * kMinute, kHour, 2 * kHour, 3 * kHour,   6 * kHour,   12 * kHour};
    const auto* step = std::ranges::lower_bound(kSteps, minStep);
    return step != kSteps.end() ? *step : kDay * roundUpToNiceStep(std::max(1.0, minStep / kDay));
}

int getDecimalCount(double step) { return std::clamp(static_cast<int>(std::ceil(-std::log10(step) - 1e-9)), 0, 9); }

QString formatNumberForStep(double value, double step) {
    const double magnitude = std::abs(value);
    if (magnitude < step * 1e-6) return QStringLiteral("0");
    if (step >= 1e5 || (step < 1e-4 && magnitude < 1e-2)) {
        const int digits = std::clamp(static_cast<int>(std::log10(magnitude / step)) + 1, 0, 15);
        const QStringList mantissaAndExponent = QString::number(value, 'e', digits).split('e');
        return useUnicodeMinus(QString::number(mantissaAndExponent[0].toDouble(), 'g', 16) + 'e' +
                               QString::number(mantissaAndExponent[1].toInt()));
    }
    return useUnicodeMinus(QString::number(value, 'f', getDecimalCount(step)));
}

/// A time split so that rounding the fraction carries into the seconds.
struct ClockTime {
    Index seconds;
    QString fraction;  ///< Includes the decimal point; empty if there are no decimals.

    ClockTime(double value, int decimalCount) {
        const double unit = std::pow(10.0, decimalCount);
        seconds = std::floor(value);
        Index fractionDigits = std::llround((value - seconds) * unit);
        if (fractionDigits >= unit) ++seconds, fractionDigits = 0;
        if (decimalCount > 0) fraction = QStringLiteral(".%1").arg(fractionDigits, decimalCount, 10, QChar('0'));
    }
};

/// Returns the number of the axis's units in one unit of its labels.
double getDisplayScale(const Axis& axis) {
    const double maxValue = axis.kind == Axis::Kind::Log10 ? std::pow(10, axis.range.high) : axis.range.high;
    return axis.unit == "Hz" && maxValue >= 2000 ? 1000 : 1;
}

bool usesClockFormat(const Axis& axis) { return std::max(axis.range.high, axis.maxElapsedSeconds) >= 2 * kMinute; }

bool showsHours(const Axis& axis) { return std::max(axis.range.high, axis.maxElapsedSeconds) > kHour; }

QString formatElapsed(const Axis& axis, double value, double step) {
    if (!usesClockFormat(axis)) return formatNumberForStep(value, step);
    const ClockTime time(std::abs(value), getDecimalCount(step));
    const auto formatTwoDigits = [](Index field) { return QStringLiteral("%1").arg(field, 2, 10, QChar('0')); };
    const QString leadingFields =
        showsHours(axis) ? QString::number(time.seconds / 3600) + ':' + formatTwoDigits(time.seconds / 60 % 60)
                         : QString::number(time.seconds / 60);
    return useUnicodeMinus((value < -step / 2 ? "-" : "") + leadingFields + ':' + formatTwoDigits(time.seconds % 60) +
                           time.fraction);
}

/// Seconds from the midnight before the origin, which a double holds to well under a nanosecond.
double getSecondsSinceMidnight(UtcTime origin) {
    return std::chrono::duration<double>(origin - std::chrono::floor<std::chrono::days>(origin)).count();
}

QString formatUtcValue(const Axis& axis, double value, int decimalCount, const QString& format) {
    const ClockTime time(getSecondsSinceMidnight(axis.origin) + value, decimalCount);
    const std::chrono::seconds midnight = std::chrono::floor<std::chrono::days>(axis.origin).time_since_epoch();
    return QDateTime::fromSecsSinceEpoch(midnight.count() + time.seconds).toUTC().toString(format) + time.fraction;
}

QString formatUtcTick(const Axis& axis, double value, double step) {
    if (step < kMinute) return formatUtcValue(axis, value, getDecimalCount(step), "HH:mm:ss");
    const QString time = formatUtcValue(axis, value, 0, "HH:mm");
    return time == "00:00" && step >= kHour ? formatUtcValue(axis, value, 0, "MMM d") : time;
}

QString formatItem(const Axis& axis, double value) {
    const Index item = std::llround(value);
    return axis.getItemName ? axis.getItemName(item) : QString::number(item);
}

std::vector<Tick> computeLogTicks(Extent range, double maxTickCount, double scale) {
    const bool hasMinorTicks = range.span() * 3 <= maxTickCount;
    const int stride = std::max(1.0, std::ceil(range.span() / maxTickCount));
    std::vector<Tick> ticks;
    for (int power = std::floor(range.low); power <= range.high; power += stride) {
        for (const double factor : {1, 2, 5}) {
            const double value = power + std::log10(factor);
            if ((hasMinorTicks || factor == 1) && range.contains(value))
                ticks.push_back({value, formatDisplayNumber(std::pow(10, value) / scale, 6)});
        }
    }
    return ticks;
}

}  // namespace

Axis Axis::makeLinear(Extent range, const QString& name, const QString& unit) {
    return {.range = range, .name = name, .unit = unit};
}

Axis Axis::fromZoom(Kind kind, const std::shared_ptr<Zoom>& zoom, const QString& name, const QString& unit) {
    return {.kind = kind,
            .range = zoom->visibleRange(),
            .name = name,
            .unit = unit,
            .maxElapsedSeconds = zoom->limits().high,
            .zoom = zoom};
}

Axis Axis::withoutLabels() const {
    Axis axis = *this;
    axis.labelled = false;
    return axis;
}

QString Axis::getDisplayUnit() const { return getDisplayScale(*this) == 1 ? unit : 'k' + unit; }

QString Axis::formatTitle() const {
    if (kind == Kind::Utc)
        return QStringLiteral("%1 (UTC, %2)").arg(name, formatUtcValue(*this, range.low, 0, "yyyy-MM-dd"));
    if (kind == Kind::Elapsed)
        return name + (!usesClockFormat(*this) ? " (s)" : showsHours(*this) ? " (h:min:s)" : " (min:s)");
    return unit.isEmpty() ? name : QStringLiteral("%1 (%2)").arg(name, getDisplayUnit());
}

QString Axis::formatValue(double value, double resolution) const {
    const double scale = getDisplayScale(*this);
    switch (kind) {
        case Kind::Number:
            return (formatNumberForStep(value / scale, resolution / scale) + ' ' + getDisplayUnit()).trimmed();
        case Kind::Log10:
            return (formatDisplayNumber(std::pow(10, value) / scale, 3) + ' ' + getDisplayUnit()).trimmed();
        case Kind::Elapsed: return formatElapsed(*this, value, resolution) + (usesClockFormat(*this) ? "" : " s");
        case Kind::Utc: return formatUtcValue(*this, value, getDecimalCount(resolution), "yyyy-MM-dd HH:mm:ss");
        case Kind::Categorical: return formatItem(*this, std::min(value, range.high - 1e-6));
    }
    return {};
}

std::vector<Tick> computeTicks(const Axis& axis, double maxTickCount) {
    maxTickCount = std::max(maxTickCount, 1.0);
    const double minStep = axis.range.span() / maxTickCount;
    if (!std::isnormal(minStep) || minStep < 0) return {};
    const double scale = getDisplayScale(axis);
    if (axis.kind == Axis::Kind::Log10) return computeLogTicks(axis.range, maxTickCount, scale);

    const bool isUtc = axis.kind == Axis::Kind::Utc;
    const bool isClock = isUtc || (axis.kind == Axis::Kind::Elapsed && usesClockFormat(axis));
    const double step =
        isClock ? roundUpToClockStep(minStep)
                : roundUpToNiceStep(axis.kind == Axis::Kind::Categorical ? std::max(minStep, 1.0) : minStep);
    const double shift = isUtc ? getSecondsSinceMidnight(axis.origin) : 0;
    const double first = std::ceil((axis.range.low + shift) / step - 1e-9);
    std::vector<Tick> ticks;
    for (int index = 0; index <= maxTickCount + 1; ++index) {
        const double value = (first + index) * step - shift;
        if (value > axis.range.high + step * 1e-9) break;
        ticks.push_back({value, isUtc                              ? formatUtcTick(axis, value, step)
                                : axis.kind == Axis::Kind::Elapsed ? formatElapsed(axis, value, step)
                                : axis.kind == Axis::Kind::Categorical
                                    ? formatItem(axis, value)
                                    : formatNumberForStep(value / scale, step / scale)});
    }
    return ticks;
}

}  // namespace laglens::widgets
