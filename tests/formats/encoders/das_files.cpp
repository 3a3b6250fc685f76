#include "tests/formats/encoders/das_files.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

namespace laglens::test {
namespace {

void writeHdf5Attribute(hid_t file, const std::string& path, const char* name, hid_t type, hsize_t count,
                        const void* data) {
    const hid_t space = H5Screate_simple(1, &count, nullptr);
    const hid_t attribute =
        H5Acreate_by_name(file, path.c_str(), name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, type, data);
    H5Aclose(attribute);
    H5Sclose(space);
}

struct TdmsBytes {
    bool isBigEndian = false;
    std::string bytes;

    template <class... Numbers>
    void addNumbers(Numbers... numbers) {
        const auto add = [&](auto number) {
            if (isBigEndian) number = std::byteswap(number);
            bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
        };
        (add(numbers), ...);
    }

    void addText(const std::string& text) {
        addNumbers(static_cast<std::uint32_t>(text.size()));
        bytes += text;
    }
};

std::string encodeTdmsMetadata(const TdmsFile& file) {
    constexpr std::uint64_t kSecondsSince1904 = 3'682'844'800;
    constexpr std::uint64_t kQuarterSecond = 1ULL << 62;
    TdmsBytes metadata{file.isBigEndian};
    metadata.addNumbers(static_cast<std::uint32_t>(file.channelCount + 1));
    metadata.addText("/");
    metadata.addNumbers(~0U, 5U);
    for (const auto& [name, value] : {std::pair{"SamplingFrequency[Hz]", 500.0},
                                      {"SpatialResolution[m]", 2},
                                      {"Fibre Length Multiplier", 1.25},
                                      {"Start Distance (m)", -5}}) {
        metadata.addText(name);
        metadata.addNumbers(10U, std::bit_cast<std::uint64_t>(value));
    }
    metadata.addText("GPSTimeStamp");
    metadata.addNumbers(0x44U, file.isBigEndian ? kSecondsSince1904 : kQuarterSecond,
                        file.isBigEndian ? kQuarterSecond : kSecondsSince1904);
    for (Index channel = 0; channel < file.channelCount; ++channel) {
        metadata.addText("/'Measurement'/'" + std::to_string(channel) + '\'');
        metadata.addNumbers(20U, 2U, 1U, std::max<Index>(file.chunkLength, 1), 0U);
    }
    return metadata.bytes;
}

}  // namespace

Hdf5Builder::Hdf5Builder() : m_linkProperties(H5Pcreate(H5P_LINK_CREATE)) {
    static int fileCount = 0;
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, 1 << 16, false);
    m_file = H5Fcreate(("memory-" + std::to_string(++fileCount)).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access);
    H5Pclose(access);
    H5Pset_create_intermediate_group(m_linkProperties, 1);
}

Hdf5Builder::~Hdf5Builder() {
    H5Pclose(m_linkProperties);
    H5Fclose(m_file);
}

void Hdf5Builder::addArray(const std::string& path, const std::vector<hsize_t>& shape, std::span<const double> values,
                           const Hdf5Storage& storage) const {
    const int rank = static_cast<int>(shape.size());
    const hid_t space = H5Screate_simple(rank, shape.data(), nullptr);
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    if (!storage.chunkShape.empty()) H5Pset_chunk(properties, rank, storage.chunkShape.data());
    if (storage.isCompressed) {
        H5Pset_shuffle(properties);
        H5Pset_deflate(properties, 1);
    }
    const hid_t dataset =
        H5Dcreate2(m_file, path.c_str(), storage.type, space, m_linkProperties, properties, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
    H5Dclose(dataset);
    H5Pclose(properties);
    H5Sclose(space);
}

void Hdf5Builder::addNumbers(const std::string& path, const std::vector<double>& values) const {
    addArray(path, {values.size()}, values, {H5T_IEEE_F64LE});
}

void Hdf5Builder::addTexts(const std::string& path, const std::vector<const char*>& texts) const {
    const hsize_t count = texts.size();
    const hid_t space = H5Screate_simple(1, &count, nullptr);
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    const hid_t dataset = H5Dcreate2(m_file, path.c_str(), type, space, m_linkProperties, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<const void*>(texts.data()));
    H5Dclose(dataset);
    H5Tclose(type);
    H5Sclose(space);
}

void Hdf5Builder::setNumbers(const std::string& path, const char* name, const std::vector<double>& values) const {
    writeHdf5Attribute(m_file, path, name, H5T_NATIVE_DOUBLE, values.size(), values.data());
}

void Hdf5Builder::setText(const std::string& path, const char* name, const std::string& text) const {
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, text.size() + 1);
    writeHdf5Attribute(m_file, path, name, type, 1, text.c_str());
    H5Tclose(type);
}

std::string Hdf5Builder::encode() const {
    H5Fflush(m_file, H5F_SCOPE_GLOBAL);
    std::string bytes(H5Fget_file_image(m_file, nullptr, 0), '\0');
    H5Fget_file_image(m_file, bytes.data(), bytes.size());
    return bytes;
}

std::string encodeProdml(std::span<const double> values, Index channelCount, const Hdf5Storage& storage,
                         double startSeconds) {
    const Hdf5Builder file;
    std::vector<double> times(values.size() / channelCount);
    for (std::size_t row = 0; row < times.size(); ++row)
        times[row] = 1.6e15 + std::round(1e6 * startSeconds) + 1e4 * row;
    file.addArray("Acquisition/Raw[0]/RawData", {times.size(), static_cast<hsize_t>(channelCount)}, values, storage);
    file.addArray("Acquisition/Raw[0]/RawDataTime", {times.size()}, times, {H5T_STD_I64LE});
    file.setNumbers("Acquisition/Raw[0]", "OutputDataRate", {100});
    file.setNumbers("Acquisition", "SpatialSamplingInterval", {2});
    file.setNumbers("Acquisition", "StartLocusIndex", {5});
    return file.encode();
}

std::string TdmsFile::encode(std::span<const double> values) const {
    const Index segmentLength = std::ssize(values) / channelCount / segmentCount;
    const Index step = std::max<Index>(chunkLength, 1);
    std::string bytes;
    for (Index segment = 0; segment < segmentCount; ++segment) {
        TdmsBytes body{isBigEndian, segment == 0 ? encodeTdmsMetadata(*this) : ""};
        const Index metadataSize = std::ssize(body.bytes);
        const Index end = (segment + 1) * segmentLength;
        for (Index first = segment * segmentLength; first < end; first += step) {
            for (Index channel = 0; channel < channelCount; ++channel) {
                for (Index row = first; row < std::min(first + step, end); ++row)
                    body.addNumbers(static_cast<std::int16_t>(values[row * channelCount + channel]));
            }
        }
        const int flags = (segment == 0 ? 14 : 8) | (chunkLength == 0 ? 32 : 0) | (isBigEndian ? 64 : 0);
        TdmsBytes leadIn{isBigEndian, "TDSm" + std::string{static_cast<char>(flags), 0, 0, 0}};
        leadIn.addNumbers(4713U, Index{std::ssize(body.bytes)}, metadataSize);
        bytes += leadIn.bytes + body.bytes;
    }
    return bytes;
}

}  // namespace laglens::test
