#include "tests/archive/generator/generated_archive.h"

#include <tbb/parallel_for.h>

#include <QDate>
#include <QDir>
#include <QtEndian>

#include <cmath>
#include <numbers>
#include <span>

#include "compute/core/error.h"

namespace laglens::test {
namespace {

constexpr Index kTemplateLength = 400;
constexpr Index kMaxMoveout = 500;
constexpr Index kEventExtent = kTemplateLength + kMaxMoveout;

constexpr int kRecordBytes = 4096;
constexpr int kFrameWords = 16;
constexpr int kFrameCount = kRecordBytes / (4 * kFrameWords) - 1;
constexpr Index kRecordSamples = Index{3} * (kFrameCount * (kFrameWords - 1) - 2);

/// A stateless hash, so that any sample can be generated independently of earlier ones.
std::uint64_t splitMix64(std::uint64_t value) {
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

/// Returns element `index` of pseudo-random `stream`, in [-`amplitude`, `amplitude`).
int getRandomInt(std::uint64_t stream, Index index, int amplitude) {
    return static_cast<int>((splitMix64((stream << 40) + index) >> 32) * 2 * amplitude >> 32) - amplitude;
}

Index getMoveout(int kernel, int channel) {
    return channel == 0 ? 0 : kMaxMoveout / 2 + 1 + getRandomInt(5000 + kernel, channel, kMaxMoveout / 2 - 1);
}

QString getStationCode(int channel) { return QString("S%1").arg(channel / 3, 2, 10, QChar('0')); }

QString getChannelCode(int channel) { return QString("BH") + "ENZ"[channel % 3]; }

QDate getDate(Index day) { return QDate(2024, 1, 1).addDays(day); }

/// Before this sample each kernel has one event, and there are no gaps.
Index getTemplateRegionEnd(const GeneratedArchive& archive) { return (3 + 2 * archive.kernelCount) * kEventExtent; }

Range getCommonGap(const GeneratedArchive& archive) {
    const Index day = archive.samplesPerDay();
    return {day * archive.dayCount - day / 2, day * archive.dayCount - day / 3};
}

/// Returns sorted ranges. Channel 0 has only the common gap, so that every event has a position on it.
std::vector<Range> getRecordedRanges(const GeneratedArchive& archive, int channel, int day) {
    const Index length = archive.samplesPerDay();
    std::vector gaps{getCommonGap(archive)};
    if (channel > 0 && (channel + day) % 3 == 0) {
        const Index start = day * length + length / 2 + length / 100 * (channel % 40);
        if (start > getTemplateRegionEnd(archive)) gaps.push_back({start, start + length / 150 + channel});
    }
    std::vector<Range> ranges{{day * length, (day + 1) * length}};
    for (const Range gap : mergeRanges(gaps)) {
        const Range last = ranges.back();
        if (last.intersection(gap).empty()) continue;
        ranges.back().end = gap.begin;
        ranges.push_back({gap.end, last.end});
    }
    return ranges;
}

/// Differences between consecutive counts fit in 10 bits.
std::vector<std::int32_t> generateCounts(int channel, Range range, std::span<const GeneratedArchive::Event> allEvents,
                                         Index samplesPerDay) {
    constexpr Index kDriftStep = 64;
    std::vector<std::int32_t> counts(range.size());
    for (Index first = 0; first < range.size(); first += kDriftStep) {
        const auto drift =
            static_cast<int>(20'000 + 500 * std::sin(2.5 * (range.begin + first) / samplesPerDay + channel));
        for (Index index = first; index < std::min(first + kDriftStep, range.size()); ++index)
            counts[index] = drift + getRandomInt(channel, range.begin + index, 50);
    }
    for (const auto& [kernel, sample] : allEvents) {
        const Index start = sample + getMoveout(kernel, channel);
        const Range overlap = range.intersection({start, start + kTemplateLength});
        for (Index position = overlap.begin; position < overlap.end; ++position) {
            const double taper = std::sin(std::numbers::pi * (position - start) / kTemplateLength);
            counts[position - range.begin] += static_cast<int>(
                taper * getRandomInt(1000 + kernel, channel * kTemplateLength + position - start, 150));
        }
    }
    return counts;
}

/// miniSEED 2 with blockette 1000, and three differences in every word.
void appendRecord(QByteArray& file, const QByteArray& codes, double rate, Index position,
                  std::span<const std::int32_t> counts) {
    QByteArray record = ("000001D " + codes).leftJustified(kRecordBytes, '\0');
    const auto writeBigEndian = [bytes = record.data()](int offset, auto value) {
        qToBigEndian(value, bytes + offset);
    };
    const Index ticks = std::llround(position / rate * 10'000);
    const Index seconds = ticks / 10'000;
    writeBigEndian(20, static_cast<std::uint16_t>(getDate(seconds / 86'400).year()));
    writeBigEndian(22, static_cast<std::uint16_t>(getDate(seconds / 86'400).dayOfYear()));
    writeBigEndian(24,
                   static_cast<std::uint32_t>(seconds / 3600 % 24 << 24 | seconds / 60 % 60 << 16 | seconds % 60 << 8));
    writeBigEndian(28, static_cast<std::uint16_t>(ticks % 10'000));
    writeBigEndian(30, static_cast<std::uint16_t>(counts.size()));
    writeBigEndian(32, static_cast<std::int16_t>(std::lround(rate < 1 ? -1 / rate : rate)));
    writeBigEndian(34, std::int16_t{1});
    writeBigEndian(36, std::uint32_t{1});
    writeBigEndian(44, std::uint32_t{64 << 16 | 48});
    writeBigEndian(48, std::uint32_t{1000 << 16});
    writeBigEndian(52, std::uint32_t{11 << 24 | 1 << 16 | 12 << 8});
    writeBigEndian(68, counts.front());
    writeBigEndian(72, counts.back());
    const auto encodeDifference = [&](std::size_t index) -> std::uint32_t {
        return index == 0 || index >= counts.size() ? 0 : (counts[index] - counts[index - 1]) & 0x3ff;
    };
    std::size_t next = 0;
    for (int frame = 1; frame <= kFrameCount; ++frame) {
        std::uint32_t controlWord = 0;
        for (int word = frame == 1 ? 3 : 1; word < kFrameWords && next < counts.size(); ++word, next += 3) {
            controlWord |= 2U << (30 - 2 * word);
            writeBigEndian(4 * (kFrameWords * frame + word), 3U << 30 | encodeDifference(next) << 20 |
                                                                 encodeDifference(next + 1) << 10 |
                                                                 encodeDifference(next + 2));
        }
        writeBigEndian(4 * kFrameWords * frame, controlWord);
    }
    file += record;
}

void saveFile(const QString& path, const QByteArray& bytes) {
    QFile file(path);
    if (!file.open(QIODevice::WriteOnly) || file.write(bytes) != bytes.size() || !file.flush())
        throw Error(path.toStdString() + ": " + file.errorString().toStdString());
}

}  // namespace

std::vector<GeneratedArchive::Event> GeneratedArchive::listEvents() const {
    const Index day = samplesPerDay();
    std::vector<Index> samples(kernelCount);
    for (int kernel = 0; kernel < kernelCount; ++kernel) samples[kernel] = (3 + 2 * kernel) * kEventExtent;
    for (Index sample = samples.back() + eventSpacing; sample < day * dayCount - 4 * eventSpacing;
         sample += eventSpacing) {
        const Index jitteredSample = sample + getRandomInt(9000, sample, static_cast<int>(eventSpacing / 4));
        if ((jitteredSample + 3 * kEventExtent) % day > 6 * kEventExtent) samples.push_back(jitteredSample);
    }
    for (Index midnight = 1 + getTemplateRegionEnd(*this) / day; midnight < dayCount; ++midnight)
        samples.push_back(midnight * day - 1 - 37 * midnight % kEventExtent);
    std::ranges::sort(samples);
    std::vector<Event> eventList;
    for (const Index sample : samples) {
        if (getCommonGap(*this).intersection({sample - kEventExtent, sample + 2 * kEventExtent}).empty())
            eventList.push_back({static_cast<int>(eventList.size() % kernelCount), sample});
    }
    return eventList;
}

QString GeneratedArchive::getFilePath(int channel, int day) const {
    return QString("%3/XX/%1/%2.D/XX.%1..%2.D.%3.%4")
        .arg(getStationCode(channel), getChannelCode(channel))
        .arg(getDate(day).year())
        .arg(getDate(day).dayOfYear(), 3, 10, QChar('0'));
}

QString GeneratedArchive::getCorruptFilePath() const {
    return getFilePath(1, static_cast<int>(1 + getTemplateRegionEnd(*this) / samplesPerDay()));
}

QStringList GeneratedArchive::makeScanArguments() const {
    return {"archive",
            "--windows",
            "templates.csv",
            "--band",
            QString::number(0.04 * rate),
            QString::number(0.3 * rate),
            "--threshold",
            "12mad"};
}

void GeneratedArchive::write(const QString& directory) const {
    const std::vector<Event> allEvents = listEvents();
    const QDir root(directory + "/archive");
    QString templates = "name,trace,start,length_s\n";
    for (int channel = 0; channel < channelCount; ++channel) {
        for (int day = 0; day < dayCount; ++day) {
            if (getDate(day).dayOfYear() == 1) root.mkpath(QFileInfo(getFilePath(channel, day)).path());
        }
        for (const auto& [kernel, sample] : std::span(allEvents).first(kernelCount)) {
            templates += QString("k%1,XX.%2..%3,%4,%5\n")
                             .arg(kernel)
                             .arg(getStationCode(channel), getChannelCode(channel))
                             .arg(1.0 * (sample + getMoveout(kernel, channel)) / rate, 0, 'f', 4)
                             .arg(1.0 * kTemplateLength / rate);
        }
    }
    saveFile(directory + "/templates.csv", templates.toUtf8());

    tbb::parallel_for(0, channelCount * dayCount, [&](int index) {
        const int channel = index / dayCount;
        const int day = index % dayCount;
        const QByteArray codes = (getStationCode(channel).leftJustified(7) + getChannelCode(channel) + "XX").toLatin1();
        QByteArray bytes;
        for (const Range range : getRecordedRanges(*this, channel, day)) {
            const std::vector<std::int32_t> counts = generateCounts(channel, range, allEvents, samplesPerDay());
            for (Index first = 0; first < range.size(); first += kRecordSamples) {
                appendRecord(bytes, codes, rate, range.begin + first,
                             std::span(counts).subspan(first, std::min(kRecordSamples, range.size() - first)));
            }
        }
        if (getFilePath(channel, day) == getCorruptFilePath()) {
            for (Index byteIndex = 0; char& byte : bytes) byte = static_cast<char>(splitMix64(byteIndex++));
        }
        saveFile(root.filePath(getFilePath(channel, day)), bytes);
    });
}

}  // namespace laglens::test
