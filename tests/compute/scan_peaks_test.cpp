#include "compute/analyses/scan/scan.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

/// Tests a scan's thresholds, peak selection and input validation.
class ScanPeaksTest : public BackendFixture {
    Q_OBJECT

    struct TestInput {
        Trace signal;
        Dictionary kernels;
    };

    /// Returns low-pass noise with copies of the kernels of either sign, one spike and one missing sample.
    static TestInput makeInput(unsigned seed, Index length, const std::vector<Index>& kernelLengths) {
        Random random(seed);
        std::vector<double> values = random.makeNoise(length);
        for (Index i = 1; i < length; ++i) values[i] = static_cast<float>(values[i] + 0.6 * values[i - 1]);
        Dictionary kernels;
        for (const Index kernelLength : kernelLengths) {
            const std::vector<double> kernel = random.makeNoise(kernelLength);
            for (int copy = 0; copy < 6; ++copy) {
                const Index position = random.nextInt(0, length - kernelLength);
                for (Index i = 0; i < kernelLength; ++i) values[position + i] += (copy - 2.5) * kernel[i];
            }
            kernels.push_back(Kernel::of("k" + std::to_string(kernels.size()), Samples::copyLossless(kernel)));
        }
        values[length / 3] = 1e7;
        values[length / 2] = NAN;
        return {Trace::of("signal", Samples::copyLossless(values)), kernels};
    }

    /// Uses the engine's scores, which ScanScoresTest verifies, so that near ties are ordered identically.
    std::vector<double> computeKernelScores(const TestInput& input, const SurfaceOptions& options, Index kernel) {
        const Range kernelRange{0, std::ssize(input.kernels)};
        const Index length = input.signal.length();
        const auto scores = computeScanScores(input.signal, input.kernels, options, kernelRange, {0, length}, job());
        return {&scores[kernel * length], &scores[kernel * length] + length};
    }

    static std::vector<Index> getMatchPositions(const KernelScan& scan) {
        std::vector<Index> positions;
        for (const Peak& peak : std::span(scan.peaks).first(scan.matchCount)) positions.push_back(peak.position);
        return positions;
    }

    void verifyMatches(const TestInput& input, const ScanOptions& options) {
        const ScanResult result = scan(input.signal, input.kernels, options, job());
        for (Index kernel = 0; kernel < std::ssize(input.kernels); ++kernel) {
            const KernelScan& actual = result.kernels[kernel];
            const std::vector<double> scores = computeKernelScores(input, options.surface, kernel);
            const auto separation = static_cast<Index>(options.separation.value_or(input.kernels[kernel].length()));
            auto expected =
                reference::findPeaks(scores, options.polarity, actual.threshold.value_or(-INFINITY), separation);
            expected.resize(std::min(std::ssize(expected), options.selection.top.value_or(kUnboundedRange.end)));
            QVERIFY(!expected.empty());
            std::vector<Index> positions = getMatchPositions(actual);
            for (Index i = 0; i < actual.matchCount; ++i) {
                const double score = scores[positions[i]];
                LAGLENS_COMPARE_NEAR(actual.peaks[i].score, score, 1e-4 * std::max(1.0, std::abs(score)));
                QVERIFY(i == 0 || applyPolarity(actual.peaks[i].score, options.polarity) <=
                                      applyPolarity(actual.peaks[i - 1].score, options.polarity));
            }
            std::sort(positions.begin(), positions.end());
            std::sort(expected.begin(), expected.end());
            QCOMPARE(positions, expected);
        }
    }

