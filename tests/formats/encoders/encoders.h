#pragma once

// Encodes files for tests, fuzz seeds and benchmarks. Shares no code with the readers.

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compute/core/types.h"

namespace laglens::test {

/// Returns a mean-reverting integer random walk, with steps of every magnitude up to 2^`bits`.
std::vector<double> makeRandomWalk(Index count, int bits = 10, unsigned seed = 1);

/// Overwrites the bytes at `offset`, growing `bytes` if necessary.
template <class Number>
void putNumber(std::string& bytes, std::size_t offset, Number number, std::endian order = std::endian::big) {
    if (bytes.size() < offset + sizeof number) bytes.resize(offset + sizeof number);
    const auto* memory = reinterpret_cast<const char*>(&number);
    for (std::size_t index = 0; index < sizeof number; ++index) {
        bytes[offset + index] = memory[order == std::endian::native ? index : sizeof number - 1 - index];
    }
}

/// The start time of every encoded file, 2020-02-29T12:00:00Z. SeedFile::seconds is added to it.
inline constexpr UtcTime kEncodedStart{std::chrono::seconds(1582977600)};

struct SeedFile {
    int version = 2;
    int encoding = 11;  ///< 0 to 5, 10 or 11; other numbers get the values as 16-bit words.
    std::endian headerOrder = std::endian::big;
    std::endian dataOrder = std::endian::big;
    int recordSize = 512;
    std::string channel = "HHZ";  ///< Channel code within XX.TEST.00.
    int rate = 100;
    float actualRate = 0;  ///< For blockette 100.
    double seconds = 0;

    std::vector<std::string> encodeRecords(std::span<const double> values) const;
    std::string encode(std::span<const double> values) const;
};

/// A SAC file of channel XX.TEST.00.HHZ, with a pick `a` labelled P at 1.5 s after the reference time.
struct SacFile {
    int version = 6;
    std::endian order = std::endian::little;
    double interval = 0.01;
    double begin = 0;

    std::string encode(std::span<const double> values) const;
    std::string encodeText(std::span<const double> values) const;
};

/// A SEG-Y file with a sample rate of 500 Hz.
struct SegyFile {
    int format = 5;  ///< 1, 2, 3, 5 or 6
    std::endian order = std::endian::big;
    int extendedHeaderCount = 0;

    std::string encode(const std::vector<std::vector<double>>& traces) const;

    /// Omits the file headers. With `format` 5, the result is a Seismic Unix file.
    std::string encodeTraces(const std::vector<std::vector<double>>& traces) const;
};

/// Encodes one channel of 16-bit counts in the libsndfile format `format`.
std::string encodeAudio(int format, std::span<const double> counts, int rate = 8000);

/// `type` is like `<f4`, and `shape` like `(2, 3)`.
std::string encodeNpy(const std::string& type, const std::string& shape, std::span<const double> values,
                      bool fortran = false);

/// 16-bit PCM from interleaved counts.
std::string encodeWav(std::span<const double> values, int channelCount, int rate);

/// Columns `time`, `north` and `east` at 100 Hz, with four decimals.
std::string encodeCsv(std::span<const double> values);

/// SLIST, or TSPAIR of up to 100 values, at 100 Hz.
std::string encodeTimeseries(std::span<const double> values, bool paired);

}  // namespace laglens::test
