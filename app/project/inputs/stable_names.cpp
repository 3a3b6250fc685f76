#include "app/project/inputs/stable_names.h"

#include <QFileInfo>
#include <QRegularExpression>

#include <unordered_map>

namespace laglens::project {
namespace {

bool hasSeismicId(const LoadedTraces& loaded, Index trace) { return !loaded.ids.empty() && !loaded.ids[trace].empty(); }

const QString& getSourcePath(const LoadedTraces& loaded, Index trace) {
    return loaded.sources[loaded.sourceIndices[trace]].path;
}

bool isSameFile(const QString& first, const QString& second) {
    return first == second ||
           (first.section('/', -1) == second.section('/', -1) && QFileInfo(first) == QFileInfo(second));
}

/// A trace name such as `day1/take.wav:0`, split into `day1/take.wav` and `0`. Either part may be empty.
struct TraceNameParts {
    QString file;
    QString channel;
};

TraceNameParts splitTraceName(const std::string& traceName, const QString& path) {
    static const QRegularExpression kMixNumber(R"(^ \(\d+\)$)");
    const QString name = QString::fromStdString(traceName);
    const QFileInfo file(path);
    const qsizetype directoryLength = name.indexOf('/' + file.fileName()) + 1;
    for (const QString& prefix : {name.left(directoryLength) + file.fileName(), file.completeBaseName()}) {
        if (!name.startsWith(prefix)) continue;
        const QString suffix = name.mid(prefix.size());
        if (suffix.isEmpty() || kMixNumber.match(suffix).hasMatch()) return {prefix, {}};
        if (suffix.startsWith(':')) return {prefix, suffix.mid(1)};
    }
    return {{}, name};
}

/// Whether the trace would be named `name` with some other set of files open.
bool isAlternativeName(const std::string& name, const LoadedTraces& loaded, Index trace) {
    const QString& path = getSourcePath(loaded, trace);
    const TraceNameParts parts = splitTraceName(name, path);
    if (parts.channel != splitTraceName((*loaded.traces)[trace].name, path).channel) return false;
    if (parts.file.isEmpty()) return !parseFiniteNumber(name);
    if (parts.file.contains('/')) return ('/' + QFileInfo(path).absoluteFilePath()).endsWith('/' + parts.file);
    return !parts.channel.isEmpty() || parts.file == QString::fromStdString(name);
}

/// Traces without seismic ids, by their files' stems and names and by their channels' names.
using TraceIndex = std::map<QString, std::vector<Index>>;

TraceIndex indexTraceNameParts(const LoadedTraces& loaded) {
    TraceIndex index;
    for (Index trace = 0; trace < std::ssize(*loaded.traces); ++trace) {
        if (hasSeismicId(loaded, trace)) continue;
        const QFileInfo file(getSourcePath(loaded, trace));
        const QString channel = splitTraceName((*loaded.traces)[trace].name, file.filePath()).channel;
        for (const QString& key : {file.completeBaseName(), file.fileName(), channel}) index[key].push_back(trace);
    }
    return index;
}

/// The traces for which isAlternativeName holds, in order.
std::set<Index> findAlternativeTraces(const std::string& name, const LoadedTraces& loaded, const TraceIndex& index) {
    std::set<Index> traces;
    const QString text = QString::fromStdString(name);
    for (int lastSection = 0; lastSection <= text.count(':'); ++lastSection) {
        const auto entry = index.find(text.section(':', 0, lastSection).section('/', -1));
        if (entry == index.end()) continue;
        for (const Index trace : entry->second) {
            if (isAlternativeName(name, loaded, trace)) traces.insert(trace);
        }
    }
    return traces;
}

/// The shortest name with the file's directories that is not in `takenNames`.
std::string makeQualifiedName(const LoadedTraces& loaded, Index trace, const std::set<std::string>& takenNames) {
    const QString path = QFileInfo(getSourcePath(loaded, trace)).absoluteFilePath();
    const QString channel = splitTraceName((*loaded.traces)[trace].name, path).channel;
    for (int depth = 2;; ++depth) {
        std::string name = (path.section('/', -depth) + (channel.isEmpty() ? "" : ":") + channel).toStdString();
        if (!takenNames.contains(name) || depth > path.count('/')) return name;
    }
}

std::map<Index, std::string> findRenames(const LoadedTraces& loaded, const std::map<std::string, QString>& traceFiles,
                                         const std::set<std::string>& references, Warnings& warnings) {
    const Traces& traces = *loaded.traces;
    std::map<Index, std::string> names;  // Of the traces that are referred to.
    std::unordered_map<std::string_view, Index> indexByName;
    for (Index trace = 0; trace < std::ssize(traces); ++trace) indexByName[traces[trace].name] = trace;

    std::vector<Index> displacedTraces;
    for (const auto& [name, path] : traceFiles) {
        const auto namedTrace = indexByName.find(name);
        if (namedTrace != indexByName.end()) {
            if (isSameFile(getSourcePath(loaded, namedTrace->second), path)) {
                names.try_emplace(namedTrace->second, name);
                continue;
            }
            displacedTraces.push_back(namedTrace->second);
        }
        const QString channel = splitTraceName(name, path).channel;
        for (Index trace = 0; trace < std::ssize(traces); ++trace) {
            if (!isSameFile(getSourcePath(loaded, trace), path)) continue;
            if (splitTraceName(traces[trace].name, path).channel == channel) names.try_emplace(trace, name);
        }
    }
    for (const std::string& name : references) {
        if (const auto namedTrace = indexByName.find(name);
            namedTrace != indexByName.end() && !traceFiles.contains(name))
            names.try_emplace(namedTrace->second, name);
    }
    std::optional<TraceIndex> index;
    for (const std::string& name : references) {
        if (name.empty() || indexByName.contains(name) || traceFiles.contains(name)) continue;
        if (!index) index = indexTraceNameParts(loaded);
        const std::set<Index> candidates = findAlternativeTraces(name, loaded, *index);
        if (candidates.empty() || !names.try_emplace(*candidates.begin(), name).second || candidates.size() < 2)
            continue;
        warnings.push_back(concatText("The name ", name, " fits ", traces[*candidates.begin()].name, " and ",
                                      traces[*std::next(candidates.begin())].name, ". It refers to the first."));
    }
    if (!displacedTraces.empty()) {
        std::set<std::string> takenNames = references;
        for (const auto& [name, path] : traceFiles) takenNames.insert(name);
        for (const Trace& trace : traces) takenNames.insert(trace.name);
        for (const Index trace : displacedTraces) {
            if (!names.contains(trace))
                names[trace] = *takenNames.insert(makeQualifiedName(loaded, trace, takenNames)).first;
        }
    }
    std::erase_if(names, [&](const auto& entry) { return traces[entry.first].name == entry.second; });
    return names;
}

}  // namespace

void pinTraceName(Document& document, const Result& result, Index trace) {
    if (!result.inputs || trace >= std::ssize(result.inputs->sourceIndices) || hasSeismicId(*result.inputs, trace))
        return;
    document.traceFiles.try_emplace((*result.inputs->traces)[trace].name, getSourcePath(*result.inputs, trace));
}

void pinReferencedTraceNames(Document& document, const Result& result) {
    std::set<std::string> references = collectTraceReferences(document, document.kernels.windows);
    for (const KernelEntry& entry : result.kernels->entries) {
        if (!entry.trace) continue;
        for (const KernelChannel& channel : entry.kernel.channels) references.insert(channel.trace);
    }
    for (Index trace = 0; trace < std::ssize(*result.traces); ++trace) {
        if (references.contains((*result.traces)[trace].name)) pinTraceName(document, result, trace);
    }
}

std::set<std::string> collectTraceReferences(const Document& document, const std::vector<Window>& windows) {
    std::set<std::string> names;
    for (const Window& window : windows) {
        if (window.trace.starts_with(kChannelIndexPrefix)) continue;
        names.insert(window.trace);
        // Label files number the channel of a mono file too.
        if (window.trace.ends_with(":0")) names.insert(window.trace.substr(0, window.trace.size() - 2));
    }
    for (const Review& review : document.reviews) names.insert(review.trace);
    if (const auto reference = document.parameters.text("reference")) names.insert(*reference);
    return names;
}

std::set<std::string> collectKernelReferences(const Document& document) {
    std::set<std::string> ids;
    for (const auto& [id, edit] : document.edits) ids.insert(id);
    for (const Exclusion& exclusion : document.exclusions) ids.insert(exclusion.kernel);
    for (const Review& review : document.reviews) ids.insert(review.kernel);
    for (const Window& window : document.kernels.windows) ids.erase(window.name);
    return ids;
}

Shared<LoadedTraces> StableNames::apply(const Shared<LoadedTraces>& loaded,
                                        const std::map<std::string, QString>& traceFiles,
                                        const std::set<std::string>& references, Warnings& warnings) {
    if (traceFiles.empty() && references.empty()) return loaded;
    const std::map<Index, std::string> names = findRenames(*loaded, traceFiles, references, warnings);
    if (names.empty()) return loaded;
    return m_renamed.get({loaded, names}, warnings, [&](Warnings&) {
        Traces traces = *loaded->traces;
        for (const auto& [trace, name] : names) traces[trace].name = name;
        LoadedTraces renamed = *loaded;
        renamed.traces = makeShared(std::move(traces));
        return makeShared(std::move(renamed));
    });
}

}  // namespace laglens::project
