#include "compute/core/lru_cache.h"

#include "tests/support/test.h"

namespace laglens::test {

class LruCacheTest : public QObject {
    Q_OBJECT

private slots:
    void evictsTheLeastRecentlyUsedEntry() {
        const LruCache cache;
        std::vector<Index> missedKeys;
        for (const Index key : {1, 2, 3, 1, 4, 1, 3, 2}) {
            const auto value = cache.get<Index>(key, [&](Index& bytes) {
                missedKeys.push_back(key);
                bytes = LruCache::kMaxBytes / 3;
                return 10 * key;
            });
            QCOMPARE(*value, 10 * key);
        }
        QCOMPARE(missedKeys, (std::vector<Index>{1, 2, 3, 4, 2}));
    }

    void instancesHaveSeparateKeys() {
        const LruCache first;
        const LruCache second;
        QCOMPARE(*first.get<int>(0, [](Index&) { return 1; }), 1);
        QCOMPARE(*second.get<int>(0, [](Index&) { return 2; }), 2);
    }
};

LAGLENS_TEST(LruCacheTest)

}  // namespace laglens::test

#include "lru_cache_test.moc"
