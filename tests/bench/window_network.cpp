#include "tests/bench/window_network.h"

#include "app/formats/common/buffer.h"
#include "app/formats/common/output_file.h"
#include "tests/formats/encoders/encoders.h"
#include "tests/reference/random.h"

namespace laglens::bench {
namespace {

constexpr Index kNetworkRate = 100;
constexpr Index kNetworkChannelCount = 30;
constexpr Index kEventSpacingSeconds = 80;
constexpr Index kEventLength = 400;
constexpr Index kFamilyCount = 10;

Index getEventPosition(Index event, Index channel) {
    const Index moveout = (event % kFamilyCount * 7 + channel / 3 * 13) % 50 * 10;
    return (30 + event * kEventSpacingSeconds) * kNetworkRate + moveout;
}

std::string getChannelCode(Index channel) { return "H" + std::to_string(10 + channel); }

std::vector<double> makeChannelSamples(const NetworkRecord& record, Index channel) {
    reference::Random random(channel);
    std::vector<double> values = random.makeNoise(record.seconds * kNetworkRate);
    for (double red = 0; double& value : values) {
        red = 0.98 * red + value;
        value = 20 * value + 30 * red;
    }
    const std::vector<double> waveforms = random.makeNoise(kFamilyCount * kEventLength);
    for (Index event = 0; event < record.getEventCount(); ++event) {
        for (Index index = 0; index < kEventLength; ++index) {
            values[getEventPosition(event, channel) + index] +=
                600 * waveforms[event % kFamilyCount * kEventLength + index] * std::exp(-3.0 * index / kEventLength);
        }
    }
    for (double& value : values) value = std::round(value);
    return values;
}

}  // namespace

Index NetworkRecord::getEventCount() const { return seconds / kEventSpacingSeconds; }

project::Document NetworkRecord::write(const QString& directory) const {
    formats::runInParallel(kNetworkChannelCount, [&](Index channel) {
        formats::OutputFile file(directory + '/' + QString::number(channel) + ".mseed");
        file.write(test::SeedFile{.recordSize = 4096, .channel = getChannelCode(channel)}.encode(
            makeChannelSamples(*this, channel)));
        file.commit();
    });
    project::Document document{.inputs = {directory}};
    for (Index event = 0; event < std::min<Index>(getEventCount(), 100); ++event) {
        for (Index channel = 0; channel < kNetworkChannelCount; ++channel) {
            document.kernels.windows.push_back({std::to_string(event), "XX.TEST.00." + getChannelCode(channel),
                                                1.0 * getEventPosition(event, channel) / kNetworkRate,
                                                1.0 * kEventLength / kNetworkRate});
        }
    }
    document.parameters.set("band", Interval{2, 15});
    document.parameters.set("best-per-event", 10.0);
    return document;
}

}  // namespace laglens::bench
