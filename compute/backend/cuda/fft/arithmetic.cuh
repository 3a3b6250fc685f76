#pragma once

// The precisions of the FFTs. Fp32Math and Fp16Math store their values in the 32 bits of a float, so code that only
// moves data is shared.

#include <cuda_fp16.h>

namespace laglens::cuda {

struct Fp32Math {
    using Complex = float2;
    static constexpr int kPackedCount = 1;

    __device__ static float fromFloat(float value, float = 0) { return value; }
    __device__ static float unpackFloat(float bits, int) { return bits; }
    __device__ static float add(float a, float b) { return a + b; }
    __device__ static float multiply(float a, float b) { return a * b; }
    __device__ static float multiplyAdd(float a, float b, float c) { return fmaf(a, b, c); }
    __device__ static float negate(float a) { return -a; }
    __device__ static float getMagnitude(float a) { return fabsf(a); }
    __device__ static float selectMax(float a, float b) { return fmaxf(a, b); }
};

/// Two independent float16 values packed as a half2. Used only for upper bounds.
struct Fp16Math {
    using Complex = float2;
    static constexpr int kPackedCount = 2;

    __device__ static float fromFloat(float value) { return fromFloat(value, value); }
    __device__ static float fromFloat(float first, float second) {
        return asFloatBits(__floats2half2_rn(first, second));
    }
    __device__ static float unpackFloat(float bits, int index) {
        return index == 0 ? __low2float(asHalf2(bits)) : __high2float(asHalf2(bits));
    }
    __device__ static float add(float a, float b) { return asFloatBits(__hadd2(asHalf2(a), asHalf2(b))); }
    __device__ static float multiply(float a, float b) { return asFloatBits(__hmul2(asHalf2(a), asHalf2(b))); }
    __device__ static float multiplyAdd(float a, float b, float c) {
        return asFloatBits(__hfma2(asHalf2(a), asHalf2(b), asHalf2(c)));
    }
    __device__ static float negate(float a) { return asFloatBits(__hneg2(asHalf2(a))); }
    __device__ static float getMagnitude(float a) { return asFloatBits(__habs2(asHalf2(a))); }
    __device__ static float selectMax(float a, float b) { return asFloatBits(__hmax2(asHalf2(a), asHalf2(b))); }

    /// Propagates NaN.
    __device__ static float clampBelow(float a, float low) {
        return asFloatBits(__hmax2_nan(asHalf2(a), asHalf2(low)));
    }

private:
    __device__ static __half2 asHalf2(float bits) { return reinterpret_cast<const __half2&>(bits); }
    __device__ static float asFloatBits(__half2 pair) {
        return __uint_as_float(reinterpret_cast<const unsigned&>(pair));
    }
};

/// For spectra that are whitened, which amplifies the rounding error of weak bins.
struct Fp64Math {
    using Complex = double2;

    __device__ static double fromFloat(double value) { return value; }
    __device__ static double add(double a, double b) { return a + b; }
    __device__ static double multiply(double a, double b) { return a * b; }
    __device__ static double multiplyAdd(double a, double b, double c) { return fma(a, b, c); }
    __device__ static double negate(double a) { return -a; }
};

template <class Math>
struct ComplexMath {
    using Complex = typename Math::Complex;

    __device__ static Complex fromFloat(Complex value) { return {Math::fromFloat(value.x), Math::fromFloat(value.y)}; }
    __device__ static Complex multiplyByI(Complex a) { return {Math::negate(a.y), a.x}; }

    __device__ static Complex multiply(Complex a, Complex b) {
        return {Math::multiplyAdd(a.x, b.x, Math::negate(Math::multiply(a.y, b.y))),
                Math::multiplyAdd(a.x, b.y, Math::multiply(a.y, b.x))};
    }

    /// a + wb
    __device__ static Complex multiplyAdd(Complex a, Complex b, Complex w) {
        return {Math::multiplyAdd(w.x, b.x, Math::multiplyAdd(Math::negate(w.y), b.y, a.x)),
                Math::multiplyAdd(w.x, b.y, Math::multiplyAdd(w.y, b.x, a.y))};
    }

    /// (a, b) becomes (a + wb, a - wb) in six fused operations.
    __device__ static void applyButterfly(Complex& a, Complex& b, Complex w) {
        const Complex sum = multiplyAdd(a, b, w);
        b = {Math::multiplyAdd(Math::fromFloat(2), a.x, Math::negate(sum.x)),
             Math::multiplyAdd(Math::fromFloat(2), a.y, Math::negate(sum.y))};
        a = sum;
    }

    __device__ static void applyButterfly(Complex& a, Complex& b) {
        const Complex sum{Math::add(a.x, b.x), Math::add(a.y, b.y)};
        b = {Math::add(a.x, Math::negate(b.x)), Math::add(a.y, Math::negate(b.y))};
        a = sum;
    }
};

}  // namespace laglens::cuda
