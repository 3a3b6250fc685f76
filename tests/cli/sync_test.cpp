// Tests `--report sync` end to end, from the input files to the aligned copy.
#include <algorithm>
#include <functional>

#include "tests/cli/program.h"
#include "tests/reference/random.h"

namespace laglens::test {

class SyncCommandTest : public QObject {
    Q_OBJECT

private slots:
    void alignsInvertedChannelsAcrossOffsetStep() {
        const ScratchDirectory directory;
        std::vector<double> source = reference::Random(1).makeNoise(80'000);
        for (double& value : source) value *= 0.1;
        std::vector<double> left(source.begin() + 8000, source.begin() + 76'000);
        left.erase(left.begin() + 35'000, left.begin() + 35'160);
        std::vector<double> right(left.size());
        std::ranges::transform(left, right.begin(), std::negate());
        directory.writeWav("ref.wav", {source}, 8000);
        directory.writeWav("take.wav", {left, right}, 8000);

        const ProcessResult sync = directory.run("pairs ref.wav take.wav --report sync --aligned out.wav");
        LAGLENS_SUCCEEDS(sync);
        LAGLENS_NEAR(parseCellNumber(sync.parseRows().at(0)["offset_s"]), 1, 1e-5);
        QVERIFY2(sync.errors.contains("The offset of take steps by"), qPrintable(sync.errors));
        const ProcessResult aligned = directory.run("pairs ref.wav out.wav --reference ref --from 6 --to 9");
        LAGLENS_SUCCEEDS(aligned);
        QCOMPARE(aligned.parseRows().size(), 2U);
        for (const CsvRow& row : aligned.parseRows()) LAGLENS_NEAR(parseCellNumber(row["lag_s"]), 0, 1e-5);
    }
};

LAGLENS_TEST(SyncCommandTest)

}  // namespace laglens::test

#include "sync_test.moc"
