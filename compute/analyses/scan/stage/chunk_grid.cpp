#include "compute/analyses/scan/stage/chunk_grid.h"

#include <cmath>

#include "compute/analyses/scan/scan_driver.h"
#include "compute/analyses/scan/stage/network_signal.h"
#include "compute/core/memory.h"
#include "compute/correlation/banks/block_layout.h"
#include "compute/correlation/banks/network_channels.h"
#include "compute/data/lazy_samples.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens {
namespace {

Index getSampleMargin(const Signal& signal, const SurfaceOptions& options) {
    if (signal.kind() == Signal::Kind::Network) return getNetworkMargin(options);
    return signal.kind() == Signal::Kind::Spectrogram ? signal.spectrogram().window : 0;
}

bool hasMovingThresholds(const ScanOptions& options, Index kernelCount) {
    for (Index kernel = 0; kernel < kernelCount; ++kernel) {
        if (KernelSelection(options, kernel).usesMadWindows()) return true;
    }
    return false;
}

/// Returns the default number of samples of a subchunk, over all traces. Each subchunk has a fixed cost that grows with
/// the dictionary.
Index chooseTotalSampleCount(const Dictionary& dictionary) {
    Index kernelSampleCount = 0;
    for (const Kernel& kernel : dictionary) {
        for (const KernelChannel& channel : kernel.channels) kernelSampleCount += channel.waveform.size();
    }
    return std::clamp<Index>(16 * kernelSampleCount, 1 << 24, 1 << 25);
}

}  // namespace

ChunkGrid::ChunkGrid(const ScanInput& scanInput, const ScanOptions& options, std::optional<double> maxSamplesPerTrace)
    : m_hop(scanInput.signal.samplesPerPosition()), m_margin(getSampleMargin(scanInput.signal, options.surface)) {
    constexpr Index kMinSubchunkLengthInKernels = 4;
    const Signal& signal = scanInput.signal;
    Index minLength = kUnboundedRange.end;
    for (const Kernel& kernel : *scanInput.dictionary) {
        m_maxKernelExtent = std::max(m_maxKernelExtent, signal.getExtent(kernel));
        minLength = std::min(minLength, signal.getExtent(kernel));
    }
    const double length = maxSamplesPerTrace.value_or(chooseTotalSampleCount(*scanInput.dictionary) /
                                                      std::max<Index>(std::ssize(signal.traces()), 2));
    m_subchunkLength = std::clamp<double>(length / m_hop,
                                          std::max<Index>(kMinSubchunkLengthInKernels * m_maxKernelExtent, 64), 0x1p60);

    // A network has scores where only its later or its earlier channels have samples.
    const Index networkPadding = signal.kind() == Signal::Kind::Network ? m_maxKernelExtent + m_margin : 0;
    std::vector<Range> dataRanges;
    for (const Trace& trace : signal.traces()) {
        for (const Segment& segment : trace.segments)
            dataRanges.push_back({segment.position - networkPadding, segment.range().end + networkPadding});
    }
    const Range allowed = options.surface.range.intersection({0, kUnboundedRange.end});
    for (const Range range : subtractRanges(mergeRanges(std::move(dataRanges)), allowed, options.surface.excluded))
        m_validRanges.push_back({divideRoundingUp(range.begin, m_hop), divideRoundingUp(range.end, m_hop)});
    m_validRanges = mergeRanges(std::move(m_validRanges));
    const Range span =
        m_validRanges.empty()
            ? Range()
            : Range{m_validRanges.front().begin, std::min(m_validRanges.back().end - minLength + 1,
                                                          signal.length() - (networkPadding > 0 ? 0 : minLength - 1))};
    m_isSingleSubchunk = span.size() <= m_subchunkLength;
    if (m_isSingleSubchunk) {
        m_chunks = {{{span}, {span}}};
        return;
    }

    const bool isMoving = hasMovingThresholds(options, std::ssize(*scanInput.dictionary));
    const Index count =
        isMoving ? countMadWindows(span, signal, options) : divideRoundingUp(span.size(), m_subchunkLength);
    constexpr double kBytesPerChunk = 200;
    constexpr double kBytesPerThreshold = 64;
    const double validWindowCount = count * std::min(1.0 * countValidPositions() / span.size(), 1.0);
    const double thresholdBytes = isMoving ? kBytesPerThreshold * std::ssize(*scanInput.dictionary) : 0;
    checkFitsInMemory(validWindowCount * (kBytesPerChunk + thresholdBytes), "Cutting the record so finely",
                      isMoving ? "Raise {--mad-window}."_message : "Raise {--chunk}."_message);
    const auto windowsPerChunk = std::max<Index>(m_subchunkLength / divideRoundingUp(span.size(), count), 1);
    for (Index first = 0; first < count; first += windowsPerChunk) {
        std::vector<Range> windows;
        for (Index window = first; window < std::min<Index>(first + windowsPerChunk, count); ++window)
            windows.push_back(getPartition(span, window, count));
        addChunk(std::move(windows));
    }
}

