#include "app/project/export/exports.h"

#include <QFileInfo>

#include <cmath>
#include <utility>

#include "app/formats/array/npy_writer.h"
#include "app/formats/audio/wav_writer.h"
#include "app/formats/common/parallel_writer.h"
#include "app/formats/seismic/sac_writer.h"
#include "app/formats/text/csv_writer.h"
#include "app/project/document/dictionary_file.h"
#include "app/project/export/record.h"
#include "app/project/export/stack_outputs.h"
#include "compute/analyses/windowed/windowed.h"
#include "compute/core/error.h"
#include "compute/pipeline/surface.h"

namespace laglens::project {
namespace {

/// Cells that one thread formats at a time.
constexpr Index kCellsPerBlock = Index{1} << 14;

struct CellWriter {
    formats::CsvWriter& csv;

    void operator()(std::monostate /*empty*/) const { csv.blank(); }
    void operator()(Index value) const { csv.integer(value); }
    void operator()(float value) const { csv.number(value); }
    void operator()(double value) const { csv.number(value); }
    void operator()(std::string_view value) const { csv.text(value); }
    void operator()(UtcTime value) const { csv.utc(value); }
};

struct NpySurfaceSink : SurfaceSink {
    explicit NpySurfaceSink(formats::OutputFile& output) : file(output) {}

    void begin(const std::vector<Index>& shape) override { npy.emplace(file, shape); }
    void writeAt(Index index, std::span<const float> scores) override { npy->writeAt(index, scores); }

