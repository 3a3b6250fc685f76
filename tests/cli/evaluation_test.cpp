// Classes of kernels, their means, and the evaluation of a scan against annotations.
#include <QDir>

#include <cmath>
#include <numbers>
#include <random>

#include "tests/cli/program.h"

namespace laglens::test {

class EvaluationTest : public QObject {
    Q_OBJECT

    static constexpr double kRate = 8000;
    static constexpr Index kCallLength = 1600;
    static constexpr const char* kHeader = "class,annotations,best_threshold,precision,recall,f1\n";

    struct Call {
        double seconds = 0;
        bool isRising = true;
        double gain = 1;
        double phase = 0;
    };

    static std::vector<double> makeCall(const Call& call) {
        std::vector<double> samples(kCallLength);
        for (Index index = 0; index < kCallLength; ++index) {
            const double time = index / kRate;
            const double cycles = call.isRising ? (800 + 3000 * time) * time : (3400 - 2500 * time) * time;
            samples[index] = 0.2 * call.gain * std::sin(std::numbers::pi * index / kCallLength) *
                             std::sin(2 * std::numbers::pi * cycles + call.phase);
        }
        return samples;
    }

    static void writeRecording(const ScratchDirectory& scratch, const QString& name, const std::vector<Call>& calls) {
        std::mt19937 random(calls.size());
        std::normal_distribution<double> noise(0, 0.05);
        std::vector<double> samples(static_cast<std::size_t>(10 * kRate));
        for (double& sample : samples) sample = noise(random);
        for (const Call& call : calls) {
            for (Index index = std::llround(call.seconds * kRate); const double sample : makeCall(call))
                samples[index++] += sample;
        }
        QDir().mkpath(QFileInfo(scratch.path(name)).path());
        scratch.writeWav(name, {samples}, kRate);
    }

    /// Two sites with a recording of one name, and a third recording. The scores fall with the gains.
    static void writeSurvey(const ScratchDirectory& scratch) {
        writeRecording(scratch, "north/rec01.wav", {{1, true, 1}, {3, true, 0.5}, {5, true, 0.25}, {7, false}});
        writeRecording(scratch, "south/rec01.wav", {{2, true, 0.7}, {6, true, 0.35}});
        writeRecording(scratch, "south/rec02.wav", {{4, true, 2}});
        scratch.writeWav("wren.wav", {makeCall({})}, kRate);
        scratch.writeWav("robin.wav", {makeCall({.isRising = false})}, kRate);
    }

    static ProcessResult evaluateSurvey(const ScratchDirectory& scratch, const QString& arguments) {
        return scratch.run("scan north south --kernels wren.wav robin.wav --threshold 0.3 --evaluation e.csv " +
                           arguments);
    }

    static QString joinCells(const std::vector<CsvRow>& rows, const QStringList& columns) {
        QStringList lines;
        for (const CsvRow& row : rows) {
            QStringList cells;
            for (const QString& column : columns) cells << row[column];
            lines << cells.join(' ');
        }
        return lines.join('|');
    }

    static QString summariseEvaluation(const ScratchDirectory& scratch) {
        return joinCells(parseCsvRows(readTextFile(scratch.path("e.csv"))),
                         {"class", "annotations", "precision", "recall"});
    }

private slots:
    void evaluationMatchesReference_data() { addBackendRows(); }

    void evaluationMatchesReference() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/annotated_survey");
        LAGLENS_FETCH_BACKEND(QFETCH);
        const ScratchDirectory scratch;
        const QString scan = "scan survey.flac --windows templates.txt --features spectrogram" + backend;
        const std::vector<CsvRow> expected = parseCsvRows(readTextFile(directory + "/expected.csv"));
        for (const QString option : {"", " --best-per-class"}) {
            LAGLENS_SUCCEEDS(runLaglens(directory, scan + option +
                                                       " --threshold 0.1 --annotations annotations.txt --evaluation " +
                                                       scratch.path("e.csv")));
            QVERIFY(readTextFile(scratch.path("e.csv")).startsWith(kHeader));
            compareTables(parseCsvRows(readTextFile(scratch.path("e.csv"))), expected,
                          {{"class", "class", 0},
                           {"annotations", "annotations", 0},
                           {"best_threshold", "best_threshold", 1e-3},
                           {"precision", "precision", 1e-3},
                           {"recall", "recall", 1e-3},
                           {"f1", "f1", 1e-3}});
        }

