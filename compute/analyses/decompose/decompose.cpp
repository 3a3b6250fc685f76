#include "compute/analyses/decompose/decompose.h"

#include <chrono>

#include "compute/analyses/decompose/speculative_pursuit.h"
#include "compute/core/error.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

/// The signal's segments concatenated with a NaN after each, scaled so that float32 scores cannot overflow.
class Residual {
public:
    explicit Residual(const Trace& signal) : m_signal(signal) {
        for (const Segment& segment : signal.segments) {
            m_starts.push_back(std::ssize(values));
            loadSamples(segment.samples).visit([&](auto samples) {
                values.insert(values.end(), samples.begin(), samples.end());
            });
            values.push_back(NAN);
        }
        double maxMagnitude = 0;
        for (const double value : values)
            maxMagnitude = isFinite(value) ? std::max(maxMagnitude, std::abs(value)) : maxMagnitude;
        factor = computePowerOfTwoScale(maxMagnitude);
        for (double& value : values) value *= factor;
    }

    double computeEnergy() const {
        double sumOfSquares = 0;
        for (const double value : values) sumOfSquares += isFinite(value) ? value * value : 0;
        return sumOfSquares;
    }

    Index toSignalPosition(Index index) const {
        const auto segment = std::upper_bound(m_starts.begin(), m_starts.end(), index) - m_starts.begin() - 1;
        return m_signal.segments[segment].position + index - m_starts[segment];
    }

    /// A trace like the signal, whose samples are `combine(signal's sample, residual's)`.
    template <class Combine>
    Trace makeTrace(const std::string& suffix, Combine combine) const {
        Trace result{m_signal.name + suffix, m_signal.rate, m_signal.start, m_signal.segments, m_signal.skews};
        for (std::size_t index = 0; index < m_starts.size(); ++index) {
            std::vector<double> samples = loadSamples(result.segments[index].samples).toDoubles();
            for (Index i = 0; i < std::ssize(samples); ++i) {
                samples[i] = combine(samples[i], values[m_starts[index] + i] / factor);
            }
            result.segments[index].samples = Samples(std::move(samples));
        }
        return result;
    }

    std::vector<double> values;
    double factor = 1;

private:
    const Trace& m_signal;
    std::vector<Index> m_starts;
};

Dictionary normalizeKernels(const Dictionary& dictionary) {
    Dictionary normalizedKernels;
    for (const Kernel& kernel : dictionary) {
        std::vector<double> normalized(kernel.length());
        standardise(kernel.waveform(), Score::Dot, normalized.data());
        normalizedKernels.push_back(Kernel::of(kernel.name, Samples(std::move(normalized))));
    }
    return normalizedKernels;
}

std::vector<Atom> runMatchingPursuit(Residual& residual, const Dictionary& normalizedKernels,
                                     const DecomposeOptions& options, const Job& job) {
    using Clock = std::chrono::steady_clock;
    // The limits of float64: an atom's fraction of the residual energy, and the residual's fraction of the signal
    // energy.
    constexpr double kMinAtomEnergyFraction = 1e-15;
    constexpr double kMinResidualEnergyFraction = 1e-28;

    const double signalEnergy = residual.computeEnergy();
    double energy = signalEnergy;
    double summedEnergy = energy;
    std::vector<Atom> atoms;
    const auto isDone = [&] {
        return std::ssize(atoms) >= options.maxAtomCount || energy <= kMinResidualEnergyFraction * signalEnergy ||
               (options.targetSnr && !atoms.empty() && atoms.back().snr >= *options.targetSnr);
    };
    auto checkpointIfDue = [&, lastCheckpoint = Clock::now()]() mutable {
        if (Clock::now() - lastCheckpoint < std::chrono::milliseconds(20)) return;
        const double snrProgress = options.targetSnr && !atoms.empty() ? atoms.back().snr / *options.targetSnr : 0;
        job.checkpoint(0.1 + 0.9 * std::max(snrProgress, static_cast<double>(atoms.size()) / options.maxAtomCount));
        lastCheckpoint = Clock::now();
    };
    // Returns false if no atom has significant energy.
    const auto subtractBestAtom = [&](auto& scores) {
        checkpointIfDue();
        const auto [kernel, position, coefficient] = scores.findBestAtom();
        if (coefficient * coefficient <= kMinAtomEnergyFraction * energy) return false;
        subtractAtom(residual.values, normalizedKernels[kernel], position, coefficient);
        scores.onAtomSubtracted(kernel, position, coefficient);
        energy -= coefficient * coefficient;
        if (energy < 1e-6 * summedEnergy) energy = summedEnergy = residual.computeEnergy();
        atoms.push_back({kernel, residual.toSignalPosition(position), coefficient / residual.factor,
                         10 * std::log10(signalEnergy / energy)});
        return true;
    };
    const auto getRemainingAtomCount = [&] { return options.maxAtomCount - std::ssize(atoms); };
    for (PursuitScores scores(residual.values, normalizedKernels, options.maxCachedScores, job.makeSubJob(0, 0.1));
         !scores.wouldThrash(getRemainingAtomCount());) {
        if (isDone() || !subtractBestAtom(scores)) return atoms;
    }
    SpeculativePursuit speculativePursuit(residual.values, normalizedKernels, options.maxCachedScores,
                                          getRemainingAtomCount(), checkpointIfDue);
    while (!isDone() && subtractBestAtom(speculativePursuit)) continue;
    return atoms;
}

}  // namespace

Decomposition decompose(const Trace& signal, const Dictionary& dictionary, const DecomposeOptions& options,
                        const Job& job) {
    if (dictionary.empty()) throw Error("the dictionary is empty");
    if (signal.segments.empty()) throw Error(signal.name + " has no samples");
    checkKernels(signal, dictionary, {0, std::ssize(dictionary)}, Score::Dot);
    Residual residual(signal);
    std::vector<Atom> atoms = runMatchingPursuit(residual, normalizeKernels(dictionary), options, job);
    return {std::move(atoms), residual.makeTrace(" reconstruction", std::minus()),
            residual.makeTrace(" residual", [](double, double rest) { return rest; })};
}

}  // namespace laglens
