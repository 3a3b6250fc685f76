// The window with an array of many channels.
#include <QTableView>

#include <random>

#include "app/formats/array/npy_writer.h"
#include "tests/gui/driver.h"

namespace laglens::test {

class ChannelImageTest : public QObject {
    Q_OBJECT

private slots:
    void boxOnImageMakesKernel() {
        constexpr Index kChannelCount = 200;
        constexpr Index kLength = 2000;
        std::mt19937 random(7);
        const auto drawValue = [&] { return random() * 0x1p-32F - 0.5F; };
        std::vector<float> values(kChannelCount * kLength);
        std::ranges::generate(values, drawValue);
        for (Index channel = 50; channel < 150; ++channel) {
            for (Index position = 300; position < 400; ++position) {
                values[channel * kLength + position] *= 10;
                values[channel * kLength + position + 1000] += values[channel * kLength + position];
            }
        }
        Driver driver;
        formats::OutputFile file(driver.path("array.npy"));
        formats::NpyWriter writer(file, {kChannelCount, kLength});
        writer.append(values);
        writer.finish();
        file.commit();
        driver.dropFiles({driver.path("array.npy")});

        const auto measureSaturation = [&](QPointF centre) {
            const QImage image = driver.plots().grab().toImage();
            const QPoint pixel = Driver::getPaneGeometry(driver.plots(), "Signal").mapToPainter(centre).toPoint();
            int sum = 0;
            for (int offset = -5; offset < 5; ++offset)
                sum += image.pixelColor(pixel + QPoint(offset, offset)).saturation();
            return sum / 10;
        };
        QCOMPARE(Driver::getPaneGeometry(driver.plots(), "Signal").y.span(), kChannelCount);
        QVERIFY(measureSaturation({350, 100}) > 2 * measureSaturation({350, 20}));
        QVERIFY(measureSaturation({350, 100}) > 2 * measureSaturation({800, 100}));

        driver.drag(driver.plots(), "Signal", {300, 50}, {400, 149});
        driver.pressKeys(Qt::Key_K);
        const Kernel& kernel = driver.session().result().kernels->dictionary.at(0);
        QVERIFY(std::abs(std::ssize(kernel.channels) - 100) <= 2);
        const std::vector<Index> positions = driver.getMatchPositions();
        QCOMPARE(positions.size(), 2);
        QCOMPARE(positions[1] - positions[0], 1000);
        for (const char* pane : {"Kernel", "Match"})
            QCOMPARE(Driver::getPaneGeometry(driver.detail(), pane).y.span(), kernel.channels.size());
        QVERIFY(driver.window().findChild<QTableView*>()->model()->columnCount() < 20);

        driver.triggerAction("As waveforms");
        QVERIFY(Driver::getPaneGeometry(driver.plots(), "Signal").y.span() <= 64);
    }
};

LAGLENS_TEST(ChannelImageTest)

}  // namespace laglens::test

#include "channel_image_test.moc"
