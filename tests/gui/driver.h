#pragma once

#include <QTemporaryDir>

#include "app/gui/main_window.h"
#include "tests/support/test.h"

namespace laglens::test {

/// A recording of noise with one chirp at each of kChirpPositions, with gains 0.9, 0.3, 0.07 and -0.2.
struct ChirpRecording {
    static constexpr double kRate = 8000;
    static constexpr Index kLength = 160'000;
    static constexpr Index kChirpLength = 2000;
    static constexpr std::array<Index, 4> kChirpPositions{20'000, 61'234, 99'999, 140'321};

    static std::vector<float> makeChirp();
    static std::vector<float> makeSignal();
};

/// Writes `channels` as WAV at ChirpRecording::kRate, and returns `path`.
QString writeAudioFile(const QString& path, const std::vector<std::vector<float>>& channels);

QByteArray readFileContents(const QString& path);

/// Drives the real MainWindow through mouse and key events. Settings and recovery files go to a temporary directory,
/// and there is no audio server.
class Driver {
public:
    Driver();

    QString path(const QString& name) const { return m_directory.filePath(name); }
    gui::MainWindow& window() { return *m_window; }
    gui::Session& session() { return m_window->session(); }
    widgets::PlotView& plots() { return m_window->plots().mainView(); }
    widgets::PlotView& detail() { return m_window->plots().detailView(); }

    /// Replaces the window with a new one, as on a program restart, and waits until it is idle.
    void restart();

    void restartWithoutWaiting();

    /// Waits until all computation and rendering have finished.
    void waitUntilIdle();

    /// Each of these ends with waitUntilIdle().
    void pressKeys(const QKeySequence& keys);
    void triggerAction(const QString& actionName);
    void typeText(const QString& fieldName, const QString& text);
    void dropFiles(const QStringList& paths, const QWidget* target = nullptr);
    void click(widgets::PlotView& view, const QString& paneName, QPointF value);
    void drag(widgets::PlotView& view, const QString& paneName, QPointF fromValue, QPointF toValue);
    void drag(QWidget& widget, QPoint from, QPoint to);
    void scrollWheel(widgets::PlotView& view, QPoint position, int notches, Qt::KeyboardModifiers modifiers = {});

    /// Each call queues the response to one future modal dialog, in FIFO order.
    void queueDialogHandler(const std::function<void(QDialog&)>& handler);
    void queueDialogPath(const QString& path);
    void queueDialogButton(const QString& text);
    bool hasPendingDialogHandlers() const { return !m_dialogHandlers.empty(); }

    /// Presses a button of a notice or of the welcome page, by its text or its object name.
    void pressButton(const QString& text);

    static widgets::Geometry getPaneGeometry(widgets::PlotView& view, const QString& paneName);

    /// Opens the ChirpRecording on its waveform with its chirp as the kernel, and sets the threshold to 0.3.
    void openChirpRecording();
    std::vector<Index> getMatchPositions();

private:
    void handleActiveDialog();

    QTemporaryDir m_directory;
    std::unique_ptr<gui::MainWindow> m_window;
    std::deque<std::function<void(QDialog&)>> m_dialogHandlers;
    QTimer m_dialogTimer;
};

}  // namespace laglens::test