        // The thresholds select the matches that they were measured with.
        QStringList thresholds;
        for (const CsvRow& row : parseCsvRows(readTextFile(scratch.path("e.csv"))))
            thresholds << row["class"] + '=' + row["best_threshold"];
        const std::vector<CsvRow> matches =
            runLaglens(directory, scan + " --best-per-class --class-thresholds " + thresholds.join(',')).parseRows();
        for (const CsvRow& row : expected) {
            const auto matchCount =
                std::ranges::count(matches, row["class"], [](const CsvRow& match) { return match["class"]; });
            LAGLENS_NEAR(matchCount,
                         row["annotations"].toDouble() * row["recall"].toDouble() / row["precision"].toDouble(), 0.01);
        }
    }

    void annotationsFindTheirRecordings_data() {
        QTest::addColumn<QStringList>("namesAndTexts");
        QTest::addColumn<QString>("paths");
        const QString north = "1\t1.2\twren\n3\t3.2\tWren\n7\t7.2\trobin\n8\t8.2\twren\n9\t9.5\towl\n";
        const QString south = "2\t2.2\twren\n";
        QTest::newRow("beside") << QStringList{"north/rec01.txt", north, "south/rec01_labels.txt", south}
                                << "north south";
        QTest::newRow("parallel") << QStringList{"labels/north/rec01.txt", north,
                                                 "labels/south/REC01.Table.1.selections.txt",
                                                 "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t2\t2.2\twren\n"}
                                  << "labels/north labels/south";
        QTest::newRow("CSV")
            << QStringList{"all.csv",
                           "File;Start (s);End (s);Species\nnorth/rec01.wav;1;1,2;wren\nnorth/rec01.wav;3;3,2;wren\n"
                           "north/rec01.wav;7;7,2;robin\nnorth/rec01.wav;8;8,2;wren\nsouth/rec01;2;2,2;wren\n"
                           "west/rec01.wav;5;5,2;wren\n"}
            << "all.csv";
        QString raven = "Selection\tChannel\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tAnnotation\n";
        for (const QString row :
             {"1\t1\t1\t1.2\tD:\\north\\rec01.WAV\t1\twren", "1\t2\t1\t1.2\tD:\\north\\rec01.WAV\t1\twren",
              "2\t1\t3\t3.2\tD:\\north\\rec01.WAV\t3\twren", "3\t1\t7\t7.2\tD:\\north\\rec01.WAV\t7\trobin",
              "4\t1\t8\t8.2\tD:\\north\\rec01.WAV\t8\twren", "5\t1\t12\t12.2\tD:\\south\\rec01.WAV\t2\twren"})
            raven += row + '\n';
        QTest::newRow("Raven") << QStringList{"all.txt", raven} << "all.txt";
    }

    void annotationsFindTheirRecordings() {
        QFETCH(QStringList, namesAndTexts);
        QFETCH(QString, paths);
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        for (qsizetype index = 0; index < namesAndTexts.size(); index += 2) {
            QDir().mkpath(QFileInfo(scratch.path(namesAndTexts[index])).path());
            scratch.writeText(namesAndTexts[index], namesAndTexts[index + 1].toUtf8());
        }
        const ProcessResult result = evaluateSurvey(scratch, "--annotations " + paths);
        LAGLENS_SUCCEEDS(result);
        // The best match of all is in rec02, which has no annotations and must not count as false.
        QCOMPARE(summariseEvaluation(scratch), "wren 4 1 0.75|robin 1 1 1");
        QVERIFY2(result.errors.contains("covers 2 of 3 recordings"), qPrintable(result.errors));

        scratch.writeText("rec02.txt", "");
        LAGLENS_SUCCEEDS(evaluateSurvey(scratch, "--annotations rec02.txt " + paths));
        QCOMPARE(summariseEvaluation(scratch), "wren 4 0.75 0.75|robin 1 1 1");
    }

