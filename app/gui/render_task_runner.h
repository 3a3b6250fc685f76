#pragma once

#include "app/project/runner/worker.h"
#include "widgets/plot/plot_view.h"

namespace laglens::gui {

/// Submits the render tasks that a view's figure needs, cancels the others, and refreshes the view as tasks finish.
class RenderTaskRunner : public QObject {
    Q_OBJECT

public:
    /// The view owns it. The worker must outlive the view.
    RenderTaskRunner(project::Worker& worker, widgets::PlotView& view);
    ~RenderTaskRunner() override;

    /// Called after every frame. Call it earlier to start the tasks before the next frame.
    void syncTasks();

private:
    /// Holding the task keeps its id from being reused. A failed task stays here while it is required, so that it is
    /// not retried endlessly.
    struct RunningTask {
        widgets::RenderTask renderTask;
        project::Worker::TaskId taskId;
    };

    project::Worker& m_worker;
    widgets::PlotView& m_view;
    std::vector<RunningTask> m_running;
};

}  // namespace laglens::gui
