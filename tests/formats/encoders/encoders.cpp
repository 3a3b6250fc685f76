#include "tests/formats/encoders/encoders.h"

#include <array>
#include <charconv>
#include <cmath>
#include <random>

namespace laglens::test {
namespace {

using std::endian;

/// `kind` is i, u or f.
void appendValue(std::string& bytes, char kind, int size, endian order, double value) {
    if (kind == 'f' && size == 4) return putNumber<float>(bytes, bytes.size(), value, order);
    if (kind == 'f') return putNumber(bytes, bytes.size(), value, order);
    std::string int64Bytes;
    putNumber<Index>(int64Bytes, 0, value, order);
    bytes += int64Bytes.substr(order == endian::big ? 8 - size : 0, size);
}

std::string formatDecimal(double value, int decimals) {
    std::array<char, 64> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, decimals).ptr};
}

struct SteimPacking {
    int differenceCount;
    int bitWidth;
    std::uint32_t code;
    std::uint32_t subcode;
};

/// Encodes as many of `values` as fit in `size` bytes, and removes them from the span.
std::string encodeSteimPayload(std::span<const double>& values, const SeedFile& file, int size) {
    const std::vector<SteimPacking> packings =
        file.encoding == 10 ? std::vector<SteimPacking>{{4, 8, 1, 0}, {2, 16, 2, 0}, {1, 32, 3, 0}}
                            : std::vector<SteimPacking>{{7, 4, 3, 2},  {6, 5, 3, 1},  {5, 6, 3, 0}, {4, 8, 1, 0},
                                                        {3, 10, 2, 3}, {2, 15, 2, 2}, {1, 30, 2, 1}};
    const auto getDifference = [&](Index sampleIndex) {
        return sampleIndex == 0 ? 0 : static_cast<Index>(values[sampleIndex] - values[sampleIndex - 1]);
    };
    std::string payload(size, '\0');
    Index encodedCount = 0;
    for (int frame = 0; frame + 64 <= size; frame += 64) {
        std::uint32_t codes = 0;
        for (int word = frame == 0 ? 3 : 1; word < 16 && encodedCount < std::ssize(values); ++word) {
            const SteimPacking packing =
                *std::find_if(packings.begin(), packings.end() - 1, [&](const SteimPacking& candidate) {
                    bool fits = encodedCount + candidate.differenceCount <= std::ssize(values);
                    for (Index sampleIndex = encodedCount;
                         fits && sampleIndex < encodedCount + candidate.differenceCount; ++sampleIndex)
                        fits = std::abs(getDifference(sampleIndex)) < 1 << (candidate.bitWidth - 1);
                    return fits;
                });
            codes |= packing.code << (30 - 2 * word);
            std::string packed;
            std::uint64_t bits = 0;
            for (int index = 0; index < packing.differenceCount; ++index, ++encodedCount) {
                bits = bits << packing.bitWidth | (getDifference(encodedCount) & ((Index{1} << packing.bitWidth) - 1));
                if (packing.bitWidth % 8 == 0)
                    appendValue(packed, 'i', packing.bitWidth / 8, file.dataOrder, getDifference(encodedCount));
            }
            if (packed.empty()) putNumber<std::uint32_t>(packed, 0, packing.subcode << 30 | bits, file.dataOrder);
            payload.replace(frame + 4 * word, 4, packed);
        }
        putNumber(payload, frame, codes, file.dataOrder);
    }
    putNumber<std::int32_t>(payload, 4, values.front(), file.dataOrder);
    putNumber<std::int32_t>(payload, 8, values[encodedCount - 1], file.dataOrder);
    values = values.subspan(encodedCount);
    return payload;
}

std::string encodeSeedPayload(std::span<const double>& values, const SeedFile& file, int size) {
    if (file.encoding == 10 || file.encoding == 11) return encodeSteimPayload(values, file, size);
    const int width = file.encoding <= 5 ? std::array{1, 2, 3, 4, 4, 8}[file.encoding] : 2;
    std::string payload;
    for (; !values.empty() && std::ssize(payload) + width <= size; values = values.subspan(1)) {
        appendValue(payload, file.encoding == 4 || file.encoding == 5 ? 'f' : 'i', width, file.dataOrder,
                    values.front());
    }
    payload.resize(size);
    return payload;
}

/// Writes the fields from year to second, and returns the remaining microseconds.
Index putSeedTime(std::string& header, int offset, double seconds, endian order) {
    const Index microseconds = std::llround((seconds + 12 * 3600) * 1e6);
    const Index integerSeconds = microseconds / 1'000'000;
    putNumber<std::uint16_t>(header, offset, 2020, order);
    putNumber<std::uint16_t>(header, offset + 2, 60 + integerSeconds / 86400, order);
    header.replace(offset + 4, 3,
                   {char(integerSeconds / 3600 % 24), char(integerSeconds / 60 % 60), char(integerSeconds % 60)});
    return microseconds % 1'000'000;
}

