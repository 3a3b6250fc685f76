#include <QCryptographicHash>

#include <cmath>
#include <iostream>
#include <set>

#include "app/cli/cli_options.h"
#include "app/cli/watch_journal.h"
#include "app/project/document/dictionary_file.h"
#include "app/project/export/exports.h"
#include "app/project/export/output_marker.h"
#include "app/project/export/record.h"
#include "app/project/inputs/file_set.h"
#include "app/project/runner/document_runner.h"

namespace laglens::cli {
namespace {

namespace fs = std::filesystem;

QString toQtPath(const fs::path& path) { return QString::fromStdString(path.string()); }

/// Cuts the kernels from the project's recordings once, saves them in `directory`, and returns a document that uses
/// that dictionary.
project::Document saveKernelsAsDictionary(project::Document document, const fs::path& directory, Backends& backends) {
    const project::Result prepared = project::DocumentRunner(backends).prepare(document);
    for (const Diagnostic& warning : prepared.warnings) printDiagnostic(warning.message.text());
    const std::string json = project::serializeDictionary(
        *prepared.kernels, document.parameters.filterUpToStage(Stage::Kernels, document.analysis));
    const QByteArray hash = QCryptographicHash::hash(QByteArrayView(json), QCryptographicHash::Sha256).toHex();
    const QString path =
        toQtPath(directory / concatText("kernels-", hash.left(16).toStdString(), ".", project::kDictionarySuffix));
    formats::writeFile(path, json);

    // The id of a saved kernel is its edited name.
    for (Exclusion& exclusion : document.exclusions) {
        const auto edit = document.edits.find(exclusion.kernel);
        if (edit != document.edits.end() && !edit->second.name.empty()) exclusion.kernel = edit->second.name;
    }
    document.kernels = {.files = {path}};
    document.edits.clear();
    document.parameters.reset("marker");
    return document;
}

/// Analyses each file with the project's settings. One runner is reused, so the kernels stay on the device.
class WatchService {
public:
    explicit WatchService(const CliOptions& cliOptions)
        : m_directory(cliOptions.watchedDirectory.toStdString()),
          m_document(cliOptions.document),
          m_watcher(m_directory, cliOptions.debounceSeconds),
          m_journal(cliOptions.outputPath.toStdString()) {
        m_backends.prestartGpu(m_document.parameters, INFINITY);
        if (project::cutsKernels(m_document))
            m_document = saveKernelsAsDictionary(m_document, m_journal.stateDirectory(), m_backends);
        m_document.inputs.clear();
        m_document.reviews.clear();
        m_document.annotationFiles.clear();
        checkProject();
        for (const QString& path : project::getAllPaths(m_document)) {
            const fs::path absolutePath = fs::absolute(path.toStdString());
            std::error_code ignoredError;
            if (fs::equivalent(absolutePath, m_directory, ignoredError))
                throw UsageError(m_directory.string() +
                                 " holds the project's kernels or library. Watch another directory.");
            if (fs::equivalent(absolutePath.parent_path(), m_directory, ignoredError))
                m_ignoredNames.insert(absolutePath.filename());
        }
    }

    /// Returns whether every file produced a table.
    bool run(bool once) {
        const auto isNew = [&](const FileVersion& file) {
            return !m_journal.contains(file) && !m_ignoredNames.contains(file.name) &&
                   !project::findOutputKind(toQtPath(m_directory / file.name));
        };
        while (true) {
            for (const FileVersion& file : m_watcher.listCompleteFiles(isNew)) processFile(file);
            if (once && !m_watcher.hasPendingFiles()) return !m_hasFailed;
            m_watcher.waitForNextPoll();
        }
    }

private:
    /// Throws for an error of the project itself, which would affect every file.
    void checkProject() {
        const project::Result prepared =
            project::DocumentRunner(m_backends).prepare(m_document, {.skipInvalidInputs = true});
        if (!prepared.unreadable.empty()) throw Error(prepared.unreadable.front().message);
        for (const KernelEntry& entry : prepared.kernels->entries) {
            const auto edit = m_document.edits.find(entry.id);
            const bool isUsed = edit == m_document.edits.end() || !edit->second.disabled;
            if (usesKernels(m_document.analysis) && isUsed && !entry.errorMessage.empty())
                throw Error(entry.errorMessage);
        }
    }

    void processFile(const FileVersion& file) {
        using enum WatchJournal::Kind;
        if (m_watcher.getFileVersion(file.name) != file) return;
        project::Document document = m_document;
        document.inputs = QStringList{toQtPath(m_directory / file.name)};
        std::optional<project::Result> result;
        std::string errorMessage;
        try {
            project::Result prepared = m_runner.prepare(document);
            if (!prepared.unreadable.empty()) throw Error(prepared.unreadable.front().message);
            result = m_runner.analyse(std::move(prepared));
        } catch (const DeviceError&) {
            throw;
        } catch (const std::exception& error) {
            errorMessage = describeFailure(error).message.text();
            checkProject();
        }
        if (m_watcher.getFileVersion(file.name) != file) return;

        const QString tablePath = toQtPath(m_journal.getResultPath(file.name, Table));
        formats::OutputFile temporaryFile(toQtPath(m_journal.getTemporaryPath()));
        if (result) {
            project::checkOutput(document, tablePath);
            printWarnings(file, *result);
            project::writeCsv(temporaryFile, project::makeResultTable(*result), true);
            const auto backupPath = project::saveRecord(document, tablePath);
            if (backupPath)
                printDiagnostic("The project that was beside its result is now " + backupPath->toStdString() + '.');
        } else {
            printDiagnostic(errorMessage.contains(file.name) ? errorMessage : file.name + ": " + errorMessage);
            temporaryFile.write(errorMessage + '\n');
            if (project::hasRecord(tablePath)) QFile::remove(project::getRecordPath(tablePath));
            m_hasFailed = true;
        }
        temporaryFile.commit();
        m_journal.publish(file, result ? Table : Failure);
        if (result) std::cout << m_journal.getResultPath(file.name, Table).string() << '\n' << std::flush;
    }

    /// Warnings that the previous file also had concern the project or the device, and are not repeated.
    void printWarnings(const FileVersion& file, const project::Result& result) {
        for (const Diagnostic& warning : result.warnings) {
            if (std::ranges::count(m_lastWarnings, warning) == 0)
                printDiagnostic(file.name + ": " + warning.message.text());
        }
        m_lastWarnings = result.warnings;
    }

    fs::path m_directory;
    project::Document m_document;
    DirectoryWatcher m_watcher;
    WatchJournal m_journal;
    std::set<std::string> m_ignoredNames;
    Backends m_backends;
    project::DocumentRunner m_runner{m_backends};
    Warnings m_lastWarnings;
    bool m_hasFailed = false;
};

}  // namespace

bool runWatchCommand(const CliOptions& cliOptions) {
    const project::Document& document = cliOptions.document;
    project::validateDocument(document);
    if (project::lacksKernels(document) || (document.analysis == Analysis::Match && document.library.empty()))
        throw UsageError(cliOptions.project.toStdString() + " has no kernels or library to compare the files with.");
    std::error_code ignoredError;
    if (cliOptions.outputPath.isEmpty() ||
        fs::equivalent(cliOptions.outputPath.toStdString(), cliOptions.watchedDirectory.toStdString(), ignoredError))
        throw UsageError("--out must be another directory than the watched one. It may lie inside it.");
    return WatchService(cliOptions).run(cliOptions.shouldWatchOnce);
}

}  // namespace laglens::cli
