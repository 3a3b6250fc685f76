#include "compute/dsp/coherent_mix.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "compute/data/lazy_samples.h"
#include "compute/dsp/preprocessing.h"

namespace laglens {
namespace {

/// Concatenates evenly spaced blocks from the first `length` samples of `channel`, each with its mean removed. Blocks
/// with missing samples are 0.
std::vector<double> sampleBlocks(const Trace& channel, Index length) {
    constexpr Index kBlockLength = 1024;
    constexpr Index kMaxBlockCount = 256;
    const Index blockCount = std::clamp<Index>(length / kBlockLength, 1, kMaxBlockCount);
    std::vector<double> values;
    for (Index block = 0; block < blockCount; ++block) {
        const Index begin = block * length / blockCount;
        const std::vector<double> blockValues =
            channel.samplesIn({begin, std::min(begin + kBlockLength, length)}).toDoubles();
        const double mean = std::reduce(blockValues.begin(), blockValues.end()) / std::ssize(blockValues);
        for (const double value : blockValues) values.push_back(std::isfinite(mean) ? value - mean : 0);
    }
    return values;
}

void negateSamples(Trace& trace) {
    for (Segment& segment : trace.segments) {
        segment.samples = loadSamples(segment.samples).visit([](auto values) {
            std::vector negated(values.begin(), values.end());
            std::ranges::transform(negated, negated.begin(), std::negate());
            return Samples(std::move(negated));
        });
    }
}

}  // namespace

Trace mixCoherently(std::vector<Trace> channels, std::string name) {
    constexpr double kOppositeCorrelation = -0.1;
    const auto computeProduct = [](const std::vector<double>& first, const std::vector<double>& second) {
        return std::transform_reduce(first.begin(), first.end(), second.begin(), 0.0);
    };
    const Index length = channels.front().length();
    std::vector<double> sum = sampleBlocks(channels.front(), length);
    for (std::size_t index = 1; index < channels.size(); ++index) {
        const std::vector<double> values = sampleBlocks(channels[index], length);
        const bool isOpposite =
            computeProduct(sum, values) <
            kOppositeCorrelation * std::sqrt(computeProduct(sum, sum) * computeProduct(values, values));
        if (isOpposite) negateSamples(channels[index]);
        for (std::size_t sample = 0; sample < sum.size(); ++sample)
            sum[sample] += (isOpposite ? -1 : 1) * values[sample];
    }
    return mixChannels(channels, std::move(name));
}

}  // namespace laglens
