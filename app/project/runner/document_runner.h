#pragma once

#include <functional>
#include <memory>

#include "app/project/runner/result.h"
#include "compute/pipeline/run_options.h"

namespace laglens {
class Backends;
}  // namespace laglens

namespace laglens::project {

/// Passes documents to a Runner through a FileInputProvider, and attaches their reviews to the results. Files are read
/// again only if they have changed. Not thread-safe.
class DocumentRunner {
public:
    using OnPartial = std::function<void(const Result&)>;

    /// `backends` must outlive it.
    explicit DocumentRunner(Backends& backends);
    ~DocumentRunner();

    /// Throws UsageError, Error or Cancelled. Completed stages stay cached. `onPartial` receives incomplete results:
    /// once the traces and kernels are ready, and as a scan's overview grows. It is not called when the scores are
    /// cached.
    Result run(const Document& document, const RunOptions& options = {}, const OnPartial& onPartial = {});

    /// Returns an incomplete result with only the traces and kernels.
    Result prepare(const Document& document, const RunOptions& options = {});

    /// Completes `run` for the result of the latest prepare. A shard's result stays incomplete.
    Result analyse(Result prepared, const RunOptions& options = {}, const OnPartial& onPartial = {});

private:
    struct State;
    std::unique_ptr<State> m_state;
};

/// Returns false if the documents differ only in what can be applied to existing scores, such as a threshold, a name or
/// a review.
bool needsNewScores(const Document& before, const Document& after);

}  // namespace laglens::project
