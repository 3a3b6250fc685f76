#include "app/formats/readers.h"

#include <array>
#include <set>

#include "app/formats/common/text_sanitize.h"
#include "compute/core/memory.h"

namespace laglens::formats {

void requireTraceCount(Index count) {
    if (count > kMaxTraceCount)
        throw Error(concatText("holds more than ", kMaxTraceCount, " traces, which is the limit"));
}

std::optional<double> validateRate(double rate) {
    if (rate >= 1e-12 && rate <= 1e18) return rate;
    return std::nullopt;
}

std::string makeSeismicId(std::string_view network, std::string_view station, std::string_view location,
                          std::string_view channel) {
    const auto trimCode = [](std::string_view field) { return toPrintable(field.substr(0, field.find('\0'))); };
    const std::string id =
        concatText(trimCode(network), ".", trimCode(station), ".", trimCode(location), ".", trimCode(channel));
    return id == "..." ? "" : id;
}

void reserveTraces(Recording& recording, Index count) {
    requireTraceCount(count);
    recording.traces.reserve(count);
    preferHugePages(recording.traces.data(), count * sizeof(Trace));
}

void addTrace(Recording& recording, std::string name, LazySamples samples, std::optional<double> rate,
              std::optional<UtcTime> start) {
    requireTraceCount(std::ssize(recording.traces) + 1);
    recording.traces.push_back(Trace::of(std::move(name), std::move(samples), rate));
    recording.traces.back().start = start;
}

LazySamples addLocation(Recording& recording, SampleLocation location, Index size) {
    recording.locations.push_back(std::move(location));
    return makeLazyMissingSamples(size);
}

LazySamples readOrIndexPacked(Recording& recording, ByteSource& source, NumberType type, Range bytes, bool forIndex) {
    const Index count = bytes.size() / type.size;
    if (count == 0) return {};
    if (forIndex) return addLocation(recording, {SampleLocation::Kind::Packed, bytes.begin, type}, count);
    const std::string_view data = source.readAll().substr(bytes.begin, bytes.size());
    return decodeSamples(type, data, source.owner());
}

void adoptChannelIds(Recording& recording, const ByteSource& source) {
    std::set<std::string> ids;
    for (Trace& trace : recording.traces) {
        if (trace.name.empty()) {
            trace.name = source.stem();
        } else {
            ids.insert(trace.name);
        }
    }
    recording.channelIds.assign(ids.begin(), ids.end());
}

void runWithPathInErrors(const QString& path, const std::function<void()>& read) {
    const auto prependPath = [&](const Message& cause) {
        return path.toStdString() + (cause.text().starts_with("line ") ? ", " : ": ") + cause;
    };
    try {
        read();
    } catch (const AmbiguousLayout& error) {
        throw AmbiguousLayout(prependPath(error.message()));
    } catch (const UnknownFormat& error) {
        throw UnknownFormat(prependPath(error.message()));
    } catch (const Error& error) {
        throw Error(prependPath(error.message()));
    } catch (const std::bad_alloc&) {
        throw Error(prependPath("there is not enough free memory to read it"));
    }
}

void throwFileChanged(const QString& path) { throw Error(path.toStdString() + ": has changed since it was opened"); }

void rejectContainerFormats(std::string_view head) {
    static constexpr std::array<std::pair<std::string_view, const char*>, 6> kContainers{{
        {"\x1f\x8b\x08", "is compressed with gzip; unpack it first"},
        {"BZh91AY", "is compressed with bzip2; unpack it first"},
        {"\xfd\x37zXZ", "is compressed with xz; unpack it first"},
        {"PK\x03\x04", "is a ZIP archive (such as .npz or .xlsx); unpack it, or save the sheet as CSV"},
        {"\xd0\xcf\x11\xe0", "is an Office document; save the sheet as CSV"},
        {"MATLAB ", "is a MATLAB file that holds no audio; save the array as CSV or NPY"},
    }};
    for (const auto& [signature, advice] : kContainers) {
        if (head.starts_with(signature)) throw UnknownFormat(advice);
    }
}

}  // namespace laglens::formats
