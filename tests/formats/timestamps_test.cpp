#include "app/formats/catalog/catalogue.h"
#include "compute/core/utc.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class TimestampsTest : public QObject {
    Q_OBJECT

private slots:
    void readsSignalTimestamps_data() {
        // Each row template is expanded for 12:00:00 to 12:03:00 on 2020-02-29, with the minute as %1.
        QTest::addColumn<QString>("header");
        QTest::addColumn<QString>("rowTemplate");
        QTest::newRow("compact") << "timestamp,a" << "20200229120%100,%1";
        QTest::newRow("compact without seconds") << "time,a" << "20200229120%1,%1";
        QTest::newRow("compact with milliseconds") << "when,a" << "20200229120%100000,%1";
        QTest::newRow("compact with underscore") << "time,a" << "20200229_120%100,%1";
        QTest::newRow("compact with day of year") << "time,a" << "2020060120%100,%1";
        QTest::newRow("compact date and time") << "date,time,a" << "20200229,120%100,%1";
        QTest::newRow("hours and minutes") << "date,time,a" << "2020-02-29,12:0%1,%1";
        QTest::newRow("hhmm") << "year,doy,hhmm,a" << "2020,60,120%1,%1";
        QTest::newRow("seconds after a clock") << "date,time,sec,a" << "2020-02-29,12:0%1,0,%1";
        QTest::newRow("twelve-hour clock") << "date,time,a" << "2/29/2020,12:0%1:00 PM,%1";
        QTest::newRow("spaces") << "date time a" << "2020-02-29 12:0%1:00 %1";
        QTest::newRow("calendar fields") << "year,month,day,hour,minute,second,a" << "2020,2,29,12,%1,0.0,%1";
        QTest::newRow("mm twice") << "#YYYY MM DD hh mm a" << "2020 02 29 12 0%1 %1";
        QTest::newRow("day of year") << "year,doy,time,a" << "2020,60,12:0%1:00,%1";
        QTest::newRow("format row") << "date,a\nYYYY-MM-DD hh:mm,counts per s" << "2020-02-29 12:0%1,%1";
        QTest::newRow("zone row") << "time,a\nUTC,Volt" << "2020-02-29 12:0%1,%1";
        QTest::newRow("dash as unit") << "time,a\n-,mV" << "2020-02-29 12:0%1,%1";
        QTest::newRow("blank units") << "date,time,a\n,,-" << "2020-02-29,12:0%1:00,%1";
        QTest::newRow("two unit rows") << "TIMESTAMP,a\nTS,Deg C\n,Smp" << "2020-02-29 12:0%1,%1";
    }

    void readsSignalTimestamps() {
        QFETCH(QString, header);
        QFETCH(QString, rowTemplate);
        QString text = header + '\n';
        for (int minute = 0; minute < 4; ++minute)
            text += QString(rowTemplate).replace("%1", QString::number(minute)) + '\n';
        const formats::Recording recording = decodeRecording(text.toStdString());
        QCOMPARE(recording.traces.size(), 1);
        const Trace& trace = recording.traces.front();
        QCOMPARE(trace.name, "a");
        QCOMPARE(trace.start, kEncodedStart);
        QCOMPARE(trace.rate.value_or(0), 1.0 / 60);
        QCOMPARE(getSampleValues(trace), Values({0, 1, 2, 3}));
    }

    void readsCalendarFieldsWithoutHeader() {
        const formats::Recording recording =
            decodeRecording("2020 2 29 12 0 0 5\n2020 2 29 12 0 1 7\n2020 2 29 12 0 2 6\n2020 2 29 12 0 3 4\n");
        QCOMPARE(formatTraces(recording.traces), "input@1: 5 7 6 4");
        QCOMPARE(recording.traces[0].start, kEncodedStart);
    }

    void rejectsInvalidTimestamps() {
        LAGLENS_CONTAINS(captureDecodeError("year,month,day,a\n2021,2,28,1\n2021,2,29,2\n"), "line 3, column day");
        LAGLENS_CONTAINS(captureDecodeError("time,a\n20200229120059,1\n20200229126100,2\n"), "line 3, column time");
        LAGLENS_CONTAINS(captureDecodeError("time,a\n240309100000,1\n240309100001,2\n"), "YYMMDDhhmmss");
        LAGLENS_CONTAINS(captureDecodeError("date,time,a\n45000,10:00:00,1\n45001,10:00:01,2\n"), "no dates");
    }

    void readsPickTimestamps_data() {
        QTest::addColumn<QString>("text");
        QTest::newRow("date and time") << "event,channel,date,time\n1,A,2020-02-29,12:00:00\n";
        QTest::newRow("time first") << "event,channel,Time (UTC),Day\n1,A,12:00,29.02.2020\n";
        QTest::newRow("two dates") << "event,channel,date,pick_date,pick_time\n1,A,2021-01-01,2020-02-29,12:00:00\n";
        QTest::newRow("spaces") << "event channel date time weight\n1 A 2020-02-29 12:00:00 2\n";
        QTest::newRow("calendar fields") << "event,channel,year,month,day,hour,min,sec\n1,A,2020,2,29,12,0,0.0\n";
        QTest::newRow("compact") << "event,channel,time\n1,A,20200229120000.00\n";
        QTest::newRow("compact date and time") << "event,channel,date,time\n1,A,20200229,120000\n";
        QTest::newRow("unit row") << "event,channel,time\n-,-,UTC\n1,A,2020-02-29 12:00\n";
        QTest::newRow("blank units") << "event,channel,time\n-,,\n1,A,2020-02-29 12:00\n";
        QTest::newRow("GaMMA") << "station_id,phase_time,phase_type,event_index\nA,2020-02-29T12:00:00,P,1\n";
        QTest::newRow("older GaMMA") << "id\ttimestamp\ttype\tevent_idx\nA\t2020-02-29T12:00:00\tp\t1\n";
        QTest::newRow("headings in a comment") << "Picks by time\n% event channel time\n1 A 2020-02-29T12:00:00\n";
    }

    void readsPickTimestamps() {
        QFETCH(QString, text);
        const auto picks = parsePicks("picks.csv", text.toStdString());
        QCOMPARE(picks.size(), 1);
        QCOMPARE(picks[0].event + picks[0].channel, "1A");
        QCOMPARE(std::get<UtcTime>(picks[0].time), kEncodedStart);
    }

    void readsSecondsBesideHoursAndMinutes() {
        for (const char* text : {"event,channel,date,hrmn,sec\n1,A,20200229,1200,30.5\n",
                                 "event,channel,date,time,sec\n1,A,2020-02-29,12:00,30.5\n",
                                 "event,channel,date,hhmmss\n1,A,20200229,120030.5\n"}) {
            QCOMPARE(std::get<UtcTime>(parsePicks("picks.csv", text).at(0).time),
                     kEncodedStart + std::chrono::milliseconds(30'500));
        }
    }

    void rejectsDatesWithoutTimeOfDay() {
        LAGLENS_CONTAINS(captureErrorMessage([] { parsePicks("", "event,channel,date,time\n1,A,20200229,90230\n"); }),
                         "time_s");
        LAGLENS_CONTAINS(captureErrorMessage([] { parseEvents("", "event,date,ot\n1,2020-02-29,1200\n"); }),
                         "no time of day");
        QCOMPARE(std::get<double>(parsePicks("", "event,channel,date,time_s\n1,A,2020-02-29,2.5\n").at(0).time), 2.5);
    }

    void readsSplitOriginTimes() {
        for (const char* text : {"event,date,time\n1,2020-02-29,12:00:00\n",
                                 "id,origin_year,origin_month,origin_day,origin_hour\n1,2020,2,29,12\n"})
            QCOMPARE(parseEvents("events.csv", text).at(0).origin, kEncodedStart);
    }

    void appliesUnitRow() {
        QCOMPARE(std::get<double>(parsePicks("", "event,channel,time\n,,ms\n1,A,2500\n").at(0).time), 2.5);
    }
};

LAGLENS_TEST(TimestampsTest)

}  // namespace laglens::test

#include "timestamps_test.moc"
