// Tests sharding, merging, and resuming interrupted scans from checkpoints.
#include <QDateTime>
#include <QDir>

#include <csignal>

#include "compute/core/error.h"
#include "tests/archive/generator/archive_scan_check.h"
#include "tests/cli/program.h"
#include "tests/formats/encoders/encoders.h"
#include "tests/reference/random.h"

using namespace laglens;
using namespace laglens::test;

class ShardsTest : public QObject {
    Q_OBJECT

    const GeneratedArchive m_archive{
        .dayCount = 3, .channelCount = 6, .rate = 1, .kernelCount = 2, .eventSpacing = 4000};
    ScratchDirectory m_scratch;
    const QString m_scan = "scan noise.npy --window a noise:0 100 200 --threshold 4mad --backend cpu --chunk 2000 ";

    static void verifyExit(const ProcessResult& result, int expectedStatus, const QString& expectedMessage) {
        QVERIFY2(result.status == expectedStatus && result.errors.contains(expectedMessage), qPrintable(result.errors));
    }

    bool exists(const QString& name) const { return QFile::exists(m_scratch.path(name)); }

    LaglensProcess startProcess(const QString& arguments, Index maxFileSize = -1) const {
        return {m_scratch.path(), arguments.split(' ', Qt::SkipEmptyParts), maxFileSize};
    }

    void writeNoise(const QString& name, int rowCount, int length) const {
        const std::string shape = QString("(%1, %2)").arg(rowCount).arg(length).toStdString();
        const std::vector<double> values = reference::Random(rowCount).makeNoise(Index{rowCount} * length);
        m_scratch.writeText(name, QByteArray::fromStdString(encodeNpy("<f4", shape, values)));
    }

