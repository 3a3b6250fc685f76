#pragma once

#include <span>

#include "app/formats/catalog/catalog_reader.h"
#include "app/formats/common/archive_reader.h"
#include "compute/data/trace.h"

// EQcorrscan's Tribe: a tar archive or a directory with template_parameters.csv, a miniSEED file for each template, and
// a catalogue.
namespace laglens::formats {

/// The Butterworth filter that a template's waveforms have passed through.
struct TribeFilter {
    std::optional<double> lowHz, highHz;
    int order = 4;

    bool operator==(const TribeFilter&) const = default;
};

struct TribeTemplate {
    std::string name;
    TribeFilter filter;
    std::vector<Trace> channels;     ///< Each has one segment, a rate and a start time.
    std::vector<ChannelPick> picks;  ///< For each channel.
    std::optional<Event> event;
};

struct Tribe {
    std::vector<TribeTemplate> templates;  ///< Not empty.
    std::vector<std::string> warnings;
};

bool isTribe(std::span<const ArchiveMember> members);
bool isTribeDirectory(const QString& path);

/// False for a file that is unreadable.
bool isTribeArchive(const QString& path);

/// Reads an archive or a directory. Throws Error with the path and the cause.
Tribe readTribe(const QString& path);

/// Both throw Error without the Tribe's path. Events have the names of their templates as ids.
Tribe parseTribe(std::span<const ArchiveMember> members);
Catalog parseTribeCatalog(std::span<const ArchiveMember> members, CatalogUse use);

}  // namespace laglens::formats
