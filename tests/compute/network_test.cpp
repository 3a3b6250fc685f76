#include "compute/correlation/banks/network_match.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

class NetworkTest : public BackendFixture {
    Q_OBJECT

    static constexpr double kRate = 50;

    static std::vector<Trace> makeNoiseTraces(Random& random, Index count, Index length) {
        std::vector<Trace> traces;
        while (std::ssize(traces) < count) {
            traces.push_back(
                Trace::of(std::to_string(traces.size()), Samples::copyLossless(random.makeNoise(length)), kRate));
        }
        return traces;
    }

    static void cutGap(Trace& trace, Range gap) {
        trace.segments = {{0, trace.samplesIn({0, gap.begin})}, {gap.end, trace.samplesIn({gap.end, trace.length()})}};
    }

    /// Channel c starts at sample `position` + c * `moveout` of trace c.
    static Kernel extractTemplate(const std::vector<Trace>& traces, Index position, Index moveout, Index length) {
        Kernel kernel{"template", kRate};
        for (const Trace& trace : traces) {
            const Index shift = moveout * std::ssize(kernel.channels);
            kernel.channels.push_back(
                {trace.name, trace.samplesIn({position + shift, position + shift + length}), shift / kRate});
        }
        return kernel;
    }

    static double computeExpectedScore(const std::vector<Trace>& traces, const Kernel& kernel,
                                       const SurfaceOptions& options, Index position) {
        double minOffset = INFINITY;
        for (const KernelChannel& channel : kernel.channels) minOffset = std::min(minOffset, channel.offset);
        double sum = 0;
        double weightSum = 0;
        Index scoredCount = 0;
        Index presentCount = 0;
        for (const KernelChannel& channel : kernel.channels) {
            const Index begin = position + std::llround((channel.offset - minOffset) * kRate);
            if (channel.trace == "absent") continue;
            ++presentCount;
            double maxScore = NAN;
            for (Index shiftedBegin = begin - options.maxChannelShift; shiftedBegin <= begin + options.maxChannelShift;
                 ++shiftedBegin) {
                const Samples window =
                    traces[std::stoi(channel.trace)].samplesIn({shiftedBegin, shiftedBegin + channel.waveform.size()});
                maxScore = std::fmax(maxScore, reference::pearson(window.toDoubles(), channel.waveform.toDoubles()));
            }
            if (std::isnan(maxScore)) continue;
            sum += channel.weight * maxScore;
            weightSum += channel.weight;
            ++scoredCount;
        }
        return scoredCount > 0 && scoredCount >= std::min(options.minChannelCount.value_or((presentCount + 1) / 2),
                                                          std::ssize(kernel.channels))
                   ? sum / weightSum
                   : NAN;
    }

private slots:
    void scoreIsWeightedMeanOfScoredChannels() {
        for (unsigned seed = 0; seed < 6; ++seed) {
            Random random(seed);
            const Index length = random.nextInt(20'000, 70'000);
            const Index maxLength = Index{20} << (seed == 5 ? 9 : seed);
            std::vector<Trace> traces = makeNoiseTraces(random, 4, length);
            cutGap(traces[1], {3000, 3000 + random.nextInt(1, 9000)});
            cutGap(traces[2], {2500, 4000});
            std::vector<double> edgeCaseValues = random.makeNoise(length);
            std::fill_n(&edgeCaseValues[9000], 3000, 1);
            edgeCaseValues[3500] = NAN;
            edgeCaseValues[15'000] = 1e8;
            traces[3] = Trace::of("3", Samples(edgeCaseValues), kRate);
            Dictionary kernels(3, {"k", kRate});
            for (Kernel& kernel : kernels) {
                for (const char* name : {"2", "0", "absent", "3", "1", "1"}) {
                    if (random.nextInt(0, 4) == 0) continue;
                    kernel.channels.push_back({name,
                                               Samples(random.makeNoise(random.nextInt(maxLength / 2, maxLength))),
                                               random.nextInt(0, 200 * seed) / kRate, 0.5 * random.nextInt(1, 4)});
                }
            }
            SurfaceOptions options{.maxChannelShift = seed % 3};
            if (seed % 2 == 1) options.minChannelCount = seed;
            const auto scores =
                computeScanScores(Signal::fromNetwork(traces), kernels, options, {0, 3}, {0, length}, job());
            for (Index cell = 0; cell < 3 * length; cell += 1 + maxLength / 4) {
                LAGLENS_COMPARE_NEAR(
                    scores[cell], computeExpectedScore(traces, kernels[cell / length], options, cell % length), 1e-4);
            }
        }
    }

    /// The pruning pass must keep every match that the full scores contain, whichever channels are missing.
    void pruningPreservesMatches() {
        for (unsigned seed = 0; seed < 6; ++seed) {
            Random random(seed);
            const Index length = 150'000 + 20'000 * seed;
            std::vector<Trace> traces = makeNoiseTraces(random, 5 + 3 * seed, length);
            Dictionary kernels;
            for (Index kernel = 0; kernel < 3 + 2 * seed; ++kernel) {
                const Index kernelLength = seed == 5 ? 5000 : random.nextInt(seed % 2 == 0 ? 300 : 200, 300);
                kernels.push_back(extractTemplate(traces, random.nextInt(0, length - 9000),
                                                  random.nextInt(0, 60 * seed), kernelLength));
                for (KernelChannel& channel : kernels.back().channels) {
                    std::vector<double> values = random.makeNoise(kernelLength);
                    for (Index i = 0; i < kernelLength; ++i) values[i] += channel.waveform[i];
                    channel.waveform = Samples(values);
                    channel.weight = random.nextInt(1, 3);
                }
                if (kernel % 3 == 2) kernels.back().channels.erase(kernels.back().channels.begin() + kernel % 5);
            }
            cutGap(traces[1], {length / 4, length / 2});
            std::vector<double> edgeCaseValues = traces[3].samplesIn({0, length}).toDoubles();
            for (Index position = 1000; position < length; position += 9000)
                edgeCaseValues[position] = position % 7 == 0 ? NAN : 1e6;
            traces[3] = Trace::of("3", Samples(edgeCaseValues), kRate);
            traces[4].constantRanges = {{length / 2, length}};
            const Signal signal = Signal::fromNetwork(traces);
            ScanOptions options{.surface = {.maxChannelShift = seed % 3}, .polarity = Polarity::Positive};
            const Range kernelRange{0, std::ssize(kernels)};
            const auto scores = computeScanScores(signal, kernels, options.surface, kernelRange, {0, length}, job());
            const ScanResult topResult =
                scan(signal, kernels, {options.surface, {.top = 1}, Polarity::Positive}, job());
            for (Index kernel = 0; kernel < kernelRange.end; ++kernel) {
                const double statistic = topResult.kernels[kernel].peaks.front().statistic;
                options.selection.thresholdByKernel[kernel] = {Threshold::Kind::Absolute, statistic - 1e-4};
            }
            const ScanResult result = scan(signal, kernels, options, job());
            for (Index kernel = 0; kernel < kernelRange.end; ++kernel) {
                QCOMPARE(result.kernels[kernel].matchCount, 1);
                const Peak& peak = result.kernels[kernel].peaks.front();
                QCOMPARE(peak.position, topResult.kernels[kernel].peaks.front().position);
                LAGLENS_COMPARE_NEAR(peak.score, scores[kernel * length + peak.position], 1e-4);
            }
        }
    }

    void matchesReferenceAcrossBlockBoundaries() {
        Random random(1);
        const std::vector<Trace> traces = makeNoiseTraces(random, 2, 40'000);
        const Dictionary kernels{extractTemplate(traces, 100, 33, 12)};
        const auto scores =
            computeScanScores(Signal::fromNetwork(traces), kernels, {.maxChannelShift = 1}, {0, 1}, {0, 40'000}, job());
        for (Index position = 0; position < 40'000; ++position)
            LAGLENS_COMPARE_NEAR(scores[position],
                                 computeExpectedScore(traces, kernels[0], {.maxChannelShift = 1}, position), 1e-4);
    }

    void selfMatchesWithSubsampleStartOffsets() {
        using namespace std::chrono_literals;
        Random random(2);
        std::vector<Trace> traces = makeNoiseTraces(random, 4, 3000);
        const std::chrono::nanoseconds starts[] = {10ms, 0ms, 2s + 19ms, 40ms - 2us};
        Kernel kernel{"template", kRate};
        for (Index c = 0; c < 4; ++c) {
            traces[c].start = UtcTime(starts[c]);
            const Index first = 1000 + 7 * c;
            kernel.channels.push_back(
                {traces[c].name, traces[c].samplesIn({first, first + 100}), starts[c].count() * 1e-9 + first / kRate});
        }
        const Signal signal = Signal::fromNetwork(traces);
        const ScanResult result =
            scan(signal, {kernel}, {.polarity = Polarity::Positive, .overviewColumns = 50}, job());
        QCOMPARE(result.kernels[0].matchCount, 1);
        const Peak& peak = result.kernels[0].peaks[0];
        QCOMPARE(peak.score, 1.0F);
        QCOMPARE(signal.utcAt(kernel, peak.position), UtcTime(20s + 10ms));
        const NetworkMatch match = describeMatch(signal, kernel, {}, peak.position);
        QCOMPARE(match.channelCount, 4);
        LAGLENS_COMPARE_NEAR(match.channels[2].score, 1, 1e-12);
        LAGLENS_COMPARE_NEAR(match.amplitudeRatio, 1, 1e-12);
    }

    void updatesShiftsAfterRestarts() {
        Random random(6);
        std::vector<Trace> traces = makeNoiseTraces(random, 5, 30'000);
        for (Trace& trace : traces) {
            const Samples allSamples = loadSamples(std::exchange(trace.segments, {}).front().samples);
            for (Index begin = 0, end = 0; begin < allSamples.size(); begin = end + random.nextInt(0, 1) * 300) {
                end = begin + random.nextInt(2000, 9000);
                trace.segments.push_back({begin, allSamples.slice({begin, end})});
                trace.setSkewFrom(begin, random.nextInt(-49, 49) / 100.0);
                trace.setSkewFrom(begin + 1000, random.nextInt(-99, 99) / 100.0);
            }
        }
        Dictionary kernels{extractTemplate(traces, 100, 70, 100), extractTemplate(traces, 500, 9, 60)};
        for (Kernel& kernel : kernels) {
            for (KernelChannel& channel : kernel.channels) channel.offset += random.nextInt(0, 99) / 100.0 / kRate;
        }
        const Signal signal = Signal::fromNetwork(traces);
        QVERIFY(signal.findShiftChanges(kernels[0]).size() > 5);
        const SurfaceOptions options{.minChannelCount = 1};
        const auto scores = computeScanScores(signal, kernels, options, {0, 2}, {0, 29'000}, job());
        for (Index cell = 0; cell < std::ssize(scores); cell += 7) {
            const NetworkMatch match = describeMatch(signal, kernels[cell / 29'000], options, cell % 29'000);
            double sum = 0;
            double weightSum = 0;
            for (std::size_t c = 0; c < match.channels.size(); ++c) {
                if (std::isnan(match.channels[c].score)) continue;
                sum += kernels[cell / 29'000].channels[c].weight * match.channels[c].score;
                weightSum += kernels[cell / 29'000].channels[c].weight;
            }
            LAGLENS_COMPARE_NEAR(scores[cell], sum / weightSum, 1e-4);
        }

        // Each template matches at its source position, including with the pruning pass.
        Dictionary templates;
        std::vector<Index> expectedPositions;
        for (Index position = 1000; position < 29'000; position += 2000) {
            const auto isContiguous = [&](const Trace& trace) {
                return trace.findSegmentContaining({position, position + 200}) != nullptr &&
                       trace.splitAtSkewChanges({position, position + 200}).size() == 1;
            };
            if (!std::ranges::all_of(traces, isContiguous)) continue;
            expectedPositions.push_back(position);
            Kernel& kernel = templates.emplace_back(extractTemplate(traces, position, 20, 100));
            for (std::size_t c = 0; c < traces.size(); ++c)
                kernel.channels[c].offset += traces[c].skewAt(position) / kRate;
        }
        QVERIFY(expectedPositions.size() > 5);
        const ScanResult actual =
            scan(signal, templates, {.selection = {{Threshold::Kind::Absolute, 0.99}}, .polarity = Polarity::Positive},
                 job());
        for (std::size_t index = 0; index < expectedPositions.size(); ++index) {
            QCOMPARE(actual.kernels[index].matchCount, 1);
            QCOMPARE(actual.kernels[index].peaks[0].position, expectedPositions[index]);
        }
    }

    void missingChannelsCauseNoFalseDetections() {
        Random random(3);
        std::vector<Trace> traces = makeNoiseTraces(random, 9, 100'000);
        const Dictionary kernels{extractTemplate(traces, 80'000, 5, 100)};
        for (Index c = 1; c < 9; ++c) cutGap(traces[c], {70'000, 95'000});
        const Signal signal = Signal::fromNetwork(traces);
        for (const Selection& selection :
             {Selection(), Selection{{Threshold::Kind::Absolute, 0.2}}, Selection{.top = 1}}) {
            const ScanOptions options{
                .surface = {.minChannelCount = 1}, .selection = selection, .polarity = Polarity::Positive};
            const KernelScan actual = scan(signal, kernels, options, job()).kernels[0];
            QCOMPARE(actual.matchCount, 1);
            QCOMPARE(actual.peaks[0].position, 80'000);
        }
        QCOMPARE(describeMatch(signal, kernels[0], {}, 80'000).channelCount, 1);
        QCOMPARE(scan(signal, kernels, {}, job()).kernels[0].matchCount, 0);
    }

    void channelShiftToleranceFindsOnlyTrueMatch() {
        Random random(4);
        const std::vector<Trace> traces = makeNoiseTraces(random, 12, 30'000);
        Kernel kernel = extractTemplate(traces, 5000, 3, 100);
        for (Index c = 1; c < 12; ++c) kernel.channels[c].offset += (c % 3 - 1) / kRate;
        const Signal signal = Signal::fromNetwork(traces);
        const ScanOptions options{.surface = {.maxChannelShift = 1}, .polarity = Polarity::Positive};
        const KernelScan actual = scan(signal, {kernel}, options, job()).kernels[0];
        QVERIFY(actual.matchCount == 1 && actual.peaks[0].score == 1);
        QCOMPARE(describeMatch(signal, kernel, options.surface, 5000).channels[2].position, 5006);
    }

    void handlesExclusionsAndConstantChannels() {
        Random random(5);
        std::vector<Trace> traces = makeNoiseTraces(random, 2, 3000);
        const Dictionary kernels{extractTemplate(traces, 500, 50, 100), extractTemplate(traces, 2000, 50, 100)};
        traces[1].constantRanges = {{1900, 2300}};
        const SurfaceOptions options{.excluded = {{1000, 1001}}, .excludedByKernel = {{0, {{500, 650}}}}};
        const auto scores = computeScanScores(Signal::fromNetwork(traces), kernels, options, {0, 2}, {0, 3000}, job());
        for (Index position = 0; position < 2800; ++position)
            QCOMPARE(std::isnan(scores[position]),
                     (position > 350 && position < 650) || (position > 850 && position <= 1000));
        LAGLENS_COMPARE_NEAR(scores[3000 + 2000], 0.5, 1e-4);
    }

    void rejectsInvalidInput() {
        Random random(6);
        std::vector<Trace> traces = makeNoiseTraces(random, 2, 1000);
        Kernel kernel = extractTemplate(traces, 0, 1, 10);
        QVERIFY(captureError([&] {
                    scan(Signal::fromNetwork(traces), {kernel}, {.surface = {Score::Dot}}, job());
                }).contains("Pearson"));
        kernel.channels[1].weight = -1;
        QVERIFY(captureError([&] { scan(Signal::fromNetwork(traces), {kernel}, {}, job()); }).contains("weight"));
        traces[1].rate = 100;
        QVERIFY(captureError([&] { Signal::fromNetwork(traces); }).contains("different sample rates"));
    }
};

LAGLENS_TEST(NetworkTest)

}  // namespace laglens::test

#include "network_test.moc"
