#include "app/project/document/document.h"

#include <QFileInfo>

namespace laglens::project {

bool cutsKernels(const Document& document) {
    return usesKernels(document.analysis) && (document.kernels.hasWindows() || document.parameters.text("marker"));
}

bool lacksKernels(const Document& document) {
    return usesKernels(document.analysis) && !cutsKernels(document) && document.kernels.files.empty() &&
           document.kernels.generators.empty() && document.eventFiles.empty();
}

void closeInput(Document& document, const QString& path) {
    KernelSources& kernels = document.kernels;
    if (document.inputs.removeAll(path) > 0 && kernels.hasWindows() && !kernels.cutFrom.contains(path))
        kernels.cutFrom << path;
}

std::array<QStringList*, 9> getPathLists(Document& document) {
    KernelSources& kernels = document.kernels;
    return {&document.inputs,     &document.library,      &kernels.files,
            &kernels.windowFiles, &kernels.cutFrom,       &kernels.pickFiles,
            &document.eventFiles, &document.stationFiles, &document.annotationFiles};
}

QStringList getAllPaths(const Document& document) {
    QStringList paths;
    for (Document copy = document; const QStringList* list : getPathLists(copy)) paths << *list;
    paths.removeDuplicates();
    return paths;
}

QStringList findMissingPaths(const Document& document) {
    QStringList paths = getAllPaths(document);
    paths.removeIf([](const QString& path) { return QFileInfo::exists(path); });
    return paths;
}

void relinkPaths(Document& document, const QString& missing, const QString& replacement) {
    QStringList oldComponents = missing.split('/');
    QStringList newComponents = replacement.split('/');
    std::vector<std::pair<QString, QString>> prefixMappings;
    do {
        oldComponents.removeLast();
        newComponents.removeLast();
        prefixMappings.emplace_back(oldComponents.join('/') + '/', newComponents.join('/') + '/');
    } while (!oldComponents.empty() && !newComponents.empty() && oldComponents.last() == newComponents.last());

    const auto relinkPath = [&](QString& path) {
        if (path == missing || path.startsWith(missing + '/')) path = replacement + path.mid(missing.size());
        for (const auto& [from, to] : prefixMappings) {
            const QString movedPath = to + path.mid(from.size());
            if (path.startsWith(from) && !QFileInfo::exists(path) && QFileInfo::exists(movedPath)) path = movedPath;
        }
    };
    for (QStringList* list : getPathLists(document)) std::ranges::for_each(*list, relinkPath);
    for (auto& [name, path] : document.traceFiles) relinkPath(path);
}

void removePath(Document& document, const QString& path) {
    for (QStringList* list : getPathLists(document)) list->removeAll(path);
}

}  // namespace laglens::project
