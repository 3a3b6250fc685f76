// Outputs that are traces.
#include <cmath>

#include "app/formats/audio/wav_writer.h"
#include "app/formats/seismic/sac_writer.h"
#include "app/project/export/exports.h"
#include "app/project/export/output_writers.h"
#include "app/project/export/trace_paths.h"
#include "app/project/inputs/file_set.h"
#include "compute/analyses/pairs/stage/pair_parameters.h"
#include "compute/core/utc.h"
#include "compute/dsp/resample.h"

namespace laglens::project {
namespace {

/// Returns a function of lag as a trace. In SAC, b is its first lag after the reference time 1970-01-01.
Trace makeLagTrace(std::string name, Samples values, std::optional<double> rate, Index firstLag, double delay) {
    Trace trace = Trace::of(std::move(name), std::move(values), rate);
    trace.start = addSeconds({}, firstLag / rate.value_or(1) + delay);
    return trace;
}

void writeLagTrace(const Result& result, const Trace& trace, const QString& path) {
    if (formats::getExtension(path) != "sac") return exportTrace(result.document, trace, path);
    formats::OutputFile file = openOutput(result.document, path, OutputContent::Trace);
    formats::writeSac(file, trace, UtcTime());
    file.commit();
}

/// Writes one multichannel WAV file, or one file per channel in other formats.
void writeChannels(const Result& result, const Traces& channels, const RecorderMetadata& metadata,
                   const QString& path) {
    if (formats::getExtension(path) != "wav") {
        TracePathGenerator paths(path, channels.size() > 1);
        for (const Trace& channel : channels) exportTrace(result.document, channel, paths.makePath(channel.name));
        return;
    }
    checkTraceFormat(path, channels.front().rate);
    std::vector<Samples> samples;
    for (const Trace& channel : channels) samples.push_back(channel.samplesIn({0, channel.length()}));
    formats::OutputFile file = openOutput(result.document, path, OutputContent::Trace);
    formats::writeWav(file, samples, *channels.front().rate, metadata);
    file.commit();
}

}  // namespace

void writeResponses(const Result& result, const QString& path, const Job& job) {
    checkResponses(result, path);
    const Items& items = *result.get<PairsOutput>()->items;
    const Parameters parameters = getEffectiveParameters(result);
    const Index source = *result.get<PairsOutput>()->options.reference;
    const auto getWindow = [&](Index item) { return items.samples[item].windowSamples(); };
    TracePathGenerator paths(path, items.names.size() > 2);
    for (Index item = 0; item < std::ssize(items.names); ++item) {
        job.checkpoint(1.0 * item / std::ssize(items.names));
        if (item == source) continue;
        const Index last = getWindow(item).size() - 1;
        const Index leadingSampleCount =
            std::min<double>(std::round(*parameters.number("lead") * items.rate.value_or(1)), last);
        const Range lags{-leadingSampleCount,
                         std::min(result.get<PairsOutput>()->options.maxLag.value_or(last), last) + 1};
        const Samples response =
            deconvolve(getWindow(source), getWindow(item), makeWeighting(parameters, items.rate), lags);
        writeLagTrace(result,
                      makeLagTrace(items.names[item], response, items.rate, lags.begin,
                                   items.starts[item] - items.starts[source]),
                      paths.makePath(items.names[item]));
    }
}

void checkResponses(const Result& prepared, const QString& path) {
    if (getEffectiveParameters(prepared).usesMovingWindows()) throw UsageError("Responses come from the report lags.");
    checkTraces(prepared, path);
}

void checkAligned(const Result& result) {
    if (std::ranges::none_of(result.get<SyncOutput>()->rows,
                             [](const SyncOutput::Row& row) { return row.sync.isSignificant; })) {
        throw Error("No recording has a convincing match, so there is nothing to align.");
    }
}

/// Writes the raw samples with all channels of an audio file, not the preprocessed traces used for alignment.
void writeAligned(const Result& result, const QString& path, const Job& job) {
    const Trace& reference = (*result.traces)[result.get<SyncOutput>()->reference];
    checkAligned(result);
    TracePathGenerator paths(path, result.get<SyncOutput>()->rows.size() > 1);
    for (const auto& [index, sync] : result.get<SyncOutput>()->rows) {
        job.checkpoint(1.0 * index / result.traces->size());
        if (!sync.isSignificant) continue;
        const Trace& rawTrace = (*result.rawTraces)[index];
        const LoadedTraces& files = *result.files;
        const Index file = result.inputs->sourceIndices[index];
        const bool representsEntireFile =
            files.sources[file].isAudio && std::ranges::count(result.inputs->sourceIndices, file) == 1;
        Traces channels;
        for (std::size_t traceIndex = 0; traceIndex < files.sourceIndices.size() && representsEntireFile;
             ++traceIndex) {
            if (files.sourceIndices[traceIndex] == file) channels.push_back((*files.traces)[traceIndex]);
        }
        if (channels.empty()) channels = {rawTrace};
        for (Trace& channel : channels) {
            const Trace recording = reference.rate ? resample(channel, *reference.rate) : channel;
            channel = Trace::of(channel.name, alignRecording(recording, sync, reference.length()), reference.rate);
            channel.start = reference.start;
        }
        RecorderMetadata metadata = reference.recorder ? *reference.recorder : RecorderMetadata();
        metadata.sampleFormat = rawTrace.recorder ? rawTrace.recorder->sampleFormat : SampleFormat::Unspecified;
        writeChannels(result, channels, metadata, paths.makePath(rawTrace.name));
    }
}

void writeReconstruction(const Result& result, const QString& path, const Job& /*job*/) {
    exportTrace(result.document, result.get<Decomposition>()->reconstruction, path);
}

void writeResidual(const Result& result, const QString& path, const Job& /*job*/) {
    exportTrace(result.document, result.get<Decomposition>()->residual, path);
}

void checkTraces(const Result& prepared, const QString& path) {
    for (const Trace& trace : *prepared.traces) checkTraceFormat(path, trace.rate);
}

}  // namespace laglens::project
