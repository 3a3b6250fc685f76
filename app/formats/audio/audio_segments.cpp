#include "app/formats/audio/audio_segments.h"

#include <utility>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"

namespace laglens::formats {
namespace {

/// All `segments` must have the same rate and channel count.
void addChannels(Recording& recording, std::span<const AudioSegment> segments) {
    for (std::size_t channel = 0; channel < segments.front().channels.size(); ++channel) {
        Trace trace{.rate = validateRate(segments.front().rate)};
        for (auto segment = segments.begin(); segment != segments.end();) {
            const Index position = trace.length() + segment->gapBefore;
            std::vector<Samples> contiguous;
            do {
                contiguous.push_back(segment->channels[channel]);
                ++segment;
            } while (segment != segments.end() && segment->gapBefore == 0);
            trace.segments.push_back({position, Samples::concatenate(contiguous)});
        }
        recording.traces.push_back(std::move(trace));
    }
}

}  // namespace

void addAudioTraces(Recording& recording, std::span<const AudioSegment> segments) {
    std::vector<AudioSegment> nonEmpty;
    for (Index gap = 0; const AudioSegment& segment : segments) {
        gap += segment.gapBefore;
        if (segment.length() > 0) nonEmpty.push_back({segment.rate, segment.channels, std::exchange(gap, 0)});
    }
    if (nonEmpty.empty()) throw Error("holds no audio that can be decoded: it is empty or damaged");
    for (auto first = nonEmpty.begin(); first != nonEmpty.end();) {
        const auto last = std::find_if(first, nonEmpty.end(), [&](const AudioSegment& segment) {
            return segment.rate != first->rate || segment.channels.size() != first->channels.size();
        });
        addChannels(recording, {first, last});
        first = last;
    }
    recording.isAudio = recording.traces.size() == nonEmpty.front().channels.size();
    if (!recording.isAudio)
        recording.warnings.emplace_back("its rate or its number of channels changes, and each part has its own traces");
}

void DeinterleavingBuffer::appendBlock(const Samples& block) {
    m_sampleCount += block.size();
    requireMemory(2.0 * m_sampleCount * block.bytesPerSample());
    const Rows rows{block, block.size() / std::ssize(m_blocks)};
    for (Index channel = 0; channel < rows.count(); ++channel) m_blocks[channel].push_back(rows.row(channel));
}

std::vector<Samples> DeinterleavingBuffer::channels() const {
    std::vector<Samples> channels(m_blocks.size());
    std::ranges::transform(m_blocks, channels.begin(), [](const auto& blocks) { return Samples::concatenate(blocks); });
    return channels;
}

}  // namespace laglens::formats
