// Payload encodings, from the SEED 2.4 manual (appendices B and D).
#include <array>

#include "app/formats/seismic/seed_record.h"
#include "compute/dsp/vector_math/target_clones.h"

namespace laglens::formats {
namespace {

constexpr Index kSteimFrameSize = 64;
constexpr int kMaxDifferencesPerFrame = 15 * 7;

using UnsignedLanes = std::uint32_t __attribute__((vector_size(32)));
using SignedLanes = std::int32_t __attribute__((vector_size(32)));

/// The bit layout of the differences in one word. Multiplying by `multipliers` moves each to the top of a lane, and an
/// arithmetic shift by `rightShift` sign-extends it, so that no branch depends on the data.
struct alignas(64) SteimWordLayout {
    std::array<std::uint32_t, 8> multipliers{};
    int rightShift = 0;
    int count = 0;
};

/// Indexed by 4 * (the word's code in the frame's first word) + (the word's top two bits).
using SteimLayoutTable = std::array<SteimWordLayout, 16>;

constexpr SteimLayoutTable makeSteimLayoutTable(bool isSteim2, endian order) {
    const auto makeLayout = [order](int count, int bits) {
        // Whole bytes and byte pairs keep their order in memory, which is from the low end if little-endian.
        const bool fromLowEnd = order == endian::little && bits % 8 == 0;
        SteimWordLayout result{.rightShift = 32 - bits, .count = count};
        for (int index = 0; index < count; ++index) {
            result.multipliers[index] = 1U << (32 - bits * (fromLowEnd ? index + 1 : count - index));
        }
        return result;
    };
    SteimLayoutTable layouts{};
    for (int top = 0; top < 4; ++top) {
        layouts[4 + top] = makeLayout(4, 8);
        if (!isSteim2) layouts[8 + top] = makeLayout(2, 16);
        if (!isSteim2) layouts[12 + top] = makeLayout(1, 32);
        if (isSteim2 && top > 0) layouts[8 + top] = makeLayout(top, 30 / top);
        if (isSteim2 && top < 3) layouts[12 + top] = makeLayout(5 + top, 6 - top);
    }
    return layouts;
}

/// Writes the differences in the words of `frame` from `kFirstWord` on, and up to 8 further values. Returns their
/// count.
template <endian kOrder, int kFirstWord>
[[gnu::always_inline]] inline Index unpackSteimFrame(const char* frame, const SteimLayoutTable& layouts,
                                                     std::uint32_t* differences) {
    const auto codes = loadNumber<std::uint32_t>(frame, kOrder);
    Index count = 0;
#pragma GCC unroll 15
    for (int index = kFirstWord; index < 16; ++index) {
        const auto packed = loadNumber<std::uint32_t>(frame + 4 * index, kOrder);
        const SteimWordLayout& layout = layouts[((codes >> (30 - 2 * index)) & 3) * 4 + (packed >> 30)];
        UnsignedLanes multipliers;
        std::memcpy(&multipliers, layout.multipliers.data(), sizeof multipliers);
        const SignedLanes lanes = __builtin_convertvector(multipliers * packed, SignedLanes) >> layout.rightShift;
        std::memcpy(differences + count, &lanes, sizeof lanes);
        count += layout.count;
    }
    return count;
}

/// Replaces `count` differences by their running sums from `sum` on. It also overwrites up to 7 further values.
[[gnu::always_inline]] inline void accumulateDifferences(std::uint32_t* values, Index count, std::uint32_t sum) {
    constexpr UnsignedLanes kZero{};
    UnsignedLanes carry = kZero + sum;
    for (Index first = 0; first < count; first += 8) {
        UnsignedLanes lanes;
        std::memcpy(&lanes, values + first, sizeof lanes);
        lanes += __builtin_shufflevector(lanes, kZero, 8, 0, 1, 2, 8, 4, 5, 6);
        lanes += __builtin_shufflevector(lanes, kZero, 8, 8, 0, 1, 8, 8, 4, 5);
        lanes += __builtin_shufflevector(lanes, kZero, 8, 8, 8, 8, 3, 3, 3, 3);
        const UnsignedLanes sums = lanes + carry;
        std::memcpy(values + first, &sums, sizeof sums);
        carry += __builtin_shufflevector(lanes, lanes, 7, 7, 7, 7, 7, 7, 7, 7);
    }
}

template <endian kOrder, class Value>
LAGLENS_VECTORISED SeedDecoding decodeSteimInOrder(const SeedRecord& record, bool isSteim2, Value* out) {
    static constexpr std::array kLayoutTables{makeSteimLayoutTable(false, kOrder), makeSteimLayoutTable(true, kOrder)};
    const SteimLayoutTable& layouts = kLayoutTables[isSteim2 ? 1 : 0];
    const auto readWord = [&](Index offset) { return loadNumber<std::uint32_t>(&record.payload[offset], kOrder); };
    const Index payloadEnd = std::ssize(record.payload) / kSteimFrameSize * kSteimFrameSize;

    // Frames are unpacked in batches, since short loops of varying length are mispredicted.
    constexpr Index kBatchLength = 2048;
    std::array<std::uint32_t, kBatchLength + kMaxDifferencesPerFrame + 8> values;
    // Sums wrap, as the encoder's differences did.
    std::uint32_t sum = readWord(4);
    std::uint32_t rangeBits = 0;
    Index decodedCount = 0;
    Index surplusCount = 0;
    for (Index frame = 0; frame < payloadEnd && decodedCount < record.sampleCount;) {
        const Index remainingCount = record.sampleCount - decodedCount;
        Index count = 0;
        for (; frame < payloadEnd && count < std::min(remainingCount, kBatchLength); frame += kSteimFrameSize) {
            count += frame == 0 ? unpackSteimFrame<kOrder, 3>(record.payload.data(), layouts, values.data())
                                : unpackSteimFrame<kOrder, 1>(&record.payload[frame], layouts, &values[count]);
        }
        if (count == 0) break;
        if (decodedCount == 0) values[0] = 0;  // It refers to the previous record.
        surplusCount = std::max<Index>(count - remainingCount, 0);
        count -= surplusCount;
        std::fill_n(&values[count], 7, 0);
        accumulateDifferences(values.data(), count, sum);
        sum = values[count - 1];
        for (Index index = 0; index < count; ++index) {
            out[decodedCount + index] = static_cast<Value>(static_cast<std::int32_t>(values[index]));
            rangeBits |= values[index] + (1U << 24);
        }
        decodedCount += count;
    }
    // Some writers leave the reverse integration constant at 0. If the encoding is unstated too, only the exact number
    // of differences confirms it.
    const bool isUnchecked = readWord(8) == 0 && (record.encoding != SeedEncoding::Unspecified || surplusCount == 0);
    if (decodedCount < record.sampleCount || (sum != readWord(8) && !isUnchecked)) return SeedDecoding::Damaged;
    return sizeof(Value) == sizeof(double) || rangeBits >> 25 == 0 ? SeedDecoding::Exact : SeedDecoding::Rounded;
}

template <class Value>
SeedDecoding decodeSteim(const SeedRecord& record, bool isSteim2, Value* out) {
    return record.order == endian::big ? decodeSteimInOrder<endian::big>(record, isSteim2, out)
                                       : decodeSteimInOrder<endian::little>(record, isSteim2, out);
}

/// The gain-ranged 16-bit words of the early digital networks. Float32 holds them all.
float fromGainRanged(SeedEncoding encoding, int word) {
    const int mantissa = word & 0xfff;
    switch (encoding) {
        case SeedEncoding::Cdsn: return ((word & 0x3fff) - 8191) * std::array{1, 4, 16, 128}[word >> 14];
        case SeedEncoding::Sro: return ((mantissa ^ 0x800) - 0x800) * 1024.0F / (1 << (word >> 12));
        case SeedEncoding::Geoscope16Gain3: return (mantissa - 2048.0F) / (1 << ((word >> 12) & 7));
        default: return (mantissa - 2048.0F) / (1 << (word >> 12));
    }
}

bool isSteim(SeedEncoding encoding) {
    return encoding == SeedEncoding::Steim1 || encoding == SeedEncoding::Steim2 ||
           encoding == SeedEncoding::Unspecified;
}

/// Unsigned stands for the gain-ranged words and for text.
std::optional<NumberType> getSeedNumberType(const SeedRecord& record) {
    switch (record.encoding) {
        case SeedEncoding::Text: return NumberType{NumberType::Unsigned, 1};
        case SeedEncoding::Int16:
        case SeedEncoding::Dwwssn: return NumberType{NumberType::Signed, 2, record.order};
        case SeedEncoding::Int24:
        case SeedEncoding::Geoscope24: return NumberType{NumberType::Signed, 3, record.order};
        case SeedEncoding::Int32: return NumberType{NumberType::Signed, 4, record.order};
        case SeedEncoding::Float32: return NumberType{NumberType::Float, 4, record.order};
        case SeedEncoding::Float64: return NumberType{NumberType::Float, 8, record.order};
        case SeedEncoding::Geoscope16Gain3:
        case SeedEncoding::Geoscope16Gain4:
        case SeedEncoding::Cdsn:
        case SeedEncoding::Sro: return NumberType{NumberType::Unsigned, 2, record.order};
        default: return std::nullopt;
    }
}

}  // namespace

std::optional<Index> getSeedCapacity(const SeedRecord& record) {
    if (isSteim(record.encoding)) return std::ssize(record.payload) / kSteimFrameSize * kMaxDifferencesPerFrame;
    if (const auto type = getSeedNumberType(record)) return std::ssize(record.payload) / type->size;
    return std::nullopt;
}

template <class Value>
SeedDecoding decodeSeedPayload(const SeedRecord& record, Value* out) {
    if (isSteim(record.encoding)) {
        const SeedDecoding result = decodeSteim(record, record.encoding == SeedEncoding::Steim2, out);
        const bool retriesAsSteim2 = result == SeedDecoding::Damaged && record.encoding == SeedEncoding::Unspecified;
        return retriesAsSteim2 ? decodeSteim(record, true, out) : result;
    }
    const auto type = getSeedNumberType(record);
    if (!type) return SeedDecoding::Damaged;
    const bool exact = decodeNumbers(*type, record.payload.data(), record.sampleCount, out);
    if (type->kind == NumberType::Unsigned) {
        for (Value& value : std::span(out, record.sampleCount)) value = fromGainRanged(record.encoding, value);
    }
    return exact ? SeedDecoding::Exact : SeedDecoding::Rounded;
}

template SeedDecoding decodeSeedPayload(const SeedRecord&, float*);
template SeedDecoding decodeSeedPayload(const SeedRecord&, double*);

}  // namespace laglens::formats
