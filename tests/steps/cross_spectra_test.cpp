// Compares windowed stacks and envelope picks with their definitions in float64.
#include <bit>
#include <complex>
#include <numbers>
#include <numeric>

#include "compute/analyses/pairs/spectrum_batches.h"
#include "compute/analyses/windowed/windowed.h"
#include "tests/steps/support.h"

namespace laglens::test {

class CrossSpectraTest : public BackendFixture {
    Q_OBJECT

    using Method = Weighting::Method;
    using Bins = std::vector<std::complex<double>>;
    using Waveforms = std::vector<std::vector<double>>;

    /// The unscaled DFT whose exponent has `sign`. The size is a power of two.
    static Bins computeDft(Bins values, int sign) {
        const std::size_t size = values.size();
        Bins next(size);
        for (std::size_t length = 1; length < size; length *= 2, values.swap(next)) {
            for (std::size_t phase = 0; phase < length; ++phase) {
                const std::complex<double> twiddle = std::polar(1.0, sign * std::numbers::pi * phase / length);
                for (std::size_t i = phase; i < size / 2; i += length) {
                    const std::complex<double> odd = twiddle * values[i + size / 2];
                    next[2 * i - phase] = values[i] + odd;
                    next[2 * i - phase + length] = values[i] - odd;
                }
            }
        }
        return values;
    }

    /// Whiten needs `weighting.passband` if it has a band.
    static double getExpectedBandGain(double frequency, const Weighting& weighting) {
        if (!weighting.band) return 1;
        const auto [low, high] = *weighting.band;
        if (frequency < low || frequency > high) return 0;
        if (weighting.method != Method::Whiten) return 1;
        const double fraction = std::min({(frequency - low) / (weighting.passband->low - low),
                                          (high - frequency) / (high - weighting.passband->high), 1.0});
        return std::pow(std::sin(std::numbers::pi / 2 * fraction), 2);
    }

    /// Returns the weighted spectrum at unit energy: 0 for a flat window, and NaN if a sample is missing.
    static Bins computeExpectedSpectrum(std::vector<double> window, Index size, const Weighting& weighting,
                                        bool isSource) {
        const Method method = weighting.method;
        if (std::ranges::any_of(window, [](double value) { return std::isnan(value); })) return Bins(size, NAN);
        if (method == Method::OneBit) window = computeSigns(Samples(window), {}).toDoubles();
        const double mean = std::reduce(window.begin(), window.end()) / window.size();
        const bool keepsOffset = (method == Method::Phat || method == Method::Deconvolve) &&
                                 2 * mean * mean * window.size() <= reference::dot(window, window);
        if (!keepsOffset) window = reference::standardise(window);
        window.resize(size);
        Bins bins = computeDft({window.begin(), window.end()}, -1);
        double maxPower = 0;
        for (const auto bin : bins) maxPower = std::max(maxPower, std::norm(bin));
        if (maxPower == 0) return bins;
        double energy = 0;
        for (Index index = 0; index < size; ++index) {
            std::complex<double>& bin = bins[index];
            if (method == Method::Phat || method == Method::Whiten) bin /= std::abs(bin);
            if (method == Method::Deconvolve && isSource)
                bin /= std::max(std::norm(bin), weighting.waterLevel * maxPower);
            bin *= getExpectedBandGain(1.0 * std::min(index, size - index) / size, weighting);
            if (index == 0 || (weighting.picksEnvelope && index >= size / 2)) bin = 0;
            energy += std::norm(bin);
        }
        for (auto& bin : bins) bin /= std::sqrt(energy);
        return bins;
    }

    static std::vector<double> computeExpectedFunction(Bins first, const Bins& second, Index maxLag, bool isEnvelope) {
        for (std::size_t bin = 0; bin < first.size(); ++bin) first[bin] = std::conj(first[bin]) * second[bin];
        const Bins period = computeDft(std::move(first), 1);
        std::vector<double> function;
        for (Index lag = -maxLag; lag <= maxLag; ++lag) {
            const std::complex<double> value = period[lag & (std::ssize(period) - 1)];
            function.push_back(isEnvelope ? std::abs(value) : value.real());
        }
        return function;
    }

    static Index getPaddedSize(Index length) { return static_cast<Index>(std::bit_ceil<std::uint64_t>(2 * length)); }

