#include "app/formats/catalog/catalog_reader.h"

#include "app/formats/catalog/station_reader.h"
#include "app/formats/catalog/tribe_reader.h"
#include "compute/core/utc.h"
#include "compute/data/event_ids.h"
#include "tests/formats/encoders/catalog_files.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class CatalogReaderTest : public QObject {
    Q_OBJECT

    using Use = formats::CatalogUse;
    using Kind = formats::MetadataKind;

    static Catalog parseText(const std::string& bytes, Use use = Use::Listing) {
        std::vector<std::string> warnings;
        return formats::parseCatalog("input", bytes, use, warnings);
    }

    static std::string replaceText(const std::string& text, const char* before, const char* after) {
        return QString::fromStdString(text).replace(before, after).toStdString();
    }

    static double getPickSeconds(const Pick& pick) {
        return secondsBetween(kEncodedStart, std::get<UtcTime>(pick.time));
    }

private slots:
    void readsEachFormatAsSaved_data() {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<std::string>("id");
        QTest::addColumn<std::string>("channel");
        const auto addRow = [](const char* name, const std::string& text, const char* id, const char* channel) {
            QTest::newRow(name) << text << std::string(id) << std::string(channel);
        };
        addRow("QuakeML", wrapQuakeMl(kQuakeMlEvent), "7", "XX.B..HHN");
        addRow("Nordic", kNordicEvent, "20200229120008", ".B..HN");
        addRow("Nordic2", kNordic2Event, "20200229120008", "XX.B..HHN");
        addRow("Nordic2 without its header", replaceText(kNordic2Event, "CAZ7", "CAZ3"), "20200229120008", "XX.B..HHN");
        addRow("hypoDD", kHypoDdEvent, "7", "B");
        addRow("CSV", kCatalogCsvEvent, "7", "XX.B..HHN");
    }

    void readsEachFormatAsSaved() {
        QFETCH(std::string, text);
        QFETCH(std::string, id);
        QFETCH(std::string, channel);
        const Catalog catalog = parseText(text);
        QCOMPARE(catalog.events.size(), 1U);
        const Event& event = catalog.events[0];
        QCOMPARE(event.id, id);
        QVERIFY(event.origin == addSeconds(kEncodedStart, 8.5));
        QVERIFY((event.hypocenter == GeographicPosition{48.25, -11.5, 7.5}));
        QVERIFY(event.magnitude == 1.5);
        QCOMPARE(catalog.picks.size(), 2U);
        QCOMPARE(catalog.picks[0].phase + catalog.picks[1].phase + catalog.picks[1].event, "PS" + id);
        QCOMPARE(catalog.picks[1].channel, channel);
        QCOMPARE(getPickSeconds(catalog.picks[0]), 10.0);
        QCOMPARE(getPickSeconds(catalog.picks[1]), 11.75);
        QCOMPARE(catalog.picks[1].timeWeight.value_or(0.5), 0.5);
        QCOMPARE(catalog.picks[1].weight, 1.0);

        for (const std::string& variant :
             {text, replaceText(text, "\n", "\r\n"), "\xef\xbb\xbf" + text + "\n\n", encodeGzip(text),
              encodeZip({{"notes.txt", "checked"}, {"a", text}}), encodeUtf16(replaceText(text, "UTF-8", "UTF-16"))}) {
            for (const Use use : {Use::Listing, Use::Picks, Use::Events}) QVERIFY(parseText(variant, use) == catalog);
        }
        QCOMPARE(formats::identifyMetadataBytes(text), Kind::Picks);
    }

    void reportsTheLineOfMalformedFiles() {
        const auto captureError = [](const std::string& text, const char* before, const char* after) {
            return captureErrorMessage([&] { parseText(replaceText(text, before, after)); });
        };
        const std::string quakeMl = wrapQuakeMl(kQuakeMlEvent);
        LAGLENS_CONTAINS(captureError(quakeMl, "48.25", "48,25"), "input, line 8: \"48,25\" is not a number");
        LAGLENS_CONTAINS(captureError(quakeMl, "48.25", "148"), "line 8: \"148\" is outside");
        LAGLENS_CONTAINS(captureError(quakeMl, "29T12:00:11", "30T12:00:11"), "line 15: ");
        LAGLENS_CONTAINS(captureError(quakeMl, "</depth>", "</deep>"), "line 9: malformed XML");
        LAGLENS_CONTAINS(captureError(quakeMl, "</q:quakeml>", ""), "malformed XML");
        LAGLENS_CONTAINS(captureError(quakeMl + quakeMl, "", ""), "line 21: malformed XML");
        LAGLENS_CONTAINS(captureError(kNordicEvent, "11.75", "11,75"), "line 5: \"11,75\" in columns 23 to 29");
        LAGLENS_CONTAINS(captureError(kNordicEvent, " 229 ", " 230 "), "line 1: ");
        LAGLENS_CONTAINS(captureError(kNordic2Event, "1200 11", "12x0 11"), "line 5: ");
        LAGLENS_CONTAINS(captureError(kHypoDdEvent, "3.25 0.5", "3.25"), "line 3: a pick needs the 4 fields");
        LAGLENS_CONTAINS(captureError(kHypoDdEvent, "3.25", "3,25"), "line 3: ");
        LAGLENS_CONTAINS(captureError(kHypoDdEvent, " 007", ""), "line 1: an event needs the 14 fields");
        LAGLENS_CONTAINS(captureError(std::string(kHypoDdEvent) + kHypoDdEvent, "", ""), "line 4: \"7\" is the id");
        LAGLENS_CONTAINS(captureError(kCatalogCsvEvent, "8.5Z,48.25,-11.5,7.5,1.5,XX.B", "9Z,48.25,-11.5,7.5,1.5,XX.B"),
                         "line 3, column origin_time");
        LAGLENS_CONTAINS(captureError(kStationXml, "", ""), "--stations");
    }

    void refusesEntities() {
        const std::string document =
            replaceText(wrapQuakeMl("<event publicID=\"&a;\"/>"), "?>", "?><!DOCTYPE q:quakeml [DECLARATION]>");
        for (const char* declaration : {"<!ENTITY b \"1\"><!ENTITY a \"&b;&b;\">", "<!ENTITY a SYSTEM \"other.xml\">"})
            LAGLENS_CONTAINS(captureErrorMessage([&] { parseText(replaceText(document, "DECLARATION", declaration)); }),
                             "line 1: a DOCTYPE is not accepted");
    }

    void omitsRejectedPicksAndDeletedEventsUnlessListing() {
        const std::string text = wrapQuakeMl(
            replaceText(kQuakeMlEvent, "<phaseHint>", "<evaluationStatus>rejected</evaluationStatus><phaseHint>") +
            "<event publicID=\"smi:test/event/8\"><type>not existing</type></event>");
        QCOMPARE(parseText(text).events.size(), 2U);
        QVERIFY(parseText(text).picks.at(0).timeWeight == 0);
        QCOMPARE(parseText(text, Use::Picks).events.size(), 1U);
        QCOMPARE(parseText(text, Use::Picks).picks.size(), 1U);
    }

    void derivesEventIdsFromResourceIds() {
        using Ids = std::vector<std::string>;
        QCOMPARE(
            makeEventIds(Ids{"smi:a/query?eventId=012&format=xml", "smi:ISC/evid=5", "smi:a/b/c", "smi:a/b/c", ""}),
            (Ids{"12", "5", "c", "c-2", "5-2"}));
        QCOMPARE(makeEventIds(Ids{"smi:a/1/event", "smi:a/2/event"}), (Ids{"smi:a/1/event", "smi:a/2/event"}));
    }

    void readsNordicSpecialLines() {
        const std::string header = " 2020  229 2359 58.5 L  48.250 -11.500  7.5  TES  2 0.1 1.5LTES 1.7WTES        1\n";
        const Catalog catalog =
            parseText(header +
                      " 2020  229 2359 58.512  48.25012  -11.50034    7.512  0.100                    H\n"
                      " A    HZ IP        0 0  1.25\n"
                      " B    HZ1EPKiKP   24 1  2.50\n"
                      " C    HZ IP       2359 100.25\n"
                      " D    HZ IP\n\n" +
                      header);
        QCOMPARE(catalog.events.size(), 2U);
        QCOMPARE(catalog.events[1].id, catalog.events[0].id + "-2");
        QVERIFY((catalog.events[0].hypocenter == GeographicPosition{48.25012, -11.50034, 7.512}));
        QVERIFY(catalog.events[0].magnitude == 1.7);
        QCOMPARE(catalog.picks.size(), 3U);
        QCOMPARE(catalog.picks[1].phase, "PKiKP");
        QVERIFY(catalog.picks[1].timeWeight == 0.75);
        for (std::size_t index = 0; const double secondsAfterMidnight : {1.25, 62.5, 40.25})
            QCOMPARE(getPickSeconds(catalog.picks[index++]), 43200 + secondsAfterMidnight);
        QCOMPARE(parseText(header + header + header).events.size(), 3U);
    }

    void readsPickersTables() {
        const std::string phaseNet =
            "station_id,phase_time,phase_score,phase_type\nXX.A..HH,2020-02-29T12:00:10,0.9,P\n";
        QCOMPARE(parseText(phaseNet).picks.at(0).event, "");
        QVERIFY(parseText(phaseNet).picks.at(0).score == 0.9);
        LAGLENS_CONTAINS(captureErrorMessage([&] { parseText(phaseNet, Use::Picks); }), "needs a column headed event");
        QCOMPARE(parseText("event_idx;id;timestamp;type;prob\n1.054;A;2,5;p;0,5\n").picks.at(0).event, "1054");
        const std::string gamma =
            "time,magnitude,event_index,longitude,latitude,depth(m)\n2020-02-29T12:00:08,999,3,1,2,4000\n";
        QCOMPARE(formats::identifyMetadataBytes(gamma), Kind::Events);
        const Event event = parseText(gamma).events.at(0);
        QVERIFY((event.id == "3" && !event.magnitude && event.hypocenter == GeographicPosition{2, 1, 4}));
        for (const char* signal : {"time,north,east\n0,1,2\n", "time,channel,value\n0,A,2\n", "id,time,lat\n1,2,3\n"})
            QCOMPARE(formats::identifyMetadataBytes(signal), Kind::None);
    }

    void ignoresCoordinatesThatVaryWithinAnEvent() {
        QVERIFY(!parseText(replaceText(kCatalogCsvEvent, "-11.5,7.5,1.5,XX.B", "-12,7.5,1.5,XX.B"))
                     .events.at(0)
                     .hypocenter);
    }

    void mergesFilesByIdAndOriginTime() {
        formats::CatalogMerger merger;
        std::vector<std::string> warnings;
        for (const std::string& text : {std::string("event,channel,time\n7,C,1\n"), std::string(kHypoDdEvent),
                                        replaceText(kHypoDdEvent, "2 29", "2 28")})
            merger.addCatalog(parseText(text), "input", warnings);
        const Catalog catalog = merger.takeCatalog();
        QCOMPARE(catalog.events.size(), 2U);
        QVERIFY(catalog.events[0].origin == addSeconds(kEncodedStart, 8.5));
        QCOMPARE(catalog.picks.at(2).event + ' ' + catalog.picks.at(3).event, "7 7-2");
        LAGLENS_CONTAINS(joinWarnings(warnings), "7 to 7-2");
    }

    void readsStations() {
        const std::vector<Station> stations = formats::parseStations("input", encodeGzip(kStationXml));
        QCOMPARE(stations.size(), 3U);
        const GeographicPosition position{48.35, -11.5, -0.25};
        QCOMPARE(findStation(stations, "", "a", kEncodedStart), &stations[1]);
        QVERIFY(stations[1].position == position && !stations[1].end);
        QVERIFY(!findStation(stations, "YY", "A"));
        for (const char* text :
             {"Network;Station;Latitude;Longitude;Elevation (m)\nXX;A;48,35;-11,5;250\n",
              "#Network|Station|Latitude|Longitude|Elevation|SiteName|StartTime|EndTime\nXX|A|48.35|-11.5|250|Hill, "
              "north||\n",
              "id\tlongitude\tlatitude\televation(m)\nXX.A..HH\t-11.5\t48.35\t250\nXX.A..HN\t-11.5\t48.35\t250\n",
              "XX.A 48.35 -11.5 250\n"})
            QVERIFY2((formats::parseStations("input", text) == std::vector<Station>{{"XX", "A", position}}), text);
        const auto captureError = [](const std::string& text) {
            return captureErrorMessage([&] { formats::parseStations("input", text); });
        };
        LAGLENS_CONTAINS(captureError(replaceText(kStationXml, "48.2<", "north<")), "line 9: \"north\"");
        LAGLENS_CONTAINS(captureError("station,lat,lon\nA,1,2\nB,100,2\n"), "line 3, column lat");
        LAGLENS_CONTAINS(captureError("station,lat,lon,end\nA,1,2,2599-12-31\nB,1,2,open\n"), "line 3, column end");
        LAGLENS_CONTAINS(captureError("A 1 2\nB 1\n"), "line 2: ");
    }

    void readsSacStations() {
        std::string bytes = SacFile().encode(makeRandomWalk(50));
        QVERIFY(decodeRecording(bytes).stations.empty());
        for (int field = 31; const float value : {48.25F, -11.5F, 500.0F})
            putNumber(bytes, 4 * field++, value, std::endian::little);
        QVERIFY((decodeRecording(bytes).stations == std::vector<Station>{{"XX", "TEST", {48.25, -11.5, -0.5}}}));
    }

    void readsTribes() {
        const std::vector<double> counts = makeRandomWalk(100);
        NamedFiles files = makeTribeFiles(counts, counts);
        const std::string bytes = encodeGzip(encodeTar(files));
        QCOMPARE(formats::identifyMetadataBytes(bytes), Kind::Tribe);
        LAGLENS_CONTAINS(captureDecodeError(bytes), "--kernels");
        const formats::TribeTemplate entry = formats::parseTribe(formats::unpackArchive("", bytes)).templates.at(0);
        QVERIFY((entry.filter == formats::TribeFilter{2, 15, 4}));
        QCOMPARE(getSampleValues(entry.channels.at(1)), counts);
        QCOMPARE(entry.picks.at(1).phase + entry.event.value().id, "Squake");
        QCOMPARE(entry.picks.at(1).offsetSeconds, 0.2);
        files.erase(files.begin() + 1);
        LAGLENS_CONTAINS(
            captureErrorMessage([&] { formats::parseTribe(formats::unpackArchive("", encodeTar(files))); }),
            "line 1: the file quake.ms is missing");
    }
};

LAGLENS_TEST(CatalogReaderTest)

}  // namespace laglens::test

#include "catalog_reader_test.moc"
