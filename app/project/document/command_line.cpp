#include <cctype>

#include "app/project/document/document.h"
#include "compute/pipeline/stage.h"

namespace laglens::project {
namespace {

using Arguments = std::vector<std::string>;

std::string quoteForShell(const std::string& argument) {
    const auto isShellSafe = [](unsigned char character) {
        return character < 128 && (std::isalnum(character) != 0 || std::string_view("+,-./:=@_").contains(character));
    };
    if (!argument.empty() && std::all_of(argument.begin(), argument.end(), isShellSafe)) return argument;
    std::string quoted = "'";
    for (const char character : argument)
        quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
    return quoted + '\'';
}

void appendArguments(Arguments& arguments, const Arguments& suffix) {
    arguments.insert(arguments.end(), suffix.begin(), suffix.end());
}

void appendPaths(Arguments& arguments, const char* flag, const QStringList& paths) {
    if (flag && !paths.empty()) arguments.emplace_back(flag);
    for (const QString& path : paths) arguments.push_back((path.startsWith('-') ? "./" + path : path).toStdString());
}

/// Repeats `flag` before each path, for options that accept one file.
void appendRepeatedOption(Arguments& arguments, const char* flag, const QStringList& paths) {
    for (const QString& path : paths) appendPaths(arguments, flag, {path});
}

void appendBandOption(Arguments& arguments, const std::string& id, Interval band) {
    appendArguments(arguments, {"--band-for", id, toText(band.low), toText(band.high)});
}

void appendKernelOptions(Arguments& arguments, const Document& document) {
    const KernelSources& kernels = document.kernels;
    if (usesKernels(document.analysis)) {
        appendPaths(arguments, "--kernels", kernels.files);
        for (const Generator& generator : kernels.generators)
            appendArguments(arguments, {"--generate", generator.toText()});
    }
    appendRepeatedOption(arguments, "--windows", kernels.windowFiles);
    std::map<std::string, UniqueNames> channelNamesByWindow;
    for (const Window& window : kernels.windows) {
        appendArguments(arguments,
                        {"--window", window.name, window.trace, formatTimeSpec(window.start), toText(window.length)});
        const std::string channel = channelNamesByWindow[window.name].makeUnique(window.trace);
        if (window.weight != 1) appendArguments(arguments, {"--weight", window.name, channel, toText(window.weight)});
        if (window.band && !(document.edits.contains(window.name) && document.edits.at(window.name).band))
            appendBandOption(arguments, window.name, *window.band);
    }
    appendPaths(arguments, "--cut-from", kernels.cutFrom);
    appendRepeatedOption(arguments, "--picks", kernels.pickFiles);
    appendRepeatedOption(arguments, "--events", document.eventFiles);
    appendRepeatedOption(arguments, "--stations", document.stationFiles);
    for (const auto& [id, edit] : document.edits) {
        if (edit.deleted || edit.disabled) {
            appendArguments(arguments, {"--disable", id});
            continue;
        }
        if (edit.band) appendBandOption(arguments, id, *edit.band);
        for (const auto& [channel, weight] : edit.weights)
            appendArguments(arguments, {"--weight", id, channel, toText(weight)});
        if (!edit.className.empty()) appendArguments(arguments, {"--class", id, edit.className});
        if (edit.exampleCount > 0) appendArguments(arguments, {"--mean-of", id, std::to_string(edit.exampleCount)});
        if (!edit.name.empty()) appendArguments(arguments, {"--rename", id, edit.name});
        if (edit.trimStart != 0 || edit.trimEnd != 0) {
            appendArguments(arguments, {"--trim", id, toText(edit.trimStart), toText(edit.trimEnd)});
        }
        if (edit.threshold != Threshold{} && document.analysis == Analysis::Scan) {
            appendArguments(arguments, {"--threshold-for", id, toText(edit.threshold)});
        }
    }
}

}  // namespace

QString formatCommandLine(const Document& document) {
    Arguments arguments{"laglens", getAnalysisName(document.analysis)};
    appendPaths(arguments, nullptr, document.inputs);
    if (document.analysis == Analysis::Match) {
        appendPaths(arguments, "--library", document.library);
    } else if (document.analysis != Analysis::Discover) {
        appendKernelOptions(arguments, document);
    }
    for (const Exclusion& exclusion : document.exclusions) {
        const bool appliesToWindows =
            (document.analysis == Analysis::Discover ||
             (document.analysis == Analysis::Pairs && document.parameters.usesMovingWindows())) &&
            exclusion.kernel.empty();
        if (document.analysis != Analysis::Scan && !appliesToWindows) continue;
        appendArguments(arguments, exclusion.kernel.empty() ? Arguments{"--exclude"}
                                                            : Arguments{"--exclude-for", exclusion.kernel});
        appendArguments(arguments, {formatTimeSpec(exclusion.start), formatTimeSpec(exclusion.end)});
    }
    if (document.analysis == Analysis::Scan) appendPaths(arguments, "--annotations", document.annotationFiles);
    appendArguments(arguments, document.parameters.toArguments(document.analysis));

    QStringList quoted;
    for (const std::string& argument : arguments) quoted << QString::fromStdString(quoteForShell(argument));
    return quoted.join(' ');
}

}  // namespace laglens::project
