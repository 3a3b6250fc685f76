// Icequakes at one station, for discover.
#include "app/formats/seismic/sac_writer.h"
#include "app/project/examples/synthesis.h"
#include "compute/core/utc.h"

namespace laglens::project::synthesis {

/// Synthesises 12 minutes in which three sources repeat, each at its own rate. Every fifth event is unique, and is not
/// among the returned events.
std::vector<SyntheticEvent> writeRepeatsExample(const QDir& directory, Document& document) {
    constexpr double kRate = 100;
    constexpr double kSeconds = 720;
    constexpr double kEventSeconds = 5;
    Synthesiser synthesiser(kRate, 21);
    Waveform counts = makeGroundNoise(synthesiser, kSeconds, kRate);
    const auto makeIcequake = [&](double sDelaySeconds) {
        Waveform waveform = synthesiser.makeArrival(kEventSeconds, 0, 1, {6, 20});
        addWaveform(waveform, synthesiser.makeArrival(kEventSeconds, sDelaySeconds, 1.4, {3, 14}), 0, 1.6);
        return waveform;
    };
    const std::array families{makeIcequake(0.6), makeIcequake(1.1), makeIcequake(1.6)};

    std::vector<SyntheticEvent> syntheticEvents;
    const Index end = (kSeconds - 2 * kEventSeconds) * kRate;
    const auto drawInterval = [&] { return static_cast<Index>(synthesiser.drawUniform(10, 20) * kRate); };
    for (Index sample = 1200, eventCount = 1; sample < end; sample += drawInterval(), ++eventCount) {
        const double amplitude = synthesiser.drawUniform(70, 220);
        if (eventCount % 5 == 0) {
            addWaveform(counts, makeIcequake(synthesiser.drawUniform(0.5, 1.8)), sample, amplitude);
            continue;
        }
        const auto family = static_cast<std::size_t>(std::pow(synthesiser.drawUniform(0, 1), 1.4) * families.size());
        addWaveform(counts, families[family], sample, amplitude);
        syntheticEvents.push_back({std::string("source ") + static_cast<char>('A' + family), sample, amplitude});
    }
    for (double& value : counts) value = std::round(value);

    Trace trace = Trace::of("XX.ICE..HHZ", toFloatSamples(counts), kRate);
    trace.start = parseUtc("2024-03-09T02:00:00Z");
    document.inputs = {directory.filePath("repeats.sac")};
    formats::OutputFile file(document.inputs.front());
    formats::writeSac(file, trace);
    file.commit();
    document.analysis = Analysis::Discover;
    document.parameters.setText("band", "2 20");
    document.parameters.setText("length", "4");
    document.parameters.setText("threshold", "0.7");
    return syntheticEvents;
}

}  // namespace laglens::project::synthesis
