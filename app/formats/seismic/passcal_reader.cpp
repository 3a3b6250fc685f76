// PASSCAL SEG-Y: a SEG-Y trace without file headers. Bytes 180 to 239 of its header hold the station, the sample
// format, the milliseconds and 32-bit versions of the sample count and interval. Samples are 16 or 32-bit integers.
#include <algorithm>
#include <chrono>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/seismic/segy_header.h"

namespace laglens::formats {
namespace {

enum PasscalField {
    PasscalChannelNumber = 12,
    PasscalStation = 180,
    PasscalChannel = 194,
    PasscalLongInterval = 200,
    PasscalSampleFormat = 204,
    PasscalMilliseconds = 206,
    PasscalLongCount = 228,
};

struct PasscalHeader {
    NumberType type;
    Index sampleCount = 0;
    Index microseconds = 0;
    std::optional<UtcTime> start;
    std::string id;
    bool isChannelId = false;    ///< Whether `id` and `start` identify the channel across files.
    bool hasLongFields = false;  ///< Whether a 32-bit field repeats a 16-bit one, or has the value that it flags.

    Index traceSize() const { return kTraceHeaderSize + sampleCount * type.size; }
};

/// The 16-bit field holds `flag`, or 0, when the 32-bit field has the value. Some writers let it overflow instead.
Index selectPasscalValue(int shortValue, int flag, Index longValue) {
    const bool usesLongValue = shortValue == flag || shortValue == 0 || (longValue & 0xffff) == shortValue;
    return usesLongValue && longValue > 0 ? longValue : shortValue;
}

std::optional<PasscalHeader> parsePasscalHeader(const BinaryFields& fields) {
    if (std::ssize(fields.bytes) < kTraceHeaderSize) return std::nullopt;
    const int format = fields.u16(PasscalSampleFormat);
    const int milliseconds = fields.u16(PasscalMilliseconds);
    PasscalHeader header{
        .type = {NumberType::Signed, format == 0 ? 2 : 4, fields.order},
        .sampleCount = selectPasscalValue(fields.u16(TraceSamples), 32767, fields.i32(PasscalLongCount)),
        .microseconds = selectPasscalValue(fields.u16(TraceInterval), 1, fields.i32(PasscalLongInterval)),
        .start = parseSegyTime(fields)};
    if (format > 1 || milliseconds > 999 || header.sampleCount == 0 || header.microseconds == 0) return std::nullopt;
    header.hasLongFields = (fields.u16(TraceSamples) != 0 && header.sampleCount == fields.i32(PasscalLongCount)) ||
                           (fields.u16(TraceInterval) != 0 && header.microseconds == fields.i32(PasscalLongInterval));
    if (!header.start && (fields.u16(TraceYear) != 0 || !header.hasLongFields)) return std::nullopt;

    const auto readCode = [&](Index offset, Index size) {
        const std::string_view field = fields.bytes.substr(offset, size);
        return field.substr(0, field.find('\0'));
    };
    const std::string_view station = readCode(PasscalStation, 6);
    const std::string_view channel = readCode(PasscalChannel, 4);
    const auto isPrintable = [](char byte) { return byte >= ' ' && byte <= '~'; };
    if (!std::ranges::all_of(station, isPrintable) || !std::ranges::all_of(channel, isPrintable)) return std::nullopt;
    if (!toPrintable(station).empty()) {
        std::string component = toPrintable(channel);
        const int number = fields.i32(PasscalChannelNumber);
        if (component.empty() && number > 0) component = std::to_string(number);
        header.id = makeSeismicId("", station, "", component);
        header.isChannelId = header.start && !component.empty();
    }
    header.start = header.start.value_or(UtcTime()) + std::chrono::milliseconds(milliseconds);
    return header;
}

/// The format has no signature. The header must be valid, and the file size must confirm it, or else a 32-bit
/// field and a four-digit year.
bool matchesPasscal(const ByteSource& source, endian order) {
    const BinaryFields fields{source.head(), order};
    const auto header = parsePasscalHeader(fields);
    if (!header) return false;
    const bool hasFloats = measureFloatFraction(fields, header->sampleCount * header->type.size / 4).value_or(0) > 0.9;
    const bool fillsFile = header->traceSize() == source.size();
    if (!header->hasLongFields) return fillsFile && !hasFloats;
    // A conversion to Seismic Unix may keep the whole header.
    return (fillsFile || fields.i16(TraceYear) >= 1900) && !(hasFloats && isSeismicUnix(source));
}

}  // namespace

bool isPasscalSegy(const ByteSource& source) {
    return matchesPasscal(source, endian::big) || matchesPasscal(source, endian::little);
}

Recording readPasscalSegy(ByteSource& source, const ReadOptions& options) {
    const endian order = matchesPasscal(source, endian::big) ? endian::big : endian::little;
    Recording recording;
    std::string_view rest = source.readAll();
    while (const auto header = parsePasscalHeader({rest, order})) {
        const std::string_view trace = rest.substr(0, header->traceSize());
        const Range bytes = Range{kTraceHeaderSize, std::ssize(trace)}.movedBy(source.size() - std::ssize(rest));
        const LazySamples samples = readOrIndexPacked(recording, source, header->type, bytes, options.forIndex);
        if (samples.empty()) break;
        addTrace(recording, header->id, samples, validateRate(1e6 / header->microseconds), header->start);
        if (header->isChannelId) recording.channelIds.push_back(header->id);
        if (samples.size() < header->sampleCount) {
            recording.warnings.push_back(
                concatText("the file is cut: it holds ", samples.size(), " of its ", header->sampleCount, " samples"));
        }
        rest.remove_prefix(trace.size());
    }
    if (recording.traces.empty()) throw Error("is PASSCAL SEG-Y that is cut after its header");
    if (!rest.empty()) {
        recording.warnings.push_back(concatText("the file is cut or damaged: skipped ",
                                                formatCount(std::ssize(rest), "byte"), " after ",
                                                formatCount(std::ssize(recording.traces), "trace")));
    }
    return recording;
}

}  // namespace laglens::formats
