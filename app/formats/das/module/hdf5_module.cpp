// The only source that uses the HDF5 library. It keeps to functions whose signatures are equal in 1.10, 1.14 and 2.
#include <hdf5.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>
#include <mutex>
#include <utility>

#include "app/formats/das/hdf5_file.h"
#include "compute/core/error.h"

namespace laglens::formats {
namespace {

std::recursive_mutex& getLibraryMutex() {
    static std::recursive_mutex mutex;
    return mutex;
}

/// Serialises calls, and keeps the library from printing errors, which is a setting of each thread.
std::unique_lock<std::recursive_mutex> lockLibrary() {
    std::unique_lock lock(getLibraryMutex());
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    return lock;
}

/// Throws Error with `context` and the library's innermost cause, if `status` is negative.
void checkStatus(hid_t status, const std::string& context) {
    if (status >= 0) return;
    std::string cause;
    const auto recordCause = [](unsigned, const H5E_error2_t* error, void* data) -> herr_t {
        auto& text = *static_cast<std::string*>(data);
        // The failure to find a plugin is less informative than the enclosing one, which names the filter.
        if (text.empty() && error->maj_num != H5E_PLUGIN && error->desc != nullptr) text = error->desc;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, recordCause, &cause);
    throw Error(context + " (HDF5: " + cause.substr(0, cause.find('\n')) + ')');
}

/// Owns an identifier of any kind. A negative one is invalid.
class Identifier {
public:
    explicit Identifier(hid_t id = H5I_INVALID_HID) : m_id(id) {}
    Identifier(Identifier&& other) noexcept : m_id(std::exchange(other.m_id, H5I_INVALID_HID)) {}
    Identifier& operator=(Identifier&& other) noexcept {
        std::swap(m_id, other.m_id);
        return *this;
    }
    ~Identifier() {
        if (m_id < 0) return;
        const auto lock = lockLibrary();
        H5Idec_ref(m_id);
    }

    hid_t operator*() const { return m_id; }

private:
    hid_t m_id;
};

herr_t appendLinkName(hid_t, const char* name, const H5L_info_t*, void* names) {
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
    return 0;
}

std::optional<NumberType> convertNumberType(hid_t type) {
    const endian order = H5Tget_order(type) == H5T_ORDER_BE ? endian::big : endian::little;
    const auto size = static_cast<int>(H5Tget_size(type));
    if (size != 1 && size != 2 && size != 4 && size != 8) return {};
    if (H5Tget_precision(type) != 8U * size) return {};
    if (H5Tget_class(type) == H5T_INTEGER)
        return NumberType{H5Tget_sign(type) == H5T_SGN_NONE ? NumberType::Unsigned : NumberType::Signed, size, order};
    const std::size_t ieeeBias = size == 2 ? 15 : size == 4 ? 127 : 1023;
    if (H5Tget_class(type) != H5T_FLOAT || size == 1 || H5Tget_ebias(type) != ieeeBias) return {};
    return NumberType{NumberType::Float, size, order};
}

/// `readAs(memoryType, buffer)` reads all elements of an attribute or a dataset.
template <class Read>
MetadataValues readMetadata(const Identifier& type, const Identifier& space, const Read& readAs) {
    constexpr double kMaxBytes = 1 << 30;
    const hssize_t count = H5Sget_simple_extent_npoints(*space);
    const std::size_t size = H5Tget_size(*type);
    MetadataValues values;
    if (count <= 0 || 1.0 * count * std::max(size, sizeof(double)) > kMaxBytes) return values;
    const H5T_class_t typeClass = H5Tget_class(*type);
    if (typeClass == H5T_INTEGER || typeClass == H5T_FLOAT) {
        values.numbers.resize(count);
        if (readAs(H5T_NATIVE_DOUBLE, values.numbers.data()) < 0) return {};
    } else if (typeClass == H5T_STRING && H5Tis_variable_str(*type) > 0) {
        std::vector<char*> texts(count);
        if (readAs(*type, static_cast<void*>(texts.data())) < 0) return {};
        for (char* text : texts) {
            values.texts.emplace_back(text != nullptr ? text : "");
            H5free_memory(text);
        }
    } else if (typeClass == H5T_STRING) {
        std::string bytes(count * size, '\0');
        if (readAs(*type, bytes.data()) < 0) return {};
        for (std::size_t offset = 0; offset < bytes.size(); offset += size) {
            const std::string_view text = std::string_view(bytes).substr(offset, size);
            values.texts.emplace_back(text.substr(0, text.find('\0')));
        }
    }
    return values;
}

class LibraryFile final : public Hdf5File {
public:
    LibraryFile(const char* path, std::string_view image) : m_linkAccess(H5Pcreate(H5P_LINK_ACCESS)) {
        const auto rejectLink = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                                   void*) -> herr_t { return -1; };
        checkStatus(H5Pset_elink_cb(*m_linkAccess, rejectLink, nullptr), "external links cannot be disabled");
        const Identifier access(H5Pcreate(H5P_FILE_ACCESS));
        H5Pset_file_locking(*access, false, true);
        if (!image.empty()) {
            H5Pset_fapl_core(*access, 1 << 16, false);
            H5Pset_file_image(*access, const_cast<char*>(image.data()), image.size());
        }
        // The name of an image must not be that of a file, or of another open image.
        static Index imageCount = 0;
        const std::string name = image.empty() ? path : "/dev/null/" + std::to_string(++imageCount);
        const hid_t file = H5Fopen(name.c_str(), H5F_ACC_RDONLY, *access);
        checkStatus(file, "the HDF5 file is cut or damaged");
        m_file = Identifier(file);
    }

