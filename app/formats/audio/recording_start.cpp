#include "app/formats/audio/recording_start.h"

#include <QRegularExpression>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <string>

#include "app/formats/audio/wav_metadata.h"
#include "app/formats/common/binary.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

bool isAsciiDigit(char character) { return character >= '0' && character <= '9'; }

std::optional<RecordingStart> parseAudioMothComment(std::string_view bytes) {
    constexpr std::size_t kMaxCommentLength = 64;
    const std::size_t offset = bytes.find("Recorded at ");
    if (offset == std::string_view::npos) return {};
    static const QRegularExpression kCommentPattern(
        R"(^Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \((UTC[-+\d:]*)\))");
    const std::string_view comment = bytes.substr(offset, kMaxCommentLength);
    const QRegularExpressionMatch match =
        kCommentPattern.match(QString::fromLatin1(comment.data(), std::ssize(comment)));
    if (!match.hasMatch()) return {};
    return parseRecordingStart(
        QStringLiteral("%4-%3-%2T%1%5")
            .arg(match.captured(1), match.captured(2), match.captured(3), match.captured(4), match.captured(5))
            .toStdString());
}

std::optional<RecordingStart> parseGuanoTimestamp(std::string_view guano) {
    const std::optional<std::string> timestamp = findGuanoField(guano, "Timestamp");
    return timestamp ? parseRecordingStart(*timestamp) : std::nullopt;
}

std::optional<RecordingStart> parseWamdTimestamp(std::string_view wamd) {
    constexpr int kTimestampId = 5;
    const std::string_view timestamp = findWamdField(wamd, kTimestampId);
    return parseRecordingStart(timestamp.substr(0, timestamp.find('\0')));
}

/// TimeReference counts samples since midnight. A writer without timecode leaves it 0 and sets only OriginationTime.
std::optional<RecordingStart> parseBextOrigination(std::string_view bext, double headerRate) {
    constexpr std::size_t kDateOffset = 320;
    constexpr std::size_t kTimeOffset = 330;
    constexpr std::size_t kTimeReferenceOffset = 338;
    constexpr double kSecondsPerDay = 86'400;
    if (bext.size() < kTimeReferenceOffset + 8) return {};
    // The format allows several separators.
    std::string date(bext.substr(kDateOffset, 10));
    std::string timeOfDay(bext.substr(kTimeOffset, 8));
    date[4] = date[7] = '-';
    timeOfDay[2] = timeOfDay[5] = ':';
    const double seconds = BinaryFields{bext, endian::little}.i64(kTimeReferenceOffset) / headerRate;
    const bool hasTimeReference = seconds > 0 && seconds < 2 * kSecondsPerDay;
    std::optional<UtcTime> time = parseUtc(hasTimeReference ? date : date + 'T' + timeOfDay);
    if (time && hasTimeReference) time = addSeconds(*time, seconds);
    return time ? std::optional(RecordingStart{*time, true}) : std::nullopt;
}

/// `match` has the groups year, month, day, hour, minute and second, and optionally a fraction and a zone.
std::optional<RecordingStart> makeStartFromMatch(const QRegularExpressionMatch& match) {
    if (!match.hasMatch()) return {};
    const QString century = match.capturedLength(1) == 2 ? "20" : "";
    return parseRecordingStart((century + QStringLiteral("%1-%2-%3T%4:%5:%6.%7%8")
                                              .arg(match.captured(1), match.captured(2), match.captured(3),
                                                   match.captured(4), match.captured(5), match.captured(6),
                                                   match.captured(7).leftJustified(1, '0'), match.captured(8)))
                                   .toStdString());
}

/// Early AudioMoth firmware names a file by its Unix time. A letter distinguishes that from a serial number.
std::optional<RecordingStart> parseHexadecimalName(std::string_view stem) {
    if (stem.size() != 8 || (stem.front() != '5' && stem.front() != '6') || std::ranges::all_of(stem, isAsciiDigit) ||
        stem.find_first_not_of("0123456789ABCDEF") != std::string_view::npos) {
        return {};
    }
    return RecordingStart{UtcTime(std::chrono::seconds(std::stoll(std::string(stem), nullptr, 16)))};
}

}  // namespace

