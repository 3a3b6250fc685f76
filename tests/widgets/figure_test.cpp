#include <QXmlStreamReader>

#include "compute/core/error.h"
#include "tests/support/test.h"
#include "widgets/layers/marker_layers.h"
#include "widgets/layers/series_layer.h"
#include "widgets/plot/figure_export.h"

namespace laglens {

class FigureTest : public QObject {
    Q_OBJECT

    /// Returns a constant series of a million points with one spike that exceeds the y range.
    static widgets::Figure makeSpikeFigure(const QString& title) {
        std::vector<float> values(1'000'000);
        values[700'000] = 5e-20F;
        widgets::Pane pane{.name = "spike",
                           .x = widgets::Axis::makeLinear({0, 1}, title),
                           .y = widgets::Axis::makeLinear({-1e-20, 1e-20}, "y"),
                           .legend = {{title}},
                           .title = title};
        pane.addLayer(widgets::SeriesLayer({widgets::SeriesLayer::Series::fromSamples(
            "line", widgets::ColorRole::Limit, Samples(std::move(values)), 0, 1e-6)}));
        return {.rows = {{{pane}}}};
    }

private slots:
    void seriesKeepsSpikeAndIsClippedToPane() {
        const widgets::Page page{.size = {400, 200}};
        const widgets::Figure figure = makeSpikeFigure("x");
        const QImage image = widgets::renderFigure(figure, page);
        QCOMPARE(image.size(), QSize(800, 400));
        const widgets::Geometry geometry =
            widgets::computeLayout(figure, page, widgets::FigureFormat::Png).panes.front().geometry;
        const auto findRedColumns = [&](double y) {
            widgets::Extent columns = widgets::Extent::makeEmpty();
            for (int x = 0; x < image.width(); ++x) {
                const QRgb pixel = image.pixel(x, 2 * y);
                if (qRed(pixel) > qGreen(pixel) + 50) columns.include((x + 0.5) / 2);
            }
            return columns;
        };
        const widgets::Extent spikeExtent = findRedColumns(geometry.mapY(0.5e-20));
        QVERIFY(std::abs(spikeExtent.centre() - geometry.mapX(0.7)) <= 1 && spikeExtent.span() < 3);
        QVERIFY(findRedColumns(geometry.mapY(0)).span() > geometry.area.width() - 2);
        QVERIFY(findRedColumns(geometry.area.top() - 3).empty());
    }

    void sidePaneOfAnotherRowDoesNotSeparateColumns() {
        const widgets::Pane pane{.x = widgets::Axis::makeLinear({0, 1}, "x"),
                                 .y = widgets::Axis::makeLinear({0, 1}, "y")};
        widgets::Figure figure{.rows = {{{pane, pane}}, {{pane}}}};
        const auto measureColumnSpacing = [&] {
            auto panes = widgets::computeLayout(figure, {.size = {800, 400}}, widgets::FigureFormat::Png).panes;
            std::erase_if(panes, std::mem_fn(&widgets::PaneLayout::isSidePane));
            return panes[1].geometry.area.left() - panes[0].geometry.area.right();
        };
        const double expected = measureColumnSpacing();
        figure.rows[1].panes[0].sidePane = std::make_shared<widgets::Pane>(pane);
        QCOMPARE(measureColumnSpacing(), expected);
        figure.rows[0].panes[0].sidePane = figure.rows[1].panes[0].sidePane;
        QCOMPARE_GT(measureColumnSpacing(), expected);
    }

    void markerPositionIsCorrectAtAnyResolution() {
        widgets::Pane pane{.x = widgets::Axis::makeLinear({0, 1}, "x"), .y = widgets::Axis::makeLinear({0, 1}, "y")};
        pane.addLayer(widgets::MarkerLayer({},
                                           {{.x = 0.95, .y = 0.1, .colorRole = widgets::ColorRole::Limit, .size = 2}},
                                           widgets::MarkerLayer::Shape::Dot));
        const widgets::Figure figure{.rows = {{{pane}}}};
        for (const double dotsPerInch : {48, 72, 96, 300}) {
            const widgets::Page page{.size = {400, 200}, .dotsPerInch = dotsPerInch};
            const QPointF position = widgets::computeLayout(figure, page, widgets::FigureFormat::Png)
                                         .panes.front()
                                         .geometry.mapToPainter({0.95, 0.1});
            QCOMPARE(widgets::renderFigure(figure, page)
                         .pixelColor((position * dotsPerInch / widgets::Page::kUnitsPerInch).toPoint()),
                     widgets::getThemeColor(widgets::ColorRole::Limit, page.theme));
        }
    }

    void escapesNamesInSvg() {
        const QString name = "<script>a & b</script>";
        QXmlStreamReader svg(widgets::encodeFigure(makeSpikeFigure(name), {}, widgets::FigureFormat::Svg));
        int occurrenceCount = 0;
        while (!svg.atEnd()) {
            svg.readNext();
            QVERIFY(svg.name() != QLatin1String("script"));
            if (svg.isStartElement() && svg.name() == QLatin1String("text"))
                occurrenceCount += svg.readElementText() == name;
        }
        QVERIFY2(!svg.hasError(), qPrintable(svg.errorString()));
        QCOMPARE(occurrenceCount, 3);
    }

    void rejectsInvalidPageSizesAndFormats() {
        QVERIFY_THROWS_EXCEPTION(UsageError, widgets::renderFigure({}, {.size = {1e5, 1e5}}));
        QVERIFY_THROWS_EXCEPTION(UsageError, widgets::renderFigure({}, {.size = {10, 10}}));
        QVERIFY_THROWS_EXCEPTION(UsageError, widgets::getFigureFormat("plot.jpg"));
    }
};

LAGLENS_TEST(FigureTest)

}  // namespace laglens

#include "figure_test.moc"
