#pragma once

#include <set>

#include "app/gui/session.h"
#include "app/project/export/extra_outputs.h"
#include "widgets/plot/figure_export.h"

namespace laglens::gui {

class ProjectFiles;

/// Prompts for export options and paths, and writes on the worker. Later edits do not affect a running export.
class Exporter : public QObject {
    Q_OBJECT

public:
    /// `buildDetail` builds the figure of the displayed detail.
    Exporter(Session& session, const ProjectFiles& files, QWidget* window,
             std::function<widgets::Figure()> buildDetail);

    void exportTable();
    void exportSurface();
    void exportDictionary();
    void exportExtra(const project::ExtraOutput& output);

    /// Exports a scan's catalogue, and then changes the document to measure the differential times of its events.
    void exportCatalogForDifferentialTimes();
    void copyCommand();

    /// An empty pane name means the whole view.
    void exportFigure(const QString& paneName);
    void copyFigure(const QString& paneName);

    /// With an empty name it asks which pane.
    void exportPlotData(const QString& paneName);

    void cancel();
    bool isBusy() const { return !m_tasks.empty(); }

signals:
    /// `message` is for the status bar.
    void exportFinished(const QString& message);

    /// A file was written, but lacks something that the user may expect in it or beside it; or an export is impossible,
    /// and no file name was asked for.
    void exportWarned(const QString& message);

    /// The last export has been written.
    void allExportsFinished();

private:
    QStringList listPaneNames();
    widgets::Figure buildExportFigure(const QString& paneName);

    /// Runs render tasks until the figure has none pending for `page`, then passes it to `callback`.
    void withCompleteFigure(const QString& paneName, const widgets::Page& page,
                            const std::function<void(const widgets::Figure&)>& callback);
    void saveFigure(const QString& paneName, const widgets::Page& page, const QString& path);
    void copyFigure(const QString& paneName, const widgets::Page& page);

    QString askPath(const QString& title, const QString& nameSuffix, const QStringList& extensions);

    void submitTask(const std::function<void(const Job&)>& work, const std::function<void()>& onFinished);

    void submitWrite(
        const QString& path, const std::function<void(const Job&)>& work,
        const std::function<void()>& onWritten = [] {});

    /// Waits for the result of the current document, then runs `work` on it. An analysis may be running, since a field
    /// commits its value when a dialog takes the focus. Does nothing if `path` is empty.
    void submitResultWrite(
        const QString& path, const std::function<void(const project::Result&, const Job&)>& work,
        const std::function<void()>& onWritten = [] {});

    /// Returns whether `check` passes. If it throws Error, exportWarned() is emitted with the reason.
    bool isExportPossible(const std::function<void()>& check);

    /// Returns an empty path if the user cancels, or if the result cannot be exported as `output`.
    QString askOutputPath(const project::ExtraOutput& output);

    Session& m_session;
    const ProjectFiles& m_files;
    QWidget* m_window;
    std::function<widgets::Figure()> m_buildDetail;
    widgets::Page m_page;
    std::set<project::Worker::TaskId> m_tasks;
};

}  // namespace laglens::gui
