// Tests the reports windowed and velocity-change on archives: periods, chunks, shards, checkpoints and outputs.
#include <QDir>
#include <QProcess>
#include <QRegularExpression>

#include <cmath>
#include <cstring>

#include "app/formats/seismic/sac_header.h"
#include "app/formats/seismic/sac_writer.h"
#include "compute/core/utc.h"
#include "tests/cli/program.h"
#include "tests/reference/random.h"

namespace laglens::test {

class AmbientNoiseTest : public QObject {
    Q_OBJECT

    /// Three stations at 1 Hz record from 23:00 to 02:00. B is 3 s after A, and C is 7 s after A with a gap.
    static constexpr Index kSampleCount = 10'800;
    static inline const QString kPairs = "pairs data --report windowed --length 200 --max-lag 10 --band 0.05 0.4";
    static inline const QString kHourly = kPairs + " --stack-length 3600";

    void writeStation(const QString& code, const std::vector<double>& samples, Range range) const {
        Trace trace = Trace::of(("XX." + code + "..LHZ").toStdString(), Samples(samples).slice(range), 1);
        trace.start = addSeconds(*parseUtc("2024-02-29T23:00"), range.begin);
        formats::OutputFile file(m_scratch.path(QString("data/%1.%2.sac").arg(code).arg(range.begin)));
        formats::writeSac(file, trace);
        file.commit();
    }

    std::vector<CsvRow> run(const QString& arguments) const {
        const ProcessResult result = m_scratch.run(arguments + m_backend);
        if (result.status != 0) QTest::qFail(qPrintable(result.errors), __FILE__, __LINE__);
        return result.parseRows();
    }

    std::vector<CsvRow> readRows(const QString& name) const { return parseCsvRows(readTextFile(m_scratch.path(name))); }

    static void compareStacks(const std::vector<CsvRow>& actual, const std::vector<CsvRow>& expected) {
        QVERIFY(!expected.empty());
        compareTables(actual, expected, {{"lag_s", "lag_s", 0}, {"windows", "windows", 0}, {"score", "score", 1e-6}});
    }

private slots:
    void initTestCase_data() { addBackendRows(); }

    void initTestCase() {
        QVERIFY(QDir(m_scratch.path()).mkdir("data"));
        const std::vector<double> common = reference::Random(1).makeNoise(kSampleCount + 7);
        for (unsigned seed = 2; const auto& [code, delay] : {std::pair("A", 0), std::pair("B", 3), std::pair("C", 7)}) {
            std::vector<double> samples = reference::Random(seed++).makeNoise(kSampleCount);
            for (Index index = 0; index < kSampleCount; ++index) samples[index] += common[index + 7 - delay];
            writeStation(code, samples, {0, delay == 7 ? 3500 : 5000});
            writeStation(code, samples, {delay == 7 ? 7200 : 5000, kSampleCount});
        }
        m_scratch.writeText(
            "stations.csv",
            "network,station,latitude,longitude,elevation_m\nXX,A,0,10,100\nXX,B,0,10.1,200\nXX,C,0,10.5,300\n");
    }

    void init() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        m_backend = backend;
    }

    void velocityChangeCase() {
        LAGLENS_SHARED_DATA(directory, "cases/seismic/velocity_change");
        QString command =
            "pairs --report velocity-change --method whiten --band 0.2 1.5 --length 600 --step 300 --max-lag 100";
        for (const QFileInfo& file : QDir(directory).entryInfoList({"*.mseed"}))
            command += " \"" + file.filePath() + '"';
        const std::vector<CsvRow> expected = parseCsvRows(readTextFile(QDir(directory).filePath("expected.csv")));
        for (const char* options :
             {" --baseline 2010-09-01 2010-09-02", " --baseline 2010-09-01 2010-09-01 --chunk 6000"}) {
            const std::vector<CsvRow> rows = run(command + " --coda 10 90" + options);
            compareTables(rows, expected,
                          {{"dv_v", "imposed_dv_v", 2e-4}, {"dv_v", "measured_dv_v", 5e-5}, {"score", "score", 0.005}});
            QCOMPARE(rows.at(3)["utc"] + ' ' + rows[3]["windows"], "2010-09-04T00:00:00.000000Z 59");
        }
    }

