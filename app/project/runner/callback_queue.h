#pragma once

#include <QSocketNotifier>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace laglens::project {

/// Runs callbacks in the event loop of the thread that created it. It uses a mutex and a pipe, not queued signals, so
/// that ThreadSanitizer sees the synchronisation with an uninstrumented Qt.
class CallbackQueue {
public:
    CallbackQueue();
    ~CallbackQueue();

    /// Thread-safe. Callbacks run in order; one may run a nested event loop, or destroy this queue.
    void post(std::function<void()> callback);

private:
    void invokeNext();

    int m_pipe[2] = {};  ///< Contains one byte while callbacks are pending.
    std::unique_ptr<QSocketNotifier> m_notifier;
    std::mutex m_mutex;
    std::deque<std::function<void()>> m_callbacks;
};

}  // namespace laglens::project
