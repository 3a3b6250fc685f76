#include "app/formats/catalog/catalogue.h"

#include <QTemporaryDir>

#include "app/formats/catalog/dt_cc.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class CatalogueTest : public QObject {
    Q_OBJECT

    using Program = formats::DtCcWriter::Program;
    using Weight = formats::DtCcWriter::Weight;

    static double computeDistance(const Event& first, const Event& second) {
        const auto a = getCartesianPosition(first).value();
        const auto b = getCartesianPosition(second).value();
        return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    }

    static QString captureDtCcError(const std::string& id,
                                    const std::vector<formats::DtCcWriter::Observation>& observations,
                                    Program program = Program::HypoDd) {
        return captureErrorMessage(
            [&] { const formats::DtCcWriter writer({&id, 1}, observations, program, Weight::Score); });
    }

private slots:
    void parsesEventLocations() {
        const auto events = parseEvents("events.csv",
                                        "Event ID;Origin time;Lat;Lon;Depth (m)\n"
                                        "007;29.02.2020 12:00:00;0;179,995;0\n"
                                        "8,0;29.02.2020 13:00:00;0;-179,995;0\n"
                                        "0;29.02.2020 14:00:00;0;179,995;2500\n"
                                        "a0;29.02.2020 15:00:00;;;\n");
        QCOMPARE(events[0].id + events[1].id + events[2].id + events[3].id, "780a0");
        QCOMPARE(events[0].origin.value(), kEncodedStart);
        QVERIFY(std::abs(computeDistance(events[0], events[1]) - 1.113195) < 1e-5);
        QVERIFY(std::abs(computeDistance(events[0], events[2]) - 2.5) < 1e-9);
        QVERIFY(!getCartesianPosition(events[3]));

        const auto local = parseEvents("", "event,time,x_km,y_km,z_km\n1,2020-01-01,0,0,1\n2,2020-01-02,3,0,5\n");
        QCOMPARE(computeDistance(local[0], local[1]), 5.0);
    }

    void rejectsInvalidEvents() {
        const auto captureParseError = [](const std::string& rows) {
            return captureErrorMessage(
                [&] { parseEvents("events.csv", "event,origin_time,latitude,longitude,depth\n" + rows); });
        };
        LAGLENS_CONTAINS(captureParseError("1,2020-01-01\n01,2020-01-02\n"), "line 3, column event");
        LAGLENS_CONTAINS(captureParseError("1,12:30:05\n"), "needs a date");
        LAGLENS_CONTAINS(captureParseError("1,2020-01-01,48,11,3500\n"), "depth_m");
        LAGLENS_CONTAINS(captureParseError("1,2020-01-01,120,48,3\n"), "no latitude");
        LAGLENS_CONTAINS(captureParseError("1,2020-01-01,48,,3\n"), "column longitude");
    }

    void componentColumnSelectsTheChannel() {
        const auto picks =
            parsePicks("picks.csv", "event,network,station,component,phase,time\n1,XX,A,Z,P,1.5\n1,XX,B,,S,2.5\n");
        QCOMPARE(picks.at(0).channel, "XX.A..Z");
        QCOMPARE(picks.at(1).channel, "B");
    }

    void readsPicks() {
        const std::string table =
            "event,network,station,channel,phase,time,weight\n"
            "01,XX,A,HHZ,P,2020-02-29T12:00:00Z,\n"
            "1,XX,A,XX.A..HHZ,P,2020-02-29 12:00:00,\n"
            "1,XX,A,HHZ,S,2.5,0.5\n";
        const auto picks = parsePicks("picks.csv", table);
        QCOMPARE(picks.size(), 2U);
        QCOMPARE(picks[0].event + ' ' + picks[0].channel + ' ' + picks[0].phase, "1 XX.A..HHZ P");
        QCOMPARE(std::get<UtcTime>(picks[0].time), kEncodedStart);
        QCOMPARE(std::get<double>(picks[1].time), 2.5);
        QCOMPARE(picks[1].weight, 0.5);
        LAGLENS_CONTAINS(captureErrorMessage([&] { parsePicks("", table + "1,XX,A,HHZ,S,2.6\n"); }),
                         "differs from an earlier");
        LAGLENS_CONTAINS(captureErrorMessage([&] { parsePicks("", table + "2,XX,A,HHZ,S,2.6,0\n"); }),
                         "must be above 0");
        QCOMPARE(parsePicks("", "evid,net,sta,chan,time\n1,XX,A,HHN,2.5\n").at(0).channel, "XX.A..HHN");
    }

    void writesDtCc() {
        const QTemporaryDir directory;
        const std::vector<std::string> ids{"1", "20", "999999999"};
        const std::vector<formats::DtCcWriter::Observation> observations{{"XX.UH1..SHZ@50Hz", "Pg"}, {"LONGEST", "s"}};
        const auto writeDtCcText = [&](Weight weight) {
            formats::DtCcWriter writer(ids, observations, Program::HypoDd, weight);
            formats::OutputFile file(directory.filePath("dt.cc"));
            writer.add(file, 0, 1, 0, -0.026534, 0.8);
            writer.add(file, 0, 1, 1, -1234.5, -0.9);
            writer.add(file, 0, 2, 0, 0.25, 1);
            writer.flush(file);
            file.commit();
            return QString::fromStdString(formats::readTableBytes(directory.filePath("dt.cc")));
        };
        QCOMPARE(writeDtCcText(Weight::ScoreSquared),
                 "# 1 20 0.0\nUH1      -0.02653 0.6400 P\nLONGEST -1234.50000 0.8100 S\n"
                 "# 1 999999999 0.0\nUH1       0.25000 1.0000 P\n");
        LAGLENS_CONTAINS(writeDtCcText(Weight::Score), " 0.9000 S");
    }

    void rejectsFieldsUnsupportedByRelocators() {
        LAGLENS_CONTAINS(captureDtCcError("1234567890", {}), "nine digits");
        LAGLENS_CONTAINS(captureDtCcError("ev1", {}), "nine digits");
        LAGLENS_CONTAINS(captureDtCcError("1", {{"XX.ABCDEFGH..Z", "P"}}), "over 7");
        LAGLENS_CONTAINS(captureDtCcError("1", {{"XX.ABCDEF..Z", "P"}}, Program::GrowClust), "over 5");
        LAGLENS_CONTAINS(captureDtCcError("1", {{"a b", "P"}}), "letters and digits");
        LAGLENS_CONTAINS(captureDtCcError("1", {{"XX.A..Z", "P"}, {"YY.A..Z", "P"}}), "both have a station A");
        LAGLENS_CONTAINS(captureDtCcError("1", {{"XX.A..Z", "Lg"}}), "Lg");
        LAGLENS_CONTAINS(captureDtCcError("1", {{"XX.A..Z", ""}}), "has none");
    }
};

LAGLENS_TEST(CatalogueTest)

}  // namespace laglens::test

#include "catalogue_test.moc"
