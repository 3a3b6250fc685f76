// SEISAN's Nordic format, with the phase lines of both the original and Nordic2 (SEISAN 12).
#include <algorithm>
#include <array>
#include <cmath>

#include "app/formats/catalog/catalog_parsers.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/rows.h"
#include "compute/core/error.h"
#include "compute/data/event_ids.h"
#include "compute/parameters/parameters.h"

namespace laglens::formats {
namespace {

constexpr std::size_t kNordicLineLength = 80;

/// A line of fixed columns, which count from 1 as in the format's specification.
struct NordicLine {
    std::string_view text;  ///< Without trailing spaces.
    Index number = 0;

    NordicLine(std::string_view line, Index lineNumber)
        : text(line.substr(0, line.find_last_not_of(" \t\x1a") + 1)), number(lineNumber) {}

    char getCharacter(std::size_t column) const { return column <= text.size() ? text[column - 1] : ' '; }

    /// Multi-byte characters in a comment move the type beyond column 80.
    char getType() const { return text.size() >= kNordicLineLength ? text.back() : ' '; }

    std::string getText(std::size_t first, std::size_t last) const {
        return first > text.size() ? "" : toPrintable(text.substr(first - 1, last - first + 1));
    }

    /// Returns nullopt if the columns are blank, or hold the asterisks of a Fortran overflow.
    std::optional<double> getNumber(std::size_t first, std::size_t last, const char* field) const {
        const std::string digits = getText(first, last);
        if (digits.find_first_not_of('*') == std::string::npos) return {};
        if (const auto value = parseFiniteNumber(digits)) return value;
        throwError(concatText(quoteForMessage(digits), " in columns ", first, " to ", last, " is not a valid ", field));
    }

    bool hasOnlyDigits(std::size_t first, std::size_t last) const {
        const std::string digits = getText(first, last);
        return !digits.empty() && digits.find_first_not_of("0123456789 ") == std::string::npos;
    }

    /// A hypocenter line, whose type may be omitted on the first line of an event.
    bool startsEvent() const {
        return (getType() == '1' || getType() == ' ') && getCharacter(1) == ' ' && hasOnlyDigits(2, 5) &&
               hasOnlyDigits(7, 10) && std::string_view("LRD").contains(getCharacter(22));
    }

    [[noreturn]] void throwError(const std::string& problem) const {
        throw Error(concatText("line ", number, ": ", problem));
    }
};

/// The columns of a phase line's time.
struct NordicTimeColumns {
    std::size_t hour = 0;
    std::size_t lastSecond = 0;
};

class NordicParser {
public:
    void parseLine(const NordicLine& line) {
        const char type = line.getType();
        if (line.text.empty()) {
            finishEvent();
        } else if (type == '1' || (!m_event && type == ' ')) {
            if (m_isCompact || m_hasPhaseLines) finishEvent();
            parseHypocenterLine(line);
        } else if (!m_event) {
            if (type != '3' && type != '#') line.throwError("an event must start with a line of type 1, with its date");
        } else if (type == 'H') {
            parseHighAccuracyLine(line);
        } else if (type == 'I') {
            if (line.getText(58, 60) == "ID:") m_event->id = line.getText(61, 74);
        } else if (type == '7' || line.text.starts_with(" STAT SP") || line.text.starts_with(" STAT COM")) {
            m_isNordic2 = line.text.contains("COM");
        } else if (type == ' ' || type == '4') {
            parsePhaseLine(line);
        }
    }

    /// A compact file has only hypocenter lines, each of which is an event.
    explicit NordicParser(bool isCompact) : m_isCompact(isCompact) {}

    Catalog finishCatalog() {
        finishEvent();
        return std::move(m_catalog);
    }

private:
    static UtcTime readOriginTime(const NordicLine& line, std::size_t lastSecondColumn) {
        const auto getField = [&](std::size_t first, std::size_t last, const char* field) {
            return line.getNumber(first, last, field).value_or(0);
        };
        const auto time = makeBulletinTime(getField(2, 5, "year"), getField(7, 8, "month"), getField(9, 10, "day"),
                                           getField(12, 13, "hour"), getField(14, 15, "minute"),
                                           getField(17, lastSecondColumn, "second"));
        if (!time) line.throwError(quoteForMessage(line.getText(2, lastSecondColumn)) + " is not a valid origin time");
        return *time;
    }

