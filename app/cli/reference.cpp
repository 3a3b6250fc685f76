#include "app/cli/reference.h"

#include <QString>

#include <algorithm>

namespace laglens::cli {
namespace {

constexpr const char* kManualHead = ".TH LAGLENS 1 \"\" \"laglens " LAGLENS_VERSION R"("
.nh
.ad l
.SH NAME
laglens, laglens\-gui \- cross\-correlation and template matching for audio and seismic traces
.SH SYNOPSIS
.B laglens
.IR "COMMAND " [ OPTION "]... " FILE ...
.br
.B laglens\-gui
.RI [ FILE ...]
.SH DESCRIPTION
)";

constexpr const char* kManualWindowParagraph = R"(
.PP
.B laglens\-gui
runs the same analyses in a window. It opens recordings, directories of recordings, or one project.
Its options are listed by
.BR "laglens\-gui \-\-help" .
)";

constexpr const char* kManualTail = R"(.SH EXIT STATUS
0 for success, 1 if the job failed or a file could not be read, and 2 for invalid usage.
.SH EXAMPLE
.EX
laglens example swarm \-\-out swarm
laglens run swarm/swarm.laglens \-\-out matches.csv \-\-plot matches.png
.EE
.SH SEE ALSO
The full manual and a glossary are in share/doc/laglens under the prefix that laglens is installed to.
)";

// Completes a command, an option, or the word after an option. Bash's default, a file name, is left for the rest.
constexpr const char* kCompletion = R"(_laglens() {
    local word=$2 previous=$3 command=${COMP_WORDS[1]} words=
    if ((COMP_CWORD == 1)); then
        words='%1--help --version'
    elif [[ $word == -* ]]; then
        case $command in
%2        esac
    else
        case "$command $previous" in
%3            *) return ;;
        esac
    fi
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _laglens laglens
)";

std::string escapeRoff(const std::string& text) {
    return "\\&" + QString::fromStdString(text).replace('\\', "\\e").replace('-', "\\-").toStdString();
}

std::string formatUsage(const OptionSpec& option) {
    if (option.isPositional())
        return "\\fI" + escapeRoff(option.name) + "\\fR" + (option.placeholders.ends_with("...") ? "..." : "");
    return "\\fB" + escapeRoff(option.name) + "\\fR \\fI" + escapeRoff(option.placeholders) + "\\fR";
}

std::string formatCommandsSection(const std::vector<Command>& commands) {
    std::string text = ".SH COMMANDS\n";
    for (const Command& command : commands) {
        std::string arguments;
        text += ".TP\n\\fB" + escapeRoff(command.name) + "\\fR";
        for (const OptionSpec& option : command.options) {
            if (option.required || option.isPositional())
                text += option.required ? ' ' + formatUsage(option) : " [" + formatUsage(option) + ']';
            if (!option.isPositional()) continue;
            const bool isChoice = option.placeholders.contains('|');
            arguments += ".br\n" + formatUsage(option) +
                         (isChoice ? " (" + escapeRoff(option.placeholders) + ')' : "") + ": " +
                         escapeRoff(option.help) + '\n';
        }
        text += '\n' + escapeRoff(command.summary + ' ' + command.details) + '\n' + arguments;
    }
    return text;
}

/// An option that several commands share is listed once, with their names.
std::string formatOptionsSection(const std::vector<Command>& commands) {
    std::vector<std::string> groups;
    std::vector<std::pair<OptionSpec, std::string>> entries;
    for (const Command& command : commands) {
        for (const OptionSpec& option : command.options) {
            if (option.isPositional()) continue;
            if (std::ranges::count(groups, option.group) == 0) groups.push_back(option.group);
            const auto existing = std::ranges::find_if(entries, [&](const auto& entry) {
                return entry.first.name == option.name && entry.first.help == option.help;
            });
            if (existing == entries.end()) {
                entries.emplace_back(option, command.name);
            } else {
                existing->second += ", " + command.name;
            }
        }
    }
    std::string text = ".SH OPTIONS\n";
    for (const std::string& group : groups) {
        std::string groupText;
        for (const auto& [option, names] : entries) {
            if (option.group == group)
                groupText +=
                    ".TP\n" + formatUsage(option) + '\n' + escapeRoff(option.help) + "\n[" + escapeRoff(names) + "]\n";
        }
        if (!groupText.empty()) text += ".SS " + escapeRoff(group == "Options" ? "Other" : group) + '\n' + groupText;
    }
    return text;
}

}  // namespace

std::string generateManualPage(const std::vector<Command>& commands) {
    return kManualHead + escapeRoff(kProgramDetails) + kManualWindowParagraph + formatCommandsSection(commands) +
           formatOptionsSection(commands) + kManualTail;
}

std::string generateBashCompletion(const std::vector<Command>& commands) {
    const auto formatCaseBranch = [](const std::string& pattern, const std::string& completions) {
        return QString::fromStdString("            '" + pattern + "') words='" + completions + "' ;;\n");
    };
    QString names;
    QString options;
    QString values;
    for (const Command& command : commands) {
        names += QString::fromStdString(command.name + ' ');
        std::string flags;
        for (const OptionSpec& option : command.options) {
            if (!option.isPositional()) flags += option.name + ' ';
            std::string choices = option.placeholders;
            if (choices.empty() || choices.starts_with("FILE") || choices.starts_with("DIRECTORY")) continue;
            if (!choices.contains('|')) choices.clear();
            std::ranges::replace(choices, '|', ' ');
            values +=
                formatCaseBranch(command.name + ' ' + (option.isPositional() ? command.name : option.name), choices);
        }
        options += formatCaseBranch(command.name, flags + "--help");
    }
    return QString(kCompletion).arg(names, options, values).toStdString();
}

}  // namespace laglens::cli
