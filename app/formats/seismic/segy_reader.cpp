// SEG-Y revisions 0 to 2, and Seismic Unix, which is SEG-Y's traces without the file's headers.
// Offsets count from 0, and so are one less than the standard's byte numbers.
#include <algorithm>
#include <array>
#include <cmath>

#include "app/formats/common/binary.h"
#include "app/formats/common/buffer.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/seismic/segy_header.h"
#include "app/formats/unsupported_binary.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

constexpr Index kSegyTextSize = 3200;
constexpr Index kSegyHeadersSize = 3600;

enum SegyFileField {
    FileInterval = 3216,
    FileSamples = 3220,
    SampleFormat = 3224,
    LongSamples = 3268,
    ExactInterval = 3272,
    ByteOrderMark = 3296,
    Revision = 3500,
    FixedLength = 3502,
    ExtraTexts = 3504,
    ExtraTraceHeaders = 3506,
    FileTraceCount = 3512,
    FirstTrace = 3520,
    Trailers = 3528,
};

/// Of revision 2's trace header extension 1, from the start of the trace.
enum SegyExtensionField {
    ExtendedSamples = kTraceHeaderSize + 136,
    ExtendedNanoseconds = kTraceHeaderSize + 140,
    ExtendedInterval = kTraceHeaderSize + 144,
    ExtendedHeaderCount = kTraceHeaderSize + 156,
    ExtensionName = kTraceHeaderSize + 232,
};

struct SegyLayout {
    NumberType type;
    Index extraHeaderCount = 0;  ///< Of each trace, at most.
    Index sampleCount = 0;       ///< Of a trace whose header gives none.
    double microseconds = 0;     ///< Likewise.
    int shortInterval = 0;       ///< The file header's 16-bit interval, which revision 2 may override.
    Index traceCount = 0;        ///< 0 if the file does not state it.
    bool fixedLength = false;    ///< Whatever the traces' headers say.
    bool fixedInterval = false;  ///< Likewise.
};

struct SegyTrace {
    BinaryFields header;
    Index headerSize = kTraceHeaderSize;
    bool hasExtension = false;
    Index first = 0;
    Index count = 0;
};

struct SegyTraceIndex {
    std::vector<SegyTrace> traces;
    Index sampleCount = 0;
    Index trailingByteCount = 0;
};

std::optional<NumberType> getSegyNumberType(const BinaryFields& file) {
    const auto type = [&](NumberType::Kind kind, int size) { return NumberType{kind, size, file.order}; };
    switch (file.u16(SampleFormat)) {
        case 1: return type(NumberType::IbmFloat, 4);
        case 2: return type(NumberType::Signed, 4);
        case 3: return type(NumberType::Signed, 2);
        case 5: return type(NumberType::Float, 4);
        case 6: return type(NumberType::Float, 8);
        case 7: return type(NumberType::Signed, 3);
        case 8: return type(NumberType::Signed, 1);
        case 9: return type(NumberType::Signed, 8);
        case 10: return type(NumberType::Unsigned, 4);
        case 11: return type(NumberType::Unsigned, 2);
        case 12: return type(NumberType::Unsigned, 8);
        case 15: return type(NumberType::Unsigned, 3);
        case 16: return type(NumberType::Unsigned, 1);
        default: return std::nullopt;
    }
}

/// Whether `bytes` are nearly all text, in ASCII or EBCDIC, or blank.
bool isSegyText(std::string_view bytes) {
    const auto isControl = [](unsigned char byte) { return byte > 0 && byte < ' ' && byte != '\n' && byte != '\r'; };
    return std::count_if(bytes.begin(), bytes.end(), isControl) < std::ssize(bytes) / 40;
}

