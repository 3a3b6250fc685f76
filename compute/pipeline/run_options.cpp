#include "compute/pipeline/run_options.h"

namespace laglens {

Diagnostic describeFailure(const std::exception& error) {
    using enum DiagnosticCode;
    if (dynamic_cast<const std::bad_alloc*>(&error)) return {Severity::Error, General, "There is not enough memory."};
    const auto* engineError = dynamic_cast<const Error*>(&error);
    const Message message = engineError != nullptr ? engineError->message() : Message(error.what());
    if (dynamic_cast<const DeviceError*>(&error))
        return {Severity::Error, DeviceFailure, "The GPU cannot be used: " + message};
    return {Severity::Error, dynamic_cast<const IncompleteDocument*>(&error) ? IncompleteInput : General, message};
}

}  // namespace laglens
