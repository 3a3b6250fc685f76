#include <random>

#include "compute/backend/open.h"
#include "tests/support/test.h"
#include "widgets/surface/envelope.h"
#include "widgets/surface/spectrum.h"

namespace laglens {

class SurfaceTest : public QObject {
    Q_OBJECT

    static constexpr Index kSamplesPerDay = 8'640'000;
    static constexpr Index kKernelCount = 10'000;

    /// Returns a surface that is 1 at (`column`, `row`) and 0 elsewhere.
    static widgets::Surface makeSinglePeakSurface(Index column, Index row, Index cacheBytes) {
        const widgets::UniformCells x = widgets::UniformCells::fromCentres(0, 1, kSamplesPerDay);
        const widgets::UniformCells y = widgets::UniformCells::fromCentres(0, 1, kKernelCount);
        const auto compute = [=](Range columns, Index width, Range rows, const Job&) {
            const widgets::UniformCells merged = x.mergeCells(columns, width);
            std::vector<float> values(merged.count * rows.size());
            if (columns.contains(column) && rows.contains(row))
                values[(row - rows.begin) * merged.count + (column - columns.begin) / width] = 1;
            return widgets::Grid::create(merged, y.mergeCells(rows, 1), Samples(std::move(values)));
        };
        return widgets::Surface({.x = x, .y = y, .compute = compute, .cacheBytes = cacheBytes});
    }

    std::unique_ptr<Backend> m_backend = openCpuBackend();
    Job m_job{*m_backend};

private slots:
    void singlePeakIsVisibleAtEveryZoom_data() {
        QTest::addColumn<Index>("column");
        QTest::addColumn<Index>("row");
        QTest::newRow("inside") << Index{5'432'101} << Index{7777};
        QTest::newRow("last of a tile") << Index{(1 << 22) - 1} << Index{4095};
        QTest::newRow("first") << Index{0} << Index{0};
        QTest::newRow("last") << kSamplesPerDay - 1 << kKernelCount - 1;
    }

    void singlePeakIsVisibleAtEveryZoom() {
        QFETCH(Index, column);
        QFETCH(Index, row);
        constexpr Index kCacheBytes = 4 << 20;
        const widgets::Surface surface = makeSinglePeakSurface(column, row, kCacheBytes);
        for (int level = 0; kSamplesPerDay * std::pow(7.3, -level) > 10; ++level) {
            const double fraction = std::pow(7.3, -level);
            const auto makePixelCells = [fraction](double position, Index cellCount, Index pixelCount) {
                const double span = std::max(cellCount * fraction, 3.0);
                const double low = std::clamp(position - 0.37 * span, -0.5, cellCount - 0.5 - span);
                return widgets::UniformCells::fromExtent({low, low + span}, pixelCount);
            };
            const widgets::UniformCells columns = makePixelCells(column, kSamplesPerDay, 500);
            const widgets::UniformCells rows = makePixelCells(row, kKernelCount, 100);
            widgets::RenderTasks tasks;
            surface.appendRenderTasks(columns, rows, tasks);
            for (const widgets::RenderTask& task : tasks) task.run(m_job);
            QVERIFY(surface.cachedBytes() <= kCacheBytes);

            const widgets::GridLevels levels = surface.getAvailableGrids(columns, rows);
            widgets::GridSampler sampler(levels, columns, rows);
            int nonzeroPixelCount = 0;
            for (Index y = 0; y < rows.count; ++y) {
                sampler.readRow(y);
                for (Index x = 0; x < columns.count; ++x) {
                    if (sampler.high()[x] == 0) continue;
                    QCOMPARE(sampler.high()[x], 1.0F);
                    QVERIFY(std::abs(columns.centre(x) - column) <= std::max(columns.step, 0.5));
                    QVERIFY(std::abs(rows.centre(y) - row) <= std::max(rows.step, 0.5));
                    ++nonzeroPixelCount;
                }
            }
            QVERIFY2(nonzeroPixelCount > 0, qPrintable(QString::number(fraction)));
        }
    }

    void usesOverviewForMissingTiles() {
        const widgets::Grid overview = widgets::Grid::create(
            widgets::UniformCells::fromExtent({-0.5, kSamplesPerDay - 0.5}, 2),
            widgets::UniformCells::fromExtent({-0.5, kKernelCount - 0.5}, 1), Samples(std::vector<float>{3, 4}));
        const widgets::Surface surface = makeSinglePeakSurface(0, 0, 1 << 20).withOverview(overview);
        const widgets::UniformCells columns =
            widgets::UniformCells::fromExtent({kSamplesPerDay - 1000, kSamplesPerDay - 900}, 50);
        const widgets::UniformCells rows = widgets::UniformCells::fromExtent({0, 10}, 10);
        const widgets::GridLevels levels = surface.getAvailableGrids(columns, rows);
        widgets::GridSampler sampler(levels, columns, rows);
        sampler.readRow(3);
        QCOMPARE(std::ranges::count(sampler.high(), 4.0F), 50);
    }

    void envelopeMatchesSamples() {
        std::mt19937 random(1);
        std::vector<double> values(30000);
        for (double& value : values) value = 2e9 + random() % 1000;
        values[700] = values[701] = NAN;
        values[9000] = INFINITY;
        const Samples samples(values);
        const Trace trace{.segments = {{0, samples.slice({0, 12345})}, {20000, samples.slice({12345, 30000})}}};
        const widgets::Envelope envelope(trace);
        QVERIFY((envelope.gaps() == std::vector<Range>{{700, 702}, {9000, 9001}, {12345, 20000}}));
        for (int trial = 0; trial < 300; ++trial) {
            const Index begin = static_cast<Index>(random() % 40000) - 1000;
            const Range range{begin, begin + static_cast<Index>(random() % (2U << trial % 15))};
            widgets::Extent expected = widgets::Extent::makeEmpty();
            for (const double value : trace.samplesIn(range).toDoubles()) {
                if (std::isfinite(value)) expected.include(value);
            }
            QVERIFY(envelope.computeValueRange(range) == expected);
        }
    }

    void spectrogramLocatesToneInTimeAndFrequency() {
        std::vector<double> values(16000);
        for (int index = 8000; index < 8400; ++index) values[index] = 1e-25 * std::sin(index * 2 * M_PI * 1000 / 8000);
        const widgets::PowerSurface spectrogram =
            widgets::PowerSurface::compute(Trace::of("tone", Samples(values), 8000), 10, m_job);
        const widgets::Grid& grid = *spectrogram.surface.overview();
        Index peakCell = 0;
        for (Index cell = 0; cell < grid.high.size(); ++cell) {
            if (grid.high[cell] >= spectrogram.decibelRange.high) peakCell = cell;
        }
        QCOMPARE(grid.y.centre(peakCell / grid.x.count), 1000.0);
        QVERIFY((widgets::Extent{11, 11.05}).contains(grid.x.centre(peakCell % grid.x.count)));
        QVERIFY(std::abs(spectrogram.decibelRange.high + 500) < 0.1);
    }
};

LAGLENS_TEST(SurfaceTest)

}  // namespace laglens

#include "surface_test.moc"
