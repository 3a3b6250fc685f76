#pragma once

#include <sndfile.h>

#include <vector>

#include "app/formats/common/source.h"

namespace laglens::formats {

/// One decoder of libsndfile, with its own position in a Source, which must outlive it.
class AudioFile {
public:
    /// The location and format of the audio data in a Source. By default they come from its header.
    struct DataLayout {
        Index firstByte = 0;
        SF_INFO raw{};  ///< If set, headerless frames of this format run from `firstByte` to the end.
    };

    explicit AudioFile(const ByteSource& source) : AudioFile(source, DataLayout()) {}
    AudioFile(const ByteSource& source, const DataLayout& layout);
    AudioFile(const AudioFile&) = delete;
    AudioFile& operator=(const AudioFile&) = delete;

    /// Another decoder of the same audio, at its start.
    AudioFile reopen() const { return {m_source, m_layout}; }

    /// Null if the source cannot be opened; errorMessage() then gives the cause.
    SNDFILE* handle() const { return m_handle.get(); }
    const std::string& errorMessage() const { return m_errorMessage; }
    const SF_INFO& info() const { return m_info; }
    int encoding() const { return m_info.format & SF_FORMAT_SUBMASK; }
    const ByteSource& source() const { return m_source; }

    /// The byte offset in the source of the next read.
    Index readOffset() const { return m_layout.firstByte + m_offset; }

    Index read(short* out, Index frameCount) const { return sf_readf_short(handle(), out, frameCount); }
    Index read(float* out, Index frameCount) const { return sf_readf_float(handle(), out, frameCount); }
    Index read(double* out, Index frameCount) const { return sf_readf_double(handle(), out, frameCount); }

private:
    Index size() const { return m_source.size() - m_layout.firstByte; }
    sf_count_t seek(Index offset, int whence);
    sf_count_t readBytes(char* out, Index count);

    const ByteSource& m_source;
    DataLayout m_layout;
    Index m_offset = 0;  ///< From DataLayout::firstByte.
    std::vector<char> m_buffer;
    Range m_bufferedRange;
    SF_INFO m_info;
    std::string m_errorMessage;
    std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> m_handle{nullptr, sf_close};
};

}  // namespace laglens::formats