    /// Returns noisy copies of one signal, each delayed by its index.
    static Waveforms makeDelayedWaveforms(Index count, Index length) {
        reference::Random random(3);
        const std::vector<double> source = random.makeNoise(length + count);
        Waveforms waveforms;
        for (Index index = 0; index < count; ++index) {
            std::vector<double>& signal = waveforms.emplace_back(random.makeNoise(length, 0.5));
            for (Index i = 0; i < length; ++i) signal[i] = static_cast<float>(signal[i] + source[count + i - index]);
        }
        return waveforms;
    }

    /// Compares the stack and the surface of every `pairStride`-th pair.
    void verifyWindowed(const Waveforms& waveforms, const WindowedOptions& options, Index pairStride = 1) {
        std::vector<Trace> traces;
        traces.reserve(waveforms.size());
        for (const auto& signal : waveforms) traces.push_back(Trace::of("", Samples::copyLossless(signal)));
        const WindowedPairs actual = correlateWindowedPairs(traces, {0, traces[0].length()}, options, job());
        const std::vector<float> surfaces =
            computeWindowSurfaces(*actual.plan, {0, std::ssize(actual.plan->pairs)}, job());
        const Index lagCount = actual.plan->lags.size();
        for (Index index = 0; index < std::ssize(actual.plan->pairs); index += pairStride) {
            const WindowedPair& pair = actual.plan->pairs[index];
            std::vector<double> sums(lagCount);
            Index usedCount = 0;
            for (Index window = 0; window < actual.plan->windowCount; ++window) {
                const auto getSpectrum = [&](Index trace) {
                    const auto begin = waveforms[trace].begin() + window * options.step;
                    return computeExpectedSpectrum({begin, begin + options.length}, getPaddedSize(options.length),
                                                   options.weighting, trace == options.reference);
                };
                const std::vector<double> expected =
                    computeExpectedFunction(getSpectrum(pair.first), getSpectrum(pair.second), options.maxLag, false);
                for (Index lag = 0; lag < lagCount; ++lag)
                    LAGLENS_COMPARE_NEAR(surfaces[(index * actual.plan->windowCount + window) * lagCount + lag],
                                         expected[lag], 1e-5);
                if (std::isnan(expected[0])) continue;
                ++usedCount;
                std::ranges::transform(sums, expected, sums.begin(), std::plus());
            }
            QCOMPARE(actual.infos[index].windowCount, usedCount);
            for (Index lag = 0; lag < lagCount; ++lag)
                LAGLENS_COMPARE_NEAR(actual.stacks.row(index)[lag], sums[lag] / usedCount, sums[lag] == 0 ? 0 : 1e-5);
        }
    }

    void verifyEnvelopeLags(const Waveforms& waveforms, const PairsOptions& options, const Weighting& weighting,
                            Index rowStride = 1) {
        std::vector<PairItem> items;
        Index length = 0;
        for (const auto& signal : waveforms) {
            items.push_back({Samples::copyLossless(signal)});
            length = std::max(length, std::ssize(signal));
        }
        const Index maxLag = options.maxLag.value_or(length - 1);
        const std::vector<PairRow> rows = computePairRows(items, options, job(), weighting);
        QCOMPARE(rows.size(), options.reference ? items.size() - 1 : items.size() * (items.size() - 1) / 2);
        for (Index index = 0; index < std::ssize(rows); index += rowStride) {
            const PairRow& row = rows[index];
            const auto getSpectrum = [&](Index item) {
                return computeExpectedSpectrum(waveforms[item], getPaddedSize(length), weighting,
                                               item == options.reference);
            };
            const std::vector<double> expected =
                computeExpectedFunction(getSpectrum(row.first), getSpectrum(row.second), maxLag, true);
            LAGLENS_COMPARE_NEAR(row.lag.score, std::ranges::max(expected), 1e-5);
            if (!(row.lag.score > 0)) continue;
            const std::vector<Index> peaks = reference::findPeaks(expected, Polarity::Positive, 0, 1);
            LAGLENS_COMPARE_NEAR(expected[row.lag.lag + maxLag], expected[peaks[0]], 1e-5);
            LAGLENS_COMPARE_NEAR(row.lag.runnerUpScore, peaks.size() > 1 ? expected[peaks[1]] : NAN, 1e-5);
            QCOMPARE(row.lag.isAtEdge, std::abs(row.lag.lag) == maxLag);
        }
    }

private slots:
    /// The traces are float32, float64 on a large offset, tiny, partly missing and flat.
    void stacksMatchReferenceForEveryMethod() {
        Waveforms waveforms = makeDelayedWaveforms(6, 1000);
        for (double& value : waveforms[1]) value += 1e7;
        for (double& value : waveforms[2]) value = (value + 0.5) * 1e-60;
        std::fill_n(&waveforms[3][480], 10, NAN);
        std::ranges::fill(waveforms[4], 3);
        const Interval band{0.05, 0.4};
        for (const Weighting& weighting :
             {Weighting{}, Weighting{Method::OneBit}, Weighting{Method::Phat}, Weighting{Method::Phat, band},
              Weighting{Method::Whiten, band, Interval{0.1, 0.3}}})
            verifyWindowed(waveforms, {251, 120, 40, weighting});
        verifyWindowed(waveforms, {251, 300, 250, {Method::Deconvolve, band, {}, 0.1}, 2});
    }