Index ChunkGrid::countValidPositions() const {
    Index total = 0;
    for (const Range range : m_validRanges) total += range.size();
    return total;
}

void ChunkGrid::addChunk(std::vector<Range> windows) {
    const auto isEmpty = [&](Range positions) { return cropRanges(m_validRanges, positions, 0).empty(); };
    const Range span{windows.front().begin, windows.back().end};
    const Index count = divideRoundingUp(span.size(), m_subchunkLength);
    Chunk chunk{std::move(windows)};
    for (Index subchunk = 0; subchunk < count; ++subchunk)
        chunk.subchunks.push_back(getPartition(span, subchunk, count));
    std::erase_if(chunk.windows, isEmpty);
    std::erase_if(chunk.subchunks, isEmpty);
    if (!chunk.subchunks.empty()) m_chunks.push_back(std::move(chunk));
}

Range ChunkGrid::getRequiredSamples(Range positions) const {
    constexpr Index kNeighbours = 2;
    return {(positions.begin - kNeighbours) * m_hop - m_margin,
            (positions.end + kNeighbours + m_maxKernelExtent) * m_hop + m_margin};
}

SignalSample ChunkGrid::sampleSignal(const ScanInput& scanInput, const Traces& traces, SurfaceOptions surface,
                                     Backend& backend) const {
    constexpr Index kMaxRangeCount = 32;
    const Index count = std::clamp<Index>(m_subchunkLength / (8 * m_maxKernelExtent), 2, kMaxRangeCount);
    const Index length = std::max(m_subchunkLength / (4 * count), m_maxKernelExtent);
    const Index total = countValidPositions();

    std::vector<Range> sampledRanges;
    Index precedingPositionCount = 0;
    auto range = m_validRanges.begin();
    for (Index rangeIndex = 0; rangeIndex < count && total > 0; ++rangeIndex) {
        // A golden-ratio jitter avoids aliasing with any period in the record, such as the daily cycle.
        const double jitter = std::fmod(0.5 + 0.618 * rangeIndex, 1);
        const auto middle = static_cast<Index>(total * (rangeIndex + jitter) / count);
        for (; precedingPositionCount + range->size() <= middle && range + 1 != m_validRanges.end(); ++range)
            precedingPositionCount += range->size();
        const Index first =
            std::max(std::min(range->begin + middle - precedingPositionCount, range->end - length - m_maxKernelExtent),
                     range->begin);
        sampledRanges.push_back(getRequiredSamples({first, first + length}));
    }
    sampledRanges = mergeRanges(std::move(sampledRanges));
    std::ranges::copy(subtractRanges({&kUnboundedRange, 1}, kUnboundedRange, sampledRanges),
                      std::back_inserter(surface.excluded));
    return {loadSignal(scanInput, traces, sampledRanges, &backend), std::move(surface),
            std::min(1.0 * count * length / total, 1.0)};
}

Signal loadSignal(const ScanInput& scanInput, const Traces& traces, std::span<const Range> samples, Backend* backend) {
    const std::vector<std::vector<Range>> samplesByTrace(scanInput.traceIndices.size(),
                                                         std::vector<Range>(samples.begin(), samples.end()));
    return loadSignalByTrace(scanInput, traces, samplesByTrace, backend);
}

Signal loadSignalByTrace(const ScanInput& scanInput, const Traces& traces,
                         std::span<const std::vector<Range>> samplesByTrace, Backend* backend) {
    const Signal& signal = scanInput.signal;
    std::vector<TraceRanges> requests(scanInput.traceIndices.size());
    for (std::size_t index = 0; index < requests.size(); ++index) {
        const Trace& trace = traces[scanInput.traceIndices[index]];
        const Index shift = signal.traces()[index].length() - trace.length();
        requests[index] = {&trace, cropRanges(samplesByTrace[index], kUnboundedRange, shift)};
    }
    Traces loadedTraces = backend != nullptr ? loadTraceRanges(requests, *backend) : loadTraceRanges(requests);
    if (signal.kind() == Signal::Kind::Network) return makePaddedNetwork(scanInput, traces, std::move(loadedTraces));
    if (signal.kind() == Signal::Kind::Spectrogram)
        return Signal::fromSpectrogram(loadedTraces.front(), signal.spectrogram());
    return loadedTraces.front();
}

}  // namespace laglens
