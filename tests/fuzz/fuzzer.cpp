// One libFuzzer program for all parsers. $LAGLENS_FUZZ_TARGET selects the group; see `run` in this directory.
extern "C" {
#include <libavutil/mem.h>
}

#include <QString>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>

#include "app/formats/catalog/annotations.h"
#include "app/formats/catalog/station_reader.h"
#include "app/formats/catalog/tribe_reader.h"
#include "app/formats/join.h"
#include "app/formats/readers.h"
#include "app/formats/seismic/seed_record.h"
#include "app/formats/text/table.h"
#include "app/formats/unsupported_binary.h"
#include "compute/core/utc.h"

namespace laglens {
namespace {

void require(bool condition) {
    if (!condition) std::abort();
}

void checkTraces(const std::vector<Trace>& traces) {
    for (const Trace& trace : traces) {
        require(!trace.segments.empty() && trace.rate.value_or(1) > 0);
        Index end = 0;
        for (const Segment& segment : trace.segments) {
            require(segment.position >= end && !segment.samples.empty());
            require(std::ssize(loadSamples(segment.samples).toDoubles()) == segment.samples.size());
            end = segment.range().end;
        }
        if (trace.start) formatUtc(*trace.start);
    }
}

/// Reads the input with each reader that recognises it. The options derive from its length, so that seeds are
/// unmodified files of their formats.
void fuzzReaders(std::string_view bytes, std::initializer_list<formats::FileFormat> formats) {
    formats::ByteSource source("input", bytes);
    formats::ReadOptions options{
        .layout = std::array{formats::Layout::Automatic, formats::Layout::Automatic, formats::Layout::Rows,
                             formats::Layout::Columns}[bytes.size() % 4],
        .keepTimes = bytes.size() % 7 == 1};
    if (bytes.size() % 5 == 1) options.rate = 100;
    for (const formats::FileFormat& format : formats) {
        if (!format.matchesContent(source)) continue;
        const formats::Recording recording = format.read(source, options);
        checkTraces(recording.traces);
        checkTraces(formats::joinChannels({&recording, 1}).traces);
    }
}

/// Mutations invalidate the CRC, so it is recomputed for the leading records to reach the code after the check.
void fuzzMiniSeed(std::string_view input) {
    std::string bytes(input);
    for (std::size_t offset = 0; const auto record = formats::parseSeedRecord(std::string_view(bytes).substr(offset));
         offset += record->bytes.size()) {
        if (record->version != 3) continue;
        const std::uint32_t crc = formats::computeSeedCrc(*record);
        std::memcpy(&bytes[offset + formats::kSeedCrcOffset], &crc, sizeof crc);
    }
    fuzzReaders(bytes, {{formats::startsWithMiniSeed, formats::readMiniSeed},
                        {formats::containsMiniSeed, formats::readMiniSeed}});
}

void fuzzAudio(std::string_view bytes) {
    formats::canOpenAsAudio(formats::ByteSource("input", bytes));
    fuzzReaders(bytes, {{[](const formats::ByteSource&) { return true; }, formats::readAudio}});
}

void fuzzMedia(std::string_view bytes) {
    av_max_alloc(32 << 20);  // FFmpeg allocates by the counts in a header, beyond the fuzzer's memory limit.
    fuzzReaders(bytes, {{formats::isMediaFile, formats::readMediaFile}});
}

void fuzzWindows(std::string_view bytes) {
    const formats::Table table = formats::Table::parse("input", bytes, {"name", "trace", "start", "length_s"});
    const int start = table.requireColumn({"start", "name"});
    const auto length = table.findColumn({"length_s"});
    for (Index row = 0; row < table.rowCount(); ++row) {
        table.getText(row, start);
        if (const auto time = table.getTime(row, start); const auto* utc = std::get_if<UtcTime>(&time)) formatUtc(*utc);
        if (length) table.getSeconds(row, *length);
    }
}

void fuzzAnnotations(std::string_view bytes) {
    const auto annotations = formats::parseAnnotations("input", bytes);
    if (!annotations) {
        for (const formats::Annotation& annotation : formats::parseAnnotationTable("input", bytes))
            require(!annotation.label.empty() && !(annotation.end < annotation.begin));
        return;
    }
    const auto hasPositiveLength = [](const formats::Annotation& annotation) {
        return annotation.end > annotation.begin;
    };
    require(!annotations->empty() && hasPositiveLength(annotations->front()));
    require(std::ranges::is_partitioned(*annotations, hasPositiveLength));
    for (const formats::Annotation& annotation : *annotations) {
        require(!annotation.label.empty() && annotation.channel >= 0);
        require(!annotation.band || annotation.band->second > annotation.band->first);
    }
}

template <formats::CatalogUse Use>
void fuzzCatalog(std::string_view bytes) {
    if (formats::isArchive(bytes)) return;  // The default expansion limit exceeds the fuzzer's memory limit.
    std::vector<std::string> warnings;
    const Catalog catalog = formats::parseCatalog("input", bytes, Use, warnings);
    std::set<std::string> ids;
    for (const Event& event : catalog.events) {
        require(ids.insert(event.id).second && (!event.id.empty() || Use == formats::CatalogUse::Listing));
        require(!event.hypocenter || isPlausiblePosition(*event.hypocenter));
        if (event.origin) formatUtc(*event.origin);
    }
    for (const Pick& pick : catalog.picks) require(ids.contains(pick.event) && pick.weight > 0);
}

void fuzzStations(std::string_view bytes) {
    if (formats::isArchive(bytes)) return;
    formats::identifyMetadataBytes(bytes);
    for (const Station& station : formats::parseStations("input", bytes))
        require(!station.code.empty() && isPlausiblePosition(station.position));
}

void fuzzArchive(std::string_view bytes) {
    if (!formats::isArchive(bytes)) return;
    const auto members = formats::unpackArchive("input", bytes, {.minBytes = 1 << 20});
    if (!formats::isTribe(members)) return checkTraces(formats::readArchivedRecordings(members, {}).traces);
    for (const formats::TribeTemplate& entry : formats::parseTribe(members).templates) {
        checkTraces(entry.channels);
        require(entry.picks.size() == entry.channels.size());
    }
}

void runAllowingError(void (*target)(std::string_view), std::string_view bytes) {
    try {
        target(bytes);
    } catch (const Error& error) {
        require(*error.what() != '\0');
    }
}

void fuzzTable(std::string_view bytes) {
    for (const auto target : {fuzzWindows, fuzzAnnotations, fuzzCatalog<formats::CatalogUse::Events>,
                              fuzzCatalog<formats::CatalogUse::Picks>})
        runAllowingError(target, bytes);
}

void fuzzMetadata(std::string_view bytes) {
    for (const auto target : {fuzzCatalog<formats::CatalogUse::Listing>, fuzzStations}) runAllowingError(target, bytes);
}

const std::map<QString, void (*)(std::string_view)> kFuzzTargets{
    {"audio", fuzzAudio},
    {"media", fuzzMedia},
    {"miniseed", fuzzMiniSeed},
    {"binary",
     [](std::string_view bytes) {
         fuzzReaders(bytes, {{formats::isNpy, formats::readNpy},
                             {formats::isBinarySac, formats::readBinarySac},
                             {formats::isPasscalSegy, formats::readPasscalSegy},
                             {formats::isSegy, formats::readSegy},
                             {formats::isSeismicUnix, formats::readSeismicUnix}});
         formats::rejectUnsupportedBinary(bytes);
     }},
    {"text",
     [](std::string_view bytes) {
         fuzzReaders(bytes, {{formats::isTimeseriesText, formats::readTimeseriesText},
                             {formats::isAlphanumericSac, formats::readAlphanumericSac},
                             {formats::isText, formats::readDelimitedText}});
     }},
    {"tdms", [](std::string_view bytes) { fuzzReaders(bytes, {{formats::isTdms, formats::readTdms}}); }},
    {"hdf5", [](std::string_view bytes) { fuzzReaders(bytes, {{formats::isHdf5, formats::readHdf5}}); }},
    {"table", fuzzTable},
    {"catalog", fuzzMetadata},
    {"archive", fuzzArchive},
};

}  // namespace
}  // namespace laglens

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const auto target = laglens::kFuzzTargets.at(qEnvironmentVariable("LAGLENS_FUZZ_TARGET"));
    laglens::runAllowingError(target, {reinterpret_cast<const char*>(data), size});
    return 0;
}

/// libsndfile 1.2 leaks this allocation when it rejects a Vorbis header.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:vorbis_info_init"; }