    /// The lengths give FFTs with every final radix, and with one to four passes.
    void stacksMatchReferenceForEveryLength() {
        for (const Index length : {1, 2, 3, 7, 15, 20, 33, 100, 256, 4097, 36'000}) {
            const Waveforms waveforms = makeDelayedWaveforms(2, 2 * length);
            verifyWindowed(waveforms, {length, length, length - 1});
            if (length > 2) verifyWindowed(waveforms, {length, 2 * length, length / 4, {Method::Phat}});
        }
    }

    /// A float32 FFT would lose the bins that lie 160 dB below the tone.
    void whiteningKeepsWeakBins() {
        Waveforms waveforms = makeDelayedWaveforms(2, 2000);
        for (auto& signal : waveforms) {
            for (Index i = 0; i < 2000; ++i)
                signal[i] += 1e8 * std::sin(0.3 * i) * std::pow(std::sin(std::numbers::pi * i / 1000), 8);
        }
        verifyWindowed(waveforms, {1000, 1000, 20, {Method::Whiten}});
    }

    void manyEqualWindowsKeepAccuracy() {
        const std::vector<double> period = reference::Random(4).makeNoise(16);
        std::vector<double> signal;
        for (int window = 0; window < 5003; ++window) signal.insert(signal.end(), period.begin(), period.end());
        verifyWindowed({signal, signal}, {16, 16, 3});
    }

    /// With the small GPU's limits, the spectra of one window of all traces do not fit.
    void manyTracesAreStackedInTiles() {
        const Waveforms waveforms = makeDelayedWaveforms(70, 3000);
        verifyWindowed(waveforms, {2000, 250, 75, {Method::Phat}}, 199);
        verifyWindowed(waveforms, {2000, 250, 75, {Method::Phat}, 33}, 17);
    }

    void tilesHoldEveryPairOnce() {
        std::vector<SpectrumPair> pairs;
        for (int first = 0; first < 11; ++first) {
            for (int second = first + 1; second < 11; ++second) pairs.push_back({first, second});
        }
        for (const Index maxItemCount : {2, 5, 10, 11}) {
            std::vector<int> occurrenceCounts(pairs.size());
            for (const SpectrumTile& tile : splitIntoSpectrumTiles(pairs, 11, maxItemCount)) {
                QCOMPARE_LE(std::ssize(tile.items), maxItemCount);
                for (const auto& [items, index] : tile.pairs) {
                    QCOMPARE(tile.items[items.first], pairs[index].first);
                    QCOMPARE(tile.items[items.second], pairs[index].second);
                    ++occurrenceCounts[index];
                }
            }
            QCOMPARE(occurrenceCounts, std::vector(pairs.size(), 1));
        }
    }

    void envelopeLagsMatchReference() {
        Waveforms waveforms = makeDelayedWaveforms(7, 500);
        waveforms[1].resize(130);
        for (double& value : waveforms[2]) value += 1e7;
        waveforms[3][10] = NAN;
        std::ranges::fill(waveforms[4], 3);
        verifyEnvelopeLags(waveforms, {}, {.picksEnvelope = true});
        verifyEnvelopeLags(waveforms, {.maxLag = 4},
                           {.method = Method::Phat, .band = Interval{0.1, 0.2}, .picksEnvelope = true});
        verifyEnvelopeLags(waveforms, {.reference = 5}, {.method = Method::Deconvolve, .picksEnvelope = true});
        verifyEnvelopeLags(makeDelayedWaveforms(70, 2000), {.maxLag = 100}, {.picksEnvelope = true}, 97);
    }
};

LAGLENS_TEST(CrossSpectraTest)

}  // namespace laglens::test

#include "cross_spectra_test.moc"
