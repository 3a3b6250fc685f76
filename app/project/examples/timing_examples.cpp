// One sound at several recorders or microphones, for sync and for time-delay estimation.
#include "app/formats/common/output_file.h"
#include "app/project/examples/synthesis.h"
#include "compute/dsp/resample.h"

namespace laglens::project::synthesis {
namespace {

constexpr double kTimingRate = 16000;

/// Returns phrases of plucked notes with a percussive attack, separated by rests. No two notes are equal.
Waveform synthesiseMusic(Synthesiser& synthesiser, double seconds) {
    constexpr double kNoteSeconds = 0.5;
    Waveform music(seconds * kTimingRate);
    for (Index position = 0; position < std::ssize(music);) {
        const double phraseGain = synthesiser.drawUniform(0.04, 0.25);
        for (int noteCount = static_cast<int>(synthesiser.drawUniform(4, 14)); noteCount > 0; --noteCount) {
            const double hertz = 220 * std::exp2(synthesiser.drawUniform(0, 2));
            Waveform note = synthesiser.makeArrival(kNoteSeconds, 0, 0.08, {300, 5000});
            for (Index index = 0; double& value : note) {
                const double time = index++ / kTimingRate;
                value += std::exp(-10 * time) * std::sin(kTwoPi * hertz * time);
            }
            addWaveform(music, note, position, phraseGain * synthesiser.drawUniform(0.6, 1));
            position += std::llround(synthesiser.drawUniform(0.15, 0.45) * kTimingRate);
        }
        position += std::llround(synthesiser.drawUniform(0.5, 2) * kTimingRate);
    }
    return music;
}

/// Returns `sound` delayed by `delay` samples, with eight echoes within 60 ms and a microphone's own noise.
Waveform recordInRoom(Synthesiser& synthesiser, const Waveform& sound, Index delay, double gain) {
    Waveform recording(sound.size());
    for (double& value : recording) value = synthesiser.drawUniform(-0.002, 0.002);
    addWaveform(recording, sound, delay, gain);
    for (int echo = 0; echo < 8; ++echo) {
        const Index echoDelay = delay + std::llround(synthesiser.drawUniform(0.004, 0.06) * kTimingRate);
        addWaveform(recording, sound, echoDelay, gain * synthesiser.drawUniform(-0.2, 0.2));
    }
    return recording;
}

QDir makeRecordingDirectory(const QDir& parent, const QString& name) {
    parent.mkpath(name);
    return {parent.filePath(name)};
}

}  // namespace

/// Four devices record parts of a minute of music, each on its own clock. sync-clocks.csv lists each
/// one's start in the first recording, and its drift.
std::vector<SyntheticEvent> writeSyncExample(const QDir& directory, Document& document) {
    struct Device {
        const char* name;
        double startSeconds;
        double endSeconds;
        double rate;
        double driftPpm;
        double gain;
    };
    constexpr Device kDevices[] = {{"recorder", 0, 60, kTimingRate, 0, 1},
                                   {"camera", 4.25, 38, kTimingRate, 60, 0.5},
                                   {"phone", 17.5, 52, 22050, -150, 0.7},
                                   {"tablet", 33.75, 66, kTimingRate, 0, 0.3}};
    Synthesiser synthesiser(kTimingRate, 31);
    const Waveform music = synthesiseMusic(synthesiser, 66);
    const QDir recordingDirectory = makeRecordingDirectory(directory, "sync-recordings");
    std::vector<SyntheticEvent> starts;
    std::string clocks = "recording,offset_s,drift_ppm\n";
    for (const Device& device : kDevices) {
        const Range positions{std::llround(device.startSeconds * kTimingRate),
                              std::llround(device.endSeconds * kTimingRate)};
        const Waveform excerpt(music.begin() + positions.begin, music.begin() + positions.end);
        const Samples recording = resample(Samples(recordInRoom(synthesiser, excerpt, 0, device.gain)), kTimingRate,
                                           device.rate / (1 + device.driftPpm * 1e-6));
        document.inputs << writeAudioFile(recordingDirectory.filePath(device.name + QString(".wav")),
                                          {recording.toDoubles()}, device.rate);
        starts.push_back({device.name, positions.begin, device.gain});
        clocks += concatText(device.name, ',', device.startSeconds, ',', device.driftPpm, '\n');
    }
    formats::writeFile(directory.filePath("sync-clocks.csv"), clocks);
    document.analysis = Analysis::Pairs;
    document.parameters.setText("report", "sync");
    return starts;
}

/// Six microphones on a line record three claps in a room, over a hum that reaches them all at once. Returns the
/// delay of each, in samples after the nearest.
std::vector<SyntheticEvent> writeDelaysExample(const QDir& directory, Document& document) {
    constexpr double kSeconds = 2;
    constexpr std::array<Index, 6> kDelays{24, 0, 8, 40, 80, 128};
    Synthesiser synthesiser(kTimingRate, 41);
    Waveform claps(kSeconds * kTimingRate);
    for (const double seconds : {0.3, 0.85, 1.4})
        addWaveform(claps, synthesiser.makeArrival(0.4, 0, 0.1, {400, 7000}), seconds * kTimingRate, 0.2);
    const Waveform hum = synthesiser.makeNoise(kSeconds, {90, 130}, 3);
    const QDir recordingDirectory = makeRecordingDirectory(directory, "delays-recordings");
    std::vector<SyntheticEvent> delays;
    for (const Index delay : kDelays) {
        delays.push_back({concatText("mic-", delays.size() + 1), delay, 100.0 / (100 + delay)});
        Waveform recording = recordInRoom(synthesiser, claps, delay, delays.back().amplitude);
        addWaveform(recording, hum, 0, 0.02);
        document.inputs << writeAudioFile(
            recordingDirectory.filePath(QString::fromStdString(delays.back().kernel + ".wav")), {recording},
            kTimingRate);
    }
    document.analysis = Analysis::Pairs;
    document.parameters.setText("method", "phat");
    document.parameters.setText("max-lag", "0.02");
    return delays;
}

}  // namespace laglens::project::synthesis