Index findFirstTraceOffset(const BinaryFields& file, int revision) {
    const Index size = std::ssize(file.bytes);
    if (revision == 2 && file.i64(FirstTrace) >= kSegyHeadersSize) return std::min(file.i64(FirstTrace), size);
    const auto hasTextHeaderAt = [&](Index offset) {
        const std::string_view text = file.bytes.substr(offset, kSegyTextSize);
        // Revision 0 leaves the count unassigned, so it is trusted only if text follows and not a trace header.
        return text.size() == kSegyTextSize &&
               (revision > 0 || (isSegyText(text) && text.find('\0') >= kTraceHeaderSize));
    };
    const int textHeaderCount = file.i16(ExtraTexts);
    Index offset = kSegyHeadersSize;
    for (int textIndex = 0; (textHeaderCount == -1 || textIndex < textHeaderCount) && hasTextHeaderAt(offset);
         ++textIndex) {
        const std::string_view text = file.bytes.substr(offset, kSegyTextSize);
        offset += kSegyTextSize;
        const bool last = text.contains("EndText") || text.contains("\xc5\x95\x84\xe3\x85\xa7\xa3");
        if (textHeaderCount == -1 && last) break;
    }
    return offset;
}

/// Whether the trace's second header is extension 1, whose name may be unset, and not a proprietary one.
bool hasSegyExtension(const BinaryFields& header, const SegyLayout& layout) {
    if (layout.extraHeaderCount == 0 || std::ssize(header.bytes) < 2 * kTraceHeaderSize) return false;
    const std::string_view name = header.bytes.substr(ExtensionName, 8);
    return name == "SEG00001" || name == "\xe2\xc5\xc7\xf0\xf0\xf0\xf0\xf1" || header.i64(ExtensionName) == 0;
}

SegyTraceIndex indexSegyTraces(std::string_view bytes, const SegyLayout& layout) {
    SegyTraceIndex traceIndex;
    while (std::ssize(bytes) >= kTraceHeaderSize) {
        const BinaryFields header{bytes, layout.type.order};
        const bool hasExtension = hasSegyExtension(header, layout);
        Index count = layout.sampleCount;
        Index extraHeaderCount = layout.extraHeaderCount;
        if (!layout.fixedLength) {
            if (header.u16(TraceSamples) != 0) count = header.u16(TraceSamples);
            if (hasExtension && header.u32(ExtendedSamples) != 0) count = header.u32(ExtendedSamples);
            if (hasExtension && header.u16(ExtendedHeaderCount) != 0)
                extraHeaderCount = header.u16(ExtendedHeaderCount);
        }
        const Index headerSize = kTraceHeaderSize * (1 + extraHeaderCount);
        const Index size = headerSize + count * layout.type.size;
        if (count == 0 || size > std::ssize(bytes)) break;
        traceIndex.traces.push_back({header, headerSize, hasExtension, traceIndex.sampleCount, count});
        requireTraceCount(std::ssize(traceIndex.traces));
        traceIndex.sampleCount += count;
        bytes.remove_prefix(size);
    }
    traceIndex.trailingByteCount = std::ssize(bytes);
    return traceIndex;
}

/// The interval in microseconds that the trace's own headers give, or else the file's.
double selectTraceInterval(const SegyTrace& trace, const SegyLayout& layout) {
    if (trace.hasExtension && trace.header.f64(ExtendedInterval) > 0) return trace.header.f64(ExtendedInterval);
    // The 16-bit field may hold only a rounded or overflowed copy of the file's interval.
    const int traceInterval = trace.header.u16(TraceInterval);
    const bool isCopy = traceInterval == layout.shortInterval || std::abs(traceInterval - layout.microseconds) < 1;
    return traceInterval == 0 || isCopy || layout.microseconds > UINT16_MAX ? layout.microseconds : traceInterval;
}

/// Seconds from the header's time to the first sample.
double getRecordingDelay(const BinaryFields& header) {
    // Before revision 1 the scalar's bytes could hold anything.
    const int scalar = header.i16(TimeScalar);
    const bool isScaled = std::ranges::count(std::array{10, 100, 1000, 10000}, std::abs(scalar)) > 0;
    return 1e-3 * header.i16(TraceDelay) * (!isScaled ? 1 : scalar > 0 ? scalar : -1.0 / scalar);
}

