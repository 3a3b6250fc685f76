#include "app/formats/text/table.h"

#include "compute/core/utc.h"
#include "tests/formats/reading.h"

namespace laglens::test {
namespace {

formats::Table parseWindowsTable(const std::string& bytes) {
    return formats::Table::parse("windows.csv", bytes, {"name", "start", "length_s"});
}

}  // namespace

class TableTest : public QObject {
    Q_OBJECT

private slots:
    void parsesSpreadsheetDialects_data() {
        QTest::addColumn<QString>("text");
        QTest::newRow("clean") << "name,start,length_s\nev 1,2020-02-29T12:00:00.25Z,1250.5\n";
        QTest::newRow("German") << "\ufeffName;Start;Length (s)\r\nev 1;29.02.2020 12:00:00,25;1.250,5\r\n;;\r\n";
        QTest::newRow("American")
            << "name,start,length_s\n\"ev 1\",\"Feb 29, 2020 7:00:00.25 AM -05:00\",\"1,250.5\"\n";
        QTest::newRow("title and other columns")
            << "Windows by name\n\nlength_s\tnote\tstart\tname\n20:50.5\t\t2/29/2020 12:00:00.25\t ev 1 \n";
        QTest::newRow("comment") << "# name start length_s\n\"ev 1\" 2020-02-29 12:00:00.25 1250.5\n";
    }

    void parsesSpreadsheetDialects() {
        QFETCH(QString, text);
        for (const std::string& bytes :
             {text.toStdString(), encodeUtf16(QString(text).remove(QChar(QChar::ByteOrderMark)).toStdString())}) {
            const formats::Table table = parseWindowsTable(bytes);
            QCOMPARE(table.rowCount(), 1);
            QCOMPARE(table.getText(0, table.requireColumn({"name"})), "ev 1");
            QCOMPARE(std::get<UtcTime>(table.getTime(0, table.requireColumn({"start"}))),
                     kEncodedStart + std::chrono::milliseconds(250));
            QCOMPARE(table.getSeconds(0, table.requireColumn({"length_s"})), 1250.5);
        }
    }

    void resolvesAmbiguityFromOtherCells() {
        QCOMPARE(parseWindowsTable("name\tstart\na\t1,250\nb\t0,5\n").getNumber(0, 1), 1.25);
        QCOMPARE(parseWindowsTable("name\tstart\na\t1,250\nb\t0.5\n").getNumber(0, 1), 1250);
        QCOMPARE(parseWindowsTable("name;start\na;1,250\n").getNumber(0, 1), 1.25);
        QCOMPARE(std::get<UtcTime>(parseWindowsTable("start\n01/02/2024\n13/02/2024\n").getTime(0, 0)),
                 parseUtc("2024-02-01"));
        QCOMPARE(std::get<double>(parseWindowsTable("start\n20200229\n").getTime(0, 0)), 20200229);
    }

    void errorsIncludeFileLineAndValue() {
        LAGLENS_CONTAINS(captureErrorMessage([] { parseWindowsTable("name,start\n\na,soon\n").getTime(0, 1); }),
                         "windows.csv, line 3, column start: \"soon\" is neither");
        LAGLENS_CONTAINS(captureErrorMessage([] { parseWindowsTable("name,start\na\n").getNumber(0, 1); }),
                         "line 2, column start: an empty cell");
        LAGLENS_CONTAINS(captureErrorMessage([] { parseWindowsTable("name,start\na,01/02/2024\n").getTime(0, 1); }),
                         "day or the month");
        LAGLENS_CONTAINS(captureErrorMessage([] { parseWindowsTable("name\tstart\na\t1,250\n").getNumber(0, 1); }),
                         "thousands mark");
        LAGLENS_CONTAINS(captureErrorMessage([] { parseWindowsTable("name,start\na,1,5\n"); }),
                         "line 2: 3 cells under 2 headings");
        LAGLENS_CONTAINS(captureErrorMessage([] { parseWindowsTable("name,begin\n").requireColumn({"start"}); }),
                         "its headings are name, begin");
        LAGLENS_CONTAINS(captureErrorMessage([] { parseWindowsTable("start,Start\n").requireColumn({"start"}); }),
                         "two columns");
        LAGLENS_CONTAINS(captureErrorMessage([] { parseWindowsTable("a,1,2\n"); }), "no heading row");
    }

    void rejectsTotalRow() {
        for (const char* text : {"name,start,length_s\na,1,2.5\nb,4,1.25\nTotal,5,3.75\n",
                                 "name;start;length_s\na;1;2,5\nb;4;1,254\nGrand Total;;3,75\n"}) {
            const QString message = captureErrorMessage([&] { parseWindowsTable(text); });
            LAGLENS_CONTAINS(message, "line 4");
            LAGLENS_CONTAINS(message, "column totals");
        }
        QCOMPARE(parseWindowsTable("name,start,length_s\na,1,2.5\nb,4,1.25\nsum,9,2\n").rowCount(), 3);
    }

    void parsesAndFormatsUtc() {
        for (const char* text : {"2020-02-29T12:00:00Z", "20200229T120000", "2020-060T12:00", "2020/2/29 12:00 PM",
                                 "29-Feb-2020 17:30+0530", "2020-02-29 12:00:00 UTC", "2/29/2020 12:00:00\u202fPM"}) {
            QVERIFY2(parseUtc(text, DateOrder::MonthFirst) == kEncodedStart, text);
        }
        for (const char* text :
             {"", "2021-02-29", "2020-02-29T25:00", "01/02/2024", "2020.5", "2020-02-29 12:00 CET", "9999-01-01"}) {
            QVERIFY2(!parseUtc(text), text);
        }
        QCOMPARE(formatUtc(parseUtc("1964-03-27T23:59:59.9999996").value_or(UtcTime())), "1964-03-28T00:00:00.000000Z");
        QCOMPARE(formatUtc(kEncodedStart + std::chrono::nanoseconds(123'456'400)), "2020-02-29T12:00:00.123456Z");
    }
};

LAGLENS_TEST(TableTest)

}  // namespace laglens::test

#include "table_test.moc"
