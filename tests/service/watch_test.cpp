#include <QDir>
#include <QProcess>

#include <filesystem>
#include <fstream>

#include "tests/service/recordings.h"

namespace laglens::test {

class WatchTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        m_scratch = std::make_unique<ScratchDirectory>();
        QDir(path("")).mkdir("in");
        m_scratch->writeWav("kernel.wav", {makeTestKernel()}, kAudioRate);
        writeRecording("tuning.wav", 500);
        LAGLENS_SUCCEEDS(m_scratch->run("scan tuning.wav --kernels kernel.wav --band 20 300 --out p"));
    }

    void cleanup() {
        m_service.kill();
        m_service.waitForFinished();
    }

    void matchesScanOutputAndProcessesFilesOnce() {
        writeRecording("in/a.wav", 1000);
        writeRecording("in/b, \"c\" 100%.wav", 2000);
        const ProcessResult first = runWatchOnce();
        LAGLENS_SUCCEEDS(first);
        QCOMPARE(first.out, "out/a.wav.csv\nout/b, \"c\" 100%.wav.csv\n");
        const QString table = readTextFile(path("out/a.wav.csv"));
        QCOMPARE(table, m_scratch->run("scan in/a.wav --kernels kernel.wav --band 20 300").out);
        QCOMPARE(table, m_scratch->run("run out/a.wav.csv.laglens").out);
        QFile::remove(path("out/a.wav.csv"));
        writeRecording("in/d.wav", 3000);
        QCOMPARE(runWatchOnce().out, "out/d.wav.csv\n");
        QCOMPARE(runWatchOnce().out, "");
    }

    void handlesMaximumLengthFileNames() {
        for (const int length : {244, 251, 254, 255}) writeRecording("in/" + QString(length, 'n'), length);
        const ProcessResult result = runWatchOnce();
        LAGLENS_SUCCEEDS(result);
        QStringList samples;
        for (const QString& table : result.out.trimmed().split('\n'))
            samples << parseCsvRows(readTextFile(path(table))).at(0)["sample"];
        samples.sort();
        QCOMPARE(samples.join(' '), "244 251 254 255");
        QCOMPARE(readMatchPositions(QString(251, 'n')), "251");
        QCOMPARE(QDir(path("out")).entryList({"*.laglens"}).size(), 4);
        QCOMPARE(runWatchOnce().out, "");
    }

    void extractsKernelsFromProjectRecording() {
        LAGLENS_SUCCEEDS(m_scratch->run(
            "scan tuning.wav --window w tuning 0.5 0.2 --rename w call --band 20 300 --exclude-for w 3.9 4.5 --out p"));
        writeRecording("in/tuning.wav", 3000);
        writeRecording("in/excluded.wav", 4000);
        LAGLENS_SUCCEEDS(runWatchOnce());
        QCOMPARE(readMatchPositions("tuning.wav"), "3000");
        QVERIFY(readTextFile(path("out/tuning.wav.csv")).contains("\ncall,"));
        QVERIFY(QFile::exists(path("out/excluded.wav.csv")));
        QCOMPARE(readMatchPositions("excluded.wav"), "");
    }

    void reportsInvalidFileOnceAndRetriesOnChange() {
        m_scratch->writeText("in/empty.wav", "");
        m_scratch->writeText("in/junk.wav", "RIFF\x01\x02\x03");
        std::ofstream(path("in/").toStdString() + "latin\xe9.wav") << "junk";

        writeRecording("in/good.wav", 1000);
        const ProcessResult first = runWatchOnce();
        QCOMPARE(first.status, 1);
        QCOMPARE(readMatchPositions("good.wav"), "1000");
        QVERIFY(first.errors.contains("empty.wav"));
        QVERIFY(readTextFile(path("out/junk.wav.error")).contains("junk.wav"));
        QVERIFY(std::filesystem::remove(path("out/").toStdString() + "latin\xe9.wav.error"));

        writeRecording("in/junk.wav", 2000);
        LAGLENS_SUCCEEDS(runWatchOnce());
        QCOMPARE(readMatchPositions("junk.wav"), "2000");
        QVERIFY(!QFile::exists(path("out/junk.wav.error")));
        m_scratch->writeText("in/good.wav", "spoilt");
        QCOMPARE(runWatchOnce().status, 1);
        QCOMPARE(QDir(path("out")).entryList({"good*"}), QStringList{"good.wav.error"});
        std::filesystem::remove_all(path("in").toStdString());
    }

    void waitsForFileOpenForWriting() {
        writeRecording("whole.wav", 4000);
        QFile sourceFile(path("whole.wav"));
        QFile partialFile(path("in/slow.wav"));
        QVERIFY(sourceFile.open(QIODevice::ReadOnly) && partialFile.open(QIODevice::WriteOnly | QIODevice::Unbuffered));
        partialFile.write(sourceFile.read(sourceFile.size() / 2));
        startService("--settle 0");
        writeRecording("in/quick.wav", 1000);
        QTRY_COMPARE_WITH_TIMEOUT(readMatchPositions("quick.wav"), "1000", kTimeoutMs);
        QCOMPARE(QDir(path("out")).entryList({"slow*"}), QStringList());
        partialFile.write(sourceFile.readAll());
        partialFile.close();
        QTRY_COMPARE_WITH_TIMEOUT(readMatchPositions("slow.wav"), "4000", kTimeoutMs);
    }

    void processesRenamedFileImmediatelyAndOnReplacement() {
        startService("--settle 1000");
        QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(path("out/.laglens-watch/journal")), kTimeoutMs);
        QVERIFY(QFile::copy(path("tuning.wav"), path("in/.hidden")) &&
                QFile::link(path("tuning.wav"), path("in/unsettled.wav")));
        for (const Index position : {1000, 2000}) {
            writeRecording("in/a.wav.part", position);
            std::filesystem::rename(path("in/a.wav.part").toStdString(), path("in/a.wav").toStdString());
            QTRY_COMPARE_WITH_TIMEOUT(readMatchPositions("a.wav"), QString::number(position), kTimeoutMs);
        }
        QCOMPARE(QDir(path("out")).entryList(QDir::Files | QDir::Hidden),
                 (QStringList{"a.wav.csv", "a.wav.csv.laglens"}));
        const ProcessResult second = runWatchOnce();
        QCOMPARE(second.status, 1);
        QVERIFY(second.errors.contains("another laglens watch"));
    }

    void writesEachResultOnceDespiteFaults_data() { addDiskFaultRows(); }

    void writesEachResultOnceDespiteFaults() {
        QFETCH(QString, fault);
        writeRecording("in/a.wav", 1000);
        writeRecording("in/b.wav", 2000);
        for (int step = 1, status = -1; status != 0; ++step) {
            QDir(path("out")).removeRecursively();
            QStringList consumedResults;
            const auto consumeResults = [&] {
                for (const QString name : {"a.wav", "b.wav"}) {
                    const QString samples = readMatchPositions(name);
                    if (QFile::remove(path("out/" + name + ".csv"))) consumedResults << samples;
                }
            };
            status = runWatchOnce(makeDiskFaultEnvironment(fault, step)).status;
            QVERIFY(status != 0 || step > 10);
            for (int restart = 0; restart < 2; ++restart) {
                consumeResults();
                LAGLENS_SUCCEEDS(runWatchOnce(makeDiskFaultEnvironment(fault, 1000)));
            }
            consumeResults();
            QCOMPARE(consumedResults, (QStringList{"1000", "2000"}));
        }
    }

    void projectOrDeviceErrorLeavesFilePending() {
        writeRecording("in/a.wav", 1000);
        const ProcessResult result =
            m_scratch->run("watch p.laglens in --out out --once --settle 0 --backend cuda",
                           {"LAGLENS_CUDA_MODULE=" + getBuildPath("failing-gpu.so"), "LAGLENS_GPU_FAULT=error 1"});
        QCOMPARE(result.status, 1);
        startService("--settle 0");
        QTRY_COMPARE_WITH_TIMEOUT(readMatchPositions("a.wav"), "1000", kTimeoutMs);
        QFile::rename(path("kernel.wav"), path("away.wav"));
        writeRecording("in/b.wav", 2000);
        QVERIFY(m_service.waitForFinished(kTimeoutMs));
        QVERIFY(m_service.readAllStandardError().contains("kernel.wav"));
        QFile::rename(path("away.wav"), path("kernel.wav"));
        QCOMPARE(runWatchOnce().out, "out/b.wav.csv\n");
    }

    void allowsOutputInsideWatchedDirectory() {
        const QString command = "watch p.laglens . --once --settle 0.1 --out ";
        QFile::remove(path("p"));
        QCOMPARE(m_scratch->run(command + "results").out, "results/tuning.wav.csv\n");
        QCOMPARE(m_scratch->run(command + "results").out, "");
        QCOMPARE(m_scratch->run(command + "in/..").status, 2);
        QCOMPARE(m_scratch->run("watch p.laglens nowhere --out out").status, 1);
    }

private:
    static constexpr int kTimeoutMs = 30'000;

    QString path(const QString& name) const { return m_scratch->path(name); }
    void writeRecording(const QString& name, Index position) const {
        m_scratch->writeWav(name, {makeSignalWithKernelAt(position)}, kAudioRate);
    }
    ProcessResult runWatchOnce(const QStringList& environment = {}) const {
        return m_scratch->run("watch p.laglens in --out out --once --settle 0", environment);
    }

    void startService(const QString& options) {
        m_service.setWorkingDirectory(path(""));
        m_service.start(getBuildPath("laglens"), QProcess::splitCommand("watch p.laglens in --out out " + options));
    }

    /// Returns the `sample` column of the result for input file `name`, joined by spaces.
    QString readMatchPositions(const QString& name) const {
        QStringList samples;
        for (const CsvRow& row : parseCsvRows(readTextFile(path("out/" + name + ".csv")))) samples << row["sample"];
        return samples.join(' ');
    }

    std::unique_ptr<ScratchDirectory> m_scratch;
    QProcess m_service;
};

LAGLENS_TEST(WatchTest)

}  // namespace laglens::test

#include "watch_test.moc"