    void interruptAfterCheckpoint(const QString& outputName, int signal = SIGKILL) const {
        const LaglensProcess process = startProcess(m_scan + "--out " + outputName);
        process.signalWhenFileExists(outputName + ".resume", signal);
        QCOMPARE(process.wait().status, -1);
        QVERIFY(!exists(outputName));
    }

private Q_SLOTS:
    void initTestCase() {
        qputenv("XDG_CACHE_HOME", QFile::encodeName(m_scratch.path("cache")));
        m_archive.write(m_scratch.path());
        writeNoise("noise.npy", 2, 300'000);
        writeNoise("items.npy", 1500, 32);
        // Ever fainter copies of the kernel, so that the threshold decides how many match.
        std::vector<double> repeats = reference::Random(3).makeNoise(300'000);
        for (Index copy = 1; copy < 290; ++copy) {
            for (Index index = 100; index < 300; ++index)
                repeats[1000 * copy + index] += (1 - copy / 300.0) * repeats[index];
        }
        m_scratch.writeText("repeats.npy", QByteArray::fromStdString(encodeNpy("<f8", "(300000,)", repeats)));
    }

    void archiveScanDetectsEveryEventOnce_data() { addBackendRows(); }

    void archiveScanDetectsEveryEventOnce() {
        LAGLENS_FETCH_BACKEND(QFETCH);
        QFile::remove(m_scratch.path("resumed.csv"));
        try {
            QCOMPARE(verifyArchiveScans(m_archive, m_scratch.path(), ("--chunk 4000" + backend).split(' ')).size(), 4U);
        } catch (const Error& error) {
            QFAIL(error.what());
        }
    }

    void shardFilesAreDeterministic() {
#if !__has_builtin(__builtin_clear_padding)
        QSKIP("this compiler cannot clear the padding of structures");
#endif
        for (const QString& command :
             {m_scan, m_scan + "--threshold-for a 0.3 ", QString("pairs items.npy --threshold 0.6 --backend cpu ")}) {
            QByteArrayList shardContents;
            for (int iteration = 0; iteration < 2; ++iteration) {
                QCOMPARE(startProcess(command + "--shard 0/3 --out twice.part").wait().status, 0);
                QFile shardFile(m_scratch.path("twice.part"));
                QVERIFY(shardFile.open(QIODevice::ReadOnly));
                shardContents << shardFile.readAll();
                shardFile.remove();
            }
            QVERIFY2(shardContents[0] == shardContents[1], qPrintable(command));
        }
    }

    void mergeEqualsUnshardedTable_data() {
        QTest::addColumn<QString>("command");
        QTest::newRow("scan in memory") << "scan items.npy --window a items:0 0 8 --threshold 0.9";
        QTest::newRow("more shards than traces") << "scan noise.npy --window a noise:0 100 200 --top 5";
        QTest::newRow("scan in chunks") << m_scan.chopped(5) + "20000";
        QTest::newRow("default threshold") << "scan repeats.npy --window a repeats 100 200 --chunk 7000";
        QTest::newRow("top") << "scan noise.npy --window a noise:0 100 200 --top 50 --separation 900 --chunk 9000";
        QTest::newRow("second pass") << "scan noise.npy --window a noise:0 100 200 --top 100000 --chunk 30000";
        QTest::newRow("moving") << m_scan.chopped(5) + "20000 --mad-window 50000";
        QTest::newRow("pairs") << "pairs items.npy --threshold 0.6";
        QTest::newRow("top pairs") << "pairs items.npy --top 100 --max-lag 3";
        QTest::newRow("families") << "pairs items.npy --report families --cut 0.35";
        QTest::newRow("phat") << "pairs items.npy --method phat --channels *:1??";
    }

    void mergeEqualsUnshardedTable() {
        QFETCH(QString, command);
        const ProcessResult unsharded = m_scratch.run(command);
        LAGLENS_SUCCEEDS(unsharded);
        QVERIFY(unsharded.out.count('\n') > 5);
        for (int shard = 0; shard < 3; ++shard)
            LAGLENS_SUCCEEDS(m_scratch.run(command + QString(" --shard %1/3 --out p%1").arg(shard)));
        const ProcessResult merged = m_scratch.run("merge p2 p0 p1");
        LAGLENS_SUCCEEDS(merged);
        QCOMPARE(merged.out, unsharded.out);
    }

    void defaultThresholdDoesNotDependOnChunks() {
        const auto findMatches = [&](const QString& options) {
            QStringList samples;
            for (const CsvRow& row :
                 m_scratch.run("scan repeats.npy --window a repeats 100 200 " + options).parseRows())
                samples << row["sample"];
            return samples;
        };
        const QStringList expected = findMatches("");
        QVERIFY(expected.size() > 100 && expected.size() < 200);
        for (const char* options : {"--chunk 1000", "--chunk 7000", "--chunk 110000"})
            QCOMPARE(findMatches(options), expected);
    }

    void mergeReportsInvalidShardSets() {
        writeNoise("few.npy", 20, 64);
        for (const char* shardOptions :
             {"0/3 --out q0", "1/3 --out q1", "2/3 --out q2", "1/2 --out half", "1/3 --out other --top 1"})
            LAGLENS_SUCCEEDS(m_scratch.run(QString("pairs few.npy --shard ") + shardOptions));
        verifyExit(m_scratch.run("merge q0 q2"), 1, "Part 1/3 is missing");
        verifyExit(m_scratch.run("merge q0 lost"), 1, "Parts 1/3, 2/3 are missing. There is no file lost");
        verifyExit(m_scratch.run("merge q0 q1 q1 q2"), 1, "both part 1/3");
        verifyExit(m_scratch.run("merge q0 half"), 1, "of 3 and 2 shards");
        verifyExit(m_scratch.run("merge q0 other q2"), 1, "different jobs");
        verifyExit(m_scratch.run("merge few.npy"), 1, "was not written by laglens --shard");
        verifyExit(m_scratch.run("merge q0 q1 q2 --out q1"), 2, "q1");
        QVERIFY(QFile::copy(m_scratch.path("q0"), m_scratch.path("cut")));
        QVERIFY(QFile::resize(m_scratch.path("cut"), QFileInfo(m_scratch.path("q0")).size() - 40));
        verifyExit(m_scratch.run("merge cut q1 q2 --out never.csv"), 1, "cut: is cut short");
        QVERIFY(!exists("never.csv"));
        writeNoise("few.npy", 21, 64);
        verifyExit(m_scratch.run("merge q0 q1 q2"), 1, "the input files have changed");
    }

    void mergeRejectsShardWithUnreadableInput() {
        const QString command =
            "scan " + m_archive.makeScanArguments().join(' ') + " --chunk 20000 --backend cpu --shard ";
        const auto overwriteInput = [&](const QByteArray& bytes) {
            QFile file(m_scratch.path("archive/" + m_archive.getFilePath(2, 2)));
            file.open(QIODevice::ReadWrite | QIODevice::Unbuffered);
            QByteArray previousBytes = file.peek(file.size());
            file.write(bytes.isEmpty() ? QByteArray(previousBytes.size(), '\1') : bytes);
            file.setFileTime(QDateTime::fromSecsSinceEpoch(1'000'000), QFile::FileModificationTime);
            return previousBytes;
        };
        const QByteArray intact = overwriteInput({});
        verifyExit(m_scratch.run(command + "1/2 --out blind1"), 1, "2 files could not be read");
        overwriteInput(intact);
        verifyExit(m_scratch.run(command + "0/2 --out blind0"), 1, "1 file could not be read");
        verifyExit(m_scratch.run("merge blind0 blind1"), 1, "the input files differ");
    }

    void invalidShardOptionsAreUsageErrors() {
        for (const char* shard : {"3/3", "-1/3", "1", "a/b", "0/0"})
            verifyExit(m_scratch.run(m_scan + "--shard=" + shard), 2, "I/N");
        verifyExit(m_scratch.run(m_scan + "--resume"), 2, "needs --out");
        verifyExit(m_scratch.run(m_scan + "--shard 0/2 --out p --surface s.npy"), 2, "every score");
        verifyExit(m_scratch.run(m_scan + "--shard 0/2 --out p --raven r.txt"), 2, "Give --raven to laglens merge");
        verifyExit(m_scratch.run("pairs noise.npy --report sync --shard 0/2 --out p"), 2, "--shard is for");
    }

    void resumeSkipsCompletedShard() {
        const QString command = m_scan + "--shard 0/30 --resume --out done";
        verifyExit(m_scratch.run(command), 0, "Scanned");
        verifyExit(m_scratch.run(command), 0, "finished already");
        verifyExit(m_scratch.run(command + " --polarity positive"), 0, "Scanned");
    }

    void resumesAfterCtrlC() {
        interruptAfterCheckpoint("stopped.csv", SIGINT);
        const ProcessResult resumed = m_scratch.run(m_scan + "--resume --out stopped.csv");
        LAGLENS_SUCCEEDS(resumed);
        QVERIFY(resumed.errors.contains("Carrying on") && !resumed.errors.contains("Scanned 300 of"));
        QCOMPARE(readTextFile(m_scratch.path("stopped.csv")), m_scratch.run(m_scan).out);
        QVERIFY(!exists("stopped.csv.resume"));
    }

    void resumesAfterDiskFull() {
        // The file size limit admits the checkpoint but not the table.
        const QString command =
            "scan noise.npy --window " + QString(200, 'a') + " noise:0 9 50 --threshold 0.3 --chunk 50000 ";
        const LaglensProcess::ExitResult diskFullResult = startProcess(command + "--out full.csv", 600'000).wait();
        QVERIFY2(diskFullResult.status == 1 && diskFullResult.standardError.contains("--resume carries on"),
                 qPrintable(diskFullResult.standardError));
        QVERIFY(!exists("full.csv"));
        const ProcessResult resumed = m_scratch.run(command + "--resume --out full.csv");
        LAGLENS_SUCCEEDS(resumed);
        QVERIFY(!resumed.errors.contains("Scanned"));
        QCOMPARE(readTextFile(m_scratch.path("full.csv")), m_scratch.run(command).out);

        // This limit is too small for the checkpoint as well.
        QCOMPARE(startProcess(m_scan + "--out tight.csv", 1000).wait().status, 1);
        QCOMPARE(QDir(m_scratch.path()).entryList({"*tight*"}, QDir::Files | QDir::Hidden), QStringList());
    }

    void resumeRejectsCheckpointOfDifferentJob() {
        interruptAfterCheckpoint("changed.csv");
        verifyExit(m_scratch.run(m_scan + "--resume --out changed.csv --polarity positive"), 1, "the parameters");
        verifyExit(m_scratch.run(m_scan + "--resume --out changed.csv --shard 0/2"), 1, "the shards");
        writeNoise("noise.npy", 2, 300'000);
        verifyExit(m_scratch.run(m_scan + "--resume --out changed.csv"), 1, "the input files");
        QVERIFY(!exists("changed.csv") && exists("changed.csv.resume"));
        verifyExit(m_scratch.run(m_scan + "--out changed.csv"), 0, "Starting anew");
        QVERIFY(!exists("changed.csv.resume"));
    }

    void unreadableFileIsGapInUnchunkedScan() {
        m_scratch.writeText("archive/README", "\x01\x02 not a recording");
        const ProcessResult result = m_scratch.run("scan " + m_archive.makeScanArguments().join(' '));
        verifyExit(result, 1, m_archive.getCorruptFilePath());
        QVERIFY(result.errors.contains("1 file could not be read"));
        QCOMPARE(result.parseRows().size(), m_archive.listEvents().size());
    }
};

LAGLENS_TEST(ShardsTest)
#include "shards_test.moc"
