// The analyses use only the widest SIMD target, so this compares every target that the CPU supports with direct sums.
#include "compute/backend/channel_sums.h"
#include "compute/dsp/vector_math/correlator.h"
#include "tests/reference/random.h"
#include "tests/support/test.h"

namespace laglens::test {
namespace {

/// The spectra of noise, and their correlation, whose values have a standard deviation of about 0.5.
struct NoiseCorrelation {
    NoiseCorrelation(int size, const SimdKernels& simd)
        : correlator(size, simd), values(correlator), spectra(correlator, 2) {
        reference::Random random(size);
        for (const int index : {0, 1}) {
            for (const int component : {0, 1})
                std::ranges::copy(random.makeNoise<float>(size, index == 0 ? 1 : 0.5 * std::pow(size, -1.5)),
                                  values.getComponent(component));
            correlator.computeSpectrum(values, size, index * size, spectra[index]);
        }
        correlator.correlate(spectra[0], spectra[1], values);
        for (const int component : {0, 1})
            expected[component].assign(values.getComponent(component), values.getComponent(component) + size);
    }

    Correlator correlator;
    Correlator::Buffer values;
    Correlator::Spectra spectra;
    std::vector<float> expected[2];
};

constexpr int kPartialFftSizes[]{32, 64, 96, 256, 512, 640, 2048, 4096, 16'384, 131'072};

/// Returns the maximum error of a unit-norm correlation, in units of 2^-24. The signal contains both kernels, so that
/// its scores are large.
double measureCorrelatorError(int size, const SimdKernels& simd) {
    reference::Random random(size);
    const int length = size / 3 + 1;
    const std::vector<float> kernels[]{random.makeNoise<float>(length), random.makeNoise<float>(length - 1)};
    std::vector<float> signal = random.makeNoise<float>(size, 0.1);
    std::ranges::copy(kernels[0], signal.begin() + 1);
    std::ranges::copy(kernels[1], signal.begin() + size / 2);
    const Correlator correlator(size, simd);
    const Correlator::Buffer values(correlator);
    const Correlator::Spectra spectra(correlator, 2);
    std::ranges::copy(signal, values.getComponent(0));
    correlator.computeSpectrum(values, size, 0, spectra[0]);
    for (const int component : {0, 1}) std::ranges::copy(kernels[component], values.getComponent(component));
    correlator.computeSpectrum(values, length, length - 1, spectra[1]);
    correlator.correlate(spectra[0], spectra[1], values);
    std::vector<Index> positions{0, 1, size / 2, size - 1};
    while (positions.size() < 40) positions.push_back(random.nextInt(0, size - 1));
    double maxError = 0;
    for (const Index position : positions) {
        for (const int component : {0, 1}) {
            double exact = 0;
            for (Index i = position; const double value : kernels[component]) exact += value * signal[i++ % size];
            const double error = std::abs(exact - 1.0 * values.getComponent(component)[position] / size);
            maxError = error <= maxError ? maxError : error;
        }
    }
    return maxError * 0x1p24 / (length * std::sqrt(2));
}

TopTwoIndices findExpectedTopTwo(const float* rectifiedScores, int count) {
    std::vector<int> peaks;
    for (int position = 0; position < count; ++position) {
        if (!std::isnan(rectifiedScores[position]) &&
            isLocalMaximum(rectifiedScores[position - 1], rectifiedScores[position], rectifiedScores[position + 1]))
            peaks.push_back(position);
    }
    std::ranges::stable_sort(peaks, [&](int a, int b) { return rectifiedScores[a] > rectifiedScores[b]; });
    peaks.insert(peaks.end(), 2, -1);
    return {peaks[0], peaks[1]};
}

/// `kind` selects noise (0), few distinct values (1), a broad noisy peak (2), a ramp (3), or mostly NaN (4).
std::vector<float> makeScores(int kind, int count) {
    std::vector<float> scores = reference::Random(count).makeNoise<float>(count);
    for (int i = 0; i < count; ++i) {
        const float noise = scores[i];
        const float kinds[]{noise, std::round(noise), std::cos(3.0F * i / count - 1) + noise / count, 1.0F * i,
                            noise > 2 ? noise : NAN};
        scores[i] = kinds[kind];
    }
    return scores;
}

}  // namespace

class SimdKernelsTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() {
        QTest::addColumn<int>("index");
        for (int index = 0; const SimdKernels& simd : getSupportedSimdKernels())
            QTest::addRow("%d lanes", simd.laneCount) << index++;
    }

