#include <QFile>

#include <cmath>
#include <numeric>

#include "compute/core/utc.h"
#include "tests/formats/reading.h"

namespace laglens::test {
namespace {

enum ManifestColumn { File, Id, Start, Rate, Count, First, Last, Sum };

/// Returns one manifest row per segment and log record.
QList<QStringList> makeManifestRows(const formats::Recording& recording) {
    QList<QStringList> rows;
    const auto formatExact = [](double value) { return QString::number(value, 'g', 17); };
    for (const Trace& trace : recording.traces) {
        for (const Segment& segment : trace.segments) {
            const Values values = loadSamples(segment.samples).toDoubles();
            const auto start = trace.utcAt(segment.position);
            rows.append({"", QString::fromStdString(trace.name), start ? QString::fromStdString(formatUtc(*start)) : "",
                         trace.rate ? formatExact(*trace.rate) : "", formatExact(values.size()),
                         formatExact(values.front()), formatExact(values.back()),
                         formatExact(std::accumulate(values.begin(), values.end(), 0.0))});
        }
    }
    for (const formats::LogRecord& log : recording.logs) {
        rows.append({"", QString::fromStdString(log.name), QString::fromStdString(formatUtc(log.start)),
                     formatExact(log.rate), formatExact(log.text.size()), "", "", ""});
    }
    return rows;
}

bool matchesManifest(const QStringList& row, const QStringList& expected) {
    const bool isLossy =
        expected[File].endsWith(".mp3") || expected[File].endsWith(".ogg") || expected[File].endsWith(".opus");
    for (const int column : {Rate, Count, First, Last, Sum}) {
        const double expectedValue = expected[column].toDouble();
        const double tolerance =
            isLossy && column >= First ? 1e-3 : (column == Sum ? 1e-9 : 1e-14) * std::abs(expectedValue);
        if (row[column].isEmpty() != expected[column].isEmpty() ||
            !(std::abs(row[column].toDouble() - expectedValue) <= tolerance))
            return false;
    }
    const bool hasChannelId = (expected[Id].contains('.') && expected[Id] != "...") || expected[File].endsWith(".csv");
    const auto start = parseUtc(row[Start].toStdString());
    const auto expectedStart = parseUtc(expected[Start].toStdString());
    return (!hasChannelId || row[Id] == expected[Id]) &&
           (start && expectedStart ? std::abs(secondsBetween(*start, *expectedStart)) <= 1e-6
                                   : row[Start] == expected[Start]);
}

}  // namespace

class ManifestTest : public QObject {
    Q_OBJECT

private slots:

    void everyFileMatchesManifest() {
        LAGLENS_SHARED_DATA(directory, "formats");
        QFile manifest(directory + "/manifest.csv");
        QVERIFY(manifest.open(QIODevice::ReadOnly));
        manifest.readLine();
        QMap<QString, QList<QStringList>> files{{"mseed3/reference-testdata-headeronly.mseed3", {}}};
        while (!manifest.atEnd()) {
            const QStringList row = QString(manifest.readLine().trimmed()).split(',');
            files[row[File]].append(row);
        }
        QVERIFY(files.size() > 100);
        for (const QString& file : files.keys()) {
            // The manifest lists SEG-Y as `laglens info` does, without a negative recording delay.
            const formats::Recording recording =
                formats::readRecording(directory + '/' + file, {.skipTimeCorrection = file.startsWith("segy/")});
            QList<QStringList> rows = makeManifestRows(recording);
            for (const QStringList& expected : files[file]) {
                const auto match = std::find_if(rows.cbegin(), rows.cend(),
                                                [&](const auto& row) { return matchesManifest(row, expected); });
                QVERIFY2(match != rows.cend(), qPrintable(expected.join(',') + " is not " + rows.value(0).join(',')));
                rows.erase(match);
            }
            QVERIFY2(rows.isEmpty(), qPrintable(file));
            if (!recording.traces.empty()) QCOMPARE(joinWarnings(recording.warnings), "");
        }
    }
};

LAGLENS_TEST(ManifestTest)

}  // namespace laglens::test

#include "manifest_test.moc"
