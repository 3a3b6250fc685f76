// The HDF5 layouts of PRODML, OptaSense, Silixa and ASN OptoDAS.
#include <algorithm>
#include <cmath>

#include "app/formats/common/time_axis.h"
#include "app/formats/das/das_layout.h"
#include "app/formats/readers.h"
#include "compute/core/text_format.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

bool isMatrixDataset(const Hdf5File& file, const std::string& path) {
    const std::optional<Hdf5Dataset> dataset = file.findDataset(path);
    return dataset && dataset->shape.size() == 2;
}

std::optional<double> readScalar(const Hdf5File& file, const std::string& path) {
    const std::vector<double> numbers = file.readValues(path).numbers;
    return !numbers.empty() && std::isfinite(numbers.front()) ? std::optional(numbers.front()) : std::nullopt;
}

/// PRODML specifies microseconds. Some writers use nanoseconds without saying so.
double getTicksPerSecond(const std::string& unit, double firstTimestamp) {
    if (unit == "ns" || std::abs(firstTimestamp) > 1e17) return 1e9;
    return unit == "s" ? 1 : unit == "ms" ? 1e3 : 1e6;
}

/// Corrects the start and rate of `layout`, and finds its gaps, from one timestamp for each row.
void applyTimestamps(DasLayout& layout, std::vector<double> timestamps, const std::string& unit) {
    constexpr double kMinDateSeconds = 1e8;  // Smaller timestamps count from the start of the acquisition.
    constexpr double kRateTolerance = 1e-3;
    const double first = timestamps.front();
    const double ticksPerSecond = getTicksPerSecond(unit, first);
    const std::optional<UtcTime> start = convertEpochSeconds(first / ticksPerSecond);
    if (start && (!layout.start || first / ticksPerSecond > kMinDateSeconds)) layout.start = start;
    for (double& timestamp : timestamps) timestamp = std::round((timestamp - first) / ticksPerSecond * 1e6) / 1e6;
    const std::optional<TimeAxis> axis = TimeAxis::find(timestamps);
    if (!axis || !validateRate(axis->rate)) return;
    if (!layout.rate || std::abs(axis->rate / *layout.rate - 1) > kRateTolerance) layout.rate = axis->rate;
    for (const TimeAxis::Run& run : axis->runs) layout.runs.push_back({run.rows, run.position});
}

/// The paths of a PRODML array, of its timestamps, and of the groups with the attributes of both.
struct ProdmlPaths {
    std::string data, times, node, acquisition;
};

DasLayout describeProdmlArray(const Hdf5File& file, const ProdmlPaths& paths, const Hdf5Dataset& dataset) {
    constexpr double kMetresPerFoot = 0.3048;
    const DasProperties properties(file, {paths.times, paths.data, paths.node, paths.acquisition});
    std::vector<double> timestamps = file.readValues(paths.times).numbers;
    const auto locusCount = properties.getNumber({"NumberOfLoci"});
    const std::string dimensions = properties.getText({"Dimensions", "DasDimensions"});
    const auto [rowCount, columnCount] = std::pair(dataset.shape[0], dataset.shape[1]);

    DasLayout layout{.vendor = "PRODML",
                     .isTimeMajor = !dimensions.starts_with("locus") && !dimensions.starts_with("distance"),
                     .rate = properties.getNumber({"OutputDataRate", "AcquisitionSampleRate"}).and_then(validateRate),
                     .start = properties.getTime({"PartStartTime", "StartTime", "MeasurementStartTime"}),
                     .spacing = properties.getNumber({"SpatialSamplingInterval"})};
    // Not all writers state the dimensions.
    if (rowCount != columnCount && (std::ssize(timestamps) == rowCount || std::ssize(timestamps) == columnCount)) {
        layout.isTimeMajor = std::ssize(timestamps) == rowCount;
    } else if (dimensions.empty() && locusCount == rowCount && rowCount != columnCount) {
        layout.isTimeMajor = false;
    }
    if (std::ssize(timestamps) == (layout.isTimeMajor ? rowCount : columnCount))
        applyTimestamps(layout, std::move(timestamps), properties.getText({"Uom"}));
    if (layout.spacing && properties.getText({"SpatialSamplingInterval.uom", "SpatialSamplingIntervalUnit"}) == "ft")
        *layout.spacing *= kMetresPerFoot;
    layout.origin = properties.getNumber({"StartLocusIndex"}).value_or(0) * layout.spacing.value_or(0);
    return layout;
}

