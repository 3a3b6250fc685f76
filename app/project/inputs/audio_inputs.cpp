#include "app/project/inputs/audio_inputs.h"

#include <algorithm>
#include <map>

#include "app/project/inputs/label_windows.h"
#include "compute/core/error.h"

namespace laglens::project {
namespace {

std::vector<Window> readValidWindows(const ListedFile& file) {
    try {
        return WindowFileReader().readFile(file.path, {});
    } catch (const Error&) {
        return {};
    }
}

}  // namespace

bool areInputsAudio(const Result& result) {
    return result.inputs && !result.inputs->sources.empty() &&
           std::ranges::all_of(result.inputs->sources, &LoadedTraces::Source::isAudio);
}

void setParametersForNewLabels(Document& document, const Document& previous) {
    if (document.analysis != Analysis::Scan) return;
    QStringList newPaths = document.kernels.windowFiles;
    newPaths.removeIf([&](const QString& path) { return previous.kernels.windowFiles.contains(path); });
    std::map<std::string, std::string> firstNameByClass;
    for (const ListedFile& file : listFiles(newPaths)) {
        for (const Window& window : readValidWindows(file)) {
            if (!window.band) continue;
            document.parameters.setText("features", "spectrogram");
            if (window.className.empty()) continue;
            if (firstNameByClass.try_emplace(window.className, window.name).first->second != window.name)
                document.parameters.set("best-per-class", true);
        }
    }
}

}  // namespace laglens::project
