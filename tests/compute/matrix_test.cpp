#include "compute/analyses/matrix/matrix.h"

#include "compute/correlation/clustering.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

class MatrixTest : public BackendFixture {
    Q_OBJECT

    /// Checks every `stride`th cell.
    void verifyMatrix(const Rows& items, Index stride = 1) {
        const Index count = items.count();
        const Rows matrix = computeCorrelationMatrix(items, job());
        QCOMPARE(matrix.samples.size(), count * count);
        std::vector<std::vector<double>> normalizedRows;
        normalizedRows.reserve(count);
        for (Index row = 0; row < count; ++row)
            normalizedRows.push_back(reference::standardise(items.row(row).toDoubles()));
        for (Index cell = 0; cell < count * count; cell += stride) {
            const double score = matrix.samples[cell];
            LAGLENS_COMPARE_NEAR(score, reference::dot(normalizedRows[cell / count], normalizedRows[cell % count]),
                                 1e-5);
            LAGLENS_COMPARE_NEAR(score, matrix.samples[cell % count * count + cell / count], 0);
            if (std::abs(score) > 1) QFAIL("a coefficient lies outside -1 to 1");
        }
    }

private slots:
    void matchesReferenceForAnyShape() {
        Random random(1);
        for (const auto& [count, length] : {std::pair(1, 5), {2, 1}, {7, 3}, {33, 4099}, {3, 70'001}}) {
            verifyMatrix({Samples::copyLossless(random.makeNoise(count * length)), length});
        }
        verifyMatrix({Samples::copyLossless(random.makeNoise(2100 * 9)), 9}, 37);
    }

    void boundsErrorWithBiasedRounding() {
        Random random(2);
        for (const Index length : {1000, 3000, 30'000, 1'500'000}) {
            std::vector<float> signs(3 * length);
            const std::vector<float> noise = random.makeNoise<float>(length);
            for (Index i = 0; i < 3 * length; ++i)
                signs[i] = i < 2 * length ? (i % 2 == 0 ? 1 : -1) : noise[i % length];
            verifyMatrix({Samples(signs), length});
            std::copy(noise.begin(), noise.end(), signs.begin());
            verifyMatrix({Samples(signs), length});
        }
    }

    void handlesEdgeCaseRows() {
        Random random(3);
        std::vector<double> values = random.makeNoise(7 * 500);
        for (Index i = 0; i < 500; ++i) {
            values[500 + i] = -3e200 * values[i];
            values[1000 + i] = 0x1p40 + values[i];
            values[1500 + i] = 2.5;
            values[2000 + i] = 1e-200 * values[i];
        }
        values[2600] = NAN;
        values.back() = 1e6;
        verifyMatrix({Samples(values), 500});
        const Rows matrix = computeCorrelationMatrix({Samples(values), 500}, job());
        QVERIFY(matrix.row(0)[0] == 1 && matrix.row(3)[3] == 0 && matrix.row(3)[0] == 0);
    }

    void handlesFloat32Extremes() {
        Random random(5);
        std::vector<float> values = random.makeNoise<float>(4 * 300);
        for (Index i = 0; i < 300; ++i) {
            values[300 + i] = values[i] > 0 ? 3e38F : -3e38F;
            values[600 + i] = 1e-43F * values[i];
            values[900 + i] = 1.6e7F + values[i];
        }
        verifyMatrix({Samples(values), 300});
    }

    void extremePairsMatchFullMatrix() {
        Random random(4);
        std::vector<double> values = random.makeNoise(1500 * 40);
        values[77] = NAN;
        const Rows items{Samples::copyLossless(values), 40};
        const Rows matrix = computeCorrelationMatrix(items, job());
        std::vector<double> scores;
        for (Index cell = 0; cell < matrix.samples.size(); ++cell) {
            if (cell / 1500 < cell % 1500 && !std::isnan(matrix.samples[cell])) scores.push_back(matrix.samples[cell]);
        }
        std::sort(scores.data(), scores.data() + scores.size());
        const ExtremePairs extremes = findExtremePairs(items, 25, job());
        QVERIFY(extremes.highest.size() == 25 && extremes.lowest.size() == 25);
        for (Index rank = 0; rank < 25; ++rank) {
            LAGLENS_COMPARE_NEAR(extremes.lowest[rank].score, scores[rank], 1e-6);
            LAGLENS_COMPARE_NEAR(extremes.highest[rank].score, scores.end()[-1 - rank], 1e-6);
            for (const ItemPair& pair : {extremes.lowest[rank], extremes.highest[rank]}) {
                QVERIFY(pair.first < pair.second);
                LAGLENS_COMPARE_NEAR(pair.score, matrix.row(pair.first)[pair.second], 1e-6);
            }
        }
    }

    void rejectsMatrixLargerThanMemory() {
        const QString error =
            captureError([&] { computeCorrelationMatrix({Samples(std::vector<float>(4'000'000)), 2}, job()); });
        QVERIFY(error.contains("16000.0 GB") && error.contains("--top"));
    }

    void computesLinkagesAndLeafOrder() {
        const Rows matrix{Samples(std::vector<double>{1, .3, .9, .6, .3, 1, .4, .75, .9, .4, 1, .7, .6, .75, .7, 1}),
                          4};
        for (const auto& [linkage, expectedLastDistance] :
             {std::pair(Linkage::Single, 0.3), {Linkage::Average, 0.5}, {Linkage::Complete, 0.7}}) {
            const std::vector<Merge> merges = clusterHierarchically(matrix, linkage);
            LAGLENS_COMPARE_NEAR(merges[0].distance, 0.1, 1e-6);
            LAGLENS_COMPARE_NEAR(merges[1].distance, 0.25, 1e-6);
            LAGLENS_COMPARE_NEAR(merges[2].distance, expectedLastDistance, 1e-6);
        }
        QCOMPARE(computeSimilarityOrder(matrix), (std::vector<Index>{0, 2, 1, 3}));
    }
};

LAGLENS_TEST(MatrixTest)

}  // namespace laglens::test

#include "matrix_test.moc"
