// The framing of RFC 3533.
#include "app/formats/audio/ogg_pages.h"

#include <array>
#include <optional>
#include <utility>

#include "app/formats/common/binary.h"
#include "app/formats/common/buffer.h"

namespace laglens::formats {
namespace {

struct OggPage {
    enum Field { Flags = 5, Granule = 6, Serial = 14, Sequence = 18, Checksum = 22, Segments = 26, Lacing = 27 };

    BinaryFields fields;

    bool beginsStream() const { return (fields.u8(Flags) & 2) != 0; }
    bool endsStream() const { return (fields.u8(Flags) & 4) != 0; }
    Index granule() const { return fields.i64(Granule); }
    Index serial() const { return fields.u32(Serial); }
    Index sequence() const { return fields.u32(Sequence); }
};

std::uint32_t computeOggChecksum(std::string_view page) {
    static constexpr auto kTable = [] {
        std::array<std::uint32_t, 256> table{};
        for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
            std::uint32_t sum = byte << 24;
            for (int bit = 0; bit < 8; ++bit) sum = (sum << 1) ^ ((sum >> 31) * 0x04c11db7);
            table[byte] = sum;
        }
        return table;
    }();
    std::uint32_t sum = 0;
    for (Index offset = 0; offset < std::ssize(page); ++offset) {
        const std::uint8_t byte = offset >= OggPage::Checksum && offset < OggPage::Segments ? 0 : page[offset];
        sum = (sum << 8) ^ kTable[(sum >> 24) ^ byte];
    }
    return sum;
}

/// Returns nullopt unless the page at the start of `bytes` is complete and passes its checksum.
std::optional<OggPage> parseOggPage(std::string_view bytes) {
    const BinaryFields fields{bytes, endian::little};
    if (bytes.size() < OggPage::Lacing) return std::nullopt;
    std::size_t size = OggPage::Lacing + fields.u8(OggPage::Segments);
    for (const unsigned char lacingValue : bytes.substr(OggPage::Lacing, fields.u8(OggPage::Segments)))
        size += lacingValue;
    if (size > bytes.size() || computeOggChecksum(bytes.substr(0, size)) != fields.u32(OggPage::Checksum))
        return std::nullopt;
    return OggPage{{bytes.substr(0, size), endian::little}};
}

/// Zeroes the Opus pre-skip in `headers`, so that the decoder drops no samples after a gap. Returns its previous value.
Index removePreSkip(std::string& headers) {
    constexpr std::size_t kPreSkip = 10;
    const std::size_t size = parseOggPage(headers).value_or(OggPage()).fields.bytes.size();
    const std::size_t head = headers.find("OpusHead");
    if (head == headers.npos || head + kPreSkip + 2 > size) return 0;
    const Index preSkip = BinaryFields{headers, endian::little}.u16(head + kPreSkip);
    headers.replace(head + kPreSkip, 2, 2, '\0');
    const std::uint32_t checksum = computeOggChecksum(std::string_view(headers).substr(0, size));
    std::memcpy(&headers[OggPage::Checksum], &checksum, sizeof checksum);
    return preSkip;
}

class OggSplitter {
public:
    void add(const OggPage& page) {
        const bool followsFirstPage = std::exchange(m_followsFirstPage, page.beginsStream());
        if (page.beginsStream() && !followsFirstPage) {
            m_headers.clear();
            m_hasAudio = false;
        } else if (!m_previous || page.serial() != m_previous->serial()) {
            // After an end-of-stream page, this page belongs to a stream whose first page is lost.
            m_contents.isDamaged |= !m_previous || (m_previous->endsStream() && !m_isMultiplexed);
            m_isMultiplexed |= page.beginsStream();
            return;
        }
        // A capture of a broadcast skips from the headers to a later page, with no bytes between.
        const bool followsGap = !page.beginsStream() && page.sequence() != m_previous->sequence() + 1 &&
                                (m_hasAudio || page.fields.bytes.begin() != m_previous->fields.bytes.end());
        m_previous = page;
        m_contents.isDamaged |= followsGap;
        // The granule position of a last page may exclude trailing samples, so an isolated one cannot be positioned.
        if (followsGap && page.endsStream()) return;
        if (!m_hasAudio && page.granule() <= 0) return void(m_headers += page.fields.bytes);
        if (!m_hasAudio || followsGap) beginRun(followsGap);
        m_contents.runs.back().bytes += page.fields.bytes;
        if (page.granule() > 0) m_contents.runs.back().endGranule = page.granule();
    }

    void skipCorruptPage() { m_contents.isDamaged = true; }

    OggContents finish() {
        m_contents.isDamaged |= !m_previous || !m_previous->endsStream();
        return std::move(m_contents);
    }

private:
    void beginRun(bool followsGap) {
        requireMemory(1.0 * m_headers.size() * m_contents.runs.size());
        OggRun run{.bytes = m_headers, .beginsStream = !std::exchange(m_hasAudio, true)};
        if (followsGap) {
            const Index preSkip = removePreSkip(run.bytes);
            if (run.beginsStream) run.lostStartGranule = preSkip;
        }
        m_contents.runs.push_back(std::move(run));
    }

    OggContents m_contents;
    std::string m_headers;
    std::optional<OggPage> m_previous;  ///< Of the stream that is kept.
    bool m_hasAudio = false;
    bool m_followsFirstPage = false;
    bool m_isMultiplexed = false;
};

}  // namespace

OggContents splitOgg(std::string_view bytes) {
    OggSplitter splitter;
    for (std::size_t offset = 0; (offset = bytes.find("OggS", offset)) != bytes.npos;) {
        const std::optional<OggPage> page = parseOggPage(bytes.substr(offset));
        page ? splitter.add(*page) : splitter.skipCorruptPage();
        offset += page ? page->fields.bytes.size() : 1;
    }
    return splitter.finish();
}

}  // namespace laglens::formats
