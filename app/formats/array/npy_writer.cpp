#include "app/formats/array/npy_writer.h"

#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "compute/core/error.h"

namespace laglens::formats {

NpyWriter::NpyWriter(OutputFile& file, const std::vector<Index>& shape, Type type) : m_file(file), m_type(type) {
    std::string header =
        concatText("{'descr': '<f", type == Type::Float32 ? 4 : 8, "', 'fortran_order': False, 'shape': (");
    for (const Index extent : shape) {
        header += concatText(extent, ", ");
        m_size *= extent;
    }
    header += "), }";

    constexpr Index kPreamble = 10;
    constexpr Index kAlignment = 64;
    m_dataOffset = divideRoundingUp(kPreamble + std::ssize(header) + 1, kAlignment) * kAlignment;
    header.resize(m_dataOffset - kPreamble - 1, ' ');
    std::string bytes("\x93NUMPY\x01\x00", 8);
    appendNumber<std::uint16_t>(bytes, m_dataOffset - kPreamble);
    m_file.write(bytes + header + '\n');
}

void NpyWriter::append(std::span<const float> values) { writeAt(m_nextIndex, values); }

void NpyWriter::append(const Samples& values) { writeSamples(m_nextIndex, values); }

void NpyWriter::writeAt(Index index, std::span<const float> values) { writeSamples(index, Samples(values, nullptr)); }

void NpyWriter::finish() const {
    if (m_writtenCount != m_size)
        throw Error(concatText("the array got ", m_writtenCount, " of its ", m_size, " values"));
}

void NpyWriter::writeSamples(Index index, const Samples& values) {
    if (index < 0 || index + values.size() > m_size)
        throw Error(concatText("the write range [", index, ", ", index + values.size(), ") lies outside the array of ",
                               m_size, " values"));
    const bool isFloat64 = m_type == Type::Float64;
    m_file.seek(m_dataOffset + index * (isFloat64 ? sizeof(double) : sizeof(float)));
    values.visit([&](auto stored) {
        if (isFloat64 == values.isDouble()) {
            m_file.write(asBytes(stored));
        } else if (isFloat64) {
            m_file.write(asBytes<double>(values.toDoubles()));
        } else {
            m_file.write(asBytes<float>(std::vector<float>(stored.begin(), stored.end())));
        }
    });
    m_nextIndex = index + values.size();
    m_writtenCount += values.size();
}

}  // namespace laglens::formats
