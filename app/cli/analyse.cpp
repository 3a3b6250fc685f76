#include <cstdio>
#include <cstdlib>
#include <exception>
#include <set>

#include "app/cli/checkpoint_store.h"
#include "app/cli/output_checks.h"
#include "app/cli/progress_line.h"
#include "app/formats/common/text_sanitize.h"
#include "app/project/export/exports.h"
#include "app/project/export/extra_outputs.h"
#include "app/project/export/plot_module.h"
#include "app/project/export/record.h"
#include "app/project/export/stack_outputs.h"
#include "app/project/inputs/kernel_files.h"
#include "app/project/runner/document_runner.h"
#include "compute/core/module_loader.h"
#include "compute/pipeline/backends.h"

namespace laglens::cli {
namespace {

using PlotFunction = decltype(&project::laglensPlot);

PlotFunction loadPlotModule() {
    return reinterpret_cast<PlotFunction>(loadModuleSymbol(project::kPlotModule, project::kPlotEntryPoint,
                                                           "--plot needs the figure module, which cannot be loaded: "));
}

void printWarning(const Diagnostic& warning) { printDiagnostic(warning.message.text()); }

void printWarnings(const project::Result& result) { std::ranges::for_each(result.warnings, printWarning); }

/// Runs one analysis, from its input files to its outputs.
class AnalysisCommand {
public:
    explicit AnalysisCommand(const CliOptions& cliOptions)
        : m_cliOptions(cliOptions),
          m_plot(cliOptions.plotPath.isEmpty() ? nullptr : loadPlotModule()),
          m_checkpoints(cliOptions) {}

    /// Returns whether every file could be read. If so, it may end the process instead.
    bool execute() {
        try {
            const project::Result result = computeResult();
            m_progress.clear();
            printNewWarnings(result);
            if (!m_cliOptions.shard) writeOutputs(result);
            m_checkpoints.finish();
            if (!result.unreadable.empty())
                printDiagnostic(formatCount(std::ssize(result.unreadable), "file") +
                                " could not be read. The rest was scanned.");
            if (m_brokenPipe && result.unreadable.empty()) std::rethrow_exception(m_brokenPipe);
            if (result.unreadable.empty()) exitWithoutDestructors();
            return result.unreadable.empty();
        } catch (const Error&) {
            m_progress.clear();
            m_checkpoints.printResumeHint();
            throw;
        }
    }

private:
    /// Releasing the GPU's resources one by one takes a tenth of a short job. Returns under sanitizers, which report at
    /// a normal exit.
    void exitWithoutDestructors() {
        m_backends.waitForGpuStartup();
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
        if (std::fflush(nullptr) == 0) std::quick_exit(EXIT_SUCCESS);
#endif
    }

    project::Result computeResult() {
        RunOptions options{.forDisplay = m_plot != nullptr,
                           .checkpoint = [&](const char* step, double fraction) { m_progress.show(step, fraction); },
                           .shardIo = {.shard = m_cliOptions.shard}};
        if (m_cliOptions.document.analysis == Analysis::Pairs && !m_plot && m_cliOptions.surfacePath.isEmpty())
            options.onRows = [&](const ResultTable& rows) { streamRows(rows); };
        if (!m_plot) options.onStacks = [&](const AnalysisResult& stacks) { streamStacks(stacks); };
        for (const auto& [output, path] : getRequestedExtraOutputs(m_cliOptions))
            options.measuresPicks = options.measuresPicks || output->needsPicks;
        project::DocumentRunner runner(m_backends);
        project::Result prepared = runner.prepare(m_cliOptions.document, options);
        m_progress.clear();
        for (const project::UnreadableFile& file : prepared.unreadable)
            printDiagnostic(file.message.text() + "; it is taken as a gap");
        for (const auto& [output, path] : getRequestedExtraOutputs(m_cliOptions)) output->check(prepared, path);
        m_checkpoints.setPrepared(prepared);
        if (m_checkpoints.hasFinishedPart()) {
            prepared.warnings.push_back(m_cliOptions.outputPath.toStdString() + " is finished already.");
            return prepared;
        }
        options.shardIo = m_checkpoints.makeShardIo();
        return runner.analyse(std::move(prepared), options, std::bind_front(&AnalysisCommand::printNewWarnings, this));
    }

    void printNewWarnings(const project::Result& result) {
        for (const Diagnostic& warning : result.warnings) {
            if (!m_printedWarnings.insert(warning.message.text()).second) continue;
            m_progress.clear();
            printWarning(warning);
        }
    }

    void streamRows(const ResultTable& rows) {
        const bool isFirst = !m_stream;
        if (isFirst) m_stream = project::openOutput(m_cliOptions.document, m_cliOptions.outputPath);
        m_progress.clear();
        if (!m_brokenPipe) deferBrokenPipe([&] { project::writeCsv(*m_stream, rows, isFirst); });
        if (m_brokenPipe && m_cliOptions.extraOutputPaths.empty()) std::rethrow_exception(m_brokenPipe);
    }

