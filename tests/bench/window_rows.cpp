// GUI workloads. They drive the real window off screen, with an hour of 8 kHz audio and 64 kernels on either back end,
// or with a day of a network.
#include <QApplication>
#include <QScrollBar>
#include <QTemporaryDir>
#include <QWheelEvent>

#include <random>

#include "app/formats/array/npy_writer.h"
#include "app/formats/audio/wav_writer.h"
#include "app/gui/gallery_panel.h"
#include "app/gui/main_window.h"
#include "compute/core/error.h"
#include "tests/bench/bench.h"
#include "tests/bench/window_network.h"

namespace laglens::bench {
namespace {

constexpr double kWindowRate = 8000;
constexpr Index kWindowSampleCount = 3600 * 8000;
constexpr Index kWindowKernelCount = 64;
constexpr Index kWindowKernelLength = 500;
constexpr Index kCopiesPerKernel = 20;

struct WindowLatencies {
    double panMs = 0;
    double thresholdMs = 0;
    double maxStallMs = 0;
    double recomputeMs = 0;
};

/// Writes noise in which 64 ranges recur at various gains to `path`. Those ranges are the document's kernels.
project::Document createHourLongDocument(const QString& path) {
    std::mt19937 random(5);
    std::vector<float> values(kWindowSampleCount);
    for (float& value : values) value = random() * 0x1p-32F - 0.5F;
    project::Document document{.inputs = {path}};
    for (Index kernel = 0; kernel < kWindowKernelCount; ++kernel) {
        const Index source = 10'000 + kernel * 400'000;
        document.kernels.windows.push_back(
            {"kernel " + std::to_string(kernel), {}, source / kWindowRate, kWindowKernelLength / kWindowRate});
        for (Index copy = 0; copy < kCopiesPerKernel; ++copy) {
            const Index target = random() % (kWindowSampleCount - kWindowKernelLength);
            for (Index position = 0; position < kWindowKernelLength; ++position)
                values[target + position] += (0.4F + 0.1F * copy) * values[source + position];
        }
    }
    formats::OutputFile file(path);
    formats::writeWav(file, std::array{Samples(std::move(values))}, kWindowRate);
    file.commit();
    document.parameters.setText("threshold", "0.5");
    return document;
}

/// Runs the event loop and records the longest interval between ticks of a 1 ms timer.
class EventLoopMonitor {
public:
    explicit EventLoopMonitor(gui::MainWindow& window) : m_window(window) {
        QObject::connect(&m_heartbeat, &QTimer::timeout, &m_heartbeat, [this] {
            m_maxStallMs = std::max(m_maxStallMs, m_sinceHeartbeat.nsecsElapsed() * 1e-6);
            m_sinceHeartbeat.start();
        });
        m_heartbeat.setTimerType(Qt::PreciseTimer);
        m_heartbeat.start(1);
        m_sinceHeartbeat.start();
    }

    /// Returns the milliseconds from the start of `action` until `isDone` returns true.
    double timeUntil(const std::function<void()>& action, const std::function<bool()>& isDone) {
        QElapsedTimer timer;
        timer.start();
        action();
        do {
            QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
        } while (!isDone());
        return timer.nsecsElapsed() * 1e-6;
    }

    double timeUntilIdle(const std::function<void()>& action) {
        const double elapsed = timeUntil(action, [this] { return m_window.isIdle(); });
        if (!m_window.session().isUpToDate())
            throw Error("the window has no result: " + m_window.session().failureMessage().toStdString());
        return elapsed;
    }

