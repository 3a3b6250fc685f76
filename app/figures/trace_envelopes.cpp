#include "app/figures/trace_envelopes.h"

#include "compute/backend/device_samples.h"
#include "compute/pipeline/batches.h"

namespace laglens::figures {

void TraceEnvelopes::update() {
    // Releases the envelopes of the other kind of traces, which are cached under other keys.
    const bool wasLazy = std::exchange(m_isLazy, isLazy(*m_context.result.traces));
    if (wasLazy != m_isLazy) m_envelopes.clear();
}

std::shared_ptr<const widgets::Envelope> TraceEnvelopes::getMinMaxEnvelope(Index trace, widgets::RenderTasks& tasks) {
    const project::Result& result = m_context.result;
    const Shared<Traces> displayedTraces =
        m_isLazy && needsReading(*result.traces) && result.rawTraces->front().rate ? result.rawTraces : result.traces;
    // The envelope of a lazily loaded file may take a pass over it, so those of many are computed in pages.
    constexpr Index kMaxUnpagedTraceCount = 64;
    constexpr Index kTracesPerPage = 16;
    const Index traceCount = std::ssize(*displayedTraces);
    const bool isPaged = m_isLazy && traceCount > kMaxUnpagedTraceCount;
    const Index first = isPaged ? trace - trace % kTracesPerPage : 0;
    const Index count = isPaged ? std::clamp<Index>(traceCount - first, 0, kTracesPerPage) : traceCount;
    const auto envelopes = m_envelopes[isPaged ? first : -1].get(tasks, {displayedTraces}, [=](const Job& job) {
        constexpr Index kSamplesPerBatch = 1 << 27;
        const std::span sourceTraces = std::span(*displayedTraces).subspan(std::min(first, traceCount), count);
        Envelopes pageEnvelopes(count);
        parallelForInBatches(
            count, [&](Index index) { return sourceTraces[index].length() + 1024; }, kSamplesPerBatch,
            [&](Index index) { pageEnvelopes[index] = std::make_shared<const widgets::Envelope>(sourceTraces[index]); },
            job.checkpoint);
        return pageEnvelopes;
    });
    const Traces& traces = *m_context.result.traces;
    const bool isValid = envelopes && trace - first < std::ssize(*envelopes) && trace < std::ssize(traces) &&
                         (*envelopes)[trace - first]->trace().name == traces[trace].name;
    return isValid ? (*envelopes)[trace - first] : nullptr;
}

std::optional<widgets::Extent> TraceEnvelopes::getTimeRangeToLoad(double samplesPerSecond) const {
    constexpr double kMaxLoadedSamples = 1 << 25;
    constexpr double kMinLoadedSamples = 1 << 14;
    const widgets::Extent view = m_timeline.zoom()->visibleRange();
    const double granularity =
        std::exp2(std::ceil(std::log2(std::max(view.span(), kMinLoadedSamples / samplesPerSecond) / 4)));
    if (8 * granularity * samplesPerSecond > kMaxLoadedSamples) return {};
    const double first = (std::floor(view.centre() / granularity / 2) * 2 - 3) * granularity;
    return widgets::Extent{first, first + 8 * granularity};
}

std::shared_ptr<const widgets::Envelope> TraceEnvelopes::getVisibleMinMaxEnvelope(Index trace,
                                                                                  widgets::RenderTasks& tasks) {
    const Range lanes = m_timeline.getVisibleLanes();
    const auto times =
        m_isLazy ? getTimeRangeToLoad(lanes.size() * m_timeline.currentTrace()->rate.value_or(1)) : std::nullopt;
    if (!times) return getMinMaxEnvelope(trace, tasks);
    const Shared<Traces> traces = m_context.result.traces;
    std::vector<Index> traceIndices;
    std::vector<Range> positions;
    for (Index lane = lanes.begin; lane < lanes.end; ++lane) {
        traceIndices.push_back(m_timeline.getLaneTrace(lane));
        positions.push_back(m_timeline.mapTimesToPositions((*traces)[traceIndices.back()], *times));
    }
    const auto loadedWindow = m_loadedWindow.get(tasks, {traces, *times, traceIndices}, [=](const Job& job) {
        LoadedWindow window{*times};
        for (Index laneOffset = 0; laneOffset < lanes.size(); ++laneOffset) {
            job.checkpoint(1.0 * laneOffset / lanes.size());
            window.envelopesByTrace[traceIndices[laneOffset]] = std::make_shared<const widgets::Envelope>(
                loadSamples((*traces)[traceIndices[laneOffset]], {&positions[laneOffset], 1}));
        }
        return window;
    });
    const bool coversView = loadedWindow && loadedWindow->envelopesByTrace.contains(trace) &&
                            loadedWindow->times.contains(m_timeline.zoom()->visibleRange().centre());
    return coversView ? loadedWindow->envelopesByTrace.at(trace) : getMinMaxEnvelope(trace, tasks);
}

widgets::WaveformLayer TraceEnvelopes::makeWaveformLayer(const std::shared_ptr<const widgets::Envelope>& envelope,
                                                         widgets::DenseCurveLayer::Style style) const {
    const widgets::UniformCells cells = m_timeline.getSampleCells(envelope->trace());
    return {envelope, cells.centre(0), cells.step, std::move(style)};
}

}  // namespace laglens::figures
