#pragma once

#include <QString>

#include <cmath>
#include <vector>

#include "compute/core/types.h"

namespace laglens::test {

/// An SDS archive of Steim-2 noise on a drifting DC offset, starting 2024-01-01, with synthetic events. Channels have
/// individual gaps and one common gap. Channel 1's file for the day after the templates is corrupt.
struct GeneratedArchive {
    int dayCount = 30;
    int channelCount = 30;
    double rate = 50;  ///< Hz: an integer or the reciprocal of one. At least 0.1.
    int kernelCount = 4;
    Index eventSpacing = 60'000;  ///< Mean, in samples. One extra event spans each midnight.

    struct Event {
        int kernel = 0;
        Index sample = 0;  ///< On channel 0, which has the earliest arrival.

        auto operator<=>(const Event&) const = default;
    };

    /// Writes `directory`/archive, and `directory`/templates.csv with windows on the first event of each kernel.
    void write(const QString& directory) const;

    /// Returns the events sorted by time.
    std::vector<Event> listEvents() const;

    /// Returns the arguments with which `laglens scan`, run in `directory`, detects exactly the events.
    QStringList makeScanArguments() const;

    /// Paths are relative to the archive's root.
    QString getFilePath(int channel, int day) const;
    QString getCorruptFilePath() const;
    Index samplesPerDay() const { return std::llround(86'400 * rate); }
};

}  // namespace laglens::test
