// Febus A1: INTERROGATOR/SourceN/ZoneN/PRODUCT holds blocks x rows x channels. Consecutive blocks may overlap, and
// SourceN/time has a timestamp for each, with a jitter of some 10 ms.
#include <algorithm>
#include <cmath>

#include "app/formats/das/das_layout.h"
#include "app/formats/readers.h"
#include "compute/core/text_format.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

double getElement(const DasProperties& properties, std::string_view name, std::size_t index) {
    const std::vector<double> numbers = properties.getValues(name).numbers;
    return index < numbers.size() && std::isfinite(numbers[index]) ? numbers[index] : 0;
}

std::optional<double> findFebusRate(const DasProperties& zone) {
    // Files with a version, and the earliest ones, have the digitiser's rate as SamplingRate.
    constexpr double kMinDigitiserRate = 1e8;
    const double samplingRate = zone.getNumber({"SamplingRate"}).value_or(kMinDigitiserRate);
    const bool hasVersion = zone.getNumber({"Version"}) || !zone.getText({"Version"}).empty();
    if (!hasVersion && samplingRate < kMinDigitiserRate) return validateRate(samplingRate);
    const auto millisecondRate = convertIntervalToRate(getElement(zone, "Spacing", 1));
    return millisecondRate.and_then([](double rate) { return validateRate(1000 * rate); });
}

/// Returns the seconds from one block to the next.
std::optional<double> findBlockInterval(const DasProperties& zone, const std::vector<double>& times) {
    if (const auto millihertz = zone.getNumber({"BlockRate"}); millihertz > 0) return 1000 / *millihertz;
    std::vector<double> steps;
    for (std::size_t block = 1; block < times.size(); ++block) {
        if (const double step = times[block] - times[block - 1]; step > 0) steps.push_back(step);
    }
    if (steps.empty()) return {};
    std::ranges::sort(steps);
    const double median = steps[(steps.size() - 1) / 2];
    std::erase_if(steps, [&](double step) { return std::abs(step - median) > median / 4; });
    return std::ranges::fold_left(steps, 0.0, std::plus()) / std::ssize(steps);
}

/// Returns the central rows of a block, which no other block repeats. `rowsPerInterval` follows from the timestamps.
Range findUniqueRows(const DasProperties& zone, Index rowCount, std::optional<double> rowsPerInterval) {
    constexpr double kJitterTolerance = 0.05;
    const double firstRow = getElement(zone, "Extent", 2);
    const double declaredRowCount = getElement(zone, "Extent", 3) - firstRow + 1;
    if (declaredRowCount > 1 && declaredRowCount < rowCount && !zone.getText({"Version"}).empty())
        rowCount = std::llround(declaredRowCount);

    // Extents that start after row 0 mean that the stated overlap has been removed.
    const double overlap = firstRow != 0 ? 0 : zone.getNumber({"Overlap", "BlockOverlap"}).value_or(0) / 100;
    double count = rowCount / (1 + std::max(overlap, 0.0));
    if (rowsPerInterval) {
        const auto agreesWithTimes = [&](double rows) {
            return std::abs(rows / *rowsPerInterval - 1) < kJitterTolerance;
        };
        if (firstRow != 0 && zone.getNumber({"BlockRate"}) > 0) {
            count = *rowsPerInterval;
        } else if (!agreesWithTimes(count)) {
            count = agreesWithTimes(rowCount)         ? rowCount
                    : agreesWithTimes(rowCount / 2.0) ? rowCount / 2.0
                                                      : *rowsPerInterval;
        }
    }
    const Index uniqueCount = std::llround(std::clamp<double>(count, 1, rowCount));
    return Range{0, uniqueCount}.movedBy((rowCount - uniqueCount) / 2);
}

DasLayout describeFebusArray(const Hdf5File& file, const std::string& sourcePath, const std::string& zonePath,
                             const Hdf5Dataset& dataset) {
    constexpr double kMaxBlockStep = 1e6;
    const DasProperties zone(file, {zonePath});
    const std::vector<double> times = file.readValues(sourcePath + "/time").numbers;
    const double spacing = getElement(zone, "Spacing", 0);
    DasLayout layout{.vendor = kFebusVendor,
                     .rate = findFebusRate(zone),
                     .spacing = spacing,
                     .origin = getElement(zone, "Origin", 0) + getElement(zone, "Extent", 0) * spacing};
    if (!layout.rate) throw Error("the Febus zone " + zonePath + " states no valid sample rate");
    const double rate = *layout.rate;
    Range rows;
    if (dataset.shape.size() == 3) {
        const auto interval = findBlockInterval(zone, times);
        rows = findUniqueRows(zone, dataset.shape[1], interval.transform([&](double value) { return value * rate; }));
        Index position = 0;
        for (Index block = 0; block < dataset.shape[0]; ++block) {
            // The jitter is ignored, but a dropped block is a gap.
            const bool hasStep = block > 0 && block < std::ssize(times) && times[block - 1] > 0;
            const double step = hasStep ? (times[block] - times[block - 1]) * rate / rows.size() : 1;
            if (block > 0) position += rows.size() * (step > 1 ? std::llround(std::min(step, kMaxBlockStep)) : 1);
            layout.runs.push_back({rows, position, block});
        }
    }
    if (const auto time = times.empty() ? std::nullopt : convertEpochSeconds(times.front()))
        layout.start = addSeconds(*time, getElement(zone, "Origin", 1) / 1000 + rows.begin / rate);
    return layout;
}

void appendFebusZone(const Hdf5File& file, const std::string& sourcePath, const std::string& zonePath,
                     LayoutCandidates& candidates) {
    for (const std::string& product : file.listMembers(zonePath)) {
        const std::string path = concatText(zonePath, "/", product);
        const std::optional<Hdf5Dataset> dataset = file.findDataset(path);
        const bool isSpectrum =
            foldAsciiCase(product).starts_with("psd") ||
            DasProperties(file, {zonePath}).getValues("DataDomain").numbers == std::vector{4.0, 3.0, 13.0};
        if (!dataset || dataset->shape.size() < 2 || isSpectrum) continue;
        candidates.push_back({path, [&file, sourcePath, zonePath](const Hdf5Dataset& data) {
                                  return describeFebusArray(file, sourcePath, zonePath, data);
                              }});
    }
}

}  // namespace

void appendFebusLayouts(const Hdf5File& file, LayoutCandidates& candidates) {
    for (const std::string& interrogator : file.listMembers("/")) {
        for (const std::string& source : file.listMembers(interrogator)) {
            const std::string sourcePath = concatText(interrogator, "/", source);
            if (!source.starts_with("Source")) continue;
            for (const std::string& zone : file.listMembers(sourcePath)) {
                if (zone.starts_with("Zone"))
                    appendFebusZone(file, sourcePath, concatText(sourcePath, "/", zone), candidates);
            }
        }
    }
}

}  // namespace laglens::formats
