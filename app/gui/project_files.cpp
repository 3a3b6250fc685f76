#include "app/gui/project_files.h"

#include <QFileInfo>
#include <QLineEdit>
#include <QMessageBox>
#include <QSettings>
#include <QStandardPaths>

#include "app/gui/family_files.h"
#include "app/gui/file_dialogs.h"
#include "app/gui/label_file_prompt.h"
#include "app/project/examples/examples.h"
#include "app/project/export/exports.h"
#include "app/project/inputs/directory_listing.h"
#include "app/project/inputs/kernel_files.h"
#include "compute/analyses/discover/stage/discover_output.h"
#include "compute/core/error.h"
#include "widgets/controls/parameter_form.h"

namespace laglens::gui {
namespace {

constexpr qsizetype kMaxRecentProjects = 8;

/// A field commits its text when it loses the focus.
void commitFocusedField(const QWidget& window) {
    if (auto* field = qobject_cast<QLineEdit*>(window.focusWidget())) field->clearFocus();
}

bool isProjectPath(const QString& path) { return formats::getExtension(path) == project::kProjectSuffix; }

QStringList& getPathList(project::Document& document, const QString& path, ProjectFiles::Role role) {
    if (role == ProjectFiles::Role::Picks) return document.kernels.pickFiles;
    if (role == ProjectFiles::Role::Events) return document.eventFiles;
    if (role == ProjectFiles::Role::Stations) return document.stationFiles;
    if (role == ProjectFiles::Role::Annotations) return document.annotationFiles;
    if (role == ProjectFiles::Role::Windows) return document.kernels.windowFiles;
    if (role == ProjectFiles::Role::Input && formats::getExtension(path) != project::kDictionarySuffix)
        return document.inputs;
    return document.analysis == Analysis::Match ? document.library : document.kernels.files;
}

/// A directory has the kind that all its files share.
formats::MetadataKind identifyOpenedPath(const QString& path) {
    constexpr Index kMaxArchiveSize = 64 << 20;  // Unpacking blocks the window.
    const QStringList files = formats::listDirectoryFiles(path);
    const formats::MetadataKind kind = formats::identifyMetadata(path, kMaxArchiveSize);
    if (files.isEmpty() || kind != formats::MetadataKind::None) return kind;
    const formats::MetadataKind firstKind = formats::identifyMetadata(files.front(), kMaxArchiveSize);
    const auto hasFirstKind = [&](const QString& file) {
        return formats::identifyMetadata(file, kMaxArchiveSize) == firstKind;
    };
    if (firstKind == formats::MetadataKind::None || !std::ranges::all_of(files, hasFirstKind)) return kind;
    // The top directory of a survey may hold only a table of its sites or labels.
    const QStringList inputs = project::listDirectory(path, project::Recursion::IfImplied).inputs;
    return std::ranges::any_of(inputs, project::hasRecordingExtension) ? kind : firstKind;
}

ProjectFiles::Role selectRole(formats::MetadataKind kind, ProjectFiles::Role requestedRole) {
    using Role = ProjectFiles::Role;
    if (requestedRole != Role::Input && requestedRole != Role::Kernels) return requestedRole;
    switch (kind) {
        case formats::MetadataKind::Picks: return Role::Picks;
        case formats::MetadataKind::Events: return Role::Events;
        case formats::MetadataKind::Stations: return Role::Stations;
        case formats::MetadataKind::Tribe: return Role::Kernels;
        case formats::MetadataKind::None: break;
    }
    return requestedRole;
}

}  // namespace

ProjectFiles::ProjectFiles(Session& session, widgets::NoticeBar& notices, QWidget* window, bool persistsState)
    : m_session(session), m_notices(notices), m_window(window) {
    connect(&session, &Session::documentChanged, this, &ProjectFiles::onDocumentChanged);
    connect(&session, &Session::resultChanged, this, &ProjectFiles::reportUnreadableFiles, Qt::QueuedConnection);
    connect(&session, &Session::resultChanged, this, &ProjectFiles::adaptToStartedTask, Qt::QueuedConnection);
    if (!persistsState) return;
    m_recovery = std::make_unique<Recovery>();
    connect(m_recovery.get(), &Recovery::failed, this, [this](const QString& message) {
        m_notices.postNotice("unprotected", widgets::NoticeBar::Severity::Error, message);
    });
    offerRecovery();
}

QString ProjectFiles::name() const {
    if (!m_path.isEmpty()) return QFileInfo(m_path).completeBaseName();
    if (!m_exampleName.isEmpty()) return m_exampleName;
    const QStringList& inputs = m_session.document().inputs;
    return inputs.isEmpty() ? tr("untitled") : QFileInfo(inputs.front()).completeBaseName();
}

QStringList ProjectFiles::getRecentProjects() { return QSettings().value("recent").toStringList(); }

void ProjectFiles::addRecentProject(const QString& path) {
    if (!m_recovery) return;
    QStringList paths = getRecentProjects();
    paths.removeAll(path);
    paths.prepend(path);
    QSettings().setValue("recent", paths.mid(0, kMaxRecentProjects));
}

void ProjectFiles::onDocumentChanged() {
    if (project::getAnalysisKind(m_session.document()) != m_guidedAnalysis) {
        m_notices.removeNotice("guide");
        m_startedTask = nullptr;
    }
    if (m_recovery && hasUnsavedWork()) m_recovery->scheduleBackup(m_session.document(), m_path);
    if (m_recovery && !hasUnsavedWork()) m_recovery->removeBackup();
    emit changed();
}

void ProjectFiles::setProject(const project::Document& document, const QString& path, const QString& exampleName) {
    m_session.worker().cancel(std::exchange(m_pendingTask, 0));
    for (const char* topic : {"unreadable", "refused", "layout", "action", "guide"}) m_notices.removeNotice(topic);
    m_startedTask = nullptr;
    m_path = path;
    m_exampleName = exampleName;
    m_savedDocument = document;
    m_newlyAddedPaths.clear();
    m_session.reset(document);
    reportMissingFiles();
}

void ProjectFiles::newProject() {
    if (confirmDiscard()) setProject({}, {});
}

void ProjectFiles::open(const QStringList& paths, Role role) {
    QStringList recordings;
    for (const QString& path : paths) recordings << QFileInfo(path).absoluteFilePath();
    if (const auto project = std::ranges::find_if(recordings, isProjectPath); project != recordings.end())
        return openProject(*project);
    if (recordings.isEmpty()) return;

    QStringList labelPaths;
    for (const QString& path : recordings) {
        if ((role == Role::Input || role == Role::Kernels) && isLabelPath(path) &&
            identifyOpenedPath(path) == formats::MetadataKind::None)
            labelPaths << path;
    }
    std::optional labelRole = Role::Windows;
    if (!labelPaths.isEmpty() && role == Role::Input && m_session.document().analysis == Analysis::Scan) {
        labelRole = askLabelFileRole(m_window, labelPaths, !project::lacksKernels(m_session.document()));
        if (!labelRole) return;
    }

    // The user's first recording replaces an example, unless the example has been modified.
    if (role == Role::Input && recordings != labelPaths && !m_exampleName.isEmpty() && !isModified()) {
        // A scan of other recordings may be of any kind, but the other analyses identify their task.
        const auto task = std::ranges::find(getUserTasks(), m_exampleName.toStdString(), &UserTask::exampleKey);
        if (task != getUserTasks().end() && task->analysis != Analysis::Scan) return startTask(*task, paths);
        setProject({}, {});
    }
    m_notices.removeNotice("refused");
    m_newlyAddedPaths << recordings;
    m_session.applyEdit(tr("Open files"), [&](project::Document& document) {
        for (const QString& path : recordings) {
            const formats::MetadataKind kind = identifyOpenedPath(path);
            const Role pathRole = labelPaths.contains(path) ? *labelRole : selectRole(kind, role);
            if (QStringList& list = getPathList(document, path, pathRole); !list.contains(path)) list << path;
            if (kind == formats::MetadataKind::Tribe) project::applyTribePreprocessing(path, document.parameters);
            project::applyDictionaryPreprocessing(path, document.analysis, document.parameters);
        }
    });
}

void ProjectFiles::openProject(const QString& path) {
    try {
        project::loadDocument(path);
        if (!confirmDiscard()) return;
        // Read again, since the prompt may just have saved over it.
        const project::Document document = project::loadDocument(path);
        addRecentProject(path);
        setProject(document, path);
    } catch (const Error& error) {
        m_notices.postNotice("refused", widgets::NoticeBar::Severity::Error,
                             widgets::renderWithLabels(error.message()));
    }
}

void ProjectFiles::openExample(const QString& key, const QString& guide) {
    if (!confirmDiscard()) return;
    setProject({}, {});
    const QString directory = QStandardPaths::writableLocation(QStandardPaths::AppDataLocation) + "/examples/" + key;
    m_pendingTask = m_session.worker().submit(
        project::Worker::Priority::Visible,
        [key, directory](const Job&) {
            return project::loadDocument(project::writeExample(key.toStdString(), directory));
        },
        [this, key, guide](const project::Document& document) {
            if (isModified()) return;
            setProject(document, {}, key);
            showGuide(guide);
        });
}

void ProjectFiles::showGuide(const QString& guide) {
    m_guidedAnalysis = project::getAnalysisKind(m_session.document());
    m_notices.postNotice("guide", widgets::NoticeBar::Severity::Information, guide);
}

void ProjectFiles::startTask(const UserTask& task, const QStringList& paths) {
    if (paths.isEmpty()) return;
    if (std::ranges::any_of(paths, isProjectPath)) return open(paths);
    if (!confirmDiscard()) return;
    project::Document document{.analysis = task.analysis};
    if (task.report != nullptr) document.parameters.setText("report", task.report);
    setProject(document, {});
    open(paths);
    m_savedDocument = m_session.document();
    m_guidedAnalysis = project::getAnalysisKind(m_savedDocument);
    m_startedTask = &task;
    onDocumentChanged();
}

void ProjectFiles::adaptToStartedTask() {
    if (project::getAllPaths(m_session.document()).isEmpty()) m_startedTask = nullptr;
    if (m_startedTask == nullptr || m_session.result().traces->empty()) return;
    const UserTask& task = *std::exchange(m_startedTask, nullptr);
    showGuide(task.guide);
    if (task.adaptParameters == nullptr) return;
    const auto adapt = [&](project::Document& document) {
        task.adaptParameters(document.parameters, m_session.result());
    };
    // The task's own settings are not unsaved work.
    if (!isModified()) adapt(m_savedDocument);
    m_session.amendDocument(adapt);
}

void ProjectFiles::scanWithFamily(Index item) {
    const project::Result result = m_session.tableResult();
    const Shared<DiscoverOutput>& discovered = result.get<DiscoverOutput>();
    const Index family =
        discovered ? discovered->discovery.occurrences[item].family : result.get<PairsOutput>()->families[item].family;
    const std::string name =
        discovered ? getFamilyKernelName(family) : "family " + result.get<PairsOutput>()->items->names[family];
    const auto write = [result, family](const Job&) { return storeFamily(result, family); };
    m_session.worker().cancel(m_pendingTask);
    m_pendingTask =
        m_session.worker().submit(project::Worker::Priority::Visible, write, [this, name](const QString& path) {
            m_session.applyEdit(tr("Make kernels of a family"), [&](project::Document& document) {
                const auto isCopy = [&](const QString& each) {
                    return QFileInfo(each).fileName() == QFileInfo(path).fileName();
                };
                if (std::ranges::none_of(document.kernels.files, isCopy)) document.kernels.files.prepend(path);
                document.analysis = Analysis::Scan;
            });
            m_session.setCurrentKernel(name);
        });
}

void ProjectFiles::closeFile(const QString& path) {
    m_session.applyEdit(tr("Close a file"), [&](project::Document& document) {
        if (document.inputs.contains(path)) return project::closeInput(document, path);
        project::removePath(document, path);
    });
}

bool ProjectFiles::save() {
    commitFocusedField(*m_window);
    return m_path.isEmpty() ? saveAs() : saveTo(m_path);
}

bool ProjectFiles::saveAs() {
    const QString path = askSavePath(m_window, tr("Save the project"), name(),
                                     {tr("laglens project (*.%1)").arg(project::kProjectSuffix)});
    return !path.isEmpty() && saveTo(path);
}

bool ProjectFiles::saveTo(const QString& path) {
    try {
        if (!isProjectPath(path))
            throw UsageError(
                tr("%1: the name of a project must end in .%2").arg(path, project::kProjectSuffix).toStdString());
        m_session.amendDocument([&](project::Document& document) { copyFamiliesToProjectDirectory(document, path); });
        project::saveDocument(m_session.document(), path);
    } catch (const Error& error) {
        m_notices.removeNotice("saving");
        m_notices.postNotice("saving", widgets::NoticeBar::Severity::Error, widgets::renderWithLabels(error.message()));
        return false;
    }
    m_notices.removeNotice("saving");
    m_path = path;
    m_exampleName.clear();
    m_savedDocument = m_session.document();
    addRecentProject(path);
    onDocumentChanged();
    return true;
}

bool ProjectFiles::hasUnsavedWork() const {
    const project::Document& document = m_session.document();
    project::Document defaultDocument{.analysis = document.analysis, .inputs = document.inputs};
    defaultDocument.parameters.set("report", document.parameters["report"]);
    return isModified() && (!m_path.isEmpty() || document != defaultDocument);
}

bool ProjectFiles::confirmDiscard() {
    commitFocusedField(*m_window);
    if (!hasUnsavedWork()) return true;
    QMessageBox prompt(QMessageBox::Warning, tr("Unsaved work"), tr("Save the changes to “%1”?").arg(name()),
                       QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, m_window);
    prompt.setTextFormat(Qt::PlainText);
    const int answer = prompt.exec();
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

void ProjectFiles::offerRecovery() {
    m_notices.removeNotice("recovery");
    const std::vector<Recovery::Orphan> orphans = Recovery::findOrphans();
    if (orphans.empty()) return;
    const Recovery::Orphan& orphan = orphans.front();
    const QString projectText =
        orphan.projectPath.isEmpty() ? QString() : tr(" in %1").arg(QFileInfo(orphan.projectPath).fileName());
    m_notices.postNotice(
        "recovery", widgets::NoticeBar::Severity::Information,
        tr("laglens ended last time with unsaved work%1.").arg(projectText),
        {{tr("Recover"), [this, orphan] { recoverOrphan(orphan); }}, {tr("Discard"), [this, orphan] {
                                                                          Recovery::discardOrphan(orphan);
                                                                          offerRecovery();
                                                                      }}});
}

void ProjectFiles::recoverOrphan(const Recovery::Orphan& orphan) {
    try {
        const project::Document document = project::loadDocument(orphan.backupPath);
        if (!confirmDiscard()) return;
        setProject(document, orphan.projectPath);
    } catch (const Error& error) {
        return m_notices.postNotice("refused", widgets::NoticeBar::Severity::Error,
                                    widgets::renderWithLabels(error.message()));
    }
    m_savedDocument = {};
    onDocumentChanged();
    m_recovery->flush();
    Recovery::discardOrphan(orphan);
    offerRecovery();
}

void ProjectFiles::reportMissingFiles() {
    const QStringList missing = project::findMissingPaths(m_session.document());
    if (missing.isEmpty()) return m_notices.removeNotice("missing");
    const QString& path = missing.front();
    const QString others = missing.size() > 1 ? tr(", and %1 more").arg(missing.size() - 1) : QString();
    m_notices.postNotice(
        "missing", widgets::NoticeBar::Severity::Error, tr("%1 has moved or is gone%2.").arg(path, others),
        {{tr("Locate…"), [this, path] { locateMissingFile(path); }},
         {tr("Leave out"), [this, path] {
              m_session.applyEdit(tr("Close a file"),
                                  [&](project::Document& document) { project::removePath(document, path); });
              reportMissingFiles();
          }}});
}

void ProjectFiles::locateMissingFile(const QString& missing) {
    const QString name = QFileInfo(missing).fileName();
    QString locatedPath =
        askOpenPaths(m_window, tr("Locate %1, or any file in it if it is a directory").arg(name)).value(0);
    if (locatedPath.isEmpty()) return;
    const QString directory = QFileInfo(locatedPath).path();
    if (QFileInfo(locatedPath).fileName() != name && QFileInfo(directory).fileName() == name) locatedPath = directory;
    m_session.applyEdit(tr("Locate a file"),
                        [&](project::Document& document) { project::relinkPaths(document, missing, locatedPath); });
    reportMissingFiles();
}

void ProjectFiles::reportUnreadableFiles() {
    if (m_session.isAnalysing() || m_session.result().document != m_session.document()) return;
    QStringList existingFileErrors;
    QStringList newFileErrors;
    QStringList rejectedPaths;
    QStringList ambiguous;
    bool anyMissing = false;
    for (const project::UnreadableFile& file : m_session.result().unreadable) {
        const bool isNew = m_newlyAddedPaths.contains(file.path);
        if (file.hasAmbiguousLayout) {
            ambiguous << tr("%1: are its traces the rows or the columns?").arg(QFileInfo(file.path).fileName());
        } else if (!isNew && !QFileInfo::exists(file.path)) {
            anyMissing = true;
        } else {
            (isNew ? newFileErrors : existingFileErrors) << widgets::renderWithLabels(file.message);
            if (isNew) rejectedPaths << file.path;
        }
    }
    m_newlyAddedPaths.clear();
    const auto makeLayoutAction = [this](const QString& label, const std::string& layout) {
        return widgets::NoticeBar::Action{
            label, [this, layout] {
                m_session.applyEdit(tr("Set the layout"),
                                    [&](project::Document& document) { document.parameters.set("layout", layout); });
            }};
    };
    if (anyMissing) reportMissingFiles();
    m_notices.postNotice("layout", widgets::NoticeBar::Severity::Information, ambiguous.join('\n'),
                         {makeLayoutAction(tr("Rows"), "rows"), makeLayoutAction(tr("Columns"), "columns")});
    m_notices.postNotice("unreadable", widgets::NoticeBar::Severity::Error, existingFileErrors.join('\n'));
    if (newFileErrors.isEmpty()) return;
    m_notices.postNotice("refused", widgets::NoticeBar::Severity::Error, newFileErrors.join('\n'));
    m_session.amendDocument([&](project::Document& document) {
        for (const QString& path : rejectedPaths) project::removePath(document, path);
    });
}

}  // namespace laglens::gui