Samples decodeSegySamples(const SegyTraceIndex& traceIndex, const SegyLayout& layout) {
    const Index count = std::ssize(traceIndex.traces);
    const Index tracesPerBatch = divideRoundingUp(count, divideRoundingUp(traceIndex.sampleCount, kSamplesPerBatch));
    return fillSamplesLosslessly(
        traceIndex.sampleCount, divideRoundingUp(count, tracesPerBatch), [&](Index batch, auto* out) {
            const auto first = traceIndex.traces.begin() + batch * tracesPerBatch;
            return std::all_of(first, first + std::min(tracesPerBatch, count - batch * tracesPerBatch),
                               [&](const SegyTrace& trace) {
                                   return decodeNumbers(layout.type, &trace.header.bytes[trace.headerSize], trace.count,
                                                        out + trace.first);
                               });
        });
}

/// The headers in `traceIndex` are views of `file`.
Recording readSegyTraces(std::string_view file, const SegyTraceIndex& traceIndex, const SegyLayout& layout,
                         const ReadOptions& options) {
    if (traceIndex.traces.empty()) throw Error("holds no whole trace: it is cut, or its headers are damaged");
    const Index count = std::ssize(traceIndex.traces);
    const Samples samples = options.forIndex ? Samples() : decodeSegySamples(traceIndex, layout);
    Recording recording;
    const auto getSamples = [&](const SegyTrace& trace) -> LazySamples {
        if (!options.forIndex) return samples.slice({trace.first, trace.first + trace.count});
        const Index offset = trace.header.bytes.data() - file.data() + trace.headerSize;
        return addLocation(recording, {SampleLocation::Kind::Packed, offset, layout.type}, trace.count);
    };
    reserveTraces(recording, count);
    // With `skipTimeCorrection`, a dated file with a negative delay starts at its header's time, as in other programs.
    const BinaryFields& firstHeader = traceIndex.traces.front().header;
    const double omittedDelay =
        options.skipTimeCorrection && parseSegyTime(firstHeader) ? std::min(getRecordingDelay(firstHeader), 0.0) : 0;
    for (const SegyTrace& trace : traceIndex.traces) {
        const double traceInterval = selectTraceInterval(trace, layout);
        const double microseconds = layout.fixedInterval ? layout.microseconds : traceInterval;
        if (microseconds != traceInterval && recording.warnings.empty()) {
            recording.warnings.push_back(concatText("the fixed-length flag is set, so the file header's interval of ",
                                                    microseconds, " µs is used and not the ", traceInterval,
                                                    " µs of trace ", std::ssize(recording.traces)));
        }
        const double fraction = trace.hasExtension ? 1e-9 * trace.header.i32(ExtendedNanoseconds) : 0;
        // Traces with no date count from 1970, as SAC's do.
        const UtcTime time = parseSegyTime(trace.header).value_or(UtcTime());
        addTrace(recording, "", getSamples(trace), validateRate(1e6 / microseconds),
                 addSeconds(time, fraction + getRecordingDelay(trace.header) - omittedDelay));
    }
    if (traceIndex.trailingByteCount > 0) {
        recording.warnings.push_back(concatText("the file is cut or damaged: skipped ",
                                                formatCount(traceIndex.trailingByteCount, "byte"), " after ",
                                                formatCount(count, "whole trace")));
    } else if (count < layout.traceCount) {
        recording.warnings.push_back(
            concatText("the file is cut: it holds ", count, " of its ", formatCount(layout.traceCount, "trace")));
    }
    return recording;
}

