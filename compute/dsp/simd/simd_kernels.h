#pragma once

// The CPU's innermost loops, written once with vector extensions and compiled for each SIMD width. The other files of
// this directory must not call inline functions that are also compiled elsewhere, such as std::min: the linker would
// keep one copy, possibly with instructions that the processor lacks.

#include <cstddef>
#include <cstdint>

namespace laglens {

inline constexpr int kMaxLaneCount = 16;
inline constexpr int kScoresPerChunk = 256;
inline constexpr int kMaxThresholdSearchLength = 2048;

/// Butterflies over vectors that lie `stride` apart, in blocks of stride * radix.
struct FftPass {
    int radix;  ///< 2, 3, 4, 5, 8 or 16
    int stride;
    /// Real and imaginary component, for each butterfly of a block and each input but the first.
    const float* twiddles;
};

/// An FFT of vectorCount * laneCount values: an FFT of length `vectorCount` in every lane, a twiddle multiplication,
/// and an FFT across the lanes, for which each laneCount x laneCount tile is transposed. Spectra stay in the resulting
/// permuted order, as alternating real and imaginary vectors.
struct FftPlan {
    int vectorCount;
    int passCount;
    const FftPass* passes;      ///< By ascending stride.
    const float* laneTwiddles;  ///< Laid out like a spectrum.
};

/// Time-domain complex values, padded to a multiple of laneCount x laneCount.
struct SplitComplex {
    float* real;
    float* imaginary;
};

/// The destination of a correlation's values as 16-bit codes: kZeroCode - round(kZeroCode * value * weight * gain),
/// limited to [0, 2 * kZeroCode], or 0xffff for a NaN weight.
struct CodeRows {
    static constexpr int kZeroCode = 0x7fff;

    std::uint16_t* rows[2];  ///< For the real and the imaginary components, like `gains`.
    float gains[2];
    const float* weights;  ///< Readable up to the next multiple of laneCount.
    int count;
};

struct Extremes {
    float lowest;
    float highest;  ///< Below `lowest` if there was no non-NaN value.
};

/// An index is -1 if that peak does not exist.
struct TopTwoIndices {
    int best;
    int runnerUp;
};

/// applyPolarity as bit operations: (bits & andMask) ^ xorMask.
struct PolarityMasks {
    int andMask;
    int xorMask;
};

/// Matrix rows packed in panels of laneCount rows. A panel holds one vector per term.
struct PackedPanels {
    const float* values;
    std::ptrdiff_t stride;  ///< From one panel to the next.
    int rowCount;
};

/// The function table of one SIMD width. Searches ignore NaN.
struct SimdKernels {
    int laneCount;

    /// The unscaled inverse DFT, T. `values` are overwritten.
    void (*computeFft)(const FftPlan& plan, SplitComplex values, float* spectrum);

    /// Computes T(conj(resident) * streamed), in natural order, except for the passes from `passCount` on.
    void (*correlate)(const FftPlan& plan, const float* resident, const float* streamed, SplitComplex values,
                      int passCount);

    /// Applies the passes that `correlate` has left out.
    void (*finishCorrelation)(const FftPlan& plan, SplitComplex values, int firstPass);

    /// Returns an upper bound of the squared magnitudes that finishCorrelation would give. Its passes are DFTs of
    /// length n, whose outputs have n times the energy of their inputs, and the bound is the highest of those energies.
    float (*boundRemainingPasses)(const FftPlan& plan, SplitComplex values, int firstPass);

    /// Returns the highest squared magnitude that the last pass would give, and stores nothing.
    float (*findLastPassMaximum)(const FftPlan& plan, SplitComplex values);

    /// As `correlate`, but the last pass writes to `codes`. `values` are scratch. The plan must have a pass.
    void (*correlateToCodes)(const FftPlan& plan, const float* resident, const float* streamed, SplitComplex values,
                             const CodeRows& codes);

    Extremes (*findExtremes)(const float* values, int count);

    /// The extremes of value * |weight|.
    Extremes (*findWeightedExtremes)(const float* values, const float* weights, int count);

    /// The first index that holds `value`, or else `count`.
    int (*findFirstIndex)(const float* values, int count, float value);

    /// Subtracts `factor` * `values` from `chunkCount` chunks of `scores`, and writes each chunk's maximum magnitude to
    /// `peaks`.
    void (*subtractScaled)(float* scores, const float* values, float factor, int chunkCount, float* peaks);

    /// Writes the indices whose rectified score is at least `threshold` in ascending order, and returns their count.
    /// `count` is at most kMaxThresholdSearchLength.
    int (*findIndicesAtLeast)(const float* scores, int count, PolarityMasks masks, float threshold, int* indices);

    /// Finds the two highest local maxima of the rectified scores; ties go to the lower index. The scores at -1 and
    /// `count` are the neighbours of the first and last, and one vector beyond those must be readable.
    TopTwoIndices (*findTopTwoPeaks)(const float* scores, int count, PolarityMasks masks);

    /// Packs laneCount rows, `stride` apart, into a panel. `termCount` is rounded up to a multiple of laneCount.
    void (*packPanel)(const float* rows, std::ptrdiff_t stride, int termCount, float* panel);

    /// Adds the dot product of each left row with each right row to `sums`, which is padded to full panels in both
    /// dimensions. If `isTriangular`, products below the diagonal may be skipped.
    void (*accumulateProducts)(PackedPanels left, PackedPanels right, int termCount, bool isTriangular, float* sums,
                               int stride);
};

}  // namespace laglens
