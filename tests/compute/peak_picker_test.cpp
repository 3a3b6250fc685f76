#include "compute/correlation/peaks/peak_collector.h"
#include "tests/reference/random.h"
#include "tests/reference/reference.h"
#include "tests/support/test.h"

namespace laglens::test {

class PeakPickerTest : public QObject {
    Q_OBJECT

private slots:
    void incrementalPickingMatchesReference() {
        for (unsigned seed = 0; seed < 300; ++seed) {
            reference::Random random(seed);
            // Rounding produces ties, and the ramp produces chains of peaks that each exceed their neighbour.
            std::vector<double> scores = random.makeNoise(600, 3);
            for (Index i = 0; i < 600; ++i) scores[i] = std::round(scores[i] + (seed % 3 - 1.0) * i / 4) + 0.5;
            const Index separation = random.nextInt(1, 50);
            PeakPicker picker(Polarity::Positive, Refine::None, separation);
            for (Index position = 0; position < 600;) {
                std::vector<Candidate> candidates;
                for (const Index end = std::min<Index>(600, position + random.nextInt(1, 80)); position < end;
                     ++position) {
                    candidates.push_back({position, 0, NAN, static_cast<float>(scores[position]), NAN});
                }
                picker.add(candidates, position);
            }
            std::vector<Index> positions;
            for (const Peak& peak : picker.finish()) positions.push_back(peak.position);
            QCOMPARE(positions, reference::findPeaks(scores, Polarity::Positive, -INFINITY, separation));
        }
    }

    void mergesDevicePeaksWithHostPeaks() {
        PeakCollector collector({PeakPicker(Polarity::Both, Refine::None, 5)}, Polarity::Both, {0, 400});
        const auto addBatch = [&](Index origin, std::vector<FinalPeak> peaks, float score) {
            const Range fullRange{0, std::ssize(peaks)};
            collector.add({{HostArray(std::vector<Candidate>{{origin + 98, 0, 0, score, 0}}), {{0, 1}}},
                           {HostArray(std::move(peaks)), {fullRange}},
                           origin},
                          origin + 100);
        };
        addBatch(0, {{50, -0.9F}, {20, 0.5F}}, 0.7F);
        addBatch(100, {}, 0.5F);
        addBatch(200, {{10, 0.8F}, {30, 0.5F}}, 0.1F);
        addBatch(300, {{40, 1}, {10, 0.5F}, {70, -0.2F}}, 0.5F);
        collector.close();
        const auto peaks = collector.takePeaks();
        std::vector<Index> positions;
        for (const Peak& peak : peaks.at(0)) positions.push_back(peak.position);
        QCOMPARE(positions, (std::vector<Index>{340, 50, 210, 98, 20, 198, 230, 310, 398, 370, 298}));
        QCOMPARE(peaks[0][1].statistic, 0.9F);
    }

    void keepsOnePeakWhenBlocksDisagreeAtBoundary() {
        PeakPicker picker(Polarity::Both, Refine::Parabola, 1);
        picker.add(std::vector<Candidate>{{9, 0, 0.5F, 0.9F, 0.9000002F}}, 10);
        picker.add(std::vector<Candidate>{{10, 0, 0.9000002F, 0.9000001F, 0.5F}}, 20);
        const std::vector<Peak> peaks = picker.finish();
        QCOMPARE(peaks.size(), 1U);
        QCOMPARE(peaks[0].position + peaks[0].offset, 9.5F);
    }
};

LAGLENS_TEST(PeakPickerTest)

}  // namespace laglens::test

#include "peak_picker_test.moc"
