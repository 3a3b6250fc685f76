#pragma once

#include <algorithm>
#include <limits>

namespace laglens::widgets {

/// A closed interval of an axis, in the axis's unit.
struct Extent {
    double low = 0;
    double high = 1;

    static Extent fromEndpoints(double a, double b) { return {std::min(a, b), std::max(a, b)}; }
    static Extent fromCentre(double centre, double span) { return {centre - span / 2, centre + span / 2}; }

    /// Returns the empty interval, which is the initial value for include().
    static Extent makeEmpty() {
        return {std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
    }

    double span() const { return high - low; }
    double centre() const { return (low + high) / 2; }
    bool empty() const { return !(low <= high); }
    bool contains(double value) const { return low <= value && value <= high; }
    double clamp(double value) const { return std::clamp(value, low, high); }
    Extent intersection(Extent other) const { return {std::max(low, other.low), std::min(high, other.high)}; }

    /// Expands to contain `value`, unless it is NaN.
    void include(double value) {
        if (value < low) low = value;
        if (value > high) high = value;
    }

    /// Adds `fraction` of the span at each end. The result always has a positive span, so it is a valid axis range.
    Extent withPadding(double fraction) const {
        if (empty()) return {-1, 1};
        if (low == high) return fromCentre(low, low == 0 ? 2 : std::max(low, -low));
        return fromCentre(centre(), span() * (1 + 2 * fraction));
    }

    bool operator==(const Extent&) const = default;
};

}  // namespace laglens::widgets
