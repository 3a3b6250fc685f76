#pragma once

#include "app/cli/cli_options.h"
#include "app/project/runner/part_file.h"
#include "compute/pipeline/run_options.h"

namespace laglens::cli {

/// Throws UsageError, before any work, if --shard or --resume conflicts with the analysis or the other options.
void checkShardAndResumeOptions(const CliOptions& cliOptions);

/// Manages the files of intermediate results: the part file of a shard, the part files to merge, and the checkpoint of
/// a scan or of moving windows, which is stored next to --out.
class CheckpointStore {
public:
    /// `cliOptions` must outlive it.
    explicit CheckpointStore(const CliOptions& cliOptions);

    /// Must be called before hasFinishedPart and makeShardIo.
    void setPrepared(const project::Result& prepared) { m_prepared = prepared; }

    /// Returns whether --resume names a shard whose part file is already complete.
    bool hasFinishedPart();

    /// The callbacks refer to this object. Throws Error if the parts to merge, or the checkpoint that --resume
    /// requires, belong to another job.
    ShardIo makeShardIo();

    /// Call after all outputs are written: commits a shard's part file, and removes the checkpoint.
    void finish();

    /// After a failure, prints the checkpoint's path if there is one.
    void printResumeHint() const;

private:
    const project::PartHeader& getHeader();
    QStringList findUsableCheckpoint();

    /// Replaces the checkpoint with one that has `block`, unless that is empty.
    void writeCheckpoint(std::string_view block);

    const CliOptions& m_cliOptions;
    QString m_checkpointPath;
    project::Result m_prepared;
    std::optional<project::PartHeader> m_header;
    std::optional<project::PartWriter> m_partWriter;
    std::optional<project::PartAppender> m_appender;
    std::optional<Index> m_validCheckpointSize;  ///< Set once a checkpoint has been read.
    bool m_hasCheckpoint = false;
};

}  // namespace laglens::cli
