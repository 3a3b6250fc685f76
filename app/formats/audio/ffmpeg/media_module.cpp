#include "app/formats/audio/media_module.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

namespace laglens::formats {
namespace {

template <class Object, void (*Free)(Object**)>
struct FfmpegDeleter {
    void operator()(Object* object) const { Free(&object); }
};

template <class Object, void (*Free)(Object**)>
using FfmpegPointer = std::unique_ptr<Object, FfmpegDeleter<Object, Free>>;

template <class Object>
Object* requireAllocated(Object* object) {
    if (object == nullptr) throw std::bad_alloc();
    return object;
}

std::string formatFfmpegError(int code) {
    std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
    av_strerror(code, text.data(), text.size());
    return text.data();
}

/// An AVIOContext on the bytes of a MediaRequest.
class RequestStream {
public:
    explicit RequestStream(const MediaRequest& request) : m_request(request) {
        constexpr int kBufferSize = 32 << 10;
        auto* buffer = static_cast<unsigned char*>(requireAllocated(av_malloc(kBufferSize)));
        m_context = requireAllocated(avio_alloc_context(buffer, kBufferSize, 0, this, readBytes, nullptr, seekTo));
    }
    RequestStream(const RequestStream&) = delete;
    RequestStream& operator=(const RequestStream&) = delete;
    ~RequestStream() {
        av_free(m_context->buffer);
        avio_context_free(&m_context);
    }

    AVIOContext* context() const { return m_context; }

private:
    static int readBytes(void* opaque, std::uint8_t* out, int count) {
        auto& stream = *static_cast<RequestStream*>(opaque);
        const Index readCount = stream.m_request.readAt(stream.m_offset, reinterpret_cast<char*>(out), count);
        stream.m_offset += readCount;
        return readCount > 0 ? static_cast<int>(readCount) : AVERROR_EOF;
    }

    /// libavformat converts a relative offset to SEEK_SET before it calls this.
    static std::int64_t seekTo(void* opaque, std::int64_t offset, int whence) {
        auto& stream = *static_cast<RequestStream*>(opaque);
        if ((whence & AVSEEK_SIZE) != 0) return stream.m_request.byteCount;
        if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
        return stream.m_offset = offset;
    }

