#include <QDataStream>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/seismic/sac_writer.h"
#include "app/project/examples/synthesis.h"
#include "compute/core/utc.h"

namespace laglens::project::synthesis {
namespace {

/// A P wave 0.4 s in, and the S wave `delay` seconds after it.
Waveform makeEventWaveform(Synthesiser& synthesiser, double seconds, double delay, int family) {
    Waveform waveform = synthesiser.makeArrival(seconds, 0.4, 1.2, {5, 16.0 + family});
    for (double& value : waveform) value *= 0.45;
    addWaveform(waveform, synthesiser.makeArrival(seconds, 0.4 + delay, 2.0, {2.5, 9.0 + family}), 0, 1);
    return waveform;
}

}  // namespace

QByteArray encodeMiniSeed(const QByteArray& station, const Waveform& counts) {
    constexpr Index kSamplesPerRecord = 1000;
    QByteArray bytes;
    for (Index first = 0; first < std::ssize(counts); first += kSamplesPerRecord) {
        const Index second = first / 100;
        QByteArray record = QByteArray::number(1 + first / kSamplesPerRecord).rightJustified(6, '0') + "D " +
                            station.leftJustified(7) + "HHZXX";
        QDataStream out(&record, QIODevice::Append);
        out << quint16{2024} << quint16{69} << quint8{2} << static_cast<quint8>(second / 60)
            << static_cast<quint8>(second % 60) << quint8{0} << quint16{0};
        out << quint16{kSamplesPerRecord} << qint16{100} << qint16{1} << quint32{1} << qint32{0} << quint16{96}
            << quint16{48};

        // Blockette 1000: big-endian 32-bit integers, in 2^12 bytes.
        out << quint16{1000} << quint16{0} << quint8{3} << quint8{1} << quint8{12} << quint8{0};
        out.writeRawData(QByteArray(40, 0), 40);
        for (Index i = first; i < first + kSamplesPerRecord; ++i) out << static_cast<qint32>(std::lround(counts[i]));
        bytes += record;
    }
    return bytes;
}

Waveform makeGroundNoise(Synthesiser& synthesiser, double seconds, double rate) {
    Waveform counts(seconds * rate, 2140);
    addWaveform(counts, synthesiser.makeNoise(seconds, {0.14, 0.3}, 2), 0, 130);
    addWaveform(counts, synthesiser.makeNoise(seconds, {0.8, 30}, 1), 0, 22);
    return counts;
}

/// Half an hour at a local station: ocean microseism and site noise, and a swarm from six fault patches whose rate
/// decays after a main shock. Most events are small, and the smallest cannot be seen in the raw trace.
std::vector<SyntheticEvent> writeSwarmExample(const QDir& directory, Document& document) {
    constexpr double kRate = 100;
    constexpr double kSeconds = 1800;
    constexpr double kEventSeconds = 14;
    constexpr int kFamilyCount = 6;
    Synthesiser synthesiser(kRate, 7);
    Waveform counts = makeGroundNoise(synthesiser, kSeconds, kRate);
    const auto makeFamilyWaveform = [&](int family) {
        return makeEventWaveform(synthesiser, kEventSeconds, 1.3 + 0.22 * family, family);
    };
    std::vector<Waveform> families(kFamilyCount);
    for (int family = 0; family < kFamilyCount; ++family) families[family] = makeFamilyWaveform(family);

    Trace trace{.name = "XX.SWRM..HHZ", .rate = kRate, .start = parseUtc("2024-03-09T02:00:00Z")};
    std::vector<SyntheticEvent> syntheticEvents;
    constexpr double kMainShock = 420;
    for (double time = 45; time < kSeconds - kEventSeconds;) {
        const int eventCount = std::ssize(syntheticEvents);
        const bool isTemplate = time >= kMainShock && std::ssize(document.kernels.windows) < kFamilyCount &&
                                (eventCount % 3 == 0 || document.kernels.windows.empty());
        const int family = isTemplate ? std::ssize(document.kernels.windows)
                                      : static_cast<int>(synthesiser.drawUniform(0, kFamilyCount));
        const double amplitude = isTemplate ? (family == 0 ? 2600 : synthesiser.drawUniform(900, 1700))
                                            : std::min(95 / std::pow(synthesiser.drawUniform(0, 1), 0.9), 1200.0);
        syntheticEvents.push_back(
            {std::string("family ") + static_cast<char>('A' + family), static_cast<Index>(time * kRate), amplitude});
        addWaveform(counts, families[family], syntheticEvents.back().sample, amplitude);
        addWaveform(counts, makeFamilyWaveform(family), syntheticEvents.back().sample,
                    amplitude * synthesiser.drawUniform(0.1, 0.35));
        if (isTemplate)
            document.kernels.windows.push_back(
                {syntheticEvents.back().kernel, trace.name, makeTimeSpecAt(trace, syntheticEvents.back().sample), 6});
        const double meanInterval = time < kMainShock ? 60 : 3 + (time - kMainShock) / 30;
        time += 12 - meanInterval * std::log(synthesiser.drawUniform(0.05, 1));
    }
    for (double& value : counts) value = std::round(value);
    trace.segments.push_back({.samples = toFloatSamples(counts)});

    document.inputs = {directory.filePath("swarm.sac")};
    formats::OutputFile file(document.inputs.front());
    formats::writeSac(file, trace);
    file.commit();
    document.parameters.setText("band", "2 20");
    document.parameters.setText("threshold", "0.6");
    document.parameters.setText("polarity", "positive");
    return syntheticEvents;
}

/// A quarter of an hour at five stations around three fault patches, with a catalogue: origin times, locations, and P
/// picks with errors of up to 0.05 s. The first event of each patch is large, and is its template.
std::vector<SyntheticEvent> writeNetworkExample(const QDir& directory, Document& document) {
    constexpr double kRate = 100;
    constexpr double kSeconds = 900;
    constexpr double kSpeed = 5.5;  // km/s
    constexpr int kStationCount = 5;
    constexpr double kPatches[][3] = {{0, 0, 6}, {3, -2, 8}, {-2.5, 2, 5}};  // km east, north and down
    Synthesiser synthesiser(kRate, 3);
    const UtcTime start = *parseUtc("2024-03-09T02:00:00Z");
    const auto formatTime = [&](double seconds) { return formatUtc(*addSeconds(start, seconds)); };

    std::vector<Waveform> counts(kStationCount);
    std::vector<std::vector<Waveform>> waveforms(std::size(kPatches));
    std::vector<std::vector<Index>> travelSamples(std::size(kPatches));
    for (int station = 0; station < kStationCount; ++station) {
        counts[station] = makeGroundNoise(synthesiser, kSeconds, kRate);
        const double distanceKm = 3 + 2.5 * station;
        for (int patch = 0; const auto& [east, north, down] : kPatches) {
            const double seconds = std::hypot(distanceKm * std::cos(2.4 * station) - east,
                                              distanceKm * std::sin(2.4 * station) - north, down) /
                                   kSpeed;
            waveforms[patch].push_back(makeEventWaveform(synthesiser, 12, 0.73 * seconds, patch));
            travelSamples[patch++].push_back(std::llround(seconds * kRate));
        }
    }
    std::vector<SyntheticEvent> syntheticEvents;
    std::string events = "event,origin_time,latitude,longitude,depth_km\n";
    std::string picks = "event,channel,phase,time\n";
    std::string templates = picks;
    const Index end = (kSeconds - 20) * kRate;
    const auto drawInterval = [&] { return static_cast<Index>(synthesiser.drawUniform(16, 40) * kRate); };
    for (Index origin = 3000; origin < end; origin += drawInterval()) {
        const int event = std::ssize(syntheticEvents) + 1;
        const bool isTemplate = event <= std::ssize(kPatches);
        const int patch = isTemplate ? event - 1 : static_cast<int>(synthesiser.drawUniform(0, std::size(kPatches)));
        const double amplitude = isTemplate ? 1500 : std::min(320 / synthesiser.drawUniform(0, 1), 1200.0);
        const auto [east, north, down] = kPatches[patch];
        events += concatText(event, ",", formatTime(origin / kRate), ",",
                             46 + north / 111.2 + synthesiser.drawUniform(-0.002, 0.002), ",", 8 + east / 77.2, ",",
                             down, "\n");
        for (int station = 0; station < kStationCount; ++station) {
            const Index arrival = origin + travelSamples[patch][station];
            addWaveform(counts[station], waveforms[patch][station], arrival - 40,
                        amplitude * 150 / travelSamples[patch][station]);
            const std::string pick =
                concatText(event, ",XX.ST", station + 1, "..HHZ,P,",
                           formatTime(arrival / kRate + (isTemplate ? 0 : synthesiser.drawUniform(-0.05, 0.05))), "\n");
            picks += pick;
            if (isTemplate) templates += pick;
        }
        syntheticEvents.push_back(
            {std::to_string(patch + 1), origin + std::ranges::min(travelSamples[patch]) - 50, amplitude});
    }

    for (int station = 0; station < kStationCount; ++station) {
        const QByteArray name = "ST" + QByteArray::number(station + 1);
        document.inputs << directory.filePath("XX." + name + "..HHZ.mseed");
        formats::writeFile(document.inputs.back(), encodeMiniSeed(name, counts[station]).toStdString());
    }
    document.kernels.pickFiles = {directory.filePath("network-templates.csv")};
    formats::writeFile(document.kernels.pickFiles.front(), templates);
    formats::writeFile(directory.filePath("network-picks.csv"), picks);
    formats::writeFile(directory.filePath("network-events.csv"), events);
    document.parameters.setText("band", "2 20");
    document.parameters.setText("length", "4");
    document.parameters.setText("threshold", "12mad");
    document.parameters.setText("best-per-event", "8");
    return syntheticEvents;
}

}  // namespace laglens::project::synthesis
