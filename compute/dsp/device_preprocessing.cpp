#include "compute/dsp/device_preprocessing.h"

#include <tbb/parallel_for_each.h>

#include <map>

#include "compute/backend/device_samples.h"
#include "compute/dsp/lazy_preprocessing.h"

namespace laglens {
namespace {

struct DeviceSegment {
    const Trace* trace;
    std::size_t segmentIndex;
    const FilterSpecification* filter;

    const Segment& getSegment() const { return trace->segments[segmentIndex]; }
    const DeviceLocation& getLocation() const { return *findDeviceLocation(getSegment().samples); }
};

HostFallback makeFilterFallback(const LazySamples& raw, std::optional<double> rate,
                                const PreprocessingOptions& options) {
    if (!hasHostFallback(raw)) return {};
    return [=] { return preprocessTrace(Trace::of({}, loadSamples(raw), rate), options).samplesIn({0, raw.size()}); };
}

/// All of `batch` are on one device.
void preprocessBatch(std::span<const DeviceSegment> batch, const PreprocessingOptions& options, Index minConstantLength,
                     std::unordered_map<const Trace*, Trace>& results) {
    Backend& backend = *batch.front().getLocation().backend;
    DeviceMemory& memory = *backend.getDeviceMemory();
    std::vector<DeviceSpan> spans(batch.size());
    std::ranges::transform(batch, spans.begin(),
                           [](const DeviceSegment& input) { return input.getLocation().getSpan(); });
    const auto statistics = computeDeviceStatistics(spans, memory);
    const auto constantRanges = memory.findRuns(spans, RunKind::Constant, minConstantLength);

    const std::shared_ptr<UploadBatch> filterBatch = backend.createUploadBatch();
    for (std::size_t index = 0; const DeviceSegment& input : batch) {
        const Trace& trace = *input.trace;
        const auto& [position, samples] = input.getSegment();
        FilterSpecification filter = *input.filter;
        std::vector<Range> finiteRuns;
        for (BlockStatistics run : mergeAdjacentBlocks(statistics[index], samples.size())) {
            const Range range = finiteRuns.emplace_back(run.range);
            run.range = {0, range.size()};
            filter.runs.push_back({range, makeDetrendTaper(samples.slice(range), run, trace.rate, options)});
        }
        Trace& result = results.try_emplace(&trace, trace).first->second;
        result.segments[input.segmentIndex].samples = makeDeviceSamples(
            {&backend, filterBatch->addFiltered(input.getLocation().samples, samples.size(), filter), samples.size()},
            std::move(finiteRuns), makeFilterFallback(samples, trace.rate, options));
        for (const Range range : trace.constantRanges.empty() ? constantRanges[index] : std::vector<Range>())
            result.constantRanges.push_back(range.movedBy(position));
        ++index;
    }
    filterBatch->finish();
}

}  // namespace

std::vector<Trace> uploadTraces(std::vector<Trace> traces, const std::shared_ptr<Backend>& backend) {
    std::vector<LazySamples*> segments;
    for (Trace& trace : traces) {
        for (Segment& segment : trace.segments) segments.push_back(&segment.samples);
    }
    const std::shared_ptr<UploadBatch> batch = backend->createUploadBatch();
    tbb::parallel_for_each(segments, [&](LazySamples* segment) {
        Samples samples = loadSamples(*segment);
        *segment = makeDeviceSamples({backend.get(), batch->add(samples), samples.size()}, {},
                                     [samples, owner = backend] { return samples; });
    });
    batch->finish();
    return traces;
}

std::unordered_map<const Trace*, Trace> preprocessOnDevice(std::span<const Trace> traces,
                                                           const PreprocessingOptions& options, Index minConstantLength,
                                                           const std::function<void(double)>& checkpoint) {
    // Bounds the memory for the output of the forward pass.
    constexpr Index kSamplesPerBatch = 1 << 28;
    std::map<std::optional<double>, std::optional<FilterSpecification>> filtersByRate;
    std::vector<DeviceSegment> segments;
    for (const Trace& trace : traces) {
        if (!std::ranges::all_of(trace.segments, [](const Segment& segment) { return isOnDevice(segment.samples); }))
            continue;
        if (!filtersByRate.contains(trace.rate)) filtersByRate[trace.rate] = designDeviceFilter(trace.rate, options);
        const std::optional<FilterSpecification>& filter = filtersByRate[trace.rate];
        for (std::size_t index = 0; filter && index < trace.segments.size(); ++index)
            segments.push_back({&trace, index, &*filter});
    }
    std::unordered_map<const Trace*, Trace> results;
    for (std::size_t begin = 0, end = 0; begin < segments.size(); begin = end) {
        const Backend* backend = segments[begin].getLocation().backend;
        for (Index sampleCount = 0;
             end < segments.size() && sampleCount < kSamplesPerBatch && segments[end].getLocation().backend == backend;)
            sampleCount += segments[end++].getLocation().size;
        preprocessBatch(std::span(segments).subspan(begin, end - begin), options, minConstantLength, results);
        checkpoint(1.0 * end / segments.size());
    }
    return results;
}

LazySamples cutResidentWindow(const Trace& trace, Range positions) {
    const Segment* segment = trace.findSegmentContaining(positions);
    if (segment == nullptr || !isOnDevice(segment->samples) || anyRangeContains(trace.constantRanges, positions))
        return cutWindow(trace, positions);
    return segment->samples.slice(positions.movedBy(-segment->position));
}

}  // namespace laglens
