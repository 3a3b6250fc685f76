// Tests the command line on synthetic inputs: noise at 100 Hz with copies of one wavelet at 3 s, 12 s and, inverted, 25
// s.
#include <QDir>
#include <QProcess>

#include "app/formats/recording.h"
#include "compute/core/utc.h"
#include "tests/cli/program.h"
#include "tests/dsp/signals.h"

namespace laglens::test {

class CommandsTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        const std::vector<double> wavelet = makeWhiteNoise(100, 5);
        m_signal = makeWhiteNoise(3000);
        for (const auto& [position, gain] : {std::pair(300, 9), {1200, 5}, {2500, -3}}) {
            for (int i = 0; i < 100; ++i) m_signal[position + i] += gain * wavelet[i];
        }
        m_scratch.writeWav("signal.wav", {m_signal}, 100);
        m_scratch.writeWav("stereo.wav", {m_signal, makeWhiteNoise(3000, 2)}, 100);
        m_scratch.writeWav("wavelet.wav", {wavelet}, 100);
        m_scratch.writeWav("later.wav", {{m_signal.begin() + 7, m_signal.end()}}, 100);
        m_scratch.writeText("windows.csv",
                            "name,trace,start,length_s\na,signal,3,1\nb,signal,11.95,1\nc,signal,25,1\n");
        m_scratch.writeText("network.csv", "name,trace,start,length_s\nboth,stereo:0,3,1\nboth,stereo:1,3.5,1\n");
        m_scratch.writeText("picks.csv", "event,channel,phase,time\nquake,stereo:0,P,3\n2,stereo:0,P,12\n");
        m_scratch.writeText("events.csv", "event,origin_time\nquake,2024-01-01T00:00:01\n2,2024-01-01T00:00:10\n");
        m_scratch.writeText("junk.bin", QByteArray("\x01\x02\0\x03", 4).repeated(300));
    }

    void scanOptionsSelectMatches_data() {
        QTest::addColumn<QString>("samples");
        const auto addRow = [](const char* options, const char* samples) { QTest::newRow(options) << samples; };
        addRow("--refine none", "300 1200 2500");
        addRow("--polarity negative", "2500");
        addRow("--top 2", "300 1200");
        addRow("--threshold 0.97", "300 1200");
        addRow("--threshold 11mad", "300 1200 2500");
        addRow("--separation 10", "300 2500");
        addRow("--from 3.01 --to 26", "1200 2500");
        addRow("--to 25.99", "300 1200");
        addRow("--exclude 12.99 13 --exclude 2 3", "300 2500");
        addRow("--exclude-for wavelet 3.5 3.6", "1200 2500");
        addRow("--score dot --top 1", "300");
        addRow("--trim wavelet 0.1 0.2", "310 1210 2510");
        addRow("--band 5 40 --detrend linear --threshold 0.7", "300 1200 2500");
        addRow("--resample 50 --threshold 0.7", "150 600 1250");
    }

    void scanOptionsSelectMatches() {
        QFETCH(QString, samples);
        const ProcessResult result = m_scratch.run(kScan + QTest::currentDataTag());
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(joinColumn(result, "sample"), samples);
    }

    void usageAndRuntimeErrorsHaveDistinctExitCodes_data() {
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("message");
        const auto addRow = [](const QString& command, int status, const char* message) {
            QTest::newRow(qPrintable(command)) << status << message;
        };
        addRow("sacn", 2, "sacn");
        addRow("scan signal.wav", 2, "--kernels");
        addRow(kScan + "--threshold high", 2, "9mad");
        addRow(kScan + "--top 0", 2, "--top takes a whole number from 1");
        addRow(kScan + "--band 20 2", 2, "the lower one first");
        addRow(kScan + "--band 2 60", 2, "under 50 Hz");
        addRow(kScan + "--from 9 --to 3", 2, "must end after");
        addRow(kScan + "--max-lag 1", 2, "--max-lag");
        addRow(kScan + "--plot picture.gif", 2, ".png");
        addRow(kScan + "--channels left", 2, "fits none of signal");
        addRow(kScan + "--out x.csv --surface x.csv", 2, "x.csv");
        addRow(kScan + "--out signal.wav", 1, "signal.wav");
        addRow(kScan + "--out nowhere/x.csv", 1, "nowhere/x.csv");
        addRow(kScan + "--surface x.csv.npy --out " + QString(256, 'n'), 1, "too long");
        addRow("scan absent.wav --kernels wavelet.wav", 1, "absent.wav");
        addRow("scan junk.bin --kernels wavelet.wav", 1, "junk.bin");
        addRow("scan signal.wav --window k signal 29.5 1", 1, "go from 0 to 30 s");
        addRow("scan signal.wav --window k other 1 1", 1, "the traces are signal");
        addRow("pairs stereo.wav --windows network.csv", 1, "both");
        addRow("scan stereo.wav --windows network.csv --features spectrogram", 1, "both");
        addRow("pairs stereo.wav --dt-cc dt.cc", 2, "--report differential-times");
        addRow("pairs stereo.wav --report differential-times", 2, "--picks");
        addRow(
            "pairs stereo.wav --report differential-times --picks picks.csv --events events.csv --neighbours 1 --dt-cc "
            "dt.cc",
            1, "has no location");
        // This analysis would also fail, so the row verifies that the outputs are validated first.
        addRow("scan signal.wav later.wav --kernels wavelet.wav --exclude 2024-01-01 2024-01-02 --audacity x.txt", 1,
               "one recording");
        addRow("pairs stereo.wav --closure", 2, "3 to");
        addRow("pairs stereo.wav --marker t0", 1, "marker named t0");
        addRow("pairs signal.wav", 2, "at least two");
        addRow("pairs stereo.wav --threshold 9mad", 2, "for scan");
        addRow("pairs stereo.wav --reference left", 2, "left");
        addRow("matrix signal.wav later.wav", 1, "later has 2993");
        addRow("decompose stereo.wav --kernels wavelet.wav", 2, "--mix");
        addRow("decompose signal.wav --kernels wavelet.wav --resample 2.5 --residual x.wav", 2, "whole sample rate");
        addRow("example calls --out .", 1, "could overwrite");
        addRow("match wavelet.wav", 2, "--library");
        addRow("run signal.wav", 1, "not a laglens project");
        addRow("dictionary --generate morlet", 2, "--rate");
        addRow("dictionary --kernels wavelet.wav --band 2 20 --out x.csv", 2, "filtered twice");
    }

    void usageAndRuntimeErrorsHaveDistinctExitCodes() {
        QFETCH(int, status);
        QFETCH(QString, message);
        const ProcessResult result = m_scratch.run(QTest::currentDataTag());
        QVERIFY2(result.errors.contains(message), qPrintable(result.errors));
        QCOMPARE(result.status, status);
        QCOMPARE(result.out, "");
        QVERIFY(!QFile::exists(m_scratch.path("x.csv")));
    }

    void emptyScanReportsBestScore() {
        const ProcessResult result = m_scratch.run(kScan + "--threshold 30mad");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.out, "kernel,trace,sample,time_s,utc,score,class\n");
        QVERIFY(result.errors.contains("above 1"));
        QVERIFY2(result.errors.contains("best score was 0.99") && result.errors.contains("at 3 s"),
                 qPrintable(result.errors));
    }

    void channelsAreSelectedOrMixed() {
        const QString scan = "scan stereo.wav --kernels wavelet.wav --top 1 ";
        QCOMPARE(joinColumn(m_scratch.run(scan), "trace"), "stereo:0");
        QCOMPARE(joinColumn(m_scratch.run(scan + "--channels 1"), "trace"), "stereo:1");
        QCOMPARE(joinColumn(m_scratch.run(scan + "--mix"), "trace"), "stereo");
        QCOMPARE(joinColumn(m_scratch.run("scan stereo.wav --kernels stereo.wav --mix --top 1"), "kernel"), "stereo");
    }

    void audioChannelsAreMatchedByIndex() {
        const std::vector<double> right = makeWhiteNoise(3000, 2);
        m_scratch.writeWav("pair.wav",
                           {{m_signal.begin() + 1200, m_signal.begin() + 1300},
                            sampleFunction(100, [&](double i) { return right[1200 + i] + right[i]; })},
                           100);
        const ProcessResult result =
            m_scratch.run("scan stereo.wav --kernels wavelet.wav pair.wav --top 1 --surface both.npy");
        QCOMPARE(
            joinColumn(result, "kernel") + ' ' + joinColumn(result, "sample") + ' ' + joinColumn(result, "channels"),
            "wavelet pair 300 1200 1 2");
        const CsvRow row = result.parseRows().at(1);
        LAGLENS_NEAR(parseCellNumber(row["score_pair:0"]), 1, 1e-4);
        LAGLENS_NEAR(parseCellNumber(row["score"]), (1 + parseCellNumber(row["score_pair:1"])) / 2, 1e-4);
        const std::vector<Samples> surface = readTraceSamples(m_scratch.path("both.npy"));
        QCOMPARE(surface.size(), 6);
        QVERIFY(std::isnan(surface[1][1200]));
        LAGLENS_NEAR(surface[5][1200], parseCellNumber(row["score"]), 1e-4);
    }

    void multichannelSeismicFileIsOneTemplate() {
        LAGLENS_SUCCEEDS(m_scratch.run("example network --out network"));
        QByteArray records;
        for (const auto& [station, record] : {std::pair(1, 4), {2, 3}}) {
            QFile file(m_scratch.path(QString("network/XX.ST%1..HHZ.mseed").arg(station)));
            QVERIFY(file.open(QIODevice::ReadOnly));
            records += file.readAll().mid(4096 * record, 4096);
        }
        m_scratch.writeText("template", records);
        const CsvRow row =
            m_scratch.run("scan network/XX.ST1..HHZ.mseed network/XX.ST2..HHZ.mseed --kernels template --top 1")
                .parseRows()
                .at(0);
        QCOMPARE(row["kernel"] + ' ' + row["trace"] + ' ' + row["sample"] + ' ' + row["channels"],
                 "template XX.ST2..HHZ 3000 2");
        LAGLENS_NEAR(parseCellNumber(row["score"]), 1, 1e-4);
        QVERIFY(m_scratch.run("scan signal.wav --kernels template").errors.contains("No channel of template"));
    }

    void spectrogramTemplateBetweenFramesMatchesItself() {
        const ProcessResult result =
            m_scratch.run("scan signal.wav --window box signal 6.9 8 --features spectrogram --frame 256 --top 1");
        QCOMPARE(joinColumn(result, "sample"), "640");
        LAGLENS_NEAR(parseCellNumber(joinColumn(result, "score")), 1, 1e-4);
    }

    void audioChannelsAreAlignedTogether() {
        const std::vector<double> left(m_signal.begin() + 500, m_signal.begin() + 2000);
        m_scratch.writeWav("clip.wav", {left, sampleFunction(1500, [&](double i) { return 0.3 * m_signal[497 + i]; })},
                           100);
        const QString sync = "pairs signal.wav clip.wav --report sync --refine none ";
        QCOMPARE(joinColumn(m_scratch.run(sync + "--aligned aligned.wav"), "sample"), "500");
        const std::vector<Samples> aligned = readTraceSamples(m_scratch.path("aligned.wav"));
        QCOMPARE(aligned.size(), 2);
        LAGLENS_NEAR(aligned[0][1000], m_signal[1000], 1e-5);
        LAGLENS_NEAR(aligned[1][1000], 0.3 * m_signal[997], 1e-5);
        QCOMPARE(joinColumn(m_scratch.run(sync + "--from 26.5"), "verdict"), "no convincing match");
    }

    void inputDirectoryMayContainWindowTables() {
        QDir(m_scratch.path()).mkdir("directory");
        m_scratch.writeWav("directory/signal.wav", {m_signal}, 100);
        QFile::copy(m_scratch.path("windows.csv"), m_scratch.path("directory/windows.csv"));
        const ProcessResult result = m_scratch.run("pairs directory --windows ./directory/windows.csv --backend cpu");
        QCOMPARE(result.errors, "");
        QCOMPARE(result.parseRows().size(), 3);
    }

    void inputDirectoryMayContainResults() {
        QDir(m_scratch.path()).mkdir("day");
        m_scratch.writeWav("day/signal.wav", {m_signal}, 100);
        m_scratch.writeWav("day/twin.wav", {m_signal}, 100);
        for (const QString command : {"scan day --kernels wavelet.wav", "pairs day", "matrix day"}) {
            const QString table = m_scratch.run(command).out;
            LAGLENS_SUCCEEDS(m_scratch.run(command + " --out day/table.csv"));
            QCOMPARE(readTextFile(m_scratch.path("day/table.csv")), table);
            QCOMPARE(m_scratch.run("run day/table.csv.laglens").out, table);
        }
        QCOMPARE(joinColumn(m_scratch.run("info day"), "trace"), "signal twin");
        QVERIFY(m_scratch.run("matrix day --out day/twin.wav").errors.contains("it is the input"));
    }

    void inputDirectoryMayContainLabelsAndSurfaces() {
        QDir(m_scratch.path()).mkdir("night");
        m_scratch.writeWav("night/signal.wav", {m_signal}, 100);
        const QString command = "scan night --kernels wavelet.wav ";
        QDir(m_scratch.path()).mkdir("elsewhere");
        const QString table = m_scratch.run(command + "--surface elsewhere/scores.npy").out;
        QCOMPARE(QDir(m_scratch.path("elsewhere")).entryList(QDir::Files), {"scores.npy"});
        LAGLENS_SUCCEEDS(m_scratch.run("scan night/signal.wav --kernels wavelet.wav --surface night/first.npy"));
        for (int iteration = 0; iteration < 2; ++iteration) {
            const ProcessResult result =
                m_scratch.run(command + "--surface night/scores.npy --audacity ./night/labels.txt " +
                              "--raven night/raven.txt --sonic-visualiser night/regions.csv");
            LAGLENS_SUCCEEDS(result);
            QCOMPARE(result.out, table);
        }
        QCOMPARE(joinColumn(m_scratch.run("info night"), "trace"), "signal");
    }

    void outputNamesMayHaveMaxLength() {
        const QString name = QString(251, 'n');
        QDir(m_scratch.path()).mkdir("long");
        for (int iteration = 0; iteration < 2; ++iteration) {
            LAGLENS_SUCCEEDS(m_scratch.run("pairs stereo.wav signal.wav --method deconvolve --out long/" + name +
                                           ".csv --response long/" + name + ".wav"));
        }
        const QDir directory(m_scratch.path("long"));
        QCOMPARE(directory.entryList({"*.wav"}).size(), 2);
        QCOMPARE(directory.entryList(QDir::Files).size(), 4);
        QCOMPARE(m_scratch.run("run long/" + directory.entryList({"*.laglens"}).at(0)).out,
                 readTextFile(directory.filePath(name + ".csv")));
    }

    void tableIsPrintedWhenAnotherOutputFails() {
        const ProcessResult result = m_scratch.run("pairs stereo.wav --report families --family-kernels none.json");
        QVERIFY2(result.errors.contains("No family has two"), qPrintable(result.errors));
        QCOMPARE(result.status, 1);
        QCOMPARE(result.parseRows().size(), 2);
    }

    void emptyOptionsResetProjectParameters() {
        const QString scan = "scan stereo.wav --kernels wavelet.wav ";
        LAGLENS_SUCCEEDS(m_scratch.run(scan + "--from 10 --to 20 --band 5 30 --mix --out tuned.csv"));
        QProcess process;
        process.start(
            QCoreApplication::applicationDirPath() + "/laglens",
            {"run", m_scratch.path("tuned.csv.laglens"), "--from", "", "--to", "", "--band", "", "", "--mix=false"});
        QVERIFY(process.waitForFinished());
        QCOMPARE(process.readAllStandardOutput(), m_scratch.run(scan).out);
    }

    void differentialTimesRespectTimeRange() {
        LAGLENS_SUCCEEDS(m_scratch.run("example network --out quakes"));
        const QString command =
            "pairs quakes/XX.ST1..HHZ.mseed --report differential-times --picks quakes/network-picks.csv --events "
            "quakes/network-events.csv --threshold 0.01 --from 40 --to ";
        const std::vector<CsvRow> events = parseCsvRows(readTextFile(m_scratch.path("quakes/network-events.csv")));
        const ProcessResult result =
            m_scratch.run(command + events.at(3)["origin_time"] + " --top 5 --method phat --reference 1");
        QCOMPARE(joinColumn(result, "event1") + ' ' + joinColumn(result, "event2"), "2 3");
        for (const char* warning : {"beyond the time range", "--top has no", "--method has no", "--reference has no"})
            QVERIFY2(result.errors.contains(warning), qPrintable(result.errors));
        QVERIFY(!result.errors.contains("--from"));
    }

    void sacResponsePeaksAtReportedLag() {
        const ProcessResult result = m_scratch.run(
            "pairs signal.wav --window a signal 2.5 2 --window b signal 11.3 2 --method deconvolve --refine none "
            "--response response.sac");
        QCOMPARE(joinColumn(result, "lag_s"), "9");
        const Trace response = formats::readRecording(m_scratch.path("response.sac")).traces.at(0);
        const std::vector<double> values = loadSamples(response.segments.at(0).samples).toDoubles();
        const Index peak = std::ranges::max_element(values) - values.begin();
        LAGLENS_NEAR(secondsBetween({}, response.utcAt(peak).value()), 9, 1e-5);
    }

    void bestPerEventKeepsOneKernel() {
        QCOMPARE(joinColumn(m_scratch.run("scan signal.wav --windows windows.csv --threshold 0.8 --best-per-event 1"),
                            "sample"),
                 "300 1195 2500");
    }

    void envelopeMatchIsPhaseInvariant() {
        const auto evaluateBurst = [](double i, double phase) {
            return std::exp(-std::pow((i - 100) / 25, 2)) * sinCycles(i / 7 + phase);
        };
        m_scratch.writeWav("burst.wav", {sampleFunction(200, [&](double i) { return evaluateBurst(i, 0); })}, 100);
        m_scratch.writeWav(
            "turned.wav",
            {sampleFunction(1000, [&](double i) { return evaluateBurst(i - 400, 0.3) + 0.001 * m_signal[i]; })}, 100);
        const ProcessResult result = m_scratch.run("scan turned.wav --kernels burst.wav --features envelope --top 1");
        QCOMPARE(joinColumn(result, "sample"), "400");
        LAGLENS_NEAR(parseCellNumber(joinColumn(result, "score")), 1, 1e-3);
    }

    void labelsAreReadBackAsWindows() {
        LAGLENS_SUCCEEDS(m_scratch.run(kScan + "--refine none --audacity labels.txt --raven table.txt"));
        for (const QString file : {"labels.txt", "table.txt"}) {
            QCOMPARE(joinColumn(m_scratch.run("scan signal.wav --top 1 --windows " + file), "sample"), "300 1200 2500");
        }
    }

    void sidecarProjectReproducesResult() {
        const QString options = "--highpass 3 --threshold 0.6 --exclude 12 13 --rename wavelet =cmd";
        LAGLENS_SUCCEEDS(m_scratch.run(kScan + options + " --out result.csv"));
        const QString table = readTextFile(m_scratch.path("result.csv"));
        QCOMPARE(parseCsvRows(table).at(1)["kernel"], "'=cmd");
        QCOMPARE(runLaglens(QDir::rootPath(), "run " + m_scratch.path("result.csv.laglens")).out, table);
        QCOMPARE(m_scratch.run(kScan + options, {"LC_ALL=de_DE.UTF-8"}).out, table);
        QCOMPARE(m_scratch.run("run result.csv.laglens --top 1").parseRows().size(), 1);
        QCOMPARE(m_scratch.run("run result.csv.laglens --out result.csv.laglens").status, 2);
    }

    void savedDictionaryIsNotFilteredTwice() {
        LAGLENS_SUCCEEDS(m_scratch.run("dictionary signal.wav --window k signal 12 0.3 --band 5 15 --out saved.json"));
        for (const QString band : {"--band 5 15", "--band 12 30", "--lowpass 9", ""}) {
            const std::vector<CsvRow> rows =
                m_scratch.run("scan signal.wav --kernels saved.json --top 1 " + band).parseRows();
            QCOMPARE(rows.at(0)["sample"], "1200");
            LAGLENS_NEAR(parseCellNumber(rows[0]["score"]), 1, 1e-4);
        }
    }

    void kernelWithoutRateInheritsRawSignalRate() {
        LAGLENS_SUCCEEDS(m_scratch.run("dictionary --kernels wavelet.wav --out bare.npy"));
        QCOMPARE(
            joinColumn(m_scratch.run("scan signal.wav --kernels bare.npy --resample 50 --threshold 0.7"), "sample"),
            "150 600 1250");
        QCOMPARE(m_scratch.run("scan bare.npy --kernels bare.npy --resample 50").status, 2);
    }

    void warnsIfKernelIsShorterThanFilterSettlingTime() {
        QVERIFY(m_scratch.run(kScan + "--band 0.5 20").errors.contains("settling time"));
        QVERIFY(!m_scratch.run(kScan + "--band 0.5 20 --kernels-conditioned").errors.contains("settling time"));
    }

    void warningsPrecedeAFailureOfTheAnalysis() {
        const ProcessResult result = m_scratch.run("matrix signal.wav wavelet.wav --resample 50");
        QVERIFY2(result.status > 0 && result.errors.contains("Resampled"), qPrintable(result.errors));
    }

    void pairsGiveLagsBetweenTracesAndWindows() {
        const ProcessResult fullTraces =
            m_scratch.run("pairs signal.wav later.wav --refine none --max-lag 0.07 --surface functions.npy");
        QCOMPARE(joinColumn(fullTraces, "lag_samples") + ' ' + joinColumn(fullTraces, "lag_s") + ' ' +
                     joinColumn(fullTraces, "at_edge"),
                 "-7 -0.07 1");
        const Samples correlation = readTraceSamples(m_scratch.path("functions.npy")).at(0);
        QCOMPARE(correlation.size(), 15);
        LAGLENS_NEAR(correlation[0], parseCellNumber(joinColumn(fullTraces, "score")), 1e-5);

        const QString windows = "pairs signal.wav --windows windows.csv --refine none --max-lag 0.2 ";
        QCOMPARE(joinColumn(m_scratch.run(windows), "lag_samples"), "5 0 -5");
        QCOMPARE(joinColumn(m_scratch.run(windows), "lag_s"), "9 22 13");
        QCOMPARE(joinColumn(m_scratch.run(windows + "--reference b"), "second"), "a c");
        QCOMPARE(joinColumn(m_scratch.run(windows + "--polarity positive --threshold 0.8"), "second"), "b");
        const ProcessResult sliding = m_scratch.run(windows + "--sliding --top 1");
        const ProcessResult scanned = m_scratch.run("scan signal.wav --window a signal 3 1 --from 10 --top 1");
        LAGLENS_NEAR(parseCellNumber(joinColumn(sliding, "score")), parseCellNumber(joinColumn(scanned, "score")),
                     1e-4);
    }

    void itemWithGapHasNoScoreAndWarns() {
        m_scratch.writeText("holed.csv", "North,East,Up\n1,2,5\n3,,1\n2,5,4\n");
        const ProcessResult result = m_scratch.run("pairs holed.csv --max-lag 0 --out /dev/stdout");
        QCOMPARE(joinColumn(result, "lag_samples"), " 0 ");
        QVERIFY(result.errors.contains("leave East without"));
        QCOMPARE(joinColumn(m_scratch.run("scan holed.csv --window k north 0 3 --top 1"), "trace"), "North");
    }

    void streamedPairsAreCompleteAndOrdered() {
        constexpr int kTraceCount = 800;
        QByteArray text;
        for (int index = 0; const double value : makeWhiteNoise(kTraceCount * 16))
            text += QByteArray::number(value) + (++index % 16 == 0 ? '\n' : ',');
        m_scratch.writeText("many.csv", text);
        const QStringList lines = m_scratch.run("pairs many.csv --layout rows").out.split('\n');
        QCOMPARE(lines.size(), kTraceCount * (kTraceCount - 1) / 2 + 2);
        for (int first = 0, line = 1; first + 1 < kTraceCount; line += kTraceCount - ++first) {
            QVERIFY(lines[line].startsWith(QString("many:%1,many:%2,").arg(first).arg(first + 1)));
        }
    }

    void matrixListsHighestAndLowestScores() {
        const ProcessResult result =
            m_scratch.run("matrix signal.wav --windows windows.csv --window d signal 12 1 --top 1");
        QCOMPARE(joinColumn(result, "first") + ' ' + joinColumn(result, "second"), "a a d c");
        QCOMPARE(joinColumn(result, "among"), "highest lowest");
    }

    void unevenSeriesIsPhaseFoldedAndMatched() {
        const auto evaluateLightCurve = [](double phase) { return sinCycles(phase) + 0.5 * sinCycles(2 * phase); };
        std::vector<double> times = makeWhiteNoise(400, 9);
        std::sort(times.begin(), times.end());
        QByteArray series = "mjd,magnitude\n";
        for (const double time : times) {
            const double day = 51000 + 300 * time;
            series += QByteArray::number(day, 'f', 6) + ',' +
                      QByteArray::number(17 + evaluateLightCurve(day / 0.61 + 0.25)) + '\n';
        }
        m_scratch.writeText("star.csv", series);
        m_scratch.writeWav("shape.wav", {sampleFunction(200, [&](double i) { return evaluateLightCurve(i / 200); })},
                           1);
        const ProcessResult result = m_scratch.run("match star.csv --period 0.61 --library wavelet.wav shape.wav");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(joinColumn(result, "entry") + ' ' + joinColumn(result, "shift") + ' ' + joinColumn(result, "phase"),
                 "shape 50 0.25");
        QVERIFY(result.errors.contains("Resampled wavelet"));
    }

    void reconstructionPlusResidualEqualsSignal() {
        const ProcessResult result = m_scratch.run(
            "decompose signal.wav --kernels wavelet.wav --atoms 3 --reconstruction sum.wav --residual rest.npy");
        QCOMPARE(joinColumn(result, "sample"), "300 1200 2500");
        const Samples reconstruction = readTraceSamples(m_scratch.path("sum.wav")).at(0);
        const Samples residual = readTraceSamples(m_scratch.path("rest.npy")).at(0);
        QVERIFY(computeMaxDifference(
                    Samples(sampleFunction(3000, [&](double i) { return reconstruction[i] + residual[i]; })),
                    Samples(m_signal)) < 1e-5);
    }

    void infoContinuesAfterUnreadableFile() {
        m_scratch.writeText("three.csv", "time,height\n0,1\n0.5,2.5\n1,4\n");
        const ProcessResult result = m_scratch.run("info junk.bin three.csv");
        QCOMPARE(result.out, "file,trace,start_utc,rate_hz,samples,first,last,sum\nthree.csv,height,,2,3,1,4,7.5\n");
        QCOMPARE(result.status, 1);
    }

    void cudaFailsWhereAutoFallsBack() {
        const QStringList noGpu{"CUDA_VISIBLE_DEVICES="};
        QCOMPARE(m_scratch.run(kScan + "--backend cuda", noGpu).status, 1);
        const ProcessResult result = m_scratch.run(kScan, noGpu);
        QCOMPARE(result.parseRows().size(), 3);
        QVERIFY(result.errors.contains("Using the CPU"));
    }

    void plotNeedsNoDisplay() {
        if (!QFile::exists(QCoreApplication::applicationDirPath() + "/liblaglens_figures.so"))
            QSKIP("built without the window");
        const ProcessResult result =
            m_scratch.run(kScan + "--plot figure.svg", {"DISPLAY=", "WAYLAND_DISPLAY=", "LC_ALL=de_DE.UTF-8"});
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(joinColumn(result, "sample"), "300 1200 2500");
        QVERIFY(readTextFile(m_scratch.path("figure.svg")).contains("wavelet"));
    }

    void examplesMatchGroundTruth() {
        for (const QString name : {"swarm", "calls", "network"}) {
            const ProcessResult result = m_scratch.run("run " + m_scratch.run("example " + name).out.trimmed());
            LAGLENS_SUCCEEDS(result);
            const auto listMatchKeys = [](const std::vector<CsvRow>& rows) {
                QStringList keys;
                for (const CsvRow& row : rows) keys << row["kernel"] + ' ' + row["sample"];
                keys.sort();
                return keys;
            };
            const QStringList expected =
                listMatchKeys(parseCsvRows(readTextFile(m_scratch.path("laglens-example/" + name + "-truth.csv"))));
            QVERIFY(expected.size() > 30);
            QCOMPARE(listMatchKeys(result.parseRows()), expected);
        }
    }

private:
    static QString joinColumn(const ProcessResult& result, const QString& name) {
        QStringList cells;
        for (const CsvRow& row : result.parseRows()) cells << row[name];
        return result.status == 0 ? cells.join(' ') : result.errors;
    }

    static inline const QString kScan = "scan signal.wav --kernels wavelet.wav ";
    ScratchDirectory m_scratch;
    std::vector<double> m_signal;
};

LAGLENS_TEST(CommandsTest)

}  // namespace laglens::test

#include "commands_test.moc"
