#include "compute/analyses/scan/stage/score_refiner.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_for_each.h>

#include <algorithm>

#include "compute/analyses/scan/frame_alignment.h"
#include "compute/analyses/scan/stage/matched_kernel.h"
#include "compute/correlation/peaks/argsort.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens {
namespace {

const Signal& getMatchedSignal(const ScanOutput& output, Index row) {
    return output.scans[output.details[row].scan].input->signal;
}

Range getMatchSamples(const ScanOutput& output, Index row) {
    return FrameAligner::getRequiredSamples(getMatchedSignal(output, row), getMatchedKernel(output, row),
                                            output.detections[row].peak.position);
}

/// Refining a frame costs several times as much as scanning it. Returns the rows with the best scores that have, in
/// all, at most half as many frames as the signals, or else kMinFrameBudget.
std::vector<Index> selectRowsToRefine(const ScanOutput& output, Warnings& warnings) {
    constexpr Index kMinFrameBudget = 1 << 21;
    const Index rowCount = std::ssize(output.detections);
    Index frameBudget = 0;
    for (const TraceScan& scan : output.scans) frameBudget += scan.input->signal.length() / 2;
    frameBudget = std::max(frameBudget, kMinFrameBudget);
    std::vector<Index> rows;
    for (const Index row :
         argsortDescending(rowCount, [&](Index index) { return output.detections[index].peak.statistic; })) {
        frameBudget -= getMatchedSignal(output, row).getExtent(getMatchedKernel(output, row));
        if (frameBudget < 0) break;
        rows.push_back(row);
    }
    if (std::ssize(rows) < rowCount) {
        warnings.push_back(concatText("Only the best ", rows.size(), " of ", rowCount,
                                      " matches have a refined_score, since the others would slow the scan down. ") +
                           "Raise {--threshold} to have one for all."_message);
    }
    return rows;
}

using Aligners = std::map<const Kernel*, std::optional<FrameAligner>>;

/// Adds the aligners that the detections `rows` need.
void addAligners(Aligners& aligners, const ScanOutput& output, std::span<const Index> rows) {
    std::vector<std::pair<Aligners::iterator, Index>> newEntries;
    for (const Index row : rows) {
        if (const auto [entry, isNew] = aligners.try_emplace(&getMatchedKernel(output, row)); isNew)
            newEntries.emplace_back(entry, row);
    }
    tbb::parallel_for_each(newEntries, [&](const auto& element) {
        const auto& [entry, row] = element;
        entry->second.emplace(getMatchedSignal(output, row), *entry->first);
    });
}

}  // namespace

void ScoreRefiner::retainSamples(Index index, const ScanInput& variantInput, const Signal& signal,
                                 const ScanResult& scan) {
    constexpr Index kMaxRetainedBytes = 128 << 20;
    const Trace& trace = signal.traces().front();
    // A transfer from a device would stall the scan.
    if (signal.kind() != Signal::Kind::Spectrogram || isLazy(trace) || m_retainedBytes > kMaxRetainedBytes) return;
    std::vector<Range> ranges;
    for (std::size_t row = 0; const KernelScan& kernelScan : scan.kernels) {
        const Kernel& kernel = (*variantInput.dictionary)[row++];
        for (const Peak& peak : std::span(kernelScan.peaks).first(kernelScan.matchCount))
            ranges.push_back(
                FrameAligner::getRequiredSamples(signal, kernel, peak.position * signal.samplesPerPosition()));
    }
    if (ranges.empty()) return;
    Trace& retained = m_retainedTraces[index] = loadSamples(trace, mergeRanges(std::move(ranges)));
    for (Segment& segment : retained.segments) {
        const Samples copy = copySamples(loadSamples(segment.samples));
        m_retainedBytes += copy.size() * copy.bytesPerSample();
        segment.samples = copy;
    }
}

std::map<Index, Trace> ScoreRefiner::loadMatches(const ScanOutput& output, std::span<const Index> rows) const {
    std::map<Index, Trace> traces;
    std::vector<Index> requestedScans;
    std::vector<TraceRanges> requests;
    for (const Index row : rows) {
        const Index scan = output.details[row].scan;
        const Trace& trace = getMatchedSignal(output, row).traces().front();
        if (const auto retained = m_retainedTraces.find(scan); retained != m_retainedTraces.end() || !isLazy(trace)) {
            traces.try_emplace(scan, retained != m_retainedTraces.end() ? retained->second : trace);
            continue;
        }
        if (requestedScans.empty() || requestedScans.back() != scan) {
            requestedScans.push_back(scan);
            requests.push_back({&trace});
        }
        requests.back().ranges.push_back(getMatchSamples(output, row));
    }
    for (TraceRanges& request : requests) request.ranges = mergeRanges(std::move(request.ranges));
    for (auto scan = requestedScans.begin(); Trace& trace : loadTraceRanges(requests))
        traces[*scan++] = std::move(trace);
    return traces;
}

void ScoreRefiner::refineScores(ScanOutput& output, AnalysisRun& run) {
    constexpr Index kSamplesPerBatch = 1 << 22;
    if (output.scans.front().input->signal.kind() != Signal::Kind::Spectrogram) return;
    const auto makeKey = [&](Index row) {
        return std::tuple(output.details[row].scan, &getMatchedKernel(output, row), output.details[row].position);
    };
    std::vector<Index> rows = selectRowsToRefine(output, run.result.warnings);
    std::erase_if(rows, [&](Index row) {
        const auto entry = m_refinedScores.find(makeKey(row));
        if (entry != m_refinedScores.end()) output.details[row].refinedScore = entry->second;
        return entry != m_refinedScores.end();
    });
    // Lazy samples are read in one pass, in time order.
    std::ranges::sort(rows, {},
                      [&](Index row) { return std::pair(output.details[row].scan, output.details[row].position); });
    Aligners aligners;
    for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
        run.options.checkpoint("Refining scores", 1.0 * begin / rows.size());
        for (Index sampleCount = 0; end < rows.size() && sampleCount < kSamplesPerBatch; ++end)
            sampleCount += getMatchSamples(output, rows[end]).size();
        const std::span batch = std::span(rows).subspan(begin, end - begin);
        addAligners(aligners, output, batch);
        const std::map<Index, Trace> traces = loadMatches(output, batch);
        tbb::parallel_for(begin, end, [&](std::size_t index) {
            const Index row = rows[index];
            const Peak& peak = output.detections[row].peak;
            output.details[row].refinedScore =
                aligners.at(&getMatchedKernel(output, row))
                    ->computeRefinedScore(traces.at(output.details[row].scan), peak.position, peak.score);
        });
        for (const Index row : batch) m_refinedScores.emplace(makeKey(row), output.details[row].refinedScore);
    }
}

}  // namespace laglens
