#include <QApplication>
#include <QCommandLineParser>

#include <algorithm>
#include <array>
#include <iostream>

#include "app/gui/main_window.h"
#include "app/project/examples/examples.h"
#include "app/project/export/record.h"
#include "compute/core/error.h"

namespace laglens::gui {
namespace {

constexpr int kIdlePollMs = 50;

/// Once all work is computed and drawn, saves a screenshot of `window` to `path` and exits.
void saveScreenshotWhenIdle(MainWindow& window, const QString& path, bool expectsTraces) {
    auto* poller = new QTimer(&window);
    QObject::connect(poller, &QTimer::timeout, &window, [&window, path, expectsTraces, wasIdle = false]() mutable {
        // Requires two consecutive idle polls, since a result may post a notice, which changes the layout.
        if (!std::exchange(wasIdle, window.isIdle()) || !wasIdle) return;
        const Session& session = window.session();
        if (const QString notices = window.notices().text(); !notices.isEmpty())
            std::cerr << notices.toStdString() << '\n';
        if (session.isUpToDate()) std::cerr << "Computed on " << session.result().backend << '\n';
        try {
            project::writeOutput(session.document(), path, widgets::encodePng(window.grab().toImage()).toStdString());
            const bool lacksFiles = expectsTraces && session.result().traces->empty();
            QApplication::exit(session.failureMessage().isEmpty() && !lacksFiles ? 0 : 1);
        } catch (const Error& error) {
            std::cerr << error.what() << '\n';
            QApplication::exit(1);
        }
    });
    poller->start(kIdlePollMs);
}

/// The offscreen platform warns about each window's size hints, which would obscure the notices.
void printMessageUnlessSizeHint(QtMsgType, const QMessageLogContext&, const QString& message) {
    if (!message.contains("propagateSizeHints")) std::cerr << message.toStdString() << '\n';
}

[[noreturn]] void exitWithUsageError(const QString& message) {
    std::cerr << message.toStdString() << '\n';
    std::exit(2);
}

}  // namespace
}  // namespace laglens::gui

int main(int argc, char** argv) {
    using namespace laglens;
    using namespace laglens::gui;
    // Qt aborts without a display, which --help, --version and --screenshot do not need.
    const bool lacksDisplay =
        std::ranges::all_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}, qEnvironmentVariableIsEmpty);
    if (lacksDisplay) qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("laglens");
    QApplication::setApplicationName("laglens");
    QApplication::setApplicationVersion(LAGLENS_VERSION);
    QApplication::setDesktopFileName("laglens");

    QStringList exampleKeys;
    for (const project::Example& example : project::getExamples()) exampleKeys << example.key;
    QCommandLineParser parser;
    parser.setApplicationDescription("Cross-correlation and template matching for audio and seismic data.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument("file", "Recordings, catalogues, stations, directories of them, or one project.",
                                 "[FILE...]");
    parser.addOptions({{"kernels", "A file or directory of kernels. May be repeated.", "FILE"},
                       {"example", "Opens an example and analyses it: " + exampleKeys.join(", ") + '.', "NAME"},
                       {"theme", "light or dark.", "NAME"},
                       {"size", "The window's size, such as 1600x900.", "WxH"},
                       {"screenshot", "Waits for the result, saves the window as PNG and ends.", "FILE"}});
    if (!parser.parse(QApplication::arguments())) exitWithUsageError(parser.errorText());
    parser.process(application);
    if (lacksDisplay && QApplication::platformName() == "offscreen" && !parser.isSet("screenshot"))
        exitWithUsageError(
            "There is no display, since DISPLAY and WAYLAND_DISPLAY are not set. Give --screenshot FILE, "
            "or use the command line, laglens.");
    const QString theme = parser.value("theme");
    if (parser.isSet("theme") && theme != "light" && theme != "dark")
        exitWithUsageError("--theme takes light or dark.");
    const QSize size(parser.value("size").section('x', 0, 0).toInt(), parser.value("size").section('x', 1).toInt());
    if (parser.isSet("size") && (size.isEmpty() || size.boundedTo({16384, 16384}) != size))
        exitWithUsageError("--size takes a width and a height, such as 1600x900.");

    if (parser.isSet("screenshot")) qInstallMessageHandler(printMessageUnlessSizeHint);
    MainWindow window(!parser.isSet("screenshot"));
    if (parser.isSet("theme")) window.setTheme(theme == "dark" ? widgets::Theme::Dark : widgets::Theme::Light);
    if (parser.isSet("size")) window.resize(size);
    window.show();
    if (parser.isSet("example")) window.files().openExample(parser.value("example"));
    window.files().open(parser.positionalArguments());
    window.files().open(parser.values("kernels"), ProjectFiles::Role::Kernels);
    if (parser.isSet("screenshot"))
        saveScreenshotWhenIdle(window, parser.value("screenshot"),
                               parser.isSet("example") || !parser.positionalArguments().isEmpty());
    return QApplication::exec();
}
