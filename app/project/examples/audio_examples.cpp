#include "app/formats/audio/wav_writer.h"
#include "app/project/examples/synthesis.h"
#include "compute/dsp/resample.h"

namespace laglens::project::synthesis {

QString writeAudioFile(const QString& path, const std::vector<Waveform>& channels, double rate) {
    std::vector<Samples> samples;
    std::ranges::transform(channels, std::back_inserter(samples), toFloatSamples);
    formats::OutputFile file(path);
    formats::writeWav(file, samples, rate);
    file.commit();
    return path;
}

namespace {

/// Writes recordings for the other analyses: 20 s of `audio` from 12.5 s on, at 22050 Hz with a clock that is 150 ppm
/// slow; one call at four microphones, delayed by 0, 2.5, 6 and -3 ms, over a common hum; and a sweep with its room
/// response, the direct sound after 5 ms and echoes after 20 and 45 ms.
void writeAuxiliaryRecordings(const QDir& directory, Synthesiser& synthesiser, const Waveform& audio, double rate) {
    const Samples excerpt = Samples(audio).slice({static_cast<Index>(12.5 * rate), static_cast<Index>(32.5 * rate)});
    writeAudioFile(directory.filePath("phone.wav"), {resample(excerpt, rate, 22050 / (1 + 150e-6)).toDoubles()}, 22050);

    const Waveform hum = synthesiser.makeNoise(1, {90, 400}, 2);
    const Waveform burst = synthesiser.makeArrival(0.3, 0, 0.2, {2000, 6000});
    std::vector<Waveform> microphones;
    for (const double delay : {0.0, 2.5, 6.0, -3.0}) {
        Waveform& waveform = microphones.emplace_back(hum.size());
        addWaveform(waveform, hum, 0, 0.1);
        addWaveform(waveform, synthesiser.makeNoise(1, {100, 7000}, 1), 0, 0.003);
        addWaveform(waveform, burst, std::llround((0.4 + delay / 1000) * rate), 0.08);
    }
    writeAudioFile(directory.filePath("microphones.wav"), microphones, rate);

    Waveform sweep(2 * rate);
    for (Index i = 0; i < std::ssize(sweep); ++i) sweep[i] = 0.5 * std::sin(kTwoPi / 4 * i * i / std::ssize(sweep));
    Waveform reverberantSweep(2.2 * rate);
    for (const auto& [delay, gain] : {std::pair(5, 0.8), {20, -0.4}, {45, 0.2}})
        addWaveform(reverberantSweep, sweep, delay * rate / 1000, gain);
    writeAudioFile(directory.filePath("sweep.wav"), {sweep}, rate);
    writeAudioFile(directory.filePath("room.wav"), {reverberantSweep}, rate);
}

}  // namespace

/// Synthesises 60 s of wind, water and insect noise, with five call types at random amplitudes, each with echoes.
std::vector<SyntheticEvent> writeCallsExample(const QDir& directory, Document& document) {
    constexpr double kRate = 16000;
    constexpr double kSeconds = 60;
    Synthesiser synthesiser(kRate, 11);
    Waveform audio = synthesiser.makeNoise(kSeconds, {40, 350}, 1);
    const Waveform insect = synthesiser.makeNoise(kSeconds, {5600, 6000}, 2);
    for (Index i = 0; i < std::ssize(audio); ++i) {
        const double time = i / kRate;
        audio[i] *= 0.016 * (1.3 + std::sin(0.7 * time) * std::sin(0.23 * time + 1));
        if (std::fmod(time, 11) < 4 && std::fmod(time, 0.08) < 0.04) audio[i] += 0.008 * insect[i];
    }
    addWaveform(audio, synthesiser.makeNoise(kSeconds, {300, 5000}, 1), 0, 0.012);

    const std::vector<std::pair<std::string, Waveform>> calls{
        {"upsweep", synthesiser.makeWhistle(
                        0.22, [](double x) { return 1500 + 1900 * x * x; }, 1)},
        {"downsweep", synthesiser.makeWhistle(
                          0.3, [](double x) { return 1700 + 1900 * std::exp(-3 * x); }, 1)},
        {"trill", synthesiser.makeWhistle(
                      0.42, [](double x) { return 3300 - 900 * std::fmod(7 * x, 1) - 300 * x; }, 7)},
        {"two-note", synthesiser.makeWhistle(
                         0.4, [](double x) { return x < 0.5 ? 2700 - 500 * x : 2250 - 500 * x; }, 2)},
        {"warble",
         synthesiser.makeWhistle(0.35, [](double x) { return 1300 + 500 * x + 220 * std::sin(kTwoPi * 5.3 * x); }, 1)}};
    std::vector<SyntheticEvent> syntheticEvents;
    for (double time = 0.8; time < kSeconds - 1;) {
        const auto& [name, call] = calls[static_cast<std::size_t>(synthesiser.drawUniform(0, std::ssize(calls)))];
        syntheticEvents.push_back(
            {name, static_cast<Index>(time * kRate), 0.03 * std::pow(14, std::pow(synthesiser.drawUniform(0, 1), 2))});
        addWaveform(audio, call, syntheticEvents.back().sample, syntheticEvents.back().amplitude);
        for (int echo = 1; echo <= 6; ++echo) {
            addWaveform(audio, call, syntheticEvents.back().sample + synthesiser.drawUniform(0.02, 0.05) * echo * kRate,
                        syntheticEvents.back().amplitude * 0.22 / echo);
        }
        time += synthesiser.drawUniform(0.6, 2);
    }

    const auto write = [&](const QString& name, const Waveform& waveform) {
        return writeAudioFile(directory.filePath(name), {waveform}, kRate);
    };
    writeAuxiliaryRecordings(directory, synthesiser, audio, kRate);
    document.inputs = {write("calls.wav", audio)};
    for (auto [name, call] : calls) {
        for (double& value : call) value *= 0.5;
        document.kernels.files << write(QString::fromStdString(name) + ".wav", call);
    }
    document.parameters.setText("band", "800 5000");
    document.parameters.setText("threshold", "0.45");
    return syntheticEvents;
}

}  // namespace laglens::project::synthesis
