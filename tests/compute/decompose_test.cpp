#include "compute/analyses/decompose/decompose.h"

#include "compute/dsp/generators.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

class DecomposeTest : public BackendFixture {
    Q_OBJECT

    static Dictionary makeRandomKernels(Random& random, Index count, Index maxLength) {
        Dictionary kernels;
        for (Index i = 0; i < count; ++i)
            kernels.push_back(Kernel::of("k", Samples(random.makeNoise(random.nextInt(5, maxLength), 9))));
        return kernels;
    }

    /// Replays the matching pursuit by direct summation: each atom must have the highest score on the residual.
    void verifyDecomposition(const Trace& signal, const Dictionary& kernels, Index atomCount) {
        const Decomposition result = decompose(signal, kernels, {.maxAtomCount = atomCount}, job());
        QCOMPARE(std::ssize(result.atoms), atomCount);
        std::vector<double> residual = signal.samplesIn({0, signal.length()}).toDoubles();
        const auto computeResidualEnergy = [&] {
            return std::accumulate(residual.begin(), residual.end(), 0.0, [](double sum, double value) {
                return std::isnan(value) ? sum : sum + value * value;
            });
        };
        const double signalEnergy = computeResidualEnergy();
        std::vector<std::vector<double>> normalizedKernels;
        for (const Kernel& kernel : kernels) {
            const double norm = reference::norm(normalizedKernels.emplace_back(kernel.waveform().toDoubles()));
            for (double& value : normalizedKernels.back()) value /= norm;
        }
        for (const Atom& atom : result.atoms) {
            double maxScore = 0;
            for (const std::vector<double>& normalized : normalizedKernels) {
                for (const double score : reference::computeScanScores(residual, normalized, Score::Dot))
                    maxScore = std::fmax(maxScore, std::abs(score));
            }
            const std::vector<double>& normalized = normalizedKernels[atom.kernel];
            const double coefficient = reference::dot(normalized, std::span(residual).subspan(atom.position));
            LAGLENS_COMPARE_NEAR(atom.coefficient, coefficient, 1e-6 * maxScore);
            LAGLENS_COMPARE_NEAR(std::abs(coefficient), maxScore, 1e-5 * maxScore);
            for (Index i = 0; i < std::ssize(normalized); ++i)
                residual[atom.position + i] -= atom.coefficient * normalized[i];
            LAGLENS_COMPARE_NEAR(atom.snr, 10 * std::log10(signalEnergy / computeResidualEnergy()), 1e-6);
        }
        const Range fullRange{0, signal.length()};
        const auto original = signal.samplesIn(fullRange).toDoubles();
        const auto actualResidual = result.residual.samplesIn(fullRange).toDoubles();
        const auto reconstruction = result.reconstruction.samplesIn(fullRange).toDoubles();
        for (Index i = 0; i < fullRange.end; ++i) {
            LAGLENS_COMPARE_NEAR(actualResidual[i], residual[i], 1e-12 * std::sqrt(signalEnergy));
            LAGLENS_COMPARE_NEAR(actualResidual[i] + reconstruction[i], original[i], 1e-12 * std::sqrt(signalEnergy));
        }
    }

    /// Atoms whose scores tie in float32 may come in either order, each followed by the larger atoms that its
    /// subtraction exposes. So this compares the running minimum of |coefficient|, then the sorted atoms.
    static void compareAtoms(std::vector<Atom> atoms, std::vector<Atom> expected) {
        QCOMPARE(atoms.size(), expected.size());
        double minMagnitude = INFINITY;
        double expectedMinMagnitude = INFINITY;
        for (std::size_t i = 0; i < atoms.size(); ++i) {
            minMagnitude = std::min(minMagnitude, std::abs(atoms[i].coefficient));
            expectedMinMagnitude = std::min(expectedMinMagnitude, std::abs(expected[i].coefficient));
            LAGLENS_COMPARE_NEAR(minMagnitude, expectedMinMagnitude, 1e-5 * expectedMinMagnitude);
        }
        const auto getAtomKey = [](const Atom& atom) { return std::pair(atom.position, atom.kernel); };
        std::ranges::stable_sort(atoms, {}, getAtomKey);
        std::ranges::stable_sort(expected, {}, getAtomKey);
        for (std::size_t i = 0; i < atoms.size(); ++i) {
            QCOMPARE(getAtomKey(atoms[i]), getAtomKey(expected[i]));
            QCOMPARE(atoms[i].coefficient, expected[i].coefficient);
        }
    }

private slots:
    void selectsBestAtomOnResidual() {
        Random random(1);
        for (const Index count : {1, 3, 19}) {
            std::vector<double> values = random.makeNoise(6500, 0.2);
            // Concentrates the atoms at the boundary between two score pages.
            for (Index i = 2950; i < 3200; ++i) values[i] *= 20;
            verifyDecomposition(Trace::of("signal", Samples(values)), makeRandomKernels(random, count, 60), 50);
        }
    }

