#include "app/project/runner/worker.h"

#include <atomic>
#include <random>
#include <thread>

#include "tests/project/example_fixture.h"

namespace laglens::test {

class WorkerTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        m_worker = std::make_unique<project::Worker>();
        m_results.clear();
        m_failures.clear();
        connect(m_worker.get(), &project::Worker::resultReady,
                [&](const project::Result& result) { m_results.push_back(result); });
        connect(m_worker.get(), &project::Worker::analysisFailed, [&](const Diagnostic& failure) {
            m_failures << (failure.code == DiagnosticCode::IncompleteInput ? "hint" : failure.message.text().c_str());
        });
        connect(m_worker.get(), &project::Worker::taskFailed, [&](project::Worker::TaskId, const Diagnostic& failure) {
            m_failures << failure.message.text().c_str();
        });
    }

    void tracesAreEmittedBeforeScoresOrFailure() {
        project::Document document = m_fixture.document;
        m_worker->setDocument(document);
        QVERIFY(waitUntilIdle());
        QVERIFY(!m_results.front().isComplete && m_results.back().isComplete);
        QCOMPARE(m_results.front().traces, m_results.back().traces);

        document.kernels = {};
        m_worker->setDocument(document);
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_failures, {"hint"});
        QCOMPARE(m_results.back().traces->size(), 1);
    }

    void higherPriorityTasksPreemptExport() {
        std::atomic<bool> shouldFinish = false;
        QStringList completionOrder;
        m_worker->submit(
            project::Worker::Priority::Export,
            [&](const Job& job) {
                while (!shouldFinish) {
                    job.checkpoint(0);
                    std::this_thread::yield();
                }
            },
            [&] { completionOrder << "export"; });
        m_worker->setDocument(m_fixture.document);
        m_worker->cancelAnalysis();
        m_worker->submit(
            project::Worker::Priority::Visible, [](const Job&) { return "tile"; },
            [&](const char* name) { completionOrder << name; });
        m_worker->setDocument(m_fixture.document);
        const bool analysed = QTest::qWaitFor([&] { return !m_worker->isAnalysing(); }, 60'000);
        shouldFinish = true;
        QVERIFY(analysed && waitUntilIdle());
        QCOMPARE(completionOrder, (QStringList{"tile", "export"}));
    }

    void reportsFailedTasksButNotCancelledTasks() {
        bool wasCallbackInvoked = false;
        const auto loopUntilCancelled = [](const Job& job) {
            while (true) job.checkpoint(0);
        };
        const project::Worker::TaskId task = m_worker->submit(project::Worker::Priority::Visible, loopUntilCancelled,
                                                              [&] { wasCallbackInvoked = true; });
        m_worker->submit(
            project::Worker::Priority::Export, [](const Job&) { throw Error("disk full"); },
            [&] { wasCallbackInvoked = true; });
        m_worker->cancel(task);
        QVERIFY(waitUntilIdle());
        QVERIFY(!wasCallbackInvoked);
        QCOMPARE(m_failures, {"disk full"});
    }

    void destructorWaitsForExports() {
        std::atomic<int> finishedCount = 0;
        for (int count = 0; count < 3; ++count) {
            m_worker->submit(
                project::Worker::Priority::Export,
                [&](const Job& job) {
                    job.checkpoint(0);
                    ++finishedCount;
                },
                [] {});
        }
        m_worker->setDocument(m_fixture.document);
        m_worker.reset();
        QCOMPARE(finishedCount, 3);
    }

    void rapidRandomEditsConvergeToFinalResult() {
        std::mt19937 random(1);
        project::Document document = m_fixture.document;
        for (int edit = 0; edit < 1000; ++edit) {
            switch (random() % 8) {
                case 0: document.parameters.set("band", Interval{1.0 + random() % 3, 20}); break;
                case 1: document.edits["family C"].disabled = random() % 2 == 0; break;
                case 2: document.analysis = kAnalyses[random() % 4]; break;
                case 3: m_worker->cancelAnalysis(); break;
                case 4: document.inputs = random() % 4 == 0 ? QStringList() : m_fixture.document.inputs; break;
                default:
                    document.parameters.set("threshold",
                                            Threshold{Threshold::Kind::Absolute, 0.3 + random() % 60 / 100.0});
            }
            m_worker->setDocument(document);
            if (!m_results.empty())
                QVERIFY(m_results.back().isComplete ==
                        !formatTableAsCsv(project::makeResultTable(m_results.back())).startsWith('\n'));
            if (random() % 10 == 0) QTest::qWait(random() % 15);
        }
        document.analysis = Analysis::Scan;
        document.inputs = m_fixture.document.inputs;
        m_worker->setDocument(document);
        QVERIFY(waitUntilIdle());
        QVERIFY(m_results.back().document == document);
        QCOMPARE(m_results.back().get<ScanOutput>()->detections.size(),
                 runWithoutCache(document).get<ScanOutput>()->detections.size());
    }

private:
    bool waitUntilIdle() {
        return QTest::qWaitFor([&] { return !m_worker->isBusy(); }, 60'000);
    }

    SwarmFixture m_fixture;
    std::unique_ptr<project::Worker> m_worker;
    std::vector<project::Result> m_results;
    QStringList m_failures;
};

LAGLENS_TEST(WorkerTest)

}  // namespace laglens::test

#include "worker_test.moc"
