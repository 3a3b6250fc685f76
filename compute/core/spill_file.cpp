#include "compute/core/spill_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "compute/core/error.h"

namespace laglens {

SpillFile::SpillFile() {
    const char* directory = std::getenv("TMPDIR");
    m_directory = directory != nullptr && *directory != '\0' ? directory : "/var/tmp";
    std::string path = m_directory + "/laglens-XXXXXX";
    m_descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (m_descriptor < 0) throwSystemError();
    unlink(path.c_str());
}

SpillFile::~SpillFile() { close(m_descriptor); }

void SpillFile::append(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const Index count = write(m_descriptor, bytes.data(), bytes.size());
        if (count <= 0) throwSystemError();
        bytes = bytes.subspan(count);
        m_size += count;
    }
}

void SpillFile::readAt(Index offset, std::span<std::byte> bytes) const {
    if (pread(m_descriptor, bytes.data(), bytes.size(), offset) != std::ssize(bytes)) throwSystemError();
}

std::shared_ptr<const void> SpillFile::mapIntoMemory() const {
    void* memory = mmap(nullptr, m_size, PROT_READ, MAP_SHARED, m_descriptor, 0);
    if (memory == MAP_FAILED) throwSystemError();
    return {memory, [size = m_size](void* mapping) { munmap(mapping, size); }};
}

void SpillFile::throwSystemError() const {
    const std::string cause = std::generic_category().message(errno);
    throw Error("A temporary file in " + m_directory + " failed: " + cause + ". Set TMPDIR to another directory.");
}

}  // namespace laglens
