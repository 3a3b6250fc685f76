#include "compute/correlation/lag_fits.h"

#include "tests/reference/random.h"
#include "tests/reference/reference.h"
#include "tests/support/test.h"

namespace laglens::test {

class LagFitsTest : public QObject {
    Q_OBJECT

private slots:
    void matchesReference_data() {
        QTest::addColumn<double>("offset");
        QTest::addColumn<double>("spike");
        QTest::newRow("noise") << 0.0 << 0.0;
        QTest::newRow("large offset") << 1e9 << 0.0;
        QTest::newRow("moderate spike") << 0.0 << 500.0;
        QTest::newRow("burst beside quiet") << 0.0 << 1e9;
        QTest::newRow("missing sample") << 0.0 << double{NAN};
    }

    void matchesReference() {
        QFETCH(double, offset);
        QFETCH(double, spike);
        reference::Random random(1);
        const std::vector<double> waveform = random.makeNoise(50);
        std::vector<double> signal = random.makeNoise(200);
        for (double& value : signal) value += offset;
        for (std::size_t index = 0; index < waveform.size(); ++index)
            signal[120 + index] = offset + 3 * waveform[index];
        signal[20] += spike;
        const std::vector<double> expected = reference::computeScanScores(signal, waveform, Score::Pearson);
        const std::vector<LagFit> fits =
            computeLagFits(Trace::of({}, Samples(signal)), Samples(waveform), {0, std::ssize(expected)});
        QCOMPARE(fits.size(), expected.size());
        for (std::size_t lag = 0; lag < fits.size(); ++lag) {
            QCOMPARE(std::isnan(fits[lag].score), std::isnan(expected[lag]));
            QVERIFY(!(std::abs(fits[lag].score - expected[lag]) > 1e-9));
        }
        QVERIFY(std::abs(fits[120].gain - 3) < 1e-6);
    }

    void hasNoScoreOutsideTraceAndZeroWhereConstant() {
        const Samples waveform(std::vector<double>{1, 3, 2});
        const Trace trace = Trace::of({}, Samples(std::vector<double>{5, 5, 5, 9, 7}));
        const std::vector<LagFit> fits = computeLagFits(trace, waveform, {-1, 4});
        QVERIFY(std::isnan(fits[0].score) && std::isnan(fits[4].score));
        QVERIFY(fits[1].score == 0 && std::isnan(fits[1].gain));
        QCOMPARE(fits[3].score, 1.0);
        QCOMPARE(fits[3].gain, 2.0);
    }
};

LAGLENS_TEST(LagFitsTest)

}  // namespace laglens::test

#include "lag_fits_test.moc"
