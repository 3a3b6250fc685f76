#include "app/formats/das/das_layout.h"

#include <cctype>
#include <cmath>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/common/time_axis.h"
#include "app/formats/readers.h"
#include "compute/core/utc.h"
#include "compute/parameters/parameters.h"

namespace laglens::formats {
namespace {

std::string normalizePropertyName(std::string_view name) {
    std::string key(name);
    std::erase_if(key, [](unsigned char character) { return std::isalnum(character) == 0; });
    return foldAsciiCase(key);
}

}  // namespace

DasProperties::DasProperties(const Hdf5File& file, std::initializer_list<std::string> paths) {
    for (const std::string& path : paths) {
        for (const auto& [name, values] : file.readAttributes(path)) add(name, values);
    }
}

void DasProperties::add(std::string_view name, const MetadataValues& values) {
    m_values.try_emplace(normalizePropertyName(name), values);
}

MetadataValues DasProperties::getValues(std::string_view name) const {
    const auto entry = m_values.find(normalizePropertyName(name));
    return entry == m_values.end() ? MetadataValues() : entry->second;
}

std::optional<double> DasProperties::getNumber(Names names) const {
    for (const std::string_view name : names) {
        const MetadataValues values = getValues(name);
        if (!values.numbers.empty() && std::isfinite(values.numbers.front())) return values.numbers.front();
        if (const auto number = parseFiniteNumber(getText({name}))) return number;
    }
    return {};
}

std::string DasProperties::getText(Names names) const {
    std::string joined;
    for (const std::string_view name : names) {
        for (const std::string& text : getValues(name).texts) joined += (joined.empty() ? "" : ",") + toPrintable(text);
        if (!joined.empty()) break;
    }
    return foldAsciiCase(joined);
}

std::optional<UtcTime> DasProperties::getTime(Names names) const {
    for (const std::string_view name : names) {
        for (const std::string& text : getValues(name).texts) {
            const auto time = parseUtc(toPrintable(text.substr(0, text.find("(UTC)"))), DateOrder::DayFirst);
            if (time && *time >= UtcTime()) return time;
        }
    }
    return {};
}

DasLayout describeSilixaArray(const DasProperties& properties) {
    // A decimated file has its output rate beside the interrogator's.
    const auto rate = properties.getNumber({"Samplerate", "OutputDataRate", "SamplingFrequency[Hz]"});
    if (!rate) return {};
    DasLayout layout{
        .vendor = kSilixaVendor,
        .rate = validateRate(*rate),
        .start =
            properties.getTime({"GPSTimeStamp", "CPUTimeStamp", "PartStartTime", "ISO8601 Timestamp", "StartTime"}),
        .origin = properties.getNumber({"Start Distance (m)", "StartDistance", "StartPosition[m]"}).value_or(0)};
    if (const auto microseconds = properties.getNumber({"StartTime"}))
        layout.start = convertEpochSeconds(*microseconds / 1e6);
    if (const auto resolution = properties.getNumber({"SpatialResolution[m]", "SpatialResolution"}))
        layout.spacing = *resolution * properties.getNumber({"Fibre Length Multiplier"}).value_or(1);
    return layout;
}

std::optional<UtcTime> convertEpochSeconds(double seconds) {
    constexpr double kMaxSeconds = 9e9;
    if (!(std::abs(seconds) < kMaxSeconds)) return {};
    return UtcTime(std::chrono::microseconds(std::llround(seconds * 1e6)));
}

std::optional<double> convertIntervalToRate(double interval) {
    if (!validateRate(1 / interval)) return {};
    return findSimplestRate(interval, static_cast<float>(interval) == interval ? 1e-7 : 1e-12);
}

Recording makeDasRecording(const ByteSource& source, const DasLayout& layout, const SampleLocation& location,
                           Index sampleCount, const ReadOptions& options) {
    if (sampleCount <= 0 || location.channelCount <= 0) throw Error("the array is empty");
    Recording recording{.rowsPerMatrix = location.channelCount};
    addTiledTraces(recording, source, location, sampleCount, options.forIndex);
    const bool hasChannelNumbers = layout.channelNumbers.size() == recording.traces.size();
    for (Index channel = 0; Trace& trace : recording.traces) {
        trace.rate = layout.rate;
        trace.start = layout.rate ? layout.start : std::nullopt;
        const double number = hasChannelNumbers ? layout.channelNumbers[channel] : channel;
        const double distance = layout.origin + number * layout.spacing.value_or(NAN);
        if (std::isfinite(distance) && layout.spacing != 0) trace.distance = distance;
        ++channel;
    }
    if (layout.vendor.empty()) return recording;
    recording.acquisition =
        concatText(layout.vendor, " ", location.channelCount, " ", formatRounded(layout.rate.value_or(0), 9), " ",
                   recording.traces.front().distance.value_or(0), " ", recording.traces.back().distance.value_or(0));
    return recording;
}

}  // namespace laglens::formats
