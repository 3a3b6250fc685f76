// Tests the window's views of ambient-noise correlation, on the example.
#include <QLineEdit>

#include "compute/analyses/windowed/stretching.h"
#include "tests/gui/driver.h"

namespace laglens::test {

class AmbientNoiseViewsTest : public QObject {
    Q_OBJECT

private slots:
    void codaDragReusesStacksAndSectionSelectsPair() {
        Driver driver;
        driver.pressButton("Ambient noise");
        const Shared<VelocityChanges> initial = driver.session().result().get<VelocityChanges>();
        QVERIFY(initial);
        driver.drag(driver.plots(), "Windows", {-80, 200'000}, {-60, 200'000});
        const Shared<VelocityChanges> dragged = driver.session().result().get<VelocityChanges>();
        QVERIFY(std::abs(dragged->options.codaLags.end - 240) < 4);
        QCOMPARE(dragged->windowed, initial->windowed);

        driver.triggerAction("Moving windows");
        driver.typeText("length", "");
        QCOMPARE(driver.window().findChild<QLineEdit*>("length")->placeholderText(), "auto: 1800");
        const std::vector<WindowedPair>& pairs = driver.session().result().get<WindowedPairs>()->plan->pairs;
        const auto farthest = std::ranges::max_element(pairs, {}, &WindowedPair::distanceKm);
        driver.click(driver.plots(), "Stacks", {0, farthest->distanceKm});
        QCOMPARE(driver.session().scene().currentRow(), farthest - pairs.begin());
    }
};

LAGLENS_TEST(AmbientNoiseViewsTest)

}  // namespace laglens::test

#include "ambient_noise_views_test.moc"
