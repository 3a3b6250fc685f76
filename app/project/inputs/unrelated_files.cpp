#include "app/project/inputs/unrelated_files.h"

#include <QSet>

#include "app/formats/sidecar.h"

namespace laglens::project {
namespace {

/// Returns the directory that was given to listFiles, with its trailing slash.
QString getListedDirectory(const ListedFile& file) {
    const qsizetype subdirectoryLength = file.subdirectory.isEmpty() ? 0 : file.subdirectory.size() + 1;
    return file.path.left(file.path.lastIndexOf('/') + 1 - subdirectoryLength);
}

/// Recognises the files that accompany audio recordings.
class SidecarFinder {
public:
    explicit SidecarFinder(std::span<const ReadAttempt> attempts) {
        for (const ReadAttempt& attempt : attempts) {
            if (attempt.recording == nullptr || !attempt.recording->isAudio) continue;
            m_audioDirectories.insert(getListedDirectory(*attempt.file));
            if (!attempt.file->subdirectory.isEmpty()) m_surveyDirectories.insert(getListedDirectory(*attempt.file));
        }
    }

    /// In a survey with sites, any text file is a sidecar. In a single directory it may be a signal.
    bool isSidecar(const ReadAttempt& attempt) const {
        const ListedFile& file = *attempt.file;
        const formats::Recording* recording = attempt.recording;
        if (!file.isFromDirectory || m_audioDirectories.isEmpty() ||
            (recording && (recording->isAudio || !recording->channelIds.empty() || recording->traces.empty())) ||
            !m_audioDirectories.contains(getListedDirectory(file)) || hasRecordingExtension(file.path)) {
            return false;
        }
        if (m_surveyDirectories.contains(getListedDirectory(file)) && formats::isTextFile(file.path)) return true;
        return formats::isAudioSidecar(file.path, recording ? recording->traces.front().rate : std::nullopt);
    }

private:
    QSet<QString> m_audioDirectories;
    QSet<QString> m_surveyDirectories;
};

}  // namespace

std::vector<bool> findUnrelatedFiles(std::span<const ReadAttempt> attempts, bool isScan, Warnings& warnings) {
    constexpr Index kMaxNoticeCount = 10;
    const SidecarFinder finder(attempts);
    std::vector<bool> isUnrelated;
    QSet<QString> recordingExtensions;
    for (const ReadAttempt& attempt : attempts) {
        isUnrelated.push_back(finder.isSidecar(attempt));
        if (isScan && attempt.recording && !isUnrelated.back())
            recordingExtensions.insert(formats::getExtension(attempt.file->path));
    }
    recordingExtensions.remove(QString());
    Index unrelatedCount = 0;
    for (std::size_t index = 0; index < attempts.size(); ++index) {
        const ListedFile& file = *attempts[index].file;
        const bool isOtherFormat = file.isFromDirectory && attempts[index].isUnknownFormat &&
                                   !recordingExtensions.contains(formats::getExtension(file.path)) &&
                                   !formats::isSdsDayFile(file.path);
        if (isOtherFormat) isUnrelated[index] = true;
        if (!isUnrelated[index] || ++unrelatedCount > kMaxNoticeCount) continue;
        if (isOtherFormat) {
            warnings.push_back("Skipped " + attempts[index].failure->message);
        } else {
            warnings.push_back(
                concatText("Skipped ", file.path.toStdString(),
                           ": it is a table of labels or log entries beside audio files. Name it to read it."));
        }
    }
    if (unrelatedCount > kMaxNoticeCount)
        warnings.push_back(concatText("Skipped ", formatCount(unrelatedCount - kMaxNoticeCount, "more file"),
                                      " that laglens does not take for recordings."));
    return isUnrelated;
}

}  // namespace laglens::project
