#include "app/formats/audio/edit_list.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "app/formats/common/binary.h"

namespace laglens::formats {
namespace {

/// Returns the byte range of the contents of the first box of `type` in `bytes`, or an empty range.
Range findMovieBox(const ByteSource& source, Range bytes, std::string_view type) {
    while (bytes.size() >= 8) {
        std::string header(16, '\0');
        source.readAt(bytes.begin, header.data(), std::ssize(header));
        const BinaryFields fields{header};
        // A size of 1 means that a 64-bit size follows the type, and 0 that the box extends to the end.
        const Index headerSize = fields.u32(0) == 1 ? 16 : 8;
        const Index declaredSize = headerSize == 16 ? fields.i64(8) : fields.u32(0);
        const Index size = declaredSize == 0 ? bytes.size() : std::min(declaredSize, bytes.size());
        if (size < headerSize) break;
        if (fields.bytes.substr(4, 4) == type) return {bytes.begin + headerSize, bytes.begin + size};
        bytes.begin += size;
    }
    return {};
}

/// Returns the field after the two dates of `mvhd` (the time scale) or `tkhd` (the track id).
Index readFieldAfterDates(const ByteSource& source, Range box) {
    std::string bytes(24, '\0');
    source.readAt(box.begin, bytes.data(), std::min(box.size(), std::ssize(bytes)));
    return BinaryFields{bytes}.u32(bytes.front() == 1 ? 20 : 12);
}

}  // namespace

std::vector<TrackEdit> readEditList(const ByteSource& source, Index trackId, double ticksPerSecond) {
    constexpr Index kMaxEditListSize = 1 << 20;
    const Range movie = findMovieBox(source, {0, source.size()}, "moov");
    const Index movieTicksPerSecond = readFieldAfterDates(source, findMovieBox(source, movie, "mvhd"));
    Range track = findMovieBox(source, movie, "trak");
    while (!track.empty() && readFieldAfterDates(source, findMovieBox(source, track, "tkhd")) != trackId)
        track = findMovieBox(source, {track.end, movie.end}, "trak");
    const Range box = findMovieBox(source, findMovieBox(source, track, "edts"), "elst");
    if (box.size() < 8 || movieTicksPerSecond == 0 || !(ticksPerSecond > 0)) return {};
    if (box.size() > kMaxEditListSize) throw Error("its edit list is over 1 MiB, which is the limit");

    std::string bytes(box.size(), '\0');
    source.readAt(box.begin, bytes.data(), box.size());
    const BinaryFields fields{bytes};
    const bool isWide = fields.u8(0) == 1;
    const Index entrySize = isWide ? 20 : 12;
    std::vector<TrackEdit> edits(std::min(fields.u32(4), (box.size() - 8) / entrySize));
    for (Index offset = 8; TrackEdit& edit : edits) {
        const Index duration = isWide ? fields.i64(offset) : fields.u32(offset);
        const Index mediaTime = isWide ? fields.i64(offset + 8) : fields.i32(offset + 4);
        edit.duration = static_cast<double>(std::max<Index>(duration, 0)) / movieTicksPerSecond;
        if (mediaTime >= 0) edit.mediaStart = mediaTime / ticksPerSecond;
        offset += entrySize;
    }
    return edits;
}

std::vector<AudioSegment> applyEditList(std::span<const AudioSegment> segments, std::span<const TrackEdit> edits) {
    constexpr double kMaxSampleCount = 1e12;
    const double rate = segments.front().rate;
    const Index channelCount = std::ssize(segments.front().channels);
    const auto toSampleCount = [&](double seconds) -> Index {
        return std::llround(std::min(seconds * rate, kMaxSampleCount));
    };
    std::vector<AudioSegment> edited;
    Index end = 0;  // Of `edited`.
    double byteCount = 0;
    const auto append = [&](Index position, std::vector<Samples> channels) {
        const Index length = channels.front().size();
        requireMemory(byteCount += 1.0 * length * channelCount * channels.front().bytesPerSample());
        edited.push_back({rate, std::move(channels), position - std::exchange(end, position + length)});
    };
    Index remainingSilenceCount = (1 << 22) / channelCount;
    double editStart = 0;
    for (const TrackEdit& edit : edits) {
        const Index position = toSampleCount(editStart);
        editStart += edit.duration;
        const bool isOpenEnded = edit.mediaStart && edit.duration == 0 && &edit == &edits.back();
        const Index length = toSampleCount(isOpenEnded ? INFINITY : editStart) - position;
        if (!edit.mediaStart) {
            if (length > remainingSilenceCount) continue;
            remainingSilenceCount -= length;
            append(position, std::vector(channelCount, Samples(std::vector<float>(length))));
            continue;
        }
        const Range selected = Range{0, length}.movedBy(toSampleCount(*edit.mediaStart));
        for (Index segmentEnd = 0; const AudioSegment& segment : segments) {
            const Index segmentBegin = segmentEnd + segment.gapBefore;
            segmentEnd = segmentBegin + segment.length();
            const Range overlap = selected.intersection({segmentBegin, segmentEnd});
            if (overlap.empty()) continue;
            std::vector<Samples> channels = segment.channels;
            for (Samples& channel : channels) channel = channel.slice(overlap.movedBy(-segmentBegin));
            append(position + overlap.begin - selected.begin, std::move(channels));
        }
    }
    return edited;
}

}  // namespace laglens::formats
