// Tests weightings, envelopes, moving windows and sync on synthetic signals with known lags.
#include <bit>
#include <numbers>

#include "compute/analyses/sync/sync.h"
#include "compute/analyses/windowed/windowed.h"
#include "compute/correlation/circular_correlator.h"
#include "compute/dsp/preprocessing.h"
#include "tests/steps/support.h"

namespace laglens::test {

class AudioTest : public BackendFixture {
    Q_OBJECT

    using Method = Weighting::Method;
    static constexpr SyncOptions kSyncOptions{.windowLength = 2000, .separation = 200};

    static Trace makeTrace(std::vector<double> values) { return Trace::of("", Samples(std::move(values))); }

private slots:
    void phatFindsLagDespiteStrongTone() {
        const auto noise = reference::Random(1).makeNoise(4100);
        for (const double gain : {1.0, 1e-12}) {
            std::vector<PairItem> items;
            for (const int delay : {0, 37, -12}) {
                std::vector<double> values(4000);
                for (int i = 0; i < 4000; ++i)
                    values[i] = gain * (noise[50 + i - delay] +
                                        30 * std::sin(0.05 * i) * std::sin(std::numbers::pi * i / 4000));
                items.push_back({Samples(std::move(values))});
            }
            const PairsOptions options{.polarity = Polarity::Positive, .maxLag = 100};
            QVERIFY(computePairRows(items, options, job())[0].lag.lag != 37);
            for (const bool usesEnvelope : {false, true}) {
                const auto rows = computePairRows(
                    items, options, job(),
                    {.method = Method::Phat, .band = Interval{0.1, 0.4}, .picksEnvelope = usesEnvelope});
                QCOMPARE((std::array{rows[0].lag.lag, rows[1].lag.lag, rows[2].lag.lag}), (std::array{37, -12, -49}));
                QVERIFY(rows[0].lag.score > 0.9 && rows[0].lag.score <= 1);
            }
        }
    }

    void rejectsBandWithoutFrequencyBin() {
        const std::vector<PairItem> items(2, {Samples(reference::Random(1).makeNoise(64))});
        const Weighting narrow{Method::Phat, Interval{10.2 / 128, 10.8 / 128}};
        QVERIFY(captureError([&] { applyWeighting(items, {}, narrow); }).contains("too narrow"));
    }

    void spectralAndSlidingScoresAgree() {
        reference::Random random(6);
        std::vector<PairItem> items;
        for (const Index length : {700, 1000, 30}) items.push_back({Samples(random.makeNoise(length, 1e-9))});
        items.push_back({Samples(std::vector<double>(500, 0.1))});
        items.push_back({Samples(std::vector<double>(500, NAN))});
        const std::array<Index, 5> secondIndices{0, 1, 2, 3, 4};
        for (const Method method : {Method::Phat, Method::Whiten, Method::Deconvolve}) {
            for (const bool usesEnvelope : {false, true}) {
                const WeightedItems prepared =
                    applyWeighting(items, {.reference = 0}, {.method = method, .picksEnvelope = usesEnvelope});
                const std::vector<PairItem> periods = prepared.circular->makePaddedPeriods();
                const CorrelationFunctions sliding =
                    computePairCorrelations(periods[0], periods, prepared.options, job());
                const CorrelationFunctions spectral = computeWeightedCorrelations(prepared, 0, secondIndices, job());
                QCOMPARE(sliding.lags, spectral.lags);
                for (std::size_t i = 0; i < sliding.scores.size() && !usesEnvelope; ++i)
                    LAGLENS_COMPARE_NEAR(spectral.scores[i], sliding.scores[i], 1e-5);
                QCOMPARE(spectral.scores[3 * spectral.lags.size() + 999], 0);
                QVERIFY(std::isnan(spectral.scores.back()));
            }
        }
    }

