#include "app/project/inputs/label_windows.h"

#include <QFileInfo>

#include <cmath>

#include "app/formats/catalog/annotations.h"
#include "app/formats/text/table.h"
#include "app/project/inputs/kernel_files.h"
#include "app/project/inputs/recording_finder.h"

namespace laglens::project {

std::map<QString, std::string> findLabelledRecordings(const std::vector<ListedFile>& windowFiles,
                                                      const std::vector<ListedFile>& cutFrom,
                                                      const std::vector<ListedFile>& inputs) {
    std::map<QString, std::string> names;
    if (windowFiles.empty()) return names;
    QStringList paths;
    for (const std::vector<ListedFile>* recordings : {&cutFrom, &inputs}) {
        for (const ListedFile& file : *recordings) {
            if (!formats::hasAnnotationExtension(file.path)) paths << file.path;
        }
    }
    paths.removeDuplicates();
    if (paths.size() < 2 || cutFrom.size() == 1) return names;
    const RecordingFinder finder(paths);
    for (const ListedFile& file : windowFiles) {
        const std::vector<Index> matches = finder.findByFileName(file.path).recordings;
        if (matches.size() == 1) names[file.path] = finder.getTraceName(matches.front()).toStdString();
    }
    return names;
}

std::vector<Window> WindowFileReader::readFile(const QString& path, const std::string& recording) {
    const std::string bytes = formats::readTableBytes(path);
    std::optional<std::vector<formats::Annotation>> annotations = formats::parseAnnotations(path, bytes);
    if (!annotations && formats::isLabelTable(path, bytes)) annotations = formats::parseAnnotationTable(path, bytes);
    if (!annotations) return parseWindowTable(path, bytes);

    std::vector<Window> windows;
    std::map<std::string, std::string> namesByLabel;
    for (const formats::Annotation& annotation : *annotations) {
        if (std::isnan(annotation.begin) || annotation.verdict == getVerdictName(Verdict::Rejected)) continue;
        const auto [entry, isNew] = namesByLabel.try_emplace(annotation.label, annotation.label);
        std::string& name = entry->second;
        const std::string prefix = annotation.className.empty() ? "selection" : annotation.className;
        while (isNew && !m_usedNames.insert(name).second) name = concatText(prefix, ' ', ++m_lastNumbers[prefix] + 1);
        const std::string stem =
            annotation.path.isEmpty() ? recording : QFileInfo(annotation.path).completeBaseName().toStdString();
        Window& window =
            windows.emplace_back(name, concatText(stem.empty() ? kChannelIndexPrefix : stem + ':', annotation.channel),
                                 annotation.begin, annotation.end - annotation.begin);
        if (annotation.band) window.band = {annotation.band->first, annotation.band->second};
        window.className = annotation.className;
    }
    if (windows.empty()) throw Error(path.toStdString() + " lists no windows.");
    return windows;
}

}  // namespace laglens::project
