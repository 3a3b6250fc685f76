#pragma once

// The interface of the HDF5 module, which is loaded by the first file that needs it.

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/formats/common/binary.h"

namespace laglens::formats {

class ByteSource;

/// The elements of an attribute or a small dataset, in storage order. Both are empty for other types.
struct MetadataValues {
    std::vector<double> numbers;
    std::vector<std::string> texts;
};

struct Hdf5Dataset {
    std::vector<Index> shape;
    std::vector<Index> chunkShape;   ///< Empty unless it is chunked.
    std::optional<NumberType> type;  ///< Unset unless decodeNumbers supports it.
};

/// A range on each axis. A dataset with fewer than three axes has the last ones.
using Hdf5Box = std::array<Range, 3>;

/// Numbers that are stored in row-major order, without a filter.
struct Hdf5Chunk {
    Hdf5Box box;  ///< May exceed the dataset's shape.
    Index offset = 0;
};

/// An open file. It never opens another one: external links count as absent, and external storage and virtual datasets
/// are errors. All calls are serialised, since the library is not thread-safe. They throw Error without the file's
/// path.
class Hdf5File {
public:
    virtual ~Hdf5File() = default;

    /// Returns the names in `group`, which may be absent.
    virtual std::vector<std::string> listMembers(const std::string& group) const = 0;

    /// Returns the paths of the datasets whose samples are in this file.
    virtual std::vector<std::string> listDatasets() const = 0;

    virtual std::optional<Hdf5Dataset> findDataset(const std::string& path) const = 0;

    /// Empty if `path` is absent.
    virtual std::map<std::string, MetadataValues> readAttributes(const std::string& path) const = 0;

    /// Reads a whole dataset. Empty if `path` is absent.
    virtual MetadataValues readValues(const std::string& path) const = 0;

    /// Returns the allocated chunks of a dataset of up to three axes, or nullopt if only readBox can read it.
    virtual std::optional<std::vector<Hdf5Chunk>> listChunks(const std::string& path) const = 0;

    /// Returns the numbers of `box` in row-major order, in their stored type.
    virtual std::string readBox(const std::string& path, const Hdf5Box& box) const = 0;
};

/// Loads the module and opens `source`, which must outlive the result.
std::unique_ptr<Hdf5File> openHdf5File(const ByteSource& source);

/// An entry point of the module. It opens `image` if that is not empty, and otherwise the file at `path`.
extern "C" Hdf5File* laglensOpenHdf5File(const char* path, std::string_view image);

/// An entry point of the module. It runs `action` in a child process, and returns false if that crashes or loops, as
/// the library does on some corrupt metadata. `action` must use no other thread, and its exceptions are ignored.
extern "C" bool laglensProbeHdf5(const std::function<void()>& action);

}  // namespace laglens::formats