    /// Includes circular lengths below the minimum FFT size.
    void envelopeMatchesAnalyticCorrelation() {
        reference::Random random(7);
        for (const Index length : {2, 3, 4, 7, 100}) {
            const std::vector<PairItem> items{{Samples(random.makeNoise(length))}, {Samples(random.makeNoise(length))}};
            const auto fftSize = static_cast<Index>(std::bit_ceil<std::uint64_t>(2 * length));
            std::vector<std::complex<double>> crossSpectrum(fftSize / 2, 1);
            double energyProduct = 1;
            for (const int sign : {1, -1}) {
                const auto normalized = reference::standardise(loadSamples(items[sign < 0].samples).toDoubles());
                double energy = 0;
                for (Index bin = 0; bin < fftSize / 2; ++bin) {
                    std::complex<double> sum;
                    for (Index i = 0; i < length; ++i)
                        sum += normalized[i] * std::polar(1.0, sign * 2 * std::numbers::pi * bin * i / fftSize);
                    crossSpectrum[bin] *= sum;
                    energy += std::norm(sum);
                }
                energyProduct *= energy;
            }
            const CorrelationFunctions actual = computeWeightedCorrelations(
                applyWeighting(items, {}, {.picksEnvelope = true}), 0, std::array<Index, 1>{1}, job());
            QCOMPARE(actual.lags, (Range{1 - length, length}));
            for (Index lag = 1 - length; lag < length; ++lag) {
                std::complex<double> sum;
                for (Index bin = 0; bin < fftSize / 2; ++bin)
                    sum += crossSpectrum[bin] * std::polar(1.0, 2 * std::numbers::pi * bin * lag / fftSize);
                LAGLENS_COMPARE_NEAR(actual.scores[lag + length - 1], std::abs(sum) / std::sqrt(energyProduct), 1e-5);
            }
        }
    }

    void windowedRowsMatchSinglePairCorrelation() {
        reference::Random random(8);
        std::vector<Trace> traces(5);
        for (Trace& trace : traces) trace = Trace::of("", Samples(random.makeNoise(1000)));
        for (const Method method : {Method::Unweighted, Method::OneBit, Method::Whiten}) {
            for (const std::optional<Index> reference :
                 {std::optional<Index>(), std::optional<Index>(2), std::optional<Index>(3)}) {
                const WindowedOptions options{301, 150, 83, {method}, reference};
                const WindowedPairs actual = correlateWindowedPairs(traces, {0, 1000}, options, job());
                QCOMPARE(actual.plan->pairs.size(), reference ? 4U : 10U);
                const auto surfaces = computeWindowSurfaces(*actual.plan, {0, std::ssize(actual.plan->pairs)}, job());
                for (Index row = 3; const WindowedPair& pair : actual.plan->pairs) {
                    QCOMPARE(actual.infos[row / 5].windowCount, 5);
                    const std::vector<PairItem> items{{traces[pair.first].samplesIn({450, 751})},
                                                      {traces[pair.second].samplesIn({450, 751})}};
                    const CorrelationFunctions expected = computeWeightedCorrelations(
                        applyWeighting(items, {.maxLag = 83}, {method}), 0, std::array<Index, 1>{1}, job());
                    for (Index lag = 0; lag < 167; ++lag)
                        LAGLENS_COMPARE_NEAR(surfaces[row * 167 + lag], expected.scores[lag], 1e-5);
                    row += 5;
                }
            }
        }
    }

    void envelopeIgnoresPhaseShift() {
        std::vector<PairItem> items;
        for (const auto& [centre, phase] : {std::pair(200, 0.0), std::pair(225, 2.0)}) {
            std::vector<double> values(500);
            for (int i = 0; i < 500; ++i)
                values[i] = std::exp(-std::pow((i - centre) / 30.0, 2)) * std::cos(0.6 * (i - centre) + phase);
            items.push_back({Samples(std::move(values))});
        }
        const PairLag lag = computePairRows(items, {}, job(), {.picksEnvelope = true})[0].lag;
        LAGLENS_COMPARE_NEAR(lag.lag + lag.offset, 25, 1e-2);
        LAGLENS_COMPARE_NEAR(lag.score, 1, 1e-5);
    }

