#pragma once

#include <QDir>

#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <random>

#include "app/project/document/document.h"
#include "compute/dsp/preprocessing.h"

// Signal synthesis for the examples.
namespace laglens::project::synthesis {

inline constexpr double kTwoPi = 2 * std::numbers::pi;
using Waveform = std::vector<double>;

struct SyntheticEvent {
    std::string kernel;
    Index sample = 0;
    double amplitude = 0;
};

/// Produces the same numbers with every standard library, by avoiding their distributions.
class Synthesiser {
public:
    Synthesiser(double rate, unsigned seed) : m_rate(rate), m_random(seed) {}

    double drawUniform(double low, double high) { return low + (high - low) * (m_random() + 0.5) / 4294967296.0; }

    /// Near-Gaussian noise in a band, with a standard deviation of 1.
    Waveform makeNoise(double seconds, Interval band, int order) {
        Waveform white(seconds * m_rate);
        for (double& value : white) value = drawUniform(-1, 1);
        Waveform waveform =
            preprocessWaveform(Samples(std::move(white)), m_rate, {.band = band, .order = order}).toDoubles();
        const double deviation =
            std::sqrt(std::inner_product(waveform.begin(), waveform.end(), waveform.begin(), 0.0) / waveform.size());
        for (double& value : waveform) value /= deviation;
        return waveform;
    }

    /// Returns band-limited noise that starts at `onset`, rises quickly and decays with the time constant `decay`.
    Waveform makeArrival(double seconds, double onset, double decay, Interval band) {
        Waveform waveform = makeNoise(seconds, band, 2);
        for (Index i = 0; i < std::ssize(waveform); ++i) {
            const double secondsSinceOnset = std::max(i / m_rate - onset, 0.0);
            waveform[i] *=
                -std::expm1(-secondsSinceOnset * band.high) *
                (0.7 * std::exp(-4 * secondsSinceOnset / decay) + 0.3 * std::exp(-secondsSinceOnset / decay));
        }
        return waveform;
    }

    /// Returns a tone with a weak second harmonic. `pitch` maps the elapsed fraction, from 0 to 1, to a frequency in
    /// Hz.
    Waveform makeWhistle(double seconds, const std::function<double(double)>& pitch, int syllableCount) const {
        Waveform waveform(seconds * m_rate);
        double phase = 0;
        for (Index i = 0; i < std::ssize(waveform); ++i) {
            const double fraction = 1.0 * i / std::ssize(waveform);
            phase += kTwoPi * pitch(fraction) / m_rate;
            waveform[i] = std::pow(std::abs(std::sin(kTwoPi / 2 * fraction * syllableCount)), 1.5) *
                          (std::sin(phase) + 0.2 * std::sin(2 * phase));
        }
        return waveform;
    }

private:
    double m_rate;
    std::mt19937 m_random;
};

inline void addWaveform(Waveform& destination, const Waveform& waveform, Index position, double gain) {
    for (Index i = 0; i < std::min(std::ssize(waveform), std::ssize(destination) - position); ++i)
        destination[position + i] += gain * waveform[i];
}

inline Samples toFloatSamples(const Waveform& waveform) {
    return Samples(std::vector<float>(waveform.begin(), waveform.end()));
}

/// Writes `channels` as WAV, and returns `path`.
QString writeAudioFile(const QString& path, const std::vector<Waveform>& channels, double rate);

/// Uncompressed miniSEED 2 records of 4096 bytes, for a channel HHZ of the network XX at 100 Hz, from 02:00 on
/// 9 March 2024 for under an hour.
QByteArray encodeMiniSeed(const QByteArray& station, const Waveform& counts);

/// Ocean microseism and site noise, on an offset.
Waveform makeGroundNoise(Synthesiser& synthesiser, double seconds, double rate);

// Each writes an example's files, sets up the document that analyses them, and returns the synthetic events.
std::vector<SyntheticEvent> writeSwarmExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeNetworkExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeFaultExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeFibreExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeNoiseExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeCallsExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeSurveyExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeRepeatsExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeSyncExample(const QDir& directory, Document& document);
std::vector<SyntheticEvent> writeDelaysExample(const QDir& directory, Document& document);

}  // namespace laglens::project::synthesis
