#include "app/formats/common/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <QFileInfo>

#include <algorithm>
#include <clocale>
#include <functional>
#include <memory>

#include "app/formats/common/buffer.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/recording.h"

namespace laglens::formats {
namespace {

constexpr Index kMaxArchiveMemberCount = 200'000;
constexpr Index kUnpackBlockSize = 1 << 16;

bool isGzip(std::string_view head) { return head.starts_with("\x1f\x8b\x08"); }
bool isZip(std::string_view head) { return head.starts_with("PK\x03\x04"); }
bool isTar(std::string_view head) { return head.size() >= 512 && head.substr(257).starts_with("ustar"); }

/// Throws Error if `inputSize` bytes may not expand to `outputSize`.
void checkExpansion(const ExpansionLimit& limit, Index inputSize, double outputSize) {
    const Index maxSize = std::clamp(limit.maxRatio * inputSize, limit.minBytes, limit.maxBytes);
    if (outputSize <= maxSize) return;
    throw Error(concatText("expands to over ", maxSize >> 20, " MB, which is the limit for this archive (",
                           limit.maxRatio, " times its size, from ", limit.minBytes >> 20, " MB to ",
                           limit.maxBytes >> 20, " MB); unpack it first"));
}

void appendBlock(std::string& bytes, std::string_view block) {
    if (bytes.size() + block.size() > bytes.capacity()) requireMemory(3.0 * bytes.size());
    bytes += block;
}

/// Calls `checkSizes` with the counts of bytes consumed and produced so far. Uses zlib, because libarchive's gzip
/// filter does not verify the CRC.
std::string decompressGzip(std::string_view input, const std::function<void(Index, Index)>& checkSizes,
                           bool readsFirstBlockOnly = false) {
    constexpr int kGzipWindowBits = MAX_WBITS + 16;
    z_stream stream{};
    if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> guard(&stream, inflateEnd);
    std::string output;
    std::string block(kUnpackBlockSize, '\0');
    for (std::string_view remaining = input;;) {
        const auto offeredSize = static_cast<uInt>(std::min<Index>(std::ssize(remaining), 1 << 30));
        stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(remaining.data()));
        stream.avail_in = offeredSize;
        stream.next_out = reinterpret_cast<Bytef*>(block.data());
        stream.avail_out = kUnpackBlockSize;
        const int status = inflate(&stream, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR) throw Error("the gzip data is truncated");
        if (status != Z_OK && status != Z_STREAM_END)
            throw Error(concatText("the gzip data is corrupt: ", stream.msg ? stream.msg : zError(status)));
        remaining.remove_prefix(offeredSize - stream.avail_in);
        appendBlock(output, {block.data(), block.size() - stream.avail_out});
        checkSizes(std::ssize(input) - std::ssize(remaining), std::ssize(output));
        if (readsFirstBlockOnly) return output;
        if (status != Z_STREAM_END) continue;
        if (!remaining.contains('\x1f')) return output;  // Padding may follow the last of several streams.
        inflateReset(&stream);
    }
}

/// Makes libarchive convert names to UTF-8 on this thread, whatever the process's locale.
class Utf8LocaleScope {
public:
    Utf8LocaleScope() {
        static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        m_previous = uselocale(kUtf8);
    }
    ~Utf8LocaleScope() { uselocale(m_previous); }
    Q_DISABLE_COPY_MOVE(Utf8LocaleScope)

private:
    locale_t m_previous;
};

/// Iterates over the entries of an uncompressed tar archive or a ZIP archive.
class EntryReader {
public:
    explicit EntryReader(std::string_view bytes) : m_format(isZip(bytes) ? "ZIP" : "tar") {
        if (!m_archive) throw std::bad_alloc();
        (isZip(bytes) ? archive_read_support_format_zip_seekable : archive_read_support_format_tar)(m_archive.get());
        checkStatus(archive_read_open_memory(m_archive.get(), bytes.data(), bytes.size()));
    }

