#include <csignal>
#include <cstdlib>
#include <iostream>

#include "app/cli/cli_options.h"
#include "app/formats/common/output_file.h"
#include "compute/pipeline/run_options.h"

namespace laglens::cli {
namespace {

enum ExitStatus { Success = 0, JobFailed = 1, InvalidUsage = 2 };

ExitStatus executeCommand(const CliOptions& cliOptions) {
    const project::Document& document = cliOptions.document;
    for (const std::string& key : cliOptions.givenParameters) {
        if (!document.parameters.isDefault(key) && !getParameter(key).hasEffect(document.analysis, document.parameters))
            printDiagnostic("--" + key + " has no effect with this analysis and these options.");
    }
    return cliOptions.execute(cliOptions) ? Success : JobFailed;
}

}  // namespace

void printDiagnostic(std::string message) {
    // Names come from files, and must not inject terminal control characters.
    std::ranges::replace_if(message, [](unsigned char character) { return character < ' ' && character != '\n'; }, '?');
    std::cerr << "laglens: " + message + '\n';
}

}  // namespace laglens::cli

// There is no QCoreApplication: nothing needs one, and it would adopt the user's locale.
int main(int argc, char** argv) {
    using namespace laglens;
    using namespace laglens::cli;
    // A closed standard output or error must not end the process before the requested files are written.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    // CUDA opens and closes 8 hardware queues by default, which takes longer, and the back end has 3 streams.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "4", 0);
    try {
        const std::optional<CliOptions> cliOptions = parseArguments(argc, argv);
        return cliOptions ? executeCommand(*cliOptions) : Success;
    } catch (const formats::BrokenPipe&) {
        static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
        static_cast<void>(std::raise(SIGPIPE));
    } catch (const UsageError& error) {
        printDiagnostic(error.what());
        return InvalidUsage;
    } catch (const DeviceError& error) {
        printDiagnostic(describeFailure(error).message.text() + "\n--backend cpu does the same job without it.");
    } catch (const std::exception& error) {
        printDiagnostic(describeFailure(error).message.text());
    }
    return JobFailed;
}
