#include "compute/analyses/decompose/stage/decompose_stage.h"

namespace laglens {
namespace {

constexpr Index kDefaultAtomCount = 1000;

}  // namespace

void DecomposeStage::run(AnalysisRun& run) {
    AnalysisResult& result = run.result;
    if (result.traces->size() > 1) {
        const bool areFromOneFile =
            std::ranges::adjacent_find(run.sourceIndices, std::not_equal_to()) == run.sourceIndices.end();
        throw IncompleteDocument("Decompose takes one trace. Of " + formatTraceNames(*result.traces) +
                                 ", choose one ({--channels})"_message +
                                 (areFromOneFile ? " or mix them ({--mix})."_message : Message(".")));
    }
    for (const Kernel& kernel : result.kernels->dictionary) {
        if (kernel.channels.size() < 2) continue;
        throw Error(concatText("Kernel ", kernel.name, " has ", kernel.channels.size(),
                               " channels, but this analysis takes kernels of one.") +
                    " Cut one from a single trace with {--windows}."_message);
    }
    const auto computeDecomposition = [&](Warnings& warnings) {
        const Trace signal = cropTrace(result.traces->front(), getTimeRange(result.traces->front(), run.parameters));
        const Dictionary& dictionary = result.kernels->dictionary;
        const auto targetSnr = run.parameters.number("target-snr");
        const DecomposeOptions options{
            run.parameters.integer("atoms").value_or(targetSnr ? signal.length() : kDefaultAtomCount), targetSnr};
        Decomposition decomposition;
        const std::string backend =
            run.runOnBackend(1.0 * signal.length() * dictionary.size() / kScoresPerCoreSecond, warnings,
                             [&](const Job& job) { decomposition = decompose(signal, dictionary, options, job); });
        if (targetSnr && (decomposition.atoms.empty() || decomposition.atoms.back().snr < *targetSnr)) {
            warnings.push_back("The target of " + formatRounded(*targetSnr) + " dB was not reached with " +
                               formatCount(std::ssize(decomposition.atoms), "atom") + '.');
        }
        return std::pair(makeShared(std::move(decomposition)), backend);
    };
    std::tie(result.output, result.backend) = m_decomposition.get(
        {result.traces, {result.kernels}, run.getScoreParameters()}, result.warnings, computeDecomposition);
}

}  // namespace laglens
