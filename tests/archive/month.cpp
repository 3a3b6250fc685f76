// Generates a month of 30 channels at 50 Hz (5.7 GB, in $TMPDIR), and times its scan: in one run, sharded, and resumed.
#include <QCommandLineParser>
#include <QTemporaryDir>

#include <cstdio>

#include "tests/archive/generator/archive_scan_check.h"

int main(int argc, char** argv) {
    using namespace laglens::test;
    GeneratedArchive archive;
    QCommandLineParser parser;
    parser.addOptions({{"days", "Of the archive.", "N", QString::number(archive.dayCount)},
                       {"rate", "Whole, or 0.5, 0.2 or 0.1.", "HZ", QString::number(archive.rate)},
                       {"kernels", "Network templates.", "N", QString::number(archive.kernelCount)},
                       {"write", "Only writes the archive, to a directory that stays.", "DIRECTORY"},
                       {"backend", "As for laglens.", "auto|cpu|cuda", "auto"}});
    parser.process(QStringList(argv, argv + argc));
    archive.dayCount = std::clamp(parser.value("days").toInt(), 2, 36'500);
    archive.rate = std::clamp(parser.value("rate").toDouble(), 0.1, 1000.0);
    archive.kernelCount = std::clamp(parser.value("kernels").toInt(), 1, 1000);
    try {
        if (parser.isSet("write")) {
            archive.write(parser.value("write"));
            return 0;
        }
        const QTemporaryDir directory;
        archive.write(directory.path());
        std::puts("run,wall_s,peak_mb,indexing_s,waiting_for_reading_s,share_reading");
        for (const RunMetrics& metrics :
             verifyArchiveScans(archive, directory.path(), {"--backend", parser.value("backend")})) {
            std::printf("%s,%.1f,%.0f,%.1f,%.1f,%.2f\n", metrics.name.c_str(), metrics.seconds, metrics.peakBytes / 1e6,
                        metrics.indexingSeconds, metrics.waitingSeconds,
                        (metrics.indexingSeconds + metrics.waitingSeconds) / metrics.seconds);
        }
        std::fprintf(stderr, "Each of %zu events was found once, every time.\n", archive.listEvents().size());
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    return 0;
}
