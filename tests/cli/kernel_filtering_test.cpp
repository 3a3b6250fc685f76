// Kernels from files must match a filtered signal as well as windows that are cut from it.
#include <cmath>
#include <numbers>

#include "tests/cli/program.h"
#include "tests/dsp/signals.h"

namespace laglens::test {

class KernelFilteringTest : public QObject {
    Q_OBJECT

    static constexpr double kRate = 100;
    static constexpr Index kEventLength = 400;
    static constexpr std::array<Index, 4> kEventPositions{1000, 3100, 5230, 7370};

    /// A repeating event under a microseism that is 200 times as large.
    static std::vector<double> makeRecord() {
        std::vector<double> samples = makeWhiteNoise(9000, 1);
        for (Index index = 0; double& sample : samples) {
            const double phase = 2 * std::numbers::pi * static_cast<double>(index++) / kRate;
            sample = 0.1 * sample + 200 * std::sin(0.17 * phase) + 120 * std::cos(0.29 * phase);
        }
        const std::vector<double> event = makeWhiteNoise(kEventLength, 2);
        for (const Index position : kEventPositions) {
            for (Index index = 0; index < kEventLength; ++index) samples[position + index] += event[index];
        }
        return samples;
    }

    static void verifyEventsAreFound(const ProcessResult& result, double minScore) {
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> rows = result.parseRows();
        QCOMPARE(rows.size(), kEventPositions.size());
        for (std::size_t index = 0; index < rows.size(); ++index) {
            QCOMPARE(rows[index]["sample"], QString::number(kEventPositions[index]));
            QVERIFY2(parseCellNumber(rows[index]["score"]) > minScore, qPrintable(result.out));
        }
    }

private slots:
    void excerptMatchesUnderStrongOutOfBandSignal() {
        const ScratchDirectory scratch;
        const std::vector<double> record = makeRecord();
        const auto first = record.begin() + kEventPositions.front();
        scratch.writeWav("record.wav", {record}, kRate);
        scratch.writeWav("event.wav", {{first, first + kEventLength}}, kRate);
        for (const QString filter : {"--band 2 20", "--highpass 2", "--band 2 20 --detrend linear"})
            verifyEventsAreFound(scratch.run("scan record.wav --kernels event.wav " + filter), 0.95);
    }

    void stacksWithoutRawSamplesSetTheFilter() {
        const ScratchDirectory scratch;
        scratch.writeWav("record.wav", {makeRecord()}, kRate);
        LAGLENS_SUCCEEDS(
            scratch.run("pairs record.wav --window a record 10 4 --window b record 31 4 --band 2 20 --filter-order 3 "
                        "--report families --family-kernels stacks.json"));
        const ProcessResult automatic = scratch.run("scan record.wav --kernels stacks.json");
        verifyEventsAreFound(automatic, 0.98);
        QCOMPARE(automatic.out, scratch.run("scan record.wav --kernels stacks.json --band 2 20 --filter-order 3").out);
        QVERIFY(scratch.run("scan record.wav --kernels stacks.json --band 3 9").errors.contains("used as saved"));
    }
};

LAGLENS_TEST(KernelFilteringTest)

}  // namespace laglens::test

#include "kernel_filtering_test.moc"
