// National Instruments TDMS with channels of one type and length, as Silixa's interrogators write it.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "app/formats/das/das_layout.h"
#include "app/formats/readers.h"
#include "compute/core/text_format.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

constexpr Index kTdmsLeadInSize = 28;
constexpr const char* kDamagedTdmsHeader = "the TDMS metadata is cut or damaged";

/// The bits of a segment's table of contents.
enum TdmsFlag : std::uint8_t {
    HasMetadata = 2,
    HasNewObjectList = 4,
    HasRawData = 8,
    IsInterleaved = 32,
    IsBigEndian = 64
};

std::optional<NumberType> convertTdmsType(Index code, endian order) {
    if (code >= 1 && code <= 8)
        return NumberType{code <= 4 ? NumberType::Signed : NumberType::Unsigned, 1 << ((code - 1) % 4), order};
    // Floats, without and with a unit.
    if (code == 0x09 || code == 0x19) return NumberType{NumberType::Float, 4, order};
    if (code == 0x0a || code == 0x1a) return NumberType{NumberType::Float, 8, order};
    return {};
}

/// Reads the fields of a segment's metadata in order. Throws Error at its end.
class TdmsCursor {
public:
    TdmsCursor(std::string_view bytes, endian order) : m_bytes(bytes), m_order(order) {}

    template <class Number>
    Number readNumber() {
        return loadNumber<Number>(readBytes(sizeof(Number)).data(), m_order);
    }
    Index readUint32() { return readNumber<std::uint32_t>(); }
    std::string_view readText() { return readBytes(readUint32()); }

    MetadataValues readPropertyValue() {
        constexpr Index kText = 0x20;
        constexpr Index kBoolean = 0x21;
        constexpr Index kTimestamp = 0x44;
        const Index code = readUint32();
        if (code == 0) return {};
        if (code == kText) return {.texts = {std::string(readText())}};
        if (code == kTimestamp) return readTimestamp();
        const std::optional<NumberType> type = convertTdmsType(code == kBoolean ? 1 : code, m_order);
        if (!type) throw Error(concatText("has a TDMS property of the unsupported type ", code));
        double value = 0;
        decodeNumbers(*type, readBytes(type->size).data(), 1, &value);
        return {.numbers = {value}};
    }

private:
    std::string_view readBytes(Index count) {
        if (count > std::ssize(m_bytes)) throw Error(kDamagedTdmsHeader);
        const std::string_view bytes = m_bytes.substr(0, count);
        m_bytes.remove_prefix(count);
        return bytes;
    }

    /// A timestamp is one 128-bit number of 2^-64 s since 1904.
    MetadataValues readTimestamp() {
        constexpr double kSecondsBefore1970 = 2'082'844'800;
        auto fraction = readNumber<std::uint64_t>();
        auto seconds = readNumber<std::uint64_t>();
        if (m_order == endian::big) std::swap(fraction, seconds);
        const auto time = convertEpochSeconds(seconds - kSecondsBefore1970).and_then([&](UtcTime wholeSeconds) {
            return addSeconds(wholeSeconds, std::ldexp(fraction, -64));
        });
        return time ? MetadataValues{.texts = {formatUtc(*time)}} : MetadataValues();
    }

    std::string_view m_bytes;
    endian m_order;
};

/// Walks the segments of a file. Each may change the metadata of those before it.
class TdmsIndexer {
public:
    explicit TdmsIndexer(const ByteSource& source) : m_source(source) {}

    Recording read(const ReadOptions& options) {
        for (Index offset = 0; offset < m_source.size();) offset = indexSegment(offset);
        m_array.isTimeMajor = m_array.tiles.empty() || m_array.tiles.front().isTimeMajor;
        const SampleLocation location{.kind = SampleLocation::Kind::Tiles,
                                      .type = m_type,
                                      .channelCount = std::ssize(m_channelPaths),
                                      .tiles = std::make_shared<const TiledArray>(std::move(m_array))};
        Recording recording =
            makeDasRecording(m_source, describeSilixaArray(m_properties), location, m_sampleCount, options);
        if (m_isCut) {
            recording.warnings.push_back(concatText("the file is cut or was not closed; read the first ",
                                                    formatCount(m_sampleCount, "sample"), " of each channel"));
        }
        return recording;
    }

private:
    struct Object {
        Index typeCode = 0;
        Index valueCount = 0;  ///< In each chunk.
        bool hasData = false;
        bool isListed = false;
    };
    using ObjectEntry = std::pair<const std::string, Object>;

