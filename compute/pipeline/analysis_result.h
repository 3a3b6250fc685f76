#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compute/analyses/decompose/decompose.h"
#include "compute/analyses/match/match.h"
#include "compute/analyses/matrix/matrix.h"
#include "compute/analyses/pairs/pair_statistics.h"
#include "compute/analyses/pairs/weighting.h"
#include "compute/analyses/scan/scan.h"
#include "compute/analyses/sync/sync.h"
#include "compute/core/diagnostic.h"
#include "compute/correlation/banks/network_match.h"
#include "compute/data/catalog.h"
#include "compute/data/trace.h"
#include "compute/pipeline/analysis_setup.h"

namespace laglens {

/// Immutable, so it may be shared between threads. A value that an edit does not affect keeps its address in the next
/// AnalysisResult: compare pointers to find what needs redrawing.
template <class Value>
using Shared = std::shared_ptr<const Value>;

template <class Value>
Shared<Value> makeShared(Value value) {
    return std::make_shared<const Value>(std::move(value));
}

/// Returns a default-constructed value, always at the same address.
template <class Value>
const Shared<Value>& getSharedEmpty() {
    static const Shared<Value> kEmpty = makeShared(Value());
    return kEmpty;
}

using Traces = std::vector<Trace>;

/// A kernel's channel before preprocessing, with margins on both sides.
struct RawWaveform {
    LazySamples samples;           ///< Empty if the kernel was supplied already filtered.
    Index leadingSampleCount = 0;  ///< Length of the margin before the kernel.
};

/// A kernel as the user sees it in the list.
struct KernelEntry {
    std::string id;  ///< The key to its KernelEdit.
    Kernel kernel;   ///< Preprocessed, trimmed and with its current name.
    bool enabled = true;
    std::string origin;  ///< For display: the name of a file, trace or formula.

    /// If its first channel was cut from one of AnalysisResult::traces: that index, and the positions after trimming.
    std::optional<Index> trace;
    Range positions;
    double roundingSeconds = 0;  ///< How far its start was moved to the nearest sample.
    Shared<Trace> sourceTrace;   ///< The trace that `positions` index. Null if there is an error.

    Threshold threshold;           ///< From an edit or a saved dictionary, else of kind Default.
    std::vector<RawWaveform> raw;  ///< For each channel.
    std::string errorMessage;      ///< If set, the kernel is disabled and is a single zero sample.

    Shared<Event> event;  ///< The catalogue's entry for a template that was cut at an event's picks. May be null.
    std::vector<std::optional<ChannelPick>> picks;  ///< For each channel. Empty if no channel was cut at a pick.

    /// Its label before numbering, or its file's subdirectory, or else its name. Never empty in a KernelSet.
    std::string className;
};

struct KernelSet {
    std::vector<KernelEntry> entries;  ///< All but the deleted.
    Dictionary dictionary;             ///< The enabled ones. Kernel indices in results refer to it.
    std::vector<Index> entryIndices;   ///< For each kernel of `dictionary`, its index in `entries`.

    const KernelEntry& entry(Index kernel) const { return entries[entryIndices[kernel]]; }
};

struct PitchVariants;

/// A signal and the kernels that are applied to it.
struct ScanInput {
    Signal signal;  ///< A trace, its spectrogram, or a network.

    /// The single-channel kernels for a trace, or the multi-channel kernels for a network. Equals KernelSet::dictionary
    /// unless that has both kinds. The names in it may be stale.
    Shared<Dictionary> dictionary;
    Shared<std::vector<Index>> kernelIndices;  ///< For each kernel, its index in KernelSet::dictionary.
    std::vector<Index> traceIndices;           ///< For each trace of `signal`, its index in AnalysisResult::traces.

    Shared<PitchVariants> pitchVariants;  ///< The resampled copies of `dictionary`. Null without a pitch range.
    std::optional<Index> stereoPartner;   ///< The index of the other channel's input, if the two share their matches.
};

/// The scores of one ScanInput. The rows of its surface index that input's dictionary.
struct TraceScan {
    Shared<ScanInput> input;
    SurfaceOptions surface;  ///< To pass to computeScanBins, computeScanScores and computeScanHistogram.