    /// Returns null at the end.
    archive_entry* readHeader() {
        archive_entry* entry = nullptr;
        const int status = archive_read_next_header(m_archive.get(), &entry);
        if (status != ARCHIVE_WARN) checkStatus(status);  // A warning concerns the encoding of the name.
        return status == ARCHIVE_EOF ? nullptr : entry;
    }

    std::string readContents(Index declaredSize) {
        std::string contents;
        while (const Index count = archive_read_data(m_archive.get(), m_block.data(), m_block.size())) {
            checkStatus(count);
            appendBlock(contents, std::string_view(m_block).substr(0, count));
            if (std::ssize(contents) > declaredSize) throwDamaged("a member is larger than its header states");
        }
        return contents;
    }

private:
    [[noreturn]] void throwDamaged(const char* cause) const {
        throw Error(concatText("the ", m_format, " archive cannot be read: ", toPrintable(cause)));
    }

    void checkStatus(Index status) const {
        if (status >= 0) return;
        const char* cause = archive_error_string(m_archive.get());
        throwDamaged(cause == nullptr || std::string_view(cause).starts_with("Unrecognized")
                         ? "it is truncated or corrupt"
                         : cause);
    }

    Utf8LocaleScope m_locale;
    const char* m_format;
    std::unique_ptr<archive, int (*)(archive*)> m_archive{archive_read_new(), archive_read_free};
    std::string m_block = std::string(kUnpackBlockSize, '\0');
};

/// Returns the sum of the sizes in the headers, without decompressing anything.
double sumDeclaredSizes(std::string_view bytes) {
    double sum = 0;
    Index count = 0;
    for (EntryReader reader(bytes); archive_entry* entry = reader.readHeader();) {
        sum += std::max<Index>(archive_entry_size(entry), 0);
        if (++count > kMaxArchiveMemberCount)
            throw Error(
                concatText("has over ", kMaxArchiveMemberCount, " members, which is the limit; unpack it first"));
    }
    return sum;
}

QString removeGzipExtension(const QString& name) {
    return name.endsWith(".gz", Qt::CaseInsensitive) ? name.chopped(3) : name;
}

}  // namespace

bool isArchive(std::string_view head) { return isGzip(head) || isZip(head) || isTar(head); }

std::optional<std::string> peekGzipFile(std::string_view head) {
    if (!isGzip(head)) return {};
    std::string contents = decompressGzip(head, [](Index, Index) {}, true);
    return isTar(contents) ? std::nullopt : std::optional(std::move(contents));
}

std::vector<ArchiveMember> unpackArchive(const QString& path, std::string_view bytes, const ExpansionLimit& limit) {
    const Index archiveSize = std::ssize(bytes);
    std::vector<ArchiveMember> members;
    std::string decompressed;
    if (isGzip(bytes)) {
        decompressed =
            decompressGzip(bytes, [&](Index consumed, Index produced) { checkExpansion(limit, consumed, produced); });
        if (!isTar(decompressed)) {
            members.push_back({removeGzipExtension(QFileInfo(path).fileName()), std::move(decompressed)});
            return members;
        }
        bytes = decompressed;
    }
    double totalSize = sumDeclaredSizes(bytes);
    checkExpansion(limit, archiveSize, totalSize);
    for (EntryReader reader(bytes); archive_entry* entry = reader.readHeader();) {
        const char* storedName = archive_entry_pathname(entry);
        QString name = QString::fromStdString(toPrintable(storedName != nullptr ? storedName : "unnamed"));
        if (name == "[Content_Types].xml" || name == "mimetype")
            throw UnknownFormat("is an Office document in a ZIP archive; save the sheet as CSV");
        if (archive_entry_filetype(entry) != AE_IFREG || name.section('/', -1).startsWith('.')) continue;
        std::string contents = reader.readContents(archive_entry_size(entry));
        if (isGzip(contents)) {
            contents = decompressGzip(
                contents, [&](Index, Index produced) { checkExpansion(limit, archiveSize, totalSize + produced); });
            totalSize += contents.size();
            name = removeGzipExtension(name);
        }
        members.push_back({std::move(name), std::move(contents)});
    }
    return members;
}

}  // namespace laglens::formats