std::string encodeSeed2Record(const SeedFile& file, double seconds, Index count, const std::string& payload) {
    std::string record = "000001D TEST 00" + file.channel + "XX";
    record.resize(file.recordSize - payload.size());
    const auto put16 = [&](int offset, Index value) {
        putNumber<std::uint16_t>(record, offset, value, file.headerOrder);
    };
    const Index microseconds = putSeedTime(record, 20, seconds, file.headerOrder);
    put16(28, microseconds / 100);
    put16(30, count);
    put16(32, file.rate);
    put16(34, 1);
    record[39] = file.actualRate > 0 ? 3 : 2;
    put16(44, std::ssize(record));
    put16(46, 48);
    put16(48, 1000);
    put16(50, 56);
    record.replace(
        52, 3,
        {char(file.encoding), char(file.dataOrder == endian::big), char(std::countr_zero<unsigned>(file.recordSize))});
    put16(56, 1001);
    record[61] = static_cast<char>(microseconds % 100);
    if (file.actualRate > 0) {
        put16(58, 64);
        put16(64, 100);
        putNumber(record, 68, file.actualRate, file.headerOrder);
    }
    return record + payload;
}

std::string encodeSeed3Record(const SeedFile& file, double seconds, Index count, const std::string& payload) {
    const std::string id =
        std::string("FDSN:XX_TEST_00_") + file.channel[0] + '_' + file.channel[1] + '_' + file.channel[2];
    std::string record = "MS\x03";
    record.resize(40);
    putNumber<std::uint32_t>(record, 4, 1000 * putSeedTime(record, 8, seconds, endian::little), endian::little);
    record[15] = static_cast<char>(file.encoding);
    putNumber<double>(record, 16, file.rate, endian::little);
    putNumber<std::uint32_t>(record, 24, count, endian::little);
    record[33] = static_cast<char>(id.size());
    putNumber<std::uint32_t>(record, 36, payload.size(), endian::little);
    record += id + payload;
    std::uint32_t crc = ~0U;
    for (const unsigned char byte : record) {
        crc ^= byte;
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (-(crc & 1) & 0x82f63b78);
    }
    putNumber(record, 28, ~crc, endian::little);
    return record;
}

struct SacFields {
    std::vector<double> floats = std::vector<double>(70, -12345);
    std::vector<int> integers{2020, 60, 12, 0, 0, 0};
    std::string characters = std::string(192, ' ');
    std::vector<double> footer;

    SacFields(const SacFile& file, Index count) {
        floats[0] = file.interval;
        floats[5] = file.begin;
        floats[8] = 1.5;
        integers.resize(40, -12345);
        integers[6] = file.version;
        integers[9] = count;
        integers[15] = integers[35] = 1;
        characters.replace(0, 4, "TEST")
            .replace(24, 2, "00")
            .replace(40, 1, "P")
            .replace(160, 3, "HHZ")
            .replace(168, 2, "XX");
        if (file.version != 7) return;
        footer = {file.interval, file.begin, -12345, -12345, 1.5};
        footer.resize(22, -12345);
    }
};

std::uint32_t encodeIbmFloat(double value) {
    std::uint32_t exponent = 64;
    double fraction = std::abs(value);
    while (fraction >= 1) {
        fraction /= 16;
        ++exponent;
    }
    return (value < 0 ? 1U << 31 : 0) | exponent << 24 | static_cast<std::uint32_t>(fraction * 0x1p24);
}

}  // namespace

std::vector<double> makeRandomWalk(Index count, int bits, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<double> values(count);
    Index value = 0;
    for (Index index = 0; index < count; ++index) {
        const Index maxStep = Index{2} << (index / 16 % bits);
        value += static_cast<Index>(random() % (2 * maxStep)) - maxStep - value / 64;
        values[index] = value;
    }
    return values;
}

std::vector<std::string> SeedFile::encodeRecords(std::span<const double> values) const {
    std::vector<std::string> records;
    for (std::span<const double> remaining = values; !remaining.empty();) {
        const Index remainingCount = std::ssize(remaining);
        const double start =
            seconds + static_cast<double>(std::ssize(values) - remainingCount) / (actualRate > 0 ? actualRate : rate);
        const std::string payload = encodeSeedPayload(remaining, *this, recordSize - (actualRate > 0 ? 128 : 64));
        records.push_back((version == 2 ? encodeSeed2Record : encodeSeed3Record)(
            *this, start, remainingCount - std::ssize(remaining), payload));
    }
    return records;
}

std::string SeedFile::encode(std::span<const double> values) const {
    std::string bytes;
    for (const std::string& record : encodeRecords(values)) bytes += record;
    return bytes;
}

