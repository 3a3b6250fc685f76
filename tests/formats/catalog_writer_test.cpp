#include "app/formats/catalog/catalog_writer.h"

#include <QTemporaryDir>
#include <QXmlStreamReader>

#include "app/formats/catalog/relocator_fields.h"
#include "app/formats/text/table.h"
#include "compute/core/utc.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class CatalogWriterTest : public QObject {
    Q_OBJECT

    using Format = formats::CatalogFormat;

    QTemporaryDir m_directory;
    QString m_warnings;

    static UtcTime makeTime(double seconds) { return *addSeconds(*parseUtc("2023-12-31T23:59:59.996"), seconds); }

    /// A located event with picks on two components, and an event with only an origin time.
    static Catalog makeTwoEvents() {
        return {{{"7", makeTime(0), GeographicPosition{-21.245, 55.715, 1.5}, {}, -0.25, "ML"}, {"8", makeTime(60)}},
                {{.event = "7", .channel = "XX.A..HHN", .phase = "Sg", .time = makeTime(2.5), .score = 0.5},
                 {.event = "7", .channel = "XX.A..HHE", .phase = "S", .time = makeTime(2.75), .score = 0.75},
                 {.event = "7", .channel = "B", .phase = "P", .time = makeTime(1.000125), .timeWeight = 0.5},
                 {.event = "7", .channel = "B", .phase = "IAML", .time = makeTime(4)}}};
    }

    QString formatCatalog(const Catalog& catalog, Format format) {
        formats::OutputFile file(m_directory.filePath("catalog"));
        m_warnings = joinWarnings(formats::writeCatalog(file, catalog, format));
        file.commit();
        return QString::fromStdString(formats::readTableBytes(m_directory.filePath("catalog")));
    }

    QString captureWriteError(const Catalog& catalog, Format format) {
        return captureErrorMessage([&] { formatCatalog(catalog, format); });
    }

    /// Returns the text of each element `name`, or its attribute `attribute`.
    static QStringList listXmlValues(const QString& xml, const QString& name, const QString& attribute = {}) {
        QStringList values;
        QXmlStreamReader reader(xml);
        while (!reader.atEnd()) {
            if (reader.readNext() != QXmlStreamReader::StartElement || reader.name() != name) continue;
            values << (attribute.isEmpty() ? reader.readElementText(QXmlStreamReader::IncludeChildElements)
                                           : reader.attributes().value(attribute).toString());
        }
        return reader.hasError() ? QStringList{reader.errorString()} : values;
    }

