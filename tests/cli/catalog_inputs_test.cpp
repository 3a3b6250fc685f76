#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>

#include "tests/cli/program.h"
#include "tests/formats/encoders/catalog_files.h"
#include "tests/formats/encoders/encoders.h"
#include "tests/reference/random.h"

using namespace laglens;
using namespace laglens::test;

class CatalogInputsTest : public QObject {
    Q_OBJECT

    /// A minute of uniform noise within ±100, with a signal within ±`amplitude` from 10 to 15 s and again 30 s later.
    static std::vector<double> makeCounts(unsigned seed, int amplitude) {
        reference::Random random(seed);
        std::vector<double> counts(6000);
        for (double& count : counts) count = random.nextInt(-100, 100);
        for (std::size_t index = 1000; index < 1500; ++index) {
            const double signal = random.nextInt(-amplitude, amplitude);
            counts[index] += signal;
            counts[index + 3000] += signal;
        }
        return counts;
    }

    /// Stations A and B have three components, of which XX.B..HHE has no signal. A also has an accelerometer.
    static NamedFiles makeChannelFiles() {
        NamedFiles files;
        for (const std::string id :
             {"XX.A..HHZ", "XX.A..HH1", "XX.A..HH2", "XX.B..HHZ", "XX.B..HHN", "XX.B..HHE", "XX.A.10.HNZ"})
            files.emplace_back(id, encodeSeedChannel(id, makeCounts(files.size() + 1, id == "XX.B..HHE" ? 0 : 1000)));
        return files;
    }

    void writeFile(const QString& name, const std::string& bytes) const {
        m_directory.writeText(name, QByteArray::fromStdString(bytes));
    }

    /// Returns each row of --template-channels, without the template's name.
    QStringList listChannels(const QString& arguments, const QString& inputs = "data.zip") const {
        const ProcessResult result =
            m_directory.run("scan " + inputs + " --template-channels channels.csv " + arguments);
        if (result.status != 0) return {result.errors};
        QStringList rows = readTextFile(m_directory.path("channels.csv")).trimmed().split('\n').mid(1);
        for (QString& row : rows) row = row.section(',', 1);
        return rows;
    }

    ScratchDirectory m_directory;

private Q_SLOTS:
    void initTestCase() {
        writeFile("data.zip", encodeZip(makeChannelFiles()));
        writeFile("event.xml", wrapQuakeMl(kQuakeMlEvent));
        writeFile("event.nordic", kNordicEvent);
        writeFile("event.pha", kHypoDdEvent);
        writeFile("stations.xml", kStationXml);
    }

    void listsTheManifest() {
        LAGLENS_SHARED_DATA(directory, "formats/catalogs");
        for (const CsvRow& expected : parseCsvRows(readTextFile(directory + "/manifest.csv"))) {
            const QString file = expected["file"];
            const bool hasWaveforms = file.endsWith(".gz") || file.endsWith(".zip");
            const ProcessResult result = runLaglens(directory, (hasWaveforms ? "info " : "catalog ") + file);
            LAGLENS_SUCCEEDS(result);
            const std::vector<CsvRow> rows = result.parseRows();
            QSet<QString> events;
            QSet<QString> stations;
            for (const CsvRow& row : rows) {
                const QString id = row["channel"] + row["trace"] + row["station"];
                if (!row["event"].isEmpty()) events << row["event"];
                if (!id.isEmpty()) stations << (id.contains('.') ? id.section('.', 1, 1) : id);
            }
            QCOMPARE(file + QString::number(stations.size()), file + expected["stations"]);
            if (expected["events"].isEmpty()) continue;
            QCOMPARE(events.size(), expected["events"].toInt());
            QCOMPARE(std::ranges::count_if(rows, [](const CsvRow& row) { return !row["time"].isEmpty(); }),
                     expected["picks"].toInt());
            QCOMPARE(rows[0]["origin_time"], expected["first_origin_utc"]);
            for (const QString column : {"latitude", "longitude", "depth_km", "magnitude"})
                LAGLENS_NEAR(parseCellNumber(rows[0][column]), parseCellNumber(expected["first_" + column]), 1e-6);
        }
    }

    void convertsWithoutLoss() {
        writeFile("named.csv", QString(kCatalogCsvEvent).replace("\n7,", "\nswarm 1/~a,").toStdString());
        for (const auto& [source, converted] : {std::pair<QString, QString>("event.pha", "copy.pha"),
                                                {"event.nordic", "copy.csv"},
                                                {"named.csv", "copy.xml"}}) {
            LAGLENS_SUCCEEDS(m_directory.run("catalog " + source + " --out " + converted));
            const ProcessResult original = m_directory.run("catalog " + source);
            QCOMPARE(original.parseRows().size(), 2U);
            QCOMPARE(m_directory.run("catalog " + converted).out, original.out);
        }
    }

