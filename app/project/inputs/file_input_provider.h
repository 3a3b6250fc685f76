#pragma once

#include "app/project/inputs/annotation_inputs.h"
#include "app/project/inputs/kernel_files.h"
#include "app/project/inputs/stable_names.h"
#include "app/project/inputs/table_inputs.h"
#include "compute/pipeline/inputs/input_provider.h"

namespace laglens::project {

/// What has been read from a document's files, kept from one run to the next. Only FileInputProvider uses its members.
struct FileInputCache {
    struct Listing {
        std::vector<ListedFile> inputs, library, kernels, cutFrom;
        TableInputs::Files tables;
    };

    std::optional<Document> listedDocument;
    Listing listing;

    /// Lazy loading failed for these inputs and parameters.
    std::optional<std::pair<std::vector<ListedFile>, Parameters>> eagerLoadKey;
    FileSet inputFiles, libraryFiles, kernelFiles, cutFromFiles;
    StableNames inputNames, selectedNames, kernelNames, cutFromNames;
    Cached<std::pair<Shared<LoadedTraces>, std::optional<double>>, Shared<LoadedTraces>> datedInputs, datedCutFrom;
    TableInputs tables;
    AnnotationInputs annotations;
    Shared<Traces> libraryTraces = getSharedEmpty<Traces>();

    /// The flag tells whether the report is sync, which mixes channels in its own way.
    Cached<std::tuple<Shared<LoadedTraces>, ChannelSelection, bool>, Shared<LoadedTraces>> selectedInputs;
    Cached<std::pair<Shared<LoadedTraces>, ChannelSelection>, Shared<Traces>> selectedCutFrom;
    Cached<std::pair<Shared<LoadedTraces>, Shared<Traces>>, Shared<LoadedTraces>> joinedInputs;
    Cached<std::tuple<Shared<LoadedTraces>, std::vector<ListedFile>, ChannelSelection, bool>, Shared<KernelFiles>>
        kernelContents;
    Cached<std::vector<ListedFile>, std::map<QString, QString>> tribePaths;
    Cached<std::tuple<Shared<KernelFiles>, bool, bool>, Shared<LoadedKernels>> loadedKernels;
};

/// Provides one run's inputs from the files of `result.document`, and sets the result's `inputs`, `files` and
/// `unreadable`.
class FileInputProvider : public InputProvider {
public:
    /// Both arguments must outlive it. `result` must be the one that is passed to the Runner.
    FileInputProvider(FileInputCache& cache, Result& result);

    const AnalysisSetup& getSetup() const override { return m_setup; }

    /// Also lists the directories and reads the kernel files, which estimateCoreSeconds needs.
    Shared<std::vector<Window>> loadTables(const LoadRequest& request) override;
    double estimateCoreSeconds() const override;
    void loadTraces(const LoadRequest& request, bool areContinuous) override;
    void loadLibrary(const LoadRequest& request) override;
    OtherTraces loadOtherTraces(const LoadRequest& request) override;
    Shared<LoadedKernels> loadKernels(const LoadRequest& request) override;
    void applyJoinedEpochs(const JoinedEpochs& joined) override;
    std::vector<Pick> makeMarkerPicks(const std::string& marker) const override;
    bool switchToEagerLoading() override;
    void attachInputs(AnalysisRun& run) const override;

    /// Sets the result's `annotations`. Call it after Runner::prepare.
    void loadAnnotations(const RunOptions& options) {
        m_cache.annotations.load({m_result, m_setup.parameters, options}, m_cache.listing.tables.annotations);
    }

private:
    InputStep makeStep(const LoadRequest& request) const;
    std::pair<std::vector<ListedFile>, Parameters> makeEagerLoadKey() const;
    LoadMode getLoadMode(const std::vector<ListedFile>& files, const LoadRequest& request) const;
    void updateListing();
    Shared<KernelFiles> readKernelFiles(const InputStep& step);

    FileInputCache& m_cache;
    Result& m_result;
    AnalysisSetup m_setup;
    bool m_isRetry = false;  ///< Set by switchToEagerLoading. A retry keeps the listing.
    Shared<KernelFiles> m_kernelFiles;
    Shared<std::vector<Window>> m_listedWindows;
    std::set<std::string> m_traceReferences;
    Shared<LoadedTraces> m_cutFromTraces;
};

}  // namespace laglens::project
