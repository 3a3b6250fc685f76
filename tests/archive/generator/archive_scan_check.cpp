#include "tests/archive/generator/archive_scan_check.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <QDir>
#include <QRegularExpression>

#include <csignal>
#include <thread>

#include "compute/core/error.h"

namespace laglens::test {
namespace {

constexpr const char* kStandardErrorFile = "errors.txt";

QByteArray readFileBytes(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

void require(bool condition, const QString& message) {
    if (!condition) throw Error(message.toStdString());
}

void verifyEvents(const GeneratedArchive& archive, const QByteArray& table) {
    std::vector<GeneratedArchive::Event> actual;
    for (const QByteArray& row : table.trimmed().split('\n').sliced(1))
        actual.push_back({row.split(',')[0].sliced(1).toInt(), row.split(',')[2].toLongLong()});
    std::vector<GeneratedArchive::Event> expected = archive.listEvents();
    std::ranges::sort(expected);
    const auto [row, event] = std::ranges::mismatch(actual, expected);
    require(actual == expected, QString("Found %1 events of %2. The first to differ are at %3 and %4.")
                                    .arg(actual.size())
                                    .arg(expected.size())
                                    .arg(row == actual.end() ? -1 : row->sample)
                                    .arg(event == expected.end() ? -1 : event->sample));
}

void accumulateMetrics(RunMetrics& metrics, const LaglensProcess::ExitResult& exitResult) {
    const auto parseSeconds = [&](const char* pattern) {
        return QRegularExpression(pattern).match(exitResult.standardError).captured(1).toDouble();
    };
    metrics.seconds += exitResult.seconds;
    metrics.peakBytes = std::max(metrics.peakBytes, exitResult.peakBytes);
    metrics.indexingSeconds += parseSeconds("Indexed .* in (\\S+) s");
    metrics.waitingSeconds += parseSeconds("waited (\\S+) s");
}

}  // namespace

LaglensProcess::LaglensProcess(const QString& directory, const QStringList& arguments, Index maxFileBytes)
    : m_directory(directory) {
    QByteArrayList argumentStrings{
        QFile::encodeName(QFileInfo(QFile::symLinkTarget("/proc/self/exe")).dir().filePath("laglens"))};
    for (const QString& argument : arguments) argumentStrings << argument.toUtf8();
    QByteArrayList environmentStrings{"XDG_CACHE_HOME=" + QFile::encodeName(QDir(directory).absoluteFilePath("cache"))};
    for (char** variable = environ; *variable != nullptr; ++variable) environmentStrings << *variable;
    const auto makePointerArray = [](QByteArrayList& strings) {
        std::vector<char*> pointers;
        for (QByteArray& text : strings) pointers.push_back(text.data());
        pointers.push_back(nullptr);
        return pointers;
    };
    const std::vector<char*> argv = makePointerArray(argumentStrings);
    const std::vector<char*> environment = makePointerArray(environmentStrings);
    const QByteArray encodedDirectory = QFile::encodeName(directory);
    const rlimit limit{static_cast<rlim_t>(maxFileBytes), static_cast<rlim_t>(maxFileBytes)};
    m_pid = fork();
    require(m_pid >= 0, "fork() failed for laglens");
    if (m_pid > 0) return;
    if (chdir(encodedDirectory) != 0 || dup2(creat(kStandardErrorFile, 0644), STDERR_FILENO) < 0) _exit(EXIT_FAILURE);
    if (maxFileBytes >= 0) setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGINT, SIG_DFL);
    execve(argv.front(), argv.data(), environment.data());
    _exit(EXIT_FAILURE);
}

double LaglensProcess::getElapsedSeconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - m_start).count();
}

void LaglensProcess::signalWhenFileExists(const QString& file, int signal, double minElapsedSeconds) const {
    while (getElapsedSeconds() < minElapsedSeconds || !QDir(m_directory).exists(file)) {
        siginfo_t exitInfo{};
        waitid(P_PID, m_pid, &exitInfo, WEXITED | WNOHANG | WNOWAIT);
        require(exitInfo.si_pid == 0, "laglens exited before the signal was sent");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    kill(m_pid, signal);
}

LaglensProcess::ExitResult LaglensProcess::wait() const {
    int status = 0;
    rusage usage{};
    wait4(m_pid, &status, 0, &usage);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, readFileBytes(QDir(m_directory).filePath(kStandardErrorFile)),
            getElapsedSeconds(), 1024.0 * usage.ru_maxrss};
}

std::vector<RunMetrics> verifyArchiveScans(const GeneratedArchive& archive, const QString& directory,
                                           const QStringList& options) {
    constexpr int kShardCount = 7;
    const QStringList scanArguments = QStringList{"scan"} + archive.makeScanArguments() + options;
    const QDir outputDirectory(directory);
    std::vector<RunMetrics> metrics;
    const auto runAndVerify = [&](const QStringList& arguments) {
        const LaglensProcess::ExitResult exitResult = LaglensProcess(directory, arguments).wait();
        require(exitResult.status == 1 && exitResult.standardError.contains(archive.getCorruptFilePath()) &&
                    outputDirectory.exists(arguments.back()),
                "The corrupt file must be reported, and the output written:\n" + exitResult.standardError);
        accumulateMetrics(metrics.back(), exitResult);
        return exitResult.standardError;
    };

    metrics.push_back({"whole"});
    runAndVerify(scanArguments + QStringList{"--out", "whole.csv"});
    const QByteArray table = readFileBytes(outputDirectory.filePath("whole.csv"));
    verifyEvents(archive, table);
    const double scanSeconds = metrics.back().seconds - metrics.back().indexingSeconds;

    metrics.push_back({"7 shards in turn"});
    QStringList mergeArguments{"merge"};
    for (int shard = 0; shard < kShardCount; ++shard) {
        mergeArguments.insert(1, QString("part%1").arg(shard));
        runAndVerify(scanArguments +
                     QStringList{"--shard", QString("%1/%2").arg(shard).arg(kShardCount), "--out", mergeArguments[1]});
    }
    metrics.push_back({"merge"});
    runAndVerify(mergeArguments + QStringList{"--out", "merged.csv"});
    require(readFileBytes(outputDirectory.filePath("merged.csv")) == table, "merged.csv differs from whole.csv.");

    metrics.push_back({"killed and resumed"});
    const LaglensProcess killedProcess(directory, scanArguments + QStringList{"--out", "resumed.csv"});
    killedProcess.signalWhenFileExists("resumed.csv.resume", SIGKILL, scanSeconds > 4 ? scanSeconds / 4 : 0);
    accumulateMetrics(metrics.back(), killedProcess.wait());
    require(!outputDirectory.exists("resumed.csv"), "resumed.csv exists after SIGKILL.");
    require(runAndVerify(scanArguments + QStringList{"--resume", "--out", "resumed.csv"}).contains("Carrying on"),
            "--resume did not load the checkpoint.");
    require(readFileBytes(outputDirectory.filePath("resumed.csv")) == table, "resumed.csv differs from whole.csv.");
    require(!outputDirectory.exists("resumed.csv.resume"), "resumed.csv.resume was not removed.");
    return metrics;
}

}  // namespace laglens::test
