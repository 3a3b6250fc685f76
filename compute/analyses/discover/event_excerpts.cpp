#include "compute/analyses/discover/event_excerpts.h"

#include <tbb/parallel_for.h>

#include "compute/analyses/scan/scan.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {

EventExcerpts::EventExcerpts(const DiscoverRecord& record, std::span<const LinkedEvent> events)
    : m_record(record),
      m_eventCount(std::ssize(events)),
      m_maxLag(divideRoundingUp(record.length, 2 * record.signal.samplesPerPosition()) *
               record.signal.samplesPerPosition()),
      m_stride(4 * m_maxLag),
      m_signal(record.signal) {
    std::vector<Range> ranges;
    for (const LinkedEvent& event : events) ranges.push_back(Range{0, m_stride}.movedBy(event.position - m_maxLag));
    std::vector<Trace> traces = record.load(ranges).traces();
    tbb::parallel_for(std::size_t{0}, traces.size(), [&](std::size_t index) {
        const Trace& source = traces[index];
        std::vector<Samples> excerpts;
        std::vector<Range> constantRanges;
        for (const Range range : ranges) {
            const Index origin = range.begin - std::ssize(excerpts) * m_stride;
            std::ranges::copy(cropRanges(source.constantRanges, range, origin), std::back_inserter(constantRanges));
            excerpts.push_back(source.samplesIn(range));
        }
        Trace joined = Trace::of(source.name, Samples::concatenate(excerpts), source.rate);
        joined.constantRanges = std::move(constantRanges);
        traces[index] = std::move(joined);
    });
    m_signal = record.signal.withTraces(std::move(traces));
}

Kernel EventExcerpts::cutKernel(Index event, Index lag) const {
    const Range window = Range{0, m_record.length}.movedBy(event * m_stride + m_maxLag + lag);
    Kernel kernel{.rate = m_signal.traces().front().rate, .band = m_record.band};
    for (const Trace& trace : m_signal.traces()) {
        Samples waveform = trace.samplesIn(window);
        if (allFinite(waveform) && !anyRangeContains(trace.constantRanges, window))
            kernel.channels.push_back({trace.name, std::move(waveform)});
    }
    return kernel;
}

std::vector<EventExcerpts::Alignment> EventExcerpts::align(const Dictionary& kernels, const Job& job) const {
    Dictionary scannable;
    std::vector<Index> rows;
    for (Index row = 0; row < std::ssize(kernels); ++row) {
        if (kernels[row].channels.empty()) continue;
        scannable.push_back(kernels[row]);
        rows.push_back(row);
    }
    std::vector<Alignment> alignments(kernels.size() * m_eventCount);
    if (rows.empty()) return alignments;
    const Index hop = m_signal.samplesPerPosition();
    const SurfaceBins bins = computeScanBins(m_signal, scannable, {}, {0, std::ssize(rows)},
                                             {0, m_eventCount * m_stride / hop}, m_stride / hop / 2, job);
    for (Index kernel = 0; const Index row : rows) {
        const std::span<const Bin> scores = bins.row(kernel++);
        for (Index event = 0; event < m_eventCount; ++event) {
            // The windows of the odd bins straddle two excerpts.
            if (const Bin& bin = scores[2 * event]; !bin.empty())
                alignments[row * m_eventCount + event] = {bin.maximum, Index{bin.maximumOffset} * hop - m_maxLag};
        }
    }
    return alignments;
}

}  // namespace laglens
