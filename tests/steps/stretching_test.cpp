// Tests stacks per period, time-domain normalisation and the stretching method against their definitions.
#include "compute/analyses/windowed/stretching.h"

#include <numbers>

#include "tests/compute/backend_fixture.h"
#include "tests/reference/random.h"

namespace laglens::test {

constexpr Index kCodaMaxLag = 500;

/// A sum of cosines from 0.05 to 0.25 cycles per sample, with an RMS of 1, which can be evaluated at any lag.
class RandomCoda {
public:
    explicit RandomCoda(unsigned seed) : m_phases(reference::Random(seed).makeNoise(kCosineCount)) {}

    double evaluate(double lag) const {
        double sum = 0;
        for (int i = 0; i < kCosineCount; ++i)
            sum += std::cos(2 * std::numbers::pi * (0.05 + 0.2 * i / kCosineCount) * lag + 100 * m_phases[i]);
        return sum * std::sqrt(2.0 / kCosineCount);
    }

private:
    static constexpr int kCosineCount = 211;

    std::vector<double> m_phases;
};

/// Returns one pair's stacks at 1 Hz, whose values are `getValue(period, lag)` and whose lags are off by `delays`.
std::shared_ptr<const WindowedPairs> makeSyntheticStacks(const std::vector<double>& delays,
                                                         const std::function<double(Index, double)>& getValue) {
    const Index periodCount = std::ssize(delays);
    WindowedPairs windowed{std::make_shared<WindowPlan>(WindowPlan{.traces = std::vector<Trace>(2),
                                                                   .options = {.maxLag = kCodaMaxLag},
                                                                   .lags = {-kCodaMaxLag, kCodaMaxLag + 1},
                                                                   .pairs = {{0, 1}},
                                                                   .periods = std::vector<StackPeriod>(periodCount)}),
                           {0, periodCount}};
    std::vector<float> values;
    for (Index period = 0; period < periodCount; ++period) {
        windowed.infos.push_back({delays[period], 1});
        for (Index lag = -kCodaMaxLag; lag <= kCodaMaxLag; ++lag)
            values.push_back(static_cast<float>(getValue(period, lag + delays[period])));
    }
    windowed.stacks = {Samples(std::move(values)), 2 * kCodaMaxLag + 1};
    return std::make_shared<const WindowedPairs>(std::move(windowed));
}

std::vector<VelocityChange> measureAgainstFirstPeriod(std::shared_ptr<const WindowedPairs> windowed) {
    return measureVelocityChanges(std::move(windowed), {{50, 451}, 0.01, {0, 1}}, [](double) {}).rows;
}

class StretchingTest : public BackendFixture {
    Q_OBJECT

private slots:
    void periodsEqualSeparateRanges() {
        reference::Random random(3);
        std::vector<Trace> traces(3);
        for (Trace& trace : traces) trace = Trace::of("", Samples(random.makeNoise(9000)));
        WindowedOptions options{
            .length = 20, .step = 10, .maxLag = 5, .hasAutocorrelations = true, .periodSeconds = 4000};
        const WindowedPairs actual = correlateWindowedPairs(traces, {500, 9000}, options, job());
        QCOMPARE(actual.getShape(), (std::vector<Index>{3, 6, 11}));
        options.periodSeconds.reset();
        for (Index period = 0; const Range range : {Range{500, 4000}, Range{4000, 8000}, Range{8000, 9000}}) {
            const WindowedPairs expected = correlateWindowedPairs(traces, range, options, job());
            const Index firstStack = actual.getStackIndex(period++, 0);
            QCOMPARE(actual.infos[firstStack].windowCount, range.size() / 10 - 1);
            LAGLENS_COMPARE_NEAR(actual.loadStack(firstStack)[5], 1, 1e-5);
            for (Index index = 0; index < 66; ++index)
                LAGLENS_COMPARE_NEAR(actual.stacks.samples[firstStack * 11 + index], expected.stacks.samples[index],
                                     1e-5);
        }
    }

    void runningMeanDividesByLocalAmplitude() {
        const Samples normalized = normalizeByRunningMean(Samples(std::vector<double>{2, -4, 6, -200, 100, 7, 7, 7}),
                                                          std::array{Range{5, 8}}, 3);
        const std::vector<double> expected{2 / 3.0, -1, 6 / 70.0, -200 / 102.0, 1, 0, 0, 0};
        for (Index index = 0; index < 8; ++index) LAGLENS_COMPARE_NEAR(normalized[index], expected[index], 1e-6);
    }

    void stretchingRecoversImposedChangeDespiteDelays() {
        const RandomCoda coda(1);
        const std::vector imposed{0.0, 0.00123, -0.00456, 0.0003, 0.0102};
        const std::vector<VelocityChange> rows =
            measureAgainstFirstPeriod(makeSyntheticStacks({0.2, 0, 0.45, -0.5, 0}, [&](Index period, double lag) {
                return coda.evaluate(lag / (1 - imposed[period]));
            }));
        for (Index period = 0; period < 4; ++period) {
            LAGLENS_COMPARE_NEAR(rows[period].value, imposed[period], 1e-5);
            QVERIFY(rows[period].score > 0.999 && !rows[period].isAtEdge);
        }
        QVERIFY(rows[4].isAtEdge && std::isnan(rows[4].error));
    }

    void errorMatchesScatterInNoise() {
        constexpr Index kPeriodCount = 100;
        std::vector<RandomCoda> codas;
        for (unsigned seed = 1; seed <= kPeriodCount; ++seed) codas.emplace_back(seed);
        const std::vector<VelocityChange> rows = measureAgainstFirstPeriod(
            makeSyntheticStacks(std::vector<double>(kPeriodCount), [&](Index period, double lag) {
                return codas[0].evaluate(lag) + (period > 0 ? codas[period].evaluate(lag) : 0);
            }));
        double sumOfSquares = 0;
        for (const VelocityChange& row : std::span(rows).subspan(1)) sumOfSquares += std::pow(row.value / row.error, 2);
        LAGLENS_COMPARE_NEAR(std::sqrt(sumOfSquares / (kPeriodCount - 1)), 1, 0.25);
    }

    void spilledStacksKeepTheirValues() {
        // Two periods of 2^25 + 1 lags exceed the resident limit.
        constexpr Index kMaxLag = 1 << 24;
        const auto plan =
            std::make_shared<const WindowPlan>(WindowPlan{.lags = {-kMaxLag, kMaxLag + 1}, .pairs = {{0, 1}}});
        StackCollector collector(plan, {0, 2});
        for (const float value : {0.25F, -0.5F}) {
            collector.add(
                {.infos = {{0, 1}}, .means = {Samples(std::vector(plan->lags.size(), value)), plan->lags.size()}});
        }
        const WindowedPairs windowed = collector.finish();
        QVERIFY(windowed.spillFile);
        QCOMPARE(windowed.stacks.row(0)[2 * kMaxLag], 0.25);
        QCOMPARE(windowed.stacks.row(1)[0], -0.5);
        QCOMPARE(windowed.loadStack(1)[0], -0.5);
    }
};

LAGLENS_TEST(StretchingTest)

}  // namespace laglens::test

#include "stretching_test.moc"
