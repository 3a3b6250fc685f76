#include "app/formats/audio/wav_metadata.h"

#include <QByteArray>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"

namespace laglens::formats {
namespace {

/// The positive value of the `key: value` line, if there is one.
std::optional<double> findGuanoNumber(std::string_view guano, const char* key) {
    const double value = QByteArray::fromStdString(findGuanoField(guano, key).value_or("")).toDouble();
    return value > 0 && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::optional<double> findWamdExpansion(std::string_view wamd) {
    constexpr int kTimeExpansionId = 0x0f;
    const BinaryFields field{findWamdField(wamd, kTimeExpansionId), endian::little};
    if (field.bytes.size() != 2 || field.u16(0) == 0) return std::nullopt;
    return field.u16(0);
}

/// `factor` is the time expansion, and `guanoRate` should be `factor` times the trace's rate.
double selectTrueRate(const Trace& trace, std::optional<double> factor, std::optional<double> guanoRate,
                      std::optional<double> duration) {
    constexpr double kMaxRecorderRate = 1e6;
    const double headerRate = trace.rate.value_or(1);
    const double expandedRate = headerRate * factor.value_or(1);
    if (!guanoRate) return expandedRate;
    // The header's rate is an integer, so the division by `factor` may have been rounded.
    if (std::abs(*guanoRate - expandedRate) < factor.value_or(1)) return *guanoRate;
    // A stated length shows which rate is true, as after resampling or after a conversion back to real time.
    for (const double rate : {expandedRate, *guanoRate, headerRate}) {
        if (duration && std::abs(trace.length() / rate / *duration - 1) < 0.02) return rate;
    }
    if (!factor) return std::fmod(*guanoRate, headerRate) == 0 ? *guanoRate : headerRate;
    return expandedRate > kMaxRecorderRate ? *guanoRate : expandedRate;
}

/// The recorder's block of 512 bytes, in samples.
constexpr Index kAudioMothBlockLength = 256;
constexpr Index kAudioMothCountBits = 32;

bool isTriggeredRecording(const ByteSource& source) {
    if (!source.head().starts_with("RIFF")) return false;
    const std::string stem = source.stem();
    if (stem.size() > 1 && stem.back() == 'T' && std::isdigit(static_cast<unsigned char>(stem[stem.size() - 2])) != 0)
        return true;
    const std::string comment = readWavChunks(source, "LIST");
    return comment.contains("AudioMoth") && (comment.contains("threshold") || comment.contains("trigger"));
}

/// How many blocks `block` stands for, or 0 if it is audio. A count is 32 samples of +1 for a set bit and -1 for a
/// clear one, lowest bit first, followed by zeros.
Index decodeSkippedBlockCount(const Samples& block) {
    Index count = 0;
    for (Index index = 0; index < kAudioMothBlockLength; ++index) {
        const double value = block[index] * 32768;
        if (std::abs(value) != (index < kAudioMothCountBits ? 1 : 0)) return 0;
        if (value > 0) count |= Index{1} << index;
    }
    return count;
}

struct SkippedBlocks {
    Index frame = 0;  ///< Of the block that counts them.
    Index count = 0;
};

/// The recorder aligns blocks in the file, but an editor that rewrites the header does not, so any alignment is found.
/// Only one sample in each run of zeros is tested.
void findSkippedBlocks(const Samples& samples, Index firstFrame, std::vector<SkippedBlocks>& skips) {
    constexpr Index kZeroCount = kAudioMothBlockLength - kAudioMothCountBits;
    for (Index probe = kZeroCount; probe < samples.size(); probe += kZeroCount) {
        Index zerosBegin = probe + 1;
        while (zerosBegin > probe + 1 - kZeroCount && samples[zerosBegin - 1] == 0) --zerosBegin;
        const Range block{zerosBegin - kAudioMothCountBits, zerosBegin + kZeroCount};
        if (zerosBegin > probe || block.begin < 0 || block.end > samples.size()) continue;
        if (const Index count = decodeSkippedBlockCount(samples.slice(block)); count > 0)
            skips.push_back({firstFrame + block.begin, count});
    }
}

}  // namespace

std::string readWavChunks(const ByteSource& source, std::string_view id) {
    constexpr Index kMaxChunkCount = 256;
    constexpr Index kMaxContentSize = 1 << 20;
    constexpr Index kRf64DataSize = 28;
    const BinaryFields head{source.head(), endian::little};
    const bool isRf64 = head.bytes.starts_with("RF64") && std::ssize(head.bytes) >= kRf64DataSize + 8;
    std::string contents;
    if (!isRf64 && !head.bytes.starts_with("RIFF")) return contents;
    std::string header(8, '\0');
    for (Index offset = 12, count = 0; count < kMaxChunkCount && source.readAt(offset, header.data(), 8) == 8;
         ++count) {
        Index size = BinaryFields{header, endian::little}.u32(4);
        if (isRf64 && header.starts_with("data")) size = std::clamp<Index>(head.i64(kRf64DataSize), 0, source.size());
        offset += 8;
        if (header.starts_with(id)) {
            std::string chunk(std::min(size, kMaxContentSize - std::ssize(contents)), '\0');
            contents.append(chunk.data(), source.readAt(offset, chunk.data(), std::ssize(chunk)));
        }
        // Some writers omit the pad byte after a chunk of odd size.
        offset += size;
        if (char pad = 1; size % 2 != 0 && source.readAt(offset, &pad, 1) == 1 && pad <= ' ') ++offset;
    }
    return contents;
}

std::optional<std::string> findGuanoField(std::string_view guano, const char* key) {
    for (const QByteArray& line : QByteArray(guano.data(), std::ssize(guano)).replace('\0', '\n').split('\n')) {
        const qsizetype colon = line.indexOf(':');
        if (colon >= 0 && line.first(colon).trimmed() == key) return line.sliced(colon + 1).trimmed().toStdString();
    }
    return std::nullopt;
}

std::string_view findWamdField(std::string_view wamd, int id) {
    // A field is a 16-bit id, a 32-bit size and a value.
    const BinaryFields fields{wamd, endian::little};
    for (Index offset = 0; offset + 6 <= std::ssize(wamd); offset += 6 + fields.u32(offset + 2)) {
        if (fields.u16(offset) == id) return wamd.substr(offset + 6, fields.u32(offset + 2));
    }
    return {};
}

void applyTimeExpansion(Recording& recording, const ByteSource& source) {
    const std::string guano = readWavChunks(source, "guan");
    std::optional<double> factor = findGuanoNumber(guano, "TE");
    if (!factor) factor = findWamdExpansion(readWavChunks(source, "wamd"));
    const std::optional<double> guanoRate = findGuanoNumber(guano, "Samplerate");
    const std::optional<double> headerRate = recording.traces.front().rate;
    if (!recording.isAudio || !headerRate || (!factor && !guanoRate)) return;

    const double rate = selectTrueRate(recording.traces.front(), factor, guanoRate, findGuanoNumber(guano, "Length"));
    if (!validateRate(rate)) throw Error(concatText("its GUANO chunk gives a rate of ", rate, " Hz"));
    if (guanoRate && std::abs(*guanoRate - *headerRate * factor.value_or(1)) >= factor.value_or(1)) {
        recording.warnings.push_back(concatText("its GUANO Samplerate of ", *guanoRate, " Hz is not TE (",
                                                factor.value_or(1), ") times the WAV header's ", *headerRate, " Hz; ",
                                                rate, " Hz is used"));
    }
    for (Trace& trace : recording.traces) trace.rate = rate;
}

void expandSkippedBlocks(Recording& recording, const ByteSource& source) {
    constexpr Index kFramesPerRead = 1 << 22;
    constexpr Index kMaxPosition = Index{1} << 48;
    if (!recording.isAudio || recording.traces.size() != 1 || recording.traces.front().segments.size() != 1 ||
        !isTriggeredRecording(source)) {
        return;
    }
    std::vector<Segment>& segments = recording.traces.front().segments;
    const LazySamples rawSamples = segments.front().samples;
    std::vector<SkippedBlocks> skips;
    for (Index first = 0; first < rawSamples.size(); first += kFramesPerRead) {
        // Reads overlap, so that each block lies whole in the one in which it begins.
        const Range frames{first, std::min(first + kFramesPerRead + kAudioMothBlockLength - 1, rawSamples.size())};
        const std::optional<Rows> rows = recording.locations.empty()
                                             ? Rows{loadSamples(rawSamples.slice(frames)), frames.size()}
                                             : readBlock(source, recording.locations.front(), {0, 1}, frames);
        if (!rows) return;
        findSkippedBlocks(rows->samples, first, skips);
    }
    skips.push_back({rawSamples.size(), 0});

    segments.clear();
    const std::vector<SampleLocation> rawLocations = std::exchange(recording.locations, {});
    for (Index frame = 0, position = 0; const SkippedBlocks& skip : skips) {
        if (skip.frame > frame) {
            segments.push_back({position, rawSamples.slice({frame, skip.frame})});
            if (!rawLocations.empty()) {
                SampleLocation& location = recording.locations.emplace_back(rawLocations.front());
                location.offset += frame * (location.kind == SampleLocation::Kind::Packed ? location.type.size : 1);
            }
        }
        position += skip.frame - frame + skip.count * kAudioMothBlockLength;
        frame = skip.frame + kAudioMothBlockLength;
        if (position > kMaxPosition) throw Error("is a triggered recording whose counts of skipped blocks are damaged");
    }
    if (segments.empty()) throw Error("is a triggered recording in which every block was skipped");
}

}  // namespace laglens::formats
