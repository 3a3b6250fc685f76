#include "app/formats/unsupported_binary.h"

#include <algorithm>
#include <array>

#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/recording.h"

namespace laglens::formats {
namespace {

using namespace std::string_view_literals;

struct BinarySignature {
    std::size_t offset = 0;
    std::string_view bytes;
    std::string_view format;
};

constexpr std::array<BinarySignature, 14> kSeismicSignatures{{
    {0, "\x55\x3a\x01\x00"sv, "SEG-2"},
    {0, "\x3a\x55\x00\x01"sv, "SEG-2"},
    {2, "\x80\x58"sv, "SEG-D"},
    {16, "KMI"sv, "Kinemetrics EVT"},
    {0, "\x00\x00\x04\x4c"sv, "AH"},
    {0, "\x50\x00\x00\x00 "sv, "SEISAN"},
    {0, "\x00\x00\x00\x50 "sv, "SEISAN"},
    {0, "KP "sv, "SEISAN"},
    {0, "I\x1f\x00\x00"sv, "Nanometrics Y"},
    {0, "DATASET "sv, "PDAS"},
    {0, "S6\x05\x00"sv, "SUDS"},
    {0, "EH\x00"sv, "REF TEK 130"},
    {0, "DT\x00"sv, "REF TEK 130"},
    {0, "SH\x00"sv, "REF TEK 130"},
}};

/// A block is its size and a time in binary-coded decimal, from the year to the second. The next has the same date.
bool startsWithWinBlocks(std::string_view head) {
    if (head.size() < 10) return false;
    const std::size_t next = BinaryFields{head}.u32(0);
    const auto isDecimal = [](unsigned char byte) { return byte >> 4 < 10 && (byte & 0xf) < 10; };
    return next >= 10 && next + 10 <= head.size() && std::ranges::all_of(head.substr(4, 6), isDecimal) && head[5] > 0 &&
           head[5] <= 0x12 && head[6] > 0 && head.substr(4, 3) == head.substr(next + 4, 3);
}

}  // namespace

void rejectUnsupportedBinary(std::string_view head) {
    const auto reject = [](std::string_view format) {
        throw UnknownFormat(concatText("is ", format, ", which laglens does not read; convert it to miniSEED or SAC"));
    };
    for (const BinarySignature& signature : kSeismicSignatures) {
        if (head.substr(std::min(signature.offset, head.size())).starts_with(signature.bytes)) reject(signature.format);
    }
    if (startsWithWinBlocks(head)) reject("WIN");
}

}  // namespace laglens::formats
