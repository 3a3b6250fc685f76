// SAC versions 6 and 7, binary in either byte order and alphanumeric.
#include <cmath>

#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/common/time_axis.h"
#include "app/formats/readers.h"
#include "app/formats/seismic/sac_header.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/rows.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

struct SacHeader {
    std::array<double, sac::kFloatCount> floats{};
    std::array<int, sac::kIntegerCount> integers{};
    std::string characters;
    bool hasExactInterval = false;
    double printingError = 0;  ///< Relative.

    std::string getText(int offset) const {
        const std::string_view field = std::string_view(characters).substr(offset, 8);
        const std::string value = toPrintable(field.substr(0, field.find('\0')));
        return value.starts_with("-12345") ? "" : value;
    }

    bool hasFooter() const { return integers[sac::Version] == 7; }

    /// The rate in sac::kRateTermFields, unless they are unset or another program has changed the interval since.
    std::optional<double> findExactRate() const {
        double rate = 0;
        for (const int field : sac::kRateTermFields) rate += floats[field];
        if (rate > 0 && static_cast<float>(1 / rate) == floats[sac::Delta]) return rate;
        return std::nullopt;
    }

    /// Uneven samples are followed by their times.
    bool isEven() const { return integers[sac::Even] != 0; }
    Index storedCount() const { return Index{integers[sac::Points]} * (isEven() ? 1 : 2); }

    void applyFooter(const Samples& footer, Recording& recording) {
        if (footer.size() < std::ssize(sac::kFooter)) {
            recording.warnings.emplace_back("the footer of version 7 is missing, so times have float32's precision");
            return;
        }
        for (Index index = 0; index < std::ssize(sac::kFooter); ++index) floats[sac::kFooter[index]] = footer[index];
        // A file that was converted from version 6 has only its float32 interval to put there.
        hasExactInterval = floats[sac::Delta] != static_cast<float>(floats[sac::Delta]);
    }
};

bool isSacVersion(int version) { return version == 6 || version == 7; }

std::optional<endian> detectSacByteOrder(std::string_view head) {
    if (head.size() < sac::kHeaderSize) return std::nullopt;
    for (const endian order : {endian::little, endian::big}) {
        const auto readInteger = [&](int field) {
            return BinaryFields{head, order}.i32(4 * (sac::kFloatCount + field));
        };
        const auto isInRange = [&](int field, int maximum) {
            return readInteger(field) == sac::kUndefined || (readInteger(field) >= 0 && readInteger(field) <= maximum);
        };
        // Small counts can pass the other tests by chance, but then hold no undefined value and no sample interval.
        const bool isConfirmed = head.substr(0, sac::kHeaderSize).contains("-12345") ||
                                 validateRate(1.0 / BinaryFields{head, order}.f32(4 * sac::Delta));
        if (isConfirmed && isSacVersion(readInteger(sac::Version)) && isInRange(sac::Even, 1) &&
            isInRange(sac::FileType, 100) && isInRange(sac::Day, 366) && readInteger(sac::FileType) != 0) {
            return order;
        }
    }
    return std::nullopt;
}

std::optional<UtcTime> parseSacReferenceTime(const SacHeader& header, Recording& recording) {
    const auto field = [&](int index) {
        return header.integers[index] == sac::kUndefined ? 0 : header.integers[index];
    };
    if (header.integers[sac::Year] == sac::kUndefined || header.integers[sac::Day] == sac::kUndefined)
        return std::nullopt;
    const int year = field(sac::Year) >= 0 && field(sac::Year) < 100 ? field(sac::Year) + 1900 : field(sac::Year);
    const auto time = makeUtcFromDayOfYear(year, field(sac::Day), field(sac::Hour), field(sac::Minute),
                                           field(sac::Second), field(sac::Millisecond) * Index{1'000'000});
    if (!time) recording.warnings.emplace_back("the reference time is no valid date, so times count from 1970");
    return time;
}

