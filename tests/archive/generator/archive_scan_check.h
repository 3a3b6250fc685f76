#pragma once

#include <QStringList>

#include "tests/archive/generator/generated_archive.h"

namespace laglens::test {

/// A child process of the laglens executable in this program's directory. Its cache is in its working directory.
class LaglensProcess {
public:
    struct ExitResult {
        int status = -1;  ///< -1 if terminated by a signal.
        QString standardError;
        double seconds = 0;
        double peakBytes = 0;
    };

    /// A non-negative `maxFileBytes` sets RLIMIT_FSIZE, which simulates a full disk for larger files.
    LaglensProcess(const QString& directory, const QStringList& arguments, Index maxFileBytes = -1);

    /// Sends `signal` once `file` exists and `minElapsedSeconds` have passed. Throws Error if the process exits first.
    void signalWhenFileExists(const QString& file, int signal, double minElapsedSeconds = 0) const;

    ExitResult wait() const;

private:
    double getElapsedSeconds() const;

    QString m_directory;
    int m_pid = 0;
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
};

struct RunMetrics {
    std::string name;
    double seconds = 0;
    double peakBytes = 0;
    double indexingSeconds = 0;
    double waitingSeconds = 0;  ///< Time blocked on chunk reads.
};

/// Scans the archive in `directory` three ways: in one run, in 7 shards, and killed then resumed. Throws Error unless
/// each reports the corrupt file and gives the same table, with exactly one row per event.
std::vector<RunMetrics> verifyArchiveScans(const GeneratedArchive& archive, const QString& directory,
                                           const QStringList& options);

}  // namespace laglens::test
