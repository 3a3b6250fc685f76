#include "compute/correlation/thresholds/default_threshold.h"

#include <numbers>
#include <utility>

#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/vector_math/noise_statistics.h"

namespace laglens {
namespace {

/// The margin in standard deviations: 9 MAD of a Gaussian.
constexpr double kMarginInSigmas = 6;

/// Applies where a record has too few scores to measure its noise.
constexpr float kUnmeasuredThreshold = 0.7F;

/// Returns the standard deviation of the kernel's scores on white noise.
double computeWhiteNoiseSigma(std::span<const ShiftedChannel> channels) {
    double weightSum = 0;
    double variance = 0;
    for (const ShiftedChannel& channel : channels) {
        weightSum += channel.weight;
        variance += channel.weight * channel.weight / std::max<Index>(channel.length, 1);
    }
    return weightSum > 0 ? std::sqrt(variance) / weightSum : 1;
}

/// Calls that fill a recording scatter the scores far more than noise does, so the margin is limited to what stationary
/// noise needs. Unrelated sounds resemble a template more than noise does, so a quiet recording must not lower it much.
NoiseRule makeSpectrogramRule(Index frameCount, Index rowCount, const Spectrogram& spectrogram) {
    constexpr double kCellsPerIndependentCell = 3;
    const double independentFrameCount =
        std::max(frameCount * std::min(2.0 * spectrogram.hop / spectrogram.window, 1.0), 1.0);
    const auto narrowBandMargin = static_cast<float>(kMarginInSigmas / std::sqrt(independentFrameCount));
    const auto broadBandMargin =
        static_cast<float>(narrowBandMargin * std::sqrt(kCellsPerIndependentCell / std::max<Index>(rowCount, 1)));
    const float maxMargin = std::min(narrowBandMargin, std::max(broadBandMargin, std::atanh(kUnmeasuredThreshold)));
    return {std::min(maxMargin, std::max(broadBandMargin, std::atanh(0.4F))), maxMargin};
}

/// The threshold of a window is never below that of a neighbour, since the noise may change between their samples.
/// Returns `minThreshold` if none of the three has a higher one.
float getNeighbourhoodThreshold(const NoiseProfile& profile, Index window, float minThreshold) {
    for (Index neighbour = window - 1; neighbour <= window + 1; ++neighbour) {
        if (const float threshold = profile.getThreshold(neighbour); threshold > minThreshold) minThreshold = threshold;
    }
    return minThreshold;
}

}  // namespace

float NoiseProfile::getThreshold(Index window) const {
    return Range{0, std::ssize(thresholds)}.contains(window - firstWindow) ? thresholds[window - firstWindow] : NAN;
}

void NoiseProfile::setThreshold(Index window, float threshold) {
    if (std::isnan(threshold)) return;
    if (thresholds.empty()) firstWindow = window;
    if (window < firstWindow) thresholds.insert(thresholds.begin(), std::exchange(firstWindow, window) - window, NAN);
    if (window - firstWindow >= std::ssize(thresholds)) thresholds.resize(window - firstWindow + 1, NAN);
    thresholds[window - firstWindow] = threshold;
}

DefaultThreshold::DefaultThreshold(const Signal& signal, const Kernel& kernel, const ScanOptions& options,
                                   std::span<const Range> validRanges, WindowCache& windowCache)
    : m_signal(&signal),
      m_kernelLength(signal.kind() == Signal::Kind::Network ? kernel.length() : signal.getExtent(kernel)) {
    constexpr Index kMinRoundedLength = 64;
    constexpr double kWindowLengthInKernels = 128;
    // The most that one FFT of eight kernel lengths holds, beside the moveouts of a network.
    const Index sampledLengthInKernels = signal.kind() == Signal::Kind::Network ? 5 : 7;
    if (signal.kind() == Signal::Kind::Network) {
        m_channels = getShiftedChannels(signal, kernel);
        if (!m_channels.empty()) m_kernelLength = std::ranges::max(m_channels, {}, &ShiftedChannel::length).length;
        m_rule.minMargin = static_cast<float>(kMarginInSigmas * computeWhiteNoiseSigma(m_channels));
    } else if (signal.kind() == Signal::Kind::Spectrogram) {
        m_rule = makeSpectrogramRule(m_kernelLength, getBandRows(signal, kernel).size(), signal.spectrogram());
    } else {
        m_rule.minMargin = static_cast<float>(kMarginInSigmas / std::sqrt(std::max<Index>(m_kernelLength, 1)));
    }
    // The tail of a Gaussian at this many times the margin is smaller by the number of variants.
    m_rule.marginScale =
        static_cast<float>(std::sqrt(1 + 2 * std::log(options.variantCount) / (kMarginInSigmas * kMarginInSigmas)));
    // The scores of a spectrogram, or with a channel shift, are skewed upwards and need the whole margin.
    if (signal.kind() != Signal::Kind::Spectrogram && options.surface.maxChannelShift == 0)
        m_rule.ignoredOffset = 1 / NoiseRule::kMarginInMads;

    const Index roundedLength =
        std::llround(std::exp2(std::round(std::log2(std::max(m_kernelLength, kMinRoundedLength)))));
    std::shared_ptr<const NoiseWindows>& windows = windowCache[roundedLength];
    if (!windows) {
        const double windowLength = options.madWindow
                                        ? std::max<double>(*options.madWindow / signal.samplesPerPosition(),
                                                           2 * sampledLengthInKernels * roundedLength)
                                        : kWindowLengthInKernels * roundedLength;
        // No kernel of this rounded length has a score in the last positions of a range.
        const auto unscoredLength =
            static_cast<Index>(roundedLength > kMinRoundedLength ? roundedLength / std::numbers::sqrt2 : 0);
        std::vector<Range> scoredRanges;
        for (const Range range : validRanges) {
            if (range.size() > unscoredLength) scoredRanges.push_back({range.begin, range.end - unscoredLength});
        }
        // Sampling more makes a record that events fill less erratic, but would double the time of a short network
        // scan.
        const double totalSampledLength =
            (signal.kind() == Signal::Kind::Network ? 1 : 6) * kWindowLengthInKernels * roundedLength;
        windows = std::make_shared<NoiseWindows>(scoredRanges, windowLength, sampledLengthInKernels * roundedLength,
                                                 totalSampledLength);
    }
    m_windows = windows;
    // A record of one window loses two kernel lengths around its best score.
    const Index minLengthInKernels = m_windows->windowCount() == 1 ? 4 : 2;
    m_rule.minScoreCount =
        static_cast<int>(std::max<Index>(minLengthInKernels * m_kernelLength / m_windows->stride(), 32));
}

/// Missing channels raise the scores of noise, and the detection statistic already corrects for that.
void DefaultThreshold::addWindow(NoiseProfile& profile, Index window, float threshold) const {
    double channelFraction = m_channels.empty() ? 1 : 0;
    for (const double fraction : {0.5, 0.25, 0.75}) {
        if (channelFraction >= 1) break;
        channelFraction = std::max(
            channelFraction,
            getRecordedChannelFraction(*m_signal, m_channels, m_windows->getSampledPosition(window, fraction)));
    }
    if (std::isnan(threshold)) return;
    profile.setThreshold(window, channelFraction < 1
                                     ? std::max(correctForChannelFraction(threshold, channelFraction), getFloor())
                                     : threshold);
}

/// In a record of one window, a match could be a large part of the scores. Leaving out those around the best one gives
/// a record the same threshold with and without it. The margin grows with the error of a MAD from few independent
/// scores.
float DefaultThreshold::computeShortRecordThreshold(std::vector<float>& scores) const {
    constexpr double kSquaredErrorFactor =
        45;  // The margin in sigmas times the relative error of a MAD of one score, squared.
    constexpr double kMaxMarginGrowth = 1.5;
    const auto countWithin = [&](float centre, float radius) {
        return countScoresWithin(scores.data(), centre, radius);
    };
    const Index best =
        std::ranges::max_element(scores, {}, [](float score) { return std::fmax(std::abs(score), 0.0F); }) -
        scores.begin();
    const Index radius = m_kernelLength / m_windows->stride();
    const Range guard = Range{best - radius, best + radius + 1}.intersection({0, std::ssize(scores)});
    std::fill_n(scores.begin() + guard.begin, guard.size(), NAN);

    const int scoreCount = countWithin(0, 2);
    const NoiseStatistics noise = m_rule.computeStatistics(scoreCount, countWithin);
    const double margin = NoiseRule::computeMargin(noise);
    const double independentCount =
        scoreCount * std::min(m_windows->stride() * std::pow(m_rule.minMargin / margin, 2), 1.0);
    const double growth = std::min(std::sqrt(1 + kSquaredErrorFactor / independentCount), kMaxMarginGrowth);
    return m_rule.computeThreshold(noise.median, static_cast<float>(margin * growth));
}

void DefaultThreshold::closeWindow(NoiseProfile& profile, NoiseProfile::OpenWindow& window) const {
    const auto countWithin = [&](float centre, float radius) {
        return countScoresWithin(window.scores.data(), centre, radius);
    };
    const int scoreCount = countWithin(0, 2);
    if (m_windows->windowCount() == 1 && scoreCount < m_rule.minScoreCount) {
        // The threshold is reported for any record that has scores, even if no peak reaches it.
        if (scoreCount > 0) profile.setThreshold(window.window, getMinThreshold({}));
        return;
    }
    addWindow(profile, window.window,
              m_windows->windowCount() == 1 ? computeShortRecordThreshold(window.scores)
                                            : m_rule.computeWindowThreshold(countWithin));
}

void DefaultThreshold::merge(NoiseProfile& total, NoiseProfile later) const {
    for (Index window = later.firstWindow; const float threshold : later.thresholds)
        total.setThreshold(window++, threshold);
    std::vector<NoiseProfile::OpenWindow>& windows = total.openWindows;
    for (NoiseProfile::OpenWindow& window : later.openWindows) {
        if (!windows.empty() && windows.back().window == window.window) {
            std::ranges::transform(windows.back().scores, window.scores, windows.back().scores.begin(),
                                   [](float first, float second) { return std::isnan(first) ? second : first; });
            continue;
        }
        // Only the first and the last window can continue in other ranges.
        if (windows.size() > 1) {
            closeWindow(total, windows.back());
            windows.pop_back();
        }
        windows.push_back(std::move(window));
    }
}

void DefaultThreshold::closeWindows(NoiseProfile& profile) const {
    for (NoiseProfile::OpenWindow& window : std::exchange(profile.openWindows, {})) closeWindow(profile, window);
}

float DefaultThreshold::getMinThreshold(const NoiseProfile& profile) const {
    std::vector<float> thresholds = profile.thresholds;
    std::erase_if(thresholds, [](float threshold) { return std::isnan(threshold); });
    if (thresholds.empty())
        return std::max(static_cast<float>(std::tanh(m_rule.marginScale * std::atanh(double{kUnmeasuredThreshold}))),
                        getFloor());
    const auto median = thresholds.begin() + (std::ssize(thresholds) - 1) / 2;
    std::ranges::nth_element(thresholds, median);
    return *median;
}

std::vector<std::pair<Index, double>> DefaultThreshold::makeSteps(const NoiseProfile& profile) const {
    const float minThreshold = getMinThreshold(profile);
    std::vector<std::pair<Index, double>> steps;
    steps.reserve(m_windows->windowCount());
    for (Index window = 0; window < m_windows->windowCount(); ++window) {
        const float threshold = getNeighbourhoodThreshold(profile, window, minThreshold);
        if (steps.empty() || steps.back().second != threshold)
            steps.emplace_back(m_windows->getFirstPosition(window), threshold);
    }
    return steps;
}

float DefaultThreshold::getLowerBound(const NoiseProfile& profile, Range positions, float assumedMinimum,
                                      bool& usesAssumption) const {
    const Range windows = m_windows->findWindows(positions);
    float bound = INFINITY;
    for (Index window = windows.begin; window < windows.end; ++window) {
        const float threshold = getNeighbourhoodThreshold(profile, window, -INFINITY);
        usesAssumption = usesAssumption || threshold == -INFINITY;
        bound = std::min(bound, threshold == -INFINITY ? std::max(assumedMinimum, getFloor()) : threshold);
    }
    return bound;
}

float DefaultThreshold::estimateMinThreshold(const MedianMad& sample) const {
    constexpr float kSafetyFactor = 0.8F;
    const NoiseStatistics noise{static_cast<float>(sample.median), static_cast<float>(sample.mad)};
    return kSafetyFactor * m_rule.computeThreshold(noise.median, NoiseRule::computeMargin(noise));
}

}  // namespace laglens
