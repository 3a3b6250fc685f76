#pragma once

#include <set>

#include "app/project/inputs/file_set.h"

// Trace names are made unique by their files' paths, so they depend on which other files are open. These functions keep
// the names that a document refers to on their traces when files are added or removed.
namespace laglens::project {

/// Records in Document::traceFiles the file of one of `result.traces`, unless a seismic id names the trace.
void pinTraceName(Document& document, const Result& result, Index trace);

/// The same for each trace of `result` that the document or a kernel refers to. Call it when the inputs change.
void pinReferencedTraceNames(Document& document, const Result& result);

/// The trace names in `windows`, and in the document's reviews and parameters.
std::set<std::string> collectTraceReferences(const Document& document, const std::vector<Window>& windows);

/// The kernel ids in the document's edits, exclusions and reviews, except those of its windows.
std::set<std::string> collectKernelReferences(const Document& document);

/// Renames traces to the names that a document knows them by.
class StableNames {
public:
    /// A name in `traceFiles` goes to the trace of that file and to no other. Any other name in `references` that no
    /// trace has goes to the first trace that would have it with other files open. Returns `loaded` if no name changes.
    Shared<LoadedTraces> apply(const Shared<LoadedTraces>& loaded, const std::map<std::string, QString>& traceFiles,
                               const std::set<std::string>& references, Warnings& warnings);

private:
    Cached<std::pair<Shared<LoadedTraces>, std::map<Index, std::string>>, Shared<LoadedTraces>> m_renamed;
};

}  // namespace laglens::project