    void correlatesAtEverySize() {
        std::vector<int> sizes{8192, 10'000, 20'480, 48'000, 65'536, 262'144};
        for (int size = 16; size <= 5000; ++size) {
            if (Correlator::isSupportedSize(size)) sizes.push_back(size);
        }
        for (const int size : sizes) {
            const double error = measureCorrelatorError(size, getKernelsUnderTest());
            QVERIFY2(error < 8, qPrintable(QString("%1 at size %2").arg(error).arg(size)));
        }
    }

    void boundsValuesBeforeTheLastPasses() {
        for (const int size : kPartialFftSizes) {
            const NoiseCorrelation noise(size, getKernelsUnderTest());
            const auto& [correlator, values, spectra, expected] = noise;
            // The DFTs of the remaining passes produce the values that are `size / dftLength` apart.
            const auto getMaxEnergy = [&](int dftLength) {
                std::vector<double> energies(size / dftLength);
                for (int index = 0; index < size; ++index)
                    energies[index % energies.size()] +=
                        std::pow(std::hypot(expected[0][index], expected[1][index]), 2);
                return std::ranges::max(energies);
            };
            int dftLength = 1;
            for (int endPass = correlator.passCount() - 1; endPass >= 0; --endPass) {
                correlator.startCorrelation(spectra[0], spectra[1], values, endPass);
                if (dftLength == 1)
                    QVERIFY(std::abs(correlator.findLastPassMaximum(values) / getMaxEnergy(1) - 1) < 1e-5);
                const float bound = correlator.boundRemainingPasses(values, endPass);
                do ++dftLength;
                while (dftLength <= size &&
                       (size % dftLength != 0 || std::abs(bound / getMaxEnergy(dftLength) - 1) > 1e-5));
                QVERIFY2(dftLength <= size, qPrintable(QString("size %1, pass %2").arg(size).arg(endPass)));
                correlator.finishCorrelation(values, endPass);
                for (const int component : {0, 1})
                    QVERIFY(std::ranges::equal(std::span(values.getComponent(component), size), expected[component]));
            }
        }
    }

    void correlatesToChannelScores() {
        constexpr ChannelScore kUnwritten = 12'345;
        for (const int size : kPartialFftSizes) {
            const NoiseCorrelation noise(size, getKernelsUnderTest());
            std::vector<float> weights(size);
            for (int index = 0; index < size; ++index)
                weights[index] = index % 11 == 3 ? NAN : static_cast<float>(index % 7) / 2;
            for (const int count : {1, 16, size - 5, size}) {
                std::vector<ChannelScore> rows[2]{std::vector(size, kUnwritten), std::vector(size, kUnwritten)};
                const CodeRows codes{
                    {rows[0].data(), rows[1].data()}, {1, count == 16 ? 0.0F : 1.0F}, weights.data(), count};
                noise.correlator.correlateToCodes(noise.spectra[0], noise.spectra[1], noise.values, codes);
                for (const int component : {0, 1}) {
                    QCOMPARE(std::count(rows[component].begin() + count, rows[component].end(), kUnwritten),
                             size - count);
                    for (int index = 0; index < count; ++index) {
                        const ChannelScore code = rows[component][index];
                        QCOMPARE(code == kNoChannelScore, std::isnan(weights[index]));
                        const float score = clampMagnitude(
                            noise.expected[component][index] * weights[index] * codes.gains[component], 1);
                        QVERIFY(!(std::abs(1 - code / double{kChannelScoreSteps} - score) > kChannelScoreError + 1e-6));
                    }
                }
            }
        }
    }

    void findsTopTwoPeaks() {
        for (int count = 1; count < 5000; count += 1 + count / 16) {
            for (int kind = 0; kind < 5; ++kind) {
                std::vector<float> scores = makeScores(kind, count + 2);
                scores.resize(count + 2 + kMaxLaneCount, 1e9);
                std::vector<float> rectifiedScores = scores;
                for (float& score : rectifiedScores) score = std::abs(score);
                const TopTwoIndices actual = getKernelsUnderTest().findTopTwoPeaks(&scores[1], count, {INT32_MAX, 0});
                const TopTwoIndices expected = findExpectedTopTwo(&rectifiedScores[1], count);
                QCOMPARE(actual.best, expected.best);
                QCOMPARE(actual.runnerUp, expected.runnerUp);
            }
        }
    }

    void findsExtremesAmongMissingScores() {
        for (int count = 0; count < 150; ++count) {
            const std::vector<float> weights = makeScores(count % 2 * 4, count);
            const std::vector<float> values = reference::Random(1).makeNoise<float>(count);
            Extremes unweighted{INFINITY, -INFINITY};
            Extremes weighted = unweighted;
            for (int i = 0; i < count; ++i) {
                const float product = values[i] * std::abs(weights[i]);
                unweighted = {std::fmin(unweighted.lowest, weights[i]), std::fmax(unweighted.highest, weights[i])};
                weighted = {std::fmin(weighted.lowest, product), std::fmax(weighted.highest, product)};
            }
            QCOMPARE(getKernelsUnderTest().findExtremes(weights.data(), count).lowest, unweighted.lowest);
            QCOMPARE(getKernelsUnderTest().findExtremes(weights.data(), count).highest, unweighted.highest);
            QCOMPARE(getKernelsUnderTest().findWeightedExtremes(values.data(), weights.data(), count).lowest,
                     weighted.lowest);
            QCOMPARE(getKernelsUnderTest().findWeightedExtremes(values.data(), weights.data(), count).highest,
                     weighted.highest);
        }
    }

    void findsFirstIndexOfValue() {
        const std::vector<float> values = makeScores(1, 700);
        for (int count = 0; count < 700; ++count) {
            for (const float value : {0.0F, 2.0F, -3.0F, 0.5F}) {
                QCOMPARE(getKernelsUnderTest().findFirstIndex(values.data(), count, value),
                         std::find(values.data(), &values[count], value) - values.data());
            }
        }
    }

    void findsIndicesAtOrAboveThreshold() {
        for (const int count : {0, 5, 32, 77, kMaxThresholdSearchLength}) {
            for (const int kind : {1, 4}) {
                const std::vector<float> scores = makeScores(kind, count);
                std::vector<int> expected;
                for (int position = 0; position < count; ++position) {
                    if (-scores[position] >= 1 - kind) expected.push_back(position);
                }
                std::vector<int> actual(count);
                actual.resize(getKernelsUnderTest().findIndicesAtLeast(scores.data(), count, {-1, INT32_MIN}, 1 - kind,
                                                                       actual.data()));
                QCOMPARE(actual, expected);
            }
        }
    }

    void subtractsChunks() {
        const std::vector<float> values = makeScores(1, 2 * kScoresPerChunk);
        std::vector<float> expected = makeScores(4, 2 * kScoresPerChunk);
        std::vector<float> scores = expected;
        float peaks[2];
        float expectedPeaks[2] = {};
        getKernelsUnderTest().subtractScaled(scores.data(), values.data(), 4, 2, peaks);
        for (int i = 0; i < 2 * kScoresPerChunk; ++i) {
            expected[i] -= 4 * values[i];
            QCOMPARE(scores[i], expected[i]);
            expectedPeaks[i / kScoresPerChunk] = std::fmax(expectedPeaks[i / kScoresPerChunk], std::abs(expected[i]));
        }
        QVERIFY(std::ranges::equal(peaks, expectedPeaks));
    }

    void multipliesRows() {
        constexpr Index kRowCount = 96;
        constexpr Index kStride = 304;
        constexpr int kTermCount = 301;
        const Index laneCount = getKernelsUnderTest().laneCount;
        const std::vector<float> rows = reference::Random(1).makeNoise<float>(kRowCount * kStride);
        std::vector<float> panels(rows.size());
        for (Index position = 0; position < kRowCount * kStride; position += laneCount * kStride)
            getKernelsUnderTest().packPanel(&rows[position], kStride, kTermCount, &panels[position]);
        for (const int count : {1, 7, 17, 33, 50, 96}) {
            const bool isTriangular = count % 2 == 0;
            const PackedPanels operand{panels.data(), laneCount * kStride, count};
            std::vector<float> sums(kRowCount * kRowCount, 1);
            getKernelsUnderTest().accumulateProducts(operand, operand, kTermCount, isTriangular, sums.data(),
                                                     kRowCount);
            for (Index row = 0; row < count; ++row) {
                for (Index column = isTriangular ? row : 0; column < count; ++column) {
                    double exact = 1;
                    for (int i = 0; i < kTermCount; ++i)
                        exact += 1.0 * rows[row * kStride + i] * rows[column * kStride + i];
                    QVERIFY(std::abs(sums[row * kRowCount + column] - exact) < 1e-6 * kTermCount);
                }
            }
        }
    }

private:
    static const SimdKernels& getKernelsUnderTest() {
        QFETCH_GLOBAL(int, index);
        return getSupportedSimdKernels()[index];
    }
};

LAGLENS_TEST(SimdKernelsTest)

}  // namespace laglens::test

#include "simd_kernels_test.moc"
