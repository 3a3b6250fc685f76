#include "app/project/document/dictionary_file.h"

#include <QJsonDocument>

#include <cmath>

#include "app/project/document/json.h"
#include "app/project/export/exports.h"
#include "compute/core/error.h"
#include "compute/core/utc.h"

namespace laglens::project {
namespace {

constexpr const char* kDictionaryFormat = "laglens dictionary";

QJsonArray samplesToJson(const Samples& samples) {
    QJsonArray array;
    for (const double value : samples.toDoubles())
        array.append(std::isfinite(value) ? QJsonValue(value) : QJsonValue());
    return array;
}

QJsonObject templateEventToJson(const Event& event) {
    QJsonObject object{{"id", toQString(event.id)}};
    if (event.origin) object["origin_time"] = toQString(formatUtc(*event.origin));
    if (const auto& hypocenter = event.hypocenter) {
        object["latitude"] = hypocenter->latitude;
        object["longitude"] = hypocenter->longitude;
        if (hypocenter->depthKm) object["depth_km"] = *hypocenter->depthKm;
    }
    if (const auto& position = event.localPosition)
        object["position_km"] = QJsonArray{(*position)[0], (*position)[1], (*position)[2]};
    if (event.magnitude) object["magnitude"] = *event.magnitude;
    if (!event.magnitudeType.empty()) object["magnitude_type"] = toQString(event.magnitudeType);
    return object;
}

std::optional<UtcTime> optionalUtcFromJson(const JsonField& field) {
    if (!field.exists()) return {};
    if (const auto time = parseUtc(field.text())) return time;
    throw Error("The time \"" + field.text() + "\" must be UTC, like 2024-02-01T12:30:05.25Z.");
}

Event templateEventFromJson(const JsonField& object) {
    const auto getNumber = [&](const char* key) {
        return object[key].exists() ? std::optional(object[key].number()) : std::nullopt;
    };
    Event event{.id = object["id"].text(),
                .origin = optionalUtcFromJson(object["origin_time"]),
                .magnitude = getNumber("magnitude"),
                .magnitudeType = object["magnitude_type"].text("")};
    if (const auto latitude = getNumber("latitude"))
        event.hypocenter = {*latitude, object["longitude"].number(), getNumber("depth_km")};
    if (const auto position = object["position_km"].numbers(); position.size() == 3)
        event.localPosition = {position[0], position[1], position[2]};
    return event;
}

QJsonObject channelPickToJson(const ChannelPick& pick) {
    QJsonObject object{{"phase", toQString(pick.phase)}, {"offset_s", pick.offsetSeconds}};
    if (pick.time) object["time"] = toQString(formatUtc(*pick.time));
    return object;
}

QJsonObject kernelToJson(const KernelEntry& entry) {
    QJsonArray channels;
    for (std::size_t index = 0; index < entry.kernel.channels.size(); ++index) {
        const KernelChannel& channel = entry.kernel.channels[index];
        const RawWaveform& raw = entry.raw[index];
        QJsonObject object{{"trace", toQString(channel.trace)},
                           {"offset_s", channel.offset},
                           {"weight", channel.weight},
                           {"samples", samplesToJson(channel.waveform)}};
        const Samples rawSamples = loadSamples(raw.samples);
        if (rawSamples.data() == channel.waveform.data() && rawSamples.size() == channel.waveform.size()) {
            object["is_raw"] = true;
        } else if (!rawSamples.empty()) {
            object["raw"] = samplesToJson(rawSamples);
            object["raw_lead"] = static_cast<qint64>(raw.leadingSampleCount);
        }
        if (const auto pick = entry.picks.empty() ? std::nullopt : entry.picks[index])
            object["pick"] = channelPickToJson(*pick);
        channels.append(object);
    }
    QJsonObject object{{"name", toQString(entry.kernel.name)}, {"channels", channels}};
    if (!entry.className.empty() && entry.className != entry.kernel.name) object["class"] = toQString(entry.className);
    if (entry.event) object["event"] = templateEventToJson(*entry.event);
    if (entry.kernel.rate) object["rate_hz"] = *entry.kernel.rate;
    if (const auto& band = entry.kernel.band) object["band_hz"] = QJsonArray{band->first, band->second};
    if (entry.threshold != Threshold{}) object["threshold"] = toQString(toText(entry.threshold));
    return object;
}

KernelEntry kernelFromJson(const JsonField& object) {
    KernelEntry entry;
    Kernel& kernel = entry.kernel;
    kernel.name = object["name"].text();
    entry.className = object["class"].text("");
    const auto expect = [&](bool condition, const char* requirement) {
        if (!condition) throw Error("The kernel " + kernel.name + " needs " + requirement + '.');
    };
    if (object["rate_hz"].exists()) kernel.rate = object["rate_hz"].number();
    if (const auto band = object["band_hz"].band()) kernel.band = {band->low, band->high};
    expect(kernel.rate.value_or(1) > 0, "a rate above 0");
    entry.threshold = std::get<Threshold>(getParameter("threshold").parse(object["threshold"].toParameterText()));
    for (const JsonField& channel : object["channels"].items()) {
        const Samples waveform = Samples::copyLossless(channel["samples"].numbers());
        const Samples raw = channel["is_raw"].flag() ? waveform : Samples::copyLossless(channel["raw"].numbers());
        const double leadingSampleCount = channel["raw_lead"].number(0);
        expect(!waveform.empty(), "samples");
        expect(channel["weight"].number(1) > 0 && std::abs(channel["offset_s"].number(0)) < 1e7,
               "weights above 0 and offsets under 1e7 s");
        expect(raw.empty() || (leadingSampleCount >= 0 && leadingSampleCount == std::trunc(leadingSampleCount) &&
                               leadingSampleCount + waveform.size() <= raw.size()),
               "raw samples that cover it from raw_lead on");
        kernel.channels.push_back(
            {channel["trace"].text(""), waveform, channel["offset_s"].number(0), channel["weight"].number(1)});
        entry.raw.push_back({raw, raw.empty() ? 0 : static_cast<Index>(leadingSampleCount)});
        if (const JsonField pick = channel["pick"]; pick.exists()) {
            entry.picks.resize(kernel.channels.size());
            entry.picks.back() = {pick["phase"].text(""), optionalUtcFromJson(pick["time"]), pick["offset_s"].number()};
        }
    }
    if (!entry.picks.empty()) entry.picks.resize(kernel.channels.size());
    if (object["event"].exists()) entry.event = makeShared(templateEventFromJson(object["event"]));
    expect(!kernel.channels.empty(), "a channel");
    return entry;
}

}  // namespace

bool isDictionaryFile(const QString& path) {
    return path.endsWith(QString(".") + kDictionarySuffix, Qt::CaseInsensitive);
}

SavedDictionary readDictionary(const QString& path) {
    SavedDictionary saved;
    readJsonFile(path, kDictionaryFormat, [&](const JsonField& root) {
        saved.conditioning = PreprocessingOptions::fromParameters(parametersFromJson(root["conditioning"]));
        for (const JsonField& kernel : root["kernels"].items()) saved.entries.push_back(kernelFromJson(kernel));
    });
    return saved;
}

std::string serializeDictionary(const KernelSet& kernels, const Parameters& parameters) {
    QJsonObject root = makeJsonRoot(kDictionaryFormat);
    root["conditioning"] = parametersToJson(parameters, Stage::Preprocess, Stage::Preprocess);
    QJsonArray list;
    for (const Index entry : kernels.entryIndices) list.append(kernelToJson(kernels.entries[entry]));
    root["kernels"] = list;
    return QJsonDocument(root).toJson(QJsonDocument::Compact).toStdString() + '\n';
}

}  // namespace laglens::project
