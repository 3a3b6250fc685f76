#pragma once

// The readers behind readRecording. To add a format, write its pair of functions in a file of its own, list them in
// kFormats (recording.cpp), and give it a fuzz target.
//
// With ReadOptions::forIndex, a reader may call addLocation for every segment instead of decoding it. readBlock then
// reads any range of the file.
//
// A reader omits the path from its errors and warnings, and leaves a trace's name empty if the file gives none.

#include <functional>
#include <span>

#include "app/formats/common/archive_reader.h"
#include "app/formats/common/source.h"
#include "app/formats/recording.h"

namespace laglens::formats {

struct FileFormat {
    bool (*matchesContent)(const ByteSource&);
    Recording (*read)(ByteSource&, const ReadOptions&);
};

/// The most traces that one file may hold.
inline constexpr Index kMaxTraceCount = 10'000'000;

/// In a 2-D array without metadata, an axis shorter than this is assumed to index traces and not time.
inline constexpr Index kMinTimeAxisLength = 16;

void requireTraceCount(Index count);

/// Returns `rate` if it is from 1e-12 to 1e18 Hz, else nullopt.
std::optional<double> validateRate(double rate);

/// NET.STA.LOC.CHA from padded codes; empty if they all are.
std::string makeSeismicId(std::string_view network, std::string_view station, std::string_view location,
                          std::string_view channel);

/// Calls requireTraceCount, then reserves capacity for `count` traces.
void reserveTraces(Recording& recording, Index count);

/// Adds a trace of one segment.
void addTrace(Recording& recording, std::string name, LazySamples samples, std::optional<double> rate = {},
              std::optional<UtcTime> start = {});

/// Appends `location` to Recording::locations, and returns the placeholder for the `size` samples of its segment.
LazySamples addLocation(Recording& recording, SampleLocation location, Index size);

/// Returns the samples of one channel that is stored in `bytes` of `source`, or with `forIndex` calls addLocation.
LazySamples readOrIndexPacked(Recording& recording, ByteSource& source, NumberType type, Range bytes, bool forIndex);

/// Lists the names of the traces as channel ids, and gives traces without one the file's stem.
void adoptChannelIds(Recording& recording, const ByteSource& source);

bool isNpy(const ByteSource& source);
Recording readNpy(ByteSource& source, const ReadOptions& options);

bool isHdf5(const ByteSource& source);
Recording readHdf5(ByteSource& source, const ReadOptions& options);

bool isTdms(const ByteSource& source);
Recording readTdms(ByteSource& source, const ReadOptions& options);

bool hasAudioSignature(const ByteSource& source);
bool canOpenAsAudio(const ByteSource& source);
Recording readAudio(ByteSource& source, const ReadOptions& options);
bool startsWithMpegFrames(std::string_view head);
Recording readMpegAudio(ByteSource& source);

/// MP4, MOV, M4A and AAC. Reading loads the FFmpeg module.
bool isMediaFile(const ByteSource& source);
Recording readMediaFile(ByteSource& source, const ReadOptions& options);

/// Decodes `frames` of each channel of audio that readAudio left undecoded. Returns no channels on failure.
std::vector<Samples> readAudioFrames(const ByteSource& source, Range frames);

bool startsWithMiniSeed(const ByteSource& source);
bool containsMiniSeed(const ByteSource& source);
Recording readMiniSeed(ByteSource& source, const ReadOptions& options);

/// Reads `range` of the trace that has these `extents`. Returns nullopt if the file no longer matches them.
std::optional<Samples> readSeedExtents(const ByteSource& source, std::span<const SeedExtent> extents, Range range);

bool isBinarySac(const ByteSource& source);
Recording readBinarySac(ByteSource& source, const ReadOptions& options);

bool isAlphanumericSac(const ByteSource& source);
Recording readAlphanumericSac(ByteSource& source, const ReadOptions& options);

bool isSegy(const ByteSource& source);
Recording readSegy(ByteSource& source, const ReadOptions& options);

bool isPasscalSegy(const ByteSource& source);
Recording readPasscalSegy(ByteSource& source, const ReadOptions& options);

bool isSeismicUnix(const ByteSource& source);
Recording readSeismicUnix(ByteSource& source, const ReadOptions& options);

bool isTimeseriesText(const ByteSource& source);
Recording readTimeseriesText(ByteSource& source, const ReadOptions& options);

bool isText(const ByteSource& source);
Recording readDelimitedText(ByteSource& source, const ReadOptions& options);

/// Reads each member by its content. One that is unreadable is skipped with a warning, unless all are.
Recording readArchivedRecordings(std::vector<ArchiveMember> members, const ReadOptions& options);

/// In the keys' order, digits count as numbers and case is ignored, whatever the locale.
QString makeNaturalSortKey(const QString& name);

/// readRecording on an open source.
Recording readRecording(ByteSource& source, const ReadOptions& options);

/// Runs `read`, and puts `path` before the message of any Error, keeping its type.
void runWithPathInErrors(const QString& path, const std::function<void()>& read);

/// Throws the Error for a file that no longer matches its index.
[[noreturn]] void throwFileChanged(const QString& path);

/// Throws UnknownFormat with conversion advice if `head` starts an archive, a workbook or another container.
void rejectContainerFormats(std::string_view head);

}  // namespace laglens::formats
