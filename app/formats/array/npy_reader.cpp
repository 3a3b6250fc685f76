// NumPy's array format, versions 1 to 3.
#include <array>
#include <charconv>

#include "app/formats/common/binary.h"
#include "app/formats/common/buffer.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/tiled_array.h"

namespace laglens::formats {
namespace {

constexpr std::string_view kNpySignature = "\x93NUMPY";

constexpr const char* kDamagedNpyHeader = "the NPY header is cut or damaged";

struct NpyArray {
    NumberType type;
    bool fortranOrder = false;
    std::vector<Index> shape;
    Index dataOffset = 0;  ///< In the file.

    Index rowLength() const { return shape.back(); }
    bool isInterleaved() const {
        return fortranOrder && std::any_of(shape.begin(), shape.end() - 1, [](Index extent) { return extent > 1; });
    }
};

/// Returns the text after `key` and its colon in `header`, which is a Python dict literal.
std::string_view findNpyEntry(std::string_view header, std::string_view key) {
    const std::size_t colon = header.find(':', header.find(key));
    const std::size_t value = colon == header.npos ? colon : header.find_first_not_of(' ', colon + 1);
    if (value == header.npos) throw Error(kDamagedNpyHeader);
    return header.substr(value);
}

NumberType parseNpyType(std::string_view entry) {
    if (entry.front() == '[') throw Error("is a structured NPY array; save one of its fields as a plain array");
    const std::string_view name = entry.substr(1, entry.find(entry.front(), 1) - 1);
    const std::string_view code = name.substr(std::min(name.find_first_not_of("<>|="), name.size()));
    const int size = code.size() == 2 ? code[1] - '0' : 0;
    const endian order = name.starts_with('>') ? endian::big : endian::little;
    if (size == 1 || size == 2 || size == 4 || size == 8) {
        if (code[0] == 'i') return {NumberType::Signed, size, order};
        if (code[0] == 'u' || code == "b1") return {NumberType::Unsigned, size, order};
        if (code[0] == 'f' && size > 1) return {NumberType::Float, size, order};
    }
    if (code.starts_with('c')) throw Error("holds complex numbers; save their real part or their magnitude");
    throw Error(
        concatText("holds NPY type ", quoteForMessage(name), "; save it as integers or floats of up to 64 bits"));
}

std::vector<Index> parseNpyShape(std::string_view entry) {
    constexpr std::size_t kMaxAxisCount = 64;
    const std::size_t close = entry.find(')');
    if (entry.front() != '(' || close == entry.npos) throw Error(kDamagedNpyHeader);
    std::vector<Index> shape;
    for (std::size_t offset = 1; (offset = entry.find_first_not_of(" ,L", offset)) < close;) {
        Index length = 0;
        const auto [end, error] = std::from_chars(&entry[offset], &entry[close], length);
        if (error != std::errc() || length < 0 || shape.size() == kMaxAxisCount) throw Error(kDamagedNpyHeader);
        if (length == 0) throw Error("the array is empty");
        shape.push_back(length);
        offset = end - entry.data();
    }
    if (shape.empty()) throw Error("holds a single number and no array");
    return shape;
}

NpyArray readNpyHeader(const ByteSource& source) {
    std::array<char, 12> prefix{};
    if (source.readAt(0, prefix.data(), std::ssize(prefix)) < std::ssize(prefix)) throw Error(kDamagedNpyHeader);
    const BinaryFields fields{{prefix.data(), prefix.size()}, endian::little};
    const int version = fields.u8(6);
    if (version < 1 || version > 3) throw Error(concatText("is NPY version ", version, "; laglens reads 1 to 3"));
    const Index begin = version == 1 ? 10 : 12;
    const Index length = version == 1 ? fields.u16(8) : fields.u32(8);
    if (begin + length > source.size()) throw Error(kDamagedNpyHeader);
    std::string header(length, '\0');
    if (source.readAt(begin, header.data(), length) < length) throw Error(kDamagedNpyHeader);
    return {parseNpyType(findNpyEntry(header, "descr")), findNpyEntry(header, "fortran_order").starts_with("True"),
            parseNpyShape(findNpyEntry(header, "shape")), begin + length};
}

/// Reorders an array from Fortran order to C order.
Samples convertToRowMajor(const Samples& columnMajor, const std::vector<Index>& shape) {
    const Index length = shape.back();
    const Index rowCount = columnMajor.size() / length;
    if (rowCount == 1) return columnMajor;
    std::vector<Index> rowOffsets{0};
    Index stride = 1;
    for (const Index extent : std::span(shape).first(shape.size() - 1)) {
        std::vector<Index> expandedOffsets;
        for (const Index first : rowOffsets) {
            for (Index step = 0; step < extent; ++step) expandedOffsets.push_back(first + step * stride);
        }
        rowOffsets = std::move(expandedOffsets);
        stride *= extent;
    }
    // Tiles, so that each cache line that is read serves several rows.
    constexpr Index kTileRows = 16;
    constexpr Index kTileLength = 2048;
    const Index tilesPerRow = divideRoundingUp(length, kTileLength);
    return columnMajor.visit([&]<class Value>(std::span<const Value> values) {
        const auto fill = [&](Index tile, Value* out) {
            const Index top = tile / tilesPerRow * kTileRows;
            const Index left = tile % tilesPerRow * kTileLength;
            for (Index row = top; row < std::min(top + kTileRows, rowCount); ++row) {
                for (Index time = left; time < std::min(left + kTileLength, length); ++time) {
                    out[row * length + time] = values[rowOffsets[row] + time * rowCount];
                }
            }
            return true;
        };
        return tryFillSamples<Value>(columnMajor.size(), divideRoundingUp(rowCount, kTileRows) * tilesPerRow, fill)
            .value_or(Samples());
    });
}

/// The last axis is time, unless `options.layout` makes the columns of a matrix its traces or that axis is too short
/// for time.
void applyNpyLayout(NpyArray& array, const ReadOptions& options) {
    const Layout layout = options.layout;
    constexpr Index kMaxComponentCount = 3;
    if (array.shape.size() != 2) return;
    const bool isTall =
        layout == Layout::Automatic && array.shape[1] < kMinTimeAxisLength && array.shape[0] > kMinTimeAxisLength;
    if (isTall && array.shape[1] > kMaxComponentCount) {
        if (options.expectsShortTraces) return;
        throw AmbiguousLayout(
            concatText("has ", array.shape[0], " rows of ", array.shape[1], " numbers, so its traces could be ") +
            "rows or columns; say which ({--layout} rows or {--layout} columns)"_message);
    }
    if (isTall || (layout == Layout::Columns && array.shape[0] > 1)) {
        std::swap(array.shape[0], array.shape[1]);
        array.fortranOrder = !array.fortranOrder;
    }
}

}  // namespace

bool isNpy(const ByteSource& source) { return source.head().starts_with(kNpySignature); }

Recording readNpy(ByteSource& source, const ReadOptions& options) {
    Recording recording;
    NpyArray array = readNpyHeader(source);
    applyNpyLayout(array, options);

    Index declaredCount = 1;
    for (const Index extent : array.shape) {
        if (__builtin_mul_overflow(declaredCount, extent, &declaredCount)) throw Error(kDamagedNpyHeader);
    }
    const Index length = array.rowLength();
    const bool interleaved = array.isInterleaved();
    const Index dataSize = source.size() - array.dataOffset;
    const Index count = std::min(declaredCount, dataSize / array.type.size);
    if (count < declaredCount) {
        const std::string message =
            concatText("the file is cut: it holds ", count, " of its ", declaredCount, " samples");
        if (count == 0 || interleaved) throw Error(message);
        recording.warnings.push_back(message);
    } else if (const Index trailingByteCount = dataSize - count * array.type.size; trailingByteCount > 0) {
        std::string signature(kNpySignature.size(), '\0');
        source.readAt(source.size() - trailingByteCount, signature.data(), std::ssize(signature));
        if (signature == kNpySignature) throw Error("holds several arrays end to end; save each in a file of its own");
        recording.warnings.push_back(
            concatText("skipped ", formatCount(trailingByteCount, "byte"), " after the array"));
    }
    const Index rowCount = (count - 1) / length + 1;
    reserveTraces(recording, rowCount);
    if (array.shape.size() > 1) recording.rowsPerMatrix = array.shape[array.shape.size() - 2];

    if (interleaved && array.shape.size() == 2 && rowCount > kChannelsPerBlock && length >= kChannelsPerBlock) {
        const TiledArray tiles{.tiles = {{{0, rowCount}, {0, length}, array.dataOffset, rowCount}}};
        const SampleLocation location{.kind = SampleLocation::Kind::Tiles,
                                      .type = array.type,
                                      .channelCount = rowCount,
                                      .tiles = std::make_shared<const TiledArray>(tiles)};
        addTiledTraces(recording, source, location, length, options.forIndex);
        return recording;
    }

    // The rows of an interleaved array of more axes are not in the order of their channels.
    if (options.forIndex && (!interleaved || array.shape.size() == 2)) {
        for (Index row = 0; row < rowCount; ++row) {
            const SampleLocation location{
                .kind = SampleLocation::Kind::Packed,
                .offset = array.dataOffset + (interleaved ? 0 : row * length * array.type.size),
                .type = array.type,
                .channelCount = interleaved ? rowCount : 1,
                .channel = interleaved ? row : 0};
            addTrace(recording, "", addLocation(recording, location, std::min(length, count - row * length)));
        }
        return recording;
    }

    const std::string_view data = source.readAll().substr(array.dataOffset, count * array.type.size);
    Samples samples = decodeSamples(array.type, data, source.owner());
    if (interleaved) samples = convertToRowMajor(samples, array.shape);

    for (Index row = 0; row < rowCount; ++row)
        addTrace(recording, "", samples.slice({row * length, (row + 1) * length}));
    return recording;
}

}  // namespace laglens::formats
