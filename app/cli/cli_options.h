#pragma once

#include <optional>
#include <set>

#include "app/project/document/document.h"
#include "compute/core/shard.h"

namespace laglens::cli {

/// The parsed command line. An empty path means that the output is not requested.
struct CliOptions {
    /// The command. Returns whether every file could be read. Throws UsageError or Error.
    bool (*execute)(const CliOptions&) = nullptr;

    project::Document document;
    QString project;                        ///< The file that `document` was loaded from, if any.
    std::set<std::string> givenParameters;  ///< Keys of the parameters set by options.
    std::string example;

    std::optional<Shard> shard;
    bool shouldResume = false;
    QStringList partPaths;  ///< Part files to merge, in shard order. They supply `document`.

    QString outputPath;  ///< Empty means standard output.
    QString plotPath;
    QString surfacePath;
    std::map<std::string, QString> extraOutputPaths;  ///< By ExtraOutput::key.

    QString watchedDirectory;
    double debounceSeconds = 2;
    bool shouldWatchOnce = false;
};

/// Returns nullopt after printing the help or the version. Throws UsageError, or Error for a project that cannot be
/// loaded.
std::optional<CliOptions> parseArguments(int argc, const char* const* argv);

// The commands: see CliOptions::execute.
bool runAnalysisCommand(const CliOptions& cliOptions);
bool runInfoCommand(const CliOptions& cliOptions);
bool runCatalogCommand(const CliOptions& cliOptions);
bool runDictionaryCommand(const CliOptions& cliOptions);

/// Returns only with `shouldWatchOnce`: whether every file produced a table.
bool runWatchCommand(const CliOptions& cliOptions);

/// Prints a line to standard error.
void printDiagnostic(std::string message);

}  // namespace laglens::cli
