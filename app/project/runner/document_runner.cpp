#include "app/project/runner/document_runner.h"

#include <format>
#include <set>

#include "app/project/document/class_reviews.h"
#include "app/project/inputs/file_input_provider.h"
#include "compute/analyses/evaluation/stage/evaluation.h"
#include "compute/pipeline/runner.h"

namespace laglens::project {
namespace {

Result makeEmptyResult(const Document& document) {
    Result result;
    result.document = document;
    return result;
}

/// A mistyped id would otherwise be ignored silently. The window needs no warning, since it lists the kernels.
void warnAboutUnknownIds(Result& result) {
    const KernelSources& sources = result.document.kernels;
    const bool hasUnusedKernels =
        !usesKernels(result.document.analysis) && !(sources.files.empty() && sources.generators.empty());
    if (!usesWindows(result.document) || hasUnusedKernels) return;
    std::set<std::string> unknownIds;
    for (const Exclusion& exclusion : result.document.exclusions) unknownIds.insert(exclusion.kernel);
    for (const auto& [id, edit] : result.document.edits) {
        unknownIds.insert(id);
        if (edit.deleted) unknownIds.erase(id);
    }
    unknownIds.erase("");
    for (const KernelEntry& entry : result.kernels->entries) unknownIds.erase(entry.id);
    for (const std::string& id : unknownIds)
        result.warnings.emplace_back(
            std::format("No kernel is named \"{}\", so what was set for it has no effect.", id));
}

}  // namespace

struct DocumentRunner::State {
    Backends& backends;
    FileInputCache fileCache;
    Runner runner;

    void prepare(Result& result, const RunOptions& options) {
        FileInputProvider provider(fileCache, result);
        runner.prepare(provider, result, options, backends);
        provider.loadAnnotations(options);
        if (!options.skipInvalidInputs) warnAboutUnknownIds(result);
    }

    void analyse(Result& result, const RunOptions& options, const OnPartial& onPartial) {
        const auto publishPartial = [&](const AnalysisResult& partialResult) {
            if (!onPartial) return;
            Result partial = result;
            static_cast<AnalysisResult&>(partial) = partialResult;
            onPartial(partial);
        };
        runner.analyse(FileInputProvider(fileCache, result), result, options, backends, publishPartial);
        if (!result.isComplete) return;
        attachReviews(result);
        attachReviewsToClassWinners(result);
        attachTimeReviews(result);
        if (result.annotations) result.evaluation = makeShared(evaluateScan(result, *result.annotations));
    }
};

DocumentRunner::DocumentRunner(Backends& backends) : m_state(new State{backends}) {}

DocumentRunner::~DocumentRunner() = default;

Result DocumentRunner::prepare(const Document& document, const RunOptions& options) {
    Result result = makeEmptyResult(document);
    m_state->prepare(result, options);
    return result;
}

Result DocumentRunner::analyse(Result prepared, const RunOptions& options, const OnPartial& onPartial) {
    m_state->analyse(prepared, options, onPartial);
    return prepared;
}

Result DocumentRunner::run(const Document& document, const RunOptions& options, const OnPartial& onPartial) {
    Result result = makeEmptyResult(document);
    try {
        m_state->prepare(result, options);
    } catch (const Error&) {
        if (onPartial) onPartial(result);
        throw;
    }
    m_state->analyse(result, options, onPartial);
    return result;
}

bool needsNewScores(const Document& before, const Document& after) {
    const auto keepScoreSettings = [](Document document) {
        document.reviews.clear();
        document.timeReviews.clear();
        document.traceFiles.clear();
        document.parameters = document.parameters.filterUpToStage(Stage::Scores, document.analysis);
        for (auto& [id, edit] : document.edits) {
            edit.name.clear();
            edit.className.clear();
            edit.threshold = {};
        }
        std::erase_if(document.edits, [](const auto& entry) { return entry.second == KernelEdit(); });
        return document;
    };
    return keepScoreSettings(before) != keepScoreSettings(after);
}

}  // namespace laglens::project
