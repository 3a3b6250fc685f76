// Record headers, from the SEED 2.4 manual (chapter 8) and the FDSN miniSEED 3 specification.
#include "app/formats/seismic/seed_record.h"

#include <array>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

constexpr Index kSeed2HeaderSize = 48;
constexpr Index kSeed3HeaderSize = 40;

/// The start time to the whole second. Both versions store year, day, hour, minute and second alike.
std::optional<UtcTime> parseSeedTime(const BinaryFields& header, Index offset) {
    return makeUtcFromDayOfYear(header.u16(offset), header.u16(offset + 2), header.u8(offset + 4),
                                header.u8(offset + 5), header.u8(offset + 6));
}

/// Version 2 does not declare its header's byte order: it is the one in which the date is valid.
std::optional<BinaryFields> detectSeed2Header(std::string_view bytes) {
    if (std::ssize(bytes) < kSeed2HeaderSize) return std::nullopt;
    const char quality = bytes[6];
    if (quality != 'D' && quality != 'R' && quality != 'Q' && quality != 'M') return std::nullopt;
    const auto isSequenceCharacter = [](char byte) {
        return (byte >= '0' && byte <= '9') || byte == ' ' || byte == '\0';
    };
    if (!std::all_of(bytes.begin(), bytes.begin() + 6, isSequenceCharacter) || (bytes[7] != ' ' && bytes[7] != '\0')) {
        return std::nullopt;
    }
    for (const endian order : {endian::big, endian::little}) {
        const BinaryFields header{bytes, order};
        if (parseSeedTime(header, 20)) return header;
    }
    return std::nullopt;
}

bool startsWithSeed3Header(std::string_view bytes) {
    return std::ssize(bytes) >= kSeed3HeaderSize && bytes.starts_with("MS\x03") &&
           parseSeedTime({bytes, endian::little}, 8);
}

/// A negative factor is a period, and a negative multiplier divides.
double computeNominalSeedRate(double factor, double multiplier) {
    const double numerator = (factor < 0 ? 1 : factor) * (multiplier > 0 ? multiplier : 1);
    return numerator / ((factor < 0 ? -factor : 1) * (multiplier < 0 ? -multiplier : 1));
}

/// Without blockette 1000 a record reaches to the next one, which is a power of two away, or to the end of the file.
Index inferRecordLength(std::string_view bytes) {
    constexpr Index kMaxLength = 1 << 16;
    const auto isBlankRecord = [](std::string_view next) {
        return next.size() >= 32 && next.substr(0, 32).find_first_not_of("0123456789 ") == next.npos;
    };
    for (Index length = 128; length <= std::min(kMaxLength, std::ssize(bytes)); length *= 2) {
        const std::string_view next = bytes.substr(length);
        if (next.empty() || detectSeed2Header(next) || isBlankRecord(next)) return length;
    }
    return 0;
}

std::optional<SeedRecord> parseSeed2(const BinaryFields& header) {
    using std::chrono::microseconds;
    const std::string_view bytes = header.bytes;
    SeedRecord record{.codes = bytes.substr(8, 12),
                      .start = parseSeedTime(header, 20).value_or(UtcTime()) + microseconds(100) * header.u16(28),
                      .rate = computeNominalSeedRate(header.i16(32), header.i16(34)),
                      .sampleCount = header.u16(30),
                      .order = header.order};
    const bool correctionApplied = (header.u8(36) & 2) != 0;
    if (!correctionApplied) record.start += microseconds(100) * header.i32(40);

    // The chain is followed and the stated number of blockettes ignored, since writers get that wrong.
    constexpr int kMaxBlocketteCount = 255;
    Index length = 0;
    Index offset = header.u16(46);
    for (int blocketteCount = 0; offset >= kSeed2HeaderSize && blocketteCount < kMaxBlocketteCount; ++blocketteCount) {
        if (offset + 8 > (length > 0 ? length : std::ssize(bytes))) return std::nullopt;
        const int type = header.u16(offset);
        if (type == 100) {
            // Where the float32 is only the nominal rate rounded, the nominal one is the more exact.
            const float actual = header.f32(offset + 4);
            if (actual > 0 && actual != static_cast<float>(record.rate)) record.rate = actual;
        } else if (type == 1000) {
            const int exponent = header.u8(offset + 6);
            if (exponent < 6 || exponent > 24) return std::nullopt;
            length = Index{1} << exponent;
            if (length > std::ssize(bytes)) return std::nullopt;
            record.encoding = static_cast<SeedEncoding>(header.u8(offset + 4));
            if (const int order = header.u8(offset + 5); order <= 1)
                record.order = order == 1 ? endian::big : endian::little;
        } else if (type == 1001) {
            record.start += microseconds(header.i8(offset + 5));
        }
        const Index next = header.u16(offset + 2);
        offset = next > offset ? next : 0;
    }
    if (length == 0) length = inferRecordLength(bytes);
    if (length == 0) return std::nullopt;
    record.bytes = bytes.substr(0, length);
    if (const Index data = header.u16(44); data >= kSeed2HeaderSize && data < length) {
        record.payload = record.bytes.substr(data);
    }
    return record;
}

