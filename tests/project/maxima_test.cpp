#include "compute/correlation/peaks/maxima.h"

#include "compute/pipeline/stopwatch.h"
#include "tests/reference/random.h"
#include "tests/support/test.h"

using namespace laglens;

class MaximaTest : public QObject {
    Q_OBJECT

    static std::vector<Index> getPositions(const std::vector<Peak>& peaks) {
        std::vector<Index> positions;
        positions.reserve(peaks.size());
        for (const Peak& peak : peaks) positions.push_back(peak.position);
        return positions;
    }

    static std::vector<Index> suppressNonMaximaNaively(std::vector<Peak> maxima, Index separation) {
        std::ranges::stable_sort(maxima, std::greater(), &Peak::statistic);
        std::vector<Index> selected;
        for (const Peak& peak : maxima) {
            const auto isNear = [&](Index other) { return std::abs(other - peak.position) < separation; };
            if (std::ranges::none_of(selected, isNear)) selected.push_back(peak.position);
        }
        return selected;
    }

private Q_SLOTS:
    /// With monotonic scores, whether a peak is suppressed depends on a peak at the other end of the signal.
    void chunkedPeaksEqualUnchunkedPeaks() {
        constexpr Index kLength = 2000;
        reference::Random random(1);
        Index prunedCount = 0;
        for (int trial = 0; trial < 300; ++trial) {
            const Index separation = random.nextInt(1, 60);
            const Index slope = trial % 3 - 1;
            std::vector<Peak> allMaxima;
            for (Index position = 0; position < kLength; position += random.nextInt(2, 12))
                allMaxima.push_back(
                    {position, 0, 0, static_cast<float>(slope * position + random.nextInt(0, trial % 40))});
            std::vector<Peak> mergedMaxima;
            for (Range chunk; chunk.end < kLength;) {
                chunk = {chunk.end, chunk.end + random.nextInt(5, 400)};
                std::vector<Peak> chunkMaxima = allMaxima;
                std::erase_if(chunkMaxima, [&](const Peak& peak) {
                    return peak.position < chunk.begin - 1 || peak.position > chunk.end;
                });
                pruneSuppressedMaxima(chunkMaxima, chunk, separation);
                appendMaxima(mergedMaxima, chunkMaxima);
            }
            prunedCount += std::ssize(allMaxima) - std::ssize(mergedMaxima);
            QCOMPARE(getPositions(suppressNonMaxima(mergedMaxima, separation)),
                     suppressNonMaximaNaively(allMaxima, separation));
        }
        QVERIFY(prunedCount > 5000);
    }

    void peakAtChunkBoundaryIsDeduplicated() {
        std::vector<Peak> maxima{{100, 0, 0, 0.8F}};
        appendMaxima(maxima, std::vector<Peak>{{99, 0, 0, 0.8000001F}, {150, 0, 0, 0.5F}});
        QCOMPARE(getPositions(maxima), (std::vector<Index>{99, 150}));
    }

    void durationsAreRounded() {
        QCOMPARE(formatDuration(0.2), "1 s");
        QCOMPARE(formatDuration(200), "3 min");
        QCOMPARE(formatDuration(7790), "2 h 10 min");
    }
};

LAGLENS_TEST(MaximaTest)
#include "maxima_test.moc"
