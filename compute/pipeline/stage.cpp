#include "compute/pipeline/stage.h"

#include <cstring>
#include <set>

namespace laglens {
namespace {

bool haveSameBytes(const Samples& first, const Samples& second) {
    return first.size() == second.size() && first.isDouble() == second.isDouble() &&
           (first.data() == second.data() || first.empty() ||
            std::memcmp(first.data(), second.data(), first.size() * first.bytesPerSample()) == 0);
}

}  // namespace

void removeDuplicateWarnings(Warnings& warnings) {
    std::set<std::string> seen;
    std::erase_if(warnings, [&](const Diagnostic& warning) { return !seen.insert(warning.message.text()).second; });
}

Traces makeTracesFromRows(const LazyRows& rows) {
    Traces traces;
    traces.reserve(rows.count());
    for (Index row = 0; row < rows.count(); ++row)
        traces.push_back(Trace::of(std::to_string(row), rows.slice({row, row + 1}).samples));
    return traces;
}

Trace cropTrace(Trace trace, Range range) {
    for (Segment& segment : trace.segments) {
        const Range overlap = segment.range().intersection(range);
        segment.samples = segment.samples.slice({overlap.begin - segment.position, overlap.end - segment.position});
        segment.position = overlap.begin;
    }
    std::erase_if(trace.segments, [](const Segment& segment) { return segment.samples.empty(); });
    if (trace.segments.empty())
        throw Error(trace.name + " has no samples in the time range between {--from} and {--to}."_message);
    return trace;
}

void AnalysisRun::publishPartialOnce() {
    if (!std::exchange(hasPublishedPartial, true)) onPartial(result);
}

std::string AnalysisRun::runOnBackend(double coreSeconds, Warnings& warnings,
                                      const std::function<void(const Job&)>& work) {
    publishPartialOnce();
    Backends::Request request = Backends::makeRequest(parameters, coreSeconds);
    request.checkpoint = [&](double progress) { options.checkpoint("Correlating", progress); };
    request.warn = [&](const Diagnostic& warning) { warnings.push_back(warning); };
    return backends.run(request, work);
}

bool WaveformCacheKey::operator==(const WaveformCacheKey& other) const {
    return std::ranges::equal(kernels->dictionary, other.kernels->dictionary, [](const Kernel& a, const Kernel& b) {
        return a.band == b.band &&
               std::ranges::equal(a.channels, b.channels, [](const KernelChannel& c, const KernelChannel& d) {
                   return haveSameBytes(c.waveform, d.waveform) &&
                          std::tie(c.trace, c.offset, c.weight) == std::tie(d.trace, d.offset, d.weight);
               });
    });
}

}  // namespace laglens