    void periodsEqualTimeRanges() {
        const std::vector<CsvRow> rows = run(kHourly);
        QCOMPARE(rows.size(), 3 * 3 * 21);
        QCOMPARE(rows[63]["utc"], "2024-03-01T00:00:00.000000Z");
        QCOMPARE(rows[63]["windows"] + ' ' + rows[84]["windows"] + ' ' + rows[84]["score"], "35 0 ");
        compareStacks({rows.begin() + 126, rows.end()}, run(kPairs + " --from 2024-03-01T01:00"));
        QCOMPARE(run(kPairs + " --stack-length 86400").size(), 2 * 3 * 21);
    }

    void chunksAndShardsEqualMemory_data() {
        QTest::addColumn<QString>("command");
        QTest::newRow("one stack") << kPairs + " --method whiten";
        QTest::newRow("periods") << kHourly + " --normalize running-mean --autocorrelation";
        QTest::newRow("one-bit") << kHourly + " --normalize one-bit --method whiten --reference XX.B..LHZ";
    }

    void chunksAndShardsEqualMemory() {
        QFETCH(QString, command);
        const std::vector<CsvRow> chunked = run(command + " --chunk 900");
        compareStacks(chunked, run(command));
        for (int shard = 0; shard < 4; ++shard)
            run(command + QString(" --chunk 900 --shard %1/4 --out part%1").arg(shard));
        QCOMPARE(run("merge part0 part1 part2 part3"), chunked);
    }

    void shardWithoutChunksHasPart() {
        const QString command = QString(kHourly).replace("windowed", "velocity-change") + " --coda 0 9";
        for (int shard = 0; shard < 4; ++shard) run(command + QString(" --shard %1/4 --out part%1").arg(shard));
        const std::vector<CsvRow> rows = run("merge part0 part1 part2 part3 --average mean.csv");
        compareTables(rows, run(command), {{"dv_v", "dv_v", 1e-6}, {"windows", "windows", 0}});
        QCOMPARE(rows.size(), 9);
        QCOMPARE(rows[4]["dv_v"] + rows[4]["windows"], "0");
        QCOMPARE(readRows("mean.csv").size(), 3);
    }

    /// A file size limit stops the first run while it writes the table.
    void resumesAfterFailure_data() {
        QTest::addColumn<QString>("command");
        QTest::newRow("periods") << kHourly + " --chunk 900";
        QTest::newRow("one stack") << kPairs + " --chunk 900";
    }

    void resumesAfterFailure() {
        QFETCH(QString, command);
        command += " --stations stations.csv --autocorrelation --out resumed.csv";
        QFile::remove(m_scratch.path("resumed.csv"));
        QProcess shell;
        shell.setWorkingDirectory(m_scratch.path());
        shell.start("bash", {"-c", "trap '' XFSZ; ulimit -f 4; \"$0\"/laglens " + command + m_backend,
                             QCoreApplication::applicationDirPath()});
        QVERIFY(shell.waitForFinished());
        QVERIFY(shell.readAllStandardError().contains("--resume carries on"));
        QVERIFY(!QFile::exists(m_scratch.path("resumed.csv")));
        QFile checkpoint(m_scratch.path("resumed.csv.resume"));
        QVERIFY(checkpoint.open(QIODevice::Append | QIODevice::Unbuffered) && checkpoint.write("a torn block") > 0);

        const ProcessResult resumed = m_scratch.run(command + m_backend + " --resume");
        LAGLENS_SUCCEEDS(resumed);
        QVERIFY2(resumed.errors.contains("Carrying on") &&
                     !resumed.errors.contains(QRegularExpression("Correlated (\\d+) of \\1 ")),
                 qPrintable(resumed.errors));
        QVERIFY(!checkpoint.exists());
        QCOMPARE(readRows("resumed.csv"), run(command.remove(" --out resumed.csv")));
    }

    void oneBitNormalizationEqualsMethod() {
        compareStacks(run(kPairs + " --normalize one-bit"), run(kPairs + " --method one-bit"));
    }

    void exclusionDropsOverlappingWindows() {
        compareStacks(run(kPairs + " --exclude 2024-03-01T01:00:01 2024-03-01T03:00"), run(kPairs + " --to 7201"));
        QCOMPARE(run(kPairs + " --exclude 450 451").at(0)["windows"], "105");
    }

