// MP4, MOV, M4A and AAC files, through the module of media_module.h.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "app/formats/audio/audio_segments.h"
#include "app/formats/audio/edit_list.h"
#include "app/formats/audio/media_module.h"
#include "app/formats/audio/recording_start.h"
#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "compute/core/module_loader.h"

namespace laglens::formats {
namespace {

bool startsWithMovieBox(std::string_view head) {
    using Names = std::initializer_list<std::string_view>;
    if (head.size() < 16) return false;
    // Still images use the same boxes.
    if (head.substr(4, 4) == "ftyp")
        return head[0] == '\0' &&
               !std::ranges::contains(Names{"heic", "heix", "mif1", "avif", "crx "}, head.substr(8, 4));
    // QuickTime files need no `ftyp` box. The null bytes of a box size exclude text.
    return std::ranges::contains(Names{"moov", "mdat", "wide", "free", "skip"}, head.substr(4, 4)) &&
           head.substr(0, 16).contains('\0');
}

/// ADTS has a signature of only 14 bits, so several consecutive frames must have it. An ID3v2 tag may precede them.
bool startsWithAdtsFrames(const ByteSource& source) {
    constexpr int kRequiredFrameCount = 4;
    constexpr Index kHeaderSize = 7;
    Index offset = 0;
    if (const BinaryFields tag{source.head()}; tag.bytes.starts_with("ID3") && tag.bytes.size() >= 10)
        offset = 10 + ((tag.u8(6) << 21) | (tag.u8(7) << 14) | (tag.u8(8) << 7) | tag.u8(9));
    std::array<char, kHeaderSize> bytes{};
    const BinaryFields header{{bytes.data(), bytes.size()}};
    for (int frameCount = 0; frameCount < kRequiredFrameCount; ++frameCount) {
        if (source.readAt(offset, bytes.data(), kHeaderSize) != kHeaderSize)
            return frameCount > 0 && offset == source.size();
        const Index frameSize = (header.u32(2) >> 5) & 0x1fff;
        if ((header.u16(0) & 0xfff6) != 0xfff0 || frameSize <= kHeaderSize) return false;
        offset += frameSize;
    }
    return true;
}

/// Gathers decoded frames into segments.
class MediaCollector {
public:
    void addFrame(const MediaFrame& frame) {
        constexpr std::size_t kValuesPerBlock = 1 << 16;
        if (m_segments.empty() || frame.gapBefore > 0 || frame.rate != m_segments.back().rate ||
            frame.channelCount != m_channelCount) {
            finishSegment();
            m_channelCount = frame.channelCount;
            m_buffer = DeinterleavingBuffer(m_channelCount);
            m_segments.push_back({.rate = static_cast<double>(frame.rate), .gapBefore = frame.gapBefore});
        }
        m_pending.insert(m_pending.end(), frame.values.begin(), frame.values.end());
        if (m_pending.size() >= kValuesPerBlock) flushPending();
    }

    std::vector<AudioSegment> takeSegments() {
        finishSegment();
        return std::move(m_segments);
    }

private:
    void flushPending() {
        if (!m_pending.empty()) m_buffer.add(m_pending.data(), std::ssize(m_pending) / m_channelCount);
        m_pending.clear();
    }

    void finishSegment() {
        flushPending();
        if (!m_segments.empty()) m_segments.back().channels = m_buffer.channels();
    }

