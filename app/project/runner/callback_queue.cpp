#include "app/project/runner/callback_queue.h"

#include <fcntl.h>
#include <unistd.h>

#include "compute/core/error.h"

namespace laglens::project {

CallbackQueue::CallbackQueue() {
    if (pipe2(m_pipe, O_CLOEXEC | O_NONBLOCK) != 0) throw Error("There are too many open files to start the worker.");
    m_notifier = std::make_unique<QSocketNotifier>(m_pipe[0], QSocketNotifier::Read);
    QObject::connect(m_notifier.get(), &QSocketNotifier::activated, m_notifier.get(), [this] { invokeNext(); });
}

CallbackQueue::~CallbackQueue() {
    m_notifier.reset();
    close(m_pipe[0]);
    close(m_pipe[1]);
}

void CallbackQueue::post(std::function<void()> callback) {
    const std::scoped_lock lock(m_mutex);
    if (m_callbacks.empty()) std::ignore = write(m_pipe[1], "", 1);
    m_callbacks.push_back(std::move(callback));
}

void CallbackQueue::invokeNext() {
    std::unique_lock lock(m_mutex);
    if (m_callbacks.empty()) return;
    const std::function<void()> callback = std::move(m_callbacks.front());
    m_callbacks.pop_front();
    char byte = 0;
    if (m_callbacks.empty()) std::ignore = read(m_pipe[0], &byte, 1);
    lock.unlock();
    callback();
}

}  // namespace laglens::project
