#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/formats/common/binary.h"

namespace laglens::formats {

/// The payload encodings of SEED 2.4 and miniSEED 3, by their numbers there.
enum class SeedEncoding {
    Unspecified = -1,  ///< No blockette 1000: Steim 1 or 2, whichever passes its check.
    Text = 0,
    Int16 = 1,
    Int24 = 2,
    Int32 = 3,
    Float32 = 4,
    Float64 = 5,
    Steim1 = 10,
    Steim2 = 11,
    Geoscope24 = 12,
    Geoscope16Gain3 = 13,
    Geoscope16Gain4 = 14,
    Cdsn = 16,
    Sro = 30,
    Dwwssn = 32,
};

/// A data record of either version, as views into the file.
struct SeedRecord {
    std::string_view bytes;  ///< All of it.
    std::string_view codes;  ///< Version 2's station, location, channel and network, or version 3's identifier.
    std::string_view payload;
    UtcTime start;
    double rate = 0;
    Index sampleCount = 0;
    SeedEncoding encoding = SeedEncoding::Unspecified;
    endian order = endian::big;  ///< Of the payload, which may differ from the header's.
    int version = 2;

    /// NET.STA.LOC.CHA, or empty.
    std::string id() const;
};

/// Whether `bytes` start with a record's fixed header.
bool startsWithSeedHeader(std::string_view bytes);

/// Parses the record at the start of `bytes`. Returns nullopt if there is none, it is truncated, or its blockettes are
/// invalid.
std::optional<SeedRecord> parseSeedRecord(std::string_view bytes);

inline constexpr Index kSeedCrcOffset = 28;

/// What a record of version 3 should hold at kSeedCrcOffset.
std::uint32_t computeSeedCrc(const SeedRecord& record);

/// True for version 2, which has no CRC.
bool passesCrc(const SeedRecord& record);

/// Returns the maximum sample count of the payload, or nullopt for an unknown encoding.
std::optional<Index> getSeedCapacity(const SeedRecord& record);

enum class SeedDecoding { Exact, Rounded, Damaged };

/// Writes the samples of a record that is within its capacity, as float or double.
template <class Value>
SeedDecoding decodeSeedPayload(const SeedRecord& record, Value* out);

}  // namespace laglens::formats
