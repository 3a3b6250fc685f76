// LD_PRELOAD module. With LAGLENS_DISK_FAULT="KIND N", the Nth write, fdatasync or rename of a file fails; a write
// fails after half of its bytes. KIND is kill (SIGKILL), interrupt (SIGINT) or full (ENOSPC from then on).
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

std::atomic<int> operationCount = 0;

const std::string& getFaultSpec() {
    static const std::string kFault = std::getenv("LAGLENS_DISK_FAULT");
    return kFault;
}

/// Counts one operation and returns the number remaining until the fault: 0 if this is the Nth.
int countOperation() { return std::stoi(getFaultSpec().substr(getFaultSpec().find(' '))) - ++operationCount; }

int injectFault() {
    if (!getFaultSpec().starts_with("full")) kill(getpid(), getFaultSpec().starts_with("kill") ? SIGKILL : SIGINT);
    errno = ENOSPC;
    return -1;
}

template <class Function>
Function* findNextSymbol(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

ssize_t write(int file, const void* bytes, size_t size) {
    auto* realWrite = findNextSymbol<ssize_t(int, const void*, size_t)>("write");
    struct stat status{};
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return realWrite(file, bytes, size);
    const int remainingCount = countOperation();
    if (remainingCount > 0) return realWrite(file, bytes, size);
    const ssize_t writtenBytes = remainingCount == 0 ? realWrite(file, bytes, size / 2) : 0;
    injectFault();
    return writtenBytes > 0 ? writtenBytes : -1;
}

// A network file system may first report ENOSPC here. The real sync is skipped: the tests never crash the machine.
int fdatasync(int /*file*/) { return countOperation() > 0 ? 0 : injectFault(); }

int rename(const char* from, const char* to) noexcept {
    return countOperation() > 0 ? findNextSymbol<int(const char*, const char*)>("rename")(from, to) : injectFault();
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