    void annotationsOutsideTheTimeRangeDoNotCount() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        scratch.writeText("north/rec01.txt", "1\t1.2\twren\n3\t3.2\twren\n4\t4\twren\n8\t8.2\twren\n11\t12\twren\n");
        const ProcessResult result = evaluateSurvey(scratch, "--annotations north/rec01.txt --to 6 --exclude 0.5 1.5");
        QCOMPARE(summariseEvaluation(scratch), "wren 1 1 1|robin 0 0 0");
        QVERIFY2(result.errors.contains("Left out 2 annotations") &&
                     result.errors.contains("No annotation has the class robin"),
                 qPrintable(result.errors));
    }

    void evaluationLooksBelowTheDefaultThreshold() {
        const ScratchDirectory scratch;
        writeRecording(scratch, "signal.wav", {{1, true, 1}, {3, true, 0.5}, {5, true, 0.07}});
        scratch.writeWav("wren.wav", {makeCall({})}, kRate);
        scratch.writeText("labels.txt", "1\t1.2\twren\n3\t3.2\twren\n5\t5.2\twren\n");
        for (const QString option : {"", " --chunk 3"}) {
            const ProcessResult result =
                scratch.run("scan signal.wav --kernels wren.wav --annotations labels.txt --evaluation e.csv" + option);
            QCOMPARE(std::ssize(result.parseRows()), 2);
            QCOMPARE(summariseEvaluation(scratch), "wren 3 1 1");
        }
    }

    void summaryCountsACallOnceForItsClass() {
        const ScratchDirectory scratch;
        writeRecording(scratch, "signal.wav", {{1, true, 1}, {3, true, 0.6}, {4, false, 0.6}, {6, true, 0.8}});
        scratch.writeText("labels.txt", "1\t1.2\twren\n6\t6.2\twren\n");
        scratch.writeWav("robin.wav", {makeCall({.isRising = false})}, kRate);
        for (const QString option : {"", " --features spectrogram"}) {
            const ProcessResult result = scratch.run(
                "scan signal.wav --windows labels.txt --kernels robin.wav --threshold 0.45 --summary s.csv" + option);
            QCOMPARE(std::ssize(result.parseRows()), 7);
            QCOMPARE(joinCells(parseCsvRows(readTextFile(scratch.path("s.csv"))), {"class", "count"}),
                     "robin 1|wren 3");
        }
    }

    void invalidAnnotationsAreReported() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        scratch.writeText("rec01.txt", "1\t1.2\twren\n");
        scratch.writeText("rec02_3.txt", "1\t1.2\twren\n");
        scratch.writeText("reversed.csv", "file,start,end\nrec02.wav,2,1\n");
        scratch.writeText("endless.csv", "file,start,label\nrec02.wav,2,wren\n");
        for (const auto& [arguments, message] :
             std::vector<std::pair<QString, QString>>{{"", "Add annotations (--annotations)"},
                                                      {"--annotations rec01.txt", "fit both"},
                                                      {"--annotations rec02_3.txt", "none of the recordings"},
                                                      {"--annotations reversed.csv", "line 2"},
                                                      {"--annotations endless.csv", "end_s"},
                                                      {"--annotations absent.txt", "absent.txt"},
                                                      {"--class-thresholds wren", "CLASS=SCORE"},
                                                      {"--class-thresholds wren=high", "for wren"}}) {
            const ProcessResult result = evaluateSurvey(scratch, arguments);
            QVERIFY2(result.status > 0 && result.errors.contains(message),
                     qPrintable(arguments + ": " + result.errors));
            QVERIFY(!QFile::exists(scratch.path("e.csv")));
        }
    }

    void labelsGiveClassesThatExportsKeep() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        scratch.writeText("north/rec01.txt", "1\t1.2\twren\n7\t7.2\trobin\n3\t3.2\twren\n");
        scratch.writeText("south/rec02.csv", "start_s,end_s,species\n4,4.2,wren\n");
        const QString kernels = " --windows north/rec01.txt --windows south/rec02.csv";
        const QString expected = "wren wren|robin robin|wren 2 wren|wren 3 wren";
        const ProcessResult result = scratch.run("scan north south --top 1 --raven raven.txt" + kernels);
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(joinCells(result.parseRows(), {"kernel", "class"}), expected);
        QVERIFY(readTextFile(scratch.path("raven.txt")).contains("\twren 2\t1.000000\twren\t\t\n"));
        LAGLENS_SUCCEEDS(scratch.run("dictionary north south --out saved.json" + kernels));
        QCOMPARE(joinCells(scratch.run("scan north --top 1 --kernels saved.json").parseRows(), {"kernel", "class"}),
                 expected);
        QCOMPARE(
            joinCells(scratch.run("scan north --top 1 --kernels wren.wav robin.wav --class robin owl --rename wren w")
                          .parseRows(),
                      {"kernel", "class"}),
            "w w|robin owl");
    }

    void subdirectoriesGiveClasses() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        for (const QString name : {"rising/a", "rising/b", "falling/c"}) {
            QDir().mkpath(scratch.path("kernels/" + name.section('/', 0, 0)));
            scratch.writeWav("kernels/" + name + ".wav", {makeCall({.isRising = name.startsWith("rising")})}, kRate);
        }
        for (const auto& [paths, expected] :
             {std::pair("kernels", "c falling|a rising|b rising"),
              std::pair("kernels/falling kernels/rising", "c falling|a rising|b rising"),
              std::pair("kernels/rising", "a a|b b")}) {
            QCOMPARE(joinCells(scratch.run(QString("scan north --top 1 --kernels ") + paths).parseRows(),
                               {"kernel", "class"}),
                     expected);
        }
    }

    void bestPerClassAgreesAcrossChunksAndShards() {
        const ScratchDirectory scratch;
        writeRecording(scratch, "signal.wav", {{1, true, 1}, {2.95, true, 0.6}, {3, false, 0.6}, {5.9, true, 0.8}});
        scratch.writeText("labels.txt", "1\t1.2\twren\n5.9\t6.1\twren\n");
        scratch.writeWav("robin.wav", {makeCall({.isRising = false})}, kRate);
        const QString scan = "scan signal.wav --windows labels.txt --kernels robin.wav --threshold 0.4 --refine none";
        QCOMPARE(std::ssize(scratch.run(scan).parseRows()), 7);
        const QStringList columns{"kernel", "time_s"};
        const QString expected = "robin 3|wren 1|wren 2.95|wren 2 5.9";
        QCOMPARE(joinCells(scratch.run(scan + " --best-per-class").parseRows(), columns), expected);
        QCOMPARE(joinCells(scratch.run(scan + " --best-per-class --chunk 3").parseRows(), columns), expected);
        for (const QString shard : {"0", "1"})
            LAGLENS_SUCCEEDS(
                scratch.run(scan + " --best-per-class --chunk 3 --shard " + shard + "/2 --out part" + shard));
        QCOMPARE(joinCells(scratch.run("merge part0 part1 --annotations labels.txt --evaluation e.csv").parseRows(),
                           columns),
                 expected);
        QCOMPARE(summariseEvaluation(scratch), "robin 0 0 0|wren 2 1 1");
    }

    void meanOfExamplesHasLessNoise_data() {
        QTest::addColumn<QString>("features");
        QTest::addColumn<double>("phaseStep");
        QTest::newRow("waveforms of both signs") << "waveform" << std::numbers::pi;
        QTest::newRow("spectrograms whose waveforms cancel") << "spectrogram" << std::numbers::pi / 4;
    }

    void meanOfExamplesHasLessNoise() {
        QFETCH(QString, features);
        QFETCH(double, phaseStep);
        const ScratchDirectory scratch;
        std::vector<Call> calls;
        QString windows = " --window single noisy 1.024 0.2 --mean-of mean 8";
        for (int index = 0; index < 8; ++index) {
            calls.push_back({1.024 * (index + 1), true, 0.25, index * phaseStep});
            windows += QString(" --window mean noisy %1 0.2").arg(calls.back().seconds);
        }
        writeRecording(scratch, "noisy.wav", calls);
        writeRecording(scratch, "clean.wav", {{2.048, true, 4}});
        const ProcessResult result =
            scratch.run("scan clean.wav --cut-from noisy.wav --top 1 --refine none --out table.csv --features " +
                        features + windows);
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> rows = parseCsvRows(readTextFile(scratch.path("table.csv")));
        QCOMPARE(joinCells(rows, {"kernel", "time_s"}), "single 2.048|mean 2.048");
        QVERIFY2(std::abs(rows[1]["score"].toDouble()) > std::abs(rows[0]["score"].toDouble()) + 0.15,
                 qPrintable(joinCells(rows, {"score"})));
        QCOMPARE(scratch.run("run table.csv.laglens").out, readTextFile(scratch.path("table.csv")));
        QVERIFY(
            scratch.run("scan noisy.wav --window m noisy 1 0.2 --mean-of m 2").errors.contains("cannot be divided"));
    }
};

LAGLENS_TEST(EvaluationTest)

}  // namespace laglens::test

#include "evaluation_test.moc"