    std::vector<std::string> listMembers(const std::string& group) const override {
        const auto lock = lockLibrary();
        std::vector<std::string> names;
        H5Literate(*openObject(group), H5_INDEX_NAME, H5_ITER_INC, nullptr, appendLinkName, &names);
        return names;
    }

    std::vector<std::string> listDatasets() const override {
        const auto lock = lockLibrary();
        std::vector<std::string> paths;
        H5Lvisit(*m_file, H5_INDEX_NAME, H5_ITER_INC, appendLinkName, &paths);
        std::erase_if(paths, [&](const std::string& path) {
            const Identifier object = openObject(path);
            return H5Iget_type(*object) != H5I_DATASET || refersToOtherFiles(object);
        });
        return paths;
    }

    std::optional<Hdf5Dataset> findDataset(const std::string& path) const override {
        const auto lock = lockLibrary();
        const Identifier dataset = openDataset(path);
        if (*dataset < 0) return {};
        std::array<hsize_t, H5S_MAX_RANK> extents{};
        const auto copyExtents = [&](int rank) {
            return std::vector<Index>(extents.begin(), extents.begin() + std::max(rank, 0));
        };
        return Hdf5Dataset{
            copyExtents(H5Sget_simple_extent_dims(*Identifier(H5Dget_space(*dataset)), extents.data(), nullptr)),
            copyExtents(H5Pget_chunk(*Identifier(H5Dget_create_plist(*dataset)), H5S_MAX_RANK, extents.data())),
            convertNumberType(*Identifier(H5Dget_type(*dataset)))};
    }

    std::map<std::string, MetadataValues> readAttributes(const std::string& path) const override {
        const auto lock = lockLibrary();
        const Identifier object = openObject(path);
        std::vector<std::string> names;
        const auto appendName = [](hid_t owner, const char* name, const H5A_info_t*, void* list) {
            return appendLinkName(owner, name, nullptr, list);
        };
        H5Aiterate2(*object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, appendName, &names);
        std::map<std::string, MetadataValues> attributes;
        for (const std::string& name : names) {
            const Identifier attribute(H5Aopen(*object, name.c_str(), H5P_DEFAULT));
            attributes[name] = readMetadata(Identifier(H5Aget_type(*attribute)), Identifier(H5Aget_space(*attribute)),
                                            [&](hid_t type, void* out) { return H5Aread(*attribute, type, out); });
        }
        return attributes;
    }

    MetadataValues readValues(const std::string& path) const override {
        const auto lock = lockLibrary();
        const Identifier dataset = openDataset(path);
        return readMetadata(
            Identifier(H5Dget_type(*dataset)), Identifier(H5Dget_space(*dataset)),
            [&](hid_t type, void* out) { return H5Dread(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out); });
    }