/// Validates `header`, and that `availableCount` numbers cover the samples that it declares.
void checkSac(const SacHeader& header, Index availableCount, Recording& recording) {
    const int type = header.integers[sac::FileType];
    if (type == 2 || type == 3) throw Error("is a SAC spectrum and no time series");
    if (type > 5) throw Error(concatText("is SAC of file type ", type, " and no time series"));
    if (header.integers[sac::Points] <= 0) throw Error("the SAC header counts no samples");
    if (availableCount >= header.storedCount()) return;
    const std::string message =
        concatText("the file is cut: it holds ", availableCount, " of its ", header.storedCount(), " samples");
    if (availableCount == 0 || !header.isEven()) throw Error(message);
    recording.warnings.push_back(message);
}

void addSacStation(Recording& recording, const SacHeader& header) {
    Station station{header.getText(sac::Network),
                    header.getText(sac::Station),
                    {header.floats[sac::StationLatitude], header.floats[sac::StationLongitude]}};
    if (const double elevation = header.floats[sac::StationElevation]; elevation != sac::kUndefined)
        station.position.depthKm = -elevation / 1000;
    if (!station.code.empty() && isPlausiblePosition(station.position))
        recording.stations.push_back(std::move(station));
}

void addSacTrace(Recording& recording, const SacHeader& header, const LazySamples& stored, const ReadOptions& options) {
    const std::string id = makeSeismicId(header.getText(sac::Network), header.getText(sac::Station),
                                         header.getText(sac::Location), header.getText(sac::Component));
    const Index sampleCount = header.integers[sac::Points];
    const LazySamples samples = stored.slice({0, sampleCount});
    double begin = header.floats[sac::Begin] == sac::kUndefined ? 0 : header.floats[sac::Begin];
    if (header.isEven()) {
        const double interval = header.floats[sac::Delta];
        if (!validateRate(1 / interval))
            throw Error(concatText("the SAC header gives a sample interval of ", interval));
        const double tolerance = std::max(sac::getIntervalTolerance(sampleCount), header.printingError);
        addTrace(
            recording, id, samples,
            header.findExactRate().value_or(findSimplestRate(interval, header.hasExactInterval ? 1e-15 : tolerance)));
    } else {
        const Samples times = loadSamples(stored.slice({sampleCount, 2 * sampleCount}));
        begin = times[0];
        if (options.keepTimes) {
            recording.times = times;
            addTrace(recording, id, samples);
        } else if (const auto axis = TimeAxis::find(times.toDoubles())) {
            recording.traces.push_back(axis->makeTrace(id, loadSamples(samples)));
        } else {
            throw Error("its samples are unevenly spaced; interpolate them first");
        }
    }

    const std::optional<UtcTime> reference = parseSacReferenceTime(header, recording);
    recording.traces.back().start = addSeconds(reference.value_or(UtcTime()), begin);
    if (!recording.traces.back().start) throw Error(concatText("the SAC header gives a begin time of ", begin, " s"));
    if (reference && !header.getText(sac::Station).empty()) recording.channelIds.push_back(id);
    addSacStation(recording, header);
    for (const sac::Pick& pick : sac::kPicks) {
        const double time = header.floats[pick.field];
        if (time == sac::kUndefined || !std::isfinite(time)) continue;
        recording.markers.push_back({std::string(pick.name), time - begin, header.getText(pick.label)});
    }
}

/// Parses and removes up to `maxCount` numbers from the start of `text`. They may lack a separator, as in `1.0-2.0`.
std::vector<double> consumeSacNumbers(std::string_view& text, Index maxCount) {
    std::vector<double> numbers;
    while (std::ssize(numbers) < maxCount) {
        text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
        const auto number = consumeNumber(text);
        if (!number) break;
        numbers.push_back(*number);
    }
    return numbers;
}

