#include "compute/analyses/discover/link_thresholds.h"

#include <numbers>

#include "compute/analyses/scan/noise_pass.h"
#include "compute/core/median.h"

namespace laglens {
namespace {

constexpr Index kDistantWindowCount = 5;

NoiseWindows makeLinkNoiseWindows(const DiscoverRecord& record) {
    constexpr Index kSampledLengthInKernels = 7;
    constexpr double kMaxWindowLengthInKernels = 128;
    const Index kernelLength = std::max(record.length / record.signal.samplesPerPosition(),
                                        Index{kScoresPerNoiseWindow} / kSampledLengthInKernels);
    std::vector<Range> positions;
    double positionCount = 0;
    for (const Range starts : record.findWindowStarts())
        positionCount += positions.emplace_back(record.toPositions(starts)).size();
    std::erase_if(positions, std::mem_fn(&Range::empty));
    const Index sampledLength = kSampledLengthInKernels * kernelLength;
    return {positions,
            std::clamp<double>(positionCount / kDistantWindowCount, sampledLength,
                               kMaxWindowLengthInKernels * kernelLength),
            sampledLength, 0};
}

/// Returns the number of MADs that Gaussian noise exceeds in 1% of all records of `scoreCount` scores, over that of the
/// default threshold. It is at least 1.
double computeMarginFactor(double scoreCount) {
    constexpr double kFalseAlarmProbability = 0.01;
    constexpr double kMadsPerSigma = 1.4826;
    constexpr double kResolution = 0.002;
    double factor = 1;
    const auto countFalseAlarms = [&] {
        return scoreCount * std::erfc(factor * NoiseRule::kMarginInMads / kMadsPerSigma / std::numbers::sqrt2) / 2;
    };
    while (countFalseAlarms() > kFalseAlarmProbability) factor += kResolution;
    return factor;
}

}  // namespace

float scaleThreshold(float score, double factor) {
    // An exact copy must reach the result despite rounding.
    constexpr float kMaxThreshold = 0.9999F;
    // Equals tanh(factor * atanh(score)), in a fraction of the time.
    const float ratio = std::pow((1 - score) / (1 + score), static_cast<float>(factor));
    return std::min((1 - ratio) / (1 + ratio), kMaxThreshold);
}

LinkThresholds::LinkThresholds(const DiscoverRecord& record)
    : m_record(record),
      m_windows(makeLinkNoiseWindows(record)),
      m_marginFactor(computeMarginFactor(2 * countLaterScores(record))) {
    Kernel query{.band = record.band};
    const Samples zeros{std::vector<float>(record.length)};
    for (const Trace& trace : record.signal.traces()) query.channels.push_back({trace.name, zeros});
    DefaultThreshold::WindowCache windowCache;
    const DefaultThreshold defaultThreshold(record.signal, query, {}, {}, windowCache);
    m_rule = defaultThreshold.rule();
    m_rule.minScoreCount = kScoresPerNoiseWindow / 4;
    m_unmeasuredThreshold = defaultThreshold.getMinThreshold({});
}

Index LinkThresholds::findLocalWindow(Index centre) const {
    const Index position = centre / m_record.signal.samplesPerPosition();
    return m_windows.findWindows({position, position + 1}).end - 1;
}

std::vector<Index> LinkThresholds::selectWindows(Index centre) const {
    std::set<Index> windows{findLocalWindow(centre)};
    for (Index index = 0; index < kDistantWindowCount; ++index)
        windows.insert((2 * index + 1) * m_windows.windowCount() / (2 * kDistantWindowCount));
    return {windows.begin(), windows.end()};
}

void LinkThresholds::appendRangesToLoad(Index centre, std::vector<Range>& ranges) const {
    const Index hop = m_record.signal.samplesPerPosition();
    std::vector<SampledRange> sampledRanges;
    for (const Index window : selectWindows(centre))
        m_windows.appendSampledRanges(window, kUnboundedRange, sampledRanges);
    for (const SampledRange& range : sampledRanges)
        ranges.push_back({range.positions.begin * hop, range.positions.end * hop + m_record.length});
}

std::vector<LinkThresholds::Measurement> LinkThresholds::measure(BankScan& bank, Index centre, const Job& job) const {
    const std::vector<Index> windows = selectWindows(centre);
    const Index windowCount = std::ssize(windows);
    const Index kernelCount = bank.kernelCount();
    std::vector<SampledRange> ranges;
    for (Index row = 0; row < windowCount; ++row) {
        const std::size_t firstRange = ranges.size();
        m_windows.appendSampledRanges(windows[row], kUnboundedRange, ranges);
        for (SampledRange& range : std::span(ranges).subspan(firstRange)) range.window = row;
    }
    const auto sample = sampleScores(bank, ranges, {0, windowCount}, {0, kernelCount}, m_windows.stride(), job);
    const std::vector<float> thresholds = sample ? sample->computeThresholds(std::vector(kernelCount, m_rule))
                                                 : std::vector<float>(windowCount * kernelCount, NAN);

    const Index localRow = std::ranges::find(windows, findLocalWindow(centre)) - windows.begin();
    std::vector<Measurement> measurements;
    std::vector<double> values;
    for (Index kernel = 0; kernel < kernelCount; ++kernel) {
        values.clear();
        for (Index row = 0; row < windowCount; ++row) {
            if (const float value = thresholds[row * kernelCount + kernel]; !std::isnan(value)) values.push_back(value);
        }
        const float typical = values.empty() ? m_unmeasuredThreshold : static_cast<float>(computeMedian(values));
        const float local = thresholds[localRow * kernelCount + kernel];
        measurements.push_back(
            {scaleThreshold(typical, m_marginFactor), scaleThreshold(std::fmax(typical, local), m_marginFactor)});
    }
    return measurements;
}

}  // namespace laglens
