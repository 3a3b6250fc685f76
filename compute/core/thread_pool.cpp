#include "compute/core/thread_pool.h"

namespace laglens {

ThreadPool::ThreadPool(int threadCount) {
    for (int index = 0; index < threadCount; ++index)
        m_threads.emplace_back([this](const std::stop_token& stopToken) { runTasks(stopToken); });
}

void ThreadPool::enqueueTask(std::function<void()> task) {
    {
        const std::scoped_lock lock(m_mutex);
        m_tasks.push_back(std::move(task));
    }
    m_taskAdded.notify_one();
}

void ThreadPool::runTasks(const std::stop_token& stopToken) {
    while (true) {
        std::unique_lock lock(m_mutex);
        m_taskAdded.wait(lock, stopToken, [this] { return !m_tasks.empty(); });
        if (stopToken.stop_requested()) return;
        const std::function<void()> task = std::move(m_tasks.front());
        m_tasks.pop_front();
        lock.unlock();
        task();
    }
}

}  // namespace laglens
