#pragma once

// Writers of the stacks of a windowed correlation. They take the periods in order, all at once or as they are computed.

#include <optional>

#include "app/formats/array/npy_writer.h"
#include "app/project/runner/result.h"
#include "compute/core/job.h"

namespace laglens::project {

/// Returns the path of the CSV table that describes the stacks in the NPY output `path`.
QString getStackListPath(const QString& path);

/// Writes the table of the report windowed as CSV or, if `path` ends in .npy, as an array with a list beside it.
class StackTableWriter {
public:
    StackTableWriter(const Document& document, const QString& path);
    StackTableWriter(const StackTableWriter&) = delete;

    void append(const AnalysisResult& stacks);
    void commit();

private:
    formats::OutputFile m_file;
    bool m_isNpy;
    bool m_isEmpty = true;
    std::optional<formats::NpyWriter> m_npy;
    std::optional<formats::OutputFile> m_list;
};

/// Writes a SAC or NPY file for each stack, with the pair and the period before the extension of `path`.
class StackFileWriter {
public:
    /// `document` must outlive it.
    StackFileWriter(const Document& document, QString path);

    /// Each file is complete when this returns.
    void append(const AnalysisResult& stacks, const std::function<void(double)>& checkpoint = [](double) {});

    /// Commits the list of NPY files.
    void commit();

private:
    const Document& m_document;
    QString m_path;
    QStringList m_pairPaths;
    std::optional<formats::OutputFile> m_list;
};

// Callbacks of ExtraOutput.
void writeStacks(const Result& result, const QString& path, const Job& job);
void writeMeanVelocityChange(const Result& result, const QString& path, const Job& job);

}  // namespace laglens::project
