// Written by hand because libsndfile goes back to finish its header, which a pipe cannot do.
#include "app/formats/audio/wav_writer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "compute/core/error.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

/// `trailerSize` counts the bytes after the samples.
std::string makeWavHeader(Index channelCount, Index frameCount, Index rate, NumberType type, Index trailerSize) {
    constexpr Index kUnknownSize = 0xffffffff;
    constexpr std::uint16_t kIntegerPcm = 1;
    constexpr std::uint16_t kIeeeFloat = 3;
    const Index sampleSize = type.size;
    const Index dataSize = frameCount * channelCount * sampleSize;
    const Index riffSize = 50 + dataSize + trailerSize;
    const bool needsRf64 = riffSize >= kUnknownSize;
    std::string header;
    const auto appendChunkHeader = [&](const char* name, Index size) {
        header += name;
        appendNumber<std::uint32_t>(header, size);
    };
    appendChunkHeader(needsRf64 ? "RF64" : "RIFF", needsRf64 ? kUnknownSize : riffSize);
    header += "WAVE";
    if (needsRf64) {
        appendChunkHeader("ds64", 28);
        for (const Index size : {riffSize + 36, dataSize, frameCount}) appendNumber(header, size);
        appendNumber<std::uint32_t>(header, 0);
    }
    appendChunkHeader("fmt ", 18);
    appendNumber(header, type.kind == NumberType::Float ? kIeeeFloat : kIntegerPcm);
    appendNumber<std::uint16_t>(header, channelCount);
    appendNumber<std::uint32_t>(header, rate);
    appendNumber<std::uint32_t>(header, rate * channelCount * sampleSize);
    appendNumber<std::uint16_t>(header, channelCount * sampleSize);
    appendNumber<std::uint16_t>(header, 8 * sampleSize);
    appendNumber<std::uint16_t>(header, 0);
    appendChunkHeader("fact", 4);
    appendNumber<std::uint32_t>(header, needsRf64 ? kUnknownSize : frameCount);
    appendChunkHeader("data", needsRf64 ? kUnknownSize : dataSize);
    return header;
}

std::string makeGuanoChunk(const RecorderMetadata& metadata) {
    if (!metadata.start) return {};
    std::string timestamp = formatUtc(*metadata.start);
    if (metadata.isLocalTime) timestamp.pop_back();  // The zone designator.
    std::string text = "GUANO|Version: 1.0\nTimestamp: " + timestamp + '\n';
    text.append(text.size() % 2, ' ');
    std::string chunk = "guan";
    appendNumber<std::uint32_t>(chunk, text.size());
    return chunk + text;
}

/// The value of a sample of 1 in integers of `size` bytes.
double getFullScale(int size) { return std::ldexp(1.0, 8 * size - 1); }

bool fitsInIntegers(const Samples& channel, int size) {
    const double halfStep = 0.5 / getFullScale(size);
    return channel.visit([&](auto values) {
        return std::ranges::none_of(values, [&](double value) {
            return std::isfinite(value) && (value <= -1 - halfStep || value >= 1 - halfStep);
        });
    });
}

NumberType selectWavType(std::span<const Samples> channels, SampleFormat format) {
    if (format == SampleFormat::Float64) return {NumberType::Float, 8};
    if (format >= SampleFormat::Int8 && format <= SampleFormat::Int32) {
        const int size = 1 + static_cast<int>(format) - static_cast<int>(SampleFormat::Int8);
        if (std::ranges::all_of(channels, [&](const Samples& channel) { return fitsInIntegers(channel, size); }))
            return {size == 1 ? NumberType::Unsigned : NumberType::Signed, size};
    }
    const bool mayNeedFloat64 = format == SampleFormat::Unspecified || format == SampleFormat::Int32;
    return {NumberType::Float, mayNeedFloat64 && std::ranges::any_of(channels, &Samples::isDouble) ? 8 : 4};
}

/// Writes the first `Size` bytes of each `encode(sample)`, interleaved.
template <int Size>
void writeWavFrames(OutputFile& file, std::span<const Samples> channels, Index frameCount, const auto& encode) {
    const Index channelCount = std::ssize(channels);
    const Index blockLength = (1 << 18) / channelCount;
    std::string bytes;
    for (Index first = 0; first < frameCount; first += blockLength) {
        const Index length = std::min(blockLength, frameCount - first);
        bytes.resize(length * channelCount * Size);
        for (Index channel = 0; channel < channelCount; ++channel) {
            channels[channel].slice({first, first + length}).visit([&](auto values) {
                for (Index frame = 0; frame < length; ++frame) {
                    const auto number =
                        encode(frame < std::ssize(values) && std::isfinite(values[frame]) ? values[frame] : 0);
                    std::memcpy(&bytes[(frame * channelCount + channel) * Size], &number, Size);
                }
            });
        }
        file.write(bytes);
    }
}

void writeWavData(OutputFile& file, std::span<const Samples> channels, Index frameCount, NumberType type) {
    if (type.kind == NumberType::Float) {
        if (type.size == 8) return writeWavFrames<8>(file, channels, frameCount, [](double value) { return value; });
        return writeWavFrames<4>(file, channels, frameCount, [](double value) { return static_cast<float>(value); });
    }
    const auto quantize = [scale = getFullScale(type.size), zeroLevel = type.size == 1 ? 128 : 0](double value) {
        return static_cast<Index>(std::rint(value * scale)) + zeroLevel;
    };
    switch (type.size) {
        case 1: return writeWavFrames<1>(file, channels, frameCount, quantize);
        case 2: return writeWavFrames<2>(file, channels, frameCount, quantize);
        case 3: return writeWavFrames<3>(file, channels, frameCount, quantize);
        default: return writeWavFrames<4>(file, channels, frameCount, quantize);
    }
}

}  // namespace

void writeWav(OutputFile& file, std::span<const Samples> channels, double rate, const RecorderMetadata& metadata) {
    constexpr std::size_t kMaxChannelCount = 1024;
    if (channels.empty() || channels.size() > kMaxChannelCount) {
        throw Error(concatText("WAV holds 1 to ", kMaxChannelCount, " channels, and not ", channels.size()));
    }
    if (!(rate >= 1 && rate < 0x1p31) || std::abs(rate - std::round(rate)) > 1e-9 * rate) {
        throw Error(concatText("WAV holds only whole rates, and not ", formatRounded(rate, 12), " Hz; use SAC or NPY"));
    }
    const NumberType type = selectWavType(channels, metadata.sampleFormat);
    const Index frameCount = std::ranges::max(channels, {}, &Samples::size).size();
    const Index padSize = frameCount * std::ssize(channels) * type.size % 2;
    const std::string trailer = std::string(padSize, '\0') + makeGuanoChunk(metadata);
    file.write(makeWavHeader(std::ssize(channels), frameCount, std::llround(rate), type, std::ssize(trailer)));
    writeWavData(file, channels, frameCount, type);
    file.write(trailer);
}

}  // namespace laglens::formats
