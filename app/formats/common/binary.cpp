#include "app/formats/common/binary.h"

#include <QFloat16>

#include "app/formats/common/buffer.h"

namespace laglens::formats {
namespace {

/// A sign, a power of 16 in excess 64, and a fraction of 24 bits that need not be normalised.
double fromIbmFloat(std::uint32_t bits) {
    const std::uint64_t sign = bits >> 31;
    const std::uint64_t exponent = 4 * ((bits >> 24) & 0x7f) + (1023 - 4 * 64 - 24);
    return static_cast<std::int32_t>(bits & 0xffffff) * std::bit_cast<double>(sign << 63 | exponent << 52);
}

template <class Stored, class Value, class Convert = std::identity>
bool decodeAs(endian order, const char* bytes, Index count, Value* out, Convert convert = {}) {
    const auto makeReader = [=](auto fixedOrder) {
        return [=](Index index) { return convert(loadNumber<Stored>(bytes + index * sizeof(Stored), fixedOrder)); };
    };
    if (order == endian::big)
        return storeAndCheckLossless(out, count, makeReader(std::integral_constant<endian, endian::big>()));
    return storeAndCheckLossless(out, count, makeReader(std::integral_constant<endian, endian::little>()));
}

template <class Signed, class Value>
bool decodeIntegers(NumberType type, const char* bytes, Index count, Value* out) {
    if (type.kind == NumberType::Signed) return decodeAs<Signed>(type.order, bytes, count, out);
    return decodeAs<std::make_unsigned_t<Signed>>(type.order, bytes, count, out);
}

template <class Value>
bool decodeThreeByteIntegers(NumberType type, const char* bytes, Index count, Value* out) {
    const int signBit = type.kind == NumberType::Signed ? 0x800000 : 0;
    const int high = type.order == endian::big ? 0 : 2;
    return storeAndCheckLossless(out, count, [=](Index index) {
        const BinaryFields number{{bytes + 3 * index, 3}};
        return static_cast<float>(((number.u8(high) << 16 | number.u8(1) << 8 | number.u8(2 - high)) ^ signBit) -
                                  signBit);
    });
}

}  // namespace

template <class Value>
bool decodeNumbers(NumberType type, const char* bytes, Index count, Value* out) {
    if (type.kind == NumberType::IbmFloat) {
        return decodeAs<std::uint32_t>(type.order, bytes, count, out, [](auto bits) { return fromIbmFloat(bits); });
    }
    if (type.kind == NumberType::Float) {
        if (type.size == 4) return decodeAs<float>(type.order, bytes, count, out);
        if (type.size == 8) return decodeAs<double>(type.order, bytes, count, out);
        return decodeAs<qfloat16>(type.order, bytes, count, out, [](qfloat16 half) -> float { return half; });
    }
    switch (type.size) {
        case 1: return decodeIntegers<std::int8_t>(type, bytes, count, out);
        case 2: return decodeIntegers<std::int16_t>(type, bytes, count, out);
        case 3: return decodeThreeByteIntegers(type, bytes, count, out);
        case 4: return decodeIntegers<std::int32_t>(type, bytes, count, out);
        default: return decodeIntegers<std::int64_t>(type, bytes, count, out);
    }
}

template bool decodeNumbers(NumberType, const char*, Index, float*);
template bool decodeNumbers(NumberType, const char*, Index, double*);

Samples decodeSamples(NumberType type, std::string_view bytes, const std::shared_ptr<const void>& owner) {
    const Index count = std::ssize(bytes) / type.size;
    const bool isNativeFloat = type.kind == NumberType::Float && type.order == endian::native &&
                               reinterpret_cast<std::uintptr_t>(bytes.data()) % type.size == 0;
    if (isNativeFloat && type.size == 4) return {std::span(reinterpret_cast<const float*>(bytes.data()), count), owner};

    const Index batchCount = divideRoundingUp(count, kSamplesPerBatch);
    const auto fill = [&](Index batch, auto* out) {
        const Index first = batch * kSamplesPerBatch;
        return decodeNumbers(type, &bytes[first * type.size], std::min(kSamplesPerBatch, count - first), out + first);
    };
    if (!isNativeFloat || type.size != 8) return fillSamplesLosslessly(count, batchCount, fill);
    const Samples view(std::span(reinterpret_cast<const double*>(bytes.data()), count), owner);
    return tryFillSamples<float>(count, batchCount, fill).value_or(view);
}

}  // namespace laglens::formats
