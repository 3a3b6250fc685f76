#pragma once

#include <map>
#include <memory>
#include <span>

#include "compute/data/catalog.h"
#include "compute/data/kernel.h"
#include "compute/pipeline/time_spec.h"

namespace laglens {

/// The pick that a window was made from.
struct WindowPick {
    std::string eventId;
    std::shared_ptr<const Event> event;  ///< Null if no catalogue lists it.
    std::string phase;
    TimeSpec time;
    TimeSpec firstArrival;  ///< The event's earliest pick at the same station.

    bool operator==(const WindowPick&) const = default;
};

/// A range of a trace, from a selection or a row of --windows: a kernel for scan and decompose, an item for pairs and
/// matrix. It is cut after preprocessing, so it follows every change of band. Windows that share a name are the
/// channels of one kernel.
struct Window {
    std::string name;
    std::string trace;  ///< May be empty if there is only one.
    TimeSpec start;
    double length = 0;             ///< Seconds
    double weight = 1;             ///< Of this channel in its kernel.
    std::optional<Interval> band;  ///< Hz: the rows of a spectrogram that the kernel is scored on.
    std::optional<WindowPick> pick;
    std::string className;  ///< Empty gives the kernel its name as its class.

    bool operator==(const Window&) const = default;
};

/// In Window::trace, precedes a zero-based channel index. Valid only if the inputs are one file.
inline constexpr const char* kChannelIndexPrefix = "#";

/// What the user has changed about one kernel. Its source stays untouched.
struct KernelEdit {
    std::string name;      ///< Empty keeps the original name.
    double trimStart = 0;  ///< Seconds taken off the start. Below 0 it lengthens a kernel that was cut from a trace.
    double trimEnd = 0;
    bool disabled = false;
    bool deleted = false;
    Threshold threshold;           ///< Of kind Default, the common threshold applies.
    std::optional<Interval> band;  ///< Overrides the band of a window or a saved kernel.

    /// Override the channels' weights, keyed by the names that getChannelNames returns.
    std::map<std::string, double> weights;

    std::string className;  ///< Empty keeps the original class.

    /// If above 0, the kernel's windows are this many examples with equally many channels, and the kernel is their
    /// mean.
    Index exampleCount = 0;

    bool operator==(const KernelEdit&) const = default;
};

/// Returns each channel's trace name, followed by (2) and so on if an earlier channel has the same.
std::vector<std::string> getChannelNames(const Kernel& kernel);

/// A time range in which a scan has no scores.
struct Exclusion {
    TimeSpec start;
    TimeSpec end;
    std::string kernel;  ///< An id. Empty means every kernel.

    bool operator==(const Exclusion&) const = default;
};

/// Whether the analysis uses kernel files and generators.
inline bool usesKernels(Analysis analysis) { return analysis == Analysis::Scan || analysis == Analysis::Decompose; }

/// True for all analyses except match and the reports of pairs that use entire traces.
bool usesWindows(Analysis analysis, const Parameters& parameters);

/// Returns whether the inputs are long signals whose segments are joined across files, as opposed to independent items.
bool usesContinuousSignals(Analysis analysis, const Parameters& parameters, bool hasWindows);

/// The validation that the window, the command line and Python share. Throws UsageError.
void validateSetup(Analysis analysis, const Parameters& parameters, std::span<const Window> windows,
                   std::span<const Exclusion> exclusions);

}  // namespace laglens
