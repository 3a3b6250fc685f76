#include <QDir>
#include <QRegularExpression>

#include "app/project/export/plot_module.h"
#include "tests/service/recordings.h"

namespace laglens::test {

/// Injects a fault into each write, sync and rename of a command in turn.
class DiskFaultsTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() { addDiskFaultRows(); }

    void initTestCase() {
        m_scratch.writeWav("kernel.wav", {makeTestKernel()}, kAudioRate);
        m_scratch.writeWav("sound.wav", {makeSignalWithKernelAt(1000)}, kAudioRate);
        m_scratch.writeWav("other.wav", {makeSignalWithKernelAt(1100)}, kAudioRate);
    }

    void outputsAreWrittenAtomically_data() {
        QTest::addColumn<QString>("job");
        QTest::newRow("table, project, surface and labels")
            << "scan sound.wav --kernels kernel.wav --out out/a.csv --surface out/a.npy --audacity out/a.txt";
        QTest::newRow("streamed table") << "pairs sound.wav other.wav --out out/a.csv";
        QTest::newRow("WAV and SAC")
            << "decompose sound.wav --kernels kernel.wav --atoms 2 --residual out/a.wav --reconstruction out/a.sac";
        QTest::newRow("dictionary") << "dictionary --kernels kernel.wav --out out/a.json";
        for (const QString extension : {"png", "svg", "pdf"})
            QTest::newRow(qPrintable(extension)) << "matrix sound.wav other.wav --plot out/a." + extension;
        QTest::newRow("part of a scan") << "scan sound.wav --kernels kernel.wav --shard 0/1 --out out/a.part";
        QTest::newRow("part of pairs") << "pairs sound.wav other.wav kernel.wav --shard 0/1 --out out/a.part";
        QTest::newRow("longest name") << "pairs sound.wav other.wav --out out/" + QString(255, 'n');
    }

    void outputsAreWrittenAtomically() {
        QFETCH_GLOBAL(QString, fault);
        QFETCH(QString, job);
        if (job.contains("--plot") && !QFile::exists(getBuildPath(project::kPlotModule)))
            QSKIP("this build has no figures");
        resetOutputDirectory({});
        LAGLENS_SUCCEEDS(m_scratch.run(job));
        const FileContents expected = readOutputFiles();
        int step = 1;
        for (;; ++step) {
            FileContents before = expected;
            for (QByteArray& bytes : before) bytes = "earlier";
            if (step % 2 == 0) before.clear();
            resetOutputDirectory(before);
            const ProcessResult result = m_scratch.run(job, makeDiskFaultEnvironment(fault, step));
            const FileContents after = readOutputFiles();
            if (result.status == 0) {
                for (const QString& name : expected.keys()) QCOMPARE(after[name], expected[name]);
                break;
            }
            QCOMPARE(result.status, fault == "full" ? 1 : -1);
            if (fault == "full")
                QVERIFY2(result.errors.contains("cannot be written: No space"), qPrintable(result.errors));
            for (const QString& name : expected.keys())
                QVERIFY2(after.value(name, "none") == expected[name] ||
                             after.value(name, "none") == before.value(name, "none"),
                         qPrintable(name));

            // Two kinds of extra file are allowed: the backup of an earlier project, and a complete temporary file that
            // a killed process did not rename.
            for (const QString& name : after.keys()) {
                const bool isBackup = name.contains(".kept-") && after[name] == "earlier";
                const bool isCompleteTemporary = fault != "full" && expected.values().contains(after[name]);
                QVERIFY2(expected.contains(name) || isBackup || isCompleteTemporary, qPrintable(name));
            }
        }
        QVERIFY(step > 2 * expected.size());
    }

private:
    using FileContents = QMap<QString, QByteArray>;

    /// Returns the deterministic content of `file`: the merged table of a shard file, or a PDF without dates and ids.
    QByteArray readCanonicalContents(QFile& file) const {
        QByteArray bytes = file.readAll();
        if (bytes.startsWith("laglens part")) {
            const ProcessResult merged = m_scratch.run("merge " + file.fileName());
            return merged.status == 0 ? merged.out.toUtf8() : bytes;
        }
        static const QRegularExpression kVolatileFields(R"re(\(D:\d{14}|Date="[^"]*"|"uuid:[^"]*"|/ID \[[^\]]*\])re");
        return bytes.startsWith("%PDF") ? QString::fromLatin1(bytes).remove(kVolatileFields).toLatin1() : bytes;
    }

    FileContents readOutputFiles() const {
        FileContents files;
        for (const QFileInfo& entry : QDir(m_scratch.path("out")).entryInfoList(QDir::Files | QDir::Hidden)) {
            QFile file(entry.filePath());
            if (file.open(QIODevice::ReadOnly)) files[entry.fileName()] = readCanonicalContents(file);
        }
        return files;
    }

    void resetOutputDirectory(const FileContents& files) const {
        QDir(m_scratch.path("out")).removeRecursively();
        QDir(m_scratch.path()).mkdir("out");
        for (const QString& name : files.keys()) m_scratch.writeText("out/" + name, files[name]);
    }

    ScratchDirectory m_scratch;
};

LAGLENS_TEST(DiskFaultsTest)

}  // namespace laglens::test

#include "disk_faults_test.moc"