std::string SacFile::encode(std::span<const double> values) const {
    const SacFields fields(*this, std::ssize(values));
    std::string bytes;
    for (const double value : fields.floats) appendValue(bytes, 'f', 4, order, value);
    for (const int value : fields.integers) appendValue(bytes, 'i', 4, order, value);
    bytes += fields.characters;
    for (const double value : values) appendValue(bytes, 'f', 4, order, value);
    for (const double value : fields.footer) appendValue(bytes, 'f', 8, order, value);
    return bytes;
}

std::string SacFile::encodeText(std::span<const double> values) const {
    const SacFields fields(*this, std::ssize(values));
    std::string text;
    const auto addLines = [&text](const auto& numbers, int decimals) {
        for (std::size_t index = 0; index < numbers.size(); ++index) {
            text += "  " + formatDecimal(numbers[index], decimals) +
                    (index % 5 == 4 || index + 1 == numbers.size() ? "\n" : "");
        }
    };
    addLines(fields.floats, 7);
    addLines(fields.integers, 0);
    for (int line = 0; line < 8; ++line) text += fields.characters.substr(24 * line, 24) + '\n';
    addLines(values, 2);
    addLines(fields.footer, 16);
    return text;
}

std::string SegyFile::encodeTraces(const std::vector<std::vector<double>>& traces) const {
    std::string bytes;
    for (const std::vector<double>& trace : traces) {
        std::string header(240, '\0');
        for (const auto& [offset, value] :
             {std::pair<int, Index>{114, trace.size()}, {116, 2000}, {156, 2020}, {158, 60}, {160, 12}}) {
            putNumber<std::uint16_t>(header, offset, value, order);
        }
        bytes += header;
        const int size = format == 3 ? 2 : format == 6 ? 8 : 4;
        for (const double value : trace)
            appendValue(bytes, format < 5 ? 'i' : 'f', size, order, format == 1 ? encodeIbmFloat(value) : value);
    }
    return bytes;
}

std::string SegyFile::encode(const std::vector<std::vector<double>>& traces) const {
    const std::string blankText(3200, '\x40');
    std::string bytes = blankText + std::string(400, '\0');
    putNumber<std::uint16_t>(bytes, 3216, 2000, order);
    putNumber<std::uint16_t>(bytes, 3220, traces.front().size(), order);
    putNumber<std::uint16_t>(bytes, 3224, format, order);
    putNumber<std::uint16_t>(bytes, 3500, 0x100, order);
    putNumber<std::uint16_t>(bytes, 3504, extendedHeaderCount, order);
    for (int headerIndex = 0; headerIndex < extendedHeaderCount; ++headerIndex) bytes += blankText;
    return bytes + encodeTraces(traces);
}

std::string encodeNpy(const std::string& type, const std::string& shape, std::span<const double> values, bool fortran) {
    std::string bytes = std::string("\x93NUMPY\x01\x00\x76\x00", 10) + "{'descr': '" + type +
                        "', 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }";
    bytes.resize(127, ' ');
    bytes += '\n';
    for (const double value : values)
        appendValue(bytes, type[1], type[2] - '0', type[0] == '>' ? endian::big : endian::little, value);
    return bytes;
}

std::string encodeWav(std::span<const double> values, int channelCount, int rate) {
    std::string bytes = "RIFF....WAVEfmt ....................data";
    const int size = 2 * values.size();
    for (const auto& [offset, value] : {std::pair{4, 36 + size},
                                        {16, 16},
                                        {20, 1 | channelCount << 16},
                                        {24, rate},
                                        {28, 2 * channelCount * rate},
                                        {32, 2 * channelCount | 16 << 16},
                                        {40, size}}) {
        putNumber(bytes, offset, value, endian::little);
    }
    for (const double value : values) putNumber<std::int16_t>(bytes, bytes.size(), value, endian::little);
    return bytes;
}

std::string encodeCsv(std::span<const double> values) {
    std::string text = "time,north,east\n";
    for (Index row = 0; const double value : values) {
        text += formatDecimal(row++ / 100.0, 4) + ',' + formatDecimal(value / 7, 4) + ',' +
                formatDecimal(value / -3, 4) + '\n';
    }
    return text;
}

std::string encodeTimeseries(std::span<const double> values, bool paired) {
    std::string text = "TIMESERIES XX_TEST_00_HHZ_R, " + std::to_string(values.size()) +
                       " samples, 100 sps, 2020-02-29T12:00:00.000000, " + (paired ? "TSPAIR" : "SLIST") +
                       ", INTEGER, Counts\n";
    for (Index index = 0; const double value : values) {
        if (paired) text += "2020-02-29T12:00:0" + formatDecimal(index / 100.0, 6) + "  ";
        text += formatDecimal(value, 0) + (++index % 6 == 0 || paired ? '\n' : '\t');
    }
    return text + '\n';
}

}  // namespace laglens::test