private slots:
    void selectsFormatByExtension() {
        QCOMPARE(formats::getCatalogFormat("a.XML"), Format::QuakeMl);
        QCOMPARE(formats::getCatalogFormat("a.pha"), Format::HypoDdPhases);
        QCOMPARE(formats::getCatalogFormat(""), Format::Csv);
        LAGLENS_CONTAINS(captureErrorMessage([] { formats::getCatalogFormat("a.npy"); }), ".pha");
    }

    void writesCsvRowForEachPick() {
        const QStringList lines = formatCatalog(makeTwoEvents(), Format::Csv).split('\n', Qt::SkipEmptyParts);
        QCOMPARE(lines.size(), 6);
        QCOMPARE(lines[0], "event,origin_time,latitude,longitude,depth_km,magnitude,channel,phase,time");
        QCOMPARE(lines[3], "7,2023-12-31T23:59:59.996000Z,-21.245,55.715,1.5,-0.25,B,P,2024-01-01T00:00:00.996125Z");
        QCOMPARE(lines[5], "8,2024-01-01T00:00:59.996000Z,,,,,,,");
    }

    void writesBestPickOfEachStationAndWaveAsPhases() {
        QCOMPARE(formatCatalog(makeTwoEvents(), Format::HypoDdPhases).simplified(),
                 "# 2023 12 31 23 59 59.996000 -21.245000 55.715000 1.5000 -0.250 0.0 0.0 0.0 7 "
                 "A 2.750000 1.000 S B 1.000125 0.500 P");
        LAGLENS_CONTAINS(m_warnings, "leaves out 1 event");
        LAGLENS_CONTAINS(m_warnings, "leaves out 1 pick");
    }

    void writesQuakeMl() {
        const QString xml = formatCatalog(makeTwoEvents(), Format::QuakeMl);
        QCOMPARE(listXmlValues(xml, "event", "publicID"), (QStringList{"smi:local/event/7", "smi:local/event/8"}));
        QCOMPARE(listXmlValues(xml, "depth"), QStringList{"1500"});
        QCOMPARE(listXmlValues(xml, "pickID"), listXmlValues(xml, "pick", "publicID"));
        QCOMPARE(listXmlValues(xml, "waveformID", "stationCode"), (QStringList{"A", "A", "B", "B"}));
        QCOMPARE(listXmlValues(xml, "comment").back(), "origin_time=2024-01-01T00:00:59.996000Z");
        LAGLENS_CONTAINS(m_warnings, "written as a comment");
    }

    void keepsNamesAsText() {
        const std::string name = "=1+<b>&\"x\",]]>";
        const Catalog catalog{{{.id = "a b/~", .templateName = name, .score = 0.5}}};
        const QString xml = formatCatalog(catalog, Format::QuakeMl);
        QCOMPARE(listXmlValues(xml, "comment").front(), QString::fromStdString("template=" + name));
        QCOMPARE(listXmlValues(xml, "event", "publicID"), QStringList{"smi:local/event/a~20b~2F~7E"});
        LAGLENS_CONTAINS(formatCatalog(catalog, Format::Csv), ",\"'=1+<b>&\"\"x\"\",]]>\",0.5,,");
    }

    void keepsOrderOfManyEvents() {
        Catalog catalog;
        QStringList expectedIds;
        for (int index = 0; index < 5000; ++index) {
            catalog.events.push_back({std::to_string(index)});
            catalog.picks.push_back({std::to_string(4999 - index), "A", "P", makeTime(index)});
            expectedIds << QStringLiteral("smi:local/event/%1/pick/1").arg(index);
        }
        QCOMPARE(listXmlValues(formatCatalog(catalog, Format::QuakeMl), "pick", "publicID"), expectedIds);
    }

    void rejectsWhatFormatCannotSpell() {
        Catalog catalog = makeTwoEvents();
        catalog.picks[2].channel = "NINECHARS";
        LAGLENS_CONTAINS(captureWriteError(catalog, Format::QuakeMl), "allows 8 characters");
        LAGLENS_CONTAINS(captureWriteError(catalog, Format::HypoDdPhases), "over 7");
        catalog.picks[2].channel = "YY.A";
        LAGLENS_CONTAINS(captureWriteError(catalog, Format::HypoDdPhases), "both have a station A");
        catalog.picks[2].time = 12.5;
        LAGLENS_CONTAINS(captureWriteError(catalog, Format::QuakeMl), "in seconds");
        LAGLENS_CONTAINS(captureWriteError({{{"1", makeTime(0)}}}, Format::HypoDdPhases), "no event has them");
    }

    void formatsRelocatorLists() {
        std::vector<Event> events = makeTwoEvents().events;
        events[1].id = "us7000abcd";
        const std::vector<std::string> ids = formats::makeIntegerEventIds(events);
        QCOMPARE(ids, (std::vector<std::string>{"1", "2"}));
        const auto simplify = [](const std::string& text) { return QString::fromStdString(text).simplified(); };
        // The origin time is rounded to 0.01 s, which carries into the next year.
        QCOMPARE(simplify(formats::formatEventList(events, ids, formats::Relocator::HypoDd)),
                 "20240101 00000000 -21.245000 55.715000 1.5000 -0.250 0.0 0.0 0.0 1");
        QCOMPARE(simplify(formats::formatEventList(events, ids, formats::Relocator::GrowClust)),
                 "2023 12 31 23 59 59.996000 -21.245000 55.715000 1.5000 -0.250 0.0 0.0 0.0 1");
        const Station station{"XX", "A", {46.5, -8.25, -1.2}};
        QCOMPARE(simplify(formats::formatStationList({&station, 1})), "A 46.500000 -8.250000 1200.0");
    }
};

LAGLENS_TEST(CatalogWriterTest)

}  // namespace laglens::test

#include "catalog_writer_test.moc"
