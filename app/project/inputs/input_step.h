#pragma once

#include "app/project/inputs/file_set.h"

namespace laglens::project {

/// The values of the parameters that select and combine channels.
using ChannelSelection = std::vector<ParameterValue>;

/// The context of the steps from a document's files to its traces and kernels.
struct InputStep {
    Result& result;
    const Parameters& parameters;
    const RunOptions& options;
    formats::ReadOptions readOptions;

    ChannelSelection getChannelSelection() const {
        return {parameters["channels"], parameters["mix"], parameters["common-mode"],
                parameters["kernels-conditioned"]};
    }

    void reportUnreadable(const std::vector<UnreadableFile>& files) const {
        result.unreadable.insert(result.unreadable.end(), files.begin(), files.end());
    }

    /// Calls `readFile`. If that throws Error and `options.skipInvalidInputs` is set, appends `path` to `unreadable`.
    void tryRead(const QString& path, std::vector<UnreadableFile>& unreadable,
                 const std::function<void()>& readFile) const {
        try {
            readFile();
        } catch (const Error& error) {
            if (!options.skipInvalidInputs) throw;
            unreadable.push_back({path, error.message()});
        }
    }
};

}  // namespace laglens::project
