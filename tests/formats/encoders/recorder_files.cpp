#include "tests/formats/encoders/recorder_files.h"

namespace laglens::test {
namespace {

std::string encodeWords(std::initializer_list<Index> words) {
    std::string bytes;
    for (const Index word : words) putNumber<std::uint32_t>(bytes, bytes.size(), word);
    return bytes;
}

std::string encodeBox(const char* type, const std::string& contents) {
    return encodeWords({std::ssize(contents) + 8}) + type + contents;
}

/// A Macintosh alias record of version 2, whose field 2 is the absolute path.
std::string encodeAliasRecord(const std::string& fileName) {
    std::string record(150, '\0');
    record[50] = static_cast<char>(fileName.size());
    record.replace(51, fileName.size(), fileName);
    putNumber<std::uint16_t>(record, 130, 1);
    putNumber<std::uint16_t>(record, 132, 1);
    const std::string path = ':' + fileName + std::string((fileName.size() + 1) % 2, '\0');
    return record + encodeWords({0x20000 + std::ssize(path)}) + path + encodeWords({0xffff0000});
}

}  // namespace

std::string PasscalFile::encode(std::span<const double> values) const {
    const int count = static_cast<int>(values.size());
    std::string bytes(240, '\0');
    for (const auto& [offset, value] : {std::pair{114, count < 32767 ? count : 32767},
                                        {116, microseconds < 32767 ? microseconds : 1},
                                        {156, 2020},
                                        {158, 60},
                                        {160, 12},
                                        {204, sampleSize == 4 ? 1 : 0},
                                        {206, 615}}) {
        putNumber<std::uint16_t>(bytes, offset, value, order);
    }
    bytes.replace(180, 5, "ABC  ").replace(194, 3, "HHZ");
    putNumber(bytes, 200, microseconds, order);
    putNumber(bytes, 228, count, order);
    for (const double value : values) {
        if (sampleSize == 4) {
            putNumber(bytes, bytes.size(), static_cast<std::int32_t>(value), order);
        } else {
            putNumber(bytes, bytes.size(), static_cast<std::int16_t>(value), order);
        }
    }
    return bytes;
}

std::string encodeExtendedSegy(const std::vector<double>& values, double microseconds, int nanoseconds) {
    std::string extension(240, '\0');
    putNumber<std::uint32_t>(extension, 136, values.size());
    putNumber(extension, 140, nanoseconds);
    putNumber(extension, 144, microseconds);
    extension.replace(232, 8, "SEG00001");
    std::string bytes = SegyFile{}.encode({values}).insert(3840, extension);
    putNumber<std::uint16_t>(bytes, 3500, 0x200);
    putNumber<std::uint32_t>(bytes, 3506, 1);
    return bytes;
}

std::string appendWavChunk(std::string wav, const std::string& id, const std::string& contents) {
    wav += id;
    putNumber<std::uint32_t>(wav, wav.size(), contents.size(), std::endian::little);
    wav.append(contents).append(contents.size() % 2, '\0');
    putNumber<std::uint32_t>(wav, 4, wav.size() - 8, std::endian::little);
    return wav;
}

std::string encodeTriggeredWav(const std::vector<std::vector<double>>& runs, std::uint32_t skippedBlockCount) {
    std::vector<double> counts;
    for (const std::vector<double>& run : runs) {
        if (&run != &runs.front()) {
            for (int bit = 0; bit < 32; ++bit) counts.push_back(((skippedBlockCount >> bit) & 1) != 0 ? 1 : -1);
            counts.resize(counts.size() + 224);
        }
        counts.insert(counts.end(), run.begin(), run.end());
    }
    std::string list = "INFOICMT....Recorded by AudioMoth 0. Amplitude threshold was 50.";
    putNumber<std::uint32_t>(list, 8, list.size() - 12, std::endian::little);
    return appendWavChunk(encodeWav(counts, 1, 8000), "LIST", list);
}

std::string MovFile::encode(std::span<const double> counts) const {
    constexpr Index kRate = 8000;
    constexpr Index kCreationTime = 1'582'977'600 + Index{2'082'844'800};  // Seconds since 1904.
    const Index count = std::ssize(counts);
    std::string samples;
    for (const double value : counts) putNumber(samples, samples.size(), static_cast<std::int16_t>(value));
    std::string editList = encodeWords({0, std::ssize(edits)});
    for (const Edit& edit : edits) editList += encodeWords({edit.sampleCount, edit.firstSample, 0x10000});
    const std::string fileType = encodeBox("ftyp", "qt  " + encodeWords({0}));
    const std::string reference = externalFileName.empty()
                                      ? encodeBox("url ", encodeWords({1}))
                                      : encodeBox("alis", encodeWords({0}) + encodeAliasRecord(externalFileName));
    const std::string sampleTable =
        encodeBox("stsd", encodeWords({0, 1}) + encodeBox("twos", encodeWords({0, 1, 0, 0, 0x10010, 0, kRate << 16}))) +
        encodeBox("stts", encodeWords({0, 1, count, 1})) + encodeBox("stsc", encodeWords({0, 1, 1, count, 1})) +
        encodeBox("stsz", encodeWords({0, 2, count})) +
        encodeBox("stco", encodeWords({0, 1, std::ssize(fileType) + 8}));
    const std::string times = encodeWords({0, kCreationTime, kCreationTime, kRate, count});
    const std::string media = encodeBox("mdhd", times + encodeWords({0})) +
                              encodeBox("hdlr", encodeWords({0}) + "mhlrsoun" + std::string(13, '\0')) +
                              encodeBox("minf", encodeBox("dinf", encodeBox("dref", encodeWords({0, 1}) + reference)) +
                                                    encodeBox("stbl", sampleTable));
    const std::string track = encodeBox("tkhd", encodeWords({1, 0, 0, 1, 0, count}) + std::string(60, '\0')) +
                              (edits.empty() ? "" : encodeBox("edts", encodeBox("elst", editList))) +
                              encodeBox("mdia", media);
    return fileType + encodeBox("mdat", samples) +
           encodeBox("moov", encodeBox("mvhd", times + std::string(80, '\0')) + encodeBox("trak", track));
}

std::string encodeSilentAac(int frameCount) {
    std::string bytes;
    for (int frame = 0; frame < frameCount; ++frame) bytes += "\xff\xf1\x6c\x40\x01\x7f\xfc\x01\x18\x20\x07";
    return bytes;
}

std::string dropFlacFrames(std::string flac, int frameCount) {
    const std::size_t first = flac.find("\xff\xf8", 42);
    std::size_t next = first;
    while (flac.at(next + 3) != flac[first + 3] || flac.at(next + 4) != frameCount)
        next = flac.find("\xff\xf8", next + 1);
    return flac.erase(first, next - first);
}

}  // namespace laglens::test
