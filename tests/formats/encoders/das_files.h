#pragma once

// Writers of HDF5 and TDMS files for the tests of the DAS readers.

#include <hdf5.h>

#include <span>
#include <string>
#include <vector>

#include "compute/core/types.h"

namespace laglens::test {

struct Hdf5Storage {
    hid_t type = H5T_STD_I16LE;
    std::vector<hsize_t> chunkShape;
    bool isCompressed = false;
};

/// Builds an HDF5 file in memory. Groups are created as needed.
class Hdf5Builder {
public:
    Hdf5Builder();
    ~Hdf5Builder();
    Hdf5Builder(const Hdf5Builder&) = delete;
    Hdf5Builder& operator=(const Hdf5Builder&) = delete;

    hid_t getFile() const { return m_file; }

    void addArray(const std::string& path, const std::vector<hsize_t>& shape, std::span<const double> values,
                  const Hdf5Storage& storage = {}) const;
    void addNumbers(const std::string& path, const std::vector<double>& values) const;
    void addTexts(const std::string& path, const std::vector<const char*>& texts) const;
    void setNumbers(const std::string& path, const char* name, const std::vector<double>& values) const;
    void setText(const std::string& path, const char* name, const std::string& text) const;

    std::string encode() const;

private:
    hid_t m_file;
    hid_t m_linkProperties;
};

/// Returns `values` as PRODML at 100 Hz, with channels 2 m apart from 10 m, and `channelCount` values in each frame.
/// It starts `startSeconds` after 2020-09-13T12:26:40Z.
std::string encodeProdml(std::span<const double> values, Index channelCount, const Hdf5Storage& storage = {},
                         double startSeconds = 0);

/// A Silixa file of 16-bit channels at 500 Hz from 2020-09-13T12:26:40.25Z, 2.5 m apart from -5 m.
struct TdmsFile {
    Index channelCount = 1;
    Index chunkLength = 0;  ///< Samples per channel in a chunk. 0 interleaves the channels.
    Index segmentCount = 1;
    bool isBigEndian = false;

    /// `values` are interleaved.
    std::string encode(std::span<const double> values) const;
};

}  // namespace laglens::test
