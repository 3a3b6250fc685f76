#include "widgets/plot/axis.h"

#include "tests/support/test.h"

namespace laglens {

class AxisTest : public QObject {
    Q_OBJECT

    static QString joinTickLabels(const widgets::Axis& axis, double tickCount) {
        QStringList labels;
        for (const widgets::Tick& tick : widgets::computeTicks(axis, tickCount)) labels << tick.label;
        return labels.join(' ');
    }

    /// The origin is 2020-02-29 23:59:50.1234.
    static widgets::Axis makeUtcAxis(widgets::Extent range) {
        return {.kind = widgets::Axis::Kind::Utc,
                .range = range,
                .name = "Time",
                .origin = UtcTime(std::chrono::microseconds(1583020790123400))};
    }

private slots:
    void numericTicksAreRoundValues() {
        QCOMPARE(joinTickLabels(widgets::Axis::makeLinear({-1.06, 1.06}, {}), 5), "−1.0 −0.5 0 0.5 1.0");
        QCOMPARE(joinTickLabels(widgets::Axis::makeLinear({0, 3e-20}, {}), 4), "0 1e−20 2e−20 3e−20");
        QCOMPARE(joinTickLabels(widgets::Axis::makeLinear({1e9 + 0.5, 1e9 + 3.5}, {}), 3),
                 "1000000001 1000000002 1000000003");
        QCOMPARE(joinTickLabels({widgets::Axis::Kind::Log10, {0, 2}}, 8), "1 2 5 10 20 50 100");
    }

    void formatsElapsedTime() {
        QCOMPARE(joinTickLabels({widgets::Axis::Kind::Elapsed, {0, 20}}, 4), "0 5 10 15 20");
        QCOMPARE(joinTickLabels({widgets::Axis::Kind::Elapsed, {0, 1800}}, 3), "0:00 10:00 20:00 30:00");
        QCOMPARE(joinTickLabels({widgets::Axis::Kind::Elapsed, {7199.9985, 7200.0012}}, 3),
                 "1:59:59.999 2:00:00.000 2:00:00.001");
    }

    void utcTicksAlignToRoundTimes() {
        QCOMPARE(joinTickLabels(makeUtcAxis({0, 30}), 3), "00:00:00 00:00:10 00:00:20");
        QCOMPARE(joinTickLabels(makeUtcAxis({0, 86400}), 4), "Mar 1 06:00 12:00 18:00");
        QCOMPARE(joinTickLabels(makeUtcAxis({9.875, 9.8779}), 3), "23:59:59.999 00:00:00.000 00:00:00.001");
        QVERIFY(std::abs(widgets::computeTicks(makeUtcAxis({0, 30}), 3).front().value - 9.8766) < 1e-9);
        QCOMPARE(makeUtcAxis({0, 30}).formatTitle(), "Time (UTC, 2020-02-29)");
        QCOMPARE(makeUtcAxis({0, 30}).formatValue(10, 1e-4), "2020-03-01 00:00:00.1234");
    }

    void degenerateRangesHaveNoTicks() {
        for (const widgets::Extent range :
             {widgets::Extent{1, 1}, widgets::Extent{0, NAN}, widgets::Extent::makeEmpty()})
            QVERIFY(widgets::computeTicks(widgets::Axis::makeLinear(range, {}), 5).empty());
    }

    void zoomPreservesAnchorAndLimits() {
        widgets::Zoom zoom;
        zoom.setLimits({0, 100}, 1);
        zoom.scaleAbout(80, 0.5);
        QVERIFY((zoom.visibleRange() == widgets::Extent{40, 90}));
        zoom.panBy(1000);
        QVERIFY((zoom.visibleRange() == widgets::Extent{50, 100}));
        zoom.scaleAbout(50, 1e-9);
        QVERIFY((zoom.visibleRange() == widgets::Extent{50, 51}));
        zoom.setLimits({0, 200}, 1);
        QVERIFY((zoom.visibleRange() == widgets::Extent{50, 51}));
        zoom.resetToDefault();
        zoom.setLimits({0, 300}, 1);
        QVERIFY((zoom.visibleRange() == widgets::Extent{0, 300}));
    }
};

LAGLENS_TEST(AxisTest)

}  // namespace laglens

#include "axis_test.moc"
