#pragma once

// What the decoders of audio share.

#include <span>

#include "app/formats/common/buffer.h"
#include "app/formats/recording.h"

namespace laglens::formats {

/// Contiguous decoded audio. A file has several segments if it chains streams or has gaps.
struct AudioSegment {
    double rate = 0;
    std::vector<Samples> channels;
    Index gapBefore = 0;  ///< Samples lost since the previous segment, or since the start.

    Index length() const { return channels.empty() ? 0 : channels.front().size(); }
};

/// Adds one trace per channel, concatenating `segments`. A change of rate or channel count starts new traces. Throws
/// Error if there are no samples.
void addAudioTraces(Recording& recording, std::span<const AudioSegment> segments);

/// Copies interleaved frames to planar channels that are `stride` apart. Returns false if a conversion was inexact.
template <class Decoded, class Value>
bool deinterleave(const Decoded* in, Index frameCount, int channelCount, Value* out, Index stride) {
    const auto scatterChannels = [&](auto count) {
        bool exact = true;
        for (int channel = 0; channel < count; ++channel) {
            exact &= storeAndCheckLossless(out + channel * stride, frameCount, [=](Index frame) {
                const Decoded value = in[frame * count + channel];
                if constexpr (std::is_same_v<Decoded, short>) {
                    return value * (1.0F / 32768);
                } else {
                    return value;
                }
            });
        }
        return exact;
    };
    // A compile-time channel count lets mono and stereo be vectorised.
    if (channelCount == 1) return scatterChannels(std::integral_constant<int, 1>());
    return channelCount == 2 ? scatterChannels(std::integral_constant<int, 2>()) : scatterChannels(channelCount);
}

/// Gathers blocks of interleaved frames whose number is not known beforehand.
class DeinterleavingBuffer {
public:
    explicit DeinterleavingBuffer(int channels) : m_blocks(channels) {}

    template <class Decoded>
    void add(const Decoded* interleaved, Index frameCount) {
        const int count = std::ssize(m_blocks);
        appendBlock(fillSamplesLosslessly(frameCount * count, 1, [&](Index, auto* out) {
            return deinterleave(interleaved, frameCount, count, out, frameCount);
        }));
    }

    std::vector<Samples> channels() const;

private:
    /// `block` is planar: one channel after another.
    void appendBlock(const Samples& block);

    std::vector<std::vector<Samples>> m_blocks;  ///< For each channel.
    Index m_sampleCount = 0;
};

}  // namespace laglens::formats
