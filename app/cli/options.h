#pragma once

#include <functional>

#include "app/cli/cli_options.h"

// The command-line options as data, from which the parser, the help, the man page and the completion are generated.
namespace laglens::cli {

using Arguments = std::vector<std::string>;

struct OptionSpec {
    std::string name;          ///< `--band`, or `SIGNAL` for a positional argument.
    std::string placeholders;  ///< One per argument: `LOW HIGH`, `rows|columns`, or `FILE...` for any number.
    std::string help;

    /// Called each time that the option is given. A flag gets `true` or `false`. Throws UsageError or Error.
    std::function<void(CliOptions&, const Arguments&)> apply;

    std::string group = "Options";
    bool required = false;
    bool isRepeatable = true;
    int keyWordCount = 0;  ///< If above 0, repetitions must differ in that many leading words, such as a kernel's name.

    bool isPositional() const { return !name.starts_with('-'); }
};

using OptionSpecs = std::vector<OptionSpec>;

/// Returns an option that accepts one path and cannot be repeated.
OptionSpec makePathOption(const std::string& name, const std::string& help, QString CliOptions::* path);

/// Returns an option that appends any number of paths to a list of the document.
OptionSpec makePathListOption(const std::string& name, const std::string& help, QStringList project::Document::* paths);

/// Throws UsageError, which names the flag.
double parseNumberArgument(const std::string& text, const char* flag);

// The groups that several commands have.
OptionSpecs makeParameterOptions(const std::function<bool(const Parameter&)>& predicate);
OptionSpecs makeKernelOptions(Analysis analysis);
OptionSpecs makeExclusionOptions();
OptionSpecs makeShardOptions(bool canResume);

/// If `analysis` is nullopt, returns the output options of every analysis.
OptionSpecs makeOutputOptions(std::optional<Analysis> analysis, bool withScores = true);

}  // namespace laglens::cli