    double maxStallMs() const { return m_maxStallMs; }

private:
    gui::MainWindow& m_window;
    QTimer m_heartbeat;
    QElapsedTimer m_sinceHeartbeat;
    double m_maxStallMs = 0;
};

double computeMedian(std::vector<double> times) {
    std::ranges::sort(times);
    return times[times.size() / 2];
}

/// Zooms from the full hour in to samples and back out, panning at every level, without waiting for tiles.
double measureMedianPanMs(gui::MainWindow& window, EventLoopMonitor& monitor) {
    widgets::PlotView& view = window.plots().mainView();
    const QPointF pointer = view.figureLayout().findPane("Surface")->geometry.area.center();
    std::vector<double> times;
    for (int step = 0; step < 200; ++step) {
        const int notches = step % 2 == 1 ? -1 : step < 100 ? 1 : -1;
        QWheelEvent event(pointer, pointer, {}, {0, notches * QWheelEvent::DefaultDeltasPerStep}, {},
                          step % 2 == 1 ? Qt::ShiftModifier : Qt::NoModifier, Qt::NoScrollPhase, false);
        times.push_back(
            monitor.timeUntil([&] { QApplication::sendEvent(&view, &event); }, [&] { return view.isUpToDate(); }));
    }
    monitor.timeUntilIdle([&] { window.findAction("Zoom to all")->trigger(); });
    return computeMedian(times);
}

/// Times each threshold drag step until the plots and the table show the new matches.
double measureMedianThresholdMs(gui::MainWindow& window, EventLoopMonitor& monitor) {
    widgets::PlotView& view = window.plots().mainView();
    const widgets::Geometry scorePane = view.figureLayout().findPane("Score")->geometry;
    const auto sendMouseEvent = [&](QEvent::Type type, double score) {
        const QPointF position(scorePane.area.center().x(), scorePane.mapY(score));
        QMouseEvent event(type, position, position, type == QEvent::MouseMove ? Qt::NoButton : Qt::LeftButton,
                          Qt::LeftButton, {});
        QApplication::sendEvent(&view, &event);
    };
    sendMouseEvent(QEvent::MouseButtonPress, 0.5);
    std::vector<double> times;
    for (int step = 0; step < 41; ++step) {
        const Shared<ScanOutput> before = window.session().result().get<ScanOutput>();
        times.push_back(monitor.timeUntilIdle([&] { sendMouseEvent(QEvent::MouseMove, 0.9 - 0.01 * step); }));
        if (window.session().result().get<ScanOutput>() == before)
            throw Error("dragging the threshold changed nothing");
    }
    sendMouseEvent(QEvent::MouseButtonRelease, 0.5);
    return computeMedian(times);
}

/// Returns the larger of the median latencies of a band edit and a kernel edit.
double measureMedianRecomputeMs(gui::MainWindow& window, EventLoopMonitor& monitor, int runCount) {
    std::vector<double> bandTimes;
    std::vector<double> kernelTimes;
    for (int run = 0; run < runCount; ++run) {
        const auto timeEdit = [&](const figures::SceneContext::Change& change) {
            return monitor.timeUntilIdle([&] { window.session().applyEdit({}, change); });
        };
        bandTimes.push_back(timeEdit(
            [run](project::Document& document) { document.parameters.set("band", Interval{200.0 + 10 * run, 3500}); }));
        kernelTimes.push_back(
            timeEdit([run](project::Document& document) { document.kernels.windows.back().start = 100.0 + run; }));
    }
    return std::max(computeMedian(bandTimes), computeMedian(kernelTimes));
}

/// Opens the document that `createDocument` writes into a temporary directory, and calls `measure` with its result.
void runWindow(bool onGpu, const std::function<project::Document(const QTemporaryDir&)>& createDocument,
               const std::function<void(gui::MainWindow&, EventLoopMonitor&)>& measure) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    int argc = 1;
    std::string name = "laglens-bench";
    std::array<char*, 2> argv{name.data(), nullptr};
    const QApplication application(argc, argv.data());
    const QTemporaryDir directory;
    project::Document document = createDocument(directory);
    document.parameters.setText("backend", onGpu ? "cuda" : "cpu");

    // The first frames load fonts and styles, so they are rendered before the measurement starts.
    gui::MainWindow window(false);
    window.resize(1600, 900);
    window.show();
    EventLoopMonitor(window).timeUntil([] {}, [&] { return window.isIdle(); });

