#include "app/gui/render_task_runner.h"

namespace laglens::gui {

RenderTaskRunner::RenderTaskRunner(project::Worker& worker, widgets::PlotView& view)
    : QObject(&view), m_worker(worker), m_view(view) {
    connect(&view, &widgets::PlotView::frameRendered, this, &RenderTaskRunner::syncTasks);
}

RenderTaskRunner::~RenderTaskRunner() {
    for (const RunningTask& running : m_running) m_worker.cancel(running.taskId);
}

void RenderTaskRunner::syncTasks() {
    const widgets::RenderTasks requiredTasks = m_view.isVisible()
                                                   ? widgets::collectRenderTasks(m_view.figure(), m_view.figureLayout())
                                                   : widgets::RenderTasks();
    std::erase_if(m_running, [&](const RunningTask& running) {
        if (std::ranges::count(requiredTasks, running.renderTask.id, &widgets::RenderTask::id) > 0) return false;
        m_worker.cancel(running.taskId);
        m_view.refresh();  // It may have finished since the last frame, and its callback is now cancelled.
        return true;
    });
    for (const widgets::RenderTask& renderTask : requiredTasks) {
        const auto hasSameId = [identity = renderTask.id](const RunningTask& running) {
            return running.renderTask.id == identity;
        };
        if (std::ranges::any_of(m_running, hasSameId)) continue;
        m_running.push_back(
            {renderTask, m_worker.submit(project::Worker::Priority::Visible, renderTask.run, [this, hasSameId] {
                 std::erase_if(m_running, hasSameId);
                 m_view.refresh();
             })});
    }
}

}  // namespace laglens::gui
