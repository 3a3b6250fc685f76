#pragma once

// Small catalogues, station lists and archives for tests and fuzz seeds.

#include <span>
#include <string>
#include <utility>
#include <vector>

namespace laglens::test {

using NamedFiles = std::vector<std::pair<std::string, std::string>>;

std::string encodeGzip(const std::string& bytes);
std::string encodeTar(const NamedFiles& files);
std::string encodeZip(const NamedFiles& files);

/// miniSEED of the channel NET.STA.LOC.CHA, which starts `seconds` after kEncodedStart.
std::string encodeSeedChannel(const std::string& id, std::span<const double> counts, double seconds = 0,
                              int rate = 100);

/// A QuakeML document around `events`, which start in line 4.
std::string wrapQuakeMl(const std::string& events);

/// Each describes one ML 1.5 event at 2020-02-29T12:00:08.5, 48.25 N, 11.5 W and 7.5 km, with a P pick on station A
/// 1.5 s later and an S pick on station B 3.25 s later.
extern const char* const kQuakeMlEvent;
extern const char* const kNordicEvent;
extern const char* const kNordic2Event;
extern const char* const kHypoDdEvent;
extern const char* const kCatalogCsvEvent;

/// Stations XX.A, in two epochs, and XX.B.
extern const char* const kStationXml;

/// The files of a Tribe with the template `quake`, for the event of kQuakeMlEvent, filtered from 2 to 15 Hz. Its
/// channels XX.A..HHZ and XX.B..HHN start 0.2 s before their picks.
NamedFiles makeTribeFiles(std::span<const double> first, std::span<const double> second);

}  // namespace laglens::test
