#include "app/gui/exporter.h"

#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QInputDialog>

#include "app/formats/common/output_file.h"
#include "app/gui/figure_dialog.h"
#include "app/gui/file_dialogs.h"
#include "app/gui/plot_data.h"
#include "app/gui/project_files.h"
#include "app/project/export/exports.h"
#include "app/project/export/extra_outputs.h"
#include "compute/core/error.h"
#include "widgets/controls/parameter_form.h"

namespace laglens::gui {
namespace {

/// Plot data is exported at the resolution of this page.
constexpr widgets::Page kDataPage{.size = {2048, 1024}, .dotsPerInch = widgets::Page::kUnitsPerInch};

/// Returns the file dialog's filter for `extension`.
QString makeNameFilter(const QString& extension) {
    const QMap<QString, QString> formatNames{{"csv", QObject::tr("CSV table")},
                                             {"npy", QObject::tr("NumPy array")},
                                             {project::kDictionarySuffix, QObject::tr("laglens dictionary")},
                                             {"xml", "QuakeML"},
                                             {"pha", QObject::tr("hypoDD phases")},
                                             {"png", QObject::tr("PNG image")},
                                             {"svg", QObject::tr("SVG drawing")},
                                             {"pdf", QObject::tr("PDF document")}};
    return QStringLiteral("%1 (*.%2)").arg(formatNames.value(extension, extension.toUpper()), extension);
}

}  // namespace

Exporter::Exporter(Session& session, const ProjectFiles& files, QWidget* window,
                   std::function<widgets::Figure()> buildDetail)
    : m_session(session), m_files(files), m_window(window), m_buildDetail(std::move(buildDetail)) {
    connect(&session.worker(), &project::Worker::taskFailed, this,
            [this](project::Worker::TaskId task) { m_tasks.erase(task); });
}

void Exporter::submitTask(const std::function<void(const Job&)>& work, const std::function<void()>& onFinished) {
    const auto task = std::make_shared<project::Worker::TaskId>();
    *task = m_session.worker().submit(project::Worker::Priority::Export, work, [this, task, onFinished] {
        m_tasks.erase(*task);
        if (m_session.tryAction(onFinished) && m_tasks.empty()) emit allExportsFinished();
    });
    m_tasks.insert(*task);
}

QString Exporter::askPath(const QString& title, const QString& nameSuffix, const QStringList& extensions) {
    QStringList filters;
    for (const QString& extension : extensions) filters << makeNameFilter(extension);
    return askSavePath(m_window, title, m_files.name() + '-' + nameSuffix, filters);
}

void Exporter::submitWrite(const QString& path, const std::function<void(const Job&)>& work,
                           const std::function<void()>& onWritten) {
    const auto warnings = std::make_shared<QStringList>();
    const auto collectWarning = [warnings](const std::string& text) { *warnings << widgets::toDisplayText(text); };
    submitTask([=](const Job& job) { work({job.backend, job.checkpoint, collectWarning}); },
               [this, path, warnings, onWritten] {
                   onWritten();
                   emit exportFinished(tr("Wrote %1").arg(path));
                   if (!warnings->isEmpty()) emit exportWarned(warnings->join(' '));
               });
}

void Exporter::submitResultWrite(const QString& path,
                                 const std::function<void(const project::Result&, const Job&)>& work,
                                 const std::function<void()>& onWritten) {
    if (path.isEmpty()) return;
    if (m_session.isAnalysing())
        return submitTask([](const Job&) {}, [=, this] { submitResultWrite(path, work, onWritten); });
    if (!m_session.isUpToDate())
        throw Error(tr("%1 was not written, since there is no result.").arg(path).toStdString());
    submitWrite(path, [work, result = m_session.result()](const Job& job) { work(result, job); }, onWritten);
}

void Exporter::cancel() {
    for (const project::Worker::TaskId task : std::exchange(m_tasks, {})) m_session.worker().cancel(task);
}

bool Exporter::isExportPossible(const std::function<void()>& check) {
    try {
        check();
        return true;
    } catch (const Error& error) {
        emit exportWarned(widgets::renderWithLabels(error.message()));
        return false;
    }
}

void Exporter::exportTable() {
    const project::Document& document = m_session.document();
    const QString path = askPath(tr("Export the table"), getAnalysisName(document.analysis),
                                 project::hasNpyTable(document) ? QStringList{"csv", "npy"} : QStringList{"csv"});
    submitResultWrite(path, [path](const project::Result& result, const Job& job) {
        laglens::project::exportTable(result, path, job);
    });
}

void Exporter::exportSurface() {
    if (!isExportPossible([this] { project::checkSurface(m_session.result()); })) return;
    const QString path = askPath(tr("Export every score"), "surface", {"npy"});
    submitResultWrite(path, [path](const project::Result& result, const Job& job) {
        laglens::project::exportSurface(result, path, job);
    });
}

void Exporter::exportDictionary() {
    const project::Result result = m_session.result();
    QStringList extensions;
    const auto listExtensions = [&] {
        extensions = project::filterWritableExtensions(
            {project::kDictionarySuffix, "csv", "npy"},
            [&](const QString& path) { project::checkDictionaryFormat(result, path); });
    };
    if (!isExportPossible(listExtensions)) return;
    const QString path = askPath(tr("Save the dictionary"), "kernels", extensions);
    if (!path.isEmpty())
        submitWrite(path, [result, path](const Job&) { laglens::project::exportDictionary(result, path); });
}

QString Exporter::askOutputPath(const project::ExtraOutput& output) {
    QStringList extensions;
    if (!isExportPossible([&] { extensions = output.listWritableExtensions(m_session.result()); })) return {};
    if (output.isDirectory) return askDirectory(m_window, output.label);
    if (project::areSeismic(*m_session.result().rawTraces) && extensions.contains("sac"))
        extensions.move(extensions.indexOf("sac"), 0);
    return askPath(output.label, output.key, extensions);
}

void Exporter::exportExtra(const project::ExtraOutput& output) {
    const QString path = askOutputPath(output);
    submitResultWrite(
        path, [path, &output](const project::Result& result, const Job& job) { output.write(result, path, job); });
}

void Exporter::exportCatalogForDifferentialTimes() {
    const project::ExtraOutput& output =
        *std::ranges::find(project::getExtraOutputs(), true, &project::ExtraOutput::needsPicks);
    const QString path = askOutputPath(output);
    const auto useCatalog = [path](project::Document& document) {
        document.analysis = Analysis::Pairs;
        document.kernels.pickFiles = {path};
        document.eventFiles.clear();
        document.parameters.setText("report", "differential-times");
    };
    submitResultWrite(
        path, [path, &output](const project::Result& result, const Job& job) { output.write(result, path, job); },
        [this, useCatalog] { m_session.applyEdit(tr("Measure differential times"), useCatalog); });
}

void Exporter::copyCommand() {
    QGuiApplication::clipboard()->setText(project::formatCommandLine(m_session.document()));
    emit exportFinished(tr("Copied the command"));
}

QStringList Exporter::listPaneNames() {
    QStringList names;
    for (const widgets::Figure& figure : {m_session.scene().buildFigure(), m_buildDetail()}) {
        for (const widgets::Figure::Row& row : figure.rows) {
            for (const widgets::Pane& pane : row.panes) {
                if (!pane.name.isEmpty() && row.fixedHeight == 0) names << pane.name;
            }
        }
    }
    names.removeDuplicates();
    return names;
}

widgets::Figure Exporter::buildExportFigure(const QString& paneName) {
    // With a null `edit` callback, scenes omit interactive handles and highlights.
    figures::SceneContext& context = m_session.context();
    const auto edit = std::exchange(context.edit, nullptr);
    widgets::Figure figure =
        paneName.isEmpty() ? m_session.scene().buildReport() : m_session.scene().buildFigure().extractPane(paneName);
    if (figure.rows.empty()) figure = m_buildDetail().extractPane(paneName);
    context.edit = edit;
    return figure.rows.empty() ? figures::makeMessageFigure({}) : figure;
}

void Exporter::withCompleteFigure(const QString& paneName, const widgets::Page& page,
                                  const std::function<void(const widgets::Figure&)>& callback) {
    if (m_session.isAnalysing())
        return submitTask([](const Job&) {}, [=, this] { withCompleteFigure(paneName, page, callback); });
    const widgets::Figure figure = buildExportFigure(paneName);
    const auto runAll =
        [tasks = widgets::collectRenderTasks(figure, widgets::computeLayout(figure, page, widgets::FigureFormat::Png))](
            const Job& job) {
            for (const widgets::RenderTask& renderTask : tasks) renderTask.run(job);
        };
    submitTask(runAll,
               [=, this] { figure.tasks.empty() ? callback(figure) : withCompleteFigure(paneName, page, callback); });
}

void Exporter::exportFigure(const QString& paneName) {
    FigureDialog dialog(m_window, listPaneNames(), paneName, m_page,
                        [this](const QString& name) { return buildExportFigure(name); });
    const int answer = dialog.exec();
    if (answer == QDialog::Rejected) return;
    m_page = dialog.page();
    if (answer == FigureDialog::kCopyResult) return copyFigure(dialog.paneName(), m_page);
    const QString path = askPath(tr("Export a figure"), "figure", {"png", "svg", "pdf"});
    if (!path.isEmpty()) saveFigure(dialog.paneName(), m_page, path);
}

void Exporter::saveFigure(const QString& paneName, const widgets::Page& page, const QString& path) {
    withCompleteFigure(
        paneName, page, [this, page, path, document = m_session.document()](const widgets::Figure& figure) {
            const widgets::FigureFormat format = widgets::getFigureFormat(path);
            const QImage image = format == widgets::FigureFormat::Png ? widgets::renderFigure(figure, page) : QImage();
            const QByteArray vectorData = image.isNull() ? widgets::encodeFigure(figure, page, format) : QByteArray();
            submitWrite(path, [=](const Job&) {
                project::writeOutput(document, path,
                                     (image.isNull() ? vectorData : widgets::encodePng(image)).toStdString());
            });
        });
}

void Exporter::copyFigure(const QString& paneName) {
    widgets::Page page = m_page;
    if (!paneName.isEmpty()) page.size.setHeight(std::max(page.size.height() / 2, 100.0));
    copyFigure(paneName, page);
}

void Exporter::copyFigure(const QString& paneName, const widgets::Page& page) {
    withCompleteFigure(paneName, page, [this, page](const widgets::Figure& figure) {
        QGuiApplication::clipboard()->setImage(widgets::renderFigure(figure, page));
        emit exportFinished(tr("Copied the figure"));
    });
}

void Exporter::exportPlotData(const QString& paneName) {
    if (listPaneNames().isEmpty()) return emit exportWarned(tr("No plot in view has data to export."));
    bool isAccepted = true;
    const QString name = !paneName.isEmpty() ? paneName
                                             : QInputDialog::getItem(m_window, tr("Export a plot's data"), tr("Plot"),
                                                                     listPaneNames(), 0, false, &isAccepted);
    const QString path = isAccepted && !name.isEmpty()
                             ? askPath(tr("Export a plot's data"), name.toLower().replace(' ', '-'), {"csv"})
                             : QString();
    if (path.isEmpty()) return;
    withCompleteFigure(
        name, kDataPage, [this, path, document = m_session.document()](const widgets::Figure& completeFigure) {
            const auto figure = std::make_shared<const widgets::Figure>(completeFigure);
            submitWrite(path, [figure, layout = widgets::computeLayout(*figure, kDataPage, widgets::FigureFormat::Png),
                               document, path](const Job& job) {
                project::exportCsv(document, makePlotDataTable(layout), path, job);
            });
        });
}

}  // namespace laglens::gui