    /// Most of an atom's score updates for kernels of other frequencies are negligible, and are skipped.
    void selectsBestAtomAcrossFrequencies() {
        Random random(5);
        const Dictionary gammatones = generateKernels({}, 8000);
        const Dictionary kernels(gammatones.begin() + 29, gammatones.end());
        std::vector<double> values = random.makeNoise(420);
        verifyDecomposition(Trace::of("signal", Samples(values)), kernels, 300);
        for (Index i = 0; i < kernels[2].length(); ++i) values[100 + i] += 1e4 * kernels[2].waveform()[i];
        values[380] = NAN;
        verifyDecomposition(Trace::of("signal", Samples(values)), kernels, 60);
    }

    void skipsGapsAndMissingSamples() {
        Random random(2);
        std::vector<double> secondSegment = random.makeNoise(300);
        secondSegment[150] = NAN;
        const Trace signal{.name = "signal",
                           .segments = {{0, Samples(random.makeNoise(200))}, {260, Samples(secondSegment)}}};
        verifyDecomposition(signal, makeRandomKernels(random, 5, 40), 80);
    }

    void resolvesSmallAtomsAfterLargeAtom() {
        Random random(3);
        const Dictionary kernels = makeRandomKernels(random, 4, 50);
        std::vector<double> values = random.makeNoise(900);
        for (Index i = 0; i < kernels[2].length(); ++i) values[400 + i] += 1e7 * kernels[2].waveform()[i];
        verifyDecomposition(Trace::of("signal", Samples(values)), kernels, 60);
    }

    void smallCacheGivesSameAtoms() {
        Random random(6);
        std::vector<double> values = random.makeNoise(12'000);
        for (Index i = 0; i < std::ssize(values); ++i) values[i] *= 1.2 + std::sin(i / 700.0);
        std::fill_n(&values[3000], 1500, 0);
        std::fill_n(&values[7000], 1500, NAN);
        const Trace signal = Trace::of("signal", Samples(values));
        for (const Index count : {2, 19}) {
            const Dictionary kernels = makeRandomKernels(random, count, 40);
            const auto expected = decompose(signal, kernels, {.maxAtomCount = 3000}, job()).atoms;
            for (const Index cachedPositionCount : {1100, 4000}) {
                const DecomposeOptions smallCacheOptions{.maxAtomCount = 3000,
                                                         .maxCachedScores = cachedPositionCount * count};
                compareAtoms(decompose(signal, kernels, smallCacheOptions, job()).atoms, expected);
            }
        }
    }

    void smallCacheStopsAtZeroResidual() {
        Random random(7);
        const Dictionary kernels = makeRandomKernels(random, 4, 30);
        std::vector<double> values(9000);
        for (Index copy = 0; copy < 90; ++copy) {
            const Samples& waveform = kernels[copy % 4].waveform();
            for (Index i = 0; i < waveform.size(); ++i) values[100 * copy + i] = (1 + copy * 37 % 90) * waveform[i];
        }
        const Trace signal = Trace::of("signal", Samples(values));
        QCOMPARE(decompose(signal, kernels, {.maxCachedScores = 4000}, job()).atoms.size(), 90U);
    }

    void stopsAtTargetSnrOrZeroResidual() {
        Random random(4);
        const Dictionary kernels = makeRandomKernels(random, 8, 20);
        const Trace noise = Trace::of("signal", Samples(random.makeNoise(2000, 1e-30)));
        const auto atoms = decompose(noise, kernels, {.maxAtomCount = 100'000, .targetSnr = 12}, job()).atoms;
        QVERIFY(atoms.back().snr >= 12 && atoms.end()[-2].snr < 12);
        QCOMPARE(decompose(Trace::of("atom", kernels[3].waveform()), kernels, {}, job()).atoms.size(), 1U);
        QVERIFY(decompose(Trace::of("silence", Samples(std::vector<float>(99))), kernels, {}, job()).atoms.empty());
        QCOMPARE(captureError([&] { decompose(noise, {}, {}, job()); }), "the dictionary is empty");
    }
};

LAGLENS_TEST(DecomposeTest)

}  // namespace laglens::test

#include "decompose_test.moc"
