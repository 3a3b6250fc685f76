#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "compute/data/samples.h"

namespace laglens::formats {

static_assert(std::endian::native == std::endian::little, "readers and writers take little-endian data as it is");

using std::endian;

/// A number from unaligned bytes.
template <class Number>
Number loadNumber(const char* bytes, endian order) {
    if constexpr (sizeof(Number) == 1) {
        return static_cast<Number>(*bytes);
    } else {
        using Bits = std::conditional_t<sizeof(Number) == 2, std::uint16_t,
                                        std::conditional_t<sizeof(Number) == 4, std::uint32_t, std::uint64_t>>;
        Bits bits = 0;
        std::memcpy(&bits, bytes, sizeof bits);
        if (order == endian::big) bits = std::byteswap(bits);
        return std::bit_cast<Number>(bits);
    }
}

/// Reads the fields of a binary header by byte offset. The caller checks the bounds.
struct BinaryFields {
    std::string_view bytes;
    endian order = endian::big;

    int u8(Index offset) const { return loadNumber<std::uint8_t>(&bytes[offset], order); }
    int i8(Index offset) const { return (u8(offset) ^ 0x80) - 0x80; }
    int u16(Index offset) const { return loadNumber<std::uint16_t>(&bytes[offset], order); }
    int i16(Index offset) const { return loadNumber<std::int16_t>(&bytes[offset], order); }
    Index u32(Index offset) const { return loadNumber<std::uint32_t>(&bytes[offset], order); }
    int i32(Index offset) const { return loadNumber<std::int32_t>(&bytes[offset], order); }
    Index i64(Index offset) const { return loadNumber<std::int64_t>(&bytes[offset], order); }
    float f32(Index offset) const { return loadNumber<float>(&bytes[offset], order); }
    double f64(Index offset) const { return loadNumber<double>(&bytes[offset], order); }
};

/// Views `numbers` as bytes in native (little-endian) order.
template <class Number>
std::string_view asBytes(std::span<const Number> numbers) {
    return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

template <class Number>
void appendNumber(std::string& bytes, Number number) {
    bytes += asBytes(std::span<const Number>(&number, 1));
}

/// How samples are stored.
struct NumberType {
    enum Kind { Signed, Unsigned, Float, IbmFloat };

    Kind kind = Float;
    int size = 4;  ///< Bytes: 1, 2, 3, 4 or 8 for integers; 2, 4 or 8 for Float; 4 for IbmFloat.
    endian order = endian::little;
};

/// Converts `count` stored numbers to float or double. Returns false if a conversion to float was inexact.
template <class Value>
bool decodeNumbers(NumberType type, const char* bytes, Index count, Value* out);

/// Decodes all the numbers in `bytes`, which `owner` keeps alive. Floats that need no conversion are not copied.
Samples decodeSamples(NumberType type, std::string_view bytes, const std::shared_ptr<const void>& owner);

}  // namespace laglens::formats