    /// Returns the offset of the next segment.
    Index indexSegment(Index offset) {
        std::string leadIn(kTdmsLeadInSize, '\0');
        const bool hasLeadIn =
            m_source.readAt(offset, leadIn.data(), kTdmsLeadInSize) == kTdmsLeadInSize && leadIn.starts_with("TDSm");
        const int flags = BinaryFields{leadIn}.u8(4);
        const BinaryFields fields{leadIn, (flags & IsBigEndian) != 0 ? endian::big : endian::little};
        const Index begin = offset + kTdmsLeadInSize;
        const Index availableSize = m_source.size() - begin;
        const Index declaredSize = fields.i64(12);
        const Index metadataSize = fields.i64(20);
        m_isCut = !hasLeadIn || declaredSize < 0 || declaredSize > availableSize;
        const Index size = m_isCut ? availableSize : declaredSize;
        if (!hasLeadIn || metadataSize < 0 || metadataSize > size) {
            if (m_sampleCount == 0) throw Error(kDamagedTdmsHeader);
            m_isCut = true;
            return m_source.size();
        }
        if ((flags & HasMetadata) != 0) {
            std::string metadata(metadataSize, '\0');
            m_source.readAt(begin, metadata.data(), metadataSize);
            readObjects(TdmsCursor(metadata, fields.order), (flags & HasNewObjectList) != 0);
        }
        if ((flags & HasRawData) != 0 && size > metadataSize)
            addTiles({begin + metadataSize, begin + size}, fields.order, (flags & IsInterleaved) != 0);
        return begin + size;
    }

    void readObjects(TdmsCursor cursor, bool replacesList) {
        constexpr Index kNoData = 0xffffffff;
        constexpr Index kNumericIndexSize = 20;
        if (replacesList) {
            for (ObjectEntry* entry : std::exchange(m_list, {})) entry->second.isListed = false;
        }
        for (Index objectCount = cursor.readUint32(); objectCount > 0; --objectCount) {
            ObjectEntry& entry = *m_objects.try_emplace(std::string(cursor.readText())).first;
            auto& [path, object] = entry;
            if (!std::exchange(object.isListed, true)) m_list.push_back(&entry);
            // An index size of 0 repeats the previous index.
            const Index indexSize = cursor.readUint32();
            object.hasData = indexSize != kNoData;
            if (object.hasData && indexSize != 0) {
                if (indexSize != kNumericIndexSize) throw Error("has TDMS channels of text or raw DAQmx data");
                object.typeCode = cursor.readUint32();
                cursor.readUint32();
                object.valueCount = cursor.readNumber<std::int64_t>();
            }
            for (Index propertyCount = cursor.readUint32(); propertyCount > 0; --propertyCount) {
                const std::string_view name = cursor.readText();
                m_properties.add(name, cursor.readPropertyValue());
            }
        }
    }

    /// Sets or checks the file's channels and type, and returns the values per channel in each chunk.
    Index checkChannels(endian order) {
        std::vector<const std::string*> paths;
        const Object* first = nullptr;
        for (const ObjectEntry* entry : m_list) {
            const Object& object = entry->second;
            if (!object.hasData) continue;
            if (first == nullptr) first = &object;
            if (object.typeCode != first->typeCode || object.valueCount != first->valueCount)
                throw Error("has TDMS channels that differ in type or length");
            paths.push_back(&entry->first);
        }
        if (first == nullptr || first->valueCount < 0) throw Error(kDamagedTdmsHeader);
        const std::optional<NumberType> type = convertTdmsType(first->typeCode, order);
        if (!type) throw Error(concatText("has TDMS channels of the unsupported type ", first->typeCode));
        const auto tieType = [](const NumberType& value) { return std::tie(value.kind, value.size, value.order); };
        if (!m_channelPaths.empty() && (paths != m_channelPaths || tieType(*type) != tieType(m_type)))
            throw Error("has TDMS segments that differ in their channels or type");
        m_channelPaths = std::move(paths);
        m_type = *type;
        return first->valueCount;
    }

    void addTiles(Range bytes, endian order, bool isInterleaved) {
        const Index valueCount = checkChannels(order);
        const Index channelCount = std::ssize(m_channelPaths);
        const Index frameSize = channelCount * m_type.size;
        const bool isTimeMajor = isInterleaved || valueCount == 1 || channelCount == 1;
        if (!isTimeMajor && valueCount == 0) throw Error(kDamagedTdmsHeader);
        for (Index frameCount = bytes.size() / frameSize; frameCount > 0;) {
            const Index length = isTimeMajor ? frameCount : std::min(valueCount, frameCount);
            // The last chunk of a complete segment may be short. If the file is cut, that chunk lacks channels.
            if (!isTimeMajor && length < valueCount && m_isCut) return;
            m_array.tiles.push_back({{0, channelCount},
                                     {m_sampleCount, m_sampleCount + length},
                                     bytes.begin,
                                     isTimeMajor ? channelCount : length,
                                     isTimeMajor});
            m_sampleCount += length;
            bytes.begin += length * frameSize;
            frameCount -= length;
        }
    }

    const ByteSource& m_source;
    std::unordered_map<std::string, Object> m_objects;
    std::vector<ObjectEntry*> m_list;  ///< The objects of the current segment, in order.
    std::vector<const std::string*> m_channelPaths;
    DasProperties m_properties;
    NumberType m_type;
    TiledArray m_array;
    Index m_sampleCount = 0;
    bool m_isCut = false;
};

}  // namespace

bool isTdms(const ByteSource& source) {
    // The table of contents is a 32-bit number below 256, unlike any text that follows the same letters.
    const std::string_view head = source.head();
    return head.starts_with("TDSm") && head.size() >= 8 && head[7] == '\0';
}

Recording readTdms(ByteSource& source, const ReadOptions& options) { return TdmsIndexer(source).read(options); }

}  // namespace laglens::formats
