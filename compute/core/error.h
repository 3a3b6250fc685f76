#pragma once

#include <memory>
#include <stdexcept>

#include "compute/core/message.h"

namespace laglens {

/// A job that cannot be done. The message is for the user: it names the thing at fault, the cause and, where there is
/// one, the remedy.
class Error : public std::runtime_error {
public:
    explicit Error(const Message& message)
        : std::runtime_error(message.text()), m_message(std::make_shared<const Message>(message)) {}

    /// The same text as what(), with its references to options.
    const Message& message() const { return *m_message; }

private:
    std::shared_ptr<const Message> m_message;  ///< Shared, so that copying the exception cannot throw.
};

/// Invalid usage, such as an unknown option or a value out of range.
struct UsageError : Error {
    using Error::Error;
};

/// The GPU is missing or has failed. The same job can still run on the CPU.
struct DeviceError : Error {
    using Error::Error;
};

/// The GPU has too little free memory for a step. Smaller tiles may still fit.
struct OutOfDeviceMemory : DeviceError {
    using DeviceError::DeviceError;
};

/// Thrown by Job::checkpoint to abandon work whose result is no longer needed.
struct Cancelled : std::exception {};

}  // namespace laglens
