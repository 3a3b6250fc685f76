#include <QAbstractItemModelTester>

#include "tests/support/test.h"
#include "widgets/controls/table_model.h"

namespace laglens {

class TableTest : public QObject {
    Q_OBJECT

    /// Row r has kernel "k" + r % 12, time r, and a score that is empty in every hundredth row.
    static widgets::TableData makeMatchTable(Index rowCount) {
        auto names = std::make_shared<std::vector<std::string>>();
        for (int kernel = 0; kernel < 12; ++kernel) names->push_back("k" + std::to_string(kernel));
        return {{"kernel", "utc", "score"}, rowCount, [names](Index row, Index column) -> widgets::TableCell {
                    if (column == 0) return std::string_view((*names)[row % 12]);
                    if (column == 1) return UtcTime(std::chrono::seconds(row));
                    return row % 100 == 99 ? widgets::TableCell() : static_cast<float>(row * 37 % 1000) / 1000;
                }};
    }

private slots:
    void filtersRows_data() {
        QTest::addColumn<QString>("filter");
        QTest::addColumn<int>("rows");
        QTest::newRow("none") << "" << 120;
        QTest::newRow("text") << "K1" << 30;
        QTest::newRow("equal text") << "kernel=k1" << 10;
        QTest::newRow("other text") << "kernel != k1" << 110;
        QTest::newRow("number") << "score>0.9" << 12;
        QTest::newRow("decimal comma") << "sc > 0,9" << 12;
        QTest::newRow("empty cells are not small") << "score<2" << 119;
        QTest::newRow("time") << "utc>=1970-01-01T00:01:00" << 60;
        QTest::newRow("both") << "utc>=1970-01-01T00:01:00 kernel=k3" << 5;
        QTest::newRow("no such column") << "x>1" << 0;
        QTest::newRow("no reviews yet") << "review!=rejected" << 120;
    }

    void filtersRows() {
        QFETCH(QString, filter);
        QFETCH(int, rows);
        widgets::TableModel model;
        const QAbstractItemModelTester tester(&model);
        model.setTable(makeMatchTable(50));
        model.setFilter(filter);
        model.setTable(makeMatchTable(120));
        QCOMPARE(model.rowCount(), rows);
    }

    void exactColumnNameTakesPrecedenceOverPrefix() {
        widgets::TableModel model;
        model.setTable({{"lag_samples", "lag_s"}, 10, [](Index row, Index column) -> widgets::TableCell {
                            return column == 0 ? 100 * row : row;
                        }});
        model.setFilter("lag_s<5");
        QCOMPARE(model.rowCount(), 5);
    }

    void sortsInNaturalOrderWithEmptyCellsLast() {
        widgets::TableModel model;
        model.setTable(makeMatchTable(120));
        model.sort(0, Qt::DescendingOrder);
        QCOMPARE(model.index(0, 0).data(), "k11");
        QCOMPARE(model.sourceRow(1), 23);
        for (const Qt::SortOrder order : {Qt::AscendingOrder, Qt::DescendingOrder}) {
            model.sort(2, order);
            QCOMPARE(model.sourceRow(119), 99);
        }
        QCOMPARE(model.index(0, 2).data(), "0.9990");
        QCOMPARE(model.mapFromSourceRow(27), 0);
    }

    void largeTableAppliesLatestRequestAsynchronously() {
        widgets::TableModel model;
        model.setTable(makeMatchTable(10));
        model.setTable(makeMatchTable(1'000'000));
        model.sort(2, Qt::AscendingOrder);
        model.setFilter("k5");
        model.setFilter("score>0.5");
        QVERIFY(!model.isUpToDate());
        QCOMPARE(model.rowCount(), 10);
        QTRY_VERIFY_WITH_TIMEOUT(model.isUpToDate(), 60000);
        QCOMPARE(model.rowCount(), 494'000);
        QCOMPARE(model.index(0, 2).data(), "0.5010");
    }
};

LAGLENS_TEST(TableTest)

}  // namespace laglens

#include "table_test.moc"
