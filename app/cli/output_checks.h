#pragma once

#include "app/cli/cli_options.h"
#include "app/project/export/extra_outputs.h"

namespace laglens::cli {

/// Returns each requested output with its path.
std::vector<std::pair<const project::ExtraOutput*, QString>> getRequestedExtraOutputs(const CliOptions& cliOptions);

/// Throws UsageError or Error, before any input is read, for an output that could not be written.
void checkOutputs(const CliOptions& cliOptions);

}  // namespace laglens::cli
