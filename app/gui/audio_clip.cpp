#include "app/gui/audio_clip.h"

#include <cmath>

#include "compute/dsp/resample.h"

namespace laglens::gui {
namespace {

constexpr double kMinAudibleRate = 2000;
constexpr double kMaxClipSeconds = 600;
constexpr double kPeakAmplitude = 0.8;

/// Returns the smallest of 1, 2 or 5 times a power of ten that is at least `minFactor` and at least 1.
double roundUpSpeedFactor(double minFactor) {
    for (double power = 1;; power *= 10) {
        for (const double factor : {1, 2, 5}) {
            if (factor * power >= minFactor) return factor * power;
        }
    }
}

double getAudibleSpeed(double rate, std::optional<widgets::Extent> band) {
    constexpr double kMaxAudioRate = 96'000;
    constexpr double kMaxAudibleHz = 16'000;
    constexpr double kMinTimeExpansion = 10;
    if (rate < kMinAudibleRate) return roundUpSpeedFactor(2 * kMinAudibleRate / rate);
    const double frequency = band ? band->intersection({0, rate / 2}).centre() : rate > kMaxAudioRate ? rate / 4 : 0;
    if (frequency <= kMaxAudibleHz) return 1;
    return 1 / roundUpSpeedFactor(std::max(frequency / kMaxAudibleHz, kMinTimeExpansion));
}

}  // namespace

AudioClip AudioClip::fromTrace(const Trace& trace, Range positions, int deviceRate,
                               std::optional<widgets::Extent> band) {
    const double speed = getAudibleSpeed(trace.rate.value_or(1), band);
    const double rate = trace.rate.value_or(1) * speed;
    positions.end = std::min<Index>(positions.end, positions.begin + kMaxClipSeconds * rate);
    const Samples source = trace.samplesIn(positions);
    double mean = 0;
    for (Index index = 0, count = 0; index < source.size(); ++index) {
        if (std::isfinite(source[index])) mean += (source[index] - mean) / ++count;
    }
    const auto getCentredSample = [&](Index index) { return std::isfinite(source[index]) ? source[index] - mean : 0; };
    double peak = std::numeric_limits<double>::min();
    for (Index index = 0; index < source.size(); ++index) peak = std::max(peak, std::abs(getCentredSample(index)));
    std::vector<float> scaled(source.size());
    for (Index index = 0; index < source.size(); ++index)
        scaled[index] = getCentredSample(index) / peak * kPeakAmplitude;

    AudioClip clip{.speed = speed};
    resample(Samples(std::move(scaled)), rate, deviceRate).visit([&](auto values) {
        clip.samples.assign(values.begin(), values.end());
    });
    for (float& sample : clip.samples) sample = std::clamp(sample, -1.0F, 1.0F);
    return clip;
}

}  // namespace laglens::gui
