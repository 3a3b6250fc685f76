#pragma once

#include "app/cli/options.h"

namespace laglens::cli {

/// The paragraph that introduces the program in its help and in the man page.
inline constexpr const char* kProgramDetails =
    "laglens cross-correlates traces with a dictionary of kernels (templates), or with each other, on the GPU or the "
    "CPU. Tables go to standard output as CSV, and warnings to standard error. A positive lag means that the second "
    "signal is later than the first.";

struct Command {
    std::string name;
    std::string summary;  ///< One line of at most 70 characters, for the list of commands.
    std::string details;  ///< The paragraph that follows `summary` in the command's help and in the man page.
    CliOptions defaults;  ///< The values before any option is applied.
    OptionSpecs options;  ///< Applied in this order, not in the user's, so a project is loaded before it is changed.
};

std::vector<Command> makeCommands();

}  // namespace laglens::cli
