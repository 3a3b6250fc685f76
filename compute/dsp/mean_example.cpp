#include "compute/dsp/mean_example.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "compute/dsp/spectrum.h"
#include "compute/dsp/vector_math/stft.h"

namespace laglens {
namespace {

std::vector<double> centreExample(const Samples& example) {
    std::vector<double> values = example.toDoubles();
    const double mean = std::reduce(values.begin(), values.end()) / std::max<double>(values.size(), 1);
    for (double& value : values) value -= mean;
    return values;
}

/// The fast Griffin-Lim algorithm. `magnitudes` has every row of `spectrogram`. `waveform` supplies the first phases,
/// and receives the result.
void fitWaveformToMagnitudes(std::vector<float>& waveform, std::span<const float> magnitudes,
                             const Spectrogram& spectrogram) {
    constexpr int kIterationCount = 64;
    constexpr float kMomentum = 0.99F;
    constexpr float kMinWindowEnergy = 0.05F;  // Limits the gain at both ends, where the window approaches 0.
    const Index size = spectrogram.window;
    const Index rowCount = size / 2 + 1;
    const Index frameCount = std::ssize(magnitudes) / rowCount;
    std::vector<float> window(size);
    for (Index index = 0; index < size; ++index)
        window[index] = static_cast<float>(0.5 - 0.5 * std::cos(2 * std::numbers::pi * index / size));
    std::vector<float> windowEnergy(waveform.size());
    for (Index frame = 0; frame < frameCount; ++frame) {
        for (Index index = 0; index < size; ++index)
            windowEnergy[frame * spectrogram.hop + index] += window[index] * window[index];
    }

    const RealFft fft(static_cast<int>(size));
    const AlignedBuffer<float> values(size);
    const AlignedBuffer<Complex> spectrum(rowCount);
    std::vector<float> previous = waveform;
    std::vector<float> accelerated(waveform.size());
    for (int iteration = 0; iteration < kIterationCount; ++iteration) {
        for (std::size_t index = 0; index < waveform.size(); ++index)
            accelerated[index] = waveform[index] + kMomentum * (waveform[index] - previous[index]);
        previous.swap(waveform);
        std::ranges::fill(waveform, 0);
        for (Index frame = 0; frame < frameCount; ++frame) {
            const Index start = frame * spectrogram.hop;
            for (Index index = 0; index < size; ++index) values[index] = accelerated[start + index] * window[index];
            fft.forward(values.data(), spectrum.data());
            for (Index row = 0; row < rowCount; ++row) {
                const float magnitude = magnitudes[row * frameCount + frame] / size;
                const float presentMagnitude = std::sqrt(std::norm(spectrum[row]));
                spectrum[row] = presentMagnitude > 0 ? spectrum[row] / presentMagnitude * magnitude : magnitude;
            }
            fft.inverse(spectrum.data(), values.data());
            for (Index index = 0; index < size; ++index) waveform[start + index] += values[index] * window[index];
        }
        for (std::size_t index = 0; index < waveform.size(); ++index)
            waveform[index] /= std::max(windowEnergy[index], kMinWindowEnergy);
    }
}

}  // namespace

Samples computeMeanWaveform(std::span<const Samples> examples, bool alignsSigns) {
    const std::vector<double> first = centreExample(examples.front());
    std::vector<double> mean(first.size());
    double normSum = 0;
    for (const Samples& example : examples) {
        const std::vector<double> values = centreExample(example);
        const double norm = std::sqrt(std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0));
        if (norm == 0) continue;
        const bool isInverted =
            alignsSigns && std::transform_reduce(values.begin(), values.end(), first.begin(), 0.0) < 0;
        for (std::size_t index = 0; index < mean.size(); ++index)
            mean[index] += values[index] / (isInverted ? -norm : norm);
        normSum += norm;
    }
    for (double& value : mean) value *= normSum / examples.size() / examples.size();
    return Samples(std::move(mean));
}

Samples computeSpectralMean(std::span<const Samples> examples, const Spectrogram& spectrogram, Range rows) {
    // Frames must overlap by half to determine a waveform. More overlap than this only makes the fit slower and worse.
    const Spectrogram grid{spectrogram.window,
                           std::clamp(spectrogram.hop, spectrogram.window / 4, spectrogram.window / 2)};
    const Index frameCount = grid.countFrames(examples.front().size());
    const Range allRows{0, grid.window / 2 + 1};
    std::vector<float> mean(frameCount * allRows.size());
    std::vector<float> waveform(examples.front().size());
    double normSum = 0;
    for (const Samples& example : examples) {
        const Samples centred(centreExample(example));
        const std::vector<float> cells = computeStftMagnitudes(centred, grid, allRows);
        double energy = 0;
        for (const double cell : std::span(cells).subspan(rows.begin * frameCount, rows.size() * frameCount))
            energy += cell * cell;
        if (energy == 0) continue;
        const double norm = std::sqrt(energy);
        for (std::size_t cell = 0; cell < cells.size(); ++cell)
            mean[cell] += static_cast<float>(cells[cell] / norm / examples.size());
        for (Index index = 0; normSum == 0 && index < centred.size(); ++index)
            waveform[index] = static_cast<float>(centred[index] / norm);
        normSum += norm;
    }
    fitWaveformToMagnitudes(waveform, mean, grid);
    for (float& value : waveform) value *= static_cast<float>(normSum / examples.size());
    return Samples(std::move(waveform));
}

Index findExampleLag(const Samples& reference, const Samples& other, const std::optional<Spectrogram>& spectrogram,
                     Range rows) {
    const auto computeFeatures = [&](const Samples& example) {
        if (!spectrogram) return Rows{Samples(centreExample(example)), example.size()};
        return Rows{Samples(centreExample(Samples(computeStftMagnitudes(example, *spectrogram, rows)))),
                    spectrogram->countFrames(example.size())};
    };
    const Rows first = computeFeatures(reference);
    const Rows second = computeFeatures(other);
    if (first.count() == 0 || second.count() == 0) return 0;
    const auto size = static_cast<Index>(std::bit_ceil<std::uint64_t>(first.length + second.length));
    Spectrum product(size / 2 + 1);
    for (Index row = 0; row < first.count(); ++row) {
        const Spectrum firstSpectrum = computeRfft(first.row(row), 0, size);
        const Spectrum secondSpectrum = computeRfft(second.row(row), 0, size);
        for (std::size_t bin = 0; bin < product.size(); ++bin)
            product[bin] += std::conj(firstSpectrum[bin]) * secondSpectrum[bin];
    }
    const std::vector<double> correlation = computeInverseRfft(std::move(product), size);
    const Index peak =
        std::ranges::max_element(correlation, {}, [&](double value) { return spectrogram ? value : std::abs(value); }) -
        correlation.begin();
    return (peak < second.length ? peak : peak - size) * (spectrogram ? spectrogram->hop : 1);
}

}  // namespace laglens
