#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QDialog>
#include <QLineEdit>
#include <QPainter>
#include <QProcess>
#include <QStandardPaths>
#include <QSvgRenderer>

#include "tests/gui/driver.h"

namespace laglens::test {

/// The strongest chirp scores near 1 for one or two samples, which must colour one pixel of a 20 s surface.
class PixelsTest : public QObject {
    Q_OBJECT

    static constexpr double kPeakTime = ChirpRecording::kChirpPositions[0] / ChirpRecording::kRate;
    static constexpr widgets::Page kPage{.size = {768, 288}, .dotsPerInch = 192};

    /// Returns the maximum distance in pixels from the peak to a dark red pixel in one row of the surface, or infinity
    /// if there is none.
    static double measurePeakPixelError(const QImage& image, const widgets::Geometry& geometry, double ratio) {
        const int y = geometry.mapY(0.3) * ratio;
        widgets::Extent columns = widgets::Extent::makeEmpty();
        for (int x = geometry.area.left() * ratio; x < geometry.area.right() * ratio; ++x) {
            const QRgb pixel = image.pixel(x, y);
            if (qGreen(pixel) < 16 && qRed(pixel) > qBlue(pixel) + 50) columns.include(x + 0.5);
        }
        const double expected = geometry.mapX(kPeakTime) * ratio;
        return std::max(std::abs(columns.low - expected), std::abs(columns.high - expected));
    }

    static void queueFigureDialog(Driver& driver, const QString& button) {
        driver.queueDialogHandler([](QDialog& dialog) {
            dialog.findChild<QComboBox*>()->setCurrentText("Surface");
            dialog.findChild<QLineEdit*>("Width")->setText("203.2");
            dialog.findChild<QLineEdit*>("Height")->setText("76.2");
        });
        driver.queueDialogButton(button);
    }

    static widgets::Geometry getPageGeometry(Driver& driver) {
        const widgets::Figure figure = driver.session().scene().buildFigure().extractPane("Surface");
        return widgets::computeLayout(figure, kPage, widgets::FigureFormat::Png).panes.front().geometry;
    }

private slots:
    void peakIsVisibleOnScreenAtEveryZoom() {
        Driver driver;
        driver.openChirpRecording();
        for (const double span : {20.0, 3.1, 0.4}) {
            driver.session().timeline().zoom()->setVisibleRange({kPeakTime - 0.3 * span, kPeakTime + 0.7 * span});
            driver.session().notifyViewChanged();
            driver.waitUntilIdle();
            const QImage screen = driver.plots().grab().toImage();
            QVERIFY(measurePeakPixelError(screen, Driver::getPaneGeometry(driver.plots(), "Surface"),
                                          screen.devicePixelRatio()) <= 1);
        }
    }

    void peakIsVisibleInExportedFigure_data() {
        QTest::addColumn<QString>("extension");
        for (const char* extension : {"png", "svg", "pdf"}) QTest::newRow(extension) << extension;
    }

    void peakIsVisibleInExportedFigure() {
        QFETCH(QString, extension);
        if (extension == "pdf" && QStandardPaths::findExecutable("pdftoppm").isEmpty())
            QSKIP("pdftoppm, of poppler-utils, is absent");
        Driver driver;
        driver.openChirpRecording();
        const QString path = driver.path("figure." + extension);
        queueFigureDialog(driver, "Save…");
        driver.queueDialogPath(path);
        driver.pressKeys({"Ctrl+P"});

        QImage image(kPage.pixelSize(), QImage::Format_RGB32);
        if (extension == "svg") {
            QPainter painter(&image);
            QSvgRenderer(path).render(&painter);
        } else if (extension == "pdf") {
            // Poppler blurs an image unless it enlarges it at least four times.
            QCOMPARE(QProcess::execute("pdftoppm", {"-r", "768", "-singlefile", path, driver.path("figure")}), 0);
            const QImage large(driver.path("figure.ppm"));
            image = large.scaled(large.size() / 4);
        } else {
            image.load(path);
        }
        QCOMPARE(image.size(), kPage.pixelSize());

        const double pixelError = measurePeakPixelError(image, getPageGeometry(driver), 2);
        QVERIFY2(pixelError <= 1, qPrintable(QString::number(pixelError)));
    }

    void peakIsVisibleInClipboardImage() {
        Driver driver;
        driver.openChirpRecording();
        queueFigureDialog(driver, "Copy");
        driver.pressKeys({"Ctrl+P"});
        QVERIFY(measurePeakPixelError(QApplication::clipboard()->image(), getPageGeometry(driver), 2) <= 1);
    }

    void peakIsInExportedPlotData() {
        Driver driver;
        driver.openChirpRecording();
        driver.session().timeline().zoom()->setVisibleRange(widgets::Extent::fromCentre(kPeakTime, 0.01));
        driver.queueDialogPath(driver.path("score.csv"));
        driver.window().exporter().exportPlotData("Score");
        driver.waitUntilIdle();
        const QByteArray table = readFileContents(driver.path("score.csv"));
        QVERIFY2(table.startsWith("series,time_s,score,value\n") && table.contains("\nscore,2.5,0.99") &&
                     table.contains("\nhistogram,"),
                 table.left(4000));
    }
};

LAGLENS_TEST(PixelsTest)

}  // namespace laglens::test

#include "pixels_test.moc"