    formats::OutputFile& file;
    std::optional<formats::NpyWriter> npy;
};

void writeNpySurface(formats::OutputFile& file, const Result& result, const Job& job) {
    NpySurfaceSink surface(file);
    writeSurface(result, surface, job);
    surface.npy->finish();
}

void writeSampleCell(formats::CsvWriter& csv, const Samples& samples, Index index) {
    samples.visit([&](auto values) { csv.number(values[index]); });
}

void writeTraceCsv(formats::OutputFile& file, const Trace& trace) {
    formats::CsvWriter csv(file);
    csv.writeHeader({"time_s", trace.name});
    for (const Segment& segment : trace.segments) {
        const Samples samples = loadSamples(segment.samples);
        for (Index index = 0; index < samples.size(); ++index) {
            csv.number(trace.secondsAt(segment.position + index));
            writeSampleCell(csv, samples, index);
            csv.endRow();
        }
    }
    csv.flush();
}

void writeNpyRows(formats::OutputFile& file, const std::vector<Index>& shape, const std::vector<Samples>& rows) {
    formats::NpyWriter npy(file, shape,
                           std::ranges::any_of(rows, &Samples::isDouble) ? formats::NpyWriter::Type::Float64
                                                                         : formats::NpyWriter::Type::Float32);
    for (const Samples& row : rows) npy.append(row);
    npy.finish();
}

void writeKernelMatrix(formats::OutputFile& file, const Result& result, bool asNpy) {
    std::vector<Samples> rows;
    rows.reserve(result.kernels->dictionary.size());
    for (const Kernel& kernel : result.kernels->dictionary) rows.push_back(kernel.waveform());
    if (asNpy) return writeNpyRows(file, {std::ssize(rows), rows.front().size()}, rows);
    formats::CsvWriter csv(file);
    for (const Samples& row : rows) {
        for (Index index = 0; index < row.size(); ++index) writeSampleCell(csv, row, index);
        csv.endRow();
    }
    csv.flush();
}

Parameters getKernelParameters(const Document& document) {
    return document.parameters.filterUpToStage(Stage::Kernels, document.analysis);
}

bool isFullMatrix(const Document& document) {
    return document.analysis == Analysis::Matrix && !document.parameters.integer("top");
}

}  // namespace

void checkOutput(const Document& document, const QString& path, OutputContent content) {
    // Opening and closing a pipe to test it would send end-of-file to its reader.
    const QFileInfo info(path);
    if (!info.exists() || info.isFile() || info.isDir()) openOutput(document, path, content);
}

QStringList filterWritableExtensions(const QStringList& extensions,
                                     const std::function<void(const QString& path)>& checkFormat) {
    QStringList writableExtensions;
    std::exception_ptr firstError;
    for (const QString& extension : extensions) {
        try {
            checkFormat("output." + extension);
            writableExtensions << extension;
        } catch (const Error&) {
            if (!firstError) firstError = std::current_exception();
        }
    }
    if (writableExtensions.isEmpty() && firstError) std::rethrow_exception(firstError);
    return writableExtensions;
}

bool hasNpyTable(const Document& document) {
    return isFullMatrix(document) ||
           findAnalysis(document.analysis, document.parameters).kind == AnalysisKind::Windowed;
}

void checkTableFormat(const Document& document, const QString& path) {
    if (formats::getExtension(path) == "npy" && !hasNpyTable(document))
        throw UsageError(
            path.toStdString() +
            ": this table is CSV. A whole matrix, windowed stacks, or every score (--surface) can be NPY.");
}

std::optional<Message> getNoSurfaceReason(const Document& document) {
    if (document.analysis == Analysis::Decompose) return "decompose has no surface of scores.";
    if (document.analysis == Analysis::Discover)
        return "discover has too many scores to write. Export its profile ({--profile})."_message;
    if (document.analysis == Analysis::Matrix && !isFullMatrix(document))
        return "with {--top} the whole matrix is not computed."_message;
    if (findAnalysis(document.analysis, document.parameters).hasSurface) return {};
    return "this report has no surface of scores.";
}

void checkSurface(const Result& result) {
    if (const auto reason = getNoSurfaceReason(result.document))
        throw UsageError("The scores cannot be exported: " + *reason);
    if (const Shared<WindowedPairs>& windowed = result.get<WindowedPairs>()) checkWindowedSurfaceSize(*windowed->plan);
}

void writeCsv(formats::OutputFile& file, const ResultTable& table, bool withHeader,
              const std::function<void(double)>& checkpoint) {
    const Index columnCount = std::ssize(table.columns);
    if (withHeader) {
        formats::CsvWriter csv(file);
        for (const std::string& name : table.columns) csv.text(name);
        csv.endRow();
        csv.flush();
    }
    const auto formatRows = [&](Range rows, std::string& text) {
        formats::CsvWriter csv(text);
        for (Index row = rows.begin; row < rows.end; ++row) {
            for (Index column = 0; column < columnCount; ++column) std::visit(CellWriter{csv}, table.cell(row, column));
            csv.endRow();
        }
        csv.flush();
    };
    formats::writeBlocksInParallel(file, table.rowCount,
                                   divideRoundingUp(kCellsPerBlock, std::max<Index>(columnCount, 1)), formatRows,
                                   checkpoint);
}

bool isRegularFilePath(const QString& path) {
    const bool isStream = path.isEmpty() || path == "-" || path.startsWith("/dev/std") || path.startsWith("/dev/fd/") ||
                          path.startsWith("/proc/self/fd/");
    return !isStream && (QFileInfo(path).isFile() || !QFileInfo::exists(path));
}

void saveProjectSidecar(const Document& document, const QString& resultPath,
                        const std::function<void(const std::string&)>& warn) {
    if (!isRegularFilePath(resultPath)) return;
    if (const auto backupPath = saveRecord(document, resultPath))
        warn(("The project that was in " + getRecordPath(resultPath) + " is now " + *backupPath + '.').toStdString());
}

void exportCsv(const Document& document, const ResultTable& table, const QString& path, const Job& job) {
    formats::OutputFile file = openOutput(document, path);
    writeCsv(file, table, true, job.checkpoint);
    file.commit();
}

void exportTable(const Result& result, const QString& path, const Job& job) {
    if (!result.isComplete) throw Error("There is no table to export until the analysis has finished.");
    checkTableFormat(result.document, path);
    if (formats::getExtension(path) != "npy") {
        exportCsv(result.document, makeResultTable(result), path, job);
    } else if (result.get<WindowedPairs>()) {
        StackTableWriter writer(result.document, path);
        writer.append(result);
        writer.commit();
    } else {
        exportSurface(result, path, job);
    }
    saveProjectSidecar(result.document, path, job.warn);
}

void exportSurface(const Result& result, const QString& path, const Job& job) {
    formats::OutputFile file = openOutput(result.document, path);
    writeNpySurface(file, result, job);
    file.commit();
}

void checkTraceFormat(const QString& path, std::optional<double> rate) {
    const QString extension = formats::getExtension(path);
    if (!QStringList{"wav", "sac", "npy", "csv"}.contains(extension))
        throw UsageError(path.toStdString() + " must end in .wav, .sac, .npy or .csv.");
    if (extension == "wav" && (!rate || *rate != std::round(*rate))) {
        throw UsageError(
            path.toStdString() +
            ": audio needs a whole sample rate. Give {--rate} or {--resample}, or write .npy or .csv."_message);
    }
}

void exportTrace(const Document& document, const Trace& trace, const QString& path) {
    checkTraceFormat(path, trace.rate);
    formats::OutputFile file = openOutput(document, path, OutputContent::Trace);
    const QString extension = formats::getExtension(path);
    if (extension == "sac") {
        formats::writeSac(file, trace);
    } else if (extension == "csv") {
        writeTraceCsv(file, trace);
    } else if (extension == "npy") {
        writeNpyRows(file, {trace.length()}, {trace.samplesIn({0, trace.length()})});
    } else {
        formats::writeWav(file, std::array{trace.samplesIn({0, trace.length()})}, *trace.rate);
    }
    file.commit();
}

void checkDictionaryFormat(const Result& result, const QString& path) {
    const Dictionary& dictionary = result.kernels->dictionary;
    if (dictionary.empty()) throw UsageError("There are no kernels to save.");
    if (isDictionaryFile(path)) return;
    const QString extension = formats::getExtension(path);
    if (extension != "csv" && extension != "npy" && !path.isEmpty() && path != "-")
        throw UsageError(path.toStdString() + " must end in .json, .csv or .npy.");
    const auto isPrefiltered = [](const KernelEntry& entry) {
        return entry.enabled && entry.raw.front().samples.empty();
    };
    if (PreprocessingOptions::fromParameters(getKernelParameters(result.document)).hasFilter() ||
        std::ranges::any_of(result.kernels->entries, isPrefiltered)) {
        throw UsageError(
            "Bare rows cannot say that these kernels are filtered, so they would be filtered twice. Save them as "
            ".json.");
    }
    for (const Kernel& kernel : dictionary) {
        if (kernel.channels.size() > 1)
            throw Error(kernel.name + " has several channels, which only a .json dictionary keeps.");
        if (extension == "npy" && kernel.waveform().size() != dictionary.front().waveform().size())
            throw Error("The kernels differ in length, which NPY cannot hold. Save them as .json or .csv.");
    }
}

void exportDictionary(const Result& result, const QString& path) {
    checkDictionaryFormat(result, path);
    formats::OutputFile file = openOutput(result.document, path, OutputContent::Dictionary);
    if (isDictionaryFile(path)) {
        file.write(serializeDictionary(*result.kernels, getKernelParameters(result.document)));
    } else {
        writeKernelMatrix(file, result, formats::getExtension(path) == "npy");
    }
    file.commit();
}

}  // namespace laglens::project
