#pragma once

// A network's channels are scanned like single traces, into a buffer in the back end, and summed from there.

#include "compute/backend/scanner.h"

namespace laglens {

/// A Pearson score quantised to 16 bits, which halves memory traffic, with an error of at most kChannelScoreError.
/// Higher scores have lower codes and kNoChannelScore is the highest, so the best of several scores is the minimum
/// code.
using ChannelScore = std::uint16_t;
inline constexpr ChannelScore kNoChannelScore = 0xffff;
inline constexpr float kChannelScoreSteps = 32767;
inline constexpr float kChannelScoreError = 0.5F / kChannelScoreSteps;

LAGLENS_PORTABLE ChannelScore encodeScore(float score, float gain = 1) {
    // Adding 2^23 rounds to an integer, which is then in the low mantissa bits.
    const float shifted = score * (gain * -kChannelScoreSteps) + (0x1p23F + kChannelScoreSteps);
    std::uint32_t bits = 0;
    memcpy(&bits, &shifted, sizeof bits);
#ifdef __CUDA_ARCH__
    return static_cast<ChannelScore>(bits);  // The low mantissa bits of the GPU's NaN are all ones.
#else
    return score == score ? static_cast<ChannelScore>(bits) : kNoChannelScore;
#endif
}

/// An 8-bit upper bound of a channel score, for the pruning pass. Byte b represents the ChannelScore 257 * b.
using QuantizedUpperBound = std::uint8_t;
inline constexpr QuantizedUpperBound kNoUpperBound = 0xff;
inline constexpr QuantizedUpperBound kZeroUpperBound = 127;
inline constexpr float kUpperBoundSteps = kChannelScoreSteps / 257;

/// Accumulates the weighted mean of channel scores.
struct ChannelMean {
    float sum = 0;
    float weight = 0;
    int count = 0;

    LAGLENS_PORTABLE void add(int code, float channelWeight) {
        const float effectiveWeight = code != kNoChannelScore ? channelWeight : 0;
        sum += effectiveWeight * (kChannelScoreSteps - static_cast<float>(code));
        weight += effectiveWeight;
        count += static_cast<int>(code != kNoChannelScore);
    }

    LAGLENS_PORTABLE float computeScore(int minCount) const {
        return count >= minCount ? clampMagnitude(sum / (weight * kChannelScoreSteps), 1) + 0.0F : NAN;
    }
};

/// One channel of one kernel. Its score for position p of a block is at p + the block's channelOrigin + `offset`.
struct ChannelTerm {
    Index offset = 0;
    float weight = 0;
};

struct NetworkKernel {
    int firstTerm = 0;
    int endTerm = 0;
    int minChannelCount = 1;
    int extent = 0;               ///< A position has a score if at least this many of the block's samples remain.
    ChannelMean omittedChannels;  ///< Pruning pass only: the channels that it skips, as scores of 1.
};

struct NetworkBank {
    std::vector<NetworkKernel> kernels;
    std::vector<ChannelTerm> terms;
    int maxChannelShift = 0;
};

class ChannelSums {
public:
    virtual ~ChannelSums() = default;

    /// Returns a buffer for Reduction::channelScores, valid until the next call. The ranges `unscored` are filled with
    /// kNoChannelScore.
    virtual ChannelScore* reserveScores(Index count, std::span<const Range> unscored) = 0;

    /// As Scanner::evaluate, for the weighted means of the channel scores in the buffer.
    virtual ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                                     const Reduction& reduction) = 0;

    /// As reserveScores, for Reduction::channelUpperBounds. Requires Backend::supportsNetworkPruning.
    virtual QuantizedUpperBound* reserveUpperBounds(Index /*count*/, std::span<const Range> /*unscored*/) {
        return nullptr;
    }

    /// As Scanner::computeCoarseBounds for positive polarity, from the upper bounds in the buffer. The given bank has a
    /// subset of the terms.
    virtual std::optional<std::vector<Cell>> computeCoarseBounds(const NetworkBank&, std::span<const Block>,
                                                                 std::span<const float> /*thresholds*/,
                                                                 Index /*limit*/) {
        return std::nullopt;
    }
};

}  // namespace laglens
