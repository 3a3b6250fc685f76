#include "widgets/surface/spectrum.h"

#include <tbb/parallel_for.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "compute/dsp/vector_math/fftw.h"

namespace laglens::widgets {
namespace {

constexpr Index kHopsPerFrame = 8;
constexpr Index kSamplesPerCheckpoint = Index{1} << 21;
constexpr double kMaxDynamicRangeDb = 80;

/// Computes power spectra of Hann-windowed frames. Not thread-safe.
class FramePower {
public:
    explicit FramePower(int frameSize)
        : m_fft(frameSize),
          m_input(frameSize),
          m_output(frameSize),
          m_window(frameSize),
          m_frame(frameSize),
          m_power(frameSize / 2) {
        for (int index = 0; index < frameSize; ++index)
            m_window[index] = 1 - std::cos(2 * std::numbers::pi * (index + 0.5) / frameSize);
    }

    /// Empty if a sample is missing.
    std::span<const double> computePower(const Trace& trace, Index first) {
        const int frameSize = m_fft.size();
        trace.samplesIn({first, first + frameSize}).visit([&](auto values) {
            std::ranges::copy(values, m_frame.begin());
        });
        const double mean = std::reduce(m_frame.begin(), m_frame.end()) / frameSize;
        if (!std::isfinite(mean)) return {};

        // Normalised before the conversion to float32, since samples may have any magnitude.
        double maxValue = std::numeric_limits<double>::min();
#pragma omp simd reduction(max : maxValue)
        for (int index = 0; index < frameSize; ++index) maxValue = std::max(maxValue, std::abs(m_frame[index] - mean));
        const double scale = 1 / maxValue;
        for (int index = 0; index < frameSize; ++index)
            m_input[index] = (m_frame[index] - mean) * scale * m_window[index];
        m_fft(m_input.data(), m_output.data());
        const double powerScale = std::pow(2 * maxValue / frameSize, 2);
        for (int bin = 0; bin < frameSize / 2; ++bin) {
            m_power[bin] = powerScale *
                           (m_output[bin].real() * m_output[bin].real() + m_output[bin].imag() * m_output[bin].imag());
        }
        return m_power;
    }

private:
    InverseFft m_fft;
    AlignedBuffer<Complex> m_input;
    AlignedBuffer<Complex> m_output;
    std::vector<double> m_window;
    std::vector<double> m_frame;
    std::vector<double> m_power;
};

float toDecibels(double power) { return power > 0 ? 10 * std::log10(power) : NAN; }

/// Returns the spectrogram of `hops` in dB, one row per frequency, with `width` hops merged into each column.
std::vector<float> computeSpectrogramDb(const Trace& trace, int frameSize, Range hops, Index width, const Job& job) {
    const Index hop = frameSize / kHopsPerFrame;
    const Index columnCount = divideRoundingUp(hops.size(), width);
    const Index stride = std::min(width, kHopsPerFrame / 2);
    const Index columnsPerCheckpoint = std::max<Index>(1, kSamplesPerCheckpoint / (frameSize * width / stride));
    std::vector<float> levels(columnCount * frameSize / 2);
    for (Index first = 0; first < columnCount; first += columnsPerCheckpoint) {
        job.checkpoint(static_cast<double>(first) / columnCount);
        tbb::parallel_for(
            tbb::blocked_range(first, std::min(first + columnsPerCheckpoint, columnCount), 8),
            [&](const auto& columnRange) {
                FramePower frames(frameSize);
                std::vector<double> maxPower(frameSize / 2);
                for (Index column = columnRange.begin(); column < columnRange.end(); ++column) {
                    std::ranges::fill(maxPower, 0);
                    const Index begin = hops.begin + column * width;
                    for (Index index = begin + stride / 2; index < std::min(begin + width, hops.end); index += stride) {
                        const std::span<const double> power = frames.computePower(trace, index * hop - frameSize / 2);
                        for (std::size_t bin = 0; bin < power.size(); ++bin)
                            maxPower[bin] = std::max(maxPower[bin], power[bin]);
                    }
                    for (int bin = 0; bin < frameSize / 2; ++bin)
                        levels[bin * columnCount + column] = toDecibels(maxPower[bin]);
                }
            });
    }
    return levels;
}

}  // namespace

PowerSurface PowerSurface::compute(const Trace& trace, double start, const Job& job) {
    // Frames are about 20 ms at audio rates, and 128 samples at lower rates.
    const double rate = trace.rate.value_or(1);
    const int frameSize = std::bit_ceil(static_cast<unsigned>(std::clamp(rate * 0.02, 128.0, 2048.0)));
    const Index hop = frameSize / kHopsPerFrame;
    const UniformCells x = UniformCells::fromCentres(start, hop / rate, divideRoundingUp(trace.length(), hop));
    const UniformCells y = UniformCells::fromCentres(0, rate / frameSize, frameSize / 2);
    const auto computeTile = [trace, frameSize, x, y](Range columns, Index width, Range rows, const Job& tileJob) {
        const UniformCells merged = x.mergeCells(columns, width);
        const Rows fullGrid{Samples(computeSpectrogramDb(trace, frameSize, columns, width, tileJob)), merged.count};
        return Grid::create(merged, y.mergeCells(rows, 1), fullGrid.slice(rows).samples);
    };
    const Surface surface = Surface({x, y, computeTile, y.count}).withComputedOverview(job);

    std::vector<float> levels;
    if (const Grid* fullGrid = surface.overview()) {
        std::copy_if(fullGrid->highRow(0), fullGrid->highRow(fullGrid->y.count), std::back_inserter(levels),
                     [](float level) { return std::isfinite(level); });
    }
    if (levels.empty()) return {surface, {-kMaxDynamicRangeDb, 0}};
    const auto background = levels.begin() + std::ssize(levels) / 4;
    std::ranges::nth_element(levels, background);
    const double maxLevel = std::ranges::max(levels);
    return {surface, {std::clamp<double>(*background, maxLevel - kMaxDynamicRangeDb, maxLevel - 20), maxLevel}};
}

std::vector<double> computeColumnPower(const Trace& trace, Range positions, int frameSize, int columnCount) {
    constexpr Index kMaxFramesPerColumn = 8;
    const Index binCount = frameSize / 2;
    const Index framesPerColumn =
        std::clamp<Index>(divideRoundingUp(positions.size(), binCount * columnCount), 1, kMaxFramesPerColumn);
    const Index frameCount = framesPerColumn * columnCount;
    FramePower frames(frameSize);
    std::vector<double> maxPower(binCount * columnCount);
    for (Index frame = 0; frame < frameCount; ++frame) {
        const Index centre = positions.begin + (2 * frame + 1) * positions.size() / (2 * frameCount);
        double* bin = &maxPower[frame / framesPerColumn * binCount];
        for (const double power : frames.computePower(trace, centre - frameSize / 2)) {
            *bin = std::max(*bin, power);
            ++bin;
        }
    }
    return maxPower;
}

std::vector<float> computeMeanSpectrum(const Trace& trace) {
    constexpr Index kFrameCount = 64;
    const int frameSize = std::bit_floor(static_cast<unsigned>(std::clamp<Index>(trace.length() / 8, 16, 4096)));
    FramePower frames(frameSize);
    std::vector<double> sum(frameSize / 2);
    for (Index frame = 0; frame < kFrameCount; ++frame) {
        const std::span<const double> power =
            frames.computePower(trace, (trace.length() - frameSize) * frame / (kFrameCount - 1));
        for (std::size_t bin = 0; bin < power.size(); ++bin) sum[bin] += power[bin];
    }
    const double maxValue = std::ranges::max(sum);
    std::vector<float> levels(sum.size());
    std::ranges::transform(sum, levels.begin(), [maxValue](double power) { return toDecibels(power / maxValue); });
    return levels;
}

}  // namespace laglens::widgets
