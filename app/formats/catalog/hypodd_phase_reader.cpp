// The phase file of hypoDD's ph2dt: `# YR MO DY HR MN SC LAT LON DEP MAG EH EZ RMS ID`, then `STA TT WGHT PHA`.
#include <algorithm>
#include <unordered_set>

#include "app/formats/catalog/catalog_parsers.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/rows.h"
#include "compute/core/error.h"
#include "compute/data/event_ids.h"
#include "compute/parameters/parameters.h"

namespace laglens::formats {
namespace {

constexpr std::size_t kPhaseHeaderFieldCount = 14;
constexpr Index kMinHeaderNumberCount = 3;

bool isNumericField(std::string_view field) { return parseFiniteNumber(field).has_value(); }

/// A line in Fortran's list-directed format.
struct PhaseFileLine {
    bool isHeader = false;
    std::vector<std::string_view> fields;  ///< Without the `#` of a header. Empty for a blank line or a comment.
    Index number = 0;

    PhaseFileLine(std::string_view text, Index lineNumber) : number(lineNumber) {
        constexpr std::string_view kFieldSeparators = " \t,\x1a";
        const auto skipSeparators = [&] {
            text.remove_prefix(std::min(text.find_first_not_of(kFieldSeparators), text.size()));
        };
        skipSeparators();
        if (text.starts_with('*')) return;
        isHeader = text.starts_with('#');
        if (isHeader) text.remove_prefix(1);
        for (skipSeparators(); !text.empty(); skipSeparators()) {
            fields.push_back(text.substr(0, text.find_first_of(kFieldSeparators)));
            text.remove_prefix(fields.back().size());
        }
        // A `#` line with few numbers is a comment, such as a row of column names.
        if (isHeader && std::ranges::count_if(fields, isNumericField) < kMinHeaderNumberCount) fields.clear();
    }

    double getNumber(std::size_t index, const char* field) const {
        if (const auto value = parseFiniteNumber(fields[index])) return *value;
        throwError(concatText(quoteForMessage(fields[index]), " is not a valid ", field));
    }

    /// Returns nullopt for NaN.
    std::optional<double> getOptionalNumber(std::size_t index, const char* field) const {
        if (foldAsciiCase(std::string(fields[index])) == "nan") return {};
        return getNumber(index, field);
    }

    [[noreturn]] void throwError(const std::string& problem) const {
        throw Error(concatText("line ", number, ": ", problem));
    }
};

Event parsePhaseFileHeader(const PhaseFileLine& line) {
    if (line.fields.size() != kPhaseHeaderFieldCount) {
        line.throwError(concatText("an event needs the ", kPhaseHeaderFieldCount,
                                   " fields YR MO DY HR MN SC LAT LON DEP MAG EH EZ RMS ID, but the line has ",
                                   line.fields.size()));
    }
    Event event{
        .id = normalizeEventId(toPrintable(line.fields.back())),
        .origin = makeBulletinTime(line.getNumber(0, "year"), line.getNumber(1, "month"), line.getNumber(2, "day"),
                                   line.getNumber(3, "hour"), line.getNumber(4, "minute"), line.getNumber(5, "second")),
        .magnitude = line.getOptionalNumber(9, "magnitude")};
    if (event.id.empty()) line.throwError("the event has no id");
    if (!event.origin) line.throwError("the origin time is not a valid date and time");
    const GeographicPosition hypocenter{line.getNumber(6, "latitude"), line.getNumber(7, "longitude"),
                                        line.getOptionalNumber(8, "depth")};
    if (!isPlausiblePosition(hypocenter)) line.throwError("the latitude, longitude or depth is out of range");
    event.hypocenter = hypocenter;
    return event;
}

Pick parsePhaseFilePick(const PhaseFileLine& line, const Event& event) {
    constexpr double kMaxTravelSeconds = 86400;
    if (line.fields.size() < 4 || parseFiniteNumber(line.fields[3]))
        line.throwError("a pick needs the 4 fields STA TT WGHT PHA, with decimal points");
    const double travelSeconds = line.getNumber(1, "travel time");
    const auto time = addSeconds(event.origin.value_or(UtcTime()), travelSeconds);
    if (!time || std::abs(travelSeconds) > kMaxTravelSeconds) line.throwError("the travel time exceeds a day");
    return {.event = event.id,
            .channel = toPrintable(line.fields[0]),
            .phase = toPrintable(line.fields[3]),
            .time = *time,
            .timeWeight = line.getNumber(2, "weight")};
}

}  // namespace

bool isHypoDdPhaseFile(std::string_view text) {
    constexpr int kMaxLeadingLineCount = 20;
    constexpr std::size_t kMinFieldCount = 9;  // A header that lacks later fields is reported with its line.
    for (int count = 0; count < kMaxLeadingLineCount && !text.empty(); ++count) {
        const PhaseFileLine line(consumeLine(text), 0);
        if (line.fields.empty()) continue;
        if (!line.isHeader || line.fields.size() < kMinFieldCount ||
            !std::ranges::all_of(std::span(line.fields).first(3), isNumericField))
            return false;
        return line.getNumber(1, "month") <= 99 &&
               (line.fields[0].size() == 4 || line.fields.size() == kPhaseHeaderFieldCount);
    }
    return false;
}

Catalog parseHypoDdPhaseFile(std::string_view text) {
    Catalog catalog;
    std::unordered_set<std::string> ids;
    for (Index number = 1; !text.empty(); ++number) {
        const PhaseFileLine line(consumeLine(text), number);
        if (line.fields.empty()) continue;
        if (line.isHeader) {
            const Event& event = catalog.events.emplace_back(parsePhaseFileHeader(line));
            if (!ids.insert(event.id).second)
                line.throwError(quoteForMessage(event.id) + " is the id of an earlier event too");
        } else if (catalog.events.empty()) {
            line.throwError("a pick precedes the first event");
        } else {
            catalog.picks.push_back(parsePhaseFilePick(line, catalog.events.back()));
        }
    }
    return catalog;
}

}  // namespace laglens::formats
