// Stream and frame headers, from RFC 9639.
#include "app/formats/audio/flac_stream.h"

#include <algorithm>
#include <bit>

#include "app/formats/common/binary.h"

namespace laglens::formats {
namespace {

constexpr Index kFlacFrameHeaderSize = 16;  ///< At most.
constexpr Index kFlacLengthOffset = 13;     ///< In STREAMINFO: the low 4 bits of this byte, and the next 4 bytes.

/// Bytes beyond the end of the file are 0.
std::string readPaddedBytes(const ByteSource& source, Index offset, Index count) {
    std::string bytes(count, '\0');
    source.readAt(offset, bytes.data(), count);
    return bytes;
}

/// The number of the first sample of the frame that starts `bytes`. Nothing if that is no valid frame header.
std::optional<Index> parseFlacFrameStart(std::string_view bytes, Index blockSize) {
    const BinaryFields header{bytes};
    if (std::ssize(bytes) < kFlacFrameHeaderSize || (header.u16(0) & 0xfffe) != 0xfff8) return std::nullopt;

    // The number is coded like UTF-8, in up to seven bytes.
    const int leadingOnes = std::countl_one(static_cast<std::uint8_t>(header.u8(4)));
    if (leadingOnes == 1 || leadingOnes == 8) return std::nullopt;
    Index number = header.u8(4) & (0x7f >> leadingOnes);
    Index size = 5;
    for (; size < 4 + leadingOnes; ++size) number = number << 6 | (header.u8(size) & 0x3f);

    const int blockSizeCode = header.u8(2) >> 4;
    const int rateCode = header.u8(2) & 0xf;
    size += blockSizeCode == 6 ? 1 : blockSizeCode == 7 ? 2 : 0;
    size += rateCode == 12 ? 1 : rateCode > 12 ? 2 : 0;
    int crc = 0;
    for (Index offset = 0; offset <= size; ++offset) {
        crc ^= header.u8(offset);
        for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x80) != 0 ? 0x107 : 0);
    }
    if (crc != 0) return std::nullopt;
    const bool hasSampleNumber = (header.u8(1) & 1) != 0;
    return hasSampleNumber ? number : number * blockSize;
}

/// The number of the first sample of the last frame, if one starts near the end of the file.
std::optional<Index> findLastFlacFrameStart(const ByteSource& source, std::string_view firstHeader, Index blockSize) {
    const Index size = std::min<Index>(source.size(), 64 << 10);
    const std::string tail = readPaddedBytes(source, source.size() - size, size + kFlacFrameHeaderSize);
    for (Index offset = size - 1; offset >= 0; --offset) {
        const std::string_view bytes = std::string_view(tail).substr(offset);
        // The sync code, the rate and the bit depth are the same in every frame.
        if (!bytes.starts_with(firstHeader.substr(0, 2)) || ((bytes[2] ^ firstHeader[2]) & 0xf) != 0 ||
            ((bytes[3] ^ firstHeader[3]) & 0xf) != 0) {
            continue;
        }
        if (const auto start = parseFlacFrameStart(bytes, blockSize)) return start;
    }
    return std::nullopt;
}

}  // namespace

std::optional<FlacNumbering> findIrregularFlacNumbering(const ByteSource& source) {
    const BinaryFields head{source.head()};
    Index offset = 0;
    if (head.bytes.starts_with("ID3") && head.bytes.size() >= 10)
        offset = 10 + (head.u8(6) << 21 | head.u8(7) << 14 | head.u8(8) << 7 | head.u8(9));
    const std::string start = readPaddedBytes(source, offset, 8 + kFlacLengthOffset + 5);
    if (!start.starts_with("fLaC")) return std::nullopt;
    const BinaryFields streamInfo{std::string_view(start).substr(8)};
    FlacNumbering numbering{
        .streamInfoOffset = offset + 8,
        .declaredLength = Index{streamInfo.u8(kFlacLengthOffset) & 0xf} << 32 | streamInfo.u32(kFlacLengthOffset + 1)};

    offset += 4;
    for (bool isLastBlock = false; !isLastBlock && offset < source.size();) {
        const Index header = BinaryFields{readPaddedBytes(source, offset, 4)}.u32(0);
        if (header == 0) return std::nullopt;
        isLastBlock = header >> 31 != 0;
        offset += 4 + (header & 0xffffff);
    }
    const Index blockSize = streamInfo.u16(2);
    const std::string firstHeader = readPaddedBytes(source, offset, kFlacFrameHeaderSize);
    const auto firstSample = parseFlacFrameStart(firstHeader, blockSize);
    if (!firstSample || offset < numbering.streamInfoOffset + kFlacLengthOffset + 5) return std::nullopt;
    numbering.firstSample = *firstSample;
    if (numbering.firstSample > 0) return numbering;
    const bool exceedsLength = numbering.declaredLength > 0 &&
                               findLastFlacFrameStart(source, firstHeader, blockSize) >= numbering.declaredLength;
    return exceedsLength ? std::optional(numbering) : std::nullopt;
}

std::string clearFlacLength(ByteSource& source, const FlacNumbering& numbering) {
    std::string bytes(source.readAll());
    const Index offset = numbering.streamInfoOffset + kFlacLengthOffset;
    bytes[offset] &= '\xf0';
    return bytes.replace(offset + 1, 4, 4, '\0');
}

}  // namespace laglens::formats
