#include "app/project/runner/worker.h"

#include <cmath>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "app/project/runner/callback_queue.h"
#include "app/project/runner/document_runner.h"
#include "compute/pipeline/backends.h"
#include "compute/pipeline/throttle.h"

namespace laglens::project {

/// The owner's thread writes the state under the mutex and reads it without locking; the worker's thread reads it under
/// the mutex, and only removes from the queues.
class Worker::Thread {
public:
    explicit Thread(Worker& worker) : m_worker(worker), m_thread([this] { runLoop(); }) {}

    ~Thread() {
        updateState([&] { m_stopping = true; });
        m_thread.join();
    }

    void setDocument(const Document& document) {
        const bool invalidatesScores = !m_latestDocument || needsNewScores(*m_latestDocument, document);
        m_latestDocument = document;
        m_analysing = true;
        updateState([&] {
            m_pendingDocument = document;
            m_generation = {m_generation.edit + 1, m_generation.scores + (invalidatesScores ? 1 : 0)};
        });
    }

    void cancelAnalysis() {
        m_analysing = false;
        updateState([&] {
            m_pendingDocument.reset();
            m_generation = {m_generation.edit + 1, m_generation.scores + 1};
        });
    }

    TaskId enqueue(Priority priority, std::function<Completion(const Job&)> work, bool isBackground = false) {
        updateState([&] {
            m_activeTaskIds.insert(++m_lastTaskId);
            m_tasks.push_back({m_lastTaskId, priority, std::move(work), isBackground});
        });
        return m_lastTaskId;
    }

    TaskId enqueueBackground(std::function<Completion(const RunOptions&, Backends&)> work) {
        const auto run = [this, work = std::move(work)](const Job& job) {
            return work({.checkpoint = [&job](const char*, double fraction) { job.checkpoint(fraction); }}, m_backends);
        };
        return enqueue(Priority::Export, run, true);
    }

    /// Returns whether the task was still active.
    bool deactivateTask(TaskId task) {
        const std::scoped_lock lock(m_mutex);
        return m_activeTaskIds.erase(task) > 0;
    }

    bool isAnalysing() const { return m_analysing; }
    bool isBusy() const { return m_analysing || !m_activeTaskIds.empty(); }

private:
    struct Generation {
        Index edit = 0;
        Index scores = 0;  ///< Incremented only by edits that invalidate a running analysis.
    };
    struct Task {
        TaskId id;
        Priority priority;
        std::function<Completion(const Job&)> work;
        bool isBackground = false;
    };

    void updateState(const std::function<void()>& edit) {
        {
            const std::scoped_lock lock(m_mutex);
            edit();
        }
        m_changed.notify_one();
    }

    void runLoop() {
        while (true) {
            runPendingWork(Priority::Export);
            std::unique_lock lock(m_mutex);
            m_changed.wait(lock, [&] { return m_stopping || m_pendingDocument || !m_tasks.empty(); });
            if (m_stopping && m_tasks.empty()) return;
        }
    }

    /// Runs all pending work of `lowestPriority` or higher, the highest first.
    void runPendingWork(Priority lowestPriority) {
        while (true) {
            std::unique_lock lock(m_mutex);
            const auto next = std::ranges::min_element(m_tasks, {}, &Task::priority);
            const bool hasVisibleTask = next != m_tasks.end() && next->priority == Priority::Visible;
            if (m_pendingDocument && !m_stopping && !hasVisibleTask && lowestPriority >= Priority::Analysis) {
                const Document document = *std::exchange(m_pendingDocument, {});
                const Generation generation = m_generation;
                lock.unlock();
                analyse(document, generation);
            } else if (next != m_tasks.end() && next->priority <= lowestPriority) {
                const Task task = std::move(*next);
                m_tasks.erase(next);
                lock.unlock();
                runTask(task);
            } else {
                return;
            }
        }
    }

    /// Runs work of higher priority, and throws Cancelled unless `isActive`, which is called under the mutex.
    void checkpoint(Priority priority, const std::function<bool()>& isActive) {
        const auto check = [&] {
            const std::scoped_lock lock(m_mutex);
            if (!isActive() || (m_stopping && priority != Priority::Export)) throw Cancelled();
        };
        check();
        if (priority == Priority::Visible) return;
        runPendingWork(priority == Priority::Export ? Priority::Analysis : Priority::Visible);
        check();
    }

