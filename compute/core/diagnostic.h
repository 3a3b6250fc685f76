#pragma once

#include "compute/core/message.h"

namespace laglens {

enum class Severity {
    Information,  ///< The results are as requested.
    Warning,      ///< The results may not be what the user expects.
    Error,        ///< There are no results.
};

/// The conditions that a front end handles specially. Add a code instead of testing a message's text.
enum class DiagnosticCode {
    General,
    CpuFallback,      ///< The back end `auto` chose the CPU.
    DeviceFailure,    ///< The GPU is missing or has failed. The same job can run on the CPU.
    IncompleteInput,  ///< The analysis lacks traces, kernels or the like.
};

/// A warning or a failure, as front ends receive it. Text converts to a warning with the code General.
struct Diagnostic {
    Severity severity = Severity::Warning;
    DiagnosticCode code = DiagnosticCode::General;
    Message message;
    std::string cause;  ///< For CpuFallback: the part of `message` that gives the reason.

    Diagnostic() = default;
    Diagnostic(const char* text) : message(text) {}
    Diagnostic(std::string text) : message(std::move(text)) {}
    Diagnostic(Message message) : message(std::move(message)) {}
    Diagnostic(Severity severity, DiagnosticCode code, Message message, std::string cause = {})
        : severity(severity), code(code), message(std::move(message)), cause(std::move(cause)) {}

    bool operator==(const Diagnostic&) const = default;
};

using Warnings = std::vector<Diagnostic>;

/// Appends plain-text warnings, such as those of the readers.
inline void appendWarnings(Warnings& warnings, const std::vector<std::string>& texts) {
    warnings.insert(warnings.end(), texts.begin(), texts.end());
}

}  // namespace laglens
