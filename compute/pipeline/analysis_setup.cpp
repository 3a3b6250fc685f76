#include "compute/pipeline/analysis_setup.h"

#include "compute/core/error.h"
#include "compute/parameters/phase_settings.h"
#include "compute/pipeline/kernels/kernel_classes.h"

namespace laglens {
namespace {

void checkTimeOrder(const TimeSpec& start, const TimeSpec& end, const std::string& description) {
    if (start.index() == end.index() && start >= end) {
        throw UsageError(description + " must end after it starts, but goes from " + formatTimeSpec(start) + " to " +
                         formatTimeSpec(end) + '.');
    }
}

}  // namespace

bool usesWindows(Analysis analysis, const Parameters& parameters) {
    return analysis != Analysis::Match && getParameter("marker").hasEffect(analysis, parameters);
}

bool usesContinuousSignals(Analysis analysis, const Parameters& parameters, bool hasWindows) {
    return usesKernels(analysis) || analysis == Analysis::Discover || hasWindows || parameters.number("period") ||
           parameters.text("marker") || parameters.usesMovingWindows();
}

void validateSetup(Analysis analysis, const Parameters& parameters, std::span<const Window> windows,
                   std::span<const Exclusion> exclusions) {
    parameters.validate(analysis);
    const Parameters effectiveParameters = parameters.filterUpToStage(Stage::Selection, analysis);
    static_cast<void>(PhaseSettings(effectiveParameters));
    getClassThresholds(effectiveParameters);
    const auto from = getTimeParameter(effectiveParameters, "from");
    const auto to = getTimeParameter(effectiveParameters, "to");
    if (from && to) checkTimeOrder(*from, *to, "The time range");
    for (const Exclusion& exclusion : exclusions) checkTimeOrder(exclusion.start, exclusion.end, "An excluded range");
    for (const Window& window : windows) {
        if (window.name.empty()) throw UsageError("A window needs a name.");
        if (!(window.length > 0)) throw UsageError("The window " + window.name + " needs a length above 0 seconds.");
        if (!(window.weight > 0)) throw UsageError("The window " + window.name + " needs a weight above 0.");
    }
}

}  // namespace laglens
