// Parses a command line against makeCommands(). The only file that uses CLI11.
#include <CLI/CLI.hpp>

#include <iostream>
#include <set>

#include "app/cli/reference.h"
#include "compute/core/error.h"

namespace laglens::cli {
namespace {

/// Breaks `text` at spaces into lines of at most `width` characters. No word may be longer than `width`.
std::string wrapText(std::string text, std::size_t width) {
    for (std::size_t start = 0; text.size() - start > width; ++start) {
        start = text.rfind(' ', start + width);
        text.at(start) = '\n';
    }
    return text;
}

/// Returns the text above the usage line of a help page.
std::string formatIntroduction(const std::string& summary, const std::string& details) {
    constexpr std::size_t kWidth = 100;
    return summary + "\n\n" + wrapText(details, kWidth) + '\n';
}

/// Shows an option as its name and placeholders, with its help wrapped beside it.
class HelpFormatter : public CLI::Formatter {
public:
    std::string make_option_opts(const CLI::Option* option) const override {
        return option->get_type_name().empty() ? "" : ' ' + option->get_type_name();
    }

    std::string make_option_desc(const CLI::Option* option) const override {
        constexpr std::size_t kWidth = 70;
        return wrapText(option->get_description(), kWidth);
    }
};

int countArguments(const OptionSpec& option) { return 1 + std::ranges::count(option.placeholders, ' '); }

bool isVariadic(const OptionSpec& option) { return option.placeholders.ends_with("..."); }

void declareOption(CLI::App& command, const OptionSpec& option) {
    if (option.placeholders.empty()) {
        command.add_flag(option.name)->description(option.help)->group(option.group);
        return;
    }
    CLI::Option* declared = command.add_option(option.name)->description(option.help)->type_name(option.placeholders);
    declared->type_size(countArguments(option))->required(option.required);
    declared->multi_option_policy(option.isRepeatable || !option.isPositional() ? CLI::MultiOptionPolicy::TakeAll
                                                                                : CLI::MultiOptionPolicy::Throw);
    if (isVariadic(option)) declared->expected(1, -1)->allow_extra_args();
    if (!option.isPositional()) declared->group(option.group);
}

CliOptions makeCliOptions(const Command& command, const CLI::App& parsed) {
    CliOptions cliOptions = command.defaults;
    for (const OptionSpec& option : command.options) {
        const CLI::Option& parsedOption = *parsed.get_option(option.name);
        if (parsedOption.empty()) continue;
        if (const Index occurrenceCount = std::ssize(parsedOption.results()) / countArguments(option);
            occurrenceCount > 1 && !option.isRepeatable)
            throw UsageError(option.name + " is given " + std::to_string(occurrenceCount) +
                             " times, but may be given only once.");
        const Arguments arguments = option.placeholders.empty() ? Arguments{parsedOption.as<bool>() ? "true" : "false"}
                                                                : parsedOption.results();
        const Index argumentCount = isVariadic(option) ? std::ssize(arguments) : countArguments(option);
        std::set<Arguments> keys;
        for (auto next = arguments.begin(); arguments.end() - next >= argumentCount; next += argumentCount) {
            if (option.keyWordCount > 0 && !keys.emplace(next, next + option.keyWordCount).second)
                throw UsageError(option.name + " is given more than once for " + next[option.keyWordCount - 1] + '.');
            option.apply(cliOptions, {next, next + argumentCount});
        }
    }
    return cliOptions;
}

/// Declares --manual and --completion, which the installer uses and the help omits.
void declareDocumentationFlags(CLI::App& program) {
    for (const auto& [flag, text] :
         {std::pair{"--manual", &generateManualPage}, {"--completion", &generateBashCompletion}}) {
        const auto print = [text = text] {
            std::cout << text(makeCommands());
            throw CLI::Success();
        };
        program.add_flag_callback(flag, print)->group("");
    }
}

}  // namespace

std::optional<CliOptions> parseArguments(int argc, const char* const* argv) {
    CLI::App program(
        formatIntroduction("Cross-correlation and template matching for audio and seismic traces.", kProgramDetails),
        "laglens");
    program.footer("Run laglens COMMAND --help for the options of a command.");
    program.formatter(std::make_shared<HelpFormatter>());
    program.set_version_flag("--version", "laglens " LAGLENS_VERSION);
    program.require_subcommand(0, 1);
    declareDocumentationFlags(program);
    const std::vector<Command> commands = makeCommands();
    for (const Command& command : commands) {
        CLI::App& declared = *program.add_subcommand(command.name, command.summary);

        // Declaring the options of every command would take longer than a small job.
        if (std::find(argv, argv + argc, command.name) == argv + argc) continue;
        declared.description(formatIntroduction(command.summary, command.details));
        for (const OptionSpec& option : command.options) declareOption(declared, option);
    }
    try {
        program.parse(argc, argv);
        for (const Command& command : commands) {
            if (program.got_subcommand(command.name))
                return makeCliOptions(command, *program.get_subcommand(command.name));
        }
    } catch (const CLI::Success& request) {
        program.exit(request);
        return {};
    } catch (const CLI::ParseError& error) {
        const auto subcommands = program.get_subcommands();
        throw UsageError(
            error.what() +
            ("\nSee laglens " + (subcommands.empty() ? "" : subcommands.front()->get_name() + ' ') + "--help."));
    }
    throw UsageError("A command is needed.\n\n" + program.help());
}

}  // namespace laglens::cli
