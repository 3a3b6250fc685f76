#include <QDir>

#include <random>

#include "tests/cli/program.h"

namespace laglens::test {

class TableInputsTest : public QObject {
    Q_OBJECT

    ScratchDirectory m_scratch;

private slots:
    void initTestCase() {
        std::mt19937 random(1);
        std::vector<double> noise(16'000);
        for (double& sample : noise) sample = std::uniform_real_distribution(-0.5, 0.5)(random);
        QVERIFY(QDir(m_scratch.path()).mkdir("d"));
        m_scratch.writeWav("d/a.wav", {noise}, 8000);
    }

    void reportsInvalidLabelsAndUsesValidOnes() {
        m_scratch.writeText("labels.txt",
                            "0.2\t0.2\tpoint\n0.5\t0.6\tcall\n1\t1.00001\ttiny\n1.5\t1.4\treversed\n1.9\t2.5\tlate\n");
        const ProcessResult result = m_scratch.run("scan d/a.wav --windows labels.txt --top 1");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().size(), 1);
        LAGLENS_NEAR(parseCellNumber(result.parseRows()[0]["sample"]), 4000, 0.5);
        for (const char* name : {"\"point\"", "\"tiny\"", "\"reversed\"", "\"late\""})
            QVERIFY2(result.errors.contains(name), name);

        m_scratch.writeText("labels.txt", "1\t1.00001\ttiny\n");
        QVERIFY(m_scratch.run("scan d/a.wav --windows labels.txt").status > 0);
    }

    void omitsLabelsWithoutSpectrogramCells() {
        m_scratch.writeText("labels.txt", "0.215\t0.22\tclick\n0.5\t0.8\tcall\n1\t1.3\tbat\n\\\t5000\t6000\n");
        const ProcessResult result = m_scratch.run("scan d/a.wav --windows labels.txt --features spectrogram --top 1");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().size(), 1);
        for (const char* name : {"\"click\" is shorter", "\"bat\" has a band"})
            QVERIFY2(result.errors.contains(name), name);
    }

    void omitsWindowRowsWithoutLength() {
        m_scratch.writeText("windows.csv", "name,start,length_s\npoint,0.2,0\ncall,0.5,0.1\n");
        const ProcessResult result = m_scratch.run("scan d/a.wav --windows windows.csv --top 1");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().size(), 1);
        QVERIFY(result.errors.contains("\"point\""));
    }

    void skipsSidecarTablesBesideAudio() {
        m_scratch.writeText("d/labels.txt", "0.5\t0.6\t\n1.0\t1.2\t\n");
        m_scratch.writeText("d/selections.csv", "onset_s,offset_s\n0.5,0.6\n1.0,1.2\n");
        m_scratch.writeText("d/log.csv", "time,volts\n2024-01-01 00:00,5.1\n2024-01-01 00:15,5.0\n");
        m_scratch.writeText("d/signal.csv", "time,v\n0,1\n0.000125,2\n0.00025,1\n");
        const ProcessResult result = m_scratch.run("scan d --window k a 0.5 0.1 --threshold 0.9");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().size(), 1);
        for (const char* name : {"Skipped d/labels.txt", "Skipped d/selections.csv", "Skipped d/log.csv"})
            QVERIFY2(result.errors.contains(name), qPrintable(result.errors));
        QVERIFY(!result.errors.contains("Skipped d/signal.csv"));
    }

    void reportsUnknownKeysAtAnyDepth() {
        m_scratch.writeText("p.laglens", R"({"format": "laglens project", "version": 1, "analysis": "scan",
            "inputs": ["d/a.wav"], "windows": [{"name": "k", "start": 0.1, "length_s": 0.1, "wieght": 2}]})");
        m_scratch.writeText("k.json", R"({"format": "laglens dictionary", "version": 1,
            "kernels": [{"name": "k", "channels": [{"samples": [1, 2, 1], "offset": 2}]}]})");
        for (const auto& [arguments, key] : {std::pair{"run p.laglens", "windows[0].wieght"},
                                             {"scan d/a.wav --kernels k.json", "kernels[0].channels[0].offset"}}) {
            const ProcessResult result = m_scratch.run(arguments);
            QVERIFY(result.status > 0);
            QVERIFY2(result.errors.contains(key), qPrintable(result.errors));
        }
    }
};

LAGLENS_TEST(TableInputsTest)

}  // namespace laglens::test

#include "table_inputs_test.moc"
