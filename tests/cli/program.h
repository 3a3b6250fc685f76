#pragma once

#include <QMap>
#include <QTemporaryDir>

#include "compute/data/samples.h"
#include "tests/support/test.h"

// Helpers that run the `laglens` executable in the test program's directory and parse its output.
namespace laglens::test {

using CsvRow = QMap<QString, QString>;

struct ProcessResult {
    int status = -1;  ///< Exit code; -1 after a crash or a timeout.
    QString out;
    QString errors;

    std::vector<CsvRow> parseRows() const;
};

/// Splits `arguments` as a shell would, and runs in `workingDirectory`. `environment` has entries like LANG=C.
ProcessResult runLaglens(const QString& workingDirectory, const QString& arguments,
                         const QStringList& environment = {});

QString readTextFile(const QString& path);

/// Does not support quoted cells.
std::vector<QStringList> parseCsvCells(const QString& text);
std::vector<CsvRow> parseCsvRows(const QString& text);

/// Returns NaN for an empty cell.
double parseCellNumber(const QString& cell);

/// Returns the samples of each trace of a recording, such as the rows of a NumPy file.
std::vector<Samples> readTraceSamples(const QString& path);

/// Also true if both values are NaN.
bool isWithinTolerance(double actual, double expected, double tolerance);

struct ColumnComparison {
    QString column;
    QString expectedColumn;
    double tolerance;
};

/// Fails the test unless the listed columns match row by row. A cell like library:3 is compared by its number.
void compareTables(const std::vector<CsvRow>& actual, const std::vector<CsvRow>& expected,
                   const std::vector<ColumnComparison>& comparisons);

/// Adds the column `backend`, with rows for cpu and cuda.
void addBackendRows();

/// Returns the error message of openCudaBackend(), or an empty string if CUDA is available. The result is cached.
const QByteArray& getCudaUnavailableReason();

/// A temporary working directory for input files and laglens runs.
class ScratchDirectory {
public:
    QString path(const QString& name = {}) const { return m_directory.filePath(name); }
    void writeText(const QString& name, const QByteArray& text) const;
    void writeWav(const QString& name, const std::vector<std::vector<double>>& channels, double rate) const;
    ProcessResult run(const QString& arguments, const QStringList& environment = {}) const {
        return runLaglens(m_directory.path(), arguments, environment);
    }

private:
    QTemporaryDir m_directory;
};

}  // namespace laglens::test

/// Declares `backend` as the option for the current row, or skips the row. `fetch` is QFETCH or QFETCH_GLOBAL.
#define LAGLENS_FETCH_BACKEND(fetch)                                                                               \
    fetch(QString, backend);                                                                                       \
    if (backend == "cuda" && !getCudaUnavailableReason().isEmpty()) QSKIP(getCudaUnavailableReason().constData()); \
    backend.prepend(" --backend ")

#define LAGLENS_SUCCEEDS(result) QVERIFY2((result).status == 0, qPrintable((result).errors))

#define LAGLENS_NEAR(actual, expected, tolerance)            \
    QVERIFY2(isWithinTolerance(actual, expected, tolerance), \
             qPrintable(                                     \
                 QString("actual %1, expected %2").arg(double(actual), 0, 'g', 10).arg(double(expected), 0, 'g', 10)))