    /// Null unless the run is for display, the scan has reached this trace and a kernel applies to it. Its address
    /// changes exactly when the scores do.
    Shared<SurfaceBins> overview;

    struct KernelSummary {
        std::optional<double> threshold;  ///< The threshold that was applied, if any.
        std::optional<MedianMad> medianMad;
        std::optional<Peak> bestPeak;  ///< The best peak that the scan kept, even if below the threshold.
        Index matchCount = 0;
        std::vector<std::pair<Index, double>> movingThreshold;  ///< See KernelScan.
    };
    std::vector<KernelSummary> kernels;  ///< For all of KernelSet::dictionary. Empty in a partial result.
};

struct Detection {
    std::int32_t kernel = 0;
    std::int32_t trace = 0;  ///< In a network, that of the kernel's earliest channel.
    Peak peak;               ///< In samples of that trace.
};

/// Where a detection lies in the scan that found it.
struct DetectionDetail {
    Index scan = 0;            ///< Index in ScanOutput::scans.
    Index position = 0;        ///< On that scan's signal: a frame, or an index on a network's grid.
    NetworkMatch match;        ///< For a network only.
    float refinedScore = NAN;  ///< For a spectrogram only: the score at the best alignment within a hop.
};

struct ChannelLags;

struct ScanOutput {
    /// One for each of AnalysisResult::traces, then one for each network that a multi-channel kernel applies to.
    std::vector<TraceScan> scans;

    /// The table's rows: by kernel, then by trace and time, or best first if a top N is set.
    std::vector<Detection> detections;
    std::vector<DetectionDetail> details;      ///< For each row, if there are networks or spectrograms. Else empty.
    std::shared_ptr<ChannelLags> channelLags;  ///< What correlation picks are made of. Null unless they were measured.
};

struct MatchOutput {
    LazyRows queries;        ///< One cycle of each of AnalysisResult::traces, folded or resampled.
    LazyRows library;        ///< At the same length.
    Shared<Traces> entries;  ///< The library as read, for its names. Empty if given as a matrix.

    struct Row {
        Index query = 0;
        Index rank = 0;  ///< From 1.
        MatchHit hit;
    };
    std::vector<Row> rows;
};

/// What pairs and matrix compare: the enabled windows if there are any, and else the traces.
struct Items {
    std::vector<std::string> names;
    std::vector<PairItem> samples;
    std::vector<double> starts;           ///< Of each item's window, in seconds from a common origin.
    std::vector<double> requestedStarts;  ///< The same before rounding to the nearest sample.
    std::optional<double> rate;

    /// For sliding windows, which may extend into another segment: each item's trace and window start.
    std::vector<std::pair<Shared<Trace>, Index>> origins;

    /// For matrix, the samples as one block. If the input was a matrix, only this, `names` and `rate` are set.
    LazyRows rows;
};

struct PairsOutput {
    Shared<Items> items;
    PairsOptions options;
    Shared<WeightedItems>
        weightedItems;  ///< For computeWeightedCorrelations, which recomputes the correlation functions.

    /// Every pair, by first and then second. With a threshold or a top N it is null, unless it is for display and has
    /// under 2^25 pairs.
    Shared<std::vector<PairRow>> allRows;
    Shared<std::vector<PairRow>> rows;  ///< The table's: those that pass the threshold and the top N.

    Shared<std::vector<Closure>> closures;  ///< For each of `allRows`, if requested.
    Shared<std::vector<Merge>> tree;        ///< For the report families.
    std::vector<FamilyMember> families;     ///< Likewise, for each item.
    std::vector<Arrival> arrivals;          ///< For the report arrivals, for each item.

    /// Requires `allRows` to be set, and no reference item.
    AllPairs getAllPairs() const { return {*allRows, std::ssize(items->names)}; }

