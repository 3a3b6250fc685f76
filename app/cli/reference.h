#pragma once

#include "app/cli/commands.h"

// The man page and the shell completion, both generated from the command definitions.
namespace laglens::cli {

/// In roff, for man.
std::string generateManualPage(const std::vector<Command>& commands);

std::string generateBashCompletion(const std::vector<Command>& commands);

}  // namespace laglens::cli
