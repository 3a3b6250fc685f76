#include "compute/analyses/scan/scan.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

class SpectrogramTest : public BackendFixture {
    Q_OBJECT

    static Kernel makeTemplate(const Samples& waveform, Range rows, Index window) {
        Kernel kernel = Kernel::of("box", waveform);
        kernel.band = {static_cast<double>(rows.begin) / window, (rows.end - 1.0) / window};
        return kernel;
    }

    void verifyScores(const Trace& trace, const Spectrogram& shape,
                      const std::vector<std::pair<Samples, Range>>& templates) {
        const Signal signal = Signal::fromSpectrogram(trace, shape);
        const bool isDecibel = shape.scale == Spectrogram::Scale::Decibel;
        const auto frames = reference::computeSpectrogram(trace.samplesIn({0, trace.length()}).toDoubles(),
                                                          shape.window, shape.hop, isDecibel);
        QCOMPARE(signal.length(), std::ssize(frames));
        Dictionary kernels;
        for (const auto& [waveform, rows] : templates) kernels.push_back(makeTemplate(waveform, rows, shape.window));
        const auto scores =
            computeScanScores(signal, kernels, {}, {0, std::ssize(templates)}, {0, signal.length()}, job());
        const float* score = scores.data();
        for (const auto& [waveform, rows] : templates) {
            const auto templateFrames =
                reference::computeSpectrogram(waveform.toDoubles(), shape.window, shape.hop, isDecibel);
            const std::vector<double> templateCells =
                reference::flattenRegion(templateFrames, {0, std::ssize(templateFrames)}, rows);
            for (Index position = 0; position < signal.length(); ++position) {
                const Range frameRange{position, position + std::ssize(templateFrames)};
                LAGLENS_COMPARE_NEAR(
                    *score++,
                    frameRange.end > signal.length()
                        ? NAN
                        : reference::pearson(reference::flattenRegion(frames, frameRange, rows), templateCells),
                    1e-4);
            }
        }
    }

private slots:
    void matchesReferenceForAnyBandAndLength() {
        Random random(1);
        for (const Index window : {256, 512, 1024, 2048, 4096}) {
            const Spectrogram shape{window, random.nextInt(20, 200), static_cast<Spectrogram::Scale>(window / 512 % 2)};
            std::vector<std::pair<Samples, Range>> templates{{Samples(random.makeNoise(window)), {0, window / 2 + 1}}};
            for (Index i = 0; i < (window == 256 ? 40 : 3); ++i) {
                const Index first = random.nextInt(0, window / 2 - 20);
                templates.emplace_back(Samples(random.makeNoise(window + random.nextInt(0, 40 * shape.hop))),
                                       Range{first, first + random.nextInt(2, 21)});
            }
            verifyScores(Trace::of("signal", Samples::copyLossless(random.makeNoise(window + 600 * shape.hop))), shape,
                         templates);
        }
    }

    void handlesBurstsSilenceOffsetsAndGaps() {
        Random random(2);
        std::vector<double> values = random.makeNoise(200'000);
        for (Index i = 30'000; i < 33'000; ++i) values[i] *= 1e6;
        std::fill_n(&values[60'032], 20'000, 0);
        for (Index i = 120'000; i < 200'000; ++i) values[i] += 0x1p33;
        values[100'000] = NAN;
        const Samples allSamples(values);
        const Trace trace{
            .name = "signal",
            .segments = {{0, allSamples.slice({0, 119'000})}, {120'077, allSamples.slice({120'077, 200'000})}}};
        const std::vector<std::pair<Samples, Range>> templates{{Samples(random.makeNoise(3000)), {5, 20}},
                                                               {Samples(random.makeNoise(12'000)), {10, 14}}};
        verifyScores(trace, {256, 128}, templates);
        verifyScores(trace, {256, 128, Spectrogram::Scale::Decibel}, templates);
        for (double& value : values) value *= 1e-20;
        verifyScores(Trace::of("signal", Samples(values).slice({0, 20'000})), {256, 128},
                     {{Samples(random.makeNoise(900, 1e20)), {0, 9}}});
    }

    void findsChirpDespitePhaseModulation() {
        Random random(3);
        const auto addChirp = [](std::vector<double>& values, Index position, double modulationDepth) {
            for (Index i = 0; i < 6000; ++i)
                values[position + i] += 3 * std::sin(0.3 * i + 4e-5 * i * i + modulationDepth * std::sin(i / 500.0));
        };
        std::vector<double> values = random.makeNoise(400'000);
        addChirp(values, 256 * 100, 3);
        addChirp(values, 256 * 1200, -3);
        // The template has 1024 zero samples on either side.
        std::vector<double> chirp(8048);
        addChirp(chirp, 1024, 0);
        for (const auto scale : {Spectrogram::Scale::Linear, Spectrogram::Scale::Decibel}) {
            const Signal signal =
                Signal::fromSpectrogram(Trace::of("signal", Samples::copyLossless(values), 8000), {512, 256, scale});
            const Dictionary kernels{makeTemplate(Samples(chirp), {20 * 8000, 70 * 8000}, 512)};
            ScanOptions options{.selection = {.top = 2}, .polarity = Polarity::Positive};
            const KernelScan topTwo = scan(signal, kernels, options, job()).kernels[0];
            QCOMPARE(topTwo.peaks[0].position + topTwo.peaks[1].position, 96 + 1196);
            options = {.surface = {.excluded = {{256 * 100, 256 * 100 + 1}}},
                       .polarity = Polarity::Positive,
                       .overviewColumns = 100};
            const KernelScan withExclusion = scan(signal, kernels, options, job()).kernels[0];
            QVERIFY(withExclusion.matchCount > 0);
            QCOMPARE(signal.secondsAt(kernels[0], withExclusion.peaks[0].position), 1196 * 256 / 8000.0);
        }
    }

    void rejectsInvalidInput() {
        const Trace trace = Trace::of("signal", Samples(std::vector<float>(5000)), 8000);
        const auto getScanError = [&](const Kernel& kernel) {
            return captureError([&] { scan(Signal::fromSpectrogram(trace, {}), {kernel}, {}, job()); });
        };
        Kernel kernel = Kernel::of("k", trace.samplesIn({0, 511}));
        QVERIFY(getScanError(kernel).contains("shorter than the spectrogram's window"));
        kernel = Kernel::of("k", trace.samplesIn({0, 512}));
        kernel.band = {5000, 6000};
        QVERIFY(getScanError(kernel).contains("15.625 Hz apart"));
        QVERIFY(captureError([&] { Signal::fromSpectrogram(trace, {.window = 500}); }).contains("256, 512"));
    }
};

LAGLENS_TEST(SpectrogramTest)

}  // namespace laglens::test

#include "spectrogram_test.moc"
