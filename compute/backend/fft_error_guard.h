#pragma once

// Converts a block's float32 FFT correlation to scores, and detects ill-conditioned windows. See docs/accuracy.md.
//
// A block is centred and normalised in float64 before conversion to float32, and kernels have unit norm. The error of
// each correlation value is then at most kFftError, and that of a score at most kFftError * |block| / |window|.

#include "compute/backend/scanner.h"

namespace laglens {

inline constexpr float kFftError = 8.0F / (1 << 24);

/// Error bound of the float16 FFT, which is used only for upper bounds.
inline constexpr float kFp16FftError = 8.0F / (1 << 11);

/// Returns the maximum |block| / |window| that keeps a score's error within `tolerance`, with a 5% margin for the
/// rounding of its weight.
inline float computeMaxNormRatio(float tolerance) { return 0.95F * tolerance / kFftError; }

/// Samples are multiplied by this while they are summed for their mean, so that the sum cannot overflow.
inline constexpr double kSumHeadroom = 0x1p-32;

/// Maps a block's samples to values of at most about 1 around 0.
struct Centring {
    double factor = 1;
    double centre = 0;

    /// `sum` is the sum of the `count` finite samples, each multiplied by kSumHeadroom.
    LAGLENS_PORTABLE static Centring create(double maxMagnitude, double sum, int count) {
        const double factor = computePowerOfTwoScale(maxMagnitude);
        return {factor, count > 0 ? sum / count * factor / kSumHeadroom : 0};
    }

    LAGLENS_PORTABLE double operator()(double sample) const { return isFinite(sample) ? sample * factor - centre : 0; }
};

/// Prefix sums over the centred samples of a block. The difference of two gives the sums of a window.
struct RunningSums {
    double sum;
    double sumOfSquares;
    int changeCount;  ///< Number of samples for which isSampleChange is true.
    int missingCount;

    LAGLENS_PORTABLE RunningSums operator+(const RunningSums& other) const {
        return {sum + other.sum, sumOfSquares + other.sumOfSquares, changeCount + other.changeCount,
                missingCount + other.missingCount};
    }
    LAGLENS_PORTABLE RunningSums operator-(const RunningSums& other) const {
        return {sum - other.sum, sumOfSquares - other.sumOfSquares, changeCount - other.changeCount,
                missingCount - other.missingCount};
    }
};

/// A Pearson window scores 0 if no sample differs from the one before it, a dot window if none differs from 0.
template <class Value>
LAGLENS_PORTABLE bool isSampleChange(Score score, Value previous, Value sample) {
    return sample != (score == Score::Pearson ? previous : Value{0});
}

/// Returns the number of leading samples of a window that are excluded from its changeCount.
LAGLENS_PORTABLE int getChangeCountOffset(Score score) { return score == Score::Pearson ? 1 : 0; }

/// Normalisation constants of a block.
struct BlockScale {
    double centre;
    double reciprocalEnergy;
    double reciprocalNorm;
    float gain;    ///< Undoes the scaling of the block, for dot scores.
    float offset;  ///< The mean that was removed, for dot scores.

