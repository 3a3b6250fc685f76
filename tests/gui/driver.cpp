#include "tests/gui/driver.h"

#include <QAbstractButton>
#include <QApplication>
#include <QDialog>
#include <QDropEvent>
#include <QLineEdit>
#include <QMimeData>
#include <QSettings>

#include <random>

#include "app/formats/audio/wav_writer.h"

namespace laglens::test {
namespace {

const bool kGuiApplicationRegistered = registerApplication([](int& argc, char** argv) {
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    QApplication::setOrganizationName("laglens");
    QApplication::setApplicationName("laglens");
    return std::make_unique<QApplication>(argc, argv);
});

void clickButton(QWidget& parent, const QString& text) {
    for (QAbstractButton* button : parent.findChildren<QAbstractButton*>()) {
        if (button->isVisible() && (button->text().remove('&') == text || button->objectName() == text))
            return QTest::mouseClick(button, Qt::LeftButton, {}, {8, button->height() / 2});
    }
    qFatal("no visible button has the text %s", qPrintable(text));
}

}  // namespace

std::vector<float> ChirpRecording::makeChirp() {
    std::vector<float> values(kChirpLength);
    for (Index position = 0; position < kChirpLength; ++position)
        values[position] = std::sin(M_PI * position / kChirpLength) * std::sin(position * (0.3 + position * 5e-4));
    return values;
}

std::vector<float> ChirpRecording::makeSignal() {
    std::mt19937 random(7);
    std::vector<float> values(kLength);
    for (float& value : values) value = (random() % 2001 - 1000.0) * 1e-4;
    const std::vector<float> chirp = makeChirp();
    constexpr std::array kGains{0.9F, 0.3F, 0.07F, -0.2F};
    for (std::size_t index = 0; index < kChirpPositions.size(); ++index) {
        for (Index position = 0; position < kChirpLength; ++position)
            values[kChirpPositions[index] + position] += kGains[index] * chirp[position];
    }
    return values;
}

QString writeAudioFile(const QString& path, const std::vector<std::vector<float>>& channels) {
    const std::vector<Samples> samples(channels.begin(), channels.end());
    formats::OutputFile file(path);
    formats::writeWav(file, samples, ChirpRecording::kRate);
    file.commit();
    return path;
}

QByteArray readFileContents(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

Driver::Driver() {
    qputenv("XDG_DATA_HOME", path(".data").toUtf8());
    qputenv("XDG_CONFIG_HOME", path(".config").toUtf8());
    qputenv("PULSE_SERVER", "unix:" + path("no-sound-server").toUtf8());
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, path(".config"));
    QObject::connect(&m_dialogTimer, &QTimer::timeout, &m_dialogTimer, [this] { handleActiveDialog(); });
    m_dialogTimer.start(10);
    restart();
}

void Driver::restart() {
    restartWithoutWaiting();
    waitUntilIdle();
}

void Driver::restartWithoutWaiting() {
    m_window.reset();
    m_window = std::make_unique<gui::MainWindow>();
    m_window->resize(1366, 700);
    m_window->show();
}

void Driver::waitUntilIdle() {
    for (int pass = 0; pass < 2; ++pass) {
        QCoreApplication::processEvents();
        if (!QTest::qWaitFor([this] { return m_window->isIdle(); }, 120000))
            qFatal("timeout: the window is not idle after 120 s");
    }
}

void Driver::pressKeys(const QKeySequence& keys) {
    m_window->activateWindow();
    if (!QTest::qWaitForWindowActive(m_window.get())) qFatal("the window cannot be activated");
    QTest::keySequence(m_window->windowHandle(), keys);
    waitUntilIdle();
}

void Driver::triggerAction(const QString& actionName) {
    m_window->findAction(actionName)->trigger();
    waitUntilIdle();
}

void Driver::typeText(const QString& fieldName, const QString& text) {
    auto* field = m_window->findChild<QLineEdit*>(fieldName);
    field->selectAll();
    QTest::keyClick(field, Qt::Key_Backspace);
    QTest::keyClicks(field, text);
    QTest::keyClick(field, Qt::Key_Return);
    waitUntilIdle();
}

void Driver::dropFiles(const QStringList& paths, const QWidget* target) {
    QList<QUrl> urls;
    for (const QString& filePath : paths) urls << QUrl::fromLocalFile(filePath);
    QMimeData data;
    data.setUrls(urls);
    const QPoint position = target ? target->geometry().center() : m_window->rect().center();
    QDragEnterEvent enterEvent(position, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent dropEvent(position, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(m_window.get(), &enterEvent);
    QApplication::sendEvent(m_window.get(), &dropEvent);
    waitUntilIdle();
}

widgets::Geometry Driver::getPaneGeometry(widgets::PlotView& view, const QString& paneName) {
    const widgets::PaneLayout* paneLayout = view.figureLayout().findPane(paneName);
    if (!paneLayout) qFatal("no pane is named %s", qPrintable(paneName));
    return paneLayout->geometry;
}

void Driver::click(widgets::PlotView& view, const QString& paneName, QPointF value) {
    QTest::mouseClick(&view, Qt::LeftButton, {}, getPaneGeometry(view, paneName).mapToPainter(value).toPoint());
    waitUntilIdle();
}

void Driver::drag(widgets::PlotView& view, const QString& paneName, QPointF fromValue, QPointF toValue) {
    const widgets::Geometry geometry = getPaneGeometry(view, paneName);
    drag(view, geometry.mapToPainter(fromValue).toPoint(), geometry.mapToPainter(toValue).toPoint());
}

void Driver::drag(QWidget& widget, QPoint from, QPoint to) {
    constexpr int kMoveCount = 4;
    QTest::mousePress(&widget, Qt::LeftButton, {}, from);
    for (int move = 1; move <= kMoveCount; ++move) {
        const QPointF position = from + (to - from) * move / kMoveCount;
        QMouseEvent event(QEvent::MouseMove, position, widget.mapToGlobal(position), Qt::NoButton, Qt::LeftButton, {});
        QApplication::sendEvent(&widget, &event);
        QCoreApplication::processEvents();
    }
    QTest::mouseRelease(&widget, Qt::LeftButton, {}, to);
    waitUntilIdle();
}

void Driver::scrollWheel(widgets::PlotView& view, QPoint position, int notches, Qt::KeyboardModifiers modifiers) {
    QWheelEvent event(position, view.mapToGlobal(position), {}, {0, notches * QWheelEvent::DefaultDeltasPerStep}, {},
                      modifiers, Qt::NoScrollPhase, false);
    QApplication::sendEvent(&view, &event);
    waitUntilIdle();
}

void Driver::queueDialogHandler(const std::function<void(QDialog&)>& handler) { m_dialogHandlers.push_back(handler); }

void Driver::queueDialogPath(const QString& path) {
    queueDialogHandler([path](QDialog& dialog) {
        auto* field = dialog.findChild<QLineEdit*>("fileNameEdit");
        field->setText(path);
        dialog.accept();
    });
}

void Driver::queueDialogButton(const QString& text) {
    queueDialogHandler([text](QDialog& dialog) { clickButton(dialog, text); });
}

void Driver::handleActiveDialog() {
    auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
    if (!dialog) return;
    if (m_dialogHandlers.empty()) qFatal("an unexpected dialog opened: %s", qPrintable(dialog->windowTitle()));
    // Tab selects the next field's text only in an active dialog. The next timer tick retries.
    if (!dialog->isActiveWindow()) return dialog->activateWindow();
    const auto handler = m_dialogHandlers.front();
    m_dialogHandlers.pop_front();
    handler(*dialog);
}

void Driver::pressButton(const QString& text) {
    clickButton(*m_window, text);
    waitUntilIdle();
}

void Driver::openChirpRecording() {
    dropFiles({writeAudioFile(path("signal.wav"), {ChirpRecording::makeSignal()})});
    triggerAction("Spectrogram");
    dropFiles({writeAudioFile(path("chirp.wav"), {ChirpRecording::makeChirp()})}, &m_window->kernelsPanel());
    typeText("threshold", "0.3");
}

std::vector<Index> Driver::getMatchPositions() {
    std::vector<Index> positions;
    if (!session().tableResult().get<ScanOutput>()) return positions;
    for (const Detection& detection : session().tableResult().get<ScanOutput>()->detections)
        positions.push_back(detection.peak.position);
    return positions;
}

}  // namespace laglens::test
