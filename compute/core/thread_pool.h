#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace laglens {

/// A fixed number of threads for tasks that block, which must not occupy oneTBB's workers. Tasks start in the order of
/// their submission. The destructor waits for the running tasks and discards those that have not started.
class ThreadPool {
public:
    explicit ThreadPool(int threadCount);

    /// Unlike that of std::async, the future's destructor does not wait.
    template <class Function>
    auto submitTask(Function function) {
        const auto task = std::make_shared<std::packaged_task<decltype(function())()>>(std::move(function));
        auto future = task->get_future();
        enqueueTask([task] { (*task)(); });
        return future;
    }

private:
    void enqueueTask(std::function<void()> task);
    void runTasks(const std::stop_token& stopToken);

    std::mutex m_mutex;
    std::condition_variable_any m_taskAdded;
    std::deque<std::function<void()>> m_tasks;
    std::vector<std::jthread> m_threads;  ///< Last, so that they are joined before the other members are destroyed.
};

}  // namespace laglens
