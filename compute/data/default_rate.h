#pragma once

#include <cmath>
#include <span>

#include "compute/core/diagnostic.h"
#include "compute/core/text_format.h"
#include "compute/data/trace.h"

namespace laglens {

/// Assigns `rate`, the value of the parameter `rate`, to each trace that has none. The others keep theirs, with one
/// warning if any differs from `rate`.
inline void applyDefaultRate(std::span<Trace> traces, std::optional<double> rate, Warnings& warnings) {
    if (!rate) return;
    bool isReported = false;
    for (Trace& trace : traces) {
        if (!trace.rate) trace.rate = rate;
        if (isReported || std::abs(*trace.rate / *rate - 1) < 1e-9) continue;
        warnings.emplace_back("{--rate} "_message +
                              concatText(formatRounded(*rate, 12), " is ignored for ",
                                         trace.name.empty() ? "a trace" : trace.name, ", which states ",
                                         formatRounded(*trace.rate, 12)) +
                              " Hz; {--resample} changes a rate"_message);
        isReported = true;
    }
}

/// The same with the warning as plain text.
inline void applyDefaultRate(std::span<Trace> traces, std::optional<double> rate, std::vector<std::string>& texts) {
    Warnings warnings;
    applyDefaultRate(traces, rate, warnings);
    for (const Diagnostic& warning : warnings) texts.push_back(warning.message.text());
}

}  // namespace laglens
