#include "compute/analyses/discover/steady_tones.h"

#include <tbb/parallel_for.h>

#include <bit>
#include <numbers>
#include <numeric>

#include "compute/core/median.h"
#include "compute/dsp/spectrum.h"

namespace laglens {
namespace {

constexpr Index kToneBlocksPerWindow = 4;
constexpr Index kToneFitRadiusInBlocks = 8;

/// Returns evenly spaced ranges of `size` samples that lie in no gap.
std::vector<Range> selectSpectrumRanges(const DiscoverRecord& record, Index size) {
    constexpr Index kMaxRangeCount = 9;
    std::vector<Range> candidates;
    for (const Range starts : record.findWindowStarts()) {
        for (Index begin = starts.begin; begin + size <= starts.end; begin += size)
            candidates.push_back({begin, begin + size});
    }
    const Index count = std::min(std::ssize(candidates), kMaxRangeCount);
    std::vector<Range> ranges;
    ranges.reserve(count);
    for (Index index = 0; index < count; ++index)
        ranges.push_back(candidates[(2 * index + 1) * std::ssize(candidates) / (2 * count)]);
    return ranges;
}

/// Returns the median power of each bin under a Hann window; nothing if fewer than three ranges are complete.
std::vector<double> computeMedianPowers(const Trace& trace, std::span<const Range> ranges) {
    std::vector<Spectrum> spectra;
    for (const Range range : ranges) {
        std::vector<double> values = trace.samplesIn(range).toDoubles();
        const double mean = std::reduce(values.begin(), values.end()) / range.size();
        if (!std::isfinite(mean)) continue;
        spectra.push_back(computeRfft(Samples(std::move(values)), mean, range.size()));
    }
    if (spectra.size() < 3) return {};
    std::vector<double> powers(spectra.front().size());
    std::vector<double> values(spectra.size());
    for (std::size_t bin = 1; bin + 1 < powers.size(); ++bin) {
        std::ranges::transform(spectra, values.begin(), [bin](const Spectrum& spectrum) {
            return std::norm(2.0 * spectrum[bin] - spectrum[bin - 1] - spectrum[bin + 1]);
        });
        powers[bin] = computeMedian(values);
    }
    return powers;
}

/// `binsPerCycle` is the bin of one cycle per query window.
std::vector<double> findSpectralLines(std::span<const double> powers, Index binsPerCycle) {
    constexpr double kMinPowerFraction = 0.1;
    constexpr Index kLineRadius = 2;
    const double total = std::reduce(powers.begin(), powers.end());
    const auto sumAround = [&](Index bin, Index radius) {
        return std::reduce(powers.begin() + bin - radius,
                           powers.begin() + std::min(bin + radius + 1, std::ssize(powers)));
    };
    std::vector<double> frequencies;
    for (Index bin = 2 * binsPerCycle; bin + kLineRadius < std::ssize(powers); ++bin) {
        if (!(powers[bin] > powers[bin - 1] && powers[bin] >= powers[bin + 1])) continue;
        const double linePower = sumAround(bin, kLineRadius);
        // The harmonics of a train of events lie close together, and share their power.
        if (linePower < kMinPowerFraction * total || 3 * linePower < 2 * sumAround(bin, 2 * binsPerCycle)) continue;
        const double before = std::sqrt(powers[bin - 1]);
        const double after = std::sqrt(powers[bin + 1]);
        const double offset = 2 * (after - before) / (before + 2 * std::sqrt(powers[bin]) + after);
        frequencies.push_back((bin + offset) / (2.0 * (powers.size() - 1)));
    }
    return frequencies;
}

/// `values` start at the position `origin`. Blocks start at multiples of `blockLength`, so that the result does not
/// depend on which range is loaded.
void subtractTone(std::span<double> values, Index origin, double frequency, Index blockLength) {
    struct Sums {
        std::complex<double> product;
        std::complex<double> phasor;
        double value = 0;
        double count = 0;
    };
    const Range blocks{origin / blockLength, divideRoundingUp(origin + std::ssize(values), blockLength)};
    const std::complex<double> rotation = std::polar(1.0, -2 * std::numbers::pi * frequency);
    const auto forEachSample = [&](Index block, auto visit) {
        const Range positions =
            Range{0, blockLength}.movedBy(block * blockLength).intersection({origin, origin + std::ssize(values)});
        std::complex<double> phasor =
            std::polar(1.0, -2 * std::numbers::pi * std::fmod(frequency * positions.begin, 1));
        for (double& value : values.subspan(positions.begin - origin, positions.size())) {
            if (std::isfinite(value)) visit(value, phasor);
            phasor *= rotation;
        }
    };
    std::vector<Sums> blockSums(blocks.size());
    tbb::parallel_for(blocks.begin, blocks.end, [&](Index block) {
        Sums sums;
        forEachSample(block, [&](double value, std::complex<double> phasor) {
            sums = {sums.product + value * phasor, sums.phasor + phasor, sums.value + value, sums.count + 1};
        });
        double energy = 0;
        forEachSample(block, [&](double value, auto) { energy += std::pow(value - sums.value / sums.count, 2); });
        // Weighting by the inverse variance keeps a loud event from leaking into its surroundings as a tone.
        const double weight = energy > 0 && 2 * sums.count >= blockLength ? sums.count / energy : 0;
        blockSums[block - blocks.begin] = {weight * sums.product, weight * sums.phasor, weight * sums.value,
                                           weight * sums.count};
    });
    tbb::parallel_for(blocks.begin, blocks.end, [&](Index block) {
        const Range fitted = blocks.intersection({block - kToneFitRadiusInBlocks, block + kToneFitRadiusInBlocks + 1});
        Sums total;
        for (const Sums& sums : std::span(blockSums).subspan(fitted.begin - blocks.begin, fitted.size())) {
            total = {total.product + sums.product, total.phasor + sums.phasor, total.value + sums.value,
                     total.count + sums.count};
        }
        if (total.count == 0) return;
        const std::complex<double> amplitude =
            2.0 * (total.product - total.value / total.count * total.phasor) / total.count;
        forEachSample(block, [&](double& value, std::complex<double> phasor) {
            value -= (amplitude * std::conj(phasor)).real();
        });
    });
}

Signal subtractTonesFromLoaded(const Signal& loaded, const SteadyTones& tones, Index blockLength) {
    std::vector<Trace> traces = loaded.traces();
    for (std::size_t index = 0; index < traces.size(); ++index) {
        if (tones[index].empty()) continue;
        for (Segment& segment : traces[index].segments) {
            std::vector<double> values = loadSamples(segment.samples).toDoubles();
            for (const double frequency : tones[index]) subtractTone(values, segment.position, frequency, blockLength);
            segment.samples = Samples(std::move(values));
        }
    }
    return loaded.withTraces(std::move(traces));
}

}  // namespace

SteadyTones findSteadyTones(const DiscoverRecord& record) {
    constexpr Index kMaxFftSize = Index{1} << 20;
    SteadyTones tones(record.signal.traces().size());
    const auto size = static_cast<Index>(std::bit_ceil<std::uint64_t>(8 * record.length));
    if (record.signal.kind() == Signal::Kind::Spectrogram || size > kMaxFftSize) return tones;
    const std::vector<Range> ranges = selectSpectrumRanges(record, size);
    if (ranges.empty()) return tones;
    const Signal loaded = record.load(ranges);
    tbb::parallel_for(std::size_t{0}, tones.size(), [&](std::size_t index) {
        tones[index] = findSpectralLines(computeMedianPowers(loaded.traces()[index], ranges), size / record.length);
    });
    return tones;
}

DiscoverRecord subtractSteadyTones(DiscoverRecord record, const SteadyTones& tones) {
    const Index maxToneCount = std::ssize(std::ranges::max(tones, {}, &std::vector<double>::size));
    if (maxToneCount == 0) return record;
    const Index blockLength = std::max<Index>(record.length / kToneBlocksPerWindow, 1);
    if (!isLazy(record.signal.traces())) {
        record.signal = subtractTonesFromLoaded(record.signal, tones, blockLength);
        return record;
    }
    const Index margin = maxToneCount * (kToneFitRadiusInBlocks + 1) * blockLength;
    record.loadRanges = [=, loadRanges = record.loadRanges](const Signal& whole, std::vector<Range> ranges) {
        for (Range& range : ranges) range = {range.begin - margin, range.end + margin};
        return subtractTonesFromLoaded(loadRanges(whole, std::move(ranges)), tones, blockLength);
    };
    return record;
}

}  // namespace laglens
