// The command `catalog`, which lists or converts catalogues, or lists stations.
#include <cmath>

#include "app/cli/cli_options.h"
#include "app/formats/catalog/catalog_reader.h"
#include "app/formats/catalog/catalog_writer.h"
#include "app/formats/catalog/station_reader.h"
#include "app/formats/text/csv_writer.h"
#include "app/formats/text/table.h"
#include "app/project/inputs/file_set.h"

namespace laglens::cli {
namespace {

struct CatalogFiles {
    formats::CatalogMerger merger;
    std::vector<Station> stations;
    bool hasCatalog = false;
    std::vector<std::string> warnings;

    void addFile(const project::ListedFile& file) {
        using enum formats::MetadataKind;
        if (file.isFromDirectory && formats::identifyMetadata(file.path) == None)
            return warnings.push_back("Skipped " + file.path.toStdString() + ": it is no catalogue.");
        // The bytes are read once, since the file may be a pipe.
        const std::string bytes = formats::readTableBytes(file.path);
        if (formats::identifyMetadataBytes(bytes) == Stations)
            return stations.append_range(formats::parseStations(file.path, bytes));
        merger.addCatalog(formats::parseCatalog(file.path, bytes, formats::CatalogUse::Listing, warnings), file.path,
                          warnings);
        hasCatalog = true;
    }
};

void writeStationTable(formats::OutputFile& file, std::span<const Station> stations) {
    formats::CsvWriter csv(file);
    csv.writeHeader({"network", "station", "latitude", "longitude", "elevation_m", "start", "end"});
    for (const auto& [network, code, position, start, end] : stations) {
        csv.text(network).text(code).number(position.latitude).number(position.longitude);
        csv.number(static_cast<float>(0 - 1000 * position.depthKm.value_or(NAN))).utc(start).utc(end).endRow();
    }
    csv.flush();
}

/// Only CSV can store a pick without an event.
void removeUnassociatedPicks(Catalog& catalog, std::vector<std::string>& warnings) {
    std::erase_if(catalog.events, [](const Event& event) { return event.id.empty(); });
    if (const auto count = std::erase_if(catalog.picks, [](const Pick& pick) { return pick.event.empty(); }))
        warnings.push_back("Left out " + formatCount(static_cast<Index>(count), "pick") + " without an event.");
}

}  // namespace

bool runCatalogCommand(const CliOptions& cliOptions) {
    const formats::CatalogFormat format = formats::getCatalogFormat(cliOptions.outputPath);
    CatalogFiles files;
    for (const project::ListedFile& file : project::listFiles(cliOptions.document.inputs)) files.addFile(file);
    if (!files.hasCatalog && files.stations.empty()) throw Error("No file is a catalogue or a list of stations.");
    if (!files.hasCatalog && format != formats::CatalogFormat::Csv)
        throw UsageError("Stations are written as .csv only.");
    formats::OutputFile output = project::openOutput(cliOptions.document, cliOptions.outputPath);
    if (files.hasCatalog) {
        if (!files.stations.empty()) files.warnings.emplace_back("Left out the stations. List their files separately.");
        Catalog catalog = files.merger.takeCatalog();
        if (format != formats::CatalogFormat::Csv) removeUnassociatedPicks(catalog, files.warnings);
        files.warnings.append_range(formats::writeCatalog(output, catalog, format));
    } else {
        writeStationTable(output, files.stations);
    }
    for (const std::string& warning : files.warnings) printDiagnostic(warning);
    output.commit();
    return true;
}

}  // namespace laglens::cli