/// Parses and removes the header from `text`: 14 lines of five floats, 8 of five integers and 8 of 24 characters.
std::optional<SacHeader> consumeAlphanumericSacHeader(std::string_view& text) {
    constexpr int kNumbersPerLine = 5;
    constexpr int kLineLength = 24;
    SacHeader header{.printingError = 5e-7};  // seven digits
    for (int field = 0; field < sac::kFloatCount + sac::kIntegerCount; field += kNumbersPerLine) {
        std::string_view line = consumeLine(text);
        const std::vector<double> numbers = consumeSacNumbers(line, kNumbersPerLine + 1);
        if (numbers.size() != kNumbersPerLine) return std::nullopt;
        for (int index = field; const double number : numbers) {
            if (index < sac::kFloatCount) {
                header.floats[index++] = number;
            } else if (std::abs(number) < 0x1p31 && number == std::trunc(number)) {
                header.integers[index++ - sac::kFloatCount] = static_cast<int>(number);
            } else {
                return std::nullopt;
            }
        }
    }
    bool onlyNumbers = true;
    while (header.characters.size() < sac::kCharacterCount) {
        std::string_view line = consumeLine(text);
        header.characters += std::string(line).append(kLineLength, ' ').substr(0, kLineLength);
        onlyNumbers =
            onlyNumbers && (line.empty() || consumeSacNumbers(line, kNumbersPerLine).size() == kNumbersPerLine);
    }
    // Five columns of integer samples may have a 6 in the version field too.
    if (!isSacVersion(header.integers[sac::Version]) || onlyNumbers) return std::nullopt;
    return header;
}

}  // namespace

bool isBinarySac(const ByteSource& source) { return detectSacByteOrder(source.head()).has_value(); }

Recording readBinarySac(ByteSource& source, const ReadOptions& options) {
    const std::string_view file = source.head();
    const BinaryFields fields{file, detectSacByteOrder(file).value_or(endian::little)};
    SacHeader header{.characters =
                         std::string(file.substr(sac::kHeaderSize - sac::kCharacterCount, sac::kCharacterCount))};
    for (int field = 0; field < sac::kFloatCount; ++field) header.floats[field] = fields.f32(4 * field);
    for (int field = 0; field < sac::kIntegerCount; ++field)
        header.integers[field] = fields.i32(4 * (sac::kFloatCount + field));

    Recording recording;
    checkSac(header, (source.size() - sac::kHeaderSize) / 4, recording);
    Index end = std::min<Index>(sac::kHeaderSize + 4 * header.storedCount(), source.size());
    const LazySamples stored = readOrIndexPacked(recording, source, {NumberType::Float, 4, fields.order},
                                                 {sac::kHeaderSize, end}, options.forIndex && header.isEven());
    if (header.hasFooter()) {
        std::string footer(8 * sac::kFooter.size(), '\0');
        footer.resize(source.readAt(end, footer.data(), std::ssize(footer)));
        end += std::ssize(footer);
        header.applyFooter(decodeSamples({NumberType::Float, 8, fields.order}, footer, nullptr), recording);
    }
    if (end < source.size()) {
        recording.warnings.push_back(concatText("skipped ", formatCount(source.size() - end, "byte"), " after the ",
                                                stored.size(), " samples that the header counts"));
    }
    addSacTrace(recording, header, stored, options);
    return recording;
}

bool isAlphanumericSac(const ByteSource& source) {
    std::string_view head = source.head().substr(0, 4096);
    return consumeAlphanumericSacHeader(head).has_value();
}

Recording readAlphanumericSac(ByteSource& source, const ReadOptions& options) {
    std::string_view text = source.readAll();
    std::optional<SacHeader> header = consumeAlphanumericSacHeader(text);
    if (!header) throw Error("the SAC header is damaged");
    const std::vector<double> numbers = consumeSacNumbers(text, header->storedCount());
    if (std::ssize(numbers) < header->storedCount() && !text.empty()) {
        throw Error(concatText("line ", getLineNumber(source.readAll(), text.data()), ": ",
                               quoteForMessage(consumeLine(text)), " is not a number"));
    }
    Recording recording;
    checkSac(*header, std::ssize(numbers), recording);
    if (header->hasFooter()) header->applyFooter(Samples(consumeSacNumbers(text, sac::kFooter.size())), recording);
    if (text.find_first_not_of(" \t\r\n") != text.npos) {
        recording.warnings.push_back(
            concatText("skipped what follows the ", numbers.size(), " samples that the header counts"));
    }
    addSacTrace(recording, *header, Samples(std::vector<float>(numbers.begin(), numbers.end())), options);
    return recording;
}

}  // namespace laglens::formats
