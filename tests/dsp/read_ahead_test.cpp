#include "compute/core/read_ahead.h"

#include <unistd.h>

#include <atomic>
#include <set>
#include <stdexcept>

#include "tests/support/test.h"

namespace laglens::test {

class ReadAheadTest : public QObject {
    Q_OBJECT

private slots:
    void loadsEachIndexOnceOnAtMostDepthThreads() {
        constexpr int kDepth = 3;
        constexpr Index kIndexCount = 200;
        std::mutex mutex;
        std::set<pid_t> threadIds;
        std::vector<int> loadCounts(kIndexCount);
        const auto load = [&](Index index) {
            const std::scoped_lock lock(mutex);
            threadIds.insert(gettid());
            ++loadCounts.at(index);
            return 10 * index;
        };
        ReadAhead<Index> reader(load, {0, kIndexCount}, kDepth);
        for (Index index = 0; index < kIndexCount; ++index) QCOMPARE(reader.get(index, [] {}), 10 * index);
        QCOMPARE(loadCounts, std::vector<int>(kIndexCount, 1));
        QCOMPARE_LE(std::ssize(threadIds), kDepth);
    }

    void rethrowsALoadErrorOnlyForItsIndex() {
        const auto load = [](Index index) { return index == 2 ? throw std::runtime_error("load failed") : index; };
        ReadAhead<Index> reader(load, {0, 10}, 4);
        QCOMPARE(reader.get(0, [] {}), 0);
        QCOMPARE(reader.get(1, [] {}), 1);
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, reader.get(2, [] {}));
        QCOMPARE(reader.get(8, [] {}), 8);
        QCOMPARE(reader.get(0, [] {}), 0);
    }

    void destructorWaitsForRunningLoads() {
        std::atomic<int> runningCount = 0;
        {
            const auto load = [&](Index index) {
                ++runningCount;
                std::this_thread::sleep_for(std::chrono::milliseconds(10 * index));
                --runningCount;
                return index;
            };
            ReadAhead<Index> reader(load, {0, 10}, 4);
            QCOMPARE(reader.get(0, [] {}), 0);
            QCOMPARE(reader.get(1, [] {}), 1);
        }
        QCOMPARE(runningCount.load(), 0);
    }
};

LAGLENS_TEST(ReadAheadTest)

}  // namespace laglens::test

#include "read_ahead_test.moc"
