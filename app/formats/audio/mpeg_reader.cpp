// MPEG audio layers I to III, through libmpg123. libsndfile would stop at a length that is estimated from the first
// frame, or at the end of the first of several concatenated files.
#include <mpg123.h>

#include <array>
#include <cmath>

#include "app/formats/audio/audio_segments.h"
#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"

namespace laglens::formats {
namespace {

/// The bits of a frame header that hold the sync code, the version, the layer and the rate.
constexpr Index kMpegStreamBits = 0xfffe0c00;

/// In bytes. 0 if `header` is invalid, or has the free bit rate and so states no size.
Index computeMpegFrameSize(Index header) {
    // In kbit/s: layers I, II and III of MPEG-1, then layer I and layers II and III of MPEG-2 and 2.5.
    static constexpr std::array<std::array<int, 16>, 5> kBitRates{{
        {0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
    }};
    const Index version = (header >> 19) & 3;
    const Index layer = 4 - ((header >> 17) & 3);
    const Index rateCode = (header >> 10) & 3;
    if (header >> 21 != 0x7ff || version == 1 || layer == 4 || rateCode == 3) return 0;
    const bool isMpeg1 = version == 3;
    const Index bitRate = Index{1000} * kBitRates[isMpeg1 ? layer - 1 : layer == 1 ? 3 : 4][(header >> 12) & 15];
    const Index rate = std::array{44100, 48000, 32000}[rateCode] / (isMpeg1 ? 1 : version == 2 ? 2 : 4);
    const Index padding = (header >> 9) & 1;
    if (bitRate == 0) return 0;
    if (layer == 1) return 4 * (12 * bitRate / rate + padding);
    return (layer == 3 && !isMpeg1 ? 72 : 144) * bitRate / rate + padding;
}

class MpegDecoder {
public:
    explicit MpegDecoder(std::string_view bytes) : m_bytes(bytes) {
        if (!m_handle) throw std::bad_alloc();
        mpg123_param(handle(), MPG123_ADD_FLAGS, MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_QUIET, 0);
        mpg123_param(handle(), MPG123_RESYNC_LIMIT, -1, 0);
        mpg123_open_feed(handle());
    }

    void decodeInto(Recording& recording) {
        constexpr std::size_t kFeedSize = 16 << 10;
        for (std::size_t offset = 0; offset < m_bytes.size(); offset += kFeedSize) {
            const std::string_view chunk = m_bytes.substr(offset, kFeedSize);
            mpg123_feed(handle(), reinterpret_cast<const unsigned char*>(chunk.data()), chunk.size());
            while (decodeFrame()) {
            }
            flushPending();
        }
        finishSegment();
        const bool isFrameCountKnown = assignGapLengths();
        addAudioTraces(recording, m_segments);
        if (m_skippedByteCount > 0) {
            recording.warnings.push_back(
                concatText("the file is damaged: skipped ", formatCount(m_skippedByteCount, "byte"),
                           " between frames; the sound lost there is a gap, whose length is ",
                           isFrameCountKnown && m_gaps.size() == 1 ? "known from the header" : "estimated"));
        } else if (m_segments.front().length() < m_declaredLength) {
            recording.warnings.push_back(concatText("the file is cut or damaged: only ", m_segments.front().length(),
                                                    " of its ", m_declaredLength, " samples could be decoded"));
        }
    }

private:
    struct Gap {
        std::size_t nextSegment = 0;
        double estimatedFrameCount = 0;  ///< Skipped bytes divided by the average frame size.
    };

    mpg123_handle* handle() const { return m_handle.get(); }

    /// Returns false when the decoder needs more input.
    bool decodeFrame() {
        off_t number = 0;
        unsigned char* audio = nullptr;
        std::size_t size = 0;
        const int status = mpg123_decode_frame(handle(), &number, &audio, &size);
        if (status == MPG123_OK) {
            addFrame(number, {reinterpret_cast<const float*>(audio), size / sizeof(float)});
        } else if (status == MPG123_NEW_FORMAT && m_channelCount == 0) {
            // Before any audio, a stream of unknown size has a length only if a header states it.
            m_declaredLength = mpg123_length(handle());
            m_declaredFrameCount = mpg123_framelength(handle());
        } else if (status != MPG123_NEW_FORMAT && status != MPG123_NEED_MORE) {
            throw Error(concatText("cannot be read as audio: ", mpg123_strerror(handle())));
        }
        return status != MPG123_NEED_MORE;
    }

    void addFrame(Index number, std::span<const float> values) {
        mpg123_frameinfo frame{};
        mpg123_info(handle(), &frame);
        const Index start = mpg123_framepos(handle());

        // Corrupt bytes can parse as a frame of another format, but no second such frame follows.
        if (m_channelCount > 0 && readFormatSignature(start) != m_streamBits &&
            readFormatSignature(start + frame.framesize) != readFormatSignature(start)) {
            ++m_falseFrameCount;
            return;
        }
        // Tags lie between the frames of concatenated files. Any other bytes there are lost audio, unless the declared
        // frame count has been reached.
        const bool followsGap =
            m_channelCount > 0 && start > m_frameEnd && !isTagAt(m_frameEnd) && m_frameCount != m_declaredFrameCount;
        if (followsGap || m_channelCount == 0 || readFormatSignature(start) != m_streamBits) {
            finishSegment();
            mpg123_getformat(handle(), &m_rate, &m_channelCount, nullptr);
            m_collector = DeinterleavingBuffer(m_channelCount);
            m_streamBits = readFormatSignature(start);
            m_samplesPerFrame = mpg123_spf(handle());
        }
        if (followsGap) {
            m_gaps.push_back({m_segments.size(), (start - m_frameEnd) / m_averageFrameSize});
            m_skippedByteCount += start - m_frameEnd;
        }
        m_pending.insert(m_pending.end(), values.begin(), values.end());
        m_frameEnd = start + frame.framesize;
        m_averageFrameSize =
            m_frameCount == 0 ? frame.framesize : std::lerp(m_averageFrameSize, frame.framesize, 1.0 / 16);
        m_frameCount = number + 1 - m_falseFrameCount;
    }

    /// The bits of a frame's header that stay the same through a stream: sync, version, layer, rate and whether it is
    /// mono.
    Index readFormatSignature(Index offset) const {
        if (offset < 0 || offset + 4 > std::ssize(m_bytes)) return 0;
        const Index header = BinaryFields{m_bytes}.u32(offset);
        return (header & kMpegStreamBits) | ((header & 0xc0) == 0xc0 ? 1 : 0);
    }

    bool isTagAt(Index offset) const {
        const std::string_view rest = m_bytes.substr(std::min<std::size_t>(offset, m_bytes.size()));
        return rest.starts_with("ID3") || rest.starts_with("TAG") || rest.starts_with("APETAGEX") ||
               rest.starts_with("LYRICSBEGIN");
    }

    /// Frames have no timestamps. If the header declares the frame count and the file is not truncated, distributes the
    /// missing frames over the gaps and returns true. Otherwise estimates each gap from its size in bytes.
    bool assignGapLengths() {
        const bool isFrameCountKnown =
            m_declaredFrameCount >= m_frameCount && (m_frameEnd == std::ssize(m_bytes) || isTagAt(m_frameEnd));
        double totalEstimate = 0;
        for (const Gap& gap : m_gaps) totalEstimate += gap.estimatedFrameCount;
        double lostFrameCount = 0;
        for (const Gap& gap : m_gaps) {
            const Index previousLostCount = std::llround(lostFrameCount);
            lostFrameCount += gap.estimatedFrameCount *
                              (isFrameCountKnown ? (m_declaredFrameCount - m_frameCount) / totalEstimate : 1);
            m_segments[gap.nextSegment].gapBefore =
                (std::llround(lostFrameCount) - previousLostCount) * m_samplesPerFrame;
        }
        return isFrameCountKnown;
    }

    void flushPending() {
        if (!m_pending.empty()) m_collector.add(m_pending.data(), std::ssize(m_pending) / m_channelCount);
        m_pending.clear();
    }

    void finishSegment() {
        flushPending();
        if (m_channelCount > 0) m_segments.push_back({static_cast<double>(m_rate), m_collector.channels()});
    }

    std::string_view m_bytes;
    std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> m_handle{mpg123_new(nullptr, nullptr), mpg123_delete};
    std::vector<AudioSegment> m_segments;
    DeinterleavingBuffer m_collector{0};
    std::vector<float> m_pending;

    // The format of the current segment.
    long m_rate = 0;
    int m_channelCount = 0;
    Index m_streamBits = 0;
    Index m_samplesPerFrame = 0;

    Index m_declaredLength = 0;
    Index m_declaredFrameCount = 0;
    Index m_frameCount = 0;
    Index m_falseFrameCount = 0;
    Index m_frameEnd = 0;
    double m_averageFrameSize = 1;
    Index m_skippedByteCount = 0;
    std::vector<Gap> m_gaps;
};

}  // namespace

bool startsWithMpegFrames(std::string_view head) {
    constexpr int kRequiredFrameCount = 8;
    const BinaryFields fields{head};
    if (head.size() < 4 || fields.u16(0) < 0xffe0) return false;
    // An encoder's own header in the first frame is a signature.
    const std::string_view start = head.substr(0, 48);
    if (start.contains("Xing") || start.contains("Info") || start.contains("VBRI")) return true;
    Index offset = 0;
    for (int frameCount = 0; frameCount < kRequiredFrameCount; ++frameCount) {
        if (offset + 4 > std::ssize(head) || head.substr(offset).starts_with("TAG")) return frameCount >= 3;
        const Index header = fields.u32(offset);
        const Index size = computeMpegFrameSize(header);
        if (size == 0 || ((header ^ fields.u32(0)) & kMpegStreamBits) != 0) return false;
        offset += size;
    }
    return true;
}

Recording readMpegAudio(ByteSource& source) {
    Recording recording;
    MpegDecoder(source.readAll()).decodeInto(recording);
    return recording;
}

}  // namespace laglens::formats
