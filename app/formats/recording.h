#pragma once

#include <QString>
#include <QStringList>

#include <optional>
#include <string>
#include <vector>

#include "app/formats/block_reader.h"
#include "compute/core/error.h"
#include "compute/data/catalog.h"
#include "compute/data/trace.h"

namespace laglens::formats {

enum class Layout { Automatic, Rows, Columns };

/// Settings for what a file does not specify.
struct ReadOptions {
    std::optional<double> rate;  ///< Hz
    Layout layout = Layout::Automatic;

    /// For folding: returns a time column as Recording::times, however it is spaced, and derives no rate or gaps from
    /// it. The first of two unnamed columns is then time too.
    bool keepTimes = false;

    /// For indexFile: a reader that can tell from the headers where the samples are lists Recording::locations, and
    /// decodes no samples.
    bool forIndex = false;

    /// With `forIndex`, for a file whose samples did not match its headers: miniSEED checks each record by decoding it,
    /// and audio is decoded in full.
    bool checksPayloads = false;

    /// For openLazyRecording: where the headers suffice to index a file, its samples are not read for their block
    /// statistics until a caller asks for those. Set it if probably none will.
    bool defersStatistics = false;

    /// Does not correct miniSEED clock drift: times follow the nominal rate and not the records' timestamps. Also
    /// ignores a negative recording delay of dated SEG-Y.
    bool skipTimeCorrection = false;

    /// For kernels and library entries, which can be many and short: a tall NPY matrix of 4 or more columns is not
    /// ambiguous, and has a trace in each row.
    bool expectsShortTraces = false;

    std::string dataset;  ///< The HDF5 dataset to read. If empty, the file must have a known layout.
};

/// A matrix without a header, whose traces could be its rows or its columns. Read again with an explicit Layout.
struct AmbiguousLayout : Error {
    using Error::Error;
};

/// A file that is no recording at all, as opposed to a damaged one.
struct UnknownFormat : Error {
    using Error::Error;
};

/// A time that the file marks, such as a SAC pick.
struct Marker {
    std::string name;    ///< The header field: o, a, f, t0 to t9.
    double seconds = 0;  ///< After the start of the file's first trace.
    std::string label;   ///< What the file calls it, such as P. Often empty.
};

/// A miniSEED record of text. It is no signal, even where it states a rate.
struct LogRecord {
    std::string name;
    UtcTime start;
    double rate = 0;
    std::string text;
};

/// The contents of one file.
struct Recording {
    QString path;

    /// As stored: a seismic channel with gaps or overlaps is several traces of one name, which joinChannels puts
    /// together. Each has one segment, except where a time column jumps or audio has holes. None if the file holds only
    /// logs or headers.
    std::vector<Trace> traces;

    /// The trace names that are seismic ids with real dates, and so mean the same channel in other files.
    std::vector<std::string> channelIds;

    bool isAudio = false;      ///< The traces are the channels of one audio stream.
    bool areNumbered = false;  ///< No trace has a name of its own, so their names differ and none needs joining.
    Samples times;  ///< With ReadOptions::keepTimes: the time of each sample, in the file's unit (seconds for dates).
    std::vector<Marker> markers;
    std::vector<Station> stations;  ///< From SAC headers.
    std::vector<LogRecord> logs;
    std::vector<std::string> warnings;  ///< What was lost or skipped. Each names the file.

    /// With ReadOptions::forIndex, one for each segment of each trace, whose samples then have only their size. Empty
    /// if the reader has decoded the samples.
    std::vector<SampleLocation> locations;

    bool mayHaveFilledGaps = false;  ///< True for miniSEED and SAC.

    /// With `mayHaveFilledGaps`, what findLinearRuns gives for each trace. Empty if no trace has any.
    std::vector<std::vector<Range>> linearRuns;

    /// For an archive of several recordings, which the fields above merge: each one, with its name as the path. Empty
    /// with ReadOptions::forIndex.
    std::vector<Recording> members;

    /// For a DAS file, a key that is equal for the files of one acquisition. Otherwise empty.
    std::string acquisition;

    /// For a multi-dimensional array, the number of consecutive traces that form one matrix. Otherwise 0.
    Index rowsPerMatrix = 0;
};

/// Reads a file of any known format, recognised by its content. Throws Error with the file's name and the cause.
/// Safe to call from several threads at once.
Recording readRecording(const QString& path, const ReadOptions& options = {});

/// Returns the paths of the files in a directory in natural order (2 before 10), without hidden files and
/// subdirectories, but with the day files of an SDS archive below it. Empty if `path` is not a directory.
QStringList listDirectoryFiles(const QString& path);

/// Whether a file's name is that of a day in an SDS archive: NET.STA.LOC.CHAN.TYPE.YEAR.DAY.
bool isSdsDayFile(const QString& name);

}  // namespace laglens::formats
