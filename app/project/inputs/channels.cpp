#include <QFileInfo>

#include "app/project/inputs/file_set.h"
#include "compute/pipeline/inputs/channel_selector.h"

namespace laglens::project {
namespace {

/// Returns the traces of each file, in order.
std::vector<Traces> groupTracesByFile(const LoadedTraces& loaded) {
    std::vector<Traces> files(loaded.sources.size());
    for (std::size_t index = 0; index < loaded.traces->size(); ++index) {
        files[loaded.sourceIndices[index]].push_back((*loaded.traces)[index]);
    }
    return files;
}

Traces mixIfEnabled(const ChannelSelector& selector, Traces channels, const QString& path) {
    return selector.mixIfEnabled(std::move(channels), QFileInfo(path).completeBaseName().toStdString(),
                                 path.toStdString());
}

Shared<LoadedTraces> rebuildLoadedTraces(const LoadedTraces& loaded, const std::vector<Traces>& files) {
    LoadedTraces result{.sources = loaded.sources, .unreadable = loaded.unreadable};
    std::unordered_map<std::string_view, std::string_view> idByName;
    for (std::size_t index = 0; index < loaded.ids.size(); ++index)
        idByName[(*loaded.traces)[index].name] = loaded.ids[index];
    Traces traces;
    UniqueNames names;
    for (Index file = 0; file < std::ssize(files); ++file) {
        for (const Trace& trace : files[file]) {
            traces.push_back(trace);
            traces.back().name = names.makeUnique(trace.name);
            result.sourceIndices.push_back(file);
            result.ids.emplace_back(idByName[trace.name]);
        }
    }
    result.traces = makeShared(std::move(traces));
    return makeShared(std::move(result));
}

Shared<LoadedTraces> selectSourceChannels(const Shared<LoadedTraces>& loaded, const Parameters& parameters,
                                          bool areWindowSources) {
    ChannelSelector selector(parameters);
    if (selector.isIdentity()) return loaded;
    std::vector<Traces> files = groupTracesByFile(*loaded);
    for (std::size_t file = 0; file < files.size(); ++file) {
        const LoadedTraces::Source& source = loaded->sources[file];
        if (source.isAudio || (areWindowSources && source.rowsPerMatrix > 0)) {
            if (Traces selected = selector.selectChannels(files[file]); !selected.empty())
                files[file] = std::move(selected);
        }
        if (areWindowSources || (source.isAudio && !parameters.flag("kernels-conditioned")))
            files[file] = selector.removeCommonModeIfEnabled(std::move(files[file]), source.path.toStdString());
        if (source.isAudio) files[file] = mixIfEnabled(selector, std::move(files[file]), source.path);
    }
    return rebuildLoadedTraces(*loaded, files);
}

}  // namespace

Shared<LoadedTraces> selectInputChannels(const Shared<LoadedTraces>& loaded, const Parameters& parameters) {
    ChannelSelector selector(parameters);
    if (loaded->traces->empty() || selector.isIdentity()) return loaded;
    std::vector<Traces> files = groupTracesByFile(*loaded);
    for (std::size_t file = 0; file < files.size(); ++file) {
        const QString& path = loaded->sources[file].path;
        files[file] = mixIfEnabled(
            selector, selector.removeCommonModeIfEnabled(selector.selectChannels(files[file]), path.toStdString()),
            path);
    }
    selector.checkAllPatternsMatched(*loaded->traces);
    selector.checkCommonModeRemoved();
    return rebuildLoadedTraces(*loaded, files);
}

Shared<LoadedTraces> selectKernelChannels(const Shared<LoadedTraces>& loaded, const Parameters& parameters) {
    return selectSourceChannels(loaded, parameters, false);
}

Shared<LoadedTraces> selectWindowSourceChannels(const Shared<LoadedTraces>& loaded, const Parameters& parameters) {
    return selectSourceChannels(loaded, parameters, true);
}

}  // namespace laglens::project
