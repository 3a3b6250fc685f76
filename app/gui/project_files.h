#pragma once

#include "app/gui/recovery.h"
#include "app/gui/session.h"
#include "app/gui/tasks.h"
#include "widgets/controls/notice_bar.h"

namespace laglens::gui {

/// Opening, saving and recovering: everything between the session's document and the disk.
class ProjectFiles : public QObject {
    Q_OBJECT

public:
    /// What a file is for. Kernels are the library in a match.
    enum class Role { Input, Kernels, Windows, Picks, Events, Stations, Annotations };

    /// If `persistsState` is false, it keeps no list of recent projects and no recovery file.
    ProjectFiles(Session& session, widgets::NoticeBar& notices, QWidget* window, bool persistsState);

    /// Opens a project, or adds files and directories to the open project. With the role Input or Kernels, catalogues,
    /// stations and Tribes take the role that their content implies. For label files it asks.
    void open(const QStringList& paths, Role role = Role::Input);

    /// Unless `guide` is empty, it is displayed as a notice once the example is open.
    void openExample(const QString& key, const QString& guide = {});

    /// Starts a new project from `paths`, with the analysis of `task`. Its parameters follow once the traces are read.
    void startTask(const UserTask& task, const QStringList& paths);

    /// Scans with the kernels of the family of an item.
    void scanWithFamily(Index item);

    void newProject();
    void closeFile(const QString& path);

    /// Both return whether the project was saved.
    bool save();
    bool saveAs();

    /// Prompts to save unsaved work, and returns whether the document may be discarded.
    bool confirmDiscard();

    bool isModified() const { return m_session.document() != m_savedDocument; }

    /// For titles and suggested file names.
    QString name() const;
    static QStringList getRecentProjects();

signals:
    /// The name, the modified state or the recent projects have changed.
    void changed();

private:
    /// A new project whose only changes are its inputs and analysis does not count as unsaved work.
    bool hasUnsavedWork() const;
    void openProject(const QString& path);
    void setProject(const project::Document& document, const QString& path, const QString& exampleName = {});
    bool saveTo(const QString& path);
    void addRecentProject(const QString& path);
    void onDocumentChanged();
    void adaptToStartedTask();

    /// Displays `guide` until the project or its analysis changes.
    void showGuide(const QString& guide);
    void offerRecovery();
    void recoverOrphan(const Recovery::Orphan& orphan);
    void reportUnreadableFiles();
    void reportMissingFiles();
    void locateMissingFile(const QString& missing);

    Session& m_session;
    widgets::NoticeBar& m_notices;
    QWidget* m_window;
    std::unique_ptr<Recovery> m_recovery;
    QString m_path;
    QString m_exampleName;
    project::Document m_savedDocument;
    QStringList m_newlyAddedPaths;  ///< Those that prove unreadable are removed from the document.
    project::Worker::TaskId m_pendingTask = 0;
    const UserTask* m_startedTask = nullptr;  ///< Until its traces are read, or the user selects another analysis.
    AnalysisKind m_guidedAnalysis = AnalysisKind::Scan;
};

}  // namespace laglens::gui
