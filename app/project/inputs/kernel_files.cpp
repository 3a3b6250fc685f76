#include "app/project/inputs/kernel_files.h"

#include <QFileInfo>

#include <ranges>
#include <set>

#include "app/formats/text/table.h"
#include "compute/pipeline/inputs/channel_selector.h"

namespace laglens::project {
namespace {

/// Channels are named by their seismic ids, if any. Each segment of a seismic trace is a channel, as for a P and an S
/// window.
Traces makeKernelChannels(const LoadedTraces& loaded, std::span<const Index> indices) {
    Traces channels;
    for (const Index index : indices) {
        const Trace& trace = (*loaded.traces)[index];
        if (loaded.ids.empty() || loaded.ids[index].empty() || trace.segments.empty()) {
            channels.push_back(trace);
            continue;
        }
        for (const Segment& segment : trace.segments) {
            channels.push_back(Trace::of(loaded.ids[index], segment.samples, trace.rate));
            channels.back().start = trace.utcAt(segment.position);
        }
    }
    return channels;
}

/// Returns the class of the kernels in each of `files`, or an empty string.
std::vector<std::string> getDirectoryClasses(const std::vector<ListedFile>& files) {
    std::map<QString, std::set<QString>> namesByParent;
    const auto splitDirectory = [](const ListedFile& file) {
        const QFileInfo directory(QFileInfo(file.path).absolutePath());
        return std::pair(directory.path(), directory.fileName());
    };
    for (const ListedFile& file : files) {
        if (!file.isFromDirectory || !file.subdirectory.isEmpty()) continue;
        const auto [parent, name] = splitDirectory(file);
        namesByParent[parent].insert(name);
    }
    std::vector<std::string> classes;
    for (const ListedFile& file : files) {
        classes.push_back(file.subdirectory.toStdString());
        if (!file.isFromDirectory || !file.subdirectory.isEmpty()) continue;
        if (const auto [parent, name] = splitDirectory(file); namesByParent[parent].size() > 1)
            classes.back() = name.toStdString();
    }
    return classes;
}

/// Returns a multi-channel kernel for each matrix among `rows`, which are the traces of `source`.
LoadedKernels makeMatrixKernels(const Traces& rows, const LoadedTraces::Source& source, const std::string& origin,
                                const Parameters& parameters) {
    ChannelSelector selector(parameters);
    LoadedKernels kernels;
    for (const auto matrix : rows | std::views::chunk(source.rowsPerMatrix)) {
        const std::string name =
            std::ssize(rows) > source.rowsPerMatrix ? concatText(source.stem, ":", kernels.size()) : source.stem;
        kernels.push_back(makeKernelFromTraces(selector.makeKernelChannels({matrix.begin(), matrix.end()}, name), name,
                                               origin, parameters.flag("kernels-conditioned")));
    }
    return kernels;
}

}  // namespace

LoadedKernels collectKernels(const KernelFiles& files, const Parameters& parameters) {
    const bool skipPreprocessing = parameters.flag("kernels-conditioned");
    const LoadedTraces& loaded = *files.recordings;
    std::map<QString, std::vector<Index>> traceIndicesByPath;
    for (Index index = 0; index < std::ssize(*loaded.traces); ++index)
        traceIndicesByPath[loaded.sources[loaded.sourceIndices[index]].path].push_back(index);
    LoadedKernels loadedKernels;
    const std::vector<std::string> classes = getDirectoryClasses(files.files);
    for (const auto& [file, className] : std::views::zip(files.files, classes)) {
        const std::size_t firstKernel = loadedKernels.size();
        const std::string origin = QFileInfo(file.path).fileName().toStdString();
        const std::vector<Index> indices = std::exchange(traceIndicesByPath[file.path], {});
        const auto haveOneSource = [&](Index a, Index b) { return loaded.sourceIndices[a] == loaded.sourceIndices[b]; };
        for (const auto sourceTraces : indices | std::views::chunk_by(haveOneSource)) {
            const LoadedTraces::Source& source = loaded.sources[loaded.sourceIndices[sourceTraces.front()]];
            if (source.rowsPerMatrix > 1 && (source.isFibre || parameters.flag("array-kernels"))) {
                loadedKernels.append_range(
                    makeMatrixKernels(makeKernelChannels(loaded, sourceTraces), source, origin, parameters));
                continue;
            }
            if (sourceTraces.size() > 1 && (source.isAudio || source.isSeismic)) {
                loadedKernels.push_back(makeKernelFromTraces(makeKernelChannels(loaded, sourceTraces), source.stem,
                                                             origin, skipPreprocessing));
                continue;
            }
            for (const Index& index : sourceTraces)
                loadedKernels.push_back(makeKernelFromTraces(makeKernelChannels(loaded, {&index, 1}),
                                                             (*loaded.traces)[index].name, origin, skipPreprocessing));
        }
        for (LoadedKernel& kernel : std::span(loadedKernels).subspan(firstKernel)) kernel.entry.className = className;
        if (const auto tribe = files.tribes.find(file.path); tribe != files.tribes.end())
            loadedKernels.append_range(makeTribeKernels(tribe->second, origin));
        const auto saved = files.dictionaries.find(file.path);
        if (saved == files.dictionaries.end()) continue;
        for (const KernelEntry& entry : saved->second.entries) {
            loadedKernels.push_back({entry, saved->second.conditioning, skipPreprocessing});
            loadedKernels.back().entry.origin = origin;
        }
    }
    return loadedKernels;
}

void applyDictionaryPreprocessing(const QString& path, Analysis analysis, Parameters& parameters) {
    const auto isDefault = [&](const char* key) { return parameters.isDefault(key); };
    if (!usesKernels(analysis) || !isDictionaryFile(path) || !QFileInfo(path).isFile() ||
        !std::ranges::all_of(std::array{"band", "highpass", "lowpass", "kernels-conditioned"}, isDefault))
        return;
    SavedDictionary saved;
    try {
        saved = readDictionary(path);
    } catch (const Error&) {
        return;
    }
    const auto lacksRawSamples = [](const KernelEntry& entry) { return entry.raw.front().samples.empty(); };
    if (std::ranges::none_of(saved.entries, lacksRawSamples)) return;
    const PreprocessingOptions& options = saved.conditioning;
    if (options.band) parameters.set("band", *options.band);
    if (options.highpass) parameters.set("highpass", *options.highpass);
    if (options.lowpass) parameters.set("lowpass", *options.lowpass);
    if (options.hasFilter() && isDefault("filter-order"))
        parameters.set("filter-order", static_cast<double>(options.order));
    if (options.envelope && analysis == Analysis::Scan && isDefault("features"))
        parameters.setText("features", "envelope");
}

std::vector<Window> parseWindowTable(const QString& path, std::string_view bytes) {
    const formats::Table table = formats::Table::parse(
        path, bytes,
        {"name", "start", "start_s", "start_utc", "start_time", "length_s", "length", "duration_s", "duration"});
    const int name = table.requireColumn({"name"});
    const std::optional<int> trace = table.findColumn({"trace", "channel"});
    const int start = table.requireTimeColumn({"start", "start_s", "start_utc", "start_time"});
    const int length = table.requireColumn({"length_s", "length", "duration_s", "duration"});
    const std::optional<int> weight = table.findColumn({"weight"});
    const std::optional<int> className = table.findColumn({"class"});
    const std::optional<int> low = table.findColumn({"low_hz"});
    const int high = low ? table.requireColumn({"high_hz"}) : 0;
    const auto hasValue = [&](Index row, std::optional<int> column) {
        return column && !table.getText(row, *column).empty();
    };
    std::vector<Window> windows;
    for (Index row = 0; row < table.rowCount(); ++row) {
        windows.push_back({table.getText(row, name), trace ? table.getText(row, *trace) : "", table.getTime(row, start),
                           table.getSeconds(row, length)});
        if (windows.back().name.empty()) table.throwCellError(row, name, "is no name for a window");
        if (hasValue(row, weight)) windows.back().weight = table.getNumber(row, *weight);
        if (windows.back().weight <= 0) table.throwCellError(row, *weight, "must be above 0");
        if (className) windows.back().className = table.getText(row, *className);
        if (!hasValue(row, low)) continue;
        windows.back().band = {table.getNumber(row, *low), table.getNumber(row, high)};
        if (windows.back().band->low >= windows.back().band->high)
            table.throwCellError(row, high, "must be above low_hz");
    }
    if (windows.empty()) throw Error(path.toStdString() + " lists no windows.");
    return windows;
}

std::string foldTraceName(const std::string& name) { return QString::fromStdString(name).toCaseFolded().toStdString(); }

}  // namespace laglens::project