std::optional<endian> detectSegyByteOrder(std::string_view head) {
    if (std::ssize(head) < kSegyHeadersSize || !isSegyText(head.substr(0, kSegyTextSize))) return std::nullopt;
    for (const endian order : {endian::big, endian::little}) {
        const int format = BinaryFields{head, order}.u16(SampleFormat);
        if (format >= 1 && format <= 16) return order;
    }
    return std::nullopt;
}

/// SEG-Y has no signature, and any file with a blank start may have a format code by chance. It needs a text header of
/// card images, or else traces that fill it exactly or repeat the file header's values.
bool hasSegyEvidence(const BinaryFields& file, const SegyTraceIndex& traceIndex) {
    const auto startsCard = [&](Index offset) { return file.bytes[offset] == 'C' || file.bytes[offset] == '\xc3'; };
    if (startsCard(0) && startsCard(80) && startsCard(160)) return true;
    // With no whole trace, decoding reports the damage.
    if (traceIndex.traces.empty()) return file.u16(FileSamples) != 0 && file.u16(FileInterval) != 0;

    const auto isRepeatedInTraces = [&](SegyTraceField traceField, SegyFileField fileField) {
        const auto isEqual = [&](const SegyTrace& trace) {
            return trace.header.u16(traceField) == file.u16(fileField);
        };
        return file.u16(fileField) != 0 && std::ranges::all_of(traceIndex.traces, isEqual);
    };
    const bool repeatsCount = isRepeatedInTraces(TraceSamples, FileSamples);
    const bool repeatsInterval = isRepeatedInTraces(TraceInterval, FileInterval);
    const bool hasText = std::ranges::count(file.bytes.substr(0, kSegyTextSize), '\0') < kSegyTextSize / 10;
    const std::string_view unassigned = file.bytes.substr(ByteOrderMark + 4, Revision - ByteOrderMark - 4);
    const bool isUnassignedZero = std::ranges::count(unassigned, '\0') > std::ssize(unassigned) * 19 / 20;
    if (hasText || isUnassignedZero) return traceIndex.trailingByteCount == 0 || repeatsCount || repeatsInterval;
    return traceIndex.trailingByteCount == 0 && repeatsCount && repeatsInterval;
}

/// Seismic Unix has no signature. The first trace must hold floats, and fill the file or be followed by a header like
/// its own.
bool matchesSeismicUnix(const ByteSource& source, endian order) {
    const BinaryFields header{source.head(), order};
    const Index size = kTraceHeaderSize + 4 * header.u16(TraceSamples);
    if (size == kTraceHeaderSize || header.u16(TraceInterval) == 0) return false;
    // A first trace of zeros is evidence only if it is long, or the file is a whole number of such traces.
    const bool acceptsZeros = header.u16(TraceSamples) >= 16 || source.size() % size == 0;
    if (measureFloatFraction(header, header.u16(TraceSamples)).value_or(acceptsZeros ? 1 : 0) < 0.1) return false;
    if (size == source.size()) return true;
    std::string next(4, '\0');
    return source.readAt(size + TraceSamples, next.data(), 4) == 4 && next == header.bytes.substr(TraceSamples, 4);
}

}  // namespace

bool isSegy(const ByteSource& source) {
    // In UTF-16 a tab or a line end looks like a format code.
    const std::string_view head = source.head();
    return detectSegyByteOrder(head) && !head.starts_with("\xff\xfe") && !head.starts_with("\xfe\xff") &&
           !isSeismicUnix(source);
}

