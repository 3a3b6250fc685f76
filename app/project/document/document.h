#pragma once

#include <QString>
#include <QStringList>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compute/analyses/detection_catalog/pick_edit.h"
#include "compute/dsp/generators.h"
#include "compute/pipeline/analysis_setup.h"

namespace laglens::project {

enum class Verdict { None, Accepted, Rejected };

/// Returns "accepted", "rejected" or "".
const char* getVerdictName(Verdict verdict);

/// The user's verdict and note on a match. It attaches to the nearest match of that kernel and trace within half the
/// kernel's length, so it survives recomputing, and it is kept while there is no such match. With `best-per-event` it
/// then attaches to the best match of its event. See setReview.
struct Review {
    std::string kernel;  ///< A kernel id.
    std::string trace;
    TimeSpec time;
    Verdict verdict = Verdict::None;
    std::string note;
    std::vector<PickEdit> picks;

    bool operator==(const Review&) const = default;
};

/// What the user has changed about the differential time of two events on one trace and phase.
struct TimeReview {
    std::string firstEvent;
    std::string secondEvent;
    std::string trace;
    std::string phase;
    bool isRejected = false;
    std::optional<double> seconds;  ///< Selects the correlation peak nearest to it, in place of the highest.

    bool operator==(const TimeReview&) const = default;
};

/// Where kernels come from, in the dictionary's order. A kernel's id is the name that its source gives it, made unique.
struct KernelSources {
    QStringList files;  ///< Recordings, saved dictionaries and directories of them.
    std::vector<Generator> generators;
    QStringList windowFiles;
    std::vector<Window> windows;
    QStringList pickFiles;  ///< Each event is a network template, or its picks are items; see also `eventFiles`.
    QStringList cutFrom;    ///< Recordings that windows are cut from, though they are not among the inputs.

    bool hasWindows() const { return !windows.empty() || !windowFiles.empty() || !pickFiles.empty(); }
    bool operator==(const KernelSources&) const = default;
};

/// All user settings, and no samples. A value type: undo assigns an earlier copy. Editing one reads no file. Paths are
/// absolute or relative to the working directory, and may be directories.
struct Document {
    Analysis analysis = Analysis::Scan;
    QStringList inputs;      ///< Signals, queries or items.
    QStringList library;     ///< For match.
    QStringList eventFiles;  ///< Origins and magnitudes, beyond those in the pick files.
    QStringList stationFiles;
    KernelSources kernels;
    std::map<std::string, KernelEdit> edits;  ///< By the kernel's id.
    std::vector<Exclusion> exclusions;
    std::vector<Review> reviews;
    std::vector<TimeReview> timeReviews;
    std::map<std::string, QString> traceFiles;  ///< By trace name, the file that keeps that name. See StableNames.
    Parameters parameters;
    QStringList annotationFiles;  ///< Labels that a scan is evaluated against.

    /// The values that other analyses had for some parameters, by analysis and then by key. They affect no result. See
    /// analysis_switch.h.
    std::map<std::string, std::map<std::string, ParameterValue>> retainedParameters;

    bool operator==(const Document&) const = default;
};

inline bool usesWindows(const Document& document) {
    return laglens::usesWindows(document.analysis, document.parameters);
}

/// Whether any kernel is cut from a recording.
bool cutsKernels(const Document& document);

/// Whether the analysis takes kernels, and the document names no source of any.
bool lacksKernels(const Document& document);

/// Reads no file. Throws UsageError.
inline void validateDocument(const Document& document) {
    validateSetup(document.analysis, document.parameters, document.kernels.windows, document.exclusions);
}

/// Removes `path` from the inputs. It moves to `cutFrom` if there are windows, so that their kernels remain valid.
void closeInput(Document& document, const QString& path);

/// Returns the document's lists of files and directories.
std::array<QStringList*, 9> getPathLists(Document& document);

/// Returns every file and directory that the document names.
QStringList getAllPaths(const Document& document);
QStringList findMissingPaths(const Document& document);

/// Replaces the path `missing` with `replacement`, and every other missing path that exists after the same change of
/// directory prefix.
void relinkPaths(Document& document, const QString& missing, const QString& replacement);

/// Removes `path` from every list.
void removePath(Document& document, const QString& path);

inline constexpr const char* kProjectSuffix = "laglens";

/// Writes versioned JSON with paths relative to the file, atomically. Throws Error.
void saveDocument(const Document& document, const QString& path);

/// Returns a document with absolute paths, which need not exist. Throws Error with the file's name and the cause.
Document loadDocument(const QString& path);

/// Converts to and from JSON text with absolute paths, for embedding in another file.
std::string serializeDocument(const Document& document);
Document deserializeDocument(const std::string& text);

/// Returns the shell command that produces the same table, without the reviews, which only a saved project stores.
QString formatCommandLine(const Document& document);

}  // namespace laglens::project
