#include "compute/analyses/scan/frame_alignment.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "compute/correlation/banks/kernel_checks.h"
#include "compute/correlation/banks/spectrogram_template.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/stft.h"

namespace laglens {
namespace {

struct OffsetScore {
    Index offset = 0;
    double score = 0;
};

Index countFrameSamples(const Spectrogram& spectrogram, Index frameCount) {
    return (frameCount - 1) * spectrogram.hop + spectrogram.window;
}

/// Returns the vertex of the parabola through three points, or nullopt if it has no maximum.
std::optional<OffsetScore> findParabolaMaximum(std::span<const OffsetScore, 3> points) {
    const auto getSlope = [](OffsetScore a, OffsetScore b) { return (b.score - a.score) / (b.offset - a.offset); };
    const double slope = getSlope(points[0], points[1]);
    const double curvature = (getSlope(points[1], points[2]) - slope) / (points[2].offset - points[0].offset);
    if (!(curvature < -1e-12)) return {};
    const Index offset = std::llround((points[0].offset + points[1].offset - slope / curvature) / 2);
    return OffsetScore{
        offset, points[0].score + (offset - points[0].offset) * (slope + curvature * (offset - points[1].offset))};
}

/// Returns the offset to evaluate after the sorted `points`, or nullopt once no better score is expected.
std::optional<Index> chooseNextOffset(std::span<const OffsetScore> points, Range offsets, Index step) {
    constexpr double kMinExpectedGain = 3e-4;
    const auto best = std::ranges::max_element(points, {}, &OffsetScore::score);
    if (best + 1 == points.end() && best->offset < offsets.end - 1)
        return std::min(best->offset + step, offsets.end - 1);
    if (best == points.begin() && best->offset > offsets.begin) return std::max(best->offset - step, offsets.begin);
    if (points.size() < 3) return (points.front().offset + points.back().offset) / 2;
    const Index first = std::clamp<Index>(best - points.begin() - 1, 0, std::ssize(points) - 3);
    const std::optional<OffsetScore> vertex = findParabolaMaximum(points.subspan(first).first<3>());
    if (!vertex || !offsets.contains(vertex->offset) || vertex->score < best->score + kMinExpectedGain) return {};
    return vertex->offset;
}

/// Climbs from offset 0, which has `score`, in steps of `step`, and then interpolates successive parabolas.
double searchMaximum(double score, Range offsets, Index step, const std::function<double(Index)>& computeScore) {
    constexpr std::size_t kMaxPointCount = 12;
    std::vector<OffsetScore> points{{0, score}};
    while (points.size() < kMaxPointCount) {
        const std::optional<Index> offset = chooseNextOffset(points, offsets, step);
        if (!offset) break;
        const auto next = std::ranges::lower_bound(points, *offset, {}, &OffsetScore::offset);
        if (next != points.end() && next->offset == *offset) break;
        points.insert(next, {*offset, computeScore(*offset)});
    }
    return std::ranges::max(points, {}, &OffsetScore::score).score;
}

}  // namespace

FrameAligner::FrameAligner(const Signal& signal, const Kernel& kernel)
    : m_spectrogram(signal.spectrogram()),
      m_frameCount(signal.getExtent(kernel)),
      m_rows(getBandRows(signal, kernel)),
      m_cells(m_frameCount * m_rows.size()) {
    standardise(computeTemplateCells(signal, kernel), Score::Pearson, m_cells.data());
}

Range FrameAligner::getRequiredSamples(const Signal& signal, const Kernel& kernel, Index position) {
    const Spectrogram& spectrogram = signal.spectrogram();
    return Range{-spectrogram.hop, countFrameSamples(spectrogram, signal.getExtent(kernel)) + spectrogram.hop}.movedBy(
        position);
}

float FrameAligner::computeRefinedScore(const Trace& trace, Index position, float score) const {
    const Index hop = m_spectrogram.hop;
    const Range window = Range{0, countFrameSamples(m_spectrogram, m_frameCount)}.movedBy(position);
    const Segment* segment = trace.findSegmentContaining(window);
    if (segment == nullptr) return score;
    const Range offsets =
        Range{-hop, hop + 1}.intersection({segment->position - window.begin, segment->range().end - window.end + 1});
    const double sign = score < 0 ? -1 : 1;
    Stft stft(m_spectrogram);
    std::vector<float> cells(m_cells.size());
    std::vector<double> normalized(m_cells.size());
    std::vector<char> isFrameMissing(m_frameCount);
    const auto computeScore = [&](Index offset) {
        stft(trace.samplesIn(window.movedBy(offset)), static_cast<int>(m_frameCount), m_rows, cells.data(),
             m_frameCount, isFrameMissing.data());
        if (std::ranges::count(isFrameMissing, 0) < m_frameCount) return 0.0;
        standardise(Samples(std::span<const float>(cells), nullptr), Score::Pearson, normalized.data());
        return sign * computeDotProduct(normalized.data(), m_cells.data(), static_cast<int>(m_cells.size()));
    };
    // The magnitudes of a frame change little within a sixth of its length.
    const Index step = divideRoundingUp(std::min(hop, m_spectrogram.window / 2), 3);
    return static_cast<float>(sign * std::min(searchMaximum(sign * score, offsets, step, computeScore), 1.0));
}

}  // namespace laglens
