#pragma once

#include <functional>

#include "compute/core/diagnostic.h"
#include "compute/core/error.h"
#include "compute/core/shard.h"
#include "compute/pipeline/result_table.h"

namespace laglens {

/// The document lacks something that its analysis needs, such as inputs or kernels.
struct IncompleteDocument : UsageError {
    using UsageError::UsageError;
};

/// Returns the diagnostic for any exception, with the severity Error.
Diagnostic describeFailure(const std::exception& error);

/// Callbacks that save and restore partial work, as blocks of bytes that are opaque to the caller. For scan and pairs.
struct ShardIo {
    using BlockConsumer = std::function<void(std::string_view block)>;

    /// If set, only this shard is computed. It is passed to `write`, and the result has no output.
    std::optional<Shard> shard;
    BlockConsumer write;

    /// If set, supplies the blocks of completed work: those of all shards in order, or a scan's checkpoint.
    std::function<void(const BlockConsumer&)> readSavedWork;

    /// If set, receives the entire state of a long scan every few seconds.
    BlockConsumer saveProgress;

    /// If set, appends a block to the checkpoint, whose earlier blocks stay. It may be called on any thread.
    BlockConsumer appendProgress;
};

/// Options and callbacks of a run. Every callback is called on the thread that runs it.
struct RunOptions {
    /// Also computes what plots need, and keeps peaks below the threshold so that changing it needs no new scan.
    bool forDisplay = false;

    /// A scan also measures the correlation picks of templates that were cut at picks. `forDisplay` implies it.
    bool measuresPicks = false;

    /// Continues without unreadable files and invalid kernels (KernelEntry::errorMessage), so that the user can fix
    /// them while the rest is displayed.
    bool skipInvalidInputs = false;

    /// Leaves a full matrix that is in item order on the GPU, which the parameters must select. It is not cached.
    bool keepsMatrixOnDevice = false;

    /// As Job::checkpoint, with the name of the step, such as "Reading".
    std::function<void(const char* step, double progress)> checkpoint = [](const char*, double) {};

    /// If set, receives the rows of pairs in order, in batches, and the result holds none, so that memory is bounded.
    std::function<void(const ResultTable&)> onRows;

    ShardIo shardIo;

    /// If set, receives the stacks of the report windowed in order, a few periods at a time, and the result holds none.
    /// Unlike the other callbacks, it is called on a background thread.
    std::function<void(const AnalysisResult&)> onStacks;
};

}  // namespace laglens
