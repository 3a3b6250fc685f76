#include "compute/analyses/discover/query_windows.h"

#include "compute/correlation/banks/block_layout.h"
#include "compute/dsp/preprocessing.h"
#include "compute/dsp/runs.h"

namespace laglens {
namespace {

/// In window lengths. A shorter run of signal is a clip, whose ends belong to the event in it.
constexpr Index kMinRunLengthForEdges = 4;

Trace sliceTrace(const Trace& trace, Range range) {
    Trace slice{.constantRanges = cropRanges(trace.constantRanges, range, 0)};
    for (const Segment& segment : trace.segments) {
        const Range overlap = segment.range().intersection(range);
        if (!overlap.empty())
            slice.segments.push_back({overlap.begin, segment.samples.slice(overlap.movedBy(-segment.position))});
    }
    return slice;
}

}  // namespace

Index DiscoverRecord::getEnd() const { return std::ranges::max_element(signal.traces(), {}, &Trace::length)->length(); }

std::vector<Range> DiscoverRecord::findWindowStarts() const {
    std::vector<Range> starts;
    for (const Trace& trace : signal.traces()) {
        for (const Segment& segment : trace.segments)
            starts.push_back({segment.position, segment.range().end - length + 1});
    }
    return mergeRanges(std::move(starts));
}

std::vector<Range> DiscoverRecord::listChunks() const {
    const Index end = std::max<Index>(getEnd(), 1);
    const Index chunkLength = divideRoundingUp(end, divideRoundingUp(end, maxChunkLength) * step) * step;
    std::vector<Range> chunks;
    for (const Range starts : findWindowStarts()) {
        const Index first = std::max(starts.begin / chunkLength * chunkLength, chunks.empty() ? 0 : chunks.back().end);
        for (Index begin = first; begin < starts.end; begin += chunkLength)
            chunks.push_back({begin, begin + chunkLength});
    }
    return chunks;
}

Range DiscoverRecord::toPositions(Range samples) const {
    const Index hop = signal.samplesPerPosition();
    return Framing{1, hop}.getPositionsWithin(samples.intersection({0, kUnboundedRange.end}));
}

std::vector<Range> listQueryBatches(const DiscoverRecord& record, Range samples, Index maxCount) {
    std::vector<Range> batches;
    for (const Range starts : cropRanges(record.findWindowStarts(), samples, 0)) {
        Range indices = Framing{1, record.step}.getPositionsWithin(starts);
        while (!indices.empty()) {
            if (batches.empty() || indices.begin >= batches.back().begin + maxCount)
                batches.push_back({indices.begin, indices.begin});
            indices.begin = batches.back().end = std::min(indices.end, batches.back().begin + maxCount);
        }
    }
    return batches;
}

double countLaterScores(const DiscoverRecord& record, Range samples) {
    // The integral of min(later, maxSeparation), where `later` counts the window starts that remain.
    const auto integrate = [limit = static_cast<double>(record.maxSeparation)](double later) {
        const double bounded = std::min(later, limit);
        return bounded * (later - bounded / 2);
    };
    double remainingAtBegin = 0;
    double remainingAtEnd = 0;
    for (const Range starts : record.findWindowStarts()) {
        remainingAtBegin += starts.intersection({samples.begin, kUnboundedRange.end}).size();
        remainingAtEnd += starts.intersection({samples.end, kUnboundedRange.end}).size();
    }
    return (integrate(remainingAtBegin) - integrate(remainingAtEnd)) / record.step / record.signal.samplesPerPosition();
}

Range QueryCutter::getRangeToLoad(const DiscoverRecord& record, Range starts) {
    const Index margin = (kMinRunLengthForEdges + 2) * record.length;
    return {starts.begin - margin, starts.end + margin};
}

QueryCutter::QueryCutter(const DiscoverRecord& record, const Signal& loaded, Range starts)
    : m_record(record), m_loaded(loaded) {
    const Index length = record.length;
    for (const Trace& trace : loaded.traces()) {
        const Trace slice = sliceTrace(trace, getRangeToLoad(record, starts));
        Channel& channel = m_channels.emplace_back(Channel{{}, findConstantRanges(slice, kMinConstantLength)});
        for (const Segment& segment : slice.segments) {
            for (const Range run : findFiniteRuns(segment.samples))
                channel.finiteRanges.push_back(run.movedBy(segment.position));
        }
        // Coarse quantisation and clipping give short constant ranges within a signal.
        std::vector<Range> fills = channel.constantRanges;
        std::erase_if(fills, [&](Range range) { return range.size() < length / 4; });
        for (const Range run : subtractRanges(channel.finiteRanges, kUnboundedRange, fills)) {
            if (run.size() < kMinRunLengthForEdges * length) continue;
            m_edgeStarts.push_back({run.begin - length + 1, run.begin + length / 2});
            m_edgeStarts.push_back({run.end - length / 2 - length + 1, run.end});
        }
    }
    m_edgeStarts = mergeRanges(std::move(m_edgeStarts));
}

Queries QueryCutter::cut(Range queryIndices) const {
    Queries queries;
    queries.kernels.reserve(queryIndices.size());
    for (Index query = queryIndices.begin; query < queryIndices.end; ++query) {
        const Range window = Range{0, m_record.length}.movedBy(query * m_record.step);
        Kernel kernel{.band = m_record.band};
        for (std::size_t index = 0; const Trace& trace : m_loaded.traces()) {
            const Channel& channel = m_channels[index++];
            if (anyRangeContains(channel.finiteRanges, window) && !anyRangeContains(channel.constantRanges, window))
                kernel.channels.push_back({trace.name, trace.samplesIn(window)});
        }
        if (kernel.channels.empty()) continue;
        queries.kernels.push_back(std::move(kernel));
        queries.positions.push_back(window.begin);
    }
    return queries;
}

}  // namespace laglens
