// Compares match, pairs, matrix and decompose on real and edge-case inputs with float64 reference results.
#include <cmath>

#include "tests/cli/program.h"

namespace laglens::test {

class ItemCasesTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() { addBackendRows(); }

    void init() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        m_backend = backend;
    }

    void lagSignAndParity() {
        LAGLENS_SHARED_DATA(directory, "cases/hard/lag_sign_and_parity");
        QMap<QString, CsvRow> rowsByPair;
        for (const QString files : {"a.wav b.wav c.wav d.wav e.wav", "e.wav d.wav c.wav b.wav a.wav"}) {
            const ProcessResult result = runLaglens(directory, "pairs " + files + m_backend);
            LAGLENS_SUCCEEDS(result);
            for (const CsvRow& row : result.parseRows()) rowsByPair[row["first"] + row["second"]] = row;
        }
        QCOMPARE(rowsByPair.size(), 20);
        for (const CsvRow& expected : parseCsvRows(readTextFile(directory + "/expected.csv"))) {
            const CsvRow row = rowsByPair[expected["first"] + expected["second"]];
            QCOMPARE(row["lag_samples"], expected["lag_samples"]);
            LAGLENS_NEAR(parseCellNumber(row["score"]), parseCellNumber(expected["score"]), 1e-5);
        }
    }

    void startTimes() {
        LAGLENS_SHARED_DATA(directory, "cases/hard/start_times");
        runAndCompare(directory, "pairs a.mseed b.mseed c.mseed --refine none", "expected.csv",
                      {{"lag_samples", "lag_samples", 0}, {"lag_s", "lag_seconds", 1e-6}, {"score", "score", 1e-5}});
    }

    void circularWrap() {
        LAGLENS_SHARED_DATA(directory, "cases/hard/circular_wrap");
        runAndCompare(directory, "match queries.npy --library library.npy", "expected.csv",
                      {{"entry", "entry", 0}, {"shift", "shift", 0}, {"score", "pearson", 1e-5}});
    }

    void variableStars() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/variable_star_phase");
        const ProcessResult result =
            runLaglens(directory, "match queries.csv --library library.csv --layout rows --top 2" + m_backend);
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> rows = result.parseRows();
        const std::vector<CsvRow> expected = parseCsvRows(readTextFile(directory + "/expected.csv"));
        QCOMPARE(rows.size(), 2 * expected.size());
        for (std::size_t query = 0; query < expected.size(); ++query) {
            QCOMPARE(rows[2 * query]["entry"], "library:" + expected[query]["best_index"]);
            QVERIFY((rows[2 * query]["shift"].toInt() - expected[query]["shift"].toInt() + 501) % 500 <= 2);
            LAGLENS_NEAR(parseCellNumber(rows[2 * query]["score"]), parseCellNumber(expected[query]["value"]), 1e-5);
            LAGLENS_NEAR(parseCellNumber(rows[2 * query + 1]["score"]),
                         parseCellNumber(expected[query]["second_value"]), 1e-5);
        }
    }

    void zeroLagMatrix() {
        LAGLENS_SHARED_DATA(directory, "cases/hard/zero_lag_matrix");
        const ProcessResult result = runLaglens(directory, "matrix traces.npy" + m_backend);
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> rows = result.parseRows();
        QCOMPARE(rows.size(), 9);
        for (const CsvRow& cell : parseCsvRows(readTextFile(directory + "/expected.csv"))) {
            const double score = parseCellNumber(cell["pearson"]);
            LAGLENS_NEAR(parseCellNumber(rows[cell["row"].toInt()]["traces:" + cell["column"]]), score,
                         score == 0 ? 0 : 1e-5);
        }
    }

    void heartbeatMatrix() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/ecg_beats");
        const ScratchDirectory scratch;
        const ProcessResult result =
            runLaglens(directory, "matrix beats.csv --layout rows --out " + scratch.path("m.npy") + m_backend);
        LAGLENS_SUCCEEDS(result);
        const std::vector<Samples> correlationMatrix = readTraceSamples(scratch.path("m.npy"));
        const std::vector<QStringList> expected = parseCsvCells(readTextFile(directory + "/expected_matrix.csv"));
        QCOMPARE(correlationMatrix.size(), 32);
        for (int row = 0; row < 32; ++row) {
            for (int column = 0; column < 32; ++column)
                LAGLENS_NEAR(correlationMatrix[row][column], parseCellNumber(expected[row][column]), 1e-5);
        }
    }

    void gammatonePursuit() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/gammatone_pursuit");
        const std::vector<CsvRow> expectedSnrRows = parseCsvRows(readTextFile(directory + "/expected.csv"));
        const ProcessResult result = runLaglens(directory, "decompose speech.wav --kernels dictionary.csv --atoms " +
                                                               expectedSnrRows.back()["atoms"] + m_backend);
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> atoms = result.parseRows();
        QCOMPARE(atoms.size(), expectedSnrRows.back()["atoms"].toInt());
        for (const CsvRow& snrRow : expectedSnrRows) {
            LAGLENS_NEAR(parseCellNumber(atoms[snrRow["atoms"].toInt() - 1]["snr_db"]),
                         parseCellNumber(snrRow["snr_db"]), parseCellNumber(snrRow["tol_db"]));
        }
        for (const CsvRow& expected : parseCsvRows(readTextFile(directory + "/expected_atoms.csv"))) {
            const CsvRow& atom = atoms[expected["step"].toInt() - 1];
            QCOMPARE(atom["kernel"], "dictionary:" + expected["kernel"]);
            QCOMPARE(atom["sample"], expected["index"]);
            LAGLENS_NEAR(parseCellNumber(atom["coefficient"]), parseCellNumber(expected["coefficient"]), 1e-4);
        }
    }

    /// The windows are cut after band-pass filtering, so this also validates the filter against the seismological
    /// reference.
    void bandPassedWindows() {
        LAGLENS_SHARED_DATA(directory, "cases/seismic/event_families");
        QString windows = "name,trace,start,length_s\n";
        for (const CsvRow& row : parseCsvRows(readTextFile(directory + "/windows.csv")))
            windows += row["event"] + ",BW.KW1..EHZ," + row["start_time"] + ",4\n";
        const ScratchDirectory scratch;
        scratch.writeText("windows.csv", windows.toUtf8());
        runAndCompare(directory,
                      "pairs BW.KW1..EHZ.mseed --band 2 20 --max-lag 1 --polarity positive --windows " +
                          scratch.path("windows.csv"),
                      "expected.csv", {{"score", "cc_max", 1e-5}});
    }

private:
    void runAndCompare(const QString& directory, const QString& arguments, const QString& expectedFile,
                       const std::vector<ColumnComparison>& comparisons) const {
        const ProcessResult result = runLaglens(directory, arguments + m_backend);
        LAGLENS_SUCCEEDS(result);
        compareTables(result.parseRows(), parseCsvRows(readTextFile(directory + '/' + expectedFile)), comparisons);
    }

    QString m_backend;
};

LAGLENS_TEST(ItemCasesTest)

}  // namespace laglens::test

#include "item_cases_test.moc"
