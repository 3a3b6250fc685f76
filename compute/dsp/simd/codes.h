#pragma once

#include "compute/dsp/simd/butterflies.h"

#if LAGLENS_LANES > 4
#include <immintrin.h>
#endif

namespace laglens::LAGLENS_UNIT {

/// Stores the codes of CodeRows for values that have been multiplied by kZeroCode, their weights and their gains.
LAGLENS_INLINE void storeCodes(const ComplexVector& scaled, std::uint16_t* realCodes, std::uint16_t* imaginaryCodes) {
    constexpr int kZeroCode = CodeRows::kZeroCode;
    // Only NaN passes this limit. It converts to the lowest integer, which saturates to -0x8000.
    const Floats real = selectMax(broadcast(-kZeroCode), scaled.real);
    const Floats imaginary = selectMax(broadcast(-kZeroCode), scaled.imaginary);
    // In 16 bits, kZeroCode - x is kZeroCode ^ x.
#if LAGLENS_LANES == 16
    const auto storeComponent = [](Floats values, std::uint16_t* codes) LAGLENS_INLINE_LAMBDA {
        const __m256i saturated = _mm512_maskz_cvtsepi32_epi16(0xffff, _mm512_maskz_cvtps_epi32(0xffff, values));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(codes), saturated ^ _mm256_set1_epi16(kZeroCode));
    };
    storeComponent(real, realCodes);
    storeComponent(imaginary, imaginaryCodes);
#elif LAGLENS_LANES == 8
    constexpr int kDeinterleavedOrder = 0b11'01'10'00;
    const __m256i saturated = _mm256_packs_epi32(_mm256_cvtps_epi32(real), _mm256_cvtps_epi32(imaginary));
    _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(imaginaryCodes), reinterpret_cast<__m128i*>(realCodes),
                         _mm256_permute4x64_epi64(saturated, kDeinterleavedOrder) ^ _mm256_set1_epi16(kZeroCode));
#else
    const auto storeComponent = [](Floats values, std::uint16_t* codes) LAGLENS_INLINE_LAMBDA {
        using Codes = std::uint16_t __attribute__((vector_size(2 * kLaneCount), aligned(2)));
        // Adding 2^23 rounds to an integer, which is then in the low mantissa bits.
        const Ints bits = Ints((0x1p23F + kZeroCode) - selectMin(broadcast(kZeroCode), values));
        *reinterpret_cast<Codes*>(codes) = __builtin_convertvector(bits | (values != values), Codes);
    };
    storeComponent(real, realCodes);
    storeComponent(imaginary, imaginaryCodes);
#endif
}

}  // namespace laglens::LAGLENS_UNIT
