#pragma once

#include <span>
#include <vector>

#include "app/formats/common/output_file.h"
#include "compute/data/samples.h"

namespace laglens::formats {

/// Writes a C-order NumPy array incrementally to a file that must outlive it. Call finish() before the file's commit().
class NpyWriter {
public:
    enum class Type { Float32, Float64 };

    NpyWriter(OutputFile& file, const std::vector<Index>& shape, Type type = Type::Float32);

    /// Writes after the previous write. Values are converted to the array's type.
    void append(std::span<const float> values);
    void append(const Samples& values);

    /// Writes `values` at the flat `index` (row * columnCount + column). Writes must not overlap, and may come in any
    /// order unless the file is a pipe.
    void writeAt(Index index, std::span<const float> values);

    /// Throws Error unless every element has been written.
    void finish() const;

private:
    void writeSamples(Index index, const Samples& values);

    OutputFile& m_file;
    Type m_type;
    Index m_dataOffset = 0;
    Index m_size = 1;
    Index m_nextIndex = 0;
    Index m_writtenCount = 0;
};

}  // namespace laglens::formats
