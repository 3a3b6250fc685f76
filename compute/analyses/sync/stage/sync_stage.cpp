#include "compute/analyses/sync/stage/sync_stage.h"

#include <cmath>

#include "compute/analyses/pairs/stage/pair_parameters.h"
#include "compute/correlation/item_trace.h"

namespace laglens {
namespace {

/// Minimum distance in seconds from the best peak to a runner-up, which excludes side lobes.
constexpr double kSyncSeparation = 0.05;

SyncOutput computeSyncReport(AnalysisRun& run, std::string& backend, Warnings& warnings) {
    constexpr Index kMinWindowLength = 256;
    constexpr double kTypicalWindowCount = 30;
    const Traces& traces = *run.result.traces;
    SyncOutput output{findReferenceTrace(traces, run.parameters).value_or(0)};
    const Trace reference = cropTrace(traces[output.reference], getTimeRange(traces[output.reference], run.parameters));
    backend = run.runOnBackend(
        kTypicalWindowCount * countSamples(reference.segments) * traces.size() / kScoresPerCoreSecond, warnings,
        [&](const Job& job) {
            output.rows.clear();
            for (Index index = 0; index < std::ssize(traces); ++index) {
                if (index == output.reference) continue;
                const auto seconds = run.parameters.number("length");
                const Index defaultWindowLength =
                    std::max(std::min(secondsToSamples(1, reference), traces[index].length() / 4), kMinWindowLength);
                const SyncOptions options{
                    seconds ? std::max<Index>(secondsToSamples(*seconds, reference), 2) : defaultWindowLength,
                    std::max<Index>(secondsToSamples(kSyncSeparation, reference), 32), run.result.polarity,
                    run.parameters.choice<Refine>("refine")};
                output.rows.push_back(
                    {index, estimateSync(reference, traces[index], options,
                                         job.makeSubJob(1.0 * index / traces.size(), (index + 1.0) / traces.size()))});
            }
        });
    for (const auto& [index, sync] : output.rows) {
        if (!sync.isSignificant)
            warnings.push_back("No convincing match for " + traces[index].name + " in " + reference.name + '.');
        const double rate = reference.rate.value_or(1);
        const char* unit = reference.rate ? " s" : " samples";
        for (std::size_t section = 1; section < sync.sections.size(); ++section) {
            const SyncSection& before = sync.sections[section - 1];
            warnings.push_back(concatText("The offset of ", traces[index].name, " steps by ",
                                          (sync.sections[section].offset - before.offset) / rate, unit, " at ",
                                          before.positions.end / rate, unit, " of that recording."));
        }
    }
    return output;
}

}  // namespace

void SyncStage::run(AnalysisRun& run) {
    AnalysisResult& result = run.result;
    requireTwoTraces(*result.traces);
    std::tie(result.output, result.backend) =
        m_output.get({result.traces, run.getScoreParameters()}, result.warnings, [&](Warnings& warnings) {
            std::string backend;
            auto output = makeShared(computeSyncReport(run, backend, warnings));
            return std::pair(output, backend);
        });
}

}  // namespace laglens
