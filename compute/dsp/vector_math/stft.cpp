#include "compute/dsp/vector_math/stft.h"

#include "compute/backend/spectrogram_frames.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {
namespace {

/// One cache line per row.
constexpr int kFramesPerBatch = 16;

/// The bit patterns of absolute values sort like the values, with NaN above infinity.
template <class Term>
[[gnu::always_inline]] inline float findMaxTermMagnitude(int count, Term term) {
    int maxMagnitude = 0;
    for (int i = 0; i < count; ++i) maxMagnitude = std::max(maxMagnitude, __builtin_bit_cast(int, term(i)) & INT32_MAX);
    return __builtin_bit_cast(float, maxMagnitude);
}

template <class Value>
LAGLENS_VECTORISED FrameScale applyFrameWindow(const Value* samples, const float* window, int size,
                                               Spectrogram::Scale cellScale, float* __restrict windowed) {
    const Value dcOffset = samples[size / 2];
    const float maxMagnitude = findMaxTermMagnitude(
        size, [&](int i) { return windowed[i] = window[i] * static_cast<float>(samples[i] - dcOffset); });
    const FrameScale scale = FrameScale::create(maxMagnitude, static_cast<float>(dcOffset), cellScale);
    const float factor = 1 / scale.magnitude;
    for (int i = 0; i < size; ++i) windowed[i] *= factor;
    return scale;
}

LAGLENS_VECTORISED void computeFrameCells(const Complex* spectrum, int binCount, Range rows, float magnitude,
                                          Spectrogram::Scale scale, float* __restrict cells) {
    const auto getPower = [&](Index row) {
        return spectrum[row].real() * spectrum[row].real() + spectrum[row].imag() * spectrum[row].imag();
    };
    if (scale == Spectrogram::Scale::Linear) {
        for (Index row = rows.begin; row < rows.end; ++row) cells[row] = std::sqrt(getPower(row)) * magnitude;
        return;
    }
    for (Index row = 0; row < binCount; ++row) cells[row] = getPower(row);
    const float floor = computeDecibelFloor(
        findMaxTermMagnitude(binCount - kDcRowCount, [&](int i) { return cells[kDcRowCount + i]; }));
    for (Index row = rows.begin; row < rows.end; ++row) cells[row] = computeDecibelCell(cells[row], floor, magnitude);
}

/// Transposes in 4 x 4 tiles, which fit the registers at every SIMD width.
LAGLENS_VECTORISED void transposeBatch(const float* batch, Index batchStride, Range rows, int frameCount,
                                       float* __restrict cells, Index stride) {
    using Float4 = float __attribute__((vector_size(16), aligned(4)));
    Index row = rows.begin;
    for (; frameCount == kFramesPerBatch && row + 4 <= rows.end; row += 4) {
        for (int frame = 0; frame < kFramesPerBatch; frame += 4) {
            const auto load = [&](int i) {
                return *reinterpret_cast<const Float4*>(batch + (frame + i) * batchStride + row);
            };
            const auto store = [&](int i, Float4 vector) {
                *reinterpret_cast<Float4*>(cells + (row - rows.begin + i) * stride + frame) = vector;
            };
            const Float4 low01 = __builtin_shufflevector(load(0), load(1), 0, 4, 1, 5);
            const Float4 high01 = __builtin_shufflevector(load(0), load(1), 2, 6, 3, 7);
            const Float4 low23 = __builtin_shufflevector(load(2), load(3), 0, 4, 1, 5);
            const Float4 high23 = __builtin_shufflevector(load(2), load(3), 2, 6, 3, 7);
            store(0, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
            store(1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
            store(2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
            store(3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
        }
    }
    for (; row < rows.end; ++row) {
        for (int frame = 0; frame < frameCount; ++frame)
            cells[(row - rows.begin) * stride + frame] = batch[frame * batchStride + row];
    }
}

}  // namespace

Stft::Stft(const Spectrogram& spectrogram)
    : m_spectrogram(spectrogram),
      m_fft(static_cast<int>(spectrogram.window)),
      m_window(spectrogram.window),
      m_windowed(spectrogram.window),
      m_spectrum(spectrogram.window / 2 + 1),
      m_batch(kFramesPerBatch * (spectrogram.window / 2 + 16)) {
    const std::complex<double> step = std::polar(1.0, 2 * M_PI / spectrogram.window);
    std::complex<double> phasor = 1;
    for (Index i = 0; i < spectrogram.window; ++i, phasor *= step)
        m_window[i] = static_cast<float>(0.5 - 0.5 * phasor.real());
}

void Stft::operator()(const Samples& samples, int frameCount, Range rows, float* cells, Index stride,
                      char* isFrameMissing) {
    const auto size = static_cast<int>(m_spectrogram.window);
    const Index batchStride = size / 2 + 16;
    for (int first = 0; first < frameCount; first += kFramesPerBatch) {
        const int count = std::min(kFramesPerBatch, frameCount - first);
        for (int frame = first; frame < first + count; ++frame) {
            const FrameScale scale = samples.visit([&](auto values) {
                return applyFrameWindow(&values[frame * m_spectrogram.hop], m_window.data(), size, m_spectrogram.scale,
                                        m_windowed.data());
            });
            float* frameCells = &m_batch[(frame - first) * batchStride];
            isFrameMissing[frame] = static_cast<char>(std::isnan(scale.magnitude));
            if (isFrameMissing[frame] != 0) {
                std::fill_n(frameCells, batchStride, 0);
                continue;
            }
            m_fft.forward(m_windowed.data(), m_spectrum.data());
            for (int row = 0; row < kDcRowCount; ++row) m_spectrum[row] += scale.getDcCorrection(row, size);
            computeFrameCells(m_spectrum.data(), size / 2 + 1, rows, scale.magnitude, m_spectrogram.scale, frameCells);
        }
        transposeBatch(m_batch.data(), batchStride, rows, count, cells + first, stride);
    }
}

std::vector<float> computeStftMagnitudes(const Samples& samples, Spectrogram spectrogram, Range rows) {
    spectrogram.scale = Spectrogram::Scale::Linear;
    const Index frameCount = spectrogram.countFrames(samples.size());
    std::vector<float> cells(frameCount * rows.size());
    std::vector<char> isFrameMissing(frameCount);
    Stft{spectrogram}(samples, static_cast<int>(frameCount), rows, cells.data(), frameCount, isFrameMissing.data());
    return cells;
}

}  // namespace laglens