    std::optional<std::vector<Hdf5Chunk>> listChunks(const std::string& path) const override {
        // The library searches its whole index for each chunk, so the time is quadratic in their number.
        constexpr double kMaxChunkCount = 8192;
        const auto lock = lockLibrary();
        const Hdf5Dataset description = findDataset(path).value_or(Hdf5Dataset());
        const Identifier dataset = openDataset(path);
        if (H5Pget_nfilters(*Identifier(H5Dget_create_plist(*dataset))) != 0) return {};
        const auto padShape = [](std::vector<Index> shape) {
            shape.insert(shape.begin(), 3 - shape.size(), 1);
            return shape;
        };
        const std::vector<Index> shape = padShape(description.shape);
        if (description.chunkShape.empty()) {
            const haddr_t offset = H5Dget_offset(*dataset);
            if (offset == HADDR_UNDEF) return {};
            return std::vector<Hdf5Chunk>{{{Range{0, shape[0]}, {0, shape[1]}, {0, shape[2]}}, Index(offset)}};
        }
        if (description.chunkShape.size() != description.shape.size()) return {};
        const std::vector<Index> chunkShape = padShape(description.chunkShape);
        std::array<Index, 3> counts{};
        std::ranges::transform(shape, chunkShape, counts.begin(), divideRoundingUp);
        if (1.0 * counts[0] * counts[1] * counts[2] > kMaxChunkCount) return {};
        std::vector<Hdf5Chunk> chunks;
        for (Index index = 0; index < counts[0] * counts[1] * counts[2]; ++index) {
            Hdf5Chunk chunk;
            std::array<hsize_t, 3> origin{};
            for (Index axis = 2, remainder = index; axis >= 0; remainder /= counts[axis--]) {
                chunk.box[axis] = Range{0, chunkShape[axis]}.movedBy(remainder % counts[axis] * chunkShape[axis]);
                origin[axis] = chunk.box[axis].begin;
            }
            unsigned filterMask = 0;
            haddr_t offset = HADDR_UNDEF;
            hsize_t size = 0;
            checkStatus(H5Dget_chunk_info_by_coord(*dataset, origin.data() + 3 - description.shape.size(), &filterMask,
                                                   &offset, &size),
                        "the chunk index of " + path + " is damaged");
            chunk.offset = static_cast<Index>(offset);
            if (offset != HADDR_UNDEF) chunks.push_back(chunk);
        }
        return chunks;
    }

    std::string readBox(const std::string& path, const Hdf5Box& box) const override {
        const auto lock = lockLibrary();
        const Identifier dataset = openDataset(path);
        const Identifier type(H5Dget_type(*dataset));
        const Identifier space(H5Dget_space(*dataset));
        const int rank = H5Sget_simple_extent_ndims(*space);
        if (rank < 1 || rank > 3 || !convertNumberType(*type)) throw Error("has changed since it was opened");
        std::array<hsize_t, 3> origin{};
        std::array<hsize_t, 3> counts{};
        std::ranges::transform(box, origin.begin(), &Range::begin);
        std::ranges::transform(box, counts.begin(), &Range::size);
        const std::string context = "the dataset " + path + " cannot be decoded";
        checkStatus(H5Sselect_hyperslab(*space, H5S_SELECT_SET, &origin[3 - rank], nullptr, &counts[3 - rank], nullptr),
                    context);
        const Identifier memorySpace(H5Screate_simple(rank, &counts[3 - rank], nullptr));
        std::string bytes(counts[0] * counts[1] * counts[2] * H5Tget_size(*type), '\0');
        checkStatus(H5Dread(*dataset, *type, *memorySpace, *space, H5P_DEFAULT, bytes.data()), context);
        return bytes;
    }

private:
    Identifier openObject(const std::string& path) const {
        return Identifier(H5Oopen(*m_file, path.c_str(), *m_linkAccess));
    }

    /// Must precede any other use of `dataset`: even the shape of a virtual dataset may come from its source files.
    static bool refersToOtherFiles(const Identifier& dataset) {
        const Identifier properties(H5Dget_create_plist(*dataset));
        return H5Pget_layout(*properties) == H5D_VIRTUAL || H5Pget_external_count(*properties) > 0;
    }

    /// The result is invalid if `path` is no dataset.
    Identifier openDataset(const std::string& path) const {
        Identifier object = openObject(path);
        if (H5Iget_type(*object) != H5I_DATASET) return Identifier();
        if (refersToOtherFiles(object))
            throw Error("the dataset " + path + " is stored in other files, which laglens does not follow; name those");
        return object;
    }

    Identifier m_linkAccess;
    Identifier m_file;
};

[[noreturn]] void runProbeProcess(const std::function<void()>& action) {
    constexpr rlimit kCpuSecondLimit{5, 5};
    constexpr unsigned kTimeoutSeconds = 60;
    std::construct_at(&getLibraryMutex());  // The parent's thread owns the copy.
    for (int number = 1; number < SIGRTMIN; ++number) std::signal(number, SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    close(STDERR_FILENO);
    setrlimit(RLIMIT_CPU, &kCpuSecondLimit);
    alarm(kTimeoutSeconds);
    try {
        action();
    } catch (const std::exception&) {
        _exit(0);
    }
    _exit(0);
}

}  // namespace

extern "C" bool laglensProbeHdf5(const std::function<void()>& action) {
    auto lock = lockLibrary();
    const pid_t child = fork();
    if (child == 0) runProbeProcess(action);
    lock.unlock();
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    // A timeout without the use of CPU time means a slow disk.
    return status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM);
}

extern "C" Hdf5File* laglensOpenHdf5File(const char* path, std::string_view image) {
    const auto lock = lockLibrary();
    return new LibraryFile(path, image);
}

}  // namespace laglens::formats