    void streamStacks(const AnalysisResult& stacks) {
        if (!m_stackTable) {
            m_stackTable.emplace(m_cliOptions.document, m_cliOptions.outputPath);
            if (const auto path = m_cliOptions.extraOutputPaths.find("stack");
                path != m_cliOptions.extraOutputPaths.end())
                m_stackFiles.emplace(m_cliOptions.document, path->second);
        }
        if (m_stackFiles) m_stackFiles->append(stacks);
        if (!m_brokenPipe) deferBrokenPipe([&] { m_stackTable->append(stacks); });
        if (m_brokenPipe && !m_stackFiles) std::rethrow_exception(m_brokenPipe);
    }

    /// Stores a BrokenPipe thrown by `work`, to be rethrown after the other outputs are written.
    void deferBrokenPipe(const std::function<void()>& work) {
        try {
            work();
        } catch (const formats::BrokenPipe&) {
            m_brokenPipe = std::current_exception();
        }
    }

    void runOutputStep(const char* step, const std::function<void(const Job&)>& work) {
        deferBrokenPipe([&] {
            m_backends.runOnLastBackend([&](double fraction) { m_progress.show(step, fraction); }, printWarning, work);
        });
        m_progress.clear();
    }

    void writeOutputs(const project::Result& result) {
        const QString& out = m_cliOptions.outputPath;
        // An extra output that fails must not prevent the table from being written.
        bool hasFailed = false;
        for (const auto& extra : getRequestedExtraOutputs(m_cliOptions)) {
            try {
                runOutputStep("Writing", [&](const Job& job) {
                    m_stackFiles ? m_stackFiles->commit() : extra.first->write(result, extra.second, job);
                });
            } catch (const Error& error) {
                m_progress.clear();
                printDiagnostic(describeFailure(error).message.text());
                hasFailed = true;
            }
        }
        if (m_stream || m_stackTable) {
            if (m_stream) m_stream->commit();
            if (m_stackTable && !m_brokenPipe) m_stackTable->commit();
            project::saveProjectSidecar(m_cliOptions.document, out, printDiagnostic);
        } else {
            runOutputStep("Writing", [&](const Job& job) {
                project::exportTable(result, out, out.isEmpty() ? Job{job.backend} : job);
            });
        }
        if (!m_cliOptions.surfacePath.isEmpty())
            runOutputStep("Writing the surface",
                          [&](const Job& job) { project::exportSurface(result, m_cliOptions.surfacePath, job); });
        if (m_plot) runOutputStep("Drawing", [&](const Job& job) { m_plot(result, m_cliOptions.plotPath, job); });
        if (hasFailed) throw Error("The other outputs are written.");
    }

    const CliOptions& m_cliOptions;
    PlotFunction m_plot;
    CheckpointStore m_checkpoints;
    ProgressLine m_progress;
    std::set<std::string> m_printedWarnings;
    Backends m_backends;
    std::exception_ptr m_brokenPipe;
    std::optional<formats::OutputFile> m_stream;  ///< Receives the rows of pairs as they are computed.

    // Both receive the stacks of each period as they are computed. No other extra output applies then.
    std::optional<project::StackTableWriter> m_stackTable;
    std::optional<project::StackFileWriter> m_stackFiles;
};

}  // namespace

bool runAnalysisCommand(const CliOptions& cliOptions) {
    project::validateDocument(cliOptions.document);
    if (project::lacksKernels(cliOptions.document))
        throw UsageError("Give the kernels with --kernels, --windows, --picks or --generate.");
    checkShardAndResumeOptions(cliOptions);
    checkOutputs(cliOptions);
    CliOptions options = cliOptions;
    // A saved project or a part file already has the parameters that it was made with.
    if (options.project.isEmpty() && options.partPaths.isEmpty()) {
        for (const QString& path : std::as_const(options.document.kernels.files)) {
            project::applyTribePreprocessing(path, options.document.parameters);
            project::applyDictionaryPreprocessing(path, options.document.analysis, options.document.parameters);
        }
    }
    return AnalysisCommand(options).execute();
}

bool runDictionaryCommand(const CliOptions& cliOptions) {
    project::validateDocument(cliOptions.document);
    project::checkOutput(cliOptions.document, cliOptions.outputPath);
    project::Document document = cliOptions.document;
    document.parameters.setText("backend", "cpu");
    Backends backends;
    const project::Result result = project::DocumentRunner(backends).prepare(document);
    printWarnings(result);
    project::exportDictionary(result, cliOptions.outputPath);
    return true;
}

}  // namespace laglens::cli
