#include "app/cli/options.h"

#include <span>

#include "app/project/export/extra_outputs.h"
#include "compute/core/error.h"

namespace laglens::cli {
namespace {

Shard parseShard(const std::string& text) {
    constexpr Index kMaxShardCount = 1'000'000;
    const QStringList numbers = QString::fromStdString(text).split('/');
    bool isNumber = false;
    const Shard shard{numbers.front().toLongLong(&isNumber), numbers.value(1).toLongLong()};
    if (numbers.size() == 2 && isNumber && Range{0, shard.count}.contains(shard.index) && shard.count <= kMaxShardCount)
        return shard;
    throw UsageError("--shard takes I/N, with I from 0 to N - 1 and N up to a million, not \"" + text + "\".");
}

std::string joinStrings(const auto& arguments, char separator) {
    std::string text;
    for (const auto& argument : arguments) text.append(argument).push_back(separator);
    return text.substr(0, text.size() - 1);
}

std::string getPlaceholder(const Parameter& parameter) {
    if (parameter.argumentNames) return parameter.argumentNames;
    const std::string unit = QString(parameter.unit).toUpper().toStdString();
    switch (parameter.type) {
        case Parameter::Type::Flag: return "";
        case Parameter::Type::Interval: return "LOW HIGH";
        case Parameter::Type::Integer: return "N";
        case Parameter::Type::Number: return unit.empty() ? "NUMBER" : unit;
        case Parameter::Type::Threshold: return "SCORE";
        case Parameter::Type::Choice: return joinStrings(parameter.choices, '|');
        default: return "TEXT";
    }
}

void addPaths(QStringList& paths, const Arguments& arguments) {
    for (const std::string& argument : arguments) paths << QString::fromStdString(argument);
}

auto makePathAppender(QStringList project::KernelSources::* paths) {
    return [paths](CliOptions& cliOptions, const Arguments& arguments) {
        addPaths(cliOptions.document.kernels.*paths, arguments);
    };
}

/// For an option whose first argument is a kernel id.
auto makeEditHandler(void (*applyEdit)(KernelEdit&, const Arguments&)) {
    return [applyEdit](CliOptions& cliOptions, const Arguments& arguments) {
        applyEdit(cliOptions.document.edits[arguments[0]], arguments);
    };
}

OptionSpecs assignGroup(const char* group, OptionSpecs options) {
    for (OptionSpec& option : options) option.group = group;
    return options;
}

void addEditOptions(OptionSpecs& options, Analysis analysis) {
    const auto rename = [](KernelEdit& edit, const Arguments& arguments) { edit.name = arguments[1]; };
    const auto trim = [](KernelEdit& edit, const Arguments& arguments) {
        edit.trimStart = parseNumberArgument(arguments[1], "--trim");
        edit.trimEnd = parseNumberArgument(arguments[2], "--trim");
    };
    const auto disable = [](KernelEdit& edit, const Arguments&) { edit.disabled = true; };
    const auto setBand = [](KernelEdit& edit, const Arguments& arguments) {
        edit.band = {parseNumberArgument(arguments[1], "--band-for"), parseNumberArgument(arguments[2], "--band-for")};
        if (edit.band->low < 0 || edit.band->low >= edit.band->high)
            throw UsageError("--band-for takes two frequencies, the lower one first.");
    };
    const auto setWeight = [](KernelEdit& edit, const Arguments& arguments) {
        edit.weights[arguments[1]] = parseNumberArgument(arguments[2], "--weight");
        if (edit.weights[arguments[1]] <= 0) throw UsageError("--weight takes a weight above 0.");
    };
    const auto setThreshold = [](KernelEdit& edit, const Arguments& arguments) {
        edit.threshold = std::get<Threshold>(getParameter("threshold").parse(arguments[1]));
    };
    const auto setClass = [](KernelEdit& edit, const Arguments& arguments) { edit.className = arguments[1]; };
    const auto setExampleCount = [](KernelEdit& edit, const Arguments& arguments) {
        edit.exampleCount = QString::fromStdString(arguments[1]).toLongLong();
        if (edit.exampleCount < 1)
            throw UsageError("--mean-of takes a number of examples, not \"" + arguments[1] + "\".");
    };
    const std::size_t firstIndex = options.size();
    options.insert(
        options.end(),
        {{"--rename", "NAME NEW", "Rename the kernel or item NAME in the results.", makeEditHandler(rename)},
         {"--class", "NAME CLASS", "Assign the kernel NAME to a class.", makeEditHandler(setClass)},
         {"--mean-of", "NAME N", "Average the N windows called NAME into one kernel.",
          makeEditHandler(setExampleCount)},
         {"--trim", "NAME START END", "Remove START and END seconds from the two ends of the kernel or item NAME.",
          makeEditHandler(trim)},
         {"--disable", "NAME", "Leave out the kernel or item NAME.", makeEditHandler(disable)},
         {"--band-for", "NAME LOW HIGH", "The frequency band of the kernel or item NAME on a spectrogram, in Hz.",
          makeEditHandler(setBand)},
         {"--weight", "NAME TRACE WEIGHT", "The weight of the channel TRACE in the network template NAME.",
          makeEditHandler(setWeight)}});
    if (analysis == Analysis::Scan)
        options.push_back(
            {"--threshold-for", "NAME SCORE", "The threshold of the kernel NAME.", makeEditHandler(setThreshold)});
    for (OptionSpec& option : std::span(options).subspan(firstIndex))
        option.keyWordCount = option.name == "--disable" ? 0 : option.name == "--weight" ? 2 : 1;
}

}  // namespace

OptionSpec makePathOption(const std::string& name, const std::string& help, QString CliOptions::* path) {
    const auto apply = [path](CliOptions& cliOptions, const Arguments& arguments) {
        cliOptions.*path = QString::fromStdString(arguments[0]);
    };
    return {.name = name, .placeholders = "FILE", .help = help, .apply = apply, .isRepeatable = false};
}

OptionSpec makePathListOption(const std::string& name, const std::string& help,
                              QStringList project::Document::* paths) {
    return {name, "FILE...", help, [paths](CliOptions& cliOptions, const Arguments& arguments) {
                addPaths(cliOptions.document.*paths, arguments);
            }};
}

double parseNumberArgument(const std::string& text, const char* flag) {
    if (const auto number = parseFiniteNumber(text)) return *number;
    throw UsageError(std::string(flag) + " takes a number here, not \"" + text + "\".");
}

OptionSpecs makeParameterOptions(const std::function<bool(const Parameter&)>& predicate) {
    OptionSpecs options;
    for (const Parameter& parameter : getParameterTable()) {
        if (!predicate(parameter)) continue;
        const std::string defaultText = parameter.type == Parameter::Type::Flag ? "" : toText(parameter.defaultValue);
        const auto apply = [key = parameter.key](CliOptions& cliOptions, const Arguments& arguments) {
            cliOptions.document.parameters.setText(key, joinStrings(arguments, ' '));
            cliOptions.givenParameters.insert(key);
        };
        options.push_back({std::string("--") + parameter.key, getPlaceholder(parameter),
                           parameter.help + (defaultText.empty() ? "" : " Default: " + defaultText + '.'), apply,
                           parameter.group});
        options.back().isRepeatable = false;
    }
    return options;
}

OptionSpecs makeKernelOptions(Analysis analysis) {
    const auto generate = [](CliOptions& cliOptions, const Arguments& arguments) {
        cliOptions.document.kernels.generators.push_back(Generator::parse(arguments[0]));
    };
    const auto addWindow = [](CliOptions& cliOptions, const Arguments& arguments) {
        cliOptions.document.kernels.windows.push_back(
            {arguments[0], arguments[1], parseTimeSpec(arguments[2]), parseNumberArgument(arguments[3], "--window")});
    };
    OptionSpecs options;
    if (usesKernels(analysis)) {
        options = {{"--kernels", "FILE...",
                    "The templates: recordings, saved dictionaries, EQcorrscan Tribes or directories of them.",
                    makePathAppender(&project::KernelSources::files)},
                   {"--generate", "SPEC",
                    "Generate kernels from a formula: gammatone, ricker, morlet or chirp, with any of count, low, "
                    "high, length "
                    "and cycles, as in morlet,count=8,low=2,high=20.",
                    generate}};
    }
    options.push_back({"--windows", "FILE",
                       "Time ranges to cut from the inputs, as Audacity labels, a Raven table, or CSV "
                       "name,trace,start,length_s. The start is UTC, or seconds into the trace.",
                       makePathAppender(&project::KernelSources::windowFiles)});
    options.push_back({"--window", "NAME TRACE START LENGTH",
                       "One time range to cut from the inputs. A TRACE such as 'stem:*' or stem:100-200 makes one "
                       "multi-channel kernel.",
                       addWindow});
    options.push_back({"--picks", "FILE",
                       "Phase picks at which windows are cut: QuakeML, Nordic, a hypoDD phase file, or CSV "
                       "event,channel,phase,time. In a scan, the picks of an event form one network template.",
                       makePathAppender(&project::KernelSources::pickFiles)});
    options.push_back(makePathListOption("--events",
                                         "Origins and magnitudes that replace those of the pick files: any format of "
                                         "--picks, or CSV event,origin_time,latitude,longitude,depth_km,magnitude.",
                                         &project::Document::eventFiles));
    options.back().placeholders = "FILE";
    options.push_back(makePathListOption(
        "--stations",
        "Station coordinates: StationXML, or CSV network,station,latitude,longitude,elevation_m. SAC "
        "headers supply stations too.",
        &project::Document::stationFiles));
    options.back().placeholders = "FILE";
    options.push_back({"--cut-from", "FILE...", "Recordings that windows are cut from, but that are not analysed.",
                       makePathAppender(&project::KernelSources::cutFrom)});
    addEditOptions(options, analysis);
    return assignGroup(usesKernels(analysis) ? "Kernels" : "Items", options);
}

OptionSpecs makeExclusionOptions() {
    const auto exclude = [](CliOptions& cliOptions, const Arguments& arguments) {
        if (cliOptions.document.analysis == Analysis::Pairs && !cliOptions.document.parameters.usesMovingWindows())
            throw UsageError("--exclude is for scans, and for the reports windowed and velocity-change.");
        cliOptions.document.exclusions.push_back({parseTimeSpec(arguments.end()[-2]), parseTimeSpec(arguments.back()),
                                                  arguments.size() > 2 ? arguments[0] : ""});
    };
    return assignGroup(
        "Time range", {{"--exclude", "START END",
                        "Exclude every window that overlaps this time range, which is in seconds or UTC.", exclude},
                       {"--exclude-for", "NAME START END", "Exclude a time range for the kernel NAME only.", exclude}});
}

OptionSpecs makeShardOptions(bool canResume) {
    OptionSpecs options{
        {"--shard", "I/N",
         "Compute shard I of N, counted from 0, and write a part file for laglens merge instead of the table.",
         [](CliOptions& cliOptions, const Arguments& arguments) { cliOptions.shard = parseShard(arguments[0]); }}};
    if (canResume) {
        options.push_back(
            {"--resume", "",
             "Resume the interrupted job that had this --out. It is an error if the inputs or parameters have changed.",
             [](CliOptions& cliOptions, const Arguments& arguments) {
                 cliOptions.shouldResume = arguments[0] == "true";
             }});
    }
    for (OptionSpec& option : options) option.isRepeatable = false;
    return assignGroup("Long jobs", options);
}

OptionSpecs makeOutputOptions(std::optional<Analysis> analysis, bool withScores) {
    OptionSpecs options{makePathOption("--out",
                                       "Write the table to this file instead of standard output. The project "
                                       "FILE.laglens beside it records the inputs and parameters.",
                                       &CliOptions::outputPath)};
    if (withScores)
        options.push_back(
            makePathOption("--plot", "A figure of the result: .png, .svg or .pdf.", &CliOptions::plotPath));
    if (withScores && analysis != Analysis::Decompose && analysis != Analysis::Discover)
        options.push_back(makePathOption("--surface", "Every score (the whole correlation functions), as .npy.",
                                         &CliOptions::surfacePath));
    for (const project::ExtraOutput& output : project::getExtraOutputs()) {
        if (analysis.value_or(output.analysis) != output.analysis) continue;
        if (std::ranges::contains(options, std::string("--") + output.key, &OptionSpec::name)) continue;
        const auto apply = [key = output.key](CliOptions& cliOptions, const Arguments& arguments) {
            if (!arguments[0].empty()) cliOptions.extraOutputPaths[key] = QString::fromStdString(arguments[0]);
        };
        options.push_back({.name = std::string("--") + output.key,
                           .placeholders = output.isDirectory ? "DIRECTORY" : "FILE",
                           .help = output.help,
                           .apply = apply,
                           .isRepeatable = false});
    }
    return assignGroup("Output", options);
}

}  // namespace laglens::cli
