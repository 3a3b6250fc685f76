#pragma once

#include <span>
#include <string>
#include <vector>

#include "app/formats/catalog/relocator_fields.h"
#include "app/formats/common/output_file.h"

namespace laglens::formats {

/// Streams differential times as dt.cc: `# ID1 ID2 0.0`, then a line `STA DT WEIGHT PHASE` for the best measurement
/// of each station and phase.
class DtCcWriter {
public:
    using Program = Relocator;
    enum class Weight { Score, ScoreSquared };

    /// What a measurement was made on.
    struct Observation {
        std::string channel;  ///< A seismic id, or a station's name.
        std::string phase;    ///< Written as P or S. Measurements of other phases are left out.
    };

    /// Throws Error for whatever the program could not read, so make the writer before the measurements: an id that is
    /// not a whole number of up to nine digits, a station name of over seven characters (five for GrowClust), two
    /// networks' stations of one name, an empty phase, or no direct P or S phase at all. A pair of events with
    /// fewer than `minLinkCount` lines, which is at least 1, is left out.
    DtCcWriter(std::span<const std::string> eventIds, std::span<const Observation> observations, Program program,
               Weight weight, Index minLinkCount = 1);

    /// The indices are into the constructor's lists, and `seconds` is the first's travel time minus the second's.
    /// Add the measurements of a pair of events one after another.
    void add(OutputFile& file, Index first, Index second, Index observation, double seconds, double score);

    /// Call before the file's commit().
    void flush(OutputFile& file);

private:
    struct Measurement {
        Index observation = 0;
        double seconds = 0;
        double score = 0;
    };

    /// Formats the measurements of `m_pair` into `m_text`.
    void finishPair();

    std::vector<std::string> m_ids;
    std::vector<std::string> m_stations;
    std::string m_phases;  ///< For each observation: 'P', 'S', or 0 if it is left out.

    /// For each observation, the first one with the same station and phase.
    std::vector<Index> m_firstEquivalents;
    std::vector<Measurement> m_measurements;  ///< Of `m_pair`: the best of each station and phase.
    Weight m_weight;
    Index m_minLinkCount;
    std::pair<Index, Index> m_pair{-1, -1};
    std::string m_text;
};

}  // namespace laglens::formats
