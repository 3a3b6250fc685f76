#include "app/formats/das/acquisition_join.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "app/formats/common/buffer.h"
#include "app/formats/das/das_layout.h"
#include "compute/core/utc.h"
#include "compute/data/splice.h"

namespace laglens::formats {
namespace {

struct AcquisitionFile {
    Index source = 0;
    UtcTime start;
    double duration = 0;
};

/// Returns the seconds by which a file's timestamp may differ from the end of the previous file although no sample was
/// lost: Febus stamps blocks on arrival, and Silixa may write whole milliseconds.
double getTimestampTolerance(const std::string& acquisition) {
    return acquisition.starts_with(kFebusVendor) ? 0.05 : acquisition.starts_with(kSilixaVendor) ? 0.00099 : 0;
}

/// Distributes `files` over sequences in which none overlaps much of the previous one.
std::vector<std::vector<AcquisitionFile>> splitIntoSequences(std::vector<AcquisitionFile> files, double tolerance) {
    std::ranges::stable_sort(files, {}, &AcquisitionFile::start);
    std::vector<std::vector<AcquisitionFile>> sequences;
    for (AcquisitionFile file : files) {
        const auto getGap = [&](const AcquisitionFile& last) {
            return secondsBetween(last.start, file.start) - last.duration;
        };
        const auto sequence = std::ranges::find_if(sequences, [&](const std::vector<AcquisitionFile>& candidate) {
            return -getGap(candidate.back()) < std::min(candidate.back().duration, file.duration) / 2;
        });
        if (sequence == sequences.end()) {
            sequences.push_back({file});
            continue;
        }
        if (const double gap = getGap(sequence->back()); std::abs(gap) < tolerance)
            file.start = addSeconds(file.start, -gap).value_or(file.start);
        sequence->push_back(file);
    }
    return sequences;
}

Recording spliceFiles(std::span<const AcquisitionFile> files,
                      const std::vector<std::shared_ptr<const Recording>>& recordings,
                      std::vector<std::string>& warnings) {
    Recording joined = *recordings[files.front().source];
    const SourceName getPath = [&](Index source) { return recordings[source]->path.toStdString(); };
    runInParallel(std::ssize(joined.traces), [&](Index channel) {
        Trace& trace = joined.traces[channel];
        std::vector<RawSegment> segments;
        segments.reserve(files.size());
        for (const AcquisitionFile& file : files)
            segments.push_back(
                {&recordings[file.source]->traces[channel], file.source, file.start, trace.rate.value_or(1)});
        // The channels share a clock, so one of them reports for all.
        std::vector<std::string> repeatedWarnings;
        const bool isReporter = channel == std::ssize(joined.traces) / 2;
        Trace spliced =
            spliceSegments(std::move(segments), getPath, isReporter ? warnings : repeatedWarnings).front().trace;
        spliced.distance = trace.distance;
        trace = std::move(spliced);
    });
    return joined;
}

}  // namespace

void joinAcquisitions(std::vector<std::shared_ptr<const Recording>>& recordings, std::vector<std::string>& warnings) {
    std::map<std::string, std::vector<AcquisitionFile>> filesByAcquisition;
    for (Index source = 0; source < std::ssize(recordings); ++source) {
        const Recording& recording = *recordings[source];
        if (recording.acquisition.empty()) continue;
        if (const Trace& trace = recording.traces.front(); trace.start && trace.rate)
            filesByAcquisition[recording.acquisition].push_back({source, *trace.start, trace.length() / *trace.rate});
    }
    const auto emptyRecording = std::make_shared<const Recording>();
    for (const auto& [acquisition, files] : filesByAcquisition) {
        for (const auto& sequence : splitIntoSequences(files, getTimestampTolerance(acquisition))) {
            if (sequence.size() == 1) continue;
            auto joined = std::make_shared<const Recording>(spliceFiles(sequence, recordings, warnings));
            for (const AcquisitionFile& file : sequence) recordings[file.source] = emptyRecording;
            recordings[sequence.front().source] = std::move(joined);
        }
    }
}

}  // namespace laglens::formats
