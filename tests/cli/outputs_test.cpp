#include <QCoreApplication>
#include <QDir>
#include <QProcess>
#include <QXmlStreamReader>

#include <random>

#include "app/formats/common/output_file.h"
#include "app/formats/recording.h"
#include "app/formats/seismic/sac_header.h"
#include "app/formats/seismic/sac_writer.h"
#include "app/project/export/plot_module.h"
#include "tests/cli/program.h"

namespace laglens::test {

class OutputsTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        m_scratch = std::make_unique<ScratchDirectory>();
        for (const char* directory : {"data", "other"}) QDir(getPath()).mkdir(directory);
        const std::vector<double> noise = makeNoise(1, 8000);
        m_scratch->writeWav("data/first.wav", {noise}, 1000);
        m_scratch->writeWav("data/second.wav", {{noise.begin() + 1000, noise.begin() + 7000}}, 1000);
        m_scratch->writeWav("signal.wav", {noise}, 1000);
        m_scratch->writeWav("kernel.wav", {{noise.begin() + 2000, noise.begin() + 2100}}, 1000);
    }

    void windowedNpyHoldsStacksInTableOrder() {
        const QString pairs = "pairs data signal.wav --report windowed --length 2 --max-lag 0.01";
        const ProcessResult result = m_scratch->run(pairs + " --out stacks.npy");
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> rows = m_scratch->run(pairs).parseRows();
        const std::vector<Samples> stacks = readTraceSamples(m_scratch->path("stacks.npy"));
        QCOMPARE(stacks.size(), 3);
        QCOMPARE(rows.size(), 3 * 21);
        for (std::size_t row = 0; row < rows.size(); ++row)
            LAGLENS_NEAR(stacks[row / 21][row % 21], parseCellNumber(rows[row]["score"]), 1e-6);
    }

    void outputNeverReplacesRecording() {
        writeSacFile("other/no-extension", 100);
        m_scratch->writeText("other/samples.csv", makeSampleText());
        m_scratch->writeWav("other/sound.wav", {makeNoise(2, 100)}, 1000);
        QFile::link(getPath("other/sound.wav"), getPath("other/link.csv"));
        const QStringList commands{
            kScan + "--out ",         kScan + "--raven ",         kScan + "--shard 0/1 --out ",
            "info signal.wav --out ", kDecompose + "--residual ", "dictionary --kernels kernel.wav --out "};
        for (const QString path : {"other/no-extension", "other/samples.csv", "other/sound.wav", "other/link.csv"}) {
            const QByteArray expected = readBytes(path);
            for (const QString& command : commands) {
                QVERIFY2(run(command + path).status > 0, qPrintable(command + path));
                QCOMPARE(readBytes(path), expected);
            }
        }
    }

    void shardPartIsNoInput() {
        for (const char* shard : {"0/2 --out data/part0", "1/2 --out data/part1", "1/2 --out data/part1"}) {
            const ProcessResult result =
                run(QString("scan data --kernels kernel.wav --threshold 0.9 --shard ") + shard);
            LAGLENS_SUCCEEDS(result);
            QVERIFY2(!result.errors.contains("Skipped"), qPrintable(result.errors));
        }
        QCOMPARE(run("merge data").parseRows().size(), 2U);
    }

    void emptyFileInInputDirectoryIsWritable() {
        m_scratch->writeText("data/table.csv", "");
        LAGLENS_SUCCEEDS(run("scan data --kernels kernel.wav --threshold 0.9 --out data/table.csv"));
        QCOMPARE(parseCsvRows(readBytes("data/table.csv")).size(), 2U);
    }

    void surfaceWithoutMarkerIsReplaced() {
        LAGLENS_SUCCEEDS(run(kScan + "--surface scores.npy"));
        QVERIFY(QFile::remove(getPath(".scores.npy.laglens-output")));
        LAGLENS_SUCCEEDS(run(kScan + "--surface scores.npy"));
    }

    void timeListsBesideAudioAreSkipped() {
        m_scratch->writeText("data/intervals.csv", "1.0,1.5\n2.0,2.5\n");
        m_scratch->writeText("data/classes.lab", "0.5 1.5 2\n1.5 2.5 1\n");
        m_scratch->writeText("data/onsets.txt", "0.51\n1.02\n1.77\n");
        m_scratch->writeText("data/log.csv", "file,temp,battery\n1,20.1,4.5\n2,20.2,4.4\n");
        const ProcessResult result = run("scan data --kernels kernel.wav --threshold 0.9");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.errors.count("Skipped"), 4);
        QCOMPARE(result.parseRows().size(), 2U);
    }

    void repeatedKernelSettingIsRefused() {
        for (const char* options :
             {"--threshold-for kernel 0.5 --threshold-for kernel 0.6", "--rename kernel a --rename kernel b",
              "--weight kernel a 1 --weight kernel a 2", "--generate morlet,count=2,count=3"}) {
            const ProcessResult result = run(kScan + options);
            QCOMPARE(result.status, 2);
            QVERIFY2(result.errors.contains("more than once"), qPrintable(result.errors));
        }
        LAGLENS_SUCCEEDS(run(kScan + "--window k signal 1 0.1 --threshold-for kernel 0.5 --threshold-for k 0.6"));
    }

    void tableNeverGetsRecordingExtension() {
        for (const QString& command :
             {kScan + "--out new.mseed", kScan + "--audacity new.WAV", QString("info signal.wav --out new.sgy")}) {
            const ProcessResult result = run(command);
            QCOMPARE(result.status, 2);
            QVERIFY2(result.errors.contains("extension of a recording format"), qPrintable(result.errors));
        }
        QCOMPARE(QDir(getPath()).entryList({"new*"}), {});
    }

    void outputIsReplaceableAndExcludedFromInputs_data() {
        QTest::addColumn<QString>("command");
        QTest::newRow("aligned") << "pairs data --report sync --aligned data/aligned.wav";
        QTest::newRow("stack") << "pairs data --report windowed --length 2 --max-lag 0.1 --stack data/stack.sac";
        QTest::newRow("traces") << kDecompose + "--residual data/residual.wav --reconstruction data/sum.csv";
        QTest::newRow("scan") << kScan + "--surface data/scores.npy --audacity data/labels.txt --out data/table";
        QTest::newRow("matrix") << "matrix signal.wav data/first.wav --out data/matrix.npy";
        QTest::newRow("rows") << "dictionary --kernels kernel.wav --out data/rows.csv";
        QTest::newRow("dictionary") << "dictionary --kernels data --out data/kernels.json";
        QTest::newRow("info") << "info signal.wav --out data/info.csv";
    }

    void outputIsReplaceableAndExcludedFromInputs() {
        QFETCH(QString, command);
        const QString expected = run("info data").out;
        for (int runIndex = 0; runIndex < 2; ++runIndex) {
            const ProcessResult result = run(command);
            LAGLENS_SUCCEEDS(result);
            QCOMPARE(run("info data").out, expected);
        }
        QCOMPARE(QProcess::execute("cp", {"-r", getPath("data"), getPath("copy")}), 0);
        QCOMPARE(run("info copy").out.replace("copy/", "data/"), expected);
    }

    void redirectedTableIsReplaceableAndExcludedFromInputs() {
        for (const QString& command : {kScan, kDecompose, QString("matrix signal.wav data/first.wav")}) {
            m_scratch->writeText("data/table.csv", run(command).out.toUtf8());
            QCOMPARE(run("info data").parseRows().size(), 2);
            QCOMPARE(run(command + " --out data/table.csv").status, 0);
            QVERIFY(QFile::remove(getPath("data/table.csv.laglens")));
        }
    }

    void directoryOfOutputsIsReadable() {
        QCOMPARE(run("dictionary --kernels kernel.wav --out other/kernels.json").status, 0);
        QCOMPARE(run("scan signal.wav --kernels other").out, run(kScan).out);

        QVERIFY(QFile::copy(getPath("kernel.wav"), getPath("other/kernel.wav")));
        const ProcessResult result = run("scan signal.wav --kernels other");
        QCOMPARE(result.out, run(kScan).out);
        QVERIFY2(result.errors.contains("other/kernels.json"), qPrintable(result.errors));
    }

    void staleSidecarHidesNoRecording() {
        const QString command = kDecompose + "--residual data/third.wav --out data/fourth.csv";
        QCOMPARE(run(command).status, 0);
        QVERIFY(QFile::copy(getPath("data/fourth.csv.laglens"), getPath("data/first.wav.laglens")));
        m_scratch->writeWav("data/third.wav", {makeNoise(3, 8000)}, 1000);
        m_scratch->writeText("data/fourth.csv", makeSampleText());
        QCOMPARE(run("info data").parseRows().size(), 4);
        QCOMPARE(run(kDecompose + "--residual data/third.wav").status, 1);
        QCOMPARE(run(kDecompose + "--out data/fourth.csv").status, 1);
    }

    void watchSkipsOutputs() {
        QCOMPARE(run(kScan + "--out table.csv --surface data/scores.npy").status, 0);
        QCOMPARE(run("watch table.csv.laglens data --out other --once --settle 0").out.count('\n'), 2);
    }

    void closedPipeLosesNoFile() {
        // The only reader of the FIFO is closed before laglens starts.
        const auto runWithClosedPipe = [&](const QString& arguments) {
            QProcess shell;
            shell.setWorkingDirectory(getPath());
            shell.start(
                "sh",
                {"-c", "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; \"$0\" " + arguments + " >&4 2>&4; echo $?",
                 QCoreApplication::applicationDirPath() + "/laglens"});
            shell.waitForFinished();
            return shell.readAllStandardOutput().trimmed();
        };
        QCOMPARE(runWithClosedPipe(kScan + "--surface scores.npy --raven raven.txt"), "141");
        QCOMPARE(runWithClosedPipe("pairs data --method deconvolve --response response.wav"), "141");
        m_scratch->writeText("data/README", "This file causes a note on standard error.\n");
        QCOMPARE(runWithClosedPipe("pairs data --out table.csv"), "0");
        for (const char* name : {"scores.npy", "raven.txt", "response.wav", "table.csv"})
            QVERIFY2(QFile::exists(getPath(name)), name);
    }

    void librarySearchPathHasNoRelativeEntry() {
        int binaryCount = 0;
        for (const QFileInfo& file : QDir(QCoreApplication::applicationDirPath()).entryInfoList(QDir::Files)) {
            QProcess readelf;
            readelf.start("readelf", {"--dynamic", file.filePath()});
            if (!readelf.waitForFinished()) QSKIP("readelf is not installed");
            binaryCount += readelf.exitCode() == 0 ? 1 : 0;
            for (const QString& line : QString(readelf.readAllStandardOutput()).split('\n')) {
                if (!line.contains("(RPATH)") && !line.contains("(RUNPATH)")) continue;
                for (const QString& entry : line.section('[', 1).chopped(1).split(':'))
                    QVERIFY2(entry.startsWith('/') || entry.startsWith("$ORIGIN"), qPrintable(file.fileName() + line));
            }
        }
        QVERIFY(binaryCount >= 2);
    }

    void sacOutputIsVersion6WithCodesAndRate() {
        constexpr double kRate = 99.99993;
        writeSacFile("input.sac", kRate);
        QCOMPARE(run("decompose input.sac --window k XX.STA.00.HHZ 1 1 --atoms 1 --residual residual.sac").status, 0);
        const QByteArray bytes = readBytes("residual.sac");
        QCOMPARE(bytes.size(), formats::sac::kHeaderSize + 4 * kSacSampleCount);
        QCOMPARE(bytes.at(4 * (formats::sac::kFloatCount + formats::sac::Version)), 6);
        QCOMPARE(bytes.at(4 * (formats::sac::kFloatCount + formats::sac::Overwritable)), 1);
        const Trace trace = formats::readRecording(getPath("residual.sac")).traces.at(0);
        QCOMPARE(trace.name, "XX.STA.00.HHZ");
        QVERIFY(trace.rate == kRate);
    }

    void exportedBandEndsAtNyquist() {
        m_scratch->writeText("labels.txt", "2\t2.5\tcall\n\\\t100\t900\n");
        QCOMPARE(run("scan signal.wav --windows labels.txt --raven raven.txt --audacity audacity.txt").status, 0);
        QVERIFY(readBytes("raven.txt").contains("\t100.0000\t500.0000\t"));
        QVERIFY(readBytes("audacity.txt").contains("\\\t100.000000\t500.000000\n"));
    }

    void repeatedOptionIsUsageError() {
        for (const QString& command :
             {QString("pairs data --method one-bit --method whiten"), kScan + "--band 10 20 --band 30 40",
              kScan + "--mix --mix=false", kScan + "--shard 0/2 --shard 1/2", kScan + "--out a.csv --out b.csv"}) {
            const ProcessResult result = run(command);
            QCOMPARE(result.status, 2);
            QVERIFY2(result.errors.contains("is given 2 times"), qPrintable(result.errors));
        }
        QCOMPARE(run(kScan + "--exclude 0 1 --exclude 5 6 --window a signal 3 1 --window b signal 4 1").status, 0);
    }

    void svgIsValidWithControlCharacters() {
        if (!QFile::exists(QCoreApplication::applicationDirPath() + '/' + project::kPlotModule))
            QSKIP("this build has no figures");
        QCOMPARE(run(kScan + "--rename kernel na\x01me\x1b --plot figure.svg").status, 0);
        QVERIFY(readBytes("figure.svg").contains("na\uFFFDme"));
        QXmlStreamReader reader(readBytes("figure.svg"));
        while (!reader.atEnd()) reader.readNext();
        QVERIFY2(!reader.hasError(), qPrintable(reader.errorString()));
    }