std::optional<RecordingStart> parseRecordingStart(std::string_view text) {
    constexpr std::size_t kDateLength = 10;
    const std::optional<UtcTime> time = text.size() > kDateLength ? parseUtc(text) : std::nullopt;
    if (!time) return {};
    return RecordingStart{*time, text.find_first_of("+-ZzUG", kDateLength + 1) == std::string_view::npos};
}

std::optional<RecordingStart> findStartInMetadata(const ByteSource& source, double headerRate) {
    constexpr std::size_t kMaxTagOffset = 64 << 10;
    std::array<std::optional<RecordingStart>, 4> starts;
    if (source.head().starts_with("RIFF") || source.head().starts_with("RF64")) {
        starts = {parseAudioMothComment(readWavChunks(source, "LIST") + readWavChunks(source, "id3 ")),
                  parseGuanoTimestamp(readWavChunks(source, "guan")), parseWamdTimestamp(readWavChunks(source, "wamd")),
                  parseBextOrigination(readWavChunks(source, "bext"), headerRate)};
    } else {
        // Converters copy the comment and GUANO's text to the tags that precede the audio in FLAC, Ogg and MP3.
        const std::string_view tags = source.head().substr(0, kMaxTagOffset);
        starts = {parseAudioMothComment(tags),
                  parseGuanoTimestamp(tags.substr(std::min(tags.find("GUANO|Version"), tags.size())))};
    }
    const auto getPriority = [](const std::optional<RecordingStart>& start) {
        return !start ? 0 : start->isLocalTime ? 1 : 2;
    };
    return *std::ranges::max_element(starts, {}, getPriority);
}

std::optional<RecordingStart> findStartInFileName(std::string_view stem) {
    constexpr int kMinDigitCount = 12;
    if (std::ranges::count_if(stem, isAsciiDigit) < kMinDigitCount) return parseHexadecimalName(stem);
    static const QRegularExpression kFourDigitYear(
        R"((?<!\d)(19[7-9]\d|20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_T$ .]{0,3}| at |-birdnet-(?:RTSP_\d+-)?))"
        R"((\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?|[.,](\d{1,9})|_?(\d{3})|(\d{6}))?(?!\d))"
        R"((?:[_ ]?\(?((?:UTC)?[-+](?:0\d|1[0-4]):?(?:00|30|45)(?!\d)|(?:UTC|Z)(?![-+]\d|[A-Za-z])))?)");
    // Zoom's YYMMDD-HHMMSS, and SoundTrap's SERIAL.YYMMDDHHMMSS.
    static const QRegularExpression kTwoDigitYear(
        R"(^(?:\d+\.(?=\d{12})|(?=\d{6}[-_]))([1-3]\d)(\d\d)(\d\d)[-_]?(\d\d)(\d\d)(\d\d)(?!\d))");
    const QString name = QString::fromUtf8(stem.data(), std::ssize(stem));
    // A serial number may precede the date and match first, without being a valid date.
    for (auto match = kFourDigitYear.match(name); match.hasMatch();
         match = kFourDigitYear.match(name, match.capturedStart() + 1)) {
        if (const auto start = makeStartFromMatch(match)) return start;
    }
    return makeStartFromMatch(kTwoDigitYear.match(name));
}

void setRecorderMetadata(Recording& recording, const ByteSource& source, std::optional<RecordingStart> start,
                         SampleFormat sampleFormat) {
    if (!start) start = findStartInFileName(source.stem());
    RecorderMetadata metadata{.sampleFormat = sampleFormat};
    // After a change of rate or channel count, the later traces do not start when the file does.
    if (start && recording.isAudio) metadata = {start->time, start->isLocalTime, sampleFormat};
    const auto sharedMetadata = std::make_shared<const RecorderMetadata>(std::move(metadata));
    for (Trace& trace : recording.traces) trace.recorder = sharedMetadata;
}

}  // namespace laglens::formats