    void maxDistanceLimitsPairs() {
        const std::vector<CsvRow> rows = run(kPairs + " --stations stations.csv --max-distance 50");
        QCOMPARE(rows.size(), 2 * 21);
        QCOMPARE(rows[21]["first"] + rows[21]["second"], "XX.B..LHZXX.C..LHZ");
        LAGLENS_NEAR(parseCellNumber(rows[21]["distance_km"]), 0.4 * 111.319, 0.001);
    }

    void outputsDescribeStacks() {
        run(kHourly + " --stations stations.csv --out all.npy --stack s.sac");
        QFile npy(m_scratch.path("all.npy"));
        QVERIFY(npy.open(QIODevice::ReadOnly) && npy.read(128).contains("(3, 3, 21, )"));
        const std::vector<CsvRow> list = readRows("all.npy.csv");
        QCOMPARE(list.size(), 9);
        const QStringList cells{list[7]["second"],           list[7]["utc"],
                                list[7]["second_longitude"], list[7]["first_elevation_m"],
                                list[7]["lag_start_s"],      list[7]["windows"]};
        QCOMPARE(cells.join(' '), "XX.C..LHZ 2024-03-01T01:00:00.000000Z 10.5 100 -10 35");

        QCOMPARE(QDir(m_scratch.path()).entryList({"s.*.sac"}).size(), 7);
        const QString name = "s.XX.A..LHZ_XX.C..LHZ.2024-03-01T01-00-00.sac";
        const CsvRow info = m_scratch.run("info " + name).parseRows().at(0);
        QCOMPARE(info["trace"] + ' ' + info["start_utc"], "XX.C..LHZ 2024-03-01T00:59:50.000000Z");
        QVERIFY(readTraceSamples(m_scratch.path(name)).at(0)[17] > 0.4);
        QFile sac(m_scratch.path(name));
        QVERIFY(sac.open(QIODevice::ReadOnly));
        const QByteArray header = sac.read(formats::sac::kHeaderSize);
        std::array<float, formats::sac::kFloatCount> floats{};
        std::memcpy(floats.data(), header.constData(), sizeof floats);
        // stlo, stel, evlo, evel, user0 and dist
        for (const auto& [field, expected] :
             {std::pair(32, 10.5), {33, 300}, {36, 10}, {37, 100}, {40, 35}, {50, 55.66}})
            LAGLENS_NEAR(floats.at(field), expected, 0.001);
        QCOMPARE(header.mid(448, 16).trimmed() + ' ' + header.mid(576, 16), "XX.A..LHZ 2024030101:00:00");
    }

    void rejectsContradictoryOptions_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("expectedMessage");
        const QString velocity = QString(kHourly).replace("windowed", "velocity-change");
        QTest::newRow("short period") << kPairs + " --stack-length 100" << "shorter than one window";
        QTest::newRow("no coordinates") << kPairs + " --max-distance 5" << "needs coordinates";
        QTest::newRow("no pair") << kPairs + " --max-distance 5 --stations stations.csv" << "No two traces";
        QTest::newRow("all excluded") << kPairs + " --exclude 0 20000" << "outside the excluded ranges";
        QTest::newRow("exclusion of lags") << "pairs data --exclude 0 1" << "--exclude is for";
        QTest::newRow("late coda") << velocity + " --coda 2 11" << "past the maximum lag";
        QTest::newRow("short coda") << velocity + " --coda 2 3" << "holds 2 lags";
        QTest::newRow("empty baseline") << velocity + " --baseline 2020-01-01 2020-02-01" << "overlaps no period";
        QTest::newRow("reversed baseline") << velocity + " --baseline 5000 0" << "ends before";
        QTest::newRow("malformed baseline") << velocity + " --baseline monday 0" << "two times";
    }

    void rejectsContradictoryOptions() {
        QFETCH(QString, command);
        QFETCH(QString, expectedMessage);
        const ProcessResult result = m_scratch.run(command + m_backend);
        QVERIFY2(result.status > 0 && result.errors.contains(expectedMessage), qPrintable(result.errors));
    }

private:
    ScratchDirectory m_scratch;
    QString m_backend;
};

LAGLENS_TEST(AmbientNoiseTest)

}  // namespace laglens::test

#include "ambient_noise_test.moc"