    static Selection makeAbsoluteSelection(double threshold) {
        return {.threshold = {Threshold::Kind::Absolute, threshold}};
    }

private slots:
    void appliesThresholdPolarityAndSeparation() {
        const TestInput input = makeInput(1, 40'000, {12, 80, 85, 400, 6000});
        for (const Polarity polarity : {Polarity::Both, Polarity::Positive, Polarity::Negative}) {
            verifyMatches(input, {.selection = makeAbsoluteSelection(0.02), .polarity = polarity});
            verifyMatches(makeInput(2, 40'000, {80, 85, 400}),
                          {.selection = makeAbsoluteSelection(0.6), .polarity = polarity});
            for (const double separation : {0, 3, 9000}) {
                verifyMatches(
                    input, {.selection = makeAbsoluteSelection(0.03), .polarity = polarity, .separation = separation});
            }
        }
    }

    /// The pruning pass may use low precision and the weights of a shorter kernel, but must keep every match.
    void pruningKeepsMatchesJustAboveThreshold() {
        for (const Index length : {24, 100, 500, 2000, 9000}) {
            Random random(length);
            const Index kernelCount = 9;
            const Index spacing = 30 * length;
            std::vector<double> values = random.makeNoise(spacing * (kernelCount + 1));
            Dictionary kernels;
            for (Index kernel = 0; kernel < kernelCount; ++kernel) {
                std::vector<double> waveform = random.makeNoise(length + kernel * length / 30);
                for (Index i = 0; i < std::ssize(waveform); ++i) waveform[i] += kernel % 3 * std::sin(i / 2.7);
                const Index position = spacing * (kernel + 1);
                for (Index i = 0; i < std::ssize(waveform); ++i)
                    values[position + i] = (kernel % 2 == 0 ? 3 : -3) * waveform[i] + values[position + i];
                // Large preceding samples increase the rounding error; a constant prefix hides the match from a shorter
                // window.
                for (Index i = position - length; i < position; ++i) values[i] *= 1 + kernel * kernel;
                if (kernel == 3 && length > 100) {
                    std::fill_n(waveform.begin(), length, 0);
                    std::fill_n(&values[position], length, 0);
                }
                kernels.push_back(Kernel::of("k", Samples::copyLossless(waveform)));
            }
            const Trace signal = Trace::of("signal", Samples::copyLossless(values));
            ScanOptions options;
            for (Index kernel = 0; kernel < kernelCount; ++kernel) {
                const std::vector<double> waveform = kernels[kernel].waveform().toDoubles();
                const double score =
                    reference::pearson(std::span(values).subspan(spacing * (kernel + 1), waveform.size()), waveform);
                options.selection.thresholdByKernel[kernel] = {Threshold::Kind::Absolute, std::abs(score) - 1.1e-4};
            }
            const ScanResult result = scan(signal, kernels, options, job());
            for (Index kernel = 0; kernel < kernelCount; ++kernel) {
                const std::vector<Index> actual = getMatchPositions(result.kernels[kernel]);
                QVERIFY(std::ranges::count(actual, spacing * (kernel + 1)) == 1);
            }
        }
    }

    void selectsTopN() {
        const TestInput input = makeInput(3, 60'000, {12, 80, 400});
        for (const Index top : {1, 7, 100, 1'000'000}) {
            verifyMatches(input, {.selection = {.top = top}});
            verifyMatches(input, {.selection = {.top = top}, .polarity = Polarity::Positive, .separation = 5000});
            verifyMatches(input, {.selection = {.threshold = {Threshold::Kind::Absolute, 0.3}, .top = top}});
            verifyMatches(
                input, {.surface = {.score = Score::Dot}, .selection = {.top = top}, .polarity = Polarity::Negative});
        }
    }

    void selectsTopNWhenEstimateIsWrong() {
        const TestInput input = makeInput(16, 3'000'000, {20});
        verifyMatches(input, {.selection = {.top = 10}});
        verifyMatches(input, {.selection = {.top = 10}, .separation = 250'000});
    }

    void topNIgnoresExcludedMatches() {
        const TestInput input = makeInput(4, 60'000, {80, 80});
        verifyMatches(input, {.surface = {.excludedByKernel = {{1, {{0, 55'000}}}}}, .selection = {.top = 3}});
    }

    void dotScoreDefaultsToTop100() {
        const TestInput input = makeInput(5, 30'000, {50});
        const ScanResult result = scan(input.signal, input.kernels, {.surface = {.score = Score::Dot}}, job());
        QCOMPARE(result.kernels[0].matchCount, 100);
        QVERIFY(!result.kernels[0].threshold);
    }

    void computesMadThresholds() {
        for (const Index length : {3000, 200'000}) {
            const TestInput input = makeInput(6, length, {12, 300});
            for (const Score score : {Score::Pearson, Score::Dot}) {
                const ScanOptions options{.surface = {.score = score},
                                          .selection = {.threshold = {Threshold::Kind::Mad, 3}}};
                const ScanResult result = scan(input.signal, input.kernels, options, job());
                for (Index kernel = 0; kernel < 2; ++kernel) {
                    const std::vector<double> scores = computeKernelScores(input, options.surface, kernel);
                    const double mad = reference::mad(scores);
                    LAGLENS_COMPARE_NEAR(result.kernels[kernel].medianMad->median, reference::median(scores),
                                         1e-3 * mad);
                    LAGLENS_COMPARE_NEAR(*result.kernels[kernel].threshold, 3 * mad, 3e-3 * mad);
                }
                verifyMatches(input, options);
            }
        }
    }

    void computesMadWhenEstimateIsWrong() {
        Random random(7);
        std::vector<double> values = random.makeNoise(400'000);
        // Whichever blocks the estimate samples, for some `period` they contain only tone or only noise.
        for (const Index period : {20'000, 31'000, 45'000}) {
            for (Index i = 0; i < std::ssize(values); ++i) {
                if (i % period < period / 4) values[i] = std::sin(0.3 * i);
            }
            const TestInput input{Trace::of("signal", Samples::copyLossless(values)),
                                  {Kernel::of("tone", Samples::copyLossless(std::span(values).first(300)))}};
            const double mad = reference::mad(computeKernelScores(input, {}, 0));
            LAGLENS_COMPARE_NEAR(
                scan(input.signal, input.kernels, {.selection = {.threshold = {Threshold::Kind::Mad, 9}}}, job())
                    .kernels[0]
                    .medianMad->mad,
                mad, 1e-3 * mad);
        }
    }

    void computesMadInMovingWindows() {
        Random random(17);
        std::vector<double> values = random.makeNoise(90'000);
        // The middle third has the kernel's spectrum, so its noise scores are much higher.
        for (Index i = 30'000; i < 60'000; ++i) values[i] = values[i] / 3 + 0.95 * values[i - 1];
        const TestInput input{Trace::of("signal", Samples(values)),
                              {Kernel::of("k", Samples::copyLossless(std::span(values).subspan(40'000, 301)))}};
        ScanOptions options{.selection = {.threshold = {Threshold::Kind::Mad, 4}}, .madWindow = 29'000};
        ScanResult result = scan(input.signal, input.kernels, options, job());
        const auto& windows = result.kernels[0].movingThreshold;
        QCOMPARE(windows.size(), 3U);
        std::vector<double> relativeScores = computeKernelScores(input, {}, 0);
        for (Index window = 0; window < 3; ++window) {
            const auto windowScores = std::span(relativeScores).subspan(29'900 * window, 29'900);
            QCOMPARE(windows[window].first, 29'900 * window);
            LAGLENS_COMPARE_NEAR(windows[window].second / (4 * reference::mad(windowScores)), 1, 1e-3);
            for (double& score : windowScores) score /= windows[window].second;
        }
        QCOMPARE(getMatchPositions(result.kernels[0]), reference::findPeaks(relativeScores, Polarity::Both, 1, 301));
        options.selection.threshold.value = 5;
        QVERIFY(!reselect(result, options));
        result = scan(input.signal, input.kernels,
                      {.selection = {.top = 10}, .madWindow = 29'000, .overviewColumns = 100}, job());
        QVERIFY(!reselect(result, options));
    }

    void mostlySilentSignalHasNoFalseMatches() {
        Random random(9);
        std::vector<double> values = random.makeNoise(20'000);
        values.resize(100'000);
        const Trace signal = Trace::of("signal", Samples::copyLossless(values));
        const Dictionary kernels{Kernel::of("k", signal.samplesIn({700, 900})),
                                 Kernel::of("flat", signal.samplesIn({50'000, 50'200}))};
        const ScanResult result = scan(signal, kernels, {}, job());
        QCOMPARE(getMatchPositions(result.kernels[0]), std::vector<Index>{700});
        QCOMPARE(result.kernels[1].matchCount, 0);
        const ScanOptions dotOptions{.surface = {.score = Score::Dot}, .overviewColumns = 100};
        QCOMPARE(scan(signal, kernels, dotOptions, job()).kernels[0].medianMad->mad, 0.0);
    }

    void silenceLowersOnlyExplicitMadThreshold() {
        Random random(10);
        const std::vector<double> noise = random.makeNoise(20'001);
        const Dictionary kernels{Kernel::of("k", Samples::copyLossless(random.makeNoise(400)))};
        // 10,200 samples make exactly half of the scores 0.
        for (const Index silentCount : {2000, 8000, 10'199, 10'200, 10'201, 17'000}) {
            std::vector<double> values = noise;
            std::fill_n(values.begin(), silentCount, 0);
            const TestInput input{Trace::of("signal", Samples::copyLossless(values)), kernels};
            std::vector<double> scores = computeKernelScores(input, {}, 0);
            std::erase_if(scores, [](double score) { return std::isnan(score); });
            ScanOptions options{.overviewColumns = 100};
            const ScanResult result = scan(input.signal, kernels, options, job());
            QCOMPARE(result.kernels[0].matchCount, 0);

            options.selection.threshold = {Threshold::Kind::Mad, 9};
            const double madWithZeros = reference::mad(scores);
            LAGLENS_COMPARE_NEAR(scan(input.signal, kernels, options, job()).kernels[0].medianMad->mad, madWithZeros,
                                 2e-3 * madWithZeros + 1e-9);
            QVERIFY(result.kernels[0].threshold >= std::tanh(6 / std::sqrt(400.0)));
        }
    }

    void findsMatchOnceAtEveryBlockOffset() {
        Random random(10);
        const std::vector<double> kernel = random.makeNoise(40);
        std::vector<double> values = random.makeNoise(41 * 9000 - 1, 0.01);
        std::vector<Index> expectedPositions;
        for (Index position = 0; position + 40 <= std::ssize(values); position += 41) {
            expectedPositions.push_back(position);
            for (Index i = 0; i < 40; ++i) values[position + i] += kernel[i];
        }
        const ScanResult result =
            scan(Trace::of("signal", Samples::copyLossless(values)), {Kernel::of("k", Samples(kernel))},
                 {.selection = makeAbsoluteSelection(0.9), .separation = 0}, job());
        std::vector<Index> positions = getMatchPositions(result.kernels[0]);
        std::sort(positions.begin(), positions.end());
        QCOMPARE(positions, expectedPositions);
    }

    void handlesMillionsOfCandidates() {
        Random random(11);
        TestInput input{Trace::of("signal", Samples(random.makeNoise<float>(1'000'000)))};
        for (int i = 0; i < 16; ++i) input.kernels.push_back(Kernel::of("k", Samples(random.makeNoise<float>(64))));
        const ScanResult result = scan(input.signal, input.kernels, {.selection = makeAbsoluteSelection(1e-3)}, job());
        QCOMPARE(getMatchPositions(result.kernels[5]),
                 reference::findPeaks(computeKernelScores(input, {}, 5), Polarity::Both, 1e-3, 64));
    }

    void handlesManyCandidatesAroundSpike() {
        verifyMatches(makeInput(12, 1'000'000, std::vector<Index>(24, 32)), {.selection = makeAbsoluteSelection(0.3)});
    }

    void refinesPeakToSubsampleOffset() {
        const auto makePulse = [](Index length, double centre) {
            std::vector<double> values(length);
            for (Index i = 0; i < length; ++i) values[i] = -std::exp(-std::pow((i - centre) / 12, 2));
            return Samples(values);
        };
        const Trace signal = Trace::of("signal", makePulse(400, 200.3));
        const Dictionary kernels{Kernel::of("k", makePulse(101, 50))};
        const Peak peak = scan(signal, kernels, {.selection = {.top = 1}}, job()).kernels[0].peaks[0];
        QCOMPARE(peak.position, 150);
        LAGLENS_COMPARE_NEAR(peak.offset, 0.3, 2e-3);
        const ScanOptions unrefined{.selection = {.top = 1}, .refine = Refine::None};
        QCOMPARE(scan(signal, kernels, unrefined, job()).kernels[0].peaks[0].offset, 0.0F);
    }

    void reselectionMatchesNewScan() {
        const TestInput input = makeInput(12, 200'000, {300, 300});
        ScanOptions options{.selection = makeAbsoluteSelection(0.8), .overviewColumns = 500};
        ScanResult result = scan(input.signal, input.kernels, options, job());
        options.selection = makeAbsoluteSelection(0.3);
        options.selection.thresholdByKernel[1] = {Threshold::Kind::Mad, 8};
        QVERIFY(reselect(result, options));
        const ScanResult expected = scan(input.signal, input.kernels, {.selection = options.selection}, job());
        for (const Index kernel : {0, 1}) {
            QCOMPARE(getMatchPositions(result.kernels[kernel]), getMatchPositions(expected.kernels[kernel]));
        }
        options.selection = makeAbsoluteSelection(0.01);
        QVERIFY(!reselect(result, options));
        QCOMPARE(*result.kernels[0].threshold, 0.3);
    }

    void warnsAboutKernelWithoutScores() {
        const TestInput input = makeInput(13, 3000, {50});
        std::string warnings;
        Job warningJob = job();
        warningJob.warn = [&](const std::string& warning) { warnings += warning; };
        const ScanResult result = scan(input.signal, input.kernels, {.surface = {.range = {0, 49}}}, warningJob);
        QCOMPARE(result.kernels[0].matchCount, 0);
        QVERIFY(warnings.contains("k0 (50 samples) has no scores"));
        const Trace missing = Trace::of("missing", Samples(std::vector<float>(500, NAN)));
        const KernelScan emptyScan = scan(missing, input.kernels, {}, job()).kernels[0];
        QVERIFY(emptyScan.matchCount == 0 && !emptyScan.medianMad && !emptyScan.threshold);
    }

    void rejectsInvalidKernelsByName() {
        const Trace signal = Trace::of("signal", Samples(std::vector<float>{1, 2, 4, 3}), 48'000);
        const auto getScanError = [&](const Kernel& kernel) {
            return captureError([&] { scan(signal, {kernel}, {}, job()); });
        };
        const Samples waveform = signal.samplesIn({0, 2});
        QCOMPARE(getScanError(Kernel::of("a", waveform, 44'100)),
                 "kernel a is sampled at 44100 Hz, but signal at 48000 Hz");
        QVERIFY(getScanError({"b", {}, {{"x", waveform}, {"y", waveform}}}).startsWith("kernel b has 2 channels"));
        QCOMPARE(getScanError(Kernel::of("c", {})), "kernel c has no samples");
        QVERIFY(getScanError(Kernel::of("d", signal.samplesIn({2, 6}))).startsWith("kernel d has missing samples"));
    }

    void rejectsDotScoresThatOverflowFloat32() {
        Random random(14);
        const Trace signal = Trace::of("signal", Samples(random.makeNoise<float>(3000, 1e24)));
        const Dictionary kernels{Kernel::of("k", signal.samplesIn({0, 50}))};
        QVERIFY(
            captureError([&] { scan(signal, kernels, {.surface = {.score = Score::Dot}}, job()); }).contains("32-bit"));
    }

    void checkpointCanCancelOrRunNestedScan() {
        const TestInput input = makeInput(15, 30'000, {20, 400});
        const ScanResult expected = scan(input.signal, input.kernels, {}, job());
        Job interruptedJob = job();
        double progress = 0;
        interruptedJob.checkpoint = [&](double fraction) {
            QVERIFY(fraction >= progress - 1e-12 && fraction <= 1 + 1e-12);
            progress = fraction;
            computeScanBins(input.signal, input.kernels, {}, {0, 1}, {0, 500}, 1, job());
        };
        QCOMPARE(getMatchPositions(scan(input.signal, input.kernels, {}, interruptedJob).kernels[1]),
                 getMatchPositions(expected.kernels[1]));
        interruptedJob.checkpoint = [](double) { throw Cancelled(); };
        QVERIFY_THROWS_EXCEPTION(Cancelled, scan(input.signal, input.kernels, {}, interruptedJob));
    }
};

LAGLENS_TEST(ScanPeaksTest)

}  // namespace laglens::test

#include "scan_peaks_test.moc"
