#include "tests/cli/program.h"

#include <QCoreApplication>
#include <QProcess>

#include <cmath>

#include "app/formats/audio/wav_writer.h"
#include "app/formats/recording.h"
#include "compute/backend/open.h"

namespace laglens::test {

std::vector<CsvRow> ProcessResult::parseRows() const { return parseCsvRows(out); }

ProcessResult runLaglens(const QString& workingDirectory, const QString& arguments, const QStringList& environment) {
    QProcess process;
    process.setWorkingDirectory(workingDirectory);
    QProcessEnvironment variables = QProcessEnvironment::systemEnvironment();
    for (const QString& entry : environment) variables.insert(entry.section('=', 0, 0), entry.section('=', 1));
    process.setProcessEnvironment(variables);
    process.start(QCoreApplication::applicationDirPath() + "/laglens", QProcess::splitCommand(arguments));
    const bool exited = process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput(), process.readAllStandardError()};
}

QString readTextFile(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QString();
}

std::vector<QStringList> parseCsvCells(const QString& text) {
    std::vector<QStringList> cells;
    for (const QString& line : text.split('\n', Qt::SkipEmptyParts)) cells.push_back(line.trimmed().split(','));
    return cells;
}

std::vector<CsvRow> parseCsvRows(const QString& text) {
    const std::vector<QStringList> cells = parseCsvCells(text);
    std::vector<CsvRow> rows;
    for (std::size_t line = 1; line < cells.size(); ++line) {
        CsvRow& row = rows.emplace_back();
        for (qsizetype column = 0; column < cells[0].size(); ++column)
            row[cells[0][column]] = cells[line].value(column);
    }
    return rows;
}

double parseCellNumber(const QString& cell) { return cell.isEmpty() || cell == "NaN" ? NAN : cell.toDouble(); }

std::vector<Samples> readTraceSamples(const QString& path) {
    std::vector<Samples> rows;
    for (const Trace& trace : formats::readRecording(path).traces) rows.push_back(trace.samplesIn({0, trace.length()}));
    return rows;
}

bool isWithinTolerance(double actual, double expected, double tolerance) {
    return std::isnan(expected) ? std::isnan(actual) : std::abs(actual - expected) <= tolerance;
}

void compareTables(const std::vector<CsvRow>& actual, const std::vector<CsvRow>& expected,
                   const std::vector<ColumnComparison>& comparisons) {
    QCOMPARE(actual.size(), expected.size());
    for (std::size_t row = 0; row < actual.size(); ++row) {
        for (const auto& [column, expectedColumn, tolerance] : comparisons) {
            QVERIFY2(actual[row].contains(column) && expected[row].contains(expectedColumn), qPrintable(column));
            LAGLENS_NEAR(parseCellNumber(actual[row][column].section(':', -1)),
                         parseCellNumber(expected[row][expectedColumn]), tolerance);
        }
    }
}

void addBackendRows() {
    QTest::addColumn<QString>("backend");
    for (const char* backend : {"cpu", "cuda"}) QTest::newRow(backend) << backend;
}

const QByteArray& getCudaUnavailableReason() {
    static const QByteArray kReason = []() -> QByteArray {
        try {
            openCudaBackend();
            return {};
        } catch (const DeviceError& error) {
            return error.what();
        }
    }();
    return kReason;
}

void ScratchDirectory::writeText(const QString& name, const QByteArray& text) const {
    formats::writeFile(path(name), text.toStdString());
}

void ScratchDirectory::writeWav(const QString& name, const std::vector<std::vector<double>>& channels,
                                double rate) const {
    formats::OutputFile file(path(name));
    laglens::formats::writeWav(file, std::vector<Samples>(channels.begin(), channels.end()), rate);
    file.commit();
}

}  // namespace laglens::test
