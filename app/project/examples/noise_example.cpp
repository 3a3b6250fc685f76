// Ambient noise at six stations, in a medium whose velocity drops and recovers.
#include <QDir>

#include <array>

#include "app/formats/seismic/sac_writer.h"
#include "app/project/examples/synthesis.h"
#include "compute/core/utc.h"

namespace laglens::project::synthesis {
namespace {

constexpr double kNoiseRate = 4;
constexpr double kNoiseSecondsPerDay = 3 * 3600;
constexpr Interval kNoiseBand{0.2, 1};

/// The wave field is sampled more finely than the recordings, so that it can be interpolated linearly.
constexpr double kFieldRate = 16;
constexpr double kFieldSeconds = 4 * 3600;
constexpr int kPlaneWaveCount = 48;

/// Each plane wave is the same noise from another time, at least a window apart.
constexpr double kSecondsBetweenWaves = 800;

/// Returns the sum of plane waves from all directions, each with three scattered arrivals, at a position in km.
std::vector<float> synthesiseWaveField(Synthesiser& synthesiser, std::span<const float> source, double east,
                                       double north) {
    constexpr double kSpeed = 2;  // km/s
    constexpr double kMaxDelaySeconds = 100;
    std::vector<float> field(static_cast<std::size_t>(kFieldSeconds * kFieldRate));
    const auto addArrival = [&](int wave, double delay, double gain) {
        const auto start =
            source.begin() + std::llround((wave * kSecondsBetweenWaves + kMaxDelaySeconds - delay) * kFieldRate);
        std::transform(field.begin(), field.end(), start, field.begin(),
                       [gain = static_cast<float>(gain)](float sum, float value) { return sum + gain * value; });
    };
    for (int wave = 0; wave < kPlaneWaveCount; ++wave) {
        const double azimuth = kTwoPi * wave / kPlaneWaveCount;
        const double delay = (east * std::sin(azimuth) + north * std::cos(azimuth)) / kSpeed;
        addArrival(wave, delay, 1);
        for (int arrival = 0; arrival < 3; ++arrival) {
            const double scatteringDelay = synthesiser.drawUniform(5, 80);
            addArrival(wave, delay + scatteringDelay,
                       synthesiser.drawUniform(-0.8, 0.8) * std::exp(-scatteringDelay / 80));
        }
    }
    return field;
}

/// A faster medium shortens every travel time, as playing the wave field faster does.
Samples recordNoiseDay(Synthesiser& synthesiser, std::span<const float> field, double startSeconds,
                       double velocityChange) {
    Waveform counts = synthesiser.makeNoise(kNoiseSecondsPerDay, kNoiseBand, 2);
    for (Index index = 0; double& value : counts) {
        const double position = (startSeconds + index++ / kNoiseRate / (1 - velocityChange)) * kFieldRate;
        const auto before = static_cast<std::size_t>(position);
        value = std::round(100 * (3 * value + std::lerp(field[before], field[before + 1], position - before)));
    }
    return toFloatSamples(counts);
}

}  // namespace

std::vector<SyntheticEvent> writeNoiseExample(const QDir& directory, Document& document) {
    constexpr std::array kVelocityChanges{0.0, 0.0, 0.0, 0.0, -0.004, -0.003, -0.0022, -0.0016, -0.0012, -0.0009};
    constexpr std::array<std::pair<double, double>, 6> kPositions{
        // km east and north
        {{-16, -4}, {-9, 8}, {-3, -2}, {2, -12}, {8, 5}, {17, -1}}};
    Synthesiser fieldSynthesiser(kFieldRate, 11);
    const Waveform noise =
        fieldSynthesiser.makeNoise(kFieldSeconds + kPlaneWaveCount * kSecondsBetweenWaves, kNoiseBand, 2);
    const std::vector<float> source(noise.begin(), noise.end());

    Synthesiser synthesiser(kNoiseRate, 12);
    const auto getDayStart = [](std::size_t day) { return *addSeconds(*parseUtc("2024-03-01"), 86'400.0 * day); };
    std::string imposed = "utc,dv_v\n";
    std::vector<double> startSeconds;
    for (const double change : kVelocityChanges) {
        imposed += formatUtc(getDayStart(startSeconds.size())) + concatText(',', change, '\n');
        startSeconds.push_back(synthesiser.drawUniform(0, 3000));
    }
    document.inputs = {directory.filePath("noise-waveforms")};
    directory.mkpath(document.inputs.front());
    std::string stations = "network,station,latitude,longitude,elevation_m\n";
    for (int number = 1; const auto& [east, north] : kPositions) {
        const std::string code = concatText('N', number++);
        stations += concatText("XX,", code, ',', formatRounded(46 + north / 111.15, 8), ',',
                               formatRounded(8 + east / 77.46, 8), ",500\n");
        const std::vector<float> field = synthesiseWaveField(synthesiser, source, east, north);
        for (std::size_t day = 0; day < kVelocityChanges.size(); ++day) {
            Trace trace =
                Trace::of("XX." + code + "..MHZ",
                          recordNoiseDay(synthesiser, field, startSeconds[day], kVelocityChanges[day]), kNoiseRate);
            trace.start = getDayStart(day);
            const std::string name = trace.name + '.' + formatUtc(*trace.start).substr(0, 10) + ".sac";
            formats::OutputFile file(QDir(document.inputs.front()).filePath(QString::fromStdString(name)));
            formats::writeSac(file, trace);
            file.commit();
        }
    }
    document.stationFiles = {directory.filePath("noise-stations.csv")};
    formats::writeFile(document.stationFiles.front(), stations);
    formats::writeFile(directory.filePath("noise-truth.csv"), imposed);
    document.analysis = Analysis::Pairs;
    for (const auto& [key, value] : {std::pair("report", "velocity-change"),
                                     {"method", "whiten"},
                                     {"band", "0.2 1"},
                                     {"length", "600"},
                                     {"max-lag", "100"},
                                     {"coda", "20 80"},
                                     {"baseline", "2024-03-01 2024-03-05"}})
        document.parameters.setText(key, value);
    return {};
}

}  // namespace laglens::project::synthesis