Recording readSegy(ByteSource& source, const ReadOptions& options) {
    const BinaryFields file{source.readAll(), detectSegyByteOrder(source.readAll()).value_or(endian::big)};
    const auto type = getSegyNumberType(file);
    if (!type)
        throw Error(
            concatText("is SEG-Y with sample format ", file.u16(SampleFormat), ", which laglens does not read"));

    // Revision 1 defined one 16-bit number, which little-endian writers swap; revision 2 defined two bytes.
    const int declaredRevision = file.u8(Revision) != 0 ? file.u8(Revision) : file.u8(Revision + 1);
    const int revision = declaredRevision <= 2 ? declaredRevision : 0;
    SegyLayout layout{.type = *type,
                      .sampleCount = file.u16(FileSamples),
                      .microseconds = static_cast<double>(file.u16(FileInterval)),
                      .shortInterval = file.u16(FileInterval),
                      .fixedLength = revision > 0 && file.u16(FixedLength) == 1};
    std::string_view traces = file.bytes.substr(findFirstTraceOffset(file, revision));
    if (revision == 2) {
        if (file.i32(LongSamples) > 0) layout.sampleCount = file.i32(LongSamples);
        if (file.f64(ExactInterval) > 0) layout.microseconds = file.f64(ExactInterval);
        layout.traceCount = file.i64(FileTraceCount);
        constexpr int kPairwiseSwapped = 0x03040102;
        if (file.i32(ByteOrderMark) == kPairwiseSwapped)
            throw Error("is SEG-Y with pairwise swapped bytes, which laglens does not read");
        // Revision 2.1 narrowed this count from 32 bits to 16.
        const bool has16BitCount = file.u8(Revision) == 2 && file.u8(Revision + 1) > 0;
        layout.extraHeaderCount = has16BitCount ? file.u16(ExtraTraceHeaders) : file.u32(ExtraTraceHeaders);
        traces.remove_suffix(std::clamp(file.i32(Trailers) * kSegyTextSize, Index{0}, std::ssize(traces)));
    }

    // Writers get either trace length wrong, so the alternative is used if only it accounts for every byte.
    layout.fixedInterval = layout.fixedLength && layout.microseconds > 0;
    SegyTraceIndex traceIndex = indexSegyTraces(traces, layout);
    if (traceIndex.trailingByteCount > 0) {
        SegyLayout otherLayout = layout;
        otherLayout.fixedLength = !layout.fixedLength;
        otherLayout.fixedInterval = false;
        if (SegyTraceIndex other = indexSegyTraces(traces, otherLayout); other.trailingByteCount == 0) {
            traceIndex = std::move(other);
            layout = otherLayout;
        }
    }
    const bool hasEvidence = hasSegyEvidence(file, traceIndex);
    if (!hasEvidence || traceIndex.traces.empty()) rejectUnsupportedBinary(file.bytes);
    if (!hasEvidence) {
        throw UnknownFormat(
            "is in no format that laglens reads, or is SEG-Y whose trace headers fit neither its file header nor its "
            "size");
    }
    return readSegyTraces(file.bytes, traceIndex, layout, options);
}

bool isSeismicUnix(const ByteSource& source) {
    const std::string_view header = source.head().substr(0, kTraceHeaderSize);
    const bool mostlyUnset = std::count(header.begin(), header.end(), '\0') > kTraceHeaderSize / 4;
    return header.size() == kTraceHeaderSize && mostlyUnset &&
           (matchesSeismicUnix(source, endian::little) || matchesSeismicUnix(source, endian::big));
}

Recording readSeismicUnix(ByteSource& source, const ReadOptions& options) {
    const std::string_view file = source.readAll();
    const auto scoreByteOrder = [&](endian order) -> std::pair<bool, double> {
        if (!matchesSeismicUnix(source, order)) return {false, -1};
        const BinaryFields header{file, order};
        const Index count = header.u16(TraceSamples);
        return {std::ssize(file) % (kTraceHeaderSize + 4 * count) == 0,
                measureFloatFraction(header, count, 1e15F).value_or(0)};
    };
    const endian order = scoreByteOrder(endian::big) > scoreByteOrder(endian::little) ? endian::big : endian::little;
    const SegyLayout layout{.type = {NumberType::Float, 4, order}};
    return readSegyTraces(file, indexSegyTraces(file, layout), layout, options);
}

}  // namespace laglens::formats
