// The formats that libsndfile reads. It opens truncated and unclosed files without an error, so data loss is detected
// here.
#include <array>
#include <atomic>
#include <charconv>
#include <cmath>
#include <utility>

#include "app/formats/audio/audio_file.h"
#include "app/formats/audio/audio_segments.h"
#include "app/formats/audio/flac_stream.h"
#include "app/formats/audio/ogg_pages.h"
#include "app/formats/audio/recording_start.h"
#include "app/formats/audio/unclosed_audio.h"
#include "app/formats/audio/wav_metadata.h"
#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"

namespace laglens::formats {
namespace {

Index getFramesPerBlock(const SF_INFO& info) { return std::max(1, (1 << 16) / info.channels); }

/// Decodes `frameRange` in parallel batches, directly into the output. Returns no channels if the file has fewer frames
/// than its header declares.
template <class Decoded>
std::vector<Samples> decodeBySeeking(const AudioFile& openedFile, Range frameRange) {
    const SF_INFO& info = openedFile.info();
    const Index blockFrameCount = getFramesPerBlock(info);
    const Index framesPerBatch = 64 * blockFrameCount;
    std::atomic<bool> isComplete = true;
    const auto fill = [&](Index batch, auto* out) {
        const Range frames = frameRange.intersection(
            {frameRange.begin + batch * framesPerBatch, frameRange.begin + (batch + 1) * framesPerBatch});
        const AudioFile file = openedFile.reopen();
        if (!file.handle() || file.info().channels != info.channels ||
            sf_seek(file.handle(), frames.begin, SEEK_SET) != frames.begin) {
            isComplete = false;
        }
        std::vector<Decoded> decoded(std::min(blockFrameCount, frames.size()) * info.channels);
        for (Index frame = frames.begin; frame < frames.end && isComplete; frame += blockFrameCount) {
            const Index count = std::min(blockFrameCount, frames.end - frame);
            if (file.read(decoded.data(), count) != count || sf_error(file.handle()) != 0) isComplete = false;
            if (!deinterleave(decoded.data(), count, info.channels, out + (frame - frameRange.begin),
                              frameRange.size()))
                return false;
        }
        return true;
    };
    const Rows channelRows{fillSamplesLosslessly(frameRange.size() * info.channels,
                                                 divideRoundingUp(frameRange.size(), framesPerBatch), fill),
                           frameRange.size()};
    std::vector<Samples> channels;
    for (Index channel = 0; isComplete && channel < info.channels; ++channel)
        channels.push_back(channelRows.row(channel));
    return channels;
}

/// Decodes from the first frame to the end of the data, ignoring the declared length.
template <class Decoded>
std::vector<Samples> decodeSequentially(const AudioFile& file) {
    const Index blockFrameCount = getFramesPerBlock(file.info());
    std::vector<Decoded> decoded(blockFrameCount * file.info().channels);
    DeinterleavingBuffer collector(file.info().channels);
    while (sf_error(file.handle()) == 0) {
        const Index frameCount = file.read(decoded.data(), blockFrameCount);
        if (frameCount <= 0) break;
        collector.add(decoded.data(), frameCount);
    }
    return collector.channels();
}

bool needsFloat64(int encoding) {
    return encoding == SF_FORMAT_PCM_32 || encoding == SF_FORMAT_DOUBLE || encoding == SF_FORMAT_ALAC_32;
}

/// The declared length is trusted only up to 8 samples per byte of the file, which allows for FLAC compression.
bool canSeek(const AudioFile& file) {
    const SF_INFO& info = file.info();
    return file.encoding() >= SF_FORMAT_PCM_S8 && file.encoding() <= SF_FORMAT_DOUBLE && info.seekable != 0 &&
           info.frames > 0 && info.frames <= 8 * file.source().size() / info.channels;
}

std::vector<Samples> decodeFrames(const AudioFile& file, Range frames) {
    if (file.encoding() == SF_FORMAT_PCM_16) return decodeBySeeking<short>(file, frames);
    return needsFloat64(file.encoding()) ? decodeBySeeking<double>(file, frames) : decodeBySeeking<float>(file, frames);
}

AudioSegment decodeAudio(const AudioFile& file) {
    const SF_INFO& info = file.info();
    AudioSegment segment{static_cast<double>(info.samplerate)};
    if (canSeek(file)) segment.channels = decodeFrames(file, {0, info.frames});
    if (segment.channels.empty())
        segment.channels =
            needsFloat64(file.encoding()) ? decodeSequentially<double>(file) : decodeSequentially<float>(file);
    return segment;
}

/// Returns the location of the first channel if the frames are plain PCM numbers, which readBlock converts without
/// libsndfile. The offsets that libsndfile seeks to confirm that the frames are consecutive and all in the file.
std::optional<SampleLocation> findPackedLocation(const AudioFile& openedFile) {
    static constexpr std::array kContainers{SF_FORMAT_WAV, SF_FORMAT_WAVEX, SF_FORMAT_RF64,
                                            SF_FORMAT_W64, SF_FORMAT_AIFF,  SF_FORMAT_RAW};
    const SF_INFO& info = openedFile.info();
    if (!std::ranges::contains(kContainers, info.format & SF_FORMAT_TYPEMASK)) return {};
    SampleLocation location{.kind = SampleLocation::Kind::Packed, .channelCount = info.channels};
    NumberType& type = location.type;
    switch (openedFile.encoding()) {
        case SF_FORMAT_PCM_16: type = {NumberType::Signed, 2}; break;
        case SF_FORMAT_PCM_24: type = {NumberType::Signed, 3}; break;
        case SF_FORMAT_PCM_32: type = {NumberType::Signed, 4}; break;
        case SF_FORMAT_FLOAT: type = {NumberType::Float, 4}; break;
        case SF_FORMAT_DOUBLE: type = {NumberType::Float, 8}; break;
        default: return {};
    }
    if (type.kind == NumberType::Signed) location.scale = std::ldexp(1.0F, 1 - 8 * type.size);
    const AudioFile file = openedFile.reopen();
    if (!file.handle() || sf_seek(file.handle(), 0, SEEK_SET) != 0) return {};
    if (sf_command(file.handle(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) != 0) type.order = endian::big;
    location.offset = file.readOffset();
    const Index end = location.offset + info.frames * info.channels * type.size;
    if (sf_seek(file.handle(), info.frames, SEEK_SET) != info.frames || file.readOffset() != end ||
        end > file.source().size()) {
        return {};
    }
    return location;
}

/// Adds one trace per channel with its location. Returns false, and adds nothing, unless `file` can seek.
bool tryIndexAudio(Recording& recording, const AudioFile& file) {
    if (!canSeek(file)) return false;
    const SF_INFO& info = file.info();
    SampleLocation location = findPackedLocation(file).value_or(
        SampleLocation{.kind = SampleLocation::Kind::AudioFrames, .channelCount = info.channels});
    for (; location.channel < info.channels; ++location.channel)
        addTrace(recording, "", addLocation(recording, location, info.frames), validateRate(info.samplerate));
    recording.isAudio = true;
    return true;
}

/// libsndfile shortens a chunk that overruns the file, and says so only in its log: `data : 800 (should be 500)`.
Index countTruncatedBytes(const AudioFile& file) {
    std::array<char, 8192> text{};
    sf_command(file.handle(), SFC_GET_LOG_INFO, text.data(), text.size() - 1);
    const std::string_view log = text.data();
    constexpr std::string_view kLogMarker = " (should be ";
    Index missingByteCount = 0;
    for (std::size_t offset = 0; (offset = log.find(kLogMarker, offset + 1)) != log.npos;) {
        const std::string_view line = log.substr(0, offset).substr(log.rfind('\n', offset) + 1);
        const auto mentionsChunk = [&](std::string_view chunk) { return line.contains(chunk); };
        if (!mentionsChunk("data") && !mentionsChunk("SSND") && !mentionsChunk("Data Size") && !mentionsChunk("riff") &&
            !mentionsChunk("Riff"))
            continue;
        Index declaredSize = 0;
        Index actualSize = 0;
        std::from_chars(line.data() + (line.rfind(' ') + 1), line.data() + line.size(), declaredSize);
        std::from_chars(log.data() + offset + kLogMarker.size(), log.data() + log.size(), actualSize);
        // Programs that write to a pipe cannot know the length, and declare about the maximum int32 or uint32.
        const bool isPlaceholder = (declaredSize >> 16) == 0x7fff || (declaredSize >> 16) == 0xffff;
        if (!isPlaceholder && actualSize >= 0 && declaredSize > actualSize)
            missingByteCount = std::max(missingByteCount, declaredSize - actualSize);
    }
    return missingByteCount;
}

void checkOpened(const AudioFile& file) {
    if (!file.handle()) throw Error("cannot be read as audio: " + toPrintable(file.errorMessage()));
}

/// `fullAudio` decodes the same audio as `declaredAudio`, but to the end of the file.
Recording readUnclosed(const AudioFile& declaredAudio, const AudioFile& fullAudio, bool forIndex) {
    Recording recording;
    checkOpened(fullAudio);
    if (!forIndex || !tryIndexAudio(recording, fullAudio))
        addAudioTraces(recording, std::array{decodeAudio(fullAudio)});
    recording.warnings.push_back(concatText("its header counts ", declaredAudio.info().frames,
                                            " samples, as when a recorder ", "does not close a file; all ",
                                            recording.traces.front().length(), " are read"));
    return recording;
}

/// libsndfile stops at a corrupt FLAC frame. Frames store their sample numbers, so a new decoder can seek past it.
/// `firstSample` is the stream's sample number of the file's first sample.
void addSegmentsAfterCorruption(const AudioFile& file, std::vector<AudioSegment>& segments, Index firstSample = 0) {
    constexpr Index kTypicalFrameLength = 4096;
    if ((file.info().format & SF_FORMAT_TYPEMASK) != SF_FORMAT_FLAC || file.info().frames == SF_COUNT_MAX) return;
    for (Index end = firstSample + segments.front().length(), gap = kTypicalFrameLength;
         end + gap < file.info().frames;) {
        const AudioFile decoder = file.reopen();
        AudioSegment segment{.rate = segments.front().rate, .gapBefore = gap};
        if (decoder.handle() && sf_seek(decoder.handle(), end + gap, SEEK_SET) == end + gap)
            segment.channels = decodeSequentially<float>(decoder);
        if (segment.length() == 0) {
            gap += std::max(kTypicalFrameLength, gap / 4);
            continue;
        }
        end += std::exchange(gap, kTypicalFrameLength) + segment.length();
        segments.push_back(std::move(segment));
    }
}

Recording readWithDeclaredLength(const AudioFile& file, bool forIndex) {
    Recording recording;
    if (!forIndex || !tryIndexAudio(recording, file)) {
        std::vector segments{decodeAudio(file)};
        addSegmentsAfterCorruption(file, segments);
        addAudioTraces(recording, segments);
    }
    Index length = 0;
    for (const Segment& segment : recording.traces.front().segments) length += segment.samples.size();
    const bool isLengthKnown = file.info().frames != SF_COUNT_MAX;
    if (isLengthKnown && length < file.info().frames) {
        recording.warnings.push_back(concatText("the file is cut or damaged: only ", length, " of its ",
                                                file.info().frames, " samples could be decoded"));
    } else if (sf_error(file.handle()) != 0) {
        recording.warnings.push_back(concatText("the file is cut or damaged: ", length, " samples could be decoded"));
    }
    if (const Index missingByteCount = countTruncatedBytes(file); missingByteCount > 0) {
        recording.warnings.push_back(concatText("the file is cut: ", formatCount(missingByteCount, "byte"),
                                                " of it went missing after ", formatCount(length, "sample")));
    }
    if (const Index trailingByteCount = countTrailingBytes(file.source()); trailingByteCount > 0)
        recording.warnings.push_back(
            concatText("skipped ", trailingByteCount, " bytes beyond the length in its header"));
    return recording;
}

/// Positions count from the file's first frame, whatever its number.
Recording readFlacSegment(ByteSource& source, const FlacNumbering& numbering) {
    const ByteSource unbounded(source.path(), clearFlacLength(source, numbering));
    const AudioFile file(unbounded);
    checkOpened(file);
    std::vector segments{decodeAudio(file)};
    const bool isDamaged = sf_error(file.handle()) != 0;
    if (isDamaged) addSegmentsAfterCorruption(AudioFile(source), segments, numbering.firstSample);
    Recording recording;
    addAudioTraces(recording, segments);
    const Index length = recording.traces.front().length();
    const Index declaredLength = numbering.declaredLength;
    if (isDamaged) {
        recording.warnings.push_back(concatText("the file is cut or damaged: its intact frames are read, with ",
                                                formatCount(std::ssize(segments) - 1, "gap")));
    } else if (declaredLength != 0 && declaredLength != length && declaredLength != numbering.firstSample + length) {
        recording.warnings.push_back(concatText("its header counts ", declaredLength, " samples, but it holds the ",
                                                length, " from sample ", numbering.firstSample,
                                                " of the stream; all are read"));
    }
    return recording;
}

/// Chained streams are concatenated. Audio after missing pages is positioned by the stream's granule position.
Recording readOgg(ByteSource& source) {
    constexpr double kOpusClockRate = 48'000;
    constexpr double kMaxGapLength = 1e12;
    const OggContents contents = splitOgg(source.readAll());
    std::vector<AudioSegment> segments;
    std::optional<Index> previousEnd;
    for (const OggRun& run : contents.runs) {
        if (run.beginsStream) previousEnd = run.lostStartGranule;
        const ByteSource bytes(source.path(), run.bytes);
        const AudioFile file(bytes);
        if (!file.handle() && contents.isDamaged) continue;
        checkOpened(file);
        AudioSegment segment = decodeAudio(file);
        if (segment.length() == 0) continue;
        if (previousEnd) {
            const double samplesPerTick = file.encoding() == SF_FORMAT_OPUS ? segment.rate / kOpusClockRate : 1;
            const double gap = (run.endGranule - *previousEnd) * samplesPerTick - segment.length();
            segment.gapBefore = std::llround(std::clamp(gap, 0.0, kMaxGapLength));
        }
        previousEnd = run.endGranule;
        segments.push_back(std::move(segment));
    }
    Recording recording;
    addAudioTraces(recording, segments);
    if (contents.isDamaged) {
        recording.warnings.push_back(
            concatText("the file is cut or damaged: its intact pages are read, with ",
                       formatCount(std::ranges::count_if(segments, &AudioSegment::gapBefore), "gap")));
    }
    return recording;
}

/// Lossy codecs decode to float32.
SampleFormat getSampleFormat(int encoding) {
    switch (encoding) {
        case SF_FORMAT_PCM_S8:
        case SF_FORMAT_PCM_U8: return SampleFormat::Int8;
        case SF_FORMAT_PCM_16:
        case SF_FORMAT_ALAC_16: return SampleFormat::Int16;
        case SF_FORMAT_PCM_24:
        case SF_FORMAT_ALAC_20:
        case SF_FORMAT_ALAC_24: return SampleFormat::Int24;
        case SF_FORMAT_PCM_32:
        case SF_FORMAT_ALAC_32: return SampleFormat::Int32;
        case SF_FORMAT_DOUBLE: return SampleFormat::Float64;
        default: return SampleFormat::Float32;
    }
}

/// Reads any file that libsndfile opens, at the rate in its header and with its frames contiguous. `file` is open on
/// `source`, or has failed to open.
Recording readWithLibsndfile(ByteSource& source, const AudioFile& file, bool forIndex) {
    if (const auto numbering = findIrregularFlacNumbering(source)) return readFlacSegment(source, *numbering);
    if (file.encoding() >= SF_FORMAT_MPEG_LAYER_I && file.encoding() <= SF_FORMAT_MPEG_LAYER_III)
        return readMpegAudio(source);
    if (const auto layout = findUnclosedDataLayout(file))
        return readUnclosed(file, AudioFile(source, *layout), forIndex);
    if (const auto bytes = repairWavHeader(source)) {
        const ByteSource repaired(source.path(), *bytes);
        return readUnclosed(file, AudioFile(repaired), false);
    }
    checkOpened(file);
    return readWithDeclaredLength(file, forIndex);
}

}  // namespace

bool hasAudioSignature(const ByteSource& source) {
    const std::string_view head = source.head();
    static constexpr std::array<std::string_view, 11> kSignatures{"RIFF", "RIFX", "RF64", "riff", "FORM",   "fLaC",
                                                                  "OggS", "ID3",  "caff", ".snd", "NIST_1A"};
    const auto startsWith = [&](std::string_view signature) { return head.starts_with(signature); };
    // A text may start with the same letters.
    return std::any_of(kSignatures.begin(), kSignatures.end(), startsWith) &&
           (!isText(source) || startsWith("NIST_1A"));
}

bool canOpenAsAudio(const ByteSource& source) {
    // libsndfile guesses MPEG and Akai MPC 2000 from two bytes, and accepts any MATLAB array as audio.
    const std::string_view head = source.head();
    if (head.starts_with('\xff') && !startsWithMpegFrames(head)) return false;
    const AudioFile file(source);
    if (!file.handle()) return false;
    constexpr Index kMpcFrameCount = 30;
    switch (file.info().format & SF_FORMAT_TYPEMASK) {
        case SF_FORMAT_MPC2K:
            return std::ssize(head) >= kMpcFrameCount + 4 &&
                   BinaryFields{head, endian::little}.u32(kMpcFrameCount) == file.info().frames;
        case SF_FORMAT_MAT4:
        case SF_FORMAT_MAT5: return head.substr(0, 256).contains("samplerate");
        default: return true;
    }
}

Recording readAudio(ByteSource& source, const ReadOptions& options) {
    if (source.head().starts_with("OggS")) {
        Recording recording = readOgg(source);
        setRecorderMetadata(recording, source, findStartInMetadata(source, 1), SampleFormat::Float32);
        return recording;
    }
    if (isFollowedByWav(source))
        throw Error(
            "is several WAV files end to end, each with its header. Give them apart, or join them with a sound editor");
    const AudioFile file(source);
    Recording recording = readWithLibsndfile(source, file, options.forIndex && !options.checksPayloads);
    setRecorderMetadata(recording, source, findStartInMetadata(source, recording.traces.front().rate.value_or(1)),
                        getSampleFormat(file.encoding()));
    expandSkippedBlocks(recording, source);
    applyTimeExpansion(recording, source);
    return recording;
}

std::vector<Samples> readAudioFrames(const ByteSource& source, Range frames) {
    const auto decode = [&](const AudioFile& file) {
        return file.handle() && canSeek(file) ? decodeFrames(file, frames) : std::vector<Samples>();
    };
    const AudioFile file(source);
    const auto layout = findUnclosedDataLayout(file);
    return layout ? decode(AudioFile(source, *layout)) : decode(file);
}

}  // namespace laglens::formats
