#include <tbb/info.h>
#include <tbb/parallel_for.h>

#include <cmath>

#include "app/cli/cli_options.h"
#include "app/formats/sidecar.h"
#include "app/formats/text/csv_writer.h"
#include "app/project/inputs/file_set.h"
#include "app/project/inputs/survey_metadata.h"
#include "compute/data/recorder_metadata.h"

namespace laglens::cli {
namespace {

struct FileDescription {
    std::string rows;
    std::vector<std::string> messages;
    bool failed = false;
};

double sumIgnoringNan(const Samples& samples) {
    return samples.visit([](auto values) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (std::size_t i = 0; i < values.size(); ++i) sum += std::isnan(values[i]) ? 0.0 : values[i];
        return sum;
    });
}

void writeSegments(formats::CsvWriter& csv, const formats::Recording& recording) {
    const std::string file = recording.path.toStdString();
    for (const Trace& trace : recording.traces) {
        const auto writeLeadingCells = [&](std::optional<UtcTime> start, Index size) -> formats::CsvWriter& {
            return csv.text(file)
                .text(trace.name)
                .text(start ? formatTimeSpec(*start) : "")
                .number(trace.rate.value_or(NAN))
                .integer(size);
        };
        if (trace.segments.empty()) writeLeadingCells(trace.start, 0).blank().blank().integer(0).endRow();
        for (const Segment& segment : trace.segments) {
            const Samples samples = loadSamples(segment.samples);
            writeLeadingCells(getRecordedTimeAt(trace, segment.position), samples.size())
                .number(samples[0])
                .number(samples[samples.size() - 1])
                .number(sumIgnoringNan(samples))
                .endRow();
        }
    }
    for (const formats::LogRecord& log : recording.logs) {
        csv.text(file)
            .text(log.name)
            .text(formatTimeSpec(log.start))
            .number(log.rate)
            .integer(std::ssize(log.text))
            .blank()
            .blank()
            .blank()
            .endRow();
    }
}

/// Returns a notice of the positions of a DAS file's channels, if it states them.
std::optional<std::string> describeFibreGeometry(const formats::Recording& recording) {
    const std::vector<Trace>& traces = recording.traces;
    if (traces.size() < 2 || !traces[0].distance || !traces[1].distance || !traces.back().distance) return {};
    return concatText(recording.path.toStdString(), ": ", formatCount(std::ssize(traces), "channel"), " from ",
                      *traces[0].distance, " m to ", *traces.back().distance, " m along the fibre, with a spacing of ",
                      formatRounded(*traces[1].distance - *traces[0].distance, 10), " m");
}

/// With `hasAudio`, a directory may hold tables about its recordings.
FileDescription describeFile(const project::ListedFile& file, const formats::ReadOptions& options,
                             std::optional<double> utcOffset, bool hasAudio) {
    FileDescription description;
    try {
        formats::Recording recording = formats::readRecording(file.path, options);
        for (Trace& trace : recording.traces) project::applyUtcOffset(trace, utcOffset.value_or(0));
        description.messages = recording.warnings;
        if (const auto geometry = describeFibreGeometry(recording)) description.messages.push_back(*geometry);
        formats::CsvWriter csv(description.rows);
        writeSegments(csv, recording);
        csv.flush();
    } catch (const Error& error) {
        description.failed = !file.isFromDirectory || (dynamic_cast<const formats::UnknownFormat*>(&error) == nullptr &&
                                                       (!hasAudio || !formats::isAudioSidecar(file.path, {})));
        description.messages.push_back((description.failed ? "" : "Skipped ") + std::string(error.what()));
    }
    return description;
}

}  // namespace

bool runInfoCommand(const CliOptions& cliOptions) {
    const project::Document& document = cliOptions.document;
    formats::ReadOptions options = project::makeReadOptions(document.parameters);
    options.skipTimeCorrection = true;
    const std::vector<project::ListedFile> files =
        project::listFiles(document.inputs, project::getRecursion(document.parameters));
    const std::optional<double> utcOffset = document.parameters.number("utc-offset");
    const bool hasAudio = std::ranges::any_of(files, project::hasRecordingExtension, &project::ListedFile::path);
    formats::OutputFile file = project::openOutput(document, cliOptions.outputPath);
    file.write("file,trace,start_utc,rate_hz,samples,first,last,sum\n");
    bool allRead = true;
    const Index batchSize = 16 * tbb::info::default_concurrency();
    for (Index first = 0; first < std::ssize(files); first += batchSize) {
        std::vector<FileDescription> descriptions(std::min<Index>(batchSize, std::ssize(files) - first));
        tbb::parallel_for(Index{0}, std::ssize(descriptions), [&](Index index) {
            descriptions[index] = describeFile(files[first + index], options, utcOffset, hasAudio);
        });
        for (const FileDescription& description : descriptions) {
            for (const std::string& message : description.messages) printDiagnostic(message);
            file.write(description.rows);
            allRead = allRead && !description.failed;
        }
    }
    file.commit();
    return allRead;
}

}  // namespace laglens::cli