std::optional<SeedRecord> parseSeed3(std::string_view bytes) {
    const BinaryFields header{bytes, endian::little};
    const Index data = kSeed3HeaderSize + header.u8(33) + header.u16(34);
    const Index length = data + header.u32(36);
    if (length > std::ssize(bytes)) return std::nullopt;
    const auto encoding = static_cast<SeedEncoding>(header.u8(15));
    const bool steim = encoding == SeedEncoding::Steim1 || encoding == SeedEncoding::Steim2;
    const double rateOrPeriod = header.f64(16);
    return SeedRecord{.bytes = bytes.substr(0, length),
                      .codes = bytes.substr(kSeed3HeaderSize, header.u8(33)),
                      .payload = bytes.substr(data, length - data),
                      .start = parseSeedTime(header, 8).value_or(UtcTime()) + std::chrono::nanoseconds(header.u32(4)),
                      .rate = rateOrPeriod < 0 ? -1 / rateOrPeriod : rateOrPeriod,
                      .sampleCount = header.u32(24),
                      .encoding = encoding,
                      .order = steim ? endian::big : endian::little,
                      .version = 3};
}

/// CRC-32C, eight bytes at a step: table k holds the effect of a byte that k more bytes follow.
std::uint32_t continueCrc32c(std::uint32_t crc, std::string_view bytes) {
    static constexpr auto kTables = [] {
        std::array<std::array<std::uint32_t, 256>, 8> tables{};
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            std::uint32_t value = byte;
            for (auto& table : tables) {
                for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ ((value & 1) * 0x82f63b78);
                table[byte] = value;
            }
        }
        return tables;
    }();
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
        const std::uint64_t word = loadNumber<std::uint64_t>(bytes.data(), endian::little) ^ crc;
        crc = 0;
        for (int byte = 0; byte < 8; ++byte) crc ^= kTables[7 - byte][(word >> (8 * byte)) & 0xff];
    }
    for (const unsigned char byte : bytes) crc = (crc >> 8) ^ kTables[0][(crc ^ byte) & 0xff];
    return crc;
}

}  // namespace

std::string SeedRecord::id() const {
    if (version == 2)
        return makeSeismicId(codes.substr(10, 2), codes.substr(0, 5), codes.substr(5, 2), codes.substr(7, 3));
    if (!codes.starts_with("FDSN:") || std::count(codes.begin(), codes.end(), '_') != 5) return toPrintable(codes);

    // FDSN:NET_STA_LOC_BAND_SOURCE_SUBSOURCE
    std::string_view rest = codes.substr(5);
    std::array<std::string_view, 3> stationCodes;
    for (std::string_view& code : stationCodes) {
        code = rest.substr(0, rest.find('_'));
        rest.remove_prefix(code.size() + 1);
    }
    std::string channel(rest);
    if (channel.size() <= 5) std::erase(channel, '_');
    return makeSeismicId(stationCodes[0], stationCodes[1], stationCodes[2], channel);
}

bool startsWithSeedHeader(std::string_view bytes) { return detectSeed2Header(bytes) || startsWithSeed3Header(bytes); }

std::optional<SeedRecord> parseSeedRecord(std::string_view bytes) {
    if (const auto header = detectSeed2Header(bytes)) return parseSeed2(*header);
    return startsWithSeed3Header(bytes) ? parseSeed3(bytes) : std::nullopt;
}

std::uint32_t computeSeedCrc(const SeedRecord& record) {
    std::uint32_t crc = continueCrc32c(~0U, record.bytes.substr(0, kSeedCrcOffset));
    crc = continueCrc32c(crc, {"\0\0\0\0", 4});
    return ~continueCrc32c(crc, record.bytes.substr(kSeedCrcOffset + 4));
}

bool passesCrc(const SeedRecord& record) {
    return record.version == 2 ||
           computeSeedCrc(record) == BinaryFields{record.bytes, endian::little}.u32(kSeedCrcOffset);
}

}  // namespace laglens::formats
