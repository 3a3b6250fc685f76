#pragma once

#include <map>

#include "compute/data/catalog.h"

// The names and numbers in the input files of hypoDD and GrowClust.
namespace laglens::formats {

enum class Relocator { HypoDd, GrowClust };

/// Whether `id` is a whole number of up to nine digits.
bool isIntegerEventId(std::string_view id);

/// Returns the ids of `events` if all of them satisfy isIntegerEventId, and else their numbers from 1.
std::vector<std::string> makeIntegerEventIds(std::span<const Event> events);

/// The stations of one file, which names them without their networks.
class StationNames {
public:
    static constexpr std::size_t kMaxLength = 7;

    explicit StationNames(Relocator relocator) : m_relocator(relocator) {}

    /// Returns the station of a seismic id, or any other `channel` whole. Throws Error if the relocator cannot read the
    /// name, or if a station of another network has it.
    std::string addChannel(const std::string& channel);

    const std::map<std::string, std::string>& networkByStation() const { return m_networkByStation; }

private:
    Relocator m_relocator;
    std::map<std::string, std::string> m_networkByStation;
};

/// Appends a space, and `value` right-aligned in `width`.
void appendFixedField(std::string& text, double value, int decimals, Index width);

/// Whether the event has the origin time and the hypocenter that a relocator starts from.
inline bool isRelocatable(const Event& event) { return event.origin && event.hypocenter; }

/// Appends a relocatable event as a line: YEAR MONTH DAY HOUR MINUTE SECOND LAT LON DEPTH MAG EH EZ RMS ID. Unknown
/// values are 0.
void appendPhaseHeader(std::string& text, const Event& event, const std::string& id);

/// Returns the list of the relocatable `events`, under `ids`: hypoDD's event.dat, or GrowClust's `evlist_fmt` 1.
std::string formatEventList(std::span<const Event> events, std::span<const std::string> ids, Relocator relocator);

/// Returns the lines STATION LAT LON ELEVATION_M, which both relocators read.
std::string formatStationList(std::span<const Station> stations);

}  // namespace laglens::formats
