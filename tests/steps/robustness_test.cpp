// Tests arrival times with outlier pairs, and pairs of traces with dropouts and long gaps.
#include "compute/analyses/windowed/windowed.h"
#include "compute/core/error.h"
#include "compute/data/lazy_samples.h"
#include "tests/steps/support.h"

namespace laglens::test {

class RobustnessTest : public BackendFixture {
    Q_OBJECT

    /// Item i arrives at sample 3 i, and each lag has Gaussian noise of `sigma` samples.
    static std::vector<PairRow> makeRows(int count, double sigma) {
        const std::vector<double> errors = reference::Random(count).makeNoise(Index{count} * count);
        std::vector<PairRow> rows;
        for (int first = 0; first < count; ++first) {
            for (int second = first + 1; second < count; ++second) {
                const auto error = static_cast<float>(sigma * errors[rows.size()]);
                rows.push_back({first, second, {.score = 0.9F, .offset = error, .lag = 3 * (second - first)}});
            }
        }
        return rows;
    }

private slots:
    void arrivalsRejectOutlierPairs() {
        for (const int count : {4, 5, 8, 30}) {
            std::vector<PairRow> rows = makeRows(count, 0.01);
            rows[1].lag.lag += 25;
            if (count > 5) rows[4].lag.lag += 25;
            const auto arrivals = solveRelativeArrivals({rows, count}, std::vector<double>(count), 1);
            QCOMPARE(arrivals[0].outlierCount, count > 5 ? 2 : 1);
            for (int item = 0; item < count; ++item) {
                LAGLENS_COMPARE_NEAR(arrivals[item].time, 3 * item - 1.5 * (count - 1), 0.03);
                LAGLENS_COMPARE_NEAR(arrivals[item].sigma, 0, 0.04);
            }
        }
    }

    void arrivalsEqualLeastSquaresWithoutOutliers() {
        for (int count = 3; count < 25; ++count) {
            const std::vector<PairRow> rows = makeRows(count, 2);
            const AllPairs pairs{rows, count};
            const auto arrivals = solveRelativeArrivals(pairs, std::vector<double>(count), 1);
            for (int item = 0; item < count; ++item) {
                double expected = 0;
                for (int other = 0; other < count; ++other)
                    expected += (pairs.at(other, item).lag + double{pairs.at(other, item).offset}) / count;
                LAGLENS_COMPARE_NEAR(arrivals[item].time, expected, 1e-9);
            }
        }
    }

    void windowsBridgeDropouts() {
        const Samples source(reference::Random(1).makeNoise(3100));
        const auto correlate = [&](Index dropoutLength, Weighting::Method method) {
            std::vector<Trace> traces(2);
            for (const Index begin : {0, 500, 1500, 2500}) {
                const Range range{begin, begin == 0 ? 500 - dropoutLength : begin + 1000 - dropoutLength};
                traces[0].segments.push_back({begin, source.slice(range.movedBy(7))});
                traces[1].segments.push_back({begin, source.slice(range)});
            }
            return correlateWindowedPairs(traces, {0, 3000}, {1000, 1000, 10, {method}}, job());
        };
        for (const auto method :
             {Weighting::Method::Unweighted, Weighting::Method::OneBit, Weighting::Method::Whiten}) {
            const WindowedPairs windowed = correlate(10, method);
            QCOMPARE(windowed.infos.at(0).windowCount, 3);
            QVERIFY(windowed.stacks.samples[17] > 0.85);
            QVERIFY_THROWS_EXCEPTION(Error, correlate(11, method));
        }
    }

    void longGapsAreNotStored() {
        constexpr Index kRestart = 1'000'000'000;
        const Samples source(reference::Random(2).makeNoise(2000));
        const Trace trace{.segments = {{0, source.slice({0, 1000})}, {kRestart, source.slice({1000, 2000})}}};
        const WindowedPairs windowed =
            correlateWindowedPairs(std::vector{trace, trace}, {0, trace.length()}, {1000, 1000, 10}, job());
        QCOMPARE(windowed.plan->surfaceRows, (std::vector<Index>{0, kRestart / 1000}));

        const std::vector<PairItem> items{
            {source.slice({1200, 1500})},
            {.samples = LazySamples::concatenate(getSlicesIn(trace, {0, trace.length()})), .segments = trace.segments}};
        for (const auto method : {Weighting::Method::Unweighted, Weighting::Method::OneBit}) {
            const PairLag lag = computePairRows(items, {.sliding = true}, job(), {method}).at(0).lag;
            QCOMPARE(lag.lag, kRestart + 200);
            LAGLENS_COMPARE_NEAR(lag.score, 1, 1e-5);
        }
        for (const auto method : {Weighting::Method::Unweighted, Weighting::Method::Phat})
            QVERIFY(std::isnan(computePairRows(items, {}, job(), {method}).at(0).lag.score));
    }
};

LAGLENS_TEST(RobustnessTest)

}  // namespace laglens::test

#include "robustness_test.moc"
