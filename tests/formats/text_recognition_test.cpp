#include "app/formats/catalog/catalogue.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class TextRecognitionTest : public QObject {
    Q_OBJECT

private slots:
    void rejectsForeignFormatsByName_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("expectedName");
        const QString samples = QString("1 2 3 4\n").repeated(10);
        QTest::newRow("K-NET") << "Origin Time   2024/01/01 00:00:00\nStation Code  A\n" + samples << "K-NET";
        QTest::newRow("JMA") << "SITE CODE= 1\n SAMPLING RATE= 100Hz\n NS, EW, UD\n1,2,3\n4,5,6\n" << "JMA";
        QTest::newRow("GSE2") << "WID2 2024/01/01 00:00:00.000 A Z INT 40 100.0\nDAT2\n" + samples << "GSE2";
        QTest::newRow("SH") << "DELTA: 0.05\nLENGTH: 40\n" + samples << "Seismic Handler";
        QTest::newRow("PEER") << "Record\nNPTS=   40, DT=  .0050 SEC\n" + samples << "PEER";
        QTest::newRow("ESM") << "SAMPLING_INTERVAL_S: 0.005\nNDATA: 3\n1\n2\n3\n" << "ESM";
        QTest::newRow("GeoCSV") << "# dataset: GeoCSV 2.0\n# field_type: INTEGER\nSample\n1\n2\n" << "GeoCSV";
        QTest::newRow("ZMAP") << "7.5\t45.25\t2012.2584\t4\t4\t4.4\t1.0\t14\t21\t42.3\n" << "ZMAP";
        QTest::newRow("wrapped samples") << "Record of 40 points\n" + samples << "counts 40 samples";
        QTest::newRow("Audacity") << "1.0\t1.5\tcall\n2.0\t2.5\tcall\n" << "Audacity";
        QTest::newRow("Raven") << "Selection\tBegin Time (s)\tEnd Time (s)\n1\t1\t2\n" << "Raven";
        QTest::newRow("BirdNET") << "Start (s),End (s),Scientific name,Confidence\n0,3,Pica pica,0.9\n" << "BirdNET";
        QTest::newRow("Song Meter") << "DATE,TIME,LAT,POWER(V)\n2019-May-22,00:15:00,1.5,5.1\n" << "Song Meter";
    }

    void rejectsForeignFormatsByName() {
        QFETCH(QString, text);
        QFETCH(QString, expectedName);
        QVERIFY_THROWS_EXCEPTION(formats::UnknownFormat, decodeRecording(text.toStdString()));
        LAGLENS_CONTAINS(captureDecodeError(text.toStdString()), expectedName);
    }

    void readsConvertedFileWithHeaderInComments() {
        QCOMPARE(formatTraces(decodeRecording("# DELTA: 0.5\n# LENGTH: 2\n1\n2\n").traces), "input: 1 2");
    }

    void readsNamesThatStartWithCommentMarkers() {
        QCOMPARE(formatTraces(decodeRecording("#1,1,2,3,4\n# a comment\nb,4,5,6,7\n%c,7,8,9,0\n").traces),
                 "#1: 1 2 3 4 | b: 4 5 6 7 | %c: 7 8 9 0");
        QCOMPARE(formatTraces(decodeRecording("%RH,#2\n1.5,2\n3,4\n").traces), "%RH: 1.5 3 | #2: 2 4");
        const auto picks = parsePicks("", "event,channel,time\n#1,A,1\n# checked, by hand\n%2,A,2\n");
        QCOMPARE(picks.size(), 2);
        QCOMPARE(picks[0].event + picks[1].event, "#1%2");
    }

    void reportsCommentsAmongSamples() {
        LAGLENS_CONTAINS(joinWarnings(decodeRecording("a\n1\n#2\n3\n").warnings), "skipped 1 line starting with #");
        QCOMPARE(formatTraces(decodeRecording("a\n1\n#NULL!\n3\n").traces), "a: 1 nan 3");
    }

    void countsUnassociatedPicks() {
        std::vector<std::string> warnings;
        QCOMPARE(parsePicks("", "event_index,station_id,phase_time\n-1,A,1\n0,A,2\n-1,A,3\n", &warnings).size(), 1);
        LAGLENS_CONTAINS(joinWarnings(warnings), "2 unassociated picks");
    }

    void selectsTheMostProbablePick() {
        std::vector<std::string> warnings;
        const auto picks = parsePicks("", "event_idx,id,timestamp,prob\n1,A,1,0.4\n1,A,2,0.9\n1,A,3,0.5\n", &warnings);
        QCOMPARE(picks.size(), 1);
        QCOMPARE(std::get<double>(picks[0].time), 2.0);
        LAGLENS_CONTAINS(joinWarnings(warnings), "omitted 2 picks");
    }

    void listsUnrecognisedColumnNames() {
        LAGLENS_CONTAINS(captureErrorMessage([] { parsePicks("", "quake;sensor;onset\n1;A;2\n"); }),
                         "its headings are quake, sensor, onset");
    }
};

LAGLENS_TEST(TextRecognitionTest)

}  // namespace laglens::test

#include "text_recognition_test.moc"
