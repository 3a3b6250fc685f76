#include "tests/formats/encoders/catalog_files.h"

#include <archive.h>
#include <archive_entry.h>

#include <sstream>

#include "tests/formats/encoders/encoders.h"

namespace laglens::test {
namespace {

std::string writeArchive(const NamedFiles& files, int format, int filter) {
    std::string bytes;
    const auto append = [](archive*, void* output, const void* block, std::size_t size) -> la_ssize_t {
        static_cast<std::string*>(output)->append(static_cast<const char*>(block), size);
        return static_cast<la_ssize_t>(size);
    };
    archive* writer = archive_write_new();
    archive_write_set_format(writer, format);
    archive_write_add_filter(writer, filter);
    archive_write_set_bytes_in_last_block(writer, 1);
    archive_write_open(writer, &bytes, nullptr, append, nullptr);
    for (const auto& [name, contents] : files) {
        archive_entry* entry = archive_entry_new();
        archive_entry_set_pathname(entry, name.c_str());
        archive_entry_set_filetype(entry, name.ends_with('/') ? AE_IFDIR : AE_IFREG);
        archive_entry_set_size(entry, std::ssize(contents));
        archive_write_header(writer, entry);
        archive_write_data(writer, contents.data(), contents.size());
        archive_entry_free(entry);
    }
    archive_write_free(writer);
    return bytes;
}

}  // namespace

std::string encodeGzip(const std::string& bytes) {
    return writeArchive({{"data", bytes}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP);
}

std::string encodeTar(const NamedFiles& files) {
    return writeArchive(files, ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FILTER_NONE);
}

std::string encodeZip(const NamedFiles& files) { return writeArchive(files, ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE); }

std::string encodeSeedChannel(const std::string& id, std::span<const double> counts, double seconds, int rate) {
    std::istringstream codes(id);
    const auto readCode = [&](std::size_t width) {
        std::string code;
        std::getline(codes, code, '.');
        code.resize(width, ' ');
        return code;
    };
    const std::string network = readCode(2);
    std::string header = readCode(5);
    header += readCode(2);
    header += readCode(3) + network;
    std::string bytes;
    for (std::string record : SeedFile{.encoding = 3, .rate = rate, .seconds = seconds}.encodeRecords(counts))
        bytes += record.replace(8, 12, header);
    return bytes;
}

std::string wrapQuakeMl(const std::string& events) {
    return R"(<?xml version="1.0" encoding="UTF-8"?>
<q:quakeml xmlns="http://quakeml.org/xmlns/bed/1.2" xmlns:q="http://quakeml.org/xmlns/quakeml/1.2" xmlns:x="urn:extra">
<eventParameters publicID="smi:test/catalog">
)" + events +
           "</eventParameters>\n</q:quakeml>\n";
}

const char* const kQuakeMlEvent = R"(<event publicID="smi:test/event/7">
<comment><text>eqcorrscan_template_quake</text></comment>
<origin publicID="smi:test/early"><time><value>2020-02-29T11:00:00Z</value></time></origin>
<origin publicID="smi:test/final"><time><value>2020-02-29T12:00:08.5Z</value><uncertainty>1</uncertainty></time>
<latitude><value>48.25</value></latitude><longitude><value> -11.5 </value></longitude>
<depth><value>7.5e3</value></depth><x:depth><value>1</value></x:depth>
<arrival><pickID>smi:test/s</pickID><phase>S</phase><timeWeight>0.5</timeWeight></arrival></origin>
<magnitude publicID="smi:test/mb"><mag><value>2</value></mag><type>mb</type></magnitude>
<magnitude publicID="smi:test/ml"><mag><value>1.5</value></mag><type>ML</type></magnitude>
<pick publicID="smi:test/p"><time><value>2020-02-29T13:00:10+01:00</value></time><phaseHint>P</phaseHint>
<waveformID networkCode="XX" stationCode="A" channelCode="HHZ"/></pick>
<pick publicID="smi:test/s"><time><value>2020-02-29T12:00:11.75</value></time>
<waveformID networkCode="XX" stationCode="B" locationCode="" channelCode="HHN">smi:test/b</waveformID></pick>
<preferredOriginID>smi:test/final</preferredOriginID><preferredMagnitudeID>smi:test/ml</preferredMagnitudeID>
</event>
)";

