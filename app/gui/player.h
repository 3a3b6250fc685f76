#pragma once

#include <QBuffer>

#include "app/gui/session.h"

class QAudioSink;

namespace laglens::gui {

/// Plays the selection, else the current match, else the visible range.
class Player : public QObject {
    Q_OBJECT

public:
    explicit Player(Session& session);
    ~Player() override;

    bool isPlaying() const { return m_task != 0 || m_sink; }
    void togglePlayback();

    /// Replaces any playback with `positions` of `trace`. `band`, in Hz, decides whether it is slowed as ultrasound.
    void playRange(const Trace& trace, Range positions, std::optional<widgets::Extent> band);
    void stop();

    static bool hasAudioDevice();

signals:
    /// `time` is on the time axis; nullopt when playback stops.
    void positionChanged(std::optional<double> time);
    void started(double speed);
    void playbackFailed(const QString& reason);

private:
    void play();

    Session& m_session;
    project::Worker::TaskId m_task = 0;
    QBuffer m_frames;
    std::unique_ptr<QAudioSink> m_sink;
    QTimer m_positionTimer;
};

}  // namespace laglens::gui
