#include "app/formats/audio/unclosed_audio.h"

#include "app/formats/common/binary.h"

namespace laglens::formats {
namespace {

/// Uses readAt, because `source` may have been opened with Head::Unread.
std::string readBytes(const ByteSource& source, Index offset, Index count) {
    std::string bytes(count, '\0');
    bytes.resize(source.readAt(offset, bytes.data(), count));
    return bytes;
}

/// Returns the end offset that the header of a WAV or AIFF file declares, or nullopt for other files.
std::optional<Index> readDeclaredEnd(const ByteSource& source) {
    constexpr std::size_t kRf64Size = 20;
    const std::string head = readBytes(source, 0, kRf64Size + 8);
    if (head.size() < kRf64Size + 8) return std::nullopt;
    if (head.starts_with("RIFF")) return 8 + BinaryFields{head, endian::little}.u32(4);
    if (head.starts_with("RIFX") || head.starts_with("FORM")) return 8 + BinaryFields{head, endian::big}.u32(4);
    if (!head.starts_with("RF64")) return std::nullopt;
    return 8 + std::clamp<Index>(BinaryFields{head, endian::little}.i64(kRf64Size), 0, source.size());
}

enum class TrailingData { None, Chunk, Unknown };

/// Classifies the bytes from `offset` on. Tags, and fewer than 1024 bytes, count as None.
TrailingData classifyTrailingData(const ByteSource& source, Index offset) {
    constexpr Index kMinAudioSize = 1024;
    std::string next = readBytes(source, offset, kMinAudioSize);
    if (std::ssize(next) < kMinAudioSize) return TrailingData::None;
    if (offset % 2 != 0 && next.front() == '\0') next.erase(0, 1);
    if (next.starts_with("ID3") || next.starts_with("APETAGEX")) return TrailingData::None;
    const bool hasChunkId = std::all_of(next.begin(), next.begin() + 4,
                                        [](char character) { return character >= ' ' && character <= 'z'; });
    const std::string signature = readBytes(source, 0, 4);
    const bool isBigEndian = signature == "RIFX" || signature == "FORM";
    const Index size = BinaryFields{next, isBigEndian ? endian::big : endian::little}.u32(4);
    return hasChunkId && size <= source.size() - offset ? TrailingData::Chunk : TrailingData::Unknown;
}

/// Returns 0 for encodings without a fixed sample size.
int getBytesPerSample(int encoding) {
    switch (encoding) {
        case SF_FORMAT_PCM_S8:
        case SF_FORMAT_PCM_U8:
        case SF_FORMAT_ULAW:
        case SF_FORMAT_ALAW: return 1;
        case SF_FORMAT_PCM_16: return 2;
        case SF_FORMAT_PCM_24: return 3;
        case SF_FORMAT_PCM_32:
        case SF_FORMAT_FLOAT: return 4;
        case SF_FORMAT_DOUBLE: return 8;
        default: return 0;
    }
}

}  // namespace

std::optional<AudioFile::DataLayout> findUnclosedDataLayout(const AudioFile& file) {
    const std::optional<Index> end = readDeclaredEnd(file.source());
    const Index frameSize = Index{getBytesPerSample(file.encoding())} * file.info().channels;
    if (!file.handle() || !end || frameSize == 0 || file.info().frames > file.source().size()) return std::nullopt;
    const Index firstByte = file.readOffset();
    const Index audioEnd = firstByte + file.info().frames * frameSize;
    if (*end > audioEnd + frameSize || classifyTrailingData(file.source(), audioEnd) != TrailingData::Unknown)
        return std::nullopt;
    const bool isBigEndian = sf_command(file.handle(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) != 0;
    return {{firstByte,
             {.samplerate = file.info().samplerate,
              .channels = file.info().channels,
              .format = SF_FORMAT_RAW | file.encoding() | (isBigEndian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE)}}};
}

std::optional<std::string> repairWavHeader(ByteSource& source) {
    constexpr Index kChunkHeader = 8;
    const BinaryFields head{source.head(), endian::little};
    if (!head.bytes.starts_with("RIFF") || source.size() > UINT32_MAX) return std::nullopt;
    for (Index start = 12 + kChunkHeader; start <= std::ssize(head.bytes);) {
        const Index end = start + head.u32(start - 4);
        if (head.bytes.substr(start - kChunkHeader, 4) != "data") {
            start = end + end % 2 + kChunkHeader;
            continue;
        }
        if (readDeclaredEnd(source) > end + 1 || classifyTrailingData(source, end) != TrailingData::Unknown) break;
        std::string bytes(source.readAll());
        for (const Index contentOffset : {kChunkHeader, start}) {
            const auto size = static_cast<std::uint32_t>(source.size() - contentOffset);
            std::memcpy(&bytes[contentOffset - sizeof size], &size, sizeof size);
        }
        return bytes;
    }
    return std::nullopt;
}

bool isFollowedByWav(const ByteSource& source) {
    const std::optional<Index> end = readDeclaredEnd(source);
    return end && readBytes(source, *end, 4) == "RIFF" && readBytes(source, *end + 8, 4) == "WAVE";
}

Index countTrailingBytes(const ByteSource& source) {
    const std::optional<Index> end = readDeclaredEnd(source);
    return end && classifyTrailingData(source, *end) != TrailingData::None ? source.size() - *end : 0;
}

}  // namespace laglens::formats
