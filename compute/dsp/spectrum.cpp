#include "compute/dsp/spectrum.h"

#include <tbb/parallel_for.h>

#include <bit>
#include <numbers>

#include "compute/dsp/fft_plans.h"
#include "compute/dsp/runs.h"

namespace laglens {
namespace {

Spectrum computeRfftOfSeries(std::vector<double> timeSeries) {
    Spectrum spectrum(timeSeries.size() / 2 + 1);
    writeRfft(timeSeries, spectrum);
    return spectrum;
}

std::vector<double> subtractAndPad(const Samples& samples, double dcOffset, Index size) {
    std::vector<double> timeSeries(size);
    samples.visit([&](auto values) {
        std::ranges::transform(values, timeSeries.begin(), [&](double value) { return value - dcOffset; });
    });
    return timeSeries;
}

}  // namespace

void writeRfft(std::span<double> timeSeries, std::span<std::complex<double>> bins) {
    auto* output = reinterpret_cast<fftw_complex*>(bins.data());
    auto* plan = getFftPlan<double>(FftKind::RealForward, std::ssize(timeSeries), fftw_alignment_of(timeSeries.data()),
                                    fftw_alignment_of(*output));
    fftw_execute_dft_r2c(plan, timeSeries.data(), output);
}

Spectrum computeRfft(const Samples& samples, double dcOffset, Index size) {
    return computeRfftOfSeries(subtractAndPad(samples, dcOffset, size));
}

std::vector<double> computeInverseRfft(Spectrum spectrum, Index size) {
    spectrum.resize(size / 2 + 1);
    std::vector<double> timeSeries(size);
    auto* bins = reinterpret_cast<fftw_complex*>(spectrum.data());
    auto* plan =
        getFftPlan<double>(FftKind::RealInverse, size, fftw_alignment_of(*bins), fftw_alignment_of(timeSeries.data()));
    fftw_execute_dft_c2r(plan, bins, timeSeries.data());
    for (const double scale = 1.0 / size; double& value : timeSeries) value *= scale;
    return timeSeries;
}

Spectrum applyHilbertTransform(Spectrum spectrum) {
    for (std::complex<double>& bin : spectrum) bin = {bin.imag(), -bin.real()};
    spectrum.front() = spectrum.back() = 0;
    return spectrum;
}

void writeEnvelope(const Samples& run, double* output, std::optional<double> mean) {
    constexpr Index kBlock = kEnvelopeBlock;
    constexpr Index kMargin = kEnvelopeMargin;
    static const std::vector<double> kFade = [] {
        std::vector<double> fade(kMargin / 2);
        for (Index i = 0; i < std::ssize(fade); ++i) fade[i] = std::pow(std::sin(std::numbers::pi * i / kMargin), 2);
        return fade;
    }();
    const double dcOffset = mean ? *mean : fitTrend(run, false).dcOffset;
    tbb::parallel_for(Index{0}, divideRoundingUp(run.size(), kBlock), [&](Index block) {
        const Range outputRange{block * kBlock, std::min((block + 1) * kBlock, run.size())};
        const Range paddedRange =
            Range{outputRange.begin - kMargin, outputRange.end + kMargin}.intersection({0, run.size()});
        const auto size =
            static_cast<Index>(std::bit_ceil<std::uint64_t>(std::min(2 * run.size(), kBlock + 2 * kMargin)));
        std::vector<double> timeSeries = subtractAndPad(run.slice(paddedRange), dcOffset, size);
        for (Index i = 0; i < std::ssize(kFade); ++i) {
            if (paddedRange.begin > 0) timeSeries[i] *= kFade[i];
            if (paddedRange.end < run.size()) timeSeries[paddedRange.size() - 1 - i] *= kFade[i];
        }
        const std::vector<double> quadrature =
            computeInverseRfft(applyHilbertTransform(computeRfftOfSeries(timeSeries)), size);
        for (Index i = outputRange.begin - paddedRange.begin; i < outputRange.end - paddedRange.begin; ++i) {
            output[paddedRange.begin + i] = std::sqrt(timeSeries[i] * timeSeries[i] + quadrature[i] * quadrature[i]);
        }
    });
}

}  // namespace laglens