void appendProdmlLayouts(const Hdf5File& file, LayoutCandidates& candidates) {
    const auto append = [&](const ProdmlPaths& paths) {
        if (!isMatrixDataset(file, paths.data)) return;
        candidates.push_back(
            {paths.data, [&file, paths](const Hdf5Dataset& data) { return describeProdmlArray(file, paths, data); }});
    };
    for (const std::string& name : file.listMembers("Acquisition")) {
        const std::string node = "Acquisition/" + name;
        if (name.starts_with("Raw")) append({node + "/RawData", node + "/RawDataTime", node, "Acquisition"});
    }
    append({"DasRawData/RawData", "DasRawData/DasTimeArray", "DasRawData", "DasMetadata/Interrogator/Acquisition"});
    if (!candidates.empty()) return;

    // Energies in frequency bands.
    for (const std::string& name : file.listMembers("Acquisition/Processed")) {
        const std::string node = "Acquisition/Processed/" + name;
        for (const std::string& band : file.listMembers(node)) {
            if (band.starts_with("FbeData["))
                append({concatText(node, "/", band), node + "/FbeDataTime", node, "Acquisition"});
        }
    }
}

void appendOptaSenseLayout(const Hdf5File& file, LayoutCandidates& candidates) {
    if (!isMatrixDataset(file, "raw_data")) return;
    const DasProperties properties(file, {"/"});
    const auto rate = properties.getNumber({"sampling rate Hz"});
    if (!rate) return;
    const auto describe = [properties, rate](const Hdf5Dataset& dataset) {
        const double firstChannel = properties.getNumber({"channel_start"}).value_or(0);
        const double channelCount = properties.getNumber({"channel_end"}).value_or(NAN) - firstChannel;
        // channel_end may be inclusive or exclusive.
        const auto isChannelAxis = [&](Index extent) { return extent == channelCount || extent == channelCount + 1; };
        const auto spacing = properties.getNumber({"channel spacing m"});
        return DasLayout{.vendor = "OptaSense",
                         .isTimeMajor = !isChannelAxis(dataset.shape[0]) && isChannelAxis(dataset.shape[1]),
                         .rate = validateRate(*rate),
                         .start = properties.getTime({"starttime"}),
                         .spacing = spacing,
                         .origin = firstChannel * spacing.value_or(0)};
    };
    candidates.push_back({"raw_data", describe});
}

/// Inverts Silixa's ChannelMap, which holds the column of each channel number, or -1.
std::vector<double> invertChannelMap(const std::vector<double>& columns, Index columnCount) {
    if (std::ssize(columns) < columnCount) return {};
    std::vector<double> numbers(columnCount, NAN);
    for (double number = 0; const double column : columns) {
        if (column >= 0 && column < columnCount) numbers[static_cast<Index>(column)] = number;
        ++number;
    }
    return numbers;
}

void appendSilixaLayouts(const Hdf5File& file, LayoutCandidates& candidates) {
    for (const char* path : {"Acoustic", "raw_das_data", "Fiber", "DAS"}) {
        if (!isMatrixDataset(file, path)) continue;
        const DasLayout layout = describeSilixaArray(DasProperties(file, {path, "/"}));
        if (layout.vendor.empty()) continue;
        const auto describe = [&file, layout](const Hdf5Dataset& dataset) {
            DasLayout mapped = layout;
            mapped.channelNumbers = invertChannelMap(file.readValues("ChannelMap").numbers, dataset.shape[1]);
            return mapped;
        };
        candidates.push_back({path, describe});
    }
}

DasLayout describeOptoDasArray(const Hdf5File& file) {
    // Version 7 has no table of dimensions.
    const std::vector<std::string> names = file.readValues("header/dimensionNames").texts;
    const bool isTimeMajor = names.size() != 2 || names[1] != "time";
    const std::string timeRange = concatText("header/dimensionRanges/dimension", isTimeMajor ? 0 : 1);
    const std::string distanceRange = concatText("header/dimensionRanges/dimension", isTimeMajor ? 1 : 0);
    const auto readStep = [&](const std::string& range, const char* fallback) {
        return readScalar(file, range + "/unitScale").or_else([&] { return readScalar(file, fallback); });
    };
    const double interval = readStep(timeRange, "header/dt").value_or(0);
    const auto addFirstSampleOffset = [&](UtcTime time) {
        return addSeconds(time, readScalar(file, timeRange + "/min").value_or(0) * interval);
    };
    return {.vendor = "OptoDAS",
            .isTimeMajor = isTimeMajor,
            .rate = convertIntervalToRate(interval),
            .start = readScalar(file, "header/time").and_then(convertEpochSeconds).and_then(addFirstSampleOffset),
            .spacing = readStep(distanceRange, "header/dx"),
            .channelNumbers = file.readValues("header/channels").numbers,
            .scale = static_cast<float>(readScalar(file, "header/dataScale").value_or(1))};
}

}  // namespace

LayoutCandidates findDasLayouts(const Hdf5File& file) {
    LayoutCandidates candidates;
    appendProdmlLayouts(file, candidates);
    appendOptaSenseLayout(file, candidates);
    appendSilixaLayouts(file, candidates);
    if (file.findDataset("header/time") && isMatrixDataset(file, "data"))
        candidates.push_back({"data", [&file](const Hdf5Dataset&) { return describeOptoDasArray(file); }});
    if (candidates.empty()) appendFebusLayouts(file, candidates);
    return candidates;
}

}  // namespace laglens::formats
