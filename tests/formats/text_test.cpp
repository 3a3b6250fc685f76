#include <QLocale>
#include <QScopeGuard>

#include <charconv>
#include <clocale>
#include <cmath>
#include <random>

#include "app/formats/text/cells.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class TextTest : public QObject {
    Q_OBJECT

private slots:
    void parsesSpreadsheetDialects_data() {
        QTest::addColumn<QString>("text");
        QTest::newRow("clean") << "time,north,east\n0,1.5,-4\n0.01,2000.25,5\n0.02,3,6.125\n";
        QTest::newRow("semicolons and decimal commas") << "time;north;east\n0;1,5;-4\n0,01;2000,25;5\n0,02;3;6,125\n";
        QTest::newRow("tabs and thousands") << "time\tnorth\teast\n0\t1,5\t-4\n0,01\t2.000,25\t5\n0,02\t3\t6,125";
        QTest::newRow("spaces") << "Time (s)  north east\n 0  1,5  -4\n 0,01 2000,25 5\n 0,02 3 6,125\n";
        QTest::newRow("quotes")
            << "\"time\",\"north\",\"east\"\n0,1.5,\u22124\n0.01,\"2,000.25\",5\n\"0.02\", 3 ,6.125\n";
        QTest::newRow("BOM and CRLF") << "\ufefftime,north,east\r\n0,1.5,-4\r\n0.01,2000.25,5\r\n0.02,3,6.125\r\n";
        QTest::newRow("CR") << "time,north,east\r0,1.5,-4\r0.01,2000.25,5\r0.02,3,6.125\r";
        QTest::newRow("title and empty rows")
            << "Run 7,,\nGain,20,\n,,\ntime,north,east\n0,1.5,-4\n\n0.01,2000.25,5\n0.02,3,6.125\n,,\n";
        QTest::newRow("declared separator") << "sep=;\ntime;north;east;\n0;1.5;-4;\n0.01;2000.25;5;\n0.02;3;6.125;\n";
        QTest::newRow("units") << "time,north,east\nms,mV,mV\n0,1.5,-4\n10,2000.25,5\n20,3,6.125\n";
        QTest::newRow("no units") << "time,north,east\n-,-,-\n0,1.5,-4\n0.01,2000.25,5\n0.02,3,6.125\n";
        QTest::newRow("index, remarks and time last")
            << ",north,note,east,t [ms]\n0,1.5,ok,-4,0\n1,2000.25,,5,10\n2,3,bad,6.125,20\n";
        QTest::newRow("headings in a comment")
            << "# made by savetxt\n# time north east\n0 1.5e0 -4\n1e-2 2000.25 +5\n2e-2 3 6.125\n";
        QTest::newRow("newest first") << "time,north,east\n0.02,3,6.125\n0.01,2000.25,5\n0,1.5,-4\n";
        QTest::newRow("clock") << "when,north,east\n00:00.00,1.5,-4\n00:00.01,2000.25,5\n00:00.02,3,6.125\n";
    }

    void parsesSpreadsheetDialects() {
        QFETCH(QString, text);
        const QString expected = "north@100: 1.5 2000.25 3 | east@100: -4 5 6.125";
        QCOMPARE(formatTraces(decodeRecording(text.toStdString()).traces), expected);
        const std::string withoutBom = text.remove(QChar(QChar::ByteOrderMark)).toStdString();
        for (const std::endian order : {std::endian::little, std::endian::big})
            QCOMPARE(formatTraces(decodeRecording(encodeUtf16(withoutBom, order)).traces), expected);
    }

    void detectsLayout_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("traces");
        QTest::newRow("one column") << "1\n2.5\n3\n"
                                    << "input: 1 2.5 3";
        QTest::newRow("one row") << "1 2.5 3\n"
                                 << "input: 1 2.5 3";
        QTest::newRow("tall") << "5,-1\n3,2\n4,7\n"
                              << "input:0: 5 3 4 | input:1: -1 2 7";
        QTest::newRow("wide") << "1,2,3,4\n2,4,6,8\n3,6,9,12\n"
                              << "input:0: 1 2 3 4 | input:1: 2 4 6 8 | input:2: 3 6 9 12";
        QTest::newRow("ragged") << "1.5,2\n3\n4,5\n"
                                << "input:0: 1.5 2 | input:1: 3 | input:2: 4 5";
        QTest::newRow("padded rows") << "1,2,,\n3,4,5,6\n"
                                     << "input:0: 1 2 | input:1: 3 4 5 6";
        QTest::newRow("padded columns") << "a;b\n1;2\n3;\n"
                                        << "a: 1 3 | b: 2";
        QTest::newRow("labelled rows") << "p,1,2,3\nq,4,5,6\n"
                                       << "p: 1 2 3 | q: 4 5 6";
        QTest::newRow("bare time") << "0,5\n0.5,3\n1,4\n1.5,9\n"
                                   << "input@2: 5 3 4 9";
        QTest::newRow("missing samples") << "a,b\n1,\n,2\n#N/A,NaN\n3,4\n"
                                         << "a: 1 nan nan 3 | b: nan 2 nan 4";
        QTest::newRow("missing in one column") << "a\n1\n\"\"\n3\n"
                                               << "a: 1 nan 3";
        QTest::newRow("missing rows") << "t,a\n0,1\n1,2\n2,3\n5,4\n6,5\n"
                                      << "a@1: 1 2 3 nan nan 4 5";
        QTest::newRow("one column of decimal commas") << "1,5\n2,05\n"
                                                      << "input: 1.5 2.05";
        QTest::newRow("one heading over commas") << "a\n1,5\n2,5\n"
                                                 << "a: 1.5 2.5";
        QTest::newRow("two headings over commas") << "a,b\n1,5\n2,5\n"
                                                  << "a: 1 2 | b: 5 5";
        QTest::newRow("title over one column") << "Report\n\"\"\na\n1.5\n2\n"
                                               << "a: 1.5 2";
        QTest::newRow("midnight") << "time,a\n23:59:59,1\n00:00:00,2\n"
                                  << "a@1: 1 2";
        QTest::newRow("clock digits") << "time,a\n125958,1\n125959,2\n130000,3\n130001,4\n"
                                      << "a@1: 1 2 3 4";
        QTest::newRow("serial dates with a unit") << "time (d),a\n45000,1\n45000.000694444444,2\n45000.001388888889,3\n"
                                                  << "a@0.0166666666666667: 1 2 3";
        QTest::newRow("seconds of the day") << "time,a\n45000,1\n45000.01,2\n45000.02,3\n"
                                            << "a@100: 1 2 3";
        QTest::newRow("double spacing") << "a\n\n1\n\n2\n\n3\n\n"
                                        << "a: 1 2 3";
        QTest::newRow("blank line among columns") << "a,b\n1,5\n\n2,6\n3,7\n"
                                                  << "a: 1 2 3 | b: 5 6 7";
        QTest::newRow("single quotes") << "'Elapsed time','a'\n'hh:mm:ss','mV'\n'0:00.0',1\n'0:00.5',2\n"
                                       << "a@2: 1 2";
        QTest::newRow("Fortran") << "1.5D+01\n2.0D-01\n"
                                 << "input: 15 0.2";
        QTest::newRow("component T") << "R,T\n1,5\n2,-5\n"
                                     << "R: 1 2 | T: 5 -5";
        QTest::newRow("equal headings") << "a,a\n1,-5\n2,5\n"
                                        << "a: 1 2 | a:1: -5 5";
        QTest::newRow("heading like a signature") << "FORM,ID3\n1,-5\n2,5\n"
                                                  << "FORM: 1 2 | ID3: -5 5";
    }

    void detectsLayout() {
        QFETCH(QString, text);
        QTEST(formatTraces(decodeRecording(text.toStdString()).traces), "traces");
    }

    void reportsParseErrors_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        QTest::newRow("word") << "a,b\n1,2\n\n3,4\n5,oops\n"
                              << "input, line 5, column b: \"oops\" is not a number";
        QTest::newRow("word in the first row") << "a,b\nx1,2\n3,4\n5,6\n"
                                               << "line 2, column a";
        QTest::newRow("total") << "time,a\n0,1\n1,2\n2,3\nTotal,6\n"
                               << "line 5, column time";
        QTest::newRow("brackets") << "time,a\n0,(1.5)\n1,2\n2,(3)\n3,4\n"
                                  << "line 2, column a";
        QTest::newRow("commas for both") << "time,a\n0,0,1,5\n0,1,2,5\n"
                                         << "line 2: 4 cells under 2 headings";
        QTest::newRow("one number or two") << "1,5\n2,5\n3,7\n"
                                           << "could be one number or two";
        QTest::newRow("thousands or decimals") << "a\tb\n1,234\t5\n7\t2,500\n"
                                               << "decimal mark or a thousands mark";
        QTest::newRow("day or month") << "date,a\n01/02/2024 10:00,1\n01/02/2024 10:01,2\n"
                                      << "day or the month first";
        QTest::newRow("uneven") << "time,a\n0,1\n1,2\n1.3,3\n4,4\n4.9,5\n9,1\n"
                                << "not evenly spaced";
        QTest::newRow("repeated time") << "time,a\n0,1\n1,2\n0,3\n1,4\n"
                                       << "line 4, column time: the time does not rise";
        QTest::newRow("no time") << "time,a\n0,1\n,2\n2,3\n"
                                 << "line 3, column time: the time is missing";
        QTest::newRow("serial dates") << "date,a\n45000.5,1\n45000.75,2\n"
                                      << "no dates";
        QTest::newRow("serial dates as time") << "time,a\n45000,1\n45000.0000115741,2\n45000.0000231481,3\n"
                                              << "could hold days or seconds";
        QTest::newRow("empty row in one column") << "a\r\n1\r\n2\r\n\r\n4\r\n"
                                                 << "line 4: the row is empty";
        QTest::newRow("row of empty cells") << "a,b\n1,5\n,\n3,7\n4,8\n"
                                            << "line 3: the row is empty";
        QTest::newRow("headings alone") << "time,a\n"
                                        << "no table of numbers";
    }

    void reportsParseErrors() {
        QFETCH(QString, text);
        QFETCH(QString, message);
        LAGLENS_CONTAINS(captureDecodeError(text.toStdString()), message);
    }

    void unlabelledMatrixNeedsExplicitLayout() {
        std::string text;
        for (int cell = 0; cell < 20 * 30; ++cell)
            text += std::to_string(cell * cell % 101) + (cell % 30 == 29 ? '\n' : ',');
        QVERIFY_THROWS_EXCEPTION(formats::AmbiguousLayout, decodeRecording(text));
        QCOMPARE(decodeRecording(text, {.layout = formats::Layout::Rows}).traces.size(), 20);
        QCOMPARE(decodeRecording(text, {.layout = formats::Layout::Columns}).traces.size(), 30);
    }

    void tallTableWithAShortRowNeedsExplicitLayout() {
        std::string text;
        for (int row = 0; row < 40; ++row) text += row == 20 ? "1.5 2.5\n" : "1.5 2.5 3.5\n";
        QVERIFY_THROWS_EXCEPTION(formats::AmbiguousLayout, decodeRecording(text));
        QCOMPARE(decodeRecording(text, {.layout = formats::Layout::Rows}).traces.size(), 40);
        QCOMPARE(decodeRecording(text, {.layout = formats::Layout::Columns}).traces.size(), 3);
    }

    void unevenlyRisingFirstColumnNeedsAHeader() {
        std::string text;
        for (int row = 0; row < 40; ++row) text += std::to_string(std::sqrt(row)) + ",2.5\n";
        LAGLENS_CONTAINS(captureDecodeError(text), "could be times or samples");
        QCOMPARE(decodeRecording("ramp,a\n" + text).traces.size(), 2);
        QCOMPARE(decodeRecording("time,a\n" + text, {.rate = 10}).traces.size(), 1);
    }

    void singleRowOrColumnIsOneTraceInAnyLayout() {
        QCOMPARE(formatTraces(decodeRecording("1\n2\n3\n", {.layout = formats::Layout::Rows}).traces), "input: 1 2 3");
        QCOMPARE(formatTraces(decodeRecording("1,2,3\n", {.layout = formats::Layout::Columns}).traces), "input: 1 2 3");
    }

    void truncatedLastRowIsNotRaggedLayout() {
        std::string text;
        for (int row = 0; row < 40; ++row) text += "1.5,2.5\n";
        const formats::Recording recording = decodeRecording(text + "1.");
        QCOMPARE(recording.traces.size(), 2);
        LAGLENS_CONTAINS(joinWarnings(recording.warnings), "may be cut");
    }

    void readsDatesAsStartAndRate() {
        for (const char* text :
             {"utc,a\n2020-02-29T12:00:00Z,1\n2020-02-29T12:00:00.5Z,2\n",
              "Datum;a\n29.02.2020 12:00:00,0;1\n29.02.2020 12:00:00,5;2\n",
              "date,time,a\n2/29/2020,12:00:00.0,1\n2/29/2020,12:00:00.5,2\n",
              "time a\n2020-02-29 13:00:00+01:00 1\n2020-02-29 13:00:00.5+01:00 2\n",
              "timestamp,a\n1582977600,1\n1582977600.5,2\n", "timestamp,a\n1582977600000,1\n1582977600500,2\n"}) {
            const formats::Recording recording = decodeRecording(text);
            QCOMPARE(formatTraces(recording.traces), "a@2: 1 2");
            QCOMPARE(recording.traces[0].start, kEncodedStart);
        }
    }

    void infersRateFromRoundedTimes() {
        for (const auto& [rate, decimals] :
             {std::pair{44100.0, 5}, {48000.0, 5}, {360.0, 3}, {8000.0, 4}, {44100.0, 4}}) {
            QString text = "time,a\n";
            for (int row = 0; row < 20'000; ++row) text += QString::number(row / rate, 'f', decimals) + ",1\n";
            const Trace trace = decodeRecording(text.toStdString()).traces.at(0);
            QVERIFY(trace.rate == rate);
            QCOMPARE(trace.segments.size(), 1);
        }
    }

    void distinguishesMissingRowsFromRounding() {
        for (const auto& [rate, decimals] : {std::pair{100.0, 2}, {256.0, 3}}) {
            QString text = "time,a\n";
            for (int row = 0; row < 3000; ++row) {
                if (row != 1500) text += QString::number(row / rate, 'f', decimals) + ",1\n";
            }
            const Trace trace = decodeRecording(text.toStdString()).traces.at(0);
            QVERIFY(trace.rate == rate);
            QCOMPARE(trace.segments.size(), 2);
            QCOMPARE(trace.segments[1].position, 1501);
        }
    }

    void returnsUnevenTimesOnRequest() {
        for (const char* text : {"mjd,mag\n3,15.5\n1.25,16\n9,17\n", "3 15.5\n1.25 16\n9 17\n"}) {
            const formats::Recording recording = decodeRecording(text, {.keepTimes = true});
            QCOMPARE(recording.times.toDoubles(), Values({3, 1.25, 9}));
            QCOMPARE(getSampleValues(recording.traces.at(0)), Values({15.5, 16, 17}));
        }
    }

    void readsAcrossBlocks() {
        const Values values = makeRandomWalk(120'000);
        const std::string text = encodeCsv(values);
        const Values north = getSampleValues(decodeRecording(text).traces.at(0));
        QVERIFY(std::equal(north.begin(), north.end(), values.begin(), values.end(),
                           [](double actual, double count) { return std::abs(actual - count / 7) <= 5e-5; }));
        LAGLENS_CONTAINS(captureDecodeError(text + "1200,x,1\n"), "line 120002, column north");
    }

    void roundsNumbersCorrectly() {
        std::mt19937_64 random(1);
        for (int trial = 0; trial < 50'000; ++trial) {
            std::string digits = std::to_string(random() >> (random() % 60));
            digits.insert(1 + random() % digits.size(), ".");
            double expected = 0;
            std::from_chars(digits.data(), digits.data() + digits.size(), expected);
            QVERIFY2(formats::parseNumber(digits, '.') == expected, digits.c_str());
        }
    }

    void ignoresTheLocale() {
        const std::string originalLocale = std::setlocale(LC_ALL, nullptr);
        const auto localeGuard = qScopeGuard([&] { std::setlocale(LC_ALL, originalLocale.c_str()); });
        if (std::setlocale(LC_ALL, "de_DE.UTF-8") == nullptr) QSKIP("no German locale is installed");
        QCOMPARE(formatTraces(decodeRecording("time,a\n0,1.5\n0.5,2.25e-1\n").traces), "a@2: 1.5 0.225");
        LAGLENS_CONTAINS(joinWarnings(decodeRecording("time,a\n0.5,1\n1,2\n").warnings), "start at 0.5 s");
    }

    void readsSlistAndTspair() {
        const Values values = makeRandomWalk(20);
        const formats::Recording recording =
            decodeRecording(encodeTimeseries(values, false) + encodeTimeseries(values, true));
        QCOMPARE(recording.traces.size(), 2);
        for (const Trace& trace : recording.traces) {
            QCOMPARE(trace.name, "XX.TEST.00.HHZ");
            QCOMPARE(trace.start, kEncodedStart);
            QCOMPARE(getSampleValues(trace), values);
        }
        std::string wrongStart = encodeTimeseries(values, true);
        wrongStart.replace(wrongStart.find("T12"), 3, "T11");
        QCOMPARE(decodeRecording(wrongStart).traces.at(0).start, kEncodedStart);
    }
};

LAGLENS_TEST(TextTest)

}  // namespace laglens::test

#include "text_test.moc"