    void analyse(const Document& document, Generation generation) {
        const auto areScoresCurrent = [this, generation] { return m_generation.scores == generation.scores; };
        const auto postIfCurrent = [&](const std::function<void()>& signal) {
            m_callbackQueue.post([areScoresCurrent, signal] {
                if (areScoresCurrent()) signal();
            });
        };
        const auto postCompletion = [&](const std::function<void()>& signal) {
            m_callbackQueue.post([this, generation, signal] {
                if (m_generation.edit != generation.edit) return;
                m_analysing = false;
                signal();
            });
        };
        Throttle progressThrottle;
        const RunOptions options{
            .forDisplay = true, .skipInvalidInputs = true, .checkpoint = [&](const char* step, double fraction) {
                checkpoint(Priority::Analysis, areScoresCurrent);
                if (progressThrottle.isDue())
                    postIfCurrent([this, step, fraction] { Q_EMIT m_worker.analysisProgress(step, fraction); });
            }};
        const auto onPartial = [&](const Result& result) {
            postIfCurrent([this, result] { Q_EMIT m_worker.resultReady(result); });
        };
        // Interactive use runs many jobs, so the GPU is started whatever the size of this one.
        m_backends.prestartGpu(document.parameters, INFINITY);
        try {
            postCompletion(
                [this, result = m_runner.run(document, options, onPartial)] { Q_EMIT m_worker.resultReady(result); });
        } catch (const Cancelled&) {
            return;
        } catch (const std::exception& error) {
            postCompletion([this, failure = describeFailure(error)] { Q_EMIT m_worker.analysisFailed(failure); });
        }
    }

    void runTask(const Task& task) {
        const TaskId id = task.id;
        Throttle progressThrottle;
        const auto taskCheckpoint = [&](double fraction) {
            checkpoint(task.priority,
                       [&] { return m_activeTaskIds.contains(id) && !(task.isBackground && m_stopping); });
            if (task.priority != Priority::Export || task.isBackground || !progressThrottle.isDue()) return;
            m_callbackQueue.post([this, id, fraction] {
                if (m_activeTaskIds.contains(id)) Q_EMIT m_worker.exportProgress(id, fraction);
            });
        };
        Completion completion;
        try {
            taskCheckpoint(0);
            m_backends.runOnLastBackend(
                taskCheckpoint, [](const Diagnostic&) {}, [&](const Job& job) { completion = task.work(job); });
        } catch (const Cancelled&) {
            completion = [] {};
        } catch (const std::exception& error) {
            completion = [this, id, failure = describeFailure(error)] { Q_EMIT m_worker.taskFailed(id, failure); };
        }
        m_callbackQueue.post([this, id, completion = std::move(completion)] {
            if (deactivateTask(id)) completion();
        });
    }

    Worker& m_worker;
    CallbackQueue m_callbackQueue;

    // Accessed only by the owner's thread.
    std::optional<Document> m_latestDocument;
    bool m_analysing = false;
    TaskId m_lastTaskId = 0;

    // Accessed by both threads.
    std::mutex m_mutex;
    std::condition_variable m_changed;
    Generation m_generation;
    std::optional<Document> m_pendingDocument;
    std::deque<Task> m_tasks;
    std::set<TaskId> m_activeTaskIds;
    bool m_stopping = false;

    // Accessed only by the worker's thread.
    Backends m_backends;
    DocumentRunner m_runner{m_backends};

    std::thread m_thread;
};

Worker::Worker(QObject* parent) : QObject(parent), m_thread(std::make_unique<Thread>(*this)) {}

Worker::~Worker() = default;

void Worker::setDocument(const Document& document) { m_thread->setDocument(document); }

void Worker::cancelAnalysis() { m_thread->cancelAnalysis(); }

Worker::TaskId Worker::submitBackground(std::function<Completion(const RunOptions&, Backends&)> work) {
    return m_thread->enqueueBackground(std::move(work));
}

void Worker::cancel(TaskId task) { m_thread->deactivateTask(task); }

bool Worker::isAnalysing() const { return m_thread->isAnalysing(); }

bool Worker::isBusy() const { return m_thread->isBusy(); }

Worker::TaskId Worker::enqueue(Priority priority, std::function<Completion(const Job&)> work) {
    return m_thread->enqueue(priority, std::move(work));
}

}  // namespace laglens::project
