#include "compute/analyses/discover/stage/discover_stage.h"

#include <tbb/task_arena.h>

#include "compute/core/binary_archive.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/pipeline/stopwatch.h"

namespace laglens {
namespace {

/// Publishes the expected duration of a long search as a note, before the search starts.
void publishCostEstimate(AnalysisRun& run, const DiscoverRecord& record, double coreSeconds) {
    constexpr double kMinSecondsToReport = 30;
    constexpr double kCoresPerGpu = 400;
    const int threadCount = tbb::this_task_arena::max_concurrency();
    if (coreSeconds / threadCount < kMinSecondsToReport) return;
    AnalysisResult partial = run.result;
    partial.warnings.emplace_back(
        concatText("The search takes about ", formatDuration(coreSeconds / threadCount), " on this CPU, or ",
                   formatDuration(std::max(coreSeconds / kCoresPerGpu, 1.0)), " on a data-centre GPU. ") +
        (record.maxSeparation < record.getEnd()
             ? "A lower {--max-separation} or a longer {--step} shortens it."_message
             : "The time grows with the square of the record; {--max-separation} makes it linear."_message));
    partial.warnings.back().severity = Severity::Information;
    run.hasPublishedPartial = true;
    run.onPartial(partial);
}

/// Runs `work` with `step` as its name in the progress report.
std::string runDiscoverStep(AnalysisRun& run, const char* step, double coreSeconds, Warnings& warnings,
                            const std::function<void(const Job&)>& work) {
    return run.runOnBackend(coreSeconds, warnings, [&](const Job& job) {
        work({job.backend, [&](double progress) { run.options.checkpoint(step, progress); }, job.warn});
    });
}

void transferLinks(BinaryArchive& archive, LinkSearch& search) {
    archive(search.links, search.raisedThresholds, search.steadyQueryCount);
}

LinkSearch readSavedLinks(const ShardIo& shardIo) {
    LinkSearch search;
    shardIo.readSavedWork([&](std::string_view block) {
        BinaryArchive archive(block);
        LinkSearch shardSearch;
        transferLinks(archive, shardSearch);
        search.append(shardSearch);
    });
    return search;
}

Message formatNoFamiliesWarning(const LinkSearch& search) {
    return concatText("No family: nothing repeats more closely than noise would",
                      search.steadyQueryCount == 0 ? std::string()
                                                   : ", apart from " + formatCount(search.steadyQueryCount, "window") +
                                                         " of a steady or periodic signal") +
           ". Try a {--length} that just holds an event, and a {--band} that leaves out the noise."_message;
}

/// Estimates the time that one core takes to find the links.
double estimateLinkCoreSeconds(const DiscoverRecord& record) {
    // A row of a spectrogram adds a product of spectra, and needs no inverse FFT of its own.
    constexpr double kCostPerSpectrogramRow = 0.5;
    const double costPerScore = record.signal.kind() == Signal::Kind::Spectrogram
                                    ? kCostPerSpectrogramRow * getBandRows(record.signal, {.band = record.band}).size()
                                    : record.signal.traces().size();
    // Measuring a query's thresholds costs as much as scanning this many window lengths.
    constexpr double kThresholdCostInLengths = 250;
    double scoreCount = countLaterScores(record);
    for (const Range starts : record.findWindowStarts())
        scoreCount += kThresholdCostInLengths * record.toPositions(starts).size() * record.length / record.step;
    return scoreCount * costPerScore / kScoresPerCoreSecond;
}

}  // namespace

void DiscoverStage::run(AnalysisRun& run) {
    constexpr Index kOverviewSize = 1024;
    constexpr double kFullSurfaceCostFactor = 4;
    AnalysisResult& result = run.result;
    const Shared<DiscoverInput> input =
        m_input.get({result.traces, run.getScoreParameters(), run.exclusions}, result.warnings,
                    [&](Warnings& warnings) { return makeShared(makeDiscoverInput(run, warnings)); });
    const DiscoverRecord& record = input->searchedRecord;
    const ShardIo& shardIo = run.options.shardIo;
    const Shard shard = shardIo.shard.value_or(Shard());
    const double coreSeconds = estimateLinkCoreSeconds(record) / shard.count;
    const auto searchLinks = [&](Warnings& warnings) {
        if (shardIo.readSavedWork) return readSavedLinks(shardIo);
        publishCostEstimate(run, record, coreSeconds * (run.options.forDisplay ? 1 + kFullSurfaceCostFactor : 1));
        LinkSearch search;
        result.backend = runDiscoverStep(run, "Finding repeats", coreSeconds, warnings,
                                         [&](const Job& job) { search = findLinks(record, shard, job); });
        return search;
    };
    if (shardIo.shard) {
        LinkSearch search = searchLinks(result.warnings);
        BinaryArchive archive;
        transferLinks(archive, search);
        return shardIo.write(archive.bytes());
    }
    const LinkSearch& search = m_links.get(input, result.warnings, searchLinks);

    const auto computeSimilarity = [&](Warnings& warnings) {
        SelfSimilarity similarity;
        runDiscoverStep(run, "Computing the profile", kFullSurfaceCostFactor * coreSeconds, warnings,
                        [&](const Job& job) { similarity = computeSelfSimilarity(input->record, job, kOverviewSize); });
        return makeShared(std::move(similarity));
    };
    const auto computeOutput = [&](Warnings& warnings) {
        DiscoverOutput output{input};
        const FamilyOptions options{run.parameters.choice<Linkage>("linkage"), *run.parameters.number("cut"),
                                    run.parameters.threshold("threshold")};
        const std::string backend =
            runDiscoverStep(run, "Forming families", coreSeconds, warnings, [&](const Job& job) {
                output.discovery = findFamilies(record, search.selectValidLinks(record), options, job);
            });
        if (output.discovery.families.empty()) warnings.emplace_back(formatNoFamiliesWarning(search));
        if (run.options.forDisplay) output.similarity = m_similarity.get(input, warnings, computeSimilarity);
        return std::pair(makeShared(std::move(output)), backend);
    };
    std::tie(result.output, result.backend) =
        m_output.get({input, run.parameters, run.options.forDisplay}, result.warnings, computeOutput);
}

}  // namespace laglens
