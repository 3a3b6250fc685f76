#include "compute/dsp/butterworth.h"

#include <cmath>
#include <complex>
#include <numbers>

namespace laglens {
namespace {

using Pole = std::complex<double>;

double prewarp(double corner) { return std::tan(std::numbers::pi * corner); }

Pole applyBilinearTransform(Pole analogue) { return (1.0 + analogue) / (1.0 - analogue); }

/// One of each conjugate pair of the prototype's poles. An odd order has another, at -1.
std::vector<Pole> getPrototypePoles(int order) {
    std::vector<Pole> poles(order / 2);
    for (int pair = 0; pair < order / 2; ++pair) {
        poles[pair] = std::polar(1.0, std::numbers::pi * (0.5 + (pair + 0.5) / order));
    }
    return poles;
}

/// The zeros 1 + b1/z + b2/z^2 over two digital poles, with a gain of 1 at `unityGainPoint` on the unit circle.
Biquad makeBiquad(double b1, double b2, Pole first, Pole second, Pole unityGainPoint) {
    const double gain = std::abs((unityGainPoint - first) * (unityGainPoint - second) /
                                 (unityGainPoint * unityGainPoint + b1 * unityGainPoint + b2));
    return {gain, gain * b1, gain * b2, -(first + second).real(), (first * second).real()};
}

/// Low- and high-pass have the same poles. `unityGainPoint` is 1 for the first and -1 for the second.
std::vector<Biquad> designSingleCornerFilter(int order, double corner, double unityGainPoint) {
    std::vector<Biquad> sections;
    for (const Pole prototype : getPrototypePoles(order)) {
        const Pole pole = applyBilinearTransform(prototype * prewarp(corner));
        sections.push_back(makeBiquad(2 * unityGainPoint, 1, pole, std::conj(pole), unityGainPoint));
    }
    if (order % 2 == 1)
        sections.push_back(makeBiquad(unityGainPoint, 0, applyBilinearTransform(-prewarp(corner)), 0, unityGainPoint));
    return sections;
}

}  // namespace

std::vector<Biquad> designButterworthLowPass(int order, double corner) {
    return designSingleCornerFilter(order, corner, 1);
}

std::vector<Biquad> designButterworthHighPass(int order, double corner) {
    return designSingleCornerFilter(order, corner, -1);
}

std::vector<Biquad> designButterworthBandPass(int order, double low, double high) {
    const double halfWidth = (prewarp(high) - prewarp(low)) / 2;
    const double centreSquared = prewarp(low) * prewarp(high);
    const Pole centre = applyBilinearTransform({0, std::sqrt(centreSquared)});

    // The lower pole comes from the product of the two, since their difference cancels in a wide band.
    const auto transformToBandPass = [&](Pole prototype) {
        const Pole upper = prototype * halfWidth - std::sqrt(std::pow(prototype * halfWidth, 2) - centreSquared);
        return std::pair(applyBilinearTransform(upper), applyBilinearTransform(centreSquared / upper));
    };
    std::vector<Biquad> sections;
    for (const Pole prototype : getPrototypePoles(order)) {
        const auto [upper, lower] = transformToBandPass(prototype);
        sections.push_back(makeBiquad(-2, 1, lower, std::conj(lower), centre));
        sections.push_back(makeBiquad(2, 1, upper, std::conj(upper), centre));
    }
    if (order % 2 == 1) {
        const auto [upper, lower] = transformToBandPass(-1);
        sections.push_back(makeBiquad(0, -1, upper, lower, centre));
    }
    return sections;
}

Index computeDecayLength(std::span<const Biquad> sections, double fraction) {
    double radius = 0.1;
    for (const Biquad& section : sections) {
        const Pole root = std::sqrt(Pole(section.a1 * section.a1 - 4 * section.a2));
        radius = std::max({radius, std::abs(root - section.a1) / 2, std::abs(root + section.a1) / 2});
    }
    return std::ceil(std::log(fraction) / std::log(std::min(radius, 1 - 1e-15))) + 2 * std::ssize(sections);
}

}  // namespace laglens
