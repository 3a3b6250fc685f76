#pragma once

#include <memory>
#include <span>
#include <string>

#include "compute/core/types.h"

namespace laglens {

/// An unnamed temporary file, for results that would exceed the memory budget. It is in $TMPDIR, or else in /var/tmp,
/// since /tmp may be in memory. All functions throw Error.
class SpillFile {
public:
    SpillFile();
    SpillFile(const SpillFile&) = delete;
    ~SpillFile();

    void append(std::span<const std::byte> bytes);

    /// Any thread may call it. Unlike reading the mapping, it does not increase the resident memory.
    void readAt(Index offset, std::span<std::byte> bytes) const;

    /// Returns a read-only mapping of the bytes appended so far, which may outlive this object.
    std::shared_ptr<const void> mapIntoMemory() const;

private:
    [[noreturn]] void throwSystemError() const;

    std::string m_directory;
    int m_descriptor = -1;
    Index m_size = 0;
};

}  // namespace laglens