    void envelopeTracksAmplitudeModulation() {
        const auto getAmplitude = [](Index i) { return 2 + std::sin(0.003 * i); };
        std::vector<double> values(250'000);
        for (Index i = 0; i < std::ssize(values); ++i) values[i] = 1e3 + getAmplitude(i) * std::sin(0.7 * i);
        const Samples envelope =
            loadSamples(preprocessTrace(makeTrace(values), {.envelope = true}).segments[0].samples);
        for (Index i = 2000; i < 248'000; ++i) LAGLENS_COMPARE_NEAR(envelope[i], getAmplitude(i), 1e-3);
    }

    void deconvolutionRecoversImpulseResponse() {
        const std::map<Index, double> response{{40, 0.8}, {41, -0.3}, {170, 0.25}, {333, -0.05}};
        std::vector<double> sweep(8000);
        std::vector<double> recording(8400);
        for (int i = 0; i < 8000; ++i) {
            sweep[i] = std::cos(std::numbers::pi / 2 * i * i / 8000);
            for (const auto& [lag, gain] : response) recording[i + lag] += gain * sweep[i];
        }
        const Weighting weighting{.method = Method::Deconvolve, .waterLevel = 1e-6};
        const Samples actual = deconvolve(Samples(sweep), Samples(recording), weighting, {-50, 400});
        for (Index lag = -50; lag < 400; ++lag)
            LAGLENS_COMPARE_NEAR(actual[lag + 50], response.contains(lag) ? response.at(lag) : 0, 1e-4);
        QCOMPARE(
            computePairRows({{Samples(recording)}, {Samples(sweep)}}, {.reference = 1}, job(), weighting)[0].lag.lag,
            40);
    }

    void windowsTrackLagAndSkipGap() {
        const auto noise = reference::Random(2).makeNoise(4100);
        std::vector<double> delayed(4000);
        for (int i = 0; i < 4000; ++i) delayed[i] = noise[50 + i - (i < 3000 ? 7 : -4)];
        std::fill_n(&delayed[1500], 11, NAN);
        const std::vector traces{makeTrace({noise.begin() + 50, noise.end() - 50}), makeTrace(delayed)};
        for (const Method method : {Method::Unweighted, Method::OneBit, Method::Whiten}) {
            const WindowedPairs actual = correlateWindowedPairs(traces, {0, 4000}, {1000, 1000, 10, {method}}, job());
            QCOMPARE(actual.infos.at(0).windowCount, 3);
            const std::vector<float> surface = computeWindowSurfaces(*actual.plan, {0, 1}, job());
            QVERIFY(surface[17] > 0.9 && std::isnan(surface[21 + 17]) && surface[63 + 6] > 0.9);
            LAGLENS_COMPARE_NEAR(actual.stacks.samples[17], (surface[17] + surface[59] + surface[80]) / 3, 1e-6);
        }
    }

    void syncFindsOffsetAndDrift() {
        const BandLimitedNoise source(3, 0.15);
        const Trace referenceTrace = makeTrace(source.sample(0, 30'000));
        for (const double drift : {0.0, 250e-6}) {
            const Trace recording = makeTrace(source.sample(5000.3, 16'000, 1 + drift));
            const Sync sync = estimateSync(referenceTrace, recording, kSyncOptions, job());
            QVERIFY(sync.isSignificant);
            QCOMPARE(sync.hasDrift, drift > 0);
            LAGLENS_COMPARE_NEAR(sync.offset, 5000.3, 0.03);
            LAGLENS_COMPARE_NEAR(sync.drift, drift, 2e-6);
            const Samples aligned = alignRecording(recording, sync, 30'000);
            QCOMPARE(aligned[4900], 0);
            for (Index i = 5100; i < 20'900; ++i)
                LAGLENS_COMPARE_NEAR(aligned[i], loadSamples(referenceTrace.segments[0].samples)[i], 0.5);
        }
    }

    void syncHandlesSubsampleRestarts() {
        const BandLimitedNoise source(3, 0.15);
        const auto makeTraceWithRestart = [&](double start, Index gap, double skew, Index length, double dcOffset) {
            Trace trace;
            for (const auto& [range, segmentSkew] : {std::pair(Range{0, gap}, 0.0), {Range{gap + 100, length}, skew}}) {
                std::vector<double> values = source.sample(start + range.begin + segmentSkew, range.size());
                for (double& value : values) value += dcOffset;
                trace.segments.push_back({range.begin, Samples(std::move(values))});
                trace.setSkewFrom(range.begin, segmentSkew);
            }
            return trace;
        };
        const Trace recording = makeTraceWithRestart(5000, 2500, 0.45, 16'000, 1e9);
        const Sync sync =
            estimateSync(makeTraceWithRestart(0, 16'000, -0.45, 30'000, 0), recording, kSyncOptions, job());
        QVERIFY(sync.isSignificant && !sync.hasDrift);
        LAGLENS_COMPARE_NEAR(sync.offset, 5000, 0.03);
        LAGLENS_COMPARE_NEAR(sync.drift, 0, 2e-6);
        const Samples aligned = alignRecording(recording, sync, 30'000);
        const std::vector<double> expected = source.sample(0, 30'000);
        QCOMPARE(aligned[7550], 0);
        for (Index i = 7700; i < 20'900; ++i) LAGLENS_COMPARE_NEAR(aligned[i] - 1e9, expected[i], 0.5);
    }

    void alignsAcrossClockStep() {
        const BandLimitedNoise source(3, 0.15);
        for (const double step : {0.4, -0.4}) {
            std::vector<double> values = source.sample(500, 2000);
            std::ranges::copy(source.sample(2500 + step, 2000), std::back_inserter(values));
            Trace recording = makeTrace(values);
            recording.setSkewFrom(2000, step);
            const Samples aligned = alignRecording(recording, {.offset = 500}, 5000);
            const std::vector<double> expected = source.sample(0, 5000);
            for (Index i = 600; i < 4400; ++i) {
                QVERIFY(aligned[i] != 0);
                if (std::abs(i - 2500) > 50) LAGLENS_COMPARE_NEAR(aligned[i], expected[i], 0.01);
            }
        }
    }

    void syncFindsOffsetOfPartialOverlap() {
        auto source = reference::Random(4).makeNoise(40'000);
        const Trace referenceTrace = makeTrace({source.begin() + 10'000, source.begin() + 30'000});
        for (double& value : source) value = -value;
        for (const Range range :
             {Range{3000, 19'000}, Range{22'000, 40'000}, Range{0, 40'000}, Range{27'000, 37'000}}) {
            const Sync sync =
                estimateSync(referenceTrace, makeTrace({source.begin() + range.begin, source.begin() + range.end}),
                             kSyncOptions, job());
            QVERIFY(sync.isSignificant && sync.score < -0.99);
            LAGLENS_COMPARE_NEAR(sync.offset, range.begin - 10'000, 0.05);
        }
    }

    void syncHandlesRecordingLongerThanReference() {
        const auto source = reference::Random(7).makeNoise(600'000);
        const Sync sync = estimateSync(makeTrace({source.begin() + 303'000, source.begin() + 310'000}),
                                       makeTrace(source), kSyncOptions, job());
        QVERIFY(sync.isSignificant);
        LAGLENS_COMPARE_NEAR(sync.offset, -303'000, 0.05);

        const BandLimitedNoise bandLimited(3, 0.15);
        const Sync drifting = estimateSync(makeTrace(bandLimited.sample(5000, 16'000)),
                                           makeTrace(bandLimited.sample(0, 30'000, 1.00025)), kSyncOptions, job());
        LAGLENS_COMPARE_NEAR(drifting.offset, -5000, 0.05);
        LAGLENS_COMPARE_NEAR(drifting.drift, 250e-6, 2e-6);
    }

    void syncRejectsUnrelatedRecordings() {
        reference::Random random(5);
        const Trace referenceTrace = makeTrace(random.makeNoise(30'000));
        for (const Index length : {500, 10'000, 29'900, 30'000, 50'000})
            QVERIFY(
                !estimateSync(referenceTrace, makeTrace(random.makeNoise(length)), kSyncOptions, job()).isSignificant);
        QVERIFY(
            !estimateSync(referenceTrace, makeTrace(std::vector<double>(10'000)), kSyncOptions, job()).isSignificant);
    }
};

LAGLENS_TEST(AudioTest)

}  // namespace laglens::test

#include "audio_test.moc"
