#include "app/formats/audio/audio_file.h"

#include <mutex>

namespace laglens::formats {

AudioFile::AudioFile(const ByteSource& source, const DataLayout& layout)
    : m_source(source), m_layout(layout), m_info(layout.raw) {
    static SF_VIRTUAL_IO io{
        [](void* self) -> sf_count_t { return static_cast<AudioFile*>(self)->size(); },
        [](sf_count_t offset, int whence, void* self) { return static_cast<AudioFile*>(self)->seek(offset, whence); },
        [](void* out, sf_count_t count, void* self) {
            return static_cast<AudioFile*>(self)->readBytes(static_cast<char*>(out), count);
        },
        nullptr, [](void* self) -> sf_count_t { return static_cast<AudioFile*>(self)->m_offset; }};
    static std::mutex openMutex;  // libsndfile keeps the cause of a failed open in a global
    const std::lock_guard lock(openMutex);
    m_handle.reset(sf_open_virtual(&io, SFM_READ, &m_info, this));
    if (!m_handle) m_errorMessage = sf_strerror(nullptr);
}

sf_count_t AudioFile::seek(Index offset, int whence) {
    const Index from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? m_offset : size();
    if (offset < -from || offset > kUnboundedRange.end - from) return -1;
    return m_offset = from + offset;
}

/// libsndfile asks for a few kilobytes at a time, which would each be a system call.
sf_count_t AudioFile::readBytes(char* out, Index count) {
    constexpr Index kBufferSize = 64 << 10;
    if (count <= 0 || m_offset >= size()) return 0;
    const Index sourceOffset = readOffset();
    if (count >= kBufferSize) {
        count = m_source.readAt(sourceOffset, out, count);
    } else {
        if (sourceOffset < m_bufferedRange.begin || sourceOffset + count > m_bufferedRange.end) {
            m_buffer.resize(kBufferSize);
            m_bufferedRange = {sourceOffset,
                               sourceOffset + m_source.readAt(sourceOffset, m_buffer.data(), kBufferSize)};
        }
        count = std::min(count, m_bufferedRange.end - sourceOffset);
        std::copy_n(m_buffer.data() + (sourceOffset - m_bufferedRange.begin), count, out);
    }
    m_offset += count;
    return count;
}

}  // namespace laglens::formats