    /// The refined lag, with the difference of the start times.
    double getLagSeconds(const PairRow& row) const;
};

struct SyncOutput {
    Index reference = 0;  ///< Index in AnalysisResult::traces, like Row::trace.
    struct Row {
        Index trace = 0;
        Sync sync;
    };
    std::vector<Row> rows;
};

struct DifferentialTimes {
    struct Phase {
        Index trace = 0;
        std::string name;
        std::map<std::int32_t, Range> windows;  ///< Of each event that has this pick.
    };
    struct Row {
        std::int32_t first = 0;  ///< In `events`.
        std::int32_t second = 0;
        std::int32_t phase = 0;
        std::int32_t lag = 0;
        double seconds = 0;  ///< The first's travel time minus the second's.
        float score = 0;
        bool atEdge = false;
    };
    std::vector<std::string> events;
    std::vector<Phase> phases;
    std::vector<Row> rows;  ///< Those at or above the threshold, sorted by event.
};

struct MatrixOutput {
    Shared<Items> items;
    Rows correlationMatrix;    ///< In item order. With a top N, empty unless for display and small.
    LazyRows deviceMatrix;     ///< Replaces `correlationMatrix`: see RunOptions::keepsMatrixOnDevice.
    std::vector<Index> order;  ///< The items in the order to show them.

    /// With a top N, the table's rows: the highest scores in descending order, then the lowest in ascending order.
    std::optional<std::vector<ItemPair>> extremes;
    Index highestCount = 0;
};

struct DiscoverOutput;
struct VelocityChanges;
struct WindowedPairs;

/// The output of whichever analysis ran. The pointers are never null.
using AnalysisOutput =
    std::variant<std::monostate, Shared<ScanOutput>, Shared<MatchOutput>, Shared<PairsOutput>, Shared<WindowedPairs>,
                 Shared<SyncOutput>, Shared<DifferentialTimes>, Shared<MatrixOutput>, Shared<Decomposition>,
                 Shared<DiscoverOutput>, Shared<VelocityChanges>>;

struct EventChannels;

/// The result of an analysis, with its preprocessed inputs. Cheap to copy.
struct AnalysisResult {
    bool isComplete = false;  ///< False while the analysis runs, and if it failed.

    Shared<Traces> rawTraces = getSharedEmpty<Traces>();  ///< The selected channels as read. Never null.
    Shared<Traces> traces = getSharedEmpty<Traces>();     ///< The same, preprocessed and at one rate. Never null.
    Shared<KernelSet> kernels =
        getSharedEmpty<KernelSet>();  ///< Never null. For pairs and matrix it holds the windows.
    Shared<std::vector<Pick>> picks = getSharedEmpty<std::vector<Pick>>();           ///< Never null.
    Shared<std::vector<Event>> events = getSharedEmpty<std::vector<Event>>();        ///< Never null.
    Shared<std::vector<Station>> stations = getSharedEmpty<std::vector<Station>>();  ///< Never null.
    Shared<std::vector<DroppedChannel>> droppedChannels =
        getSharedEmpty<std::vector<DroppedChannel>>();  ///< Never null.

    AnalysisOutput output;                ///< Only a scan has one in a partial result.
    Shared<EventChannels> eventChannels;  ///< Set if the items of the report families are events.

    Polarity polarity = Polarity::Both;  ///< The effective value of the parameter, for scan and pairs.
    Warnings warnings;                   ///< Messages to show with the results.

    std::string backend;  ///< Backend::description of what computed the scores.

    /// Returns the output if it has the type `Output`, and null otherwise.
    template <class Output>
    const Shared<Output>& get() const {
        static const Shared<Output> kNull;
        const auto* pointer = std::get_if<Shared<Output>>(&output);
        return pointer != nullptr ? *pointer : kNull;
    }
};

/// Returns the settings that a scan with `parameters` uses if `features` is spectrogram.
Spectrogram makeSpectrogramOptions(const Parameters& parameters);

}  // namespace laglens