    const MediaRequest& m_request;
    AVIOContext* m_context = nullptr;
    Index m_offset = 0;
};

template <class Stored>
void copyInterleaved(const AVFrame& frame, double zeroLevel, double scale, std::vector<double>& values) {
    const Index channelCount = frame.ch_layout.nb_channels;
    const bool isPlanar = av_sample_fmt_is_planar(static_cast<AVSampleFormat>(frame.format)) != 0;
    const Index planeCount = isPlanar ? channelCount : 1;
    values.resize(frame.nb_samples * channelCount);
    const Index planeLength = std::ssize(values) / planeCount;
    for (Index plane = 0; plane < planeCount; ++plane) {
        const auto* stored = reinterpret_cast<const Stored*>(frame.extended_data[plane]);
        for (Index index = 0; index < planeLength; ++index)
            values[index * planeCount + plane] = (static_cast<double>(stored[index]) - zeroLevel) * scale;
    }
}

void convertFrame(const AVFrame& frame, std::vector<double>& values) {
    switch (av_get_packed_sample_fmt(static_cast<AVSampleFormat>(frame.format))) {
        case AV_SAMPLE_FMT_U8: return copyInterleaved<std::uint8_t>(frame, 128, 0x1p-7, values);
        case AV_SAMPLE_FMT_S16: return copyInterleaved<std::int16_t>(frame, 0, 0x1p-15, values);
        case AV_SAMPLE_FMT_S32: return copyInterleaved<std::int32_t>(frame, 0, 0x1p-31, values);
        case AV_SAMPLE_FMT_S64: return copyInterleaved<std::int64_t>(frame, 0, 0x1p-63, values);
        case AV_SAMPLE_FMT_FLT: return copyInterleaved<float>(frame, 0, 1, values);
        default: return copyInterleaved<double>(frame, 0, 1, values);
    }
}

int getIntegerBitCount(const AVCodecContext& codec) {
    const AVCodecDescriptor* descriptor = avcodec_descriptor_get(codec.codec_id);
    const AVSampleFormat format = av_get_packed_sample_fmt(codec.sample_fmt);
    if (descriptor == nullptr || (descriptor->props & AV_CODEC_PROP_LOSSLESS) == 0 || format == AV_SAMPLE_FMT_FLT ||
        format == AV_SAMPLE_FMT_DBL) {
        return 0;
    }
    return codec.bits_per_raw_sample > 0 ? codec.bits_per_raw_sample : 8 * av_get_bytes_per_sample(format);
}

/// Apple's key keeps the time of the recording, whereas the `mvhd` box gets the time of each export.
std::string findCreationTime(const AVFormatContext& container) {
    for (const char* key : {"com.apple.quicktime.creationdate", "creation_time"}) {
        if (const AVDictionaryEntry* entry = av_dict_get(container.metadata, key, nullptr, 0)) return entry->value;
    }
    return {};
}

/// Returns the first decodable audio track that is enabled by default, or else the first decodable one, or null.
AVStream* selectAudioTrack(const AVFormatContext& container, int& audioTrackCount) {
    const auto isDefault = [](const AVStream* track) { return (track->disposition & AV_DISPOSITION_DEFAULT) != 0; };
    AVStream* selected = nullptr;
    for (AVStream* track : std::span(container.streams, container.nb_streams)) {
        track->discard = AVDISCARD_ALL;
        if (track->codecpar->codec_type != AVMEDIA_TYPE_AUDIO) continue;
        ++audioTrackCount;
        if (avcodec_find_decoder(track->codecpar->codec_id) == nullptr) continue;
        if (selected == nullptr || (isDefault(track) && !isDefault(selected))) selected = track;
    }
    if (selected != nullptr) selected->discard = AVDISCARD_DEFAULT;
    return selected;
}

/// Decodes the packets of one track, and positions the frames on the track's time axis.
class TrackDecoder {
public:
    TrackDecoder(const AVStream& track, const MediaRequest& request, MediaInfo& info)
        : m_track(track), m_request(request), m_info(info) {}

    /// Returns a negative FFmpeg error code on failure.
    int open() {
        const AVCodec* decoder = avcodec_find_decoder(m_track.codecpar->codec_id);
        m_codec.reset(requireAllocated(avcodec_alloc_context3(decoder)));
        if (const int status = avcodec_parameters_to_context(m_codec.get(), m_track.codecpar); status < 0)
            return status;
        m_codec->pkt_timebase = m_track.time_base;
        return avcodec_open2(m_codec.get(), decoder, nullptr);
    }

    /// A null `packet` flushes the decoder.
    void decodePacket(const AVPacket* packet) {
        int status = avcodec_send_packet(m_codec.get(), packet);
        while (status >= 0 && (status = avcodec_receive_frame(m_codec.get(), m_frame.get())) >= 0) emitFrame();
        if (packet == nullptr) m_info.integerBitCount = getIntegerBitCount(*m_codec);
        if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
        ++m_info.lostPacketCount;
        m_followsDiscontinuity = true;
        m_lostSeconds += m_frameSeconds;
    }

    /// The end of the track in seconds, if the header gives it.
    std::optional<double> getDeclaredEnd() const {
        if (m_track.duration <= 0) return {};
        return static_cast<double>(m_track.duration) * av_q2d(m_track.time_base);
    }

private:
    /// Returns the seconds by which the current frame starts after the end of the previous one. Phones' timestamps
    /// jitter, so a small difference counts only at the start and after a lost packet.
    double measureFrameDelay() {
        constexpr double kMaxJitterSeconds = 0.05;
        const bool followsDiscontinuity = std::exchange(m_followsDiscontinuity, false);
        const double lostSeconds = std::exchange(m_lostSeconds, 0);
        if (m_frame->pts == AV_NOPTS_VALUE || !getDeclaredEnd()) return lostSeconds;
        const double delay = static_cast<double>(m_frame->pts) * av_q2d(m_track.time_base) - m_endSeconds;
        return followsDiscontinuity || std::abs(delay) > kMaxJitterSeconds ? delay : 0;
    }

