#include "compute/analyses/match/match.h"

#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

class MatchTest : public BackendFixture {
    Q_OBJECT

    /// Returns `entry` rotated left by `shift`, so that C(shift) is 1.
    static std::vector<double> rotateLeft(const Samples& entry, Index shift) {
        std::vector<double> query = entry.toDoubles();
        std::rotate(query.begin(), query.begin() + shift, query.end());
        return query;
    }

private slots:
    void matchesReferenceAtAnyPeriod() {
        Random random(1);
        for (const Index period : {1, 3, 16, 97, 250, 256, 500, 1024, 2048, 4096, 4099, 6001, 8192, 16'384}) {
            const Index entryCount = period < 3000 ? 7 : 1;
            const Rows library{Samples::copyLossless(random.makeNoise(entryCount * period)), period};
            const Rows queries{Samples(random.makeNoise((period < 3000 ? 3 : 1) * period)), period};
            const auto results = matchCircularly(queries, library, 100, job());
            for (Index query = 0; query < queries.count(); ++query) {
                const std::vector<float> surface = computeMatchScores(queries.row(query), library, job());
                QCOMPARE(std::ssize(results[query]), entryCount);
                float previousScore = 1;
                for (const MatchHit& hit : results[query]) {
                    const auto expected = reference::computeCircularScores(queries.row(query).toDoubles(),
                                                                           library.row(hit.entry).toDoubles());
                    QCOMPARE(hit.shift, std::max_element(expected.begin(), expected.end()) - expected.begin());
                    LAGLENS_COMPARE_NEAR(hit.score, expected[hit.shift], 1e-5);
                    QVERIFY(hit.score <= std::exchange(previousScore, hit.score));
                    for (Index j = 0; j < period; ++j)
                        LAGLENS_COMPARE_NEAR(surface[hit.entry * period + j], expected[j], 1e-5);
                }
            }
        }
    }

    void scoresFloatEntriesAtAnyOffsetAndScale() {
        Random random(6);
        for (const Index period : {100, 256, 1024}) {
            std::vector<float> values;
            for (const double scale : {1e-38, 1e-14, 1.0, 1e20, 1e30}) {
                for (const double offset : {0.0, 0.4, 3.0, 1e3, 1e7}) {
                    for (const double value : random.makeNoise(period))
                        values.push_back(static_cast<float>(scale * (value + offset)));
                }
            }
            const Rows library{Samples(values), period};
            const Rows query{Samples(random.makeNoise(period)), period};
            const std::vector<MatchHit> hits = matchCircularly(query, library, 25, job()).front();
            QCOMPARE(hits.size(), 25U);
            for (const MatchHit& hit : hits) {
                const auto expected =
                    reference::computeCircularScores(query.row(0).toDoubles(), library.row(hit.entry).toDoubles());
                LAGLENS_COMPARE_NEAR(hit.score, std::ranges::max(expected), 1e-5);
                LAGLENS_COMPARE_NEAR(hit.score, expected[hit.shift], 1e-5);
            }
        }
    }

    void findsEntryInLibraryOfAnySize() {
        Random random(2);
        for (const Index entryCount : {1, 2053, 1'000'003}) {
            const Rows library{Samples(random.makeNoise<float>(entryCount * 16)), 16};
            std::vector<double> queries = rotateLeft(library.row(entryCount - 1), 15);
            for (const double value : rotateLeft(library.row(entryCount / 2), 0)) queries.push_back(1e9 + 1e-3 * value);
            const auto results = matchCircularly({Samples(queries), 16}, library, 2, job());
            QCOMPARE(std::pair(results[0][0].entry, results[0][0].shift), std::pair(entryCount - 1, Index{15}));
            QCOMPARE(std::pair(results[1][0].entry, results[1][0].shift), std::pair(entryCount / 2, Index{0}));
            LAGLENS_COMPARE_NEAR(results[1][0].score, 1, 1e-5);
            QCOMPARE(std::ssize(results[0]), std::min<Index>(entryCount, 2));
        }
    }

    void topNIsPrefixOfFullRanking() {
        Random random(3);
        const Rows library{Samples(random.makeNoise<float>(9001 * 30)), 30};
        const Rows queries{Samples(random.makeNoise<float>(70 * 30)), 30};
        const auto allHits = matchCircularly(queries, library, 9001, job());
        const auto topHits = matchCircularly(queries, library, 5, job());
        for (Index query = 0; query < 70; ++query) {
            QCOMPARE(allHits[query].size(), 9001U);
            for (Index rank = 0; rank < 5; ++rank) QCOMPARE(topHits[query][rank].entry, allHits[query][rank].entry);
        }
    }

    void degenerateRowsDoNotAffectOtherRows() {
        Random random(4);
        std::vector<double> values = random.makeNoise(6 * 50);
        std::fill_n(&values[0], 50, 7);
        values[2 * 50 + 9] = NAN;
        for (Index i = 0; i < 50; ++i) values[4 * 50 + i] *= 1e300;
        for (Index i = 0; i < 50; ++i) values[5 * 50 + i] *= 1e-300;
        const Rows library{Samples(values), 50};
        const auto results = matchCircularly(library, library, 6, job());
        QVERIFY(results[2].empty());
        for (const MatchHit& hit : results[0]) QVERIFY(hit.score == 0 && hit.shift == 0);
        for (const Index query : {1, 3, 4, 5}) {
            QCOMPARE(results[query].size(), 5U);
            QCOMPARE(results[query][0].entry, query);
            LAGLENS_COMPARE_NEAR(results[query][0].score, 1, 1e-5);
            QVERIFY(results[query].back().entry == 0 && results[query].back().score == 0);
        }
    }

    void rejectsInvalidInput() {
        const Rows query{Samples(std::vector<float>{1, 2, 4}), 3};
        QCOMPARE(captureError([&] { matchCircularly(query, {}, 1, job()); }), "the library is empty");
        QVERIFY(captureError([&] { matchCircularly(query, {query.samples, 1}, 1, job()); }).contains("3 samples"));
    }
};

LAGLENS_TEST(MatchTest)

}  // namespace laglens::test

#include "match_test.moc"