    EventLoopMonitor monitor(window);
    monitor.timeUntilIdle([&] { window.session().reset(document); });
    measure(window, monitor);
}

WindowLatencies measureWindow(bool onGpu) {
    WindowLatencies latencies;
    const auto createDocument = [](const QTemporaryDir& directory) {
        return createHourLongDocument(directory.filePath("hour.wav"));
    };
    runWindow(onGpu, createDocument, [&](gui::MainWindow& window, EventLoopMonitor& monitor) {
        monitor.timeUntilIdle([&] { window.findAction("Spectrogram")->trigger(); });
        latencies.panMs = measureMedianPanMs(window, monitor);
        latencies.thresholdMs = measureMedianThresholdMs(window, monitor);
        latencies.recomputeMs = measureMedianRecomputeMs(window, monitor, onGpu ? 7 : 3);
        latencies.maxStallMs = monitor.maxStallMs();
    });
    return latencies;
}

/// Times a new band on a network until the plots and the table show its matches.
WorkloadMetrics benchmarkNetworkRetune(Backend& backend) {
    const NetworkRecord record{.seconds = backend.isGpu() ? 86'400 : 86'400 / 16};
    std::vector<double> times;
    const auto createDocument = [&](const QTemporaryDir& directory) { return record.write(directory.path()); };
    runWindow(backend.isGpu(), createDocument, [&](gui::MainWindow& window, EventLoopMonitor& monitor) {
        for (int run = 1; run <= 7; ++run) {
            times.push_back(monitor.timeUntilIdle([&] {
                window.session().applyEdit({}, [run](project::Document& document) {
                    document.parameters.set("band", Interval{2 + 0.1 * run, 15});
                });
            }));
            const std::vector<Detection>& detections = window.session().result().get<ScanOutput>()->detections;
            if (std::ranges::count_if(detections, [](const Detection& match) { return match.peak.score > 0.6; }) !=
                record.getEventCount())
                throw Error("the matches are not the record's events");
        }
    });
    return {.residentMs = computeMedian(times)};
}

/// Times a frame of zooming and panning the image of 5000 channels, with a kernel of all of them.
WorkloadMetrics benchmarkArrayFrame(Backend& backend) {
    constexpr Index kChannelCount = 5000;
    constexpr Index kSampleCount = 6000;
    const auto createDocument = [](const QTemporaryDir& directory) {
        std::mt19937 random(5);
        std::vector<float> values(kChannelCount * kSampleCount);
        for (float& value : values) value = random() * 0x1p-32F - 0.5F;
        project::Document document{.inputs = {directory.filePath("array.npy")}};
        formats::OutputFile file(document.inputs.front());
        formats::NpyWriter writer(file, {kChannelCount, kSampleCount});
        writer.append(values);
        writer.finish();
        file.commit();
        document.kernels.windows = {{"event", "array:*", 10.0, 1}};
        document.parameters.setText("rate", "100");
        return document;
    };
    double frameMs = 0;
    runWindow(backend.isGpu(), createDocument, [&](gui::MainWindow& window, EventLoopMonitor& monitor) {
        frameMs = measureMedianPanMs(window, monitor);
    });
    return {.residentMs = frameMs};
}

struct GalleryLatencies {
    double frameMs = 0;
    double pageMs = 0;
    double verdictsMs = 0;
};

/// Scrolls through 100,000 matches in noise, and rejects 10,000 of them in one step.
GalleryLatencies measureGallery(bool onGpu) {
    constexpr int kMatchCount = 100'000;
    constexpr int kRejectedCount = 10'000;
    const auto createDocument = [](const QTemporaryDir& directory) {
        project::Document document = createHourLongDocument(directory.filePath("hour.wav"));
        document.kernels.windows.resize(4);
        document.parameters.setText("threshold", "0.1");
        return document;
    };
    GalleryLatencies latencies;
    runWindow(onGpu, createDocument, [&](gui::MainWindow& window, EventLoopMonitor& monitor) {
        monitor.timeUntilIdle([&] { window.setGalleryVisible(true); });
        if (std::ssize(window.gallery().getRows()) < kMatchCount) throw Error("the gallery has under 100,000 matches");
        widgets::ThumbnailGrid& grid = window.gallery().getGrid();
        const auto scrollBy = [&grid](int pixelCount) {
            grid.verticalScrollBar()->setValue(grid.verticalScrollBar()->value() + pixelCount);
            grid.viewport()->repaint();
        };
        std::vector<double> frameTimes(200);
        std::ranges::generate(frameTimes,
                              [&] { return monitor.timeUntil([&] { scrollBy(50); }, [] { return true; }); });
        std::vector<double> pageTimes(21);
        std::ranges::generate(pageTimes, [&] { return monitor.timeUntilIdle([&] { scrollBy(10 * grid.height()); }); });
        grid.selectionModel()->select(
            QItemSelection(grid.model()->index(0, 0), grid.model()->index(kRejectedCount - 1, 0)),
            QItemSelectionModel::ClearAndSelect);
        latencies = {computeMedian(frameTimes), computeMedian(pageTimes),
                     monitor.timeUntilIdle([&] { window.findAction("Reject")->trigger(); })};
    });
    return latencies;
}

/// One call of measureGallery supplies all three workloads.
bool registerGalleryWorkload(const char* name, double GalleryLatencies::* field) {
    return registerWorkload(name, [field](Backend& backend) {
        static const GalleryLatencies kLatencies = measureGallery(backend.isGpu());
        return WorkloadMetrics{.residentMs = kLatencies.*field};
    });
}

/// One call of measureWindow supplies all four workloads.
bool registerWindowWorkload(const char* name, double WindowLatencies::* field) {
    return registerWorkload(name, [field](Backend& backend) {
        static const WindowLatencies kLatencies = measureWindow(backend.isGpu());
        return WorkloadMetrics{.residentMs = kLatencies.*field};
    });
}

const bool kWindowWorkloadsRegistered = registerWindowWorkload("window-pan", &WindowLatencies::panMs) &&
                                        registerWindowWorkload("window-threshold", &WindowLatencies::thresholdMs) &&
                                        registerWindowWorkload("window-stall", &WindowLatencies::maxStallMs) &&
                                        registerWindowWorkload("window-retune", &WindowLatencies::recomputeMs) &&
                                        registerWorkload("window-array-frame", benchmarkArrayFrame) &&
                                        registerWorkload("window-retune-network", benchmarkNetworkRetune) &&
                                        registerGalleryWorkload("gallery-scroll", &GalleryLatencies::frameMs) &&
                                        registerGalleryWorkload("gallery-page", &GalleryLatencies::pageMs) &&
                                        registerGalleryWorkload("gallery-verdicts", &GalleryLatencies::verdictsMs);

}  // namespace
}  // namespace laglens::bench