    void emitFrame() {
        constexpr double kMaxDelaySamples = 1e12;
        const int rate = m_frame->sample_rate;
        const int channelCount = m_frame->ch_layout.nb_channels;
        if (rate <= 0 || channelCount <= 0) return;
        const Index delay = std::llround(std::clamp(measureFrameDelay() * rate, -kMaxDelaySamples, kMaxDelaySamples));
        const Range kept{std::max<Index>(-delay, 0), m_frame->nb_samples};
        m_frameSeconds = 1.0 * m_frame->nb_samples / rate;
        if (kept.empty()) {
            m_followsDiscontinuity = true;
            return;
        }
        convertFrame(*m_frame, m_values);
        m_request.onFrame({rate, channelCount, std::max<Index>(delay, 0),
                           std::span(m_values).subspan(kept.begin * channelCount, kept.size() * channelCount)});
        m_endSeconds += static_cast<double>(delay + kept.end) / rate;
    }

    const AVStream& m_track;
    const MediaRequest& m_request;
    MediaInfo& m_info;
    FfmpegPointer<AVCodecContext, avcodec_free_context> m_codec;
    FfmpegPointer<AVFrame, av_frame_free> m_frame{requireAllocated(av_frame_alloc())};
    std::vector<double> m_values;
    double m_endSeconds = 0;    ///< Of the frames that have been passed on.
    double m_frameSeconds = 0;  ///< The length of the previous frame.
    double m_lostSeconds = 0;   ///< Estimated from the lost packets since that frame, for a stream without timestamps.
    bool m_followsDiscontinuity = true;
};

int rejectExternalReference(AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
    return AVERROR(EPERM);
}

}  // namespace

void laglensDecodeMedia(const MediaRequest& request, MediaInfo& info) {
    static std::once_flag logLevelFlag;
    std::call_once(logLevelFlag, av_log_set_level, AV_LOG_QUIET);
    const AVInputFormat* demuxer = av_find_input_format(request.demuxer);
    if (demuxer == nullptr) {
        info.errorMessage = formatFfmpegError(AVERROR_DEMUXER_NOT_FOUND);
        return;
    }
    const RequestStream stream(request);
    AVFormatContext* context = requireAllocated(avformat_alloc_context());
    context->pb = stream.context();
    context->io_open = rejectExternalReference;
    AVDictionary* options = nullptr;
    av_dict_set(&options, "ignore_editlist", "1", 0);
    // A named demuxer is not probed for, so no playlist format can be selected. On failure this frees `context`.
    const int openStatus = avformat_open_input(&context, "", demuxer, &options);
    av_dict_free(&options);
    if (openStatus < 0) {
        info.errorMessage = formatFfmpegError(openStatus);
        return;
    }
    const FfmpegPointer<AVFormatContext, avformat_close_input> container(context);
    info.creationTime = findCreationTime(*container);
    const AVStream* track = selectAudioTrack(*container, info.audioTrackCount);
    if (track == nullptr) {
        if (info.audioTrackCount > 0) info.errorMessage = formatFfmpegError(AVERROR_DECODER_NOT_FOUND);
        return;
    }
    info.trackId = static_cast<std::uint32_t>(track->id);
    info.ticksPerSecond = av_q2d(av_inv_q(track->time_base));
    TrackDecoder decoder(*track, request, info);
    if (const int status = decoder.open(); status < 0) {
        info.errorMessage = formatFfmpegError(status);
        return;
    }
    const FfmpegPointer<AVPacket, av_packet_free> packet(requireAllocated(av_packet_alloc()));
    int status = 0;
    for (; (status = av_read_frame(container.get(), packet.get())) >= 0; av_packet_unref(packet.get())) {
        if (packet->stream_index == track->index && packet->size > 0) decoder.decodePacket(packet.get());
    }
    if (status != AVERROR_EOF) ++info.lostPacketCount;
    decoder.decodePacket(nullptr);
    info.declaredSeconds = decoder.getDeclaredEnd().value_or(0);
}

}  // namespace laglens::formats
