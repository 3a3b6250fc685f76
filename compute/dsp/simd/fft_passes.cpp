#include "compute/dsp/simd/codes.h"

namespace laglens::LAGLENS_UNIT {
namespace {

/// Blocks of up to this many vectors stay in the L1 cache during all their passes.
constexpr int kL1VectorCount = 2048 / kLaneCount;
constexpr Offset kTileSize = Offset{kLaneCount} * kLaneCount;

/// Decimation in frequency produces a spectrum and decimation in time consumes it, so neither needs a bit-reversal
/// permutation.
enum class FftDirection { ToFrequency, ToTime };

LAGLENS_INLINE ComplexVector loadBins(const float* spectrum, Offset vector) {
    return {load(spectrum + 2 * vector * kLaneCount), load(spectrum + (2 * vector + 1) * kLaneCount)};
}

LAGLENS_INLINE void prefetchBins(const float* spectrum, Offset vector) {
    constexpr Offset kDistance = 1024;
    for (Offset offset = 0; offset < Offset{2} * kLaneCount; offset += kMaxLaneCount)
        __builtin_prefetch(spectrum + kDistance + 2 * vector * kLaneCount + offset);
}

/// Passes each result to `output(offset, value)`, where `offset` is that of the input with the same index.
template <int kRadix, FftDirection kDirection, bool kHasTwiddles, class Output>
LAGLENS_INLINE void computeStridedButterfly(const float* real, const float* imaginary, Offset stride,
                                            const float* twiddles, Output output) {
    const auto applyTwiddle = [&](bool isEnabled, int i, const ComplexVector& value) LAGLENS_INLINE_LAMBDA {
        if (!kHasTwiddles || !isEnabled || i == 0) return value;
        return value * ComplexVector{broadcast(twiddles[2 * i - 2]), broadcast(twiddles[2 * i - 1])};
    };
    computeButterfly<kRadix>(
        [&](int i) LAGLENS_INLINE_LAMBDA {
            return applyTwiddle(kDirection == FftDirection::ToTime, i,
                                {load(real + i * stride), load(imaginary + i * stride)});
        },
        [&](int k, const ComplexVector& sum) LAGLENS_INLINE_LAMBDA {
            output(k * stride, applyTwiddle(kDirection == FftDirection::ToFrequency, k, sum));
        });
}

template <int kRadix, FftDirection kDirection, bool kHasTwiddles>
LAGLENS_INLINE void applyStridedButterfly(float* real, float* imaginary, Offset stride, const float* twiddles) {
    computeStridedButterfly<kRadix, kDirection, kHasTwiddles>(
        real, imaginary, stride, twiddles, [&](Offset offset, const ComplexVector& value) LAGLENS_INLINE_LAMBDA {
            store(real + offset, value.real);
            store(imaginary + offset, value.imaginary);
        });
}

template <int kRadix, FftDirection kDirection>
void runPassOfRadix(const FftPass& pass, SplitComplex values, Offset begin, Offset end) {
    const Offset stride = Offset{pass.stride} * kLaneCount;
    if (stride == kLaneCount) {
        for (Offset offset = begin * kLaneCount; offset < end * kLaneCount; offset += Offset{kRadix} * kLaneCount)
            applyStridedButterfly<kRadix, kDirection, false>(values.real + offset, values.imaginary + offset,
                                                             kLaneCount, nullptr);
        return;
    }
    for (Offset block = begin * kLaneCount; block < end * kLaneCount; block += kRadix * stride) {
        const float* twiddles = pass.twiddles;
        for (Offset offset = block; offset < block + stride; offset += kLaneCount, twiddles += Offset{2} * (kRadix - 1))
            applyStridedButterfly<kRadix, kDirection, true>(values.real + offset, values.imaginary + offset, stride,
                                                            twiddles);
    }
}

/// Calls `function` with `radix` as a constant.
template <class Function>
LAGLENS_INLINE void dispatchRadix(int radix, Function function) {
    switch (radix) {
        case 2: return function(std::integral_constant<int, 2>());
        case 3: return function(std::integral_constant<int, 3>());
        case 4: return function(std::integral_constant<int, 4>());
        case 5: return function(std::integral_constant<int, 5>());
        case 8: return function(std::integral_constant<int, 8>());
        default: return function(std::integral_constant<int, 16>());
    }
}

/// On the vectors from `begin` to `end`.
template <FftDirection kDirection>
void runPass(const FftPass& pass, SplitComplex values, Offset begin, Offset end) {
    dispatchRadix(pass.radix, [&](auto radix) LAGLENS_INLINE_LAMBDA {
        runPassOfRadix<decltype(radix)::value, kDirection>(pass, values, begin, end);
    });
}

/// Passes the results of a correlation's last pass to `output(offset, value)`, and does not store them.
template <class Output>
LAGLENS_INLINE void consumeLastPass(const FftPlan& plan, SplitComplex values, Output output) {
    const FftPass pass = plan.passes[plan.passCount - 1];
    const Offset stride = Offset{pass.stride} * kLaneCount;
    dispatchRadix(pass.radix, [&](auto radix) LAGLENS_INLINE_LAMBDA {
        constexpr int kRadix = decltype(radix)::value;
        const float* twiddles = pass.twiddles;
        for (Offset first = 0; first < stride; first += kLaneCount, twiddles += Offset{2} * (kRadix - 1)) {
            computeStridedButterfly<kRadix, FftDirection::ToTime, true>(
                values.real + first, values.imaginary + first, stride, twiddles,
                [&](Offset offset, const ComplexVector& value)
                    LAGLENS_INLINE_LAMBDA { output(first + offset, value); });
        }
    });
}

LAGLENS_INLINE ComplexVector applyLaneTwiddle(const ComplexVector& value, const float* twiddles, int lane) {
    return lane == 0 ? value : value * loadBins(twiddles, lane);
}

void computeTileSpectrum(const float* real, const float* imaginary, const float* twiddles, float* spectrum) {
    Floats reals[kLaneCount];
    Floats imaginaries[kLaneCount];
    unrollLoop<kLaneCount>([&](Offset i) LAGLENS_INLINE_LAMBDA { reals[i] = load(real + i * kLaneCount); });
    transpose(reals);
    unrollLoop<kLaneCount>([&](Offset i) LAGLENS_INLINE_LAMBDA { imaginaries[i] = load(imaginary + i * kLaneCount); });
    transpose(imaginaries);
    computeButterfly<kLaneCount>(
        [&](int i) LAGLENS_INLINE_LAMBDA { return applyLaneTwiddle({reals[i], imaginaries[i]}, twiddles, i); },
        [&](Offset k, const ComplexVector& value) LAGLENS_INLINE_LAMBDA {
            store(spectrum + 2 * k * kLaneCount, value.real);
            store(spectrum + (2 * k + 1) * kLaneCount, value.imaginary);
        });
}

/// `kUsesPrefetch` is for spectra that exceed the L1 and L2 caches.
template <bool kUsesPrefetch>
void correlateTile(const float* resident, const float* streamed, const float* twiddles, float* real, float* imaginary) {
    Floats reals[kLaneCount];
    Floats imaginaries[kLaneCount];
    computeButterfly<kLaneCount>(
        [&](int i) LAGLENS_INLINE_LAMBDA {
            if constexpr (kUsesPrefetch) {
                prefetchBins(resident, i);
                prefetchBins(streamed, i);
                prefetchBins(twiddles, i);
            }
            return conjugate(loadBins(resident, i)) * loadBins(streamed, i);
        },
        [&](int k, const ComplexVector& sum) LAGLENS_INLINE_LAMBDA {
            const ComplexVector value = applyLaneTwiddle(sum, twiddles, k);
            reals[k] = value.real;
            imaginaries[k] = value.imaginary;
        });
    transpose(reals);
    unrollLoop<kLaneCount>([&](Offset i) LAGLENS_INLINE_LAMBDA { store(real + i * kLaneCount, reals[i]); });
    transpose(imaginaries);
    unrollLoop<kLaneCount>([&](Offset i) LAGLENS_INLINE_LAMBDA { store(imaginary + i * kLaneCount, imaginaries[i]); });
}

Offset getBlockLength(const FftPlan& plan, int passCount) {
    return passCount == 0 ? 1 : Offset{plan.passes[passCount - 1].stride} * plan.passes[passCount - 1].radix;
}

Offset getTileCount(Offset vectorCount) { return (vectorCount + kLaneCount - 1) / kLaneCount; }

/// This and correlateBlock apply the first `passCount` passes to the block at `begin`, depth first for cache locality.
/// A tile that straddles two blocks is processed with the later block here, and with the earlier one in correlateBlock.
void computeBlockSpectrum(const FftPlan& plan, int passCount, Offset begin, SplitComplex values, float* spectrum) {
    const Offset end = begin + getBlockLength(plan, passCount);
    if (end - begin > kL1VectorCount) {
        runPass<FftDirection::ToFrequency>(plan.passes[passCount - 1], values, begin, end);
        for (Offset subblock = begin; subblock < end; subblock += plan.passes[passCount - 1].stride)
            computeBlockSpectrum(plan, passCount - 1, subblock, values, spectrum);
        return;
    }
    for (int pass = passCount - 1; pass >= 0; --pass)
        runPass<FftDirection::ToFrequency>(plan.passes[pass], values, begin, end);
    const Offset endTile = end == plan.vectorCount ? getTileCount(end) : end / kLaneCount;
    for (Offset offset = begin / kLaneCount * kTileSize; offset < endTile * kTileSize; offset += kTileSize)
        computeTileSpectrum(values.real + offset, values.imaginary + offset, plan.laneTwiddles + 2 * offset,
                            spectrum + 2 * offset);
}

struct Correlation {
    const FftPlan& plan;
    const float* resident;
    const float* streamed;
    SplitComplex values;
    int endPass;            ///< Passes from this one on are left out.
    const CodeRows* codes;  ///< If set, its rows are prefetched while the tiles are computed.
};

LAGLENS_INLINE void prefetchCodes(const CodeRows& codes, Offset tileOffset) {
    constexpr Offset kCodesPerCacheLine = 32;
    constexpr int kL2Locality = 2;
    for (Offset offset = tileOffset; offset < selectMin<Offset>(tileOffset + kTileSize, codes.count);
         offset += kCodesPerCacheLine) {
        for (const std::uint16_t* row : codes.rows) __builtin_prefetch(row + offset, 0, kL2Locality);
    }
}

void correlateBlock(const Correlation& correlation, int passCount, Offset begin) {
    const auto& [plan, resident, streamed, values, endPass, codes] = correlation;
    const Offset end = begin + getBlockLength(plan, passCount);
    if (end - begin > kL1VectorCount) {
        for (Offset subblock = begin; subblock < end; subblock += plan.passes[passCount - 1].stride)
            correlateBlock(correlation, passCount - 1, subblock);
        if (passCount <= endPass) runPass<FftDirection::ToTime>(plan.passes[passCount - 1], values, begin, end);
        return;
    }
    const auto processTile = plan.vectorCount > 32 * kL1VectorCount ? correlateTile<true> : correlateTile<false>;
    for (Offset offset = getTileCount(begin) * kTileSize; offset < getTileCount(end) * kTileSize; offset += kTileSize) {
        if (codes != nullptr) prefetchCodes(*codes, offset);
        processTile(resident + 2 * offset, streamed + 2 * offset, plan.laneTwiddles + 2 * offset, values.real + offset,
                    values.imaginary + offset);
    }
    for (int pass = 0; pass < selectMin(passCount, endPass); ++pass)
        runPass<FftDirection::ToTime>(plan.passes[pass], values, begin, end);
}

}  // namespace

void computeFft(const FftPlan& plan, SplitComplex values, float* spectrum) {
    computeBlockSpectrum(plan, plan.passCount, 0, values, spectrum);
}

void correlate(const FftPlan& plan, const float* resident, const float* streamed, SplitComplex values, int passCount) {
    correlateBlock({plan, resident, streamed, values, passCount, nullptr}, plan.passCount, 0);
}

void finishCorrelation(const FftPlan& plan, SplitComplex values, int firstPass) {
    for (int pass = firstPass; pass < plan.passCount; ++pass)
        runPass<FftDirection::ToTime>(plan.passes[pass], values, 0, plan.vectorCount);
}

float boundRemainingPasses(const FftPlan& plan, SplitComplex values, int firstPass) {
    const Offset size = Offset{plan.vectorCount} * kLaneCount;
    const Offset stride = getBlockLength(plan, firstPass) * kLaneCount;
    Floats highest{};
    const auto addColumns = [&]<int kCount>(Offset first, std::integral_constant<int, kCount>) LAGLENS_INLINE_LAMBDA {
        ComplexVector energies[kCount] = {};
        for (Offset offset = first; offset < size; offset += stride) {
            unrollLoop<kCount>([&](Offset i) LAGLENS_INLINE_LAMBDA {
                const Floats real = load(values.real + offset + i * kLaneCount);
                const Floats imaginary = load(values.imaginary + offset + i * kLaneCount);
                energies[i] = energies[i] + ComplexVector{real * real, imaginary * imaginary};
            });
        }
        unrollLoop<kCount>([&](int i) LAGLENS_INLINE_LAMBDA {
            highest = selectMax(energies[i].real + energies[i].imaginary, highest);
        });
    };
    // Several columns at once, to shorten the dependency chains.
    constexpr int kColumnCount = 4;
    Offset first = 0;
    for (; first + Offset{kColumnCount} * kLaneCount <= stride; first += Offset{kColumnCount} * kLaneCount)
        addColumns(first, std::integral_constant<int, kColumnCount>());
    for (; first < stride; first += kLaneCount) addColumns(first, std::integral_constant<int, 1>());
    const Offset dftLength = size / stride;
    return horizontalMax(highest)[0] * static_cast<float>(dftLength);
}

float findLastPassMaximum(const FftPlan& plan, SplitComplex values) {
    Floats highest{};
    consumeLastPass(plan, values, [&](Offset, const ComplexVector& value) LAGLENS_INLINE_LAMBDA {
        highest = selectMax(value.real * value.real + value.imaginary * value.imaginary, highest);
    });
    return horizontalMax(highest)[0];
}

void correlateToCodes(const FftPlan& plan, const float* resident, const float* streamed, SplitComplex values,
                      const CodeRows& codes) {
    correlateBlock({plan, resident, streamed, values, plan.passCount - 1, &codes}, plan.passCount, 0);
    const CodeRows target = codes;
    const float realScale = CodeRows::kZeroCode * target.gains[0];
    const float imaginaryScale = CodeRows::kZeroCode * target.gains[1];
    const Offset tailOffset = Offset{target.count} / kLaneCount * kLaneCount;
    std::uint16_t tail[2][kLaneCount];
    consumeLastPass(plan, values, [&](Offset offset, const ComplexVector& value) LAGLENS_INLINE_LAMBDA {
        if (offset >= target.count) return;
        const Floats weights = load(target.weights + offset);
        const bool isTail = offset == tailOffset;
        storeCodes({value.real * (weights * realScale), value.imaginary * (weights * imaginaryScale)},
                   isTail ? tail[0] : target.rows[0] + offset, isTail ? tail[1] : target.rows[1] + offset);
    });
    for (int component = 0; component < 2 && tailOffset < target.count; ++component)
        __builtin_memcpy(target.rows[component] + tailOffset, tail[component],
                         (target.count - tailOffset) * sizeof(std::uint16_t));
}

}  // namespace laglens::LAGLENS_UNIT
