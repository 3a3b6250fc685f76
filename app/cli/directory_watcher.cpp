#include "app/cli/directory_watcher.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "compute/core/error.h"

namespace laglens::cli {
namespace {

bool isIgnoredName(std::string_view name) {
    constexpr std::array kIgnoredSuffixes{".part", ".partial", ".filepart", ".tmp", ".crdownload", "~", ".laglens"};
    return name.starts_with('.') ||
           std::ranges::any_of(kIgnoredSuffixes, [&](const char* suffix) { return name.ends_with(suffix); });
}

/// Linux denies a read lease exactly while a file is open for writing. This does not work for another user's file, nor
/// on a network file system.
bool isOpenForWriting(const std::filesystem::path& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) return false;
    struct statfs fileSystem{};
    fstatfs(descriptor, &fileSystem);
    const auto type = static_cast<std::uint32_t>(fileSystem.f_type);
    // Kernel headers before 5.17 lack these two.
    constexpr long kCifsMagic = 0xFF534D42;
    constexpr long kSmb2Magic = 0xFE534D42;
    const bool isRemote = type == NFS_SUPER_MAGIC || type == kCifsMagic || type == kSmb2Magic;
    const bool isOpen = !isRemote && fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(descriptor);
    return isOpen;
}

}  // namespace

DirectoryWatcher::DirectoryWatcher(std::filesystem::path directory, double debounceSeconds)
    : m_directory(std::move(directory)),
      m_debounceInterval(std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(debounceSeconds))) {
    if (!std::filesystem::is_directory(m_directory))
        throw Error(m_directory.string() + ": there is no such directory to watch");

    // A writer that breaks the lease raises SIGIO, which would terminate this process.
    static_cast<void>(std::signal(SIGIO, SIG_IGN));
    m_inotifyDescriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(m_inotifyDescriptor, m_directory.c_str(), IN_MOVED_TO);
}

DirectoryWatcher::~DirectoryWatcher() { close(m_inotifyDescriptor); }

std::optional<FileVersion> DirectoryWatcher::getFileVersion(const std::string& name) const {
    struct stat status{};
    if (stat((m_directory / name).c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    return FileVersion{name, status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

void DirectoryWatcher::readRenameEvents() {
    alignas(inotify_event) std::array<char, 1 << 14> events{};
    for (Index size = 0; (size = read(m_inotifyDescriptor, events.data(), events.size())) > 0;) {
        for (Index offset = 0; offset < size;) {
            const auto* event = reinterpret_cast<const inotify_event*>(&events[offset]);
            offset += sizeof(inotify_event) + event->len;
            if (event->len == 0) continue;
            if (const auto version = getFileVersion(event->name)) m_observations[version->name] = {*version, {}};
        }
    }
}

std::vector<FileVersion> DirectoryWatcher::listCompleteFiles(const std::function<bool(const FileVersion&)>& predicate) {
    readRenameEvents();
    const Clock::time_point start = Clock::now();
    std::map<std::string, Observation> observations;
    std::vector<FileVersion> complete;
    m_hasPendingFiles = false;
    std::error_code errorCode;
    for (const auto& entry : std::filesystem::directory_iterator(m_directory, errorCode)) {
        const std::string name = entry.path().filename();
        const auto version = isIgnoredName(name) ? std::nullopt : getFileVersion(name);
        if (!version || !predicate(*version)) continue;
        const auto previous = m_observations.find(name);
        const bool isUnchanged = previous != m_observations.end() && previous->second.version == *version;
        const Observation& observation = observations[name] =
            isUnchanged ? previous->second : Observation{*version, Clock::now() + m_debounceInterval};
        if (isOpenForWriting(entry.path())) continue;
        if (observation.debounceDeadline <= Clock::now()) {
            complete.push_back(*version);
        } else {
            m_hasPendingFiles = true;
        }
    }
    if (errorCode) throw Error(m_directory.string() + ": cannot be listed: " + errorCode.message());
    m_observations = std::move(observations);
    m_listingTime = Clock::now() - start;
    std::ranges::sort(complete, {}, [](const FileVersion& file) { return std::tie(file.modificationTime, file.name); });
    return complete;
}

void DirectoryWatcher::waitForNextPoll() {
    using namespace std::chrono;
    // Limits the time spent listing a large directory to 5%.
    const auto timeout = std::max(200ms, duration_cast<milliseconds>(20 * m_listingTime));
    pollfd pollRequest{.fd = m_inotifyDescriptor, .events = POLLIN};
    poll(&pollRequest, 1, static_cast<int>(timeout.count()));
}

}  // namespace laglens::cli
