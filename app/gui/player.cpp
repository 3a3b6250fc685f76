#include "app/gui/player.h"

#include <QAudioSink>
#include <QMediaDevices>

#include "app/gui/audio_clip.h"
#include "app/gui/gallery_source.h"

namespace laglens::gui {
namespace {

constexpr int kPlayHeadIntervalMs = 16;

struct PcmBuffer {
    QByteArray frames;
    double speed;
};

/// Encodes 16-bit frames, which every device supports, followed by silence that flushes the device's buffer.
PcmBuffer encodePcm(const Trace& trace, Range positions, std::optional<widgets::Extent> band,
                    const QAudioFormat& format) {
    constexpr qint64 kSilenceMicroseconds = 300'000;
    const AudioClip clip = AudioClip::fromTrace(trace, positions, format.sampleRate(), band);
    QByteArray frames(std::ssize(clip.samples) * format.bytesPerFrame() + format.bytesForDuration(kSilenceMicroseconds),
                      0);
    auto* out = reinterpret_cast<std::int16_t*>(frames.data());
    for (const float sample : clip.samples) out = std::fill_n(out, format.channelCount(), std::lround(sample * 32767));
    return {frames, clip.speed};
}

}  // namespace

Player::Player(Session& session) : m_session(session) {
    m_positionTimer.setInterval(kPlayHeadIntervalMs);
    connect(&session, &Session::sceneReplaced, this, &Player::stop);
    connect(&session.worker(), &project::Worker::taskFailed, this, [this](project::Worker::TaskId task) {
        if (task == m_task) stop();
    });
}

Player::~Player() { m_session.worker().cancel(m_task); }

void Player::togglePlayback() {
    if (isPlaying()) return stop();
    play();
}

void Player::play() {
    figures::Timeline& timeline = m_session.timeline();
    if (!timeline.currentTrace()) return;
    const figures::Scene::TraceRange visibleRange{
        m_session.context().currentTrace,
        timeline.mapTimesToPositions(*timeline.currentTrace(), timeline.zoom()->visibleRange())};
    const figures::Scene::TraceRange playbackRange =
        m_session.getSelectedRange().value_or(m_session.scene().getCurrentTraceRange().value_or(visibleRange));
    if (playbackRange.positions.empty()) return;
    const figures::SceneContext& context = m_session.context();
    std::optional<widgets::Extent> band = context.selection ? context.selectedBand : std::nullopt;
    if (const KernelEntry* entry = context.findCurrentKernelEntry(); entry && !band)
        band = getKernelBand(entry->kernel, m_session.document().parameters);
    playRange((*m_session.result().traces)[playbackRange.trace], playbackRange.positions, band);
}

bool Player::hasAudioDevice() { return !QMediaDevices::defaultAudioOutput().isNull(); }

void Player::playRange(const Trace& trace, Range positions, std::optional<widgets::Extent> band) {
    if (isPlaying()) stop();
    const QAudioDevice device = QMediaDevices::defaultAudioOutput();
    if (device.isNull()) return emit playbackFailed(tr("There is no audio device to play on."));
    QAudioFormat format = device.preferredFormat();
    format.setSampleFormat(QAudioFormat::Int16);

    const widgets::Extent times = m_session.timeline().mapPositionsToTimes(trace, positions);
    m_task = m_session.worker().submit(
        project::Worker::Priority::Visible, [=](const Job&) { return encodePcm(trace, positions, band, format); },
        [=, this](const PcmBuffer& pcm) {
            m_task = 0;
            m_frames.setData(pcm.frames);
            m_frames.open(QIODevice::ReadOnly);
            m_sink = std::make_unique<QAudioSink>(device, format);
            m_sink->start(&m_frames);
            if (m_sink->error() != QAudio::NoError) {
                stop();
                return emit playbackFailed(tr("%1 could not be opened for playing.").arg(device.description()));
            }
            connect(&m_positionTimer, &QTimer::timeout, m_sink.get(), [this, times, speed = pcm.speed] {
                if (m_sink->state() == QAudio::StoppedState ||
                    (m_sink->state() == QAudio::IdleState && m_frames.atEnd()))
                    return stop();
                emit positionChanged(times.clamp(times.low + m_sink->elapsedUSecs() * 1e-6 * speed));
            });
            m_positionTimer.start();
            emit started(pcm.speed);
        });
}

void Player::stop() {
    m_session.worker().cancel(std::exchange(m_task, 0));
    m_positionTimer.stop();
    m_sink.reset();
    m_frames.close();
    m_frames.setData({});
    emit positionChanged({});
}

}  // namespace laglens::gui
