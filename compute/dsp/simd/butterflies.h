#pragma once

#include "compute/dsp/simd/lanes.h"

namespace laglens::LAGLENS_UNIT {

/// One complex number in each lane.
struct ComplexVector {
    Floats real;
    Floats imaginary;
};

LAGLENS_INLINE ComplexVector operator+(const ComplexVector& a, const ComplexVector& b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
}
LAGLENS_INLINE ComplexVector operator-(const ComplexVector& a, const ComplexVector& b) {
    return {a.real - b.real, a.imaginary - b.imaginary};
}
LAGLENS_INLINE ComplexVector operator*(const ComplexVector& a, float factor) {
    return {a.real * factor, a.imaginary * factor};
}
LAGLENS_INLINE ComplexVector operator*(const ComplexVector& a, const ComplexVector& b) {
    return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}
LAGLENS_INLINE ComplexVector conjugate(const ComplexVector& a) { return {a.real, -a.imaginary}; }
LAGLENS_INLINE ComplexVector multiplyByI(const ComplexVector& a) { return {-a.imaginary, a.real}; }

/// Multiplies by exp(2 pi i * kSixteenths / 16).
template <int kSixteenths>
LAGLENS_INLINE ComplexVector rotateBySixteenths(const ComplexVector& a) {
    constexpr float kCosine = 0.92387953251128676F;
    constexpr float kSine = 0.38268343236508977F;
    if constexpr (kSixteenths >= 4) return multiplyByI(rotateBySixteenths<kSixteenths - 4>(a));
    if constexpr (kSixteenths == 3) return a * ComplexVector{broadcast(kSine), broadcast(kCosine)};
    if constexpr (kSixteenths == 2) return (a + multiplyByI(a)) * 0.70710678118654752F;
    if constexpr (kSixteenths == 1) return a * ComplexVector{broadcast(kCosine), broadcast(kSine)};
    return a;
}

/// Computes the unscaled inverse DFT of `input(0)` to `input(kRadix - 1)` and passes it to `output(k, value)`. All
/// inputs are read before the first output, but as late as possible, to minimise register pressure.
template <int kRadix, class Input, class Output>
LAGLENS_INLINE void computeButterfly(Input input, Output output) {
    if constexpr (kRadix == 2) {
        const ComplexVector a = input(0), b = input(1);
        output(0, a + b);
        output(1, a - b);
    } else if constexpr (kRadix == 3) {
        const ComplexVector a = input(0), b = input(1), c = input(2);
        const ComplexVector partial = a - (b + c) * 0.5F, quadrature = multiplyByI((b - c) * 0.86602540378443865F);
        output(0, a + (b + c));
        output(1, partial + quadrature);
        output(2, partial - quadrature);
    } else if constexpr (kRadix == 4) {
        const ComplexVector a = input(0), c = input(2), b = input(1), d = input(3);
        output(0, (a + c) + (b + d));
        output(2, (a + c) - (b + d));
        output(1, (a - c) + multiplyByI(b - d));
        output(3, (a - c) - multiplyByI(b - d));
    } else if constexpr (kRadix == 5) {
        constexpr float kCos1 = 0.30901699437494742F, kCos2 = -0.80901699437494742F;
        constexpr float kSin1 = 0.95105651629515357F, kSin2 = 0.58778525229247313F;
        const ComplexVector a = input(0), b = input(1), e = input(4), c = input(2), d = input(3);
        const ComplexVector real1 = a + (b + e) * kCos1 + (c + d) * kCos2,
                            real2 = a + (b + e) * kCos2 + (c + d) * kCos1;
        const ComplexVector imaginary1 = multiplyByI((b - e) * kSin1 + (c - d) * kSin2);
        const ComplexVector imaginary2 = multiplyByI((b - e) * kSin2 - (c - d) * kSin1);
        output(0, a + ((b + e) + (c + d)));
        output(1, real1 + imaginary1);
        output(4, real1 - imaginary1);
        output(2, real2 + imaginary2);
        output(3, real2 - imaginary2);
    } else {
        constexpr int kOuterRadix = kRadix / 4;
        ComplexVector partial[kOuterRadix][4];
        unrollLoop<kOuterRadix>([&](int group) LAGLENS_INLINE_LAMBDA {
            computeButterfly<4>([&](int i) LAGLENS_INLINE_LAMBDA { return input(group + kOuterRadix * i); },
                                [&](int k, const ComplexVector& value)
                                    LAGLENS_INLINE_LAMBDA { partial[group][k] = value; });
        });
        unrollLoop<4>([&](auto low) LAGLENS_INLINE_LAMBDA {
            unrollLoop<kOuterRadix>([&](auto group) LAGLENS_INLINE_LAMBDA {
                constexpr int kRotation = decltype(group)::value * decltype(low)::value * 16 / kRadix;
                partial[group][low] = rotateBySixteenths<kRotation>(partial[group][low]);
            });
            computeButterfly<kOuterRadix>([&](int group) LAGLENS_INLINE_LAMBDA { return partial[group][low]; },
                                          [&](int k, const ComplexVector& value)
                                              LAGLENS_INLINE_LAMBDA { output(low + 4 * k, value); });
        });
    }
}

}  // namespace laglens::LAGLENS_UNIT