    std::vector<AudioSegment> m_segments;
    DeinterleavingBuffer m_buffer{0};
    std::vector<double> m_pending;
    int m_channelCount = 0;
};

SampleFormat selectSampleFormat(int integerBitCount) {
    if (integerBitCount == 0) return SampleFormat::Float32;
    if (integerBitCount <= 8) return SampleFormat::Int8;
    if (integerBitCount <= 16) return SampleFormat::Int16;
    return integerBitCount <= 24 ? SampleFormat::Int24 : SampleFormat::Int32;
}

double getEndSeconds(std::span<const AudioSegment> segments) {
    double seconds = 0;
    for (const AudioSegment& segment : segments) seconds += (segment.gapBefore + segment.length()) / segment.rate;
    return seconds;
}

/// An encoder pads its last frame beyond the track's duration.
void trimEncoderPadding(std::vector<AudioSegment>& segments, double declaredSeconds) {
    constexpr double kMaxFrameLength = 4096;
    const double paddingLength = std::round((getEndSeconds(segments) - declaredSeconds) * segments.back().rate);
    if (declaredSeconds == 0 || paddingLength <= 0 || paddingLength >= kMaxFrameLength) return;
    for (Samples& channel : segments.back().channels)
        channel = channel.slice({0, std::max<Index>(channel.size() - static_cast<Index>(paddingLength), 0)});
}

/// Maps `segments` from the track's time axis to the movie's.
std::vector<AudioSegment> applyEdits(std::vector<AudioSegment> segments, std::span<const TrackEdit> edits) {
    const auto hasFirstFormat = [&](const AudioSegment& segment) {
        return segment.rate == segments.front().rate && segment.channels.size() == segments.front().channels.size();
    };
    if (!edits.empty() && std::ranges::all_of(segments, hasFirstFormat)) return applyEditList(segments, edits);
    // The decoder has skipped the priming samples that iTunes metadata declares, or the file is a stream's fragment.
    segments.front().gapBefore = 0;
    return segments;
}

/// `seconds` is the end of the decoded audio on the track's time axis.
void addMediaWarnings(Recording& recording, const MediaInfo& info, double seconds) {
    constexpr double kLengthToleranceSeconds = 0.1;
    if (seconds < info.declaredSeconds - kLengthToleranceSeconds) {
        recording.warnings.push_back(concatText("the file is cut or damaged: only ", formatRounded(seconds, 6),
                                                " of its ", formatRounded(info.declaredSeconds, 6),
                                                " s could be decoded"));
    } else if (info.lostPacketCount > 0) {
        recording.warnings.push_back(concatText(
            "the file is cut or damaged: ", formatCount(info.lostPacketCount, "packet"), " could not be decoded"));
    }
    if (info.audioTrackCount > 1)
        recording.warnings.push_back(
            concatText("it has ", info.audioTrackCount, " audio tracks, and only the default one is read"));
}

}  // namespace

bool isMediaFile(const ByteSource& source) { return startsWithMovieBox(source.head()) || startsWithAdtsFrames(source); }

Recording readMediaFile(ByteSource& source, const ReadOptions& /*options*/) {
    static const auto decodeMedia = reinterpret_cast<decltype(&laglensDecodeMedia)>(
        loadModuleSymbol(kMediaModule, kMediaEntryPoint, "reading MP4, MOV and AAC needs the FFmpeg module"));
    const bool isMovie = startsWithMovieBox(source.head());
    MediaCollector collector;
    MediaInfo info;
    decodeMedia({.demuxer = isMovie ? "mov" : "aac",
                 .byteCount = source.size(),
                 .readAt = [&](Index offset, char* out, Index count) { return source.readAt(offset, out, count); },
                 .onFrame = [&](const MediaFrame& frame) { collector.addFrame(frame); }},
                info);
    if (!info.errorMessage.empty()) {
        throw Error(concatText("cannot be read as MP4, MOV or AAC (", info.errorMessage, ")",
                               info.audioTrackCount == 0 ? "; the file is cut, damaged or was not closed" : ""));
    }
    if (info.audioTrackCount == 0) throw UnknownFormat("is a movie with no audio track");
    Recording recording;
    std::vector<AudioSegment> segments = collector.takeSegments();
    addMediaWarnings(recording, info, getEndSeconds(segments));
    if (isMovie && !segments.empty()) {
        trimEncoderPadding(segments, info.declaredSeconds);
        segments = applyEdits(std::move(segments), readEditList(source, info.trackId, info.ticksPerSecond));
    }
    addAudioTraces(recording, segments);
    // A device without a clock writes the epoch of QuickTime (1904) or of Unix.
    std::optional<RecordingStart> start = parseRecordingStart(info.creationTime);
    if (start && start->time <= UtcTime()) start.reset();
    setRecorderMetadata(recording, source, start, selectSampleFormat(info.integerBitCount));
    return recording;
}

}  // namespace laglens::formats