    void scansWithEachFormat_data() { addBackendRows(); }
    void scansWithEachFormat() {
        LAGLENS_FETCH_BACKEND(QFETCH);
        for (const char* source :
             {"--picks event.xml", "--events event.xml", "--picks event.nordic", "--picks event.xml --chunk 20",
              "--picks event.pha --phase-channels P=Z,S=NE12 --phase-lengths P=1,S=3 --min-snr 2"}) {
            const ProcessResult result = m_directory.run(
                QString("scan data.zip --threshold 0.9 --refine none --catalog found.csv ") + source + backend);
            LAGLENS_SUCCEEDS(result);
            const CsvRow repeat = parseCsvRows(readTextFile(m_directory.path("found.csv"))).back();
            QCOMPARE(result.parseRows().size(), 2U);
            QCOMPARE(repeat["origin_time"], "2020-02-29T12:00:38.500000Z");
            LAGLENS_NEAR(parseCellNumber(repeat["magnitude"]), 1.5, 0.02);
        }
    }

    void reportsEmptyCatalogues() {
        writeFile("empty.csv", "event,origin_time\n");
        writeFile("unpicked.xml", wrapQuakeMl("<event publicID=\"smi:test/1\"/>"));
        QVERIFY(listChannels("--picks event.xml --events empty.csv").front().contains("empty.csv lists no events"));
        QVERIFY(listChannels("--picks unpicked.xml").front().contains("unpicked.xml lists no picks"));
    }

    void fallsBackToTheStationAndComponent() {
        QCOMPARE(listChannels("--picks event.nordic"), (QStringList{"XX.A..HHZ,P,,", "XX.B..HHN,S,,"}));
        writeFile("codes.csv",
                  "event,channel,phase,time\n1,XX.A..EHZ,P,10\n1,XX.B..BH,S,12\n1,XX.A..HHR,S,12\n1,XX.B..HHZ,P,59\n");
        QCOMPARE(listChannels("--picks codes.csv"),
                 (QStringList{"XX.A..HHZ,P,,", "XX.B..HHE,S,,", "XX.B..HHN,S,,", "XX.B..HHZ,S,,",
                              "XX.A..HHR,S,,matches no trace", "XX.B..HHZ,P,,the trace does not cover its window"}));
    }

    void selectsComponentsAndLengthsByPhase() {
        writeFile(
            "phases.csv",
            "event,channel,phase,time\n1,XX.A..HH1,Pg,10\n1,XX.A..HHZ,Sg,12\n1,XX.B..HHN,S,12\n1,XX.B..HHE,S,12.5\n"
            "1,XX.B..HHZ,Lg,13\n");
        QCOMPARE(listChannels("--picks phases.csv --phase-channels \"p = z; S=NE12\""),
                 (QStringList{"XX.A..HHZ,Pg,,", "XX.A..HH1,Sg,,", "XX.A..HH2,Sg,,", "XX.B..HHN,S,,", "XX.B..HHE,S,,",
                              "XX.B..HHZ,Lg,,no components are set for its phase"}));
        LAGLENS_SUCCEEDS(
            m_directory.run("dictionary data.zip --picks event.xml --length 1 --phase-lengths S=3 --out saved.json"));
        const QJsonArray channels = readSavedChannels("saved.json");
        QCOMPARE(channels[0]["samples"].toArray().size(), 100);
        QCOMPARE(channels[1]["samples"].toArray().size(), 300);
        for (const char* option :
             {"--phase-channels Z", "--phase-channels P=Z,P=N", "--phase-lengths P=1,5", "--phase-lengths P=0"}) {
            const ProcessResult result = m_directory.run(QString("scan data.zip --picks event.xml ") + option);
            QCOMPARE(result.status, 2);
            QVERIFY2(result.errors.contains("one value for each phase"), qPrintable(result.errors));
        }
    }

    void dropsChannelsBySnr() {
        // B's first pick is its P, before which there is only noise. Its S windows are measured against that.
        writeFile("snr.csv", "event,channel,phase,time\n1,XX.A..HHZ,P,10\n1,XX.B..HHZ,P,10\n1,XX.B..HHN,S,13\n");
        const QString options = "--picks snr.csv --before 0 --phase-channels P=Z,S=NE --band 1 40 --min-snr ";
        for (const char* chunk : {"", " --chunk 20"}) {
            const QStringList rows = listChannels(options + "8" + chunk);
            QCOMPARE(rows.mid(0, 3), (QStringList{"XX.A..HHZ,P,,", "XX.B..HHZ,P,,", "XX.B..HHN,S,,"}));
            QVERIFY2(rows.value(3).startsWith("XX.B..HHE,S,,\"its SNR is "), qPrintable(rows.join('\n')));
            LAGLENS_NEAR(rows[3].section(' ', 3, 3).chopped(1).toDouble(), 1, 0.2);
        }
        QVERIFY(listChannels(options + "13").front().contains("No window reaches --min-snr"));
        writeFile("early.csv", "event,channel,phase,time\n1,XX.A..HHZ,P,0.3\n");
        QVERIFY(m_directory.run("scan data.zip --picks early.csv --min-snr 5").errors.contains("SNR is unknown"));
    }

