#pragma once

#include <algorithm>
#include <atomic>

#include "app/formats/block_reader.h"
#include "app/formats/common/buffer.h"
#include "app/formats/common/source.h"

namespace laglens::formats {

/// Decodes a block of a Packed location in batches of frames, each of which fits in a core's cache.
class PackedBlockReader {
public:
    PackedBlockReader(const ByteSource& source, const SampleLocation& location, Range channels, Range samples)
        : m_source(source),
          m_location(location),
          m_channels(channels),
          m_samples(samples),
          m_frameSize(location.channelCount * location.type.size),
          m_decodedChannels(location.channelCount <= kChannelsPerBlock ? Range{0, location.channelCount} : channels) {
        constexpr Index kMaxSkippedBytes = 8 << 10;
        constexpr Index kBytesPerBatch = 256 << 10;
        constexpr Index kMinFramesPerBatch = 16;
        const Index decodedSize = m_decodedChannels.size() * location.type.size;
        m_bufferStride = m_frameSize - decodedSize > kMaxSkippedBytes ? decodedSize : m_frameSize;
        m_framesPerBatch = std::max(kBytesPerBatch / m_bufferStride, kMinFramesPerBatch);
    }

    std::optional<Rows> read() {
        const Samples values = fillSamplesLosslessly(
            m_channels.size() * m_samples.size(), divideRoundingUp(m_samples.size(), m_framesPerBatch),
            [&](Index batch, auto* out) { return decodeBatch(batch, out, m_samples.size()); });
        if (m_isTruncated) return {};
        return Rows{values, m_samples.size()};
    }

    /// Like read(), but on the calling thread, into rows that are `rowStride` values apart. Returns false if a
    /// conversion to float was inexact.
    template <class Value>
    bool decodeRows(Value* rows, Index rowStride) {
        for (Index batch = 0; batch * m_framesPerBatch < m_samples.size(); ++batch) {
            if (!decodeBatch(batch, rows, rowStride)) return false;
        }
        return true;
    }

    bool isTruncated() const { return m_isTruncated; }

private:
    void readBytes(Index offset, char* out, Index count) {
        if (m_source.readAt(offset, out, count) != count) m_isTruncated = true;
    }

    /// Writes the decoded channels of `frames` to `out`, with frames m_bufferStride bytes apart.
    void readFrames(Range frames, char* out) {
        const Index numberSize = m_location.type.size;
        const Index offset = m_location.offset + frames.begin * m_frameSize + m_decodedChannels.begin * numberSize;
        const Index decodedSize = m_decodedChannels.size() * numberSize;
        if (m_bufferStride == m_frameSize) {
            readBytes(offset, out, (frames.size() - 1) * m_frameSize + decodedSize);
            return;
        }
        for (Index frame = 0; frame < frames.size(); ++frame)
            readBytes(offset + frame * m_frameSize, out + frame * m_bufferStride, decodedSize);
    }

    /// Writes `frames` with the decoded channels interleaved. Returns false if a conversion to float was inexact.
    template <class Value>
    bool decodeFrames(Range frames, Value* out) {
        const NumberType type = m_location.type;
        const Index width = m_decodedChannels.size();
        const bool isContiguous = m_bufferStride == width * type.size;
        if (isContiguous && type.kind == NumberType::Float && type.size == sizeof(Value) &&
            type.order == endian::native) {
            readFrames(frames, reinterpret_cast<char*>(out));
            return true;
        }
        const auto bytes = std::make_unique_for_overwrite<char[]>(frames.size() * m_bufferStride);
        readFrames(frames, bytes.get());
        if (m_isTruncated) return true;
        if (isContiguous) return decodeNumbers(type, bytes.get(), frames.size() * width, out);
        for (Index frame = 0; frame < frames.size(); ++frame) {
            if (!decodeNumbers(type, &bytes[frame * m_bufferStride], width, out + frame * width)) return false;
        }
        return true;
    }

    template <class Value>
    bool decodeBatch(Index batch, Value* rows, Index rowStride) {
        const Index first = batch * m_framesPerBatch;
        const Range frames = Range{first, first + m_framesPerBatch}.movedBy(m_samples.begin).intersection(m_samples);
        const Index frameCount = frames.size();
        const Index width = m_decodedChannels.size();
        const auto interleaved = width > 1 ? std::make_unique_for_overwrite<Value[]>(frameCount * width) : nullptr;
        Value* decoded = width > 1 ? interleaved.get() : rows + first;
        if (!decodeFrames(frames, decoded)) return false;
        if (m_isTruncated) return true;
        const Value scale = m_location.scale;
        if (width == 1) {
            if (scale != 1) std::for_each_n(decoded, frameCount, [=](Value& value) { value *= scale; });
            return true;
        }
        for (Index row = 0; row < m_channels.size(); ++row) {
            const Value* in = decoded + (m_channels.begin - m_decodedChannels.begin + row);
            Value* out = rows + row * rowStride + first;
            for (Index frame = 0; frame < frameCount; ++frame) out[frame] = scale * in[frame * width];
        }
        return true;
    }

    const ByteSource& m_source;
    const SampleLocation& m_location;
    Range m_channels;
    Range m_samples;
    Index m_frameSize;
    Range m_decodedChannels;   ///< All channels of a narrow frame, since that conversion is vectorised.
    Index m_bufferStride = 0;  ///< Bytes. Less than m_frameSize if each frame is read by a system call of its own.
    Index m_framesPerBatch = 0;
    std::atomic<bool> m_isTruncated = false;
};

}  // namespace laglens::formats
