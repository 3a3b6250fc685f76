// A fibre-optic array: three consecutive TDMS files with the repeats of one small earthquake.
#include "app/formats/common/binary.h"
#include "app/formats/common/output_file.h"
#include "app/project/examples/synthesis.h"

namespace laglens::project::synthesis {
namespace {

constexpr double kFibreRate = 200;
constexpr double kFibreSpacing = 4;
constexpr Index kFibreChannelCount = 300;
constexpr Index kFibreFileCount = 3;
constexpr Index kFibreFileSeconds = 10;

/// Returns one segment of interleaved 16-bit channels, with the properties that Silixa writes.
std::string encodeFibreFile(const std::vector<Waveform>& channels, Index fileIndex) {
    constexpr std::uint32_t kInt16 = 2;
    constexpr std::uint32_t kFloat64 = 10;
    constexpr std::uint32_t kTimestamp = 0x44;
    constexpr Index kStartSince1904 = 3'792'794'400;  // 2024-03-09T02:00:00Z
    const auto length = static_cast<Index>(kFibreFileSeconds * kFibreRate);
    std::string bytes;
    const auto appendNumbers = [&](auto... numbers) { (formats::appendNumber(bytes, numbers), ...); };
    const auto appendText = [&](const std::string& text) {
        appendNumbers(static_cast<std::uint32_t>(text.size()));
        bytes += text;
    };
    appendNumbers(static_cast<std::uint32_t>(channels.size() + 1));
    appendText("/");
    appendNumbers(~0U, 3U);
    appendText("SamplingFrequency[Hz]");
    appendNumbers(kFloat64, kFibreRate);
    appendText("SpatialResolution[m]");
    appendNumbers(kFloat64, kFibreSpacing);
    appendText("GPSTimeStamp");
    appendNumbers(kTimestamp, Index{0}, kStartSince1904 + fileIndex * kFibreFileSeconds);
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
        appendText("/'Measurement'/'" + std::to_string(channel) + '\'');
        appendNumbers(20U, kInt16, 1U, length, 0U);
    }
    const Index metadataSize = std::ssize(bytes);
    for (Index position = fileIndex * length; position < (fileIndex + 1) * length; ++position) {
        for (const Waveform& channel : channels)
            appendNumbers(static_cast<std::int16_t>(std::lround(200 * channel[position])));
    }
    const std::string segment = std::exchange(bytes, "TDSm");
    appendNumbers(0x2eU, 4713U, Index{std::ssize(segment)}, metadataSize);
    return bytes + segment;
}

}  // namespace

std::vector<SyntheticEvent> writeFibreExample(const QDir& directory, Document& document) {
    constexpr double kSeconds = kFibreFileCount * kFibreFileSeconds;
    constexpr double kMetresPerSecond = 1500;
    std::vector<SyntheticEvent> events;
    for (Index index = 0; const double amplitude : {12.0, 1.2, 0.7, 4.0, 0.6, 1.0, 2.0, 0.8, 6.0, 0.6, 1.5, 0.9}) {
        events.push_back({"quake", 400 + 470 * index + 37 * (index % 3), amplitude});
        ++index;
    }
    Synthesiser synthesiser(kFibreRate, 23);
    const Waveform arrival = synthesiser.makeArrival(1, 0.05, 0.5, {8, 30});

    // Knocks on the interrogator appear on all channels at once.
    Waveform commonMode(static_cast<Index>(kSeconds * kFibreRate));
    for (const Index position : {2360, 3450, 4720})
        addWaveform(commonMode, synthesiser.makeArrival(0.5, 0.02, 0.2, {10, 40}), position, 10);

    std::vector<Waveform> channels;
    for (Index channel = 0; channel < kFibreChannelCount; ++channel) {
        Waveform& waveform = channels.emplace_back(synthesiser.makeNoise(kSeconds, {2, 60}, 2));
        addWaveform(waveform, commonMode, 0, 1);
        const double path = std::hypot((channel - 130) * kFibreSpacing, 250);
        for (const SyntheticEvent& event : events) {
            addWaveform(waveform, arrival, event.sample + std::lround(path / kMetresPerSecond * kFibreRate),
                        event.amplitude * std::sqrt(250 / path));
        }
    }
    for (Index index = 0; index < kFibreFileCount; ++index) {
        document.inputs << directory.filePath(QStringLiteral("fibre-%1.tdms").arg(index + 1));
        formats::OutputFile file(document.inputs.back());
        file.write(encodeFibreFile(channels, index));
        file.commit();
    }
    document.kernels.windows = {{"quake", "fibre-1:30-229", events.front().sample / kFibreRate, 1.0}};
    document.parameters.setText("band", "5 40");
    document.parameters.setText("common-mode", "median");
    return events;
}

}  // namespace laglens::project::synthesis