    /// `lastColumns` are those of the latitude, which starts in column 24, the longitude and the depth.
    void readHypocenter(const NordicLine& line, const std::array<std::size_t, 3>& lastColumns, Event& event) {
        const auto latitude = line.getNumber(24, lastColumns[0], "latitude");
        const auto longitude = line.getNumber(lastColumns[0] + 1, lastColumns[1], "longitude");
        if (!latitude || !longitude) return;
        event.hypocenter = {*latitude, *longitude, line.getNumber(lastColumns[1] + 1, lastColumns[2], "depth")};
        if (!isPlausiblePosition(*event.hypocenter))
            line.throwError("the latitude, longitude or depth is out of range");
    }

    void parseHypocenterLine(const NordicLine& line) {
        if (!m_event) {
            Event event{.origin = readOriginTime(line, 20)};
            readHypocenter(line, {30, 38, 43}, event);
            m_date = {line.getNumber(2, 5, "year").value_or(0), line.getNumber(7, 8, "month").value_or(0),
                      line.getNumber(9, 10, "day").value_or(0)};
            m_originHour = line.getNumber(12, 13, "hour").value_or(0);
            m_event = std::move(event);
        } else if (!line.getText(24, 30).empty()) {
            m_hasAlternativeOrigin = true;
        }
        for (const std::size_t typeColumn : {60, 68, 76}) {
            if (const auto magnitude = line.getNumber(typeColumn - 4, typeColumn - 1, "magnitude"))
                m_magnitudes.emplace_back(line.getCharacter(typeColumn), *magnitude);
        }
    }

    /// Repeats a hypocenter line with more digits. The only one of an event belongs to its main hypocenter.
    void parseHighAccuracyLine(const NordicLine& line) {
        const bool hasAgency = !line.getText(61, 63).empty();
        if (!m_event || std::exchange(m_hasHighAccuracy, true) || (m_hasAlternativeOrigin && hasAgency)) return;
        m_event->origin = readOriginTime(line, 22);
        readHypocenter(line, {32, 43, 52}, *m_event);
    }

    std::optional<UtcTime> readPhaseTime(const NordicLine& line, NordicTimeColumns columns) const {
        const std::string text = line.getText(columns.hour, columns.lastSecond);
        if (text.empty()) return {};
        double hour = line.getNumber(columns.hour, columns.hour + 1, "hour").value_or(0);
        if (hour == 0 && m_originHour == 23) hour = 24;
        const auto time = makeBulletinTime(m_date[0], m_date[1], m_date[2], hour,
                                           line.getNumber(columns.hour + 2, columns.hour + 3, "minute").value_or(0),
                                           line.getNumber(columns.hour + 4, columns.lastSecond, "second").value_or(0));
        if (!time) line.throwError(quoteForMessage(text) + " is not a valid arrival time");
        return time;
    }

    void parsePhaseLine(const NordicLine& line) {
        m_hasPhaseLines = true;
        const bool isNordic2 = m_isNordic2.value_or(!line.hasOnlyDigits(19, 22) && line.getCharacter(34) == '.');
        // Seconds may overflow into the blank column 29 of the original format.
        const auto time = readPhaseTime(line, isNordic2 ? NordicTimeColumns{27, 37} : NordicTimeColumns{19, 29});
        if (!time) return;
        const std::string station = line.getText(2, 6);
        if (station.empty()) line.throwError("a phase line needs a station in columns 2 to 6");
        Pick pick{.time = *time};
        char weightCode = ' ';
        if (isNordic2) {
            pick.channel = makePickChannelName(line.getText(11, 12), station, line.getText(13, 14), getComponent(line));
            pick.phase = line.getText(17, 24);
            weightCode = line.getCharacter(25);
            // These lines add a measurement to another line's pick.
            if (pick.phase.starts_with("BAZ") || pick.phase == "END") return;
        } else {
            const bool isLongPhase = !std::string_view(" 0123456789").contains(line.getCharacter(15));
            pick.channel = makePickChannelName("", station, "", line.getText(7, 8));
            pick.phase = line.getText(11, isLongPhase ? 18 : 14);
            weightCode = line.getCharacter(isLongPhase ? 9 : 15);
        }
        pick.timeWeight = isDigit(weightCode) ? std::max(1 - (weightCode - '0') / 4.0, 0.0) : 1;
        m_catalog.picks.push_back(std::move(pick));
    }

