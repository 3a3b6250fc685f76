#pragma once

#include <QObject>

#include <functional>
#include <memory>

#include "app/project/runner/result.h"
#include "compute/core/job.h"

namespace laglens {
class Backends;
struct RunOptions;
}  // namespace laglens

namespace laglens::project {

/// The one thread that owns the device. Higher-priority work runs inside the checkpoints of lower-priority work. Every
/// method, signal and `onDone` callback belongs to the thread that created the Worker, and none of them blocks.
class Worker : public QObject {
    Q_OBJECT

public:
    enum class Priority { Visible, Analysis, Export };
    using TaskId = std::uint64_t;  ///< Never 0.

    explicit Worker(QObject* parent = nullptr);

    /// Abandons the analysis and visible tasks, but waits for exports.
    ~Worker() override;

    /// Analyses a document for display. Earlier documents emit no more signals, except that a scan whose scores are
    /// still valid continues and sends its partial results.
    void setDocument(const Document& document);

    /// Abandons the analysis. Setting the document again resumes from the stages that were finished.
    void cancelAnalysis();

    /// Runs `work(const Job&)` on the worker, on the back end of the latest analysis, then `onDone` with its value on
    /// this thread. `work` should capture a copy of the Result that it uses; it runs again on the CPU if the GPU fails.
    /// Edits cancel no task. If `work` throws, taskFailed is emitted instead of calling `onDone`.
    template <class Work, class Done>
    TaskId submit(Priority priority, Work work, Done onDone) {
        return enqueue(priority, [work = std::move(work), fraction = std::move(onDone)](const Job& job) -> Completion {
            if constexpr (std::is_void_v<decltype(work(job))>) {
                work(job);
                return fraction;
            } else {
                return [fraction, value = work(job)]() mutable { fraction(std::move(value)); };
            }
        });
    }

    /// Runs `work`, which may be a further analysis, with the priority of an export, and then the function that it
    /// returns on this thread. Unlike an export, it reports no progress, and the destructor abandons it.
    TaskId submitBackground(std::function<std::function<void()>(const RunOptions&, Backends&)> work);

    /// Cancels a pending or running task, with no further callback or signal. An id that is 0 or finished is ignored.
    void cancel(TaskId task);

    bool isAnalysing() const;

    /// Whether the analysis or any task has yet to report.
    bool isBusy() const;

Q_SIGNALS:
    /// Partial results, then the complete one. Files that cannot be read are left out and listed in it.
    void resultReady(const laglens::project::Result& result);

    /// The analysis ended without a complete result. resultReady has already sent any traces and kernels that were
    /// loaded.
    void analysisFailed(const laglens::Diagnostic& failure);
    void analysisProgress(const QString& step, double fraction);

    void taskFailed(laglens::project::Worker::TaskId task, const laglens::Diagnostic& failure);
    void exportProgress(laglens::project::Worker::TaskId task, double fraction);

private:
    using Completion = std::function<void()>;
    TaskId enqueue(Priority priority, std::function<Completion(const Job&)> work);

    class Thread;
    std::unique_ptr<Thread> m_thread;
};

}  // namespace laglens::project
