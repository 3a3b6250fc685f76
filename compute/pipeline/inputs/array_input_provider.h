#pragma once

#include "compute/pipeline/inputs/input_provider.h"

namespace laglens {

struct ArrayKernel {
    std::string name;
    Traces channels;  ///< Matched to traces by name, or by index if unnamed (audio).
};

/// An analysis of samples that are in memory already.
struct ArrayJob : AnalysisSetup {
    std::vector<ArrayKernel> kernels;
    std::vector<Pick> picks;
    std::vector<Event> events;
    std::vector<Station> stations;
    bool makesCatalog = false;  ///< The matches of a scan also become events.
    Shared<Traces> library = getSharedEmpty<Traces>();
    Shared<LazyRows> libraryMatrix = getSharedEmpty<LazyRows>();  ///< See AnalysisRun.
};

/// Renames traces so that no two have the same name.
Traces makeNamesUnique(Traces traces);

/// The signals of successive jobs. It caches the selected channels, so that they keep their addresses.
class ArraySignals {
public:
    explicit ArraySignals(Traces traces) : m_traces(std::move(traces)) {}

    /// Each row is a trace, named by its index.
    explicit ArraySignals(LazyRows rows) : m_rows(makeShared(std::move(rows))) {}

    /// Empty unless the signals were given as rows.
    const Shared<LazyRows>& rows() const { return m_rows; }

    Index countSamples() const;

    /// Applies the parameters `rate`, `channels` and `mix`. With `shouldSplice`, timestamped traces with the same name
    /// are first spliced into one channel.
    Shared<Traces> selectTraces(const Parameters& parameters, bool shouldSplice, Warnings& warnings);

private:
    Traces m_traces;
    Shared<LazyRows> m_rows = getSharedEmpty<LazyRows>();
    Cached<std::tuple<bool, ParameterValue, ParameterValue, ParameterValue, ParameterValue>, Shared<Traces>>
        m_selectedTraces;
};

/// Provides one job's inputs from memory.
class ArrayInputProvider : public InputProvider {
public:
    /// Both arguments must outlive it.
    ArrayInputProvider(ArraySignals& signalSet, const ArrayJob& job) : m_signals(signalSet), m_job(job) {}

    const AnalysisSetup& getSetup() const override { return m_job; }
    Shared<std::vector<Window>> loadTables(const LoadRequest& request) override;
    Shared<LazyRows> getItemMatrix() const override;
    double estimateCoreSeconds() const override;
    void loadTraces(const LoadRequest& request, bool areContinuous) override;
    OtherTraces loadOtherTraces(const LoadRequest& request) override;
    Shared<LoadedKernels> loadKernels(const LoadRequest& request) override;
    void attachInputs(AnalysisRun& run) const override;

private:
    ArraySignals& m_signals;
    const ArrayJob& m_job;
};

}  // namespace laglens