    /// A file that was converted from the original format has components like `S Z`.
    static std::string getComponent(const NordicLine& line) {
        std::string component = line.getText(7, 9);
        std::erase(component, ' ');
        return component;
    }

    /// Prefers Mw, then ML, mB, MS and Mc. If the event has any other type, its first magnitude is taken. ObsPy does
    /// the same.
    void selectMagnitude(Event& event) const {
        constexpr std::string_view kPreferredCodes = "WwLlSsC";
        constexpr std::string_view kCodes = "WwLlSsCBbGNn";
        constexpr std::array kTypes{"MW", "Mw", "ML", "Ml", "MS", "Ms", "Mc", "mB", "mb", "MbLg", "MN", "Mn"};
        if (m_magnitudes.empty()) return;
        const auto getRank = [&](const auto& magnitude) { return kPreferredCodes.find(magnitude.first); };
        const bool hasOtherType = getRank(std::ranges::max(m_magnitudes, {}, getRank)) == std::string_view::npos;
        const auto [code, value] = hasOtherType ? m_magnitudes.front() : std::ranges::min(m_magnitudes, {}, getRank);
        event.magnitude = value;
        if (kCodes.contains(code)) event.magnitudeType = kTypes.at(kCodes.find(code));
    }

    void finishEvent() {
        if (!m_event) return;
        Event& event = m_catalog.events.emplace_back(*std::exchange(m_event, {}));
        selectMagnitude(event);
        if (event.id.empty()) {
            event.id = formatUtc(event.origin.value_or(UtcTime())).substr(0, std::size("2000-01-01T00:00:00") - 1);
            std::erase_if(event.id, [](char character) { return !isDigit(character); });
        }
        event.id = m_ids.makeUnique(event.id);
        for (; m_firstPickIndex < m_catalog.picks.size(); ++m_firstPickIndex)
            m_catalog.picks[m_firstPickIndex].event = event.id;
        m_magnitudes.clear();
        m_isNordic2.reset();
        m_hasPhaseLines = m_hasHighAccuracy = m_hasAlternativeOrigin = false;
    }

    bool m_isCompact;
    Catalog m_catalog;
    UniqueEventIds m_ids;

    // The event that is being read.
    std::optional<Event> m_event;
    std::size_t m_firstPickIndex = 0;
    std::array<double, 3> m_date{};
    double m_originHour = 0;
    std::vector<std::pair<char, double>> m_magnitudes;  ///< With the letter of their type.
    std::optional<bool> m_isNordic2;                    ///< Set by the header of the phase lines.
    bool m_hasPhaseLines = false;
    bool m_hasHighAccuracy = false;
    bool m_hasAlternativeOrigin = false;
};

bool isCompactNordic(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    while (!text.empty()) {
        if (NordicLine(consumeLine(text), 0).getType() != '1') return false;
    }
    return true;
}

}  // namespace

bool isNordicBulletin(std::string_view text) {
    constexpr int kMaxLeadingLineCount = 20;
    for (int count = 0; count < kMaxLeadingLineCount && !text.empty(); ++count) {
        const NordicLine line(consumeLine(text), 0);
        if (line.startsEvent()) return true;
        if (line.text.starts_with(" STAT SP IPHAS") || line.text.starts_with(" STAT COM NTLO")) return true;
    }
    return false;
}

Catalog parseNordicBulletin(std::string_view text) {
    NordicParser parser(isCompactNordic(text));
    for (Index number = 1; !text.empty(); ++number) parser.parseLine({consumeLine(text), number});
    return parser.finishCatalog();
}

}  // namespace laglens::formats