private:
    static constexpr int kSacSampleCount = 1000;
    static inline const QString kScan = "scan signal.wav --kernels kernel.wav ";
    static inline const QString kDecompose = "decompose signal.wav --kernels kernel.wav --atoms 2 ";

    static std::vector<double> makeNoise(unsigned seed, int sampleCount) {
        std::mt19937 generator(seed);
        std::normal_distribution<double> distribution(0, 0.1);
        std::vector<double> samples(sampleCount);
        for (double& sample : samples) sample = distribution(generator);
        return samples;
    }

    static QByteArray makeSampleText() {
        QByteArray text;
        for (const double sample : makeNoise(4, 100)) text += QByteArray::number(sample) + '\n';
        return text;
    }

    void writeSacFile(const QString& name, double rate) const {
        formats::OutputFile file(getPath(name));
        formats::writeSac(file, Trace::of("XX.STA.00.HHZ", Samples(makeNoise(5, kSacSampleCount)), rate));
        file.commit();
    }

    QByteArray readBytes(const QString& name) const {
        QFile file(getPath(name));
        return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
    }

    QString getPath(const QString& name = {}) const { return m_scratch->path(name); }
    ProcessResult run(const QString& arguments) const { return m_scratch->run(arguments); }

    std::unique_ptr<ScratchDirectory> m_scratch;
};

LAGLENS_TEST(OutputsTest)

}  // namespace laglens::test

#include "outputs_test.moc"
