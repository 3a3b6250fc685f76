#include "app/formats/catalog/catalog_writer.h"
#include "app/project/examples/synthesis.h"
#include "compute/core/utc.h"

namespace laglens::project::synthesis {
namespace {

constexpr double kFaultRate = 100;
constexpr double kFaultSeconds = 900;
constexpr int kFaultStationCount = 8;
constexpr double kMainShockMagnitude = 2;

/// Arrivals are synthesised at this rate and interpolated, so that they lie between the samples of the recording.
constexpr double kArrivalRate = 1000;

/// `position` is east, north and down from 46 N, 8 E.
GeographicPosition toFaultGeographic(const CartesianPosition& position) {
    return {46 + position[1] / 111.151, 8 + position[0] / 77.463, position[2]};
}

CartesianPosition getFaultStationPosition(int station) {
    const double distanceKm = 2 + 1.5 * station;
    return {distanceKm * std::cos(2.4 * station), distanceKm * std::sin(2.4 * station), 0};
}

struct FaultEvent {
    double originSeconds = 0;
    CartesianPosition position;
    double magnitude = 0;
};

/// The main shock at 6 km depth, then smaller events on a patch of 160 by 100 m that strikes 30 and dips 60 degrees.
std::vector<FaultEvent> drawFaultEvents(Synthesiser& synthesiser) {
    std::vector<FaultEvent> events{{30, {0, 0, 6}, kMainShockMagnitude}};
    double seconds = 50;
    while (seconds < kFaultSeconds - 20) {
        const double alongStrike = synthesiser.drawUniform(-0.08, 0.08);
        const double downDip = synthesiser.drawUniform(-0.05, 0.05);
        const double cosine = std::sqrt(3) / 2;
        events.push_back(
            {seconds,
             {0.5 * alongStrike + 0.5 * cosine * downDip, cosine * alongStrike - 0.25 * downDip, 6 + cosine * downDip},
             0.5 - std::log10(synthesiser.drawUniform(0.05, 1))});
        seconds += synthesiser.drawUniform(14, 30);
    }
    return events;
}

void addInterpolatedArrival(Waveform& counts, const Waveform& arrival, double startSeconds, double gain) {
    for (auto index = static_cast<Index>(std::ceil(startSeconds * kFaultRate)); index < std::ssize(counts); ++index) {
        const double position = std::max((index / kFaultRate - startSeconds) * kArrivalRate, 0.0);
        const auto before = static_cast<Index>(position);
        if (before + 1 >= std::ssize(arrival)) return;
        counts[index] += gain * std::lerp(arrival[before], arrival[before + 1], position - before);
    }
}

void writeFaultCatalog(const QString& path, const Catalog& catalog) {
    formats::OutputFile file(path);
    formats::writeCatalog(file, catalog, formats::getCatalogFormat(path));
    file.commit();
}

}  // namespace

/// A quarter of an hour at eight stations in a half-space with speeds of 5.5 km/s and that over 1.73. The catalogue has
/// only the main shock, whose picks have errors of up to 0.03 s.
std::vector<SyntheticEvent> writeFaultExample(const QDir& directory, Document& document) {
    struct Wave {
        const char* phase;
        double speed;
        double amplitude;
        Interval band;
    };
    constexpr Wave kWaves[] = {{"P", 5.5, 100000, {4, 12}}, {"S", 5.5 / 1.73, 180000, {2.5, 8}}};
    Synthesiser synthesiser(kFaultRate, 5);
    Synthesiser arrivalSynthesiser(kArrivalRate, 6);
    const auto toUtc = [start = *parseUtc("2024-03-09T02:00:00Z")](double seconds) {
        return *addSeconds(start, seconds);
    };
    const std::vector<FaultEvent> events = drawFaultEvents(synthesiser);
    Catalog planted;
    for (const FaultEvent& event : events) {
        planted.events.push_back({std::to_string(planted.events.size() + 1),
                                  toUtc(event.originSeconds),
                                  toFaultGeographic(event.position),
                                  {},
                                  event.magnitude,
                                  "ML"});
    }
    Catalog templates{{planted.events.front()}};
    templates.events.front().id = "main";

    document.inputs = {directory.filePath("fault-waveforms")};
    directory.mkpath(document.inputs.front());
    std::vector<SyntheticEvent> syntheticEvents(events.size());
    std::string stations = "network,station,latitude,longitude,elevation_m\n";
    for (int station = 0; station < kFaultStationCount; ++station) {
        const std::string code = concatText("FL", station + 1);
        const CartesianPosition position = getFaultStationPosition(station);
        Waveform counts = makeGroundNoise(synthesiser, kFaultSeconds, kFaultRate);
        for (const Wave& wave : kWaves) {
            const Waveform arrival = arrivalSynthesiser.makeArrival(8, 0, 1.2, wave.band);
            const double pickError = synthesiser.drawUniform(-0.03, 0.03);
            for (std::size_t index = 0; const FaultEvent& event : events) {
                const double distanceKm =
                    std::hypot(event.position[0] - position[0], event.position[1] - position[1], event.position[2]);
                const double seconds = event.originSeconds + distanceKm / wave.speed;
                const double ratio = std::pow(10, event.magnitude - kMainShockMagnitude);
                addInterpolatedArrival(counts, arrival, seconds, ratio * wave.amplitude / distanceKm);
                if (index == 0)
                    templates.picks.emplace_back("main", "XX." + code + "..HHZ", wave.phase,
                                                 toUtc(seconds + pickError));
                if (station == 0 && &wave == kWaves)
                    syntheticEvents[index] = {"main", std::llround((seconds + pickError - 0.125) * kFaultRate), ratio};
                ++index;
            }
        }
        formats::writeFile(document.inputs.front() + QString::fromStdString("/XX." + code + "..HHZ.mseed"),
                           encodeMiniSeed(code.c_str(), counts).toStdString());
        const GeographicPosition geographic = toFaultGeographic(position);
        stations += concatText("XX,", code, ",", formatRounded(geographic.latitude, 9), ",",
                               formatRounded(geographic.longitude, 9), ",0\n");
    }
    document.kernels.pickFiles = {directory.filePath("fault-templates.xml")};
    document.stationFiles = {directory.filePath("fault-stations.csv")};
    writeFaultCatalog(document.kernels.pickFiles.front(), templates);
    writeFaultCatalog(directory.filePath("fault-hypocenters.csv"), planted);
    formats::writeFile(document.stationFiles.front(), stations);
    document.parameters.setText("band", "2 12");
    document.parameters.setText("length", "1");
    document.parameters.setText("threshold", "0.4");
    return syntheticEvents;
}

}  // namespace laglens::project::synthesis
