#pragma once

// What the readers of distributed acoustic sensing (DAS) files share. To add an HDF5 layout, write a function that
// appends its datasets to a LayoutCandidates, and call it in findDasLayouts.

#include <functional>
#include <initializer_list>

#include "app/formats/das/hdf5_file.h"
#include "app/formats/tiled_array.h"

namespace laglens::formats {

/// Named metadata. Names are compared by their letters and digits in any case, since a vendor writes both
/// `SamplingFrequency[Hz]` and `sampling_frequency_Hz`. Each getter returns the first valid value among `names`.
class DasProperties {
public:
    using Names = std::initializer_list<std::string_view>;

    DasProperties() = default;

    /// The attributes of `paths`, of which the first has priority.
    DasProperties(const Hdf5File& file, std::initializer_list<std::string> paths);

    /// Does nothing if `name` has a value.
    void add(std::string_view name, const MetadataValues& values);

    MetadataValues getValues(std::string_view name) const;

    /// Also parses text.
    std::optional<double> getNumber(Names names) const;

    /// Returns the elements joined by commas, in lower case. Empty if there are none.
    std::string getText(Names names) const;

    /// Ignores dates before 1970, which an interrogator without a GPS fix writes.
    std::optional<UtcTime> getTime(Names names) const;

private:
    std::map<std::string, MetadataValues> m_values;
};

/// The meaning of the axes of an array.
struct DasLayout {
    std::string vendor;  ///< Empty for an array without metadata.
    bool isTimeMajor = true;
    std::optional<double> rate;
    std::optional<UtcTime> start;
    std::optional<double> spacing;  ///< Metres per channel number.
    double origin = 0;              ///< Metres to channel number 0.

    /// For each channel. Ignored unless it has the array's channel count; then channels are numbered from 0.
    std::vector<double> channelNumbers;
    std::vector<SampleRun> runs;  ///< In order. If empty, the whole time axis is one run.
    float scale = 1;
};

/// A dataset of a known layout. Its metadata is read only if it is chosen.
struct LayoutCandidate {
    std::string dataset;
    std::function<DasLayout(const Hdf5Dataset&)> describe;
};
using LayoutCandidates = std::vector<LayoutCandidate>;

/// Returns the datasets of known layouts, the preferred one first. `file` must outlive the result.
LayoutCandidates findDasLayouts(const Hdf5File& file);
void appendFebusLayouts(const Hdf5File& file, LayoutCandidates& candidates);

inline constexpr const char* kFebusVendor = "Febus";
inline constexpr const char* kSilixaVendor = "Silixa";

/// Interprets the properties that Silixa writes to TDMS and HDF5. The result has no vendor if they state no rate.
DasLayout describeSilixaArray(const DasProperties& properties);

/// Returns the time `seconds` after 1970, rounded to the microsecond, which is all that float64 resolves.
std::optional<UtcTime> convertEpochSeconds(double seconds);

/// Returns 1 / `interval`, corrected for the rounding of `interval`. Nullopt unless that is a valid rate.
std::optional<double> convertIntervalToRate(double interval);

/// Returns the recording of the array at `location`, with the rate, start and distances of `layout`.
Recording makeDasRecording(const ByteSource& source, const DasLayout& layout, const SampleLocation& location,
                           Index sampleCount, const ReadOptions& options);

}  // namespace laglens::formats