const char* const kNordicEvent =
    " 2020  229 1200  8.5 L  48.250 -11.500  7.5  TES  2 0.1 1.5LTES                1\n"
    " ACTION:NEW 20- 3- 1 10:00 OP:test STATUS:               ID:20200229120008     I\n"
    " STAT SP IPHASW D HRMM SECON CODA AMPLIT PERI AZIMU VELO AIN AR TRES W  DIS CAZ7\n"
    " A    HZ IP       12 0 10.00\n"
    " B    HN ES   2   12 0 11.75\n";

const char* const kNordic2Event =
    " 2020 0229 1200 08.5 LQ 48.250 -11.500  7.5  TES  2 .10 1.5LTES                1\n"
    " STAT COM NTLO IPHASE   W HHMM SS.SSS   PAR1  PAR2 AGA OPE  AIN  RES W  DIS CAZ7\n"
    " A    HHZ XX   IP        A1200 10.000      C       TES abc\n"
    " A    HHZ XX    BAZ-P     1200 10.000  100.0   6.0 TES abc\n"
    " B    HHN XX   ES       2 1200 11.750              TES abc\n";

const char* const kHypoDdEvent = "# 2020 2 29 12 0 8.50 48.25 -11.5 7.5 1.5 0 0 0 007\nA 1.5 1.0 P\nB 3.25 0.5 S\n";

const char* const kCatalogCsvEvent =
    "event,origin_time,latitude,longitude,depth_km,magnitude,channel,phase,time\n"
    "7,2020-02-29T12:00:08.5Z,48.25,-11.5,7.5,1.5,XX.A..HHZ,P,2020-02-29T12:00:10Z\n"
    "7,2020-02-29T12:00:08.5Z,48.25,-11.5,7.5,1.5,XX.B..HHN,S,2020-02-29T12:00:11.75Z\n";

const char* const kStationXml = R"(<?xml version="1.0" encoding="ISO-8859-1"?>
<FDSNStationXML xmlns="http://www.fdsn.org/xml/station/1" schemaVersion="1.2"><Source>test</Source>
<Network code="XX"><Description>test</Description>
<Station code="A" startDate="2000-01-01T00:00:00" endDate="2010-01-01T00:00:00">
<Latitude>40</Latitude><Longitude>-11.5</Longitude><Elevation>100</Elevation></Station>
<Station code="A" startDate="2010-01-01T00:00:00" endDate="2599-12-31T23:59:59">
<Latitude unit="DEGREES">48.35</Latitude><Longitude>-11.5</Longitude><Elevation>250</Elevation>
<Channel code="HHZ" locationCode=""><Latitude>0</Latitude><Longitude>0</Longitude></Channel></Station>
<Station code="B"><Latitude>48.2</Latitude><Longitude>-11.5</Longitude><Elevation>0</Elevation></Station>
</Network></FDSNStationXML>
)";

NamedFiles makeTribeFiles(std::span<const double> first, std::span<const double> second) {
    return {
        {"tribe/", ""},
        {"tribe/quake.ms", encodeSeedChannel("XX.A..HHZ", first, 9.8) + encodeSeedChannel("XX.B..HHN", second, 11.55)},
        {"tribe/template_parameters.csv",
         "name: quake, lowcut: 2.0, highcut: 15, samp_rate: 100, filt_order: 4, process_length: 60, prepick: 0.2, \n"},
        {"tribe/tribe_cat.xml", wrapQuakeMl(kQuakeMlEvent)}};
}

}  // namespace laglens::test
