// fuzz-seeds DIRECTORY: writes small valid files to one subdirectory per fuzz target.
#include <sndfile.h>

#include <filesystem>
#include <fstream>

#include "tests/formats/encoders/catalog_files.h"
#include "tests/formats/encoders/das_files.h"
#include "tests/formats/encoders/encoders.h"
#include "tests/formats/encoders/recorder_files.h"

namespace laglens::test {
namespace {

using Seeds = std::vector<std::string>;
using std::endian;

Seeds makeMiniSeedSeeds(const std::vector<double>& values) {
    Seeds seeds;
    for (const int encoding : {0, 1, 2, 3, 4, 5, 10, 11, 13, 14, 16, 30}) {
        for (const endian order : {endian::big, endian::little}) {
            seeds.push_back(
                SeedFile{.encoding = encoding, .headerOrder = order, .dataOrder = order, .recordSize = 128}.encode(
                    values));
        }
    }
    const std::string first = SeedFile{.recordSize = 128}.encode(values);
    for (const double seconds : {0.2, 0.403, 5.0})
        seeds.push_back(SeedFile{.recordSize = 128, .seconds = seconds}.encode(values) + first);
    seeds.push_back(SeedFile{.recordSize = 256, .actualRate = 99.9F}.encode(values) + first);
    seeds.push_back(SeedFile{.version = 3, .recordSize = 128}.encode(values));
    seeds.push_back(SeedFile{.version = 3, .encoding = 4, .dataOrder = endian::little}.encode(values));
    seeds.push_back("000001V " + std::string(248, ' ') + first);
    return seeds;
}

Seeds makeBinarySeeds(const std::vector<double>& values) {
    Seeds seeds{encodeNpy("<f4", "(40,)", values), encodeNpy(">i2", "(2, 20)", values, true),
                encodeNpy("<f8", "(20, 2)", values), encodeNpy("|u1", "(2, 4, 5)", values, true)};
    for (const endian order : {endian::big, endian::little}) {
        for (const int version : {6, 7}) seeds.push_back(SacFile{version, order}.encode(values));
        for (const int format : {1, 3, 5}) seeds.push_back(SegyFile{format, order}.encode({values, {1, 2}}));
        seeds.push_back(SegyFile{5, order}.encodeTraces({values, values}));
        for (const int sampleSize : {2, 4}) seeds.push_back(PasscalFile{sampleSize, order}.encode(values));
    }
    seeds.push_back(SegyFile{}.encode({values}).replace(3500, 1, "\x02"));
    seeds.push_back(encodeExtendedSegy(values, 62.5, 1000));
    return seeds;
}

Seeds makeAudioSeeds() {
    const std::vector<double> counts = makeRandomWalk(600);
    Seeds seeds;
    for (const int format :
         {SF_FORMAT_WAV | SF_FORMAT_PCM_16, SF_FORMAT_WAVEX | SF_FORMAT_FLOAT, SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
          SF_FORMAT_RF64 | SF_FORMAT_PCM_32, SF_FORMAT_W64 | SF_FORMAT_PCM_U8, SF_FORMAT_AIFF | SF_FORMAT_PCM_24,
          SF_FORMAT_AU | SF_FORMAT_ULAW, SF_FORMAT_CAF | SF_FORMAT_DOUBLE, SF_FORMAT_FLAC | SF_FORMAT_PCM_16,
          SF_FORMAT_OGG | SF_FORMAT_VORBIS, SF_FORMAT_OGG | SF_FORMAT_OPUS,
          SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}) {
        const std::string file = encodeAudio(format, counts);
        seeds.insert(seeds.end(), {file, file + file, file + std::string(1100, '\1')});
    }
    const std::string wav = encodeWav(counts, 1, 8000);
    seeds.push_back(appendWavChunk(wav, "guan", "GUANO|Version: 1.0\nTE: 10\nSamplerate: 80000\nLength: 1\n"));
    seeds.push_back(appendWavChunk(wav, "guan", "GUANO|Version: 1.0\nTimestamp: 2024-05-01T05:40:00.5+02:00\n"));
    seeds.push_back(appendWavChunk(wav, "LIST", "INFORecorded at 21:15:00 02/03/2024 (UTC-3:30) by AudioMoth"));
    seeds.push_back(appendWavChunk(wav, "bext", std::string(602, '\1').replace(320, 18, "2022-11-0514:07:30")));
    seeds.push_back(appendWavChunk(wav, "wamd", std::string("\x0f\0\2\0\0\0\x0a\0", 8)));
    seeds.push_back(encodeTriggeredWav({counts, counts}, 64));
    seeds.push_back(dropFlacFrames(encodeAudio(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, makeRandomWalk(4200, 2)), 1));
    return seeds;
}

Seeds makeTextSeeds(const std::vector<double>& values) {
    const auto firstValues = std::span(values).first(8);
    return {
        encodeCsv(firstValues),
        SacFile{7}.encodeText(firstValues),
        encodeTimeseries(firstValues, false) + encodeTimeseries(firstValues, true),
        "\xef\xbb\xbfTitle;;\r\n\r\nTime (ms);a;b\r\n0;1.234,5;\r\n10;#N/A;\"2,5\"\r\n20;1;2\r\n50;1;2\r\n60;3;4\r\n",
        "# t x\n0 1e3\n1 -2\n2 nan\n",
        "date,time,v\n13/02/2024,23:59:59.5,1\n14/02/2024,00:00:00,2\n",
        "utc\tz\n2024-02-01 10:00:00+01:00\t1\n2024-02-01T09:00:01Z\t2\n",
        "sep=|\na|1|2|3\nb|4|5\n",
        "value\n1,5\n2,05\n\"\"\n",
        ",0,1\n0,5,6\n1,7,8\n",
        "time,a\ns,mV\n3,1\n2,1\n1,1\n",
        std::string("\xff\xfe"
                    "1\0\n\0"
                    "2\0\n\0",
                    10)};
}

Seeds makeTableSeeds() {
    constexpr const char* kRaven =
        "Selection\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tBegin Path\tFile Offset "
        "(s)\tLabel\n1\t1\t61\t62\t0\t9\tC:\\a.wav\t1\tx\n1\t2\t61\t62\t\t\tC:\\a.wav\t1\tx\n";
    return {"name,trace,start,length_s\n\"a, \"\"b\"\"\",XX.A..Z,2020-02-29T12:00:00.25Z,2.5\n'=b,c,1:02.5,\"1,250\"\n",
            "Picks\r\nName;Start;Length (s)\r\nx;29.02.2020 12:00:01,5;1.234,5\r\ny;2/29/2020 1:05 PM;3\r\n",
            "# name start\nx 2020-060T23:59\ny 20200229T235950\n",
            "name\tstart\nx\tFeb 29, 2020 10:00 UTC+05:30\ny\t29-Feb-2020\n",
            "1.5\t2,5\tcall\n\\\t-1\t4000\n3\t3\n4\t5\tcall\n",
            kRaven,
            "event,origin_time,lat,lon,depth_m,x_km,y_km\n007,2020-02-29T12:00,48,11,3000,1,2\n8.0,2020-03-01,,,,,\n",
            "event,network,station,channel,phase,time,weight\n1,XX,A,HHZ,P,2020-02-29T12:00,0.5\n1,,,XX.B..Z,S,2.5,\n"};
}

Seeds makeCatalogSeeds() {
    return {wrapQuakeMl(kQuakeMlEvent),
            kNordicEvent,
            kNordic2Event,
            kHypoDdEvent,
            kCatalogCsvEvent,
            kStationXml,
            "network,station,latitude,longitude,elevation_m,start\nXX,A,1,2,3,2020-01-01\n",
            "A 1 2 3\nXX.B 1 2\n",
            "id,timestamp,type,prob,event_idx\nXX.A..HH,2020-02-29T12:00,p,0.5,-1\n"};
}

Seeds makeTdmsSeeds(const std::vector<double>& values) {
    return {TdmsFile{.channelCount = 4}.encode(values),
            TdmsFile{.channelCount = 2, .chunkLength = 4, .segmentCount = 2, .isBigEndian = true}.encode(values)};
}

Seeds makeHdf5Seeds(const std::vector<double>& values) {
    return {encodeProdml(values, 4), encodeProdml(values, 4, {.chunkShape = {4, 3}})};
}

Seeds makeArchiveSeeds(const std::vector<double>& values) {
    const NamedFiles files{{"a.mseed", SeedFile{.recordSize = 128}.encode(values)},
                           {"d/b.csv.gz", encodeGzip("1\n2\n")}};
    return {encodeGzip(files[0].second), encodeTar(files), encodeGzip(encodeTar(files)), encodeZip(files),
            encodeTar(makeTribeFiles(values, values))};
}

}  // namespace
}  // namespace laglens::test

int main(int argc, char** argv) {
    using namespace laglens::test;
    if (argc != 2) return 2;
    const std::vector<double> values = makeRandomWalk(40);
    for (const auto& [target, seeds] :
         {std::pair{"miniseed", makeMiniSeedSeeds(values)},
          {"audio", makeAudioSeeds()},
          {"media", {MovFile().encode(values), MovFile{{{-1, 8}, {4, 30}}}.encode(values), encodeSilentAac(6)}},
          {"binary", makeBinarySeeds(values)},
          {"text", makeTextSeeds(values)},
          {"tdms", makeTdmsSeeds(values)},
          {"hdf5", makeHdf5Seeds(values)},
          {"table", makeTableSeeds()},
          {"catalog", makeCatalogSeeds()},
          {"archive", makeArchiveSeeds(values)}}) {
        const auto directory = std::filesystem::path(argv[1]) / target;
        std::error_code error;
        std::filesystem::create_directories(directory, error);
        for (int index = 0; const std::string& seed : seeds) {
            if (!(std::ofstream(directory / ("seed-" + std::to_string(index++)), std::ios::binary) << seed)) return 1;
        }
    }
}
