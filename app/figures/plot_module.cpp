#include "app/project/export/plot_module.h"

#include <QApplication>

#include "app/figures/scene.h"
#include "app/project/export/record.h"
#include "widgets/plot/figure_export.h"

namespace laglens::figures {
namespace {

/// Runs render tasks on this thread and rebuilds the report until it has no pending task for `page`.
widgets::Figure renderCompleteReport(Scene& scene, const widgets::Page& page, widgets::FigureFormat format,
                                     const Job& job) {
    for (;;) {
        widgets::Figure figure = scene.buildReport();
        for (const widgets::RenderTask& task :
             widgets::collectRenderTasks(figure, widgets::computeLayout(figure, page, format)))
            task.run(job);
        if (figure.tasks.empty()) return figure;
    }
}

}  // namespace

extern "C" void laglensPlot(const project::Result& result, const QString& path, const Job& job) {
    const widgets::FigureFormat format = widgets::getFigureFormat(path);
    formats::OutputFile file = project::openOutput(result.document, path);

    qputenv("QT_QPA_PLATFORM", "offscreen");
    qunsetenv("QT_QPA_PLATFORMTHEME");
    int argc = 1;
    std::string name = "laglens";
    std::array<char*, 2> argv{name.data(), nullptr};
    const QApplication application(argc, argv.data());

    SceneContext context;
    context.result = result;
    context.document = result.document;
    SignalPanes panes(context);
    panes.update();
    const std::unique_ptr<Scene> scene = createScene(result.document, context, panes);
    scene->update();

    const widgets::Page page;
    file.write(widgets::encodeFigure(renderCompleteReport(*scene, page, format, job), page, format).toStdString());
    file.commit();
}

}  // namespace laglens::figures
