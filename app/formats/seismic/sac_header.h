#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace laglens::formats::sac {

// The header of the Seismic Analysis Code: 70 floats, 40 integers and 192 characters.
inline constexpr int kFloatCount = 70;
inline constexpr int kIntegerCount = 40;
inline constexpr int kCharacterCount = 192;
inline constexpr int kHeaderSize = 4 * (kFloatCount + kIntegerCount) + kCharacterCount;
inline constexpr int kUndefined = -12345;
inline constexpr int kTimeSeries = 1;

enum FloatField {
    Delta = 0,
    Begin = 5,
    End = 6,
    StationLatitude = 31,
    StationLongitude,
    StationElevation,
    EventLatitude = 35,
    User0 = 40,
    User1,
    User2,
    Distance = 50
};
enum IntegerField {
    Year,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Version,
    Points = 9,
    FileType = 15,
    Even = 35,
    Overwritable = 37
};

/// Float fields that SAC leaves unused. Where the float32 interval does not determine the rate, laglens stores three
/// terms in them whose sum is the float64 rate. Version 7 has a footer for this purpose, but ObsPy rejects such files.
inline constexpr std::array<int, 3> kRateTermFields{67, 68, 69};

/// Offsets of the texts, which have 8 characters each, except for the 16 of EventName.
enum TextField {
    Station = 0,
    EventName = 8,
    Location = 24,
    UserText0 = 136,
    UserText1 = 144,
    Component = 160,
    Network = 168
};

struct Pick {
    std::string_view name;
    int field;
    int label;
};

inline constexpr std::array<Pick, 13> kPicks{{{"o", 7, 32},
                                              {"a", 8, 40},
                                              {"t0", 10, 48},
                                              {"t1", 11, 56},
                                              {"t2", 12, 64},
                                              {"t3", 13, 72},
                                              {"t4", 14, 80},
                                              {"t5", 15, 88},
                                              {"t6", 16, 96},
                                              {"t7", 17, 104},
                                              {"t8", 18, 112},
                                              {"t9", 19, 120},
                                              {"f", 20, 128}}};

/// The float fields that version 7 repeats as float64 after the samples.
inline constexpr std::array<int, 22> kFooter{0,  5,  6,  7,  8,  10, 11, 12, 13, 14, 15,
                                             16, 17, 18, 19, 20, 36, 35, 32, 31, 54, 55};

/// The relative tolerance of a float32 sample interval. Some writers truncate it, an error of one ULP; others compute
/// it from rounded times, which is accepted up to 0.05 sample over the trace.
constexpr double getIntervalTolerance(double sampleCount) {
    return std::clamp(0.05 / sampleCount, 0x1p-23 * 1.01, 4e-6);
}

}  // namespace laglens::formats::sac
