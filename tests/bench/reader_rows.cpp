// Rows read-FORMAT-small and read-FORMAT-large, and write-csv. reader_peers.py times other readers on the same files.
#include <QTemporaryDir>

#include "app/formats/recording.h"
#include "app/formats/text/csv_writer.h"
#include "tests/bench/bench.h"
#include "tests/formats/encoders/encoders.h"

namespace laglens::bench {
namespace {

struct ReaderCase {
    const char* format;
    Index largeCount;  ///< Samples, or rows of text.
    std::string (*encode)(const std::vector<double>&);
};

std::vector<std::vector<double>> splitIntoTraces(const std::vector<double>& values) {
    std::vector<std::vector<double>> traces;
    for (auto first = values.begin(); first != values.end(); first += 2000) traces.emplace_back(first, first + 2000);
    return traces;
}

std::string encodeNpyRows(const std::vector<double>& values, Index length) {
    return test::encodeNpy("<f4", '(' + std::to_string(values.size() / length) + ", " + std::to_string(length) + ')',
                           values);
}

constexpr Index kSmallFileSampleCount = 4000;
constexpr Index kDayAt100Hz = 8'640'000;

const ReaderCase kReaderCases[]{
    {"mseed2", kDayAt100Hz, [](const auto& values) { return test::SeedFile{}.encode(values); }},
    {"mseed3", kDayAt100Hz, [](const auto& values) { return test::SeedFile{.version = 3}.encode(values); }},
    {"sac", kDayAt100Hz, [](const auto& values) { return test::SacFile{}.encode(values); }},
    {"sacxy", 1'000'000, [](const auto& values) { return test::SacFile{}.encodeText(values); }},
    {"segy", 8'000'000, [](const auto& values) { return test::SegyFile{1}.encode(splitIntoTraces(values)); }},
    {"su", 8'000'000, [](const auto& values) { return test::SegyFile{}.encodeTraces(splitIntoTraces(values)); }},
    {"slist", 1'000'000, [](const auto& values) { return test::encodeTimeseries(values, false); }},
    {"csv", 1'000'000, [](const auto& values) { return test::encodeCsv(values); }},
    {"npy", kDayAt100Hz, [](const auto& values) { return encodeNpyRows(values, std::ssize(values)); }},
    {"npyrows", 16'000'000, [](const auto& values) { return encodeNpyRows(values, 16); }},
    {"wav", 28'800'000, [](const auto& values) { return test::encodeWav(values, 1, 8000); }},
};

/// Keeps the generated file in the directory $LAGLENS_BENCH_FILES, if that is set.
WorkloadMetrics timeReading(const std::string& name, const ReaderCase& reader, Index count) {
    const QTemporaryDir scratch;
    const QString path =
        qEnvironmentVariable("LAGLENS_BENCH_FILES", scratch.path()) + '/' + QString::fromStdString(name);
    formats::writeFile(path, reader.encode(test::makeRandomWalk(count)));
    return {.residentMs = measureMedianMs([&] { formats::readRecording(path); })};
}

/// A million rows of pairs.
WorkloadMetrics timeCsvWriting(Backend& /*backend*/) {
    return {.residentMs = measureMedianMs([] {
                formats::OutputFile file("/dev/null");
                formats::CsvWriter csv(file);
                for (Index row = 0; row < 1'000'000; ++row) {
                    csv.text("XX.ONE..HHZ")
                        .text("XX.TWO..HHZ")
                        .integer(row % 999 - 500)
                        .fixed(row * 1e-4, 6)
                        .fixed(row * 1e-6, 6)
                        .endRow();
                }
                csv.flush();
            })};
}

const bool kReaderWorkloadsRegistered = [] {
    for (const ReaderCase& reader : kReaderCases) {
        for (const Index count : {kSmallFileSampleCount, reader.largeCount}) {
            const std::string name =
                std::string("read-") + reader.format + (count == kSmallFileSampleCount ? "-small" : "-large");
            registerWorkload(name, [=](Backend&) { return timeReading(name, reader, count); });
        }
    }
    return registerWorkload("write-csv", timeCsvWriting);
}();

}  // namespace
}  // namespace laglens::bench
