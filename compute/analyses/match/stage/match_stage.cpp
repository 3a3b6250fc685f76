#include "compute/analyses/match/stage/match_stage.h"

#include <cmath>

#include "compute/backend/device_samples.h"
#include "compute/dsp/periodic.h"
#include "compute/dsp/sample_buffer.h"

namespace laglens {
namespace {

constexpr Index kMaxCycleLength = Index{1} << 24;

Index getMaxCycleLength(const Traces& traces) {
    const Trace& longestTrace = *std::ranges::max_element(traces, {}, &Trace::length);
    if (longestTrace.length() > kMaxCycleLength) {
        throw Error(longestTrace.name + " has " + std::to_string(longestTrace.length()) +
                    " samples, but a cycle may have " + std::to_string(kMaxCycleLength) +
                    " at most. To fold a series, give {--period}."_message);
    }
    return longestTrace.length();
}

LazyRows buildCycles(const Traces& traces, Index length, const RunOptions& options,
                     const std::function<Samples(Index)>& makeCycle) {
    checkFitsInMemory(8.0 * length * std::ssize(traces),
                      formatCount(std::ssize(traces), "cycle") + " of " + formatCount(length, "sample"),
                      "Lower {--phases}."_message);
    const SampleBuffer cycles(length * std::ssize(traces));
    const auto copyCycle = [&](Index index) {
        makeCycle(index).visit([&](auto values) { std::ranges::copy(values, cycles.data() + index * length); });
    };
    parallelForInBatches(
        std::ssize(traces), [&](Index) { return length; }, 1 << 22, copyCycle,
        [&](double progress) { options.checkpoint("Preparing cycles", progress); });
    return {cycles.samples(), length};
}

LazyRows resampleCycles(const Traces& traces, Index length, const RunOptions& options, Warnings& warnings) {
    const auto isOneCycle = [&](const Trace& trace) {
        return trace.segments.size() == 1 && trace.segments.front().range() == Range{0, length};
    };
    if (std::ranges::all_of(traces, isOneCycle)) {
        std::vector<LazySamples> cycles;
        cycles.reserve(traces.size());
        for (const Trace& trace : traces) cycles.push_back(trace.segments.front().samples);
        return {gatherSamples(cycles), length};
    }
    const auto hasOtherLength = [&](const Trace& trace) { return trace.length() != length; };
    if (const auto first = std::ranges::find_if(traces, hasOtherLength); first != traces.end()) {
        getMaxCycleLength(traces);
        const std::string name = first->name + " (" + formatCount(first->length(), "sample") + ')';
        warnings.push_back("Resampled " +
                           formatFirstAndOthers(name, std::count_if(first, traces.end(), hasOtherLength)) +
                           " around the circle to " + formatCount(length, "sample") + '.');
    }
    return buildCycles(traces, length, options, [&](Index index) {
        return resamplePeriodic(traces[index].samplesIn({0, traces[index].length()}), length);
    });
}

Samples foldQuery(const Trace& trace, const Samples& timestamps, double period, Index length) {
    std::vector<double> times;
    std::vector<Samples> values;
    for (const Segment& segment : trace.segments) {
        for (Index position = segment.position; position < segment.range().end; ++position) {
            times.push_back(position < timestamps.size() ? timestamps[position] : trace.secondsAt(position));
        }
        values.push_back(loadSamples(segment.samples));
    }
    return foldByPeriod(times, Samples::concatenate(values), period, length);
}

}  // namespace

void MatchStage::run(AnalysisRun& run) {
    const Shared<Traces>& library = run.library;
    const LazyRows& libraryMatrix = *run.libraryMatrix;
    const Index entryCount = std::ssize(*library) + libraryMatrix.count();
    if (entryCount == 0)
        throw IncompleteDocument("The library is empty. Add files of periodic functions ({--library})."_message);
    AnalysisResult& result = run.result;
    const Traces& traces = *result.traces;
    const auto period = run.parameters.number("period");
    const auto phases = run.parameters.integer("phases");
    const Index length = phases             ? *phases
                         : !period          ? getMaxCycleLength(traces)
                         : library->empty() ? libraryMatrix.length
                                            : getMaxCycleLength(*library);
    if (length < 2)
        throw Error("A cycle needs at least two samples. If each row was read as a trace, see {--layout}."_message);
    const Index top = std::min(run.parameters.integer("top").value_or(1), entryCount);
    checkFitsInMemory(1.0 * sizeof(MatchOutput::Row) * top * traces.size(), "The ranking", "Lower {--top}."_message);

    const QueriesKey queriesKey{result.traces, period, length};
    const LibraryKey libraryKey{library, run.libraryMatrix, length};
    MatchOutput output{.entries = library};
    output.queries = m_queries.get(queriesKey, result.warnings, [&](Warnings& warnings) {
        if (!period) return resampleCycles(traces, length, run.options, warnings);
        return buildCycles(traces, length, run.options, [&](Index index) {
            return foldQuery(traces[index], run.getTimestamps(index), *period, length);
        });
    });
    output.library = m_library.get(libraryKey, result.warnings, [&](Warnings& warnings) {
        if (!library->empty()) return resampleCycles(*library, length, run.options, warnings);
        return libraryMatrix.length == length
                   ? libraryMatrix
                   : resampleCycles(makeTracesFromRows(libraryMatrix.load()), length, run.options, warnings);
    });
    const Hits& hits =
        m_hits.get({queriesKey, libraryKey, run.getScoreParameters(), top}, result.warnings, [&](Warnings& warnings) {
            Hits newHits;
            const double seconds = 2.0 * std::ssize(traces) * output.library.samples.size() / kScoresPerCoreSecond;
            newHits.second = run.runOnBackend(seconds, warnings, [&](const Job& job) {
                newHits.first = matchCircularly(output.queries, output.library, top, job);
            });
            return newHits;
        });

    const Threshold threshold = run.parameters.threshold("threshold");
    std::vector<Index> unscoredQueries;
    for (Index query = 0; query < std::ssize(hits.first); ++query) {
        if (hits.first[query].empty()) unscoredQueries.push_back(query);
        for (Index rank = 1; const MatchHit& hit : hits.first[query]) {
            if (threshold.kind == Threshold::Kind::Default || hit.score >= threshold.value)
                output.rows.push_back({query, rank++, hit});
        }
    }
    if (!unscoredQueries.empty()) {
        result.warnings.push_back(
            "No match for " + formatFirstAndOthers(traces[unscoredQueries.front()].name, std::ssize(unscoredQueries)) +
            ": a cycle with missing samples has no score.");
    }
    result.backend = hits.second;
    result.output = makeShared(std::move(output));
}

}  // namespace laglens
