#include "app/project/inputs/recording_finder.h"

#include <QDir>
#include <QFileInfo>
#include <QRegularExpression>

#include <algorithm>

namespace laglens::project {
namespace {

/// File names from macOS are decomposed, and the text of tables usually is not.
QString foldPathText(const QString& text) { return text.normalized(QString::NormalizationForm_C).toCaseFolded(); }

QString getFoldedStem(const QString& path) { return foldPathText(QFileInfo(path).completeBaseName()); }

QStringList listFoldedDirectories(const QString& path) {
    return foldPathText(QDir::cleanPath(path)).section('/', 0, -2).split('/', Qt::SkipEmptyParts);
}

/// Returns how many last directories are the same, and how many of `recording` are anywhere in `other`.
std::pair<int, int> compareDirectories(const QStringList& recording, const QStringList& other) {
    return {
        std::mismatch(recording.rbegin(), recording.rend(), other.rbegin(), other.rend()).first - recording.rbegin(),
        std::ranges::count_if(recording, [&](const QString& directory) { return other.contains(directory); })};
}

}  // namespace

RecordingFinder::RecordingFinder(QStringList recordingPaths) : m_paths(std::move(recordingPaths)) {
    for (Index index = 0; QString& path : m_paths) {
        path = QFileInfo(path).absoluteFilePath();
        m_indicesByStem[getFoldedStem(path)].push_back(index++);
    }
}

RecordingFinder::Match RecordingFinder::selectClosest(const QString& stem, const QString& namedPath,
                                                      const QString& labelPath) const {
    const auto candidates = m_indicesByStem.find(stem);
    if (candidates == m_indicesByStem.end()) return {};
    const QStringList namedDirectories = listFoldedDirectories(namedPath);
    const QStringList labelDirectories = listFoldedDirectories(QFileInfo(labelPath).absoluteFilePath());
    const QString name = foldPathText(QFileInfo(namedPath.isEmpty() ? labelPath : namedPath).fileName());
    Match best;
    for (const Index index : candidates->second) {
        const QStringList directories = listFoldedDirectories(m_paths[index]);
        const auto [namedSuffixCount, namedSharedCount] = compareDirectories(directories, namedDirectories);
        const auto [labelSuffixCount, labelSharedCount] = compareDirectories(directories, labelDirectories);
        const bool hasFileName = name.contains(foldPathText(QFileInfo(m_paths[index]).fileName()));
        const std::array agreement{namedSuffixCount, namedSharedCount, labelSuffixCount, labelSharedCount,
                                   hasFileName ? 1 : 0};
        if (agreement > best.agreement) best = {{}, agreement};
        if (agreement == best.agreement) best.recordings.push_back(index);
    }
    return best;
}

RecordingFinder::Match RecordingFinder::findByPath(const QString& namedPath, const QString& labelPath) const {
    const Match match = selectClosest(foldPathText(QFileInfo(namedPath).fileName()), namedPath, labelPath);
    return match.recordings.empty() ? selectClosest(getFoldedStem(namedPath), namedPath, labelPath) : match;
}

RecordingFinder::Match RecordingFinder::findByFileName(const QString& labelPath) const {
    static const QRegularExpression kSuffix(R"((\.(mp3|mp4|m4a|w64))?(\.table\.\d+\.selections.*)?$)");
    const QString name = getFoldedStem(labelPath).remove(kSuffix);
    const auto isBoundary = [&](qsizetype index) {
        return index == 0 || index == name.size() || !name[index - 1].isLetterOrNumber() ||
               !name[index].isLetterOrNumber();
    };
    const auto hasDigit = [](const QString& text) {
        return std::ranges::any_of(text, [](QChar character) { return character.isDigit(); });
    };
    for (qsizetype length = name.size(); length > 0; --length) {
        for (qsizetype begin = 0; begin + length <= name.size(); ++begin) {
            if (!isBoundary(begin) || !isBoundary(begin + length)) continue;
            if (hasDigit(name.left(begin)) || hasDigit(name.mid(begin + length))) continue;
            if (Match match = selectClosest(name.mid(begin, length), {}, labelPath); !match.recordings.empty())
                return match;
        }
    }
    return {};
}

QString RecordingFinder::getTraceName(Index recording) const {
    const QString& path = m_paths[recording];
    const std::vector<Index>& namesakes = m_indicesByStem.at(getFoldedStem(path));
    if (namesakes.size() == 1) return QFileInfo(path).completeBaseName();
    for (int depth = 2;; ++depth) {
        QString name = path.section('/', -depth);
        const auto hasName = [&](Index index) { return m_paths[index].section('/', -depth) == name; };
        if (std::ranges::count_if(namesakes, hasName) == 1 || depth > path.count('/')) return name;
    }
}

}  // namespace laglens::project
