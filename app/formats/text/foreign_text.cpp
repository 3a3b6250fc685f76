#include "app/formats/text/foreign_text.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "app/formats/catalog/catalog_parsers.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/rows.h"

namespace laglens::formats {
namespace {

constexpr std::size_t kSignatureByteCount = 8192;

constexpr const char* kWaveformAdvice = ", which laglens does not read; convert it to miniSEED or SAC";
constexpr const char* kCatalogueAdvice = ", not a recording; convert it to QuakeML or CSV for --picks or --events";
constexpr const char* kPickAdvice = ", not a recording; give it as --picks";
constexpr const char* kLabelAdvice = ", not a recording; give it as --windows";
constexpr const char* kMetadataAdvice = ", not a recording";

/// A format matches if the start of the text contains both markers. They are in lower case with single spaces, and a
/// leading line feed anchors one at the start of a line.
struct TextSignature {
    const char* name;
    const char* advice;
    std::string_view marker;
    std::string_view secondMarker;
};

constexpr auto kTextSignatures = std::to_array<TextSignature>({
    {"K-NET or KiK-net ASCII", kWaveformAdvice, "\norigin time ", "\nstation code "},
    {"a JMA strong-motion record", kWaveformAdvice, "\nsite code=", "\nsampling rate="},
    {"GSE2", kWaveformAdvice, "\nwid2 ", ""},
    {"GSE1", kWaveformAdvice, "\nwid1 ", ""},
    {"Seismic Handler ASCII (SH_ASC)", kWaveformAdvice, "\ndelta: ", "\nlength: "},
    {"a Seismic Handler Q header", kWaveformAdvice, "\n43981 ", "\n01|"},
    {"a PEER strong-motion record", kWaveformAdvice, "\nnpts=", " dt="},
    {"a PEER strong-motion record", kWaveformAdvice, " npts, dt", ""},
    {"a COSMOS strong-motion record", kWaveformAdvice, "(format v0", " text lines)"},
    {"a CSMIP, SMC or GeoNet strong-motion record", kWaveformAdvice, "corrected accelerogram", ""},
    {"ESM or ITACA ASCII", kWaveformAdvice, "\nsampling_interval_s:", "\nndata:"},
    {"SESAME ASCII (SAF)", kWaveformAdvice, "\nsesame ascii data format", ""},
    {"SESAME ASCII (SAF)", kWaveformAdvice, "\nsamp_freq", "\nndat"},
    {"PDAS", kWaveformAdvice, "\ndataset ", "\nfile_type "},
    {"AH ASCII", kWaveformAdvice, "\nstation information", "\ncode:"},
    {"a SEED RESP instrument response", kMetadataAdvice, "\nb050f03", ""},
    {"a SEED RESP instrument response", kMetadataAdvice, "\nb058f0", ""},
    {"an instrument response (poles and zeros)", kMetadataAdvice, "\nzeros", "\npoles"},
    {"a GSE or IMS message", kCatalogueAdvice, "\ndata_type ", ""},
    {"a CMTSOLUTION file", kCatalogueAdvice, "\nevent name:", "\nhalf duration:"},
    {"an NDK catalogue", kCatalogueAdvice, "\ncentroid: ", " cmt: "},
    {"a NonLinLoc location", kCatalogueAdvice, "\nnlloc ", ""},
    {"a NonLinLoc phase file", kCatalogueAdvice, " ? ", " gau "},
    {"an F-net moment tensor catalogue", kCatalogueAdvice, "\nsearch condition", "origin time"},
    {"FOCMEC output", kCatalogueAdvice, " for program focmec", ""},
    {"StationXML", ", not a recording; give it as --stations", "\n<", "fdsnstationxml"},
    {"QuakeML", kPickAdvice, "\n<", "quakeml"},
    {"XML", kMetadataAdvice, "\n<?xml", ""},
    {"a Raven selection table", kLabelAdvice, "begin time (s)", "end time (s)"},
    {"a table of BirdNET results", kMetadataAdvice, "scientific name", "confidence"},
    {"a table of BirdNET results", kMetadataAdvice, "scientific_name", "confidence"},
    {"a Song Meter summary", kMetadataAdvice, "\ndate,time,lat", "power(v)"},
    {"an AudioMoth configuration", kMetadataAdvice, "\ndevice id :", "\nfirmware :"},
    {"a Kaleidoscope table", kMetadataAdvice, "in file", "auto id"},
    {"a Praat TextGrid", kMetadataAdvice, "ootextfile", "textgrid"},
});

/// The comment lines or the other lines of `text`, spelt as the markers of TextSignature are.
std::string normaliseLines(std::string_view text, bool selectsComments) {
    std::string lines;
    while (!text.empty()) {
        const std::string_view line = consumeLine(text);
        if ((line.starts_with('#') || line.starts_with('%')) != selectsComments) continue;
        lines += '\n';
        for (const char character : line) {
            if (character != ' ' && character != '\t') {
                lines += character >= 'A' && character <= 'Z' ? static_cast<char>(character | 0x20) : character;
            } else if (lines.back() != ' ' && lines.back() != '\n') {
                lines += ' ';
            }
        }
    }
    return lines;
}

/// A `#` line for an event or a pair, then `STATION TIME WEIGHT PHASE`.
bool isHypoDdPhaseList(std::string_view text) {
    Row row;
    return text.starts_with('#') && RowReader(text, ' ').readRow(row) && row.size() == 4 &&
           classifyCell(row[0]) == CellKind::Text && classifyCell(row[1]) == CellKind::Number &&
           (row[3] == "P" || row[3] == "S");
}

/// The origin in 8 numbers, the mechanism in 9, then pairs of time and moment rate.
bool isScardec(std::string_view text) {
    RowReader reader(text, ' ');
    Row row;
    return std::ranges::all_of(std::array{8, 9, 2, 2}, [&](int cellCount) {
        return reader.readRow(row) && std::ssize(row) == cellCount && classifyCell(row[0]) == CellKind::Number;
    });
}

/// Rows of longitude, latitude, decimal year, month, day, magnitude, depth, hour and minute, and optional later
/// columns.
bool isZmap(std::string_view text) {
    constexpr int kCheckedRowCount = 5;
    constexpr std::array<std::pair<double, double>, 9> kColumnRanges{
        {{-180, 360}, {-90, 90}, {1000, 2300}, {1, 12}, {1, 31}, {-5, 10}, {-10, 800}, {0, 24}, {0, 60}}};
    constexpr std::array kIntegerColumns{3, 4, 7, 8};
    RowReader reader(text, ' ');
    Row row;
    int rowCount = 0;
    for (; rowCount < kCheckedRowCount && reader.readRow(row); ++rowCount) {
        if (row.size() < kColumnRanges.size() || row.size() > 13) return false;
        for (int column = 0; const auto& [minimum, maximum] : kColumnRanges) {
            const double value = parseNumber(row[column], '.').value_or(NAN);
            if (!(minimum <= value && value <= maximum)) return false;
            if (std::ranges::contains(kIntegerColumns, column++) && value != std::trunc(value)) return false;
        }
    }
    return rowCount > 0;
}

}  // namespace

bool isLabelTrack(std::string_view text, bool requiresText) {
    if (text.size() > kSignatureByteCount) text = text.substr(0, text.find_last_of("\r\n", kSignatureByteCount));
    const auto parseSeconds = [](std::string_view cell) {
        return parseNumber(cell, cell.contains(',') ? ',' : '.').value_or(NAN);
    };
    const auto hasSixDecimals = [](std::string_view cell) { return cell.size() - cell.find_last_of(".,") == 7; };
    bool hasText = false;
    bool areEndsSorted = true;
    bool hasAudacityPrecision = true;
    std::optional<double> previousEnd;
    Row row;
    for (RowReader reader(text, '\t'); reader.readRow(row);) {
        if (row.size() < 2 || row.size() > 3) return false;
        if (row[0] == "\\") continue;
        const double end = parseSeconds(row[1]);
        if (!(parseSeconds(row[0]) <= end)) return false;
        hasText = hasText || (row.size() == 3 && classifyCell(row[2]) == CellKind::Text);
        areEndsSorted = areEndsSorted && end >= previousEnd;
        hasAudacityPrecision = hasAudacityPrecision && hasSixDecimals(row[0]) && hasSixDecimals(row[1]);
        previousEnd = end;
    }
    return previousEnd && (hasText ? areEndsSorted || hasAudacityPrecision : areEndsSorted && !requiresText);
}

std::optional<std::string> describeUnsupportedText(std::string_view text) {
    const std::string_view start = text.substr(0, kSignatureByteCount);
    // Comments are excluded, because a converted file often keeps its former header in them.
    const std::string lines = normaliseLines(start, false);
    for (const auto& [name, advice, marker, secondMarker] : kTextSignatures) {
        if (lines.contains(marker) && lines.contains(secondMarker)) return concatText("is ", name, advice);
    }
    const std::string comments = normaliseLines(start, true);
    if (comments.contains("dataset: geocsv") && !comments.contains("datetime"))
        return concatText("is GeoCSV without a time column", kWaveformAdvice);
    if (comments.starts_with("\n#network") && comments.contains('|'))
        return concatText("is FDSN station text", kMetadataAdvice, "; give it as --stations");
    if (comments.starts_with("\n#eventid") && comments.contains('|'))
        return concatText("is FDSN event text", kMetadataAdvice, "; give it as --events");
    if (isNordicBulletin(start)) return concatText("is a Nordic (SEISAN) bulletin", kPickAdvice);
    if (isHypoDdPhaseList(start))
        return concatText("is a hypoDD phase or dt.cc file", kMetadataAdvice, "; give a phase file as --picks");
    if (isZmap(start)) return concatText("is a ZMAP catalogue", kCatalogueAdvice);
    if (isScardec(start)) return concatText("is a SCARDEC source time function", kMetadataAdvice);
    if (isLabelTrack(text, true)) return concatText("is an Audacity label track", kLabelAdvice);
    return std::nullopt;
}

}  // namespace laglens::formats
