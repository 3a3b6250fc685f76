#include "compute/dsp/generators.h"

#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "compute/core/error.h"
#include "compute/parameters/parameters.h"

namespace laglens {
namespace {

using std::numbers::pi;

constexpr double kMaxGeneratedSamples = 1 << 28;
constexpr Index kMaxGeneratedKernels = 1'000'000;

/// Per Hz, in Glasberg and Moore's equivalent rectangular bandwidth of 24.7 (1 + 0.00437 f) Hz.
constexpr double kErbSlope = 0.00437;

/// Where a wavelet is cut, in standard deviations of its Gaussian.
constexpr double kWaveletHalfWidth = 5;

std::vector<double> sampleFunction(Index count, double start, double rate,
                                   const std::function<double(double)>& function) {
    std::vector<double> values(std::max<Index>(count, 1));
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = function(start + i / rate);
    return values;
}

std::vector<double> makeGammatone(double frequency, double seconds, double rate) {
    const double bandwidth = 1.019 * 24.7 * (1 + kErbSlope * frequency);
    std::vector<double> values = sampleFunction(std::llround(seconds * rate), 0, rate, [&](double time) {
        return time * time * time * std::exp(-2 * pi * bandwidth * time);
    });
    const double cutoff = 0.001 * *std::max_element(values.begin(), values.end());
    while (values.back() < cutoff) values.pop_back();
    for (Index i = 0; i < std::ssize(values); ++i) values[i] *= std::cos(2 * pi * frequency * i / rate);
    return values;
}

/// Of the Gaussian in a Ricker or Morlet wavelet, in seconds.
double getWaveletDeviation(const Generator& generator, double frequency) {
    return (generator.shape == Generator::Shape::Ricker ? std::numbers::sqrt2 : generator.cycles) /
           (2 * pi * frequency);
}

double getMaxDuration(const Generator& generator, double frequency) {
    if (generator.shape == Generator::Shape::Gammatone) return generator.length.value_or(1.0 / 16);
    if (generator.shape == Generator::Shape::Chirp) return generator.length.value_or(10 / generator.low);
    const double fullDuration = 2 * kWaveletHalfWidth * getWaveletDeviation(generator, frequency);
    return std::min(fullDuration, generator.length.value_or(fullDuration));
}

std::vector<double> makeWavelet(const Generator& generator, double frequency, double rate) {
    const double deviation = getWaveletDeviation(generator, frequency);
    const Index half = getMaxDuration(generator, frequency) * rate / 2;
    return sampleFunction(2 * half + 1, -half / rate, rate, [&](double time) {
        const double squared = time * time / (deviation * deviation);
        const bool ricker = generator.shape == Generator::Shape::Ricker;
        return (ricker ? 1 - squared : std::cos(2 * pi * frequency * time)) * std::exp(-squared / 2);
    });
}

std::vector<double> makeChirp(double from, double to, double seconds, double rate) {
    return sampleFunction(std::llround(seconds * rate), 0, rate, [&](double time) {
        const double phase = 2 * pi * time * (from + (to - from) * time / (2 * seconds));
        return std::pow(std::sin(pi * time / seconds), 2) * std::cos(phase);
    });
}

Kernel generateKernel(const Generator& generator, double bandFraction, double rate) {
    double frequency = generator.low * std::pow(generator.high / generator.low, bandFraction);
    std::string sweepEnd;
    std::vector<double> values;
    if (generator.shape == Generator::Shape::Gammatone) {
        const double erbs =
            std::lerp(std::log1p(kErbSlope * generator.low), std::log1p(kErbSlope * generator.high), bandFraction);
        frequency = std::expm1(erbs) / kErbSlope;
        values = makeGammatone(frequency, getMaxDuration(generator, frequency), rate);
    } else if (generator.shape == Generator::Shape::Chirp) {
        frequency = std::lerp(generator.low, generator.high, bandFraction);
        const double end = std::lerp(generator.high, generator.low, bandFraction);
        sweepEnd = '-' + formatRounded(end, 5);
        values = makeChirp(frequency, end, getMaxDuration(generator, frequency), rate);
    } else {
        values = makeWavelet(generator, frequency, rate);
    }
    const double norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    if (norm == 0) throw UsageError("The generator's length is under two samples at " + formatRounded(rate) + " Hz.");
    for (double& value : values) value /= norm;
    const std::string shape = Generator::kShapeNames[static_cast<int>(generator.shape)];
    return Kernel::of(shape + ' ' + formatRounded(frequency, 5) + sweepEnd + " Hz", Samples(std::move(values)), rate);
}

void checkGenerator(const Generator& generator) {
    if (generator.count < 1 || generator.count > kMaxGeneratedKernels) {
        throw UsageError("A generator's count is a whole number from 1 to " + std::to_string(kMaxGeneratedKernels) +
                         '.');
    }
    if (!(generator.low > 0 && generator.low <= generator.high)) {
        throw UsageError("A generator's low frequency must be above 0 and at most its high one.");
    }
    if (!(generator.length.value_or(1) > 0 && generator.cycles > 0)) {
        throw UsageError("A generator's length and cycles must be above 0.");
    }
}

}  // namespace

Generator Generator::parse(std::string_view text) {
    const auto nextField = [&text] {
        const std::string_view field = text.substr(0, text.find(','));
        text.remove_prefix(std::min(field.size() + 1, text.size()));
        return field;
    };
    const std::string_view shape = nextField();
    const auto* shapeName = std::ranges::find(kShapeNames, shape);
    if (shapeName == std::end(kShapeNames)) {
        throw UsageError("A generator is gammatone, ricker, morlet or chirp, not \"" + std::string(shape) + "\".");
    }
    Generator generator{.shape = static_cast<Shape>(shapeName - kShapeNames)};
    std::vector<std::string_view> keys;
    while (!text.empty()) {
        const std::string_view field = nextField();
        const std::string_view key = field.substr(0, field.find('='));
        if (std::ranges::find(keys, key) != keys.end())
            throw UsageError("A generator's " + std::string(key) + " is given more than once.");
        keys.push_back(key);
        const std::optional<double> value = parseFiniteNumber(field.substr(std::min(key.size() + 1, field.size())));
        if (value && key == "count") {
            generator.count = *value == std::trunc(*value) ? std::clamp(*value, 0.0, 1e18) : 0;
        } else if (value && key == "low") {
            generator.low = *value;
        } else if (value && key == "high") {
            generator.high = *value;
        } else if (value && key == "length") {
            generator.length = value;
        } else if (value && key == "cycles") {
            generator.cycles = *value;
        } else {
            throw UsageError(
                "A generator takes numbers for count, low, high, length and cycles, as in "
                "morlet,count=8,low=2,high=20, not \"" +
                std::string(field) + "\".");
        }
    }
    checkGenerator(generator);
    return generator;
}

std::string Generator::toText() const {
    std::string text = kShapeNames[static_cast<int>(shape)];
    text += ",count=" + std::to_string(count) + ",low=" + laglens::toText(low) + ",high=" + laglens::toText(high);
    if (length) text += ",length=" + laglens::toText(*length);
    if (cycles != Generator().cycles) text += ",cycles=" + laglens::toText(cycles);
    return text;
}

Dictionary generateKernels(const Generator& generator, double rate) {
    checkGenerator(generator);
    if (generator.high >= rate / 2) {
        throw UsageError("A generator's high frequency of " + formatRounded(generator.high) + " Hz must be under " +
                         formatRounded(rate / 2) + " Hz, half the rate.");
    }
    if (getMaxDuration(generator, generator.low) * rate * generator.count > kMaxGeneratedSamples) {
        throw UsageError("The generator's count times its longest kernel is over " + toText(kMaxGeneratedSamples) +
                         " samples. Ask for fewer or shorter kernels.");
    }
    Dictionary kernels;
    for (Index index = 0; index < generator.count; ++index) {
        kernels.push_back(generateKernel(generator, index / std::max(generator.count - 1.0, 1.0), rate));
    }
    return kernels;
}

}  // namespace laglens
