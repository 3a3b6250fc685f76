#include "compute/analyses/scan/stage/network_signal.h"

#include <cmath>
#include <utility>

namespace laglens {

Index getLeadingPadding(const ScanInput& scanInput) {
    constexpr double kMaxPadding = 1 << 30;
    if (scanInput.signal.kind() != Signal::Kind::Network) return 0;
    const std::optional<double> rate = scanInput.signal.traces().front().rate;
    double moveout = 0;
    for (const Kernel& kernel : *scanInput.dictionary) {
        const auto [first, last] = std::ranges::minmax_element(kernel.channels, {}, &KernelChannel::offset);
        moveout = std::max(moveout, (last->offset - first->offset) * rate.value_or(kernel.rate.value_or(1)));
    }
    // A multiple of kShiftUpdateInterval does not move the times at which shifts change.
    const auto padding = static_cast<Index>(std::ceil(std::min(moveout, kMaxPadding)));
    return divideRoundingUp(padding, Signal::kShiftUpdateInterval) * Signal::kShiftUpdateInterval;
}

Signal makePaddedNetwork(const ScanInput& scanInput, const Traces& traces, Traces loadedTraces) {
    const Index padding = getLeadingPadding(scanInput);
    for (std::size_t index = 0; Trace& trace : loadedTraces) {
        const double initialSkew = traces[scanInput.traceIndices[index++]].skewAt(0);
        if (initialSkew != 0 && trace.start) {
            for (const Skew& skew : std::exchange(trace.skews, {}))
                trace.setSkewFrom(skew.position, skew.samples - initialSkew);
            *trace.start += std::chrono::nanoseconds(std::llround(initialSkew / trace.rate.value_or(1) * 1e9));
        }
        trace.moveBy(padding);
    }
    return Signal::fromNetwork(std::move(loadedTraces));
}

void padNetworks(std::vector<Shared<ScanInput>>& scanInputs, const Traces& traces) {
    for (Shared<ScanInput>& scanInput : scanInputs) {
        if (scanInput->signal.kind() != Signal::Kind::Network) continue;
        Traces members;
        for (const Index index : scanInput->traceIndices) members.push_back(traces[index]);
        ScanInput padded = *scanInput;
        padded.signal = makePaddedNetwork(*scanInput, traces, std::move(members));
        scanInput = makeShared(std::move(padded));
    }
}

}  // namespace laglens