    LAGLENS_PORTABLE static BlockScale create(Score score, Centring centring, double energy) {
        energy = energy > 1e-200 ? energy : 1e-200;
        const double norm = sqrt(energy);
        const bool isDot = score == Score::Dot;
        return {centring.centre, 1 / energy, 1 / norm, isDot ? static_cast<float>(norm / centring.factor) : 1.0F,
                isDot ? static_cast<float>(centring.centre / centring.factor) : 0.0F};
    }
};

/// Returns the factor from a window's correlation value to its score: NaN if the window has missing samples, 0 if it is
/// constant, and negated if it is ill-conditioned and must be recomputed in float64.
LAGLENS_PORTABLE float computeWindowWeight(Score score, const RunningSums& window, double reciprocalLength,
                                           double length, const BlockScale& scale, float maxNormRatio) {
    const double mean = window.sum * reciprocalLength;
    const double dcOffset = score == Score::Dot ? mean + scale.centre : 0;
    const double energy = (window.sumOfSquares - mean * window.sum) + length * dcOffset * dcOffset;
    const auto energyFraction = static_cast<float>(energy * scale.reciprocalEnergy);
    // Below 1e-11 even the float64 sums are inaccurate, so the ratio is made too large for pruning to discard the
    // window.
    const float ratio = computeReciprocalSqrt(energyFraction > 1e-11F ? energyFraction : 1e-20F);
    const float weight = score == Score::Dot ? 1 : ratio;
    const float signedWeight = ratio > maxNormRatio ? -weight : weight;
    const float weightOrZero = window.changeCount > 0 ? signedWeight : 0;
    return window.missingCount > 0 ? NAN : weightOrZero;
}

/// Maps FFT correlation values to the scores of one kernel in one block.
struct ScoreMap {
    float gain;
    float offset;
    float limit;

    LAGLENS_PORTABLE static ScoreMap create(Score score, const BlockScale& scale, const BankKernel& kernel) {
        return {scale.gain * kernel.gain, scale.offset * kernel.sum, getScoreLimit(score)};
    }
    LAGLENS_PORTABLE static float getScoreLimit(Score score) { return score == Score::Pearson ? 1.0F : INFINITY; }

    /// Adding 0 turns -0 into 0.
    LAGLENS_PORTABLE float operator()(float value, float weight) const {
        return clampMagnitude(fabsf(weight) * (value * gain + offset) + 0.0F, limit);
    }

    /// Returns an upper bound of the exact rectified scores, from the extremes of value * |weight| and the maximum
    /// |weight|.
    LAGLENS_PORTABLE float computeUpperBound(float lowest, float highest, float maxWeight, Polarity polarity,
                                             float error = kFftError) const {
        if (highest < lowest) return NAN;
        const float maxRectified =
            fmaxf(applyPolarity(lowest * gain + offset, polarity), applyPolarity(highest * gain + offset, polarity));
        const float upperBound = maxRectified + 2 * error * (maxWeight * gain + fabsf(offset) + fabsf(maxRectified));
        return fminf(upperBound, limit);
    }
};

/// Returns a window's score. `cosine` is the dot product of the standardised window and kernel, and `windowNorm` the
/// window's norm before standardisation.
LAGLENS_PORTABLE float computeExactScore(Score score, double cosine, double windowNorm, const BankKernel& kernel) {
    if (score == Score::Dot) return static_cast<float>(cosine * kernel.norm * windowNorm) + 0.0F;
    return clampMagnitude(static_cast<float>(cosine), 1) + 0.0F;
}

/// Whether recomputing a block's ill-conditioned positions directly costs more than a few additional FFTs.
LAGLENS_PORTABLE bool shouldSplitBlock(const IllConditionedRange& illConditioned, int length, int fftSize) {
    return Index{illConditioned.count} * length > Index{8} * fftSize;
}

/// Whether the score at `index` of a block is a local maximum of at least `threshold`. A score of exactly 0 denotes a
/// constant window and is excluded.
LAGLENS_PORTABLE bool isCandidate(const Block& block, int index, const Candidate& scores, Polarity polarity,
                                  float threshold) {
    const float rectified = applyPolarity(scores.score, polarity);
    return rectified >= threshold && scores.score != 0 &&
           (index == block.ownedBegin || !(applyPolarity(scores.before, polarity) > rectified)) &&
           (index == block.ownedEnd - 1 || !(applyPolarity(scores.after, polarity) > rectified));
}

LAGLENS_PORTABLE Candidate makeCandidate(const Block& block, int kernel, const float* scores, int index) {
    return {block.position + index, kernel, index > 0 ? scores[index - 1] : NAN, scores[index],
            index + 1 < block.scoreCount ? scores[index + 1] : NAN};
}

}  // namespace laglens
