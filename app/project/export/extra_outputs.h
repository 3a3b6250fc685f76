#pragma once

#include <span>

#include "app/project/runner/result.h"
#include "compute/core/job.h"

namespace laglens::project {

/// An output file in addition to the result table. The command line's flags and a menu are both derived from these.
struct ExtraOutput {
    const char* key;  ///< The flag without its dashes.
    const char* label;
    const char* help;
    Analysis analysis;
    QStringList extensions;  ///< The default one first. Empty allows any.

    /// The parameter that must be set, and its values with " or " between them; null if none.
    const char* requiredKey = nullptr;
    const char* requiredValue = nullptr;

    /// Writes atomically, from a complete result of a document that it applies to. Throws Error. With several traces,
    /// each is written to `path` with its name inserted before the extension.
    void (*write)(const Result& result, const QString& path, const Job& job);

    const char* suggestedExtension = "txt";  ///< Used if `extensions` is empty.

    /// Throws what `write` would for the prepared traces and tables, in the format that the extension of `path`
    /// selects.
    void (*checkInputs)(const Result& prepared, const QString& path) = [](const Result&, const QString&) {};

    /// Throws what `write` would for the files that it creates in or beside `path`.
    void (*checkPath)(const Result& prepared, const QString& path) = [](const Result&, const QString&) {};

    /// Throws what `write` would for a complete result that has nothing to write. `write` calls it too.
    void (*checkResult)(const Result& result) = [](const Result&) {};

    /// The kind of recordings that a menu offers it for.
    enum class Domain { Any, Audio, Seismic };
    Domain domain = Domain::Any;

    bool needsPicks = false;  ///< The result must be computed with RunOptions::measuresPicks.

    bool isDirectory = false;  ///< `path` is a directory, which `write` creates.

    /// Throws what can be known before the analysis is run.
    void check(const Result& prepared, const QString& path) const;

    /// Returns the extensions that the complete `result` can be written with, before a path is chosen. If there is
    /// none, it throws the reason as Error.
    QStringList listWritableExtensions(const Result& result) const;

    bool appliesTo(const Document& document) const;

    /// Whether it applies to the document, and suits the kind of its `traces`.
    bool isOfferedFor(const Document& document, const Traces& traces) const;
};

/// Whether there are traces, and each has a start time and either a seismic id or a rate below those of audio.
bool areSeismic(const Traces& traces);

std::span<const ExtraOutput> getExtraOutputs();

/// Returns dictionary JSON with the stack or the principal components of `family`, or else of each family with two or
/// more members.
std::string serializeFamilyDictionary(const Result& result, std::optional<Index> family = {});

}  // namespace laglens::project