    void savedDictionariesKeepEventsAndPicks() {
        LAGLENS_SUCCEEDS(m_directory.run("dictionary data.zip --picks event.xml --out events.json"));
        // 0.1 and 0.05 degrees of latitude, from the epoch of station A that contains the event.
        const QStringList expected{"XX.A..HHZ,P,11.120,", "XX.B..HHN,S,5.560,"};
        QCOMPARE(listChannels("--picks event.xml --stations stations.xml"), expected);
        QCOMPARE(listChannels("--kernels events.json --stations stations.xml"), expected);
    }

    void usesTribesAsStored() {
        const std::vector<double> counts = makeRandomWalk(200);
        const NamedFiles files = makeTribeFiles(counts, counts);
        writeFile("tribe.tgz", encodeGzip(encodeTar(files)));
        QVERIFY(QDir(m_directory.path()).mkdir("tribe"));
        for (const auto& [name, bytes] : std::span(files).subspan(1)) writeFile(QString::fromStdString(name), bytes);
        for (const QString tribe : {"tribe.tgz", "tribe"}) {
            const ProcessResult result = m_directory.run("dictionary --band 2 15 --out tribe.json --kernels " + tribe);
            LAGLENS_SUCCEEDS(result);
            QCOMPARE(result.errors, "");
            const QJsonValue channel = readSavedChannels("tribe.json").at(1);
            QCOMPARE(channel["offset_s"].toDouble(), 1.75);
            std::vector<double> samples;
            for (const auto& sample : channel["samples"].toArray()) samples.push_back(sample.toDouble());
            QCOMPARE(samples, counts);
        }
    }

    void filtersTheSignalLikeTheTribeByDefault() {
        const std::vector<double> counts = makeRandomWalk(200);
        QVERIFY(QDir(m_directory.path()).mkdir("tribes"));
        writeFile("tribes/a.tgz", encodeGzip(encodeTar(makeTribeFiles(counts, counts))));
        const QString scan = "scan data.zip --top 3 --kernels ";
        const ProcessResult expected = m_directory.run(scan + "tribes/a.tgz --band 2 15");
        QCOMPARE(expected.parseRows().size(), 3);
        for (const QString tribe : {"tribes/a.tgz", "tribes"}) {
            const ProcessResult actual = m_directory.run(scan + tribe);
            QCOMPARE(actual.out, expected.out);
            QCOMPARE(actual.errors, expected.errors);
        }
        const ProcessResult otherBand = m_directory.run(scan + "tribes/a.tgz --band 1 20");
        QVERIFY(otherBand.out != expected.out);
        QVERIFY(otherBand.errors.contains("--band 2 15 and --filter-order 4"));
    }

    void tribeWithSeveralFiltersNeedsAChoice() {
        const std::vector<double> counts = makeRandomWalk(200);
        NamedFiles files = makeTribeFiles(counts, counts);
        files[2].second += "name: tremor, lowcut: 1, highcut: 4, samp_rate: 100, filt_order: 4, prepick: 0.2, \n";
        files.emplace_back("tribe/tremor.ms", std::string(files[1].second));
        writeFile("mixed.tar", encodeTar(files));
        const ProcessResult result = m_directory.run("scan data.zip --top 3 --kernels mixed.tar");
        QVERIFY2(result.status == 2 && result.errors.contains("tremor with --band 1 4"), qPrintable(result.errors));
        LAGLENS_SUCCEEDS(m_directory.run("scan data.zip --top 3 --kernels mixed.tar --band 1 4"));
    }

    void treatsArchiveMembersAsFiles() {
        const std::vector<double> counts = makeRandomWalk(500);
        writeFile("events.tar", encodeTar({{"first.ms", encodeSeedChannel("XX.A..HHZ", counts)},
                                           {"second.ms", encodeSeedChannel("XX.A..HHZ", counts, 50)}}));
        const CsvRow pair = m_directory.run("pairs events.tar").parseRows().at(0);
        QCOMPARE(pair["first"] + ' ' + pair["second"], "first:XX.A..HHZ second:XX.A..HHZ");
    }

private:
    QJsonArray readSavedChannels(const QString& name) const {
        return QJsonDocument::fromJson(readTextFile(m_directory.path(name)).toUtf8())["kernels"][0]["channels"]
            .toArray();
    }
};

LAGLENS_TEST(CatalogInputsTest)

#include "catalog_inputs_test.moc"
