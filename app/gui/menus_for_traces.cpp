// The actions of the View menu that order, scale and mark traces.
#include <QActionGroup>

#include "app/gui/menus.h"

namespace laglens::gui {

void Menus::addTraceViewActions(QMenu* menu) {
    const auto withViewUpdate = [this](const std::function<void()>& change) {
        return [this, change] {
            change();
            m_session.notifyViewChanged();
        };
    };
    const Condition showsTraces = [this] { return hasTraces(); };
    const auto stepEvent = [this](int offset) {
        m_session.timeline().showEvent(m_session.timeline().getCurrentEvent() + offset);
    };
    const Condition hasEvents = [this] { return !m_session.timeline().getEvents().empty(); };
    addAction(menu, {tr("Next event"), {"]"}, hasEvents}, withViewUpdate([stepEvent] { stepEvent(1); }));
    addAction(menu, {tr("Previous event"), {"["}, hasEvents}, withViewUpdate([stepEvent] { stepEvent(-1); }));

    QMenu* viewMenu = menu->addMenu(tr("Sho&w the traces"));
    auto* views = new QActionGroup(this);
    const auto addView = [&](figures::TraceView view, const QString& text) {
        views->addAction(addToggle(
            viewMenu, {text, {}, showsTraces}, [this, view] { return m_session.context().traceView == view; },
            withViewUpdate([this, view] {
                m_session.context().traceView = view;
                m_session.context().showsSpectrogram = false;
                m_session.timeline().update();
            })));
    };
    addView(figures::TraceView::Automatic, tr("&Automatically"));
    addView(figures::TraceView::Waveforms, tr("As &waveforms"));
    addView(figures::TraceView::Image, tr("As an &image"));

    QMenu* orderMenu = menu->addMenu(tr("Order the &traces"));
    auto* orders = new QActionGroup(this);
    const auto addOrder = [&](figures::LaneOrder order, const ActionSpec& spec) {
        orders->addAction(addToggle(
            orderMenu, spec, [this, order] { return m_session.context().laneOrder == order; },
            withViewUpdate([this, order] {
                m_session.context().laneOrder = order;
                m_session.context().selection.reset();
            })));
    };
    addOrder(figures::LaneOrder::AsRead, {tr("As &read")});
    addOrder(figures::LaneOrder::Distance, {tr("By &distance from the template"), {}, [this] {
                                                return hasKernels() && !m_session.result().stations->empty();
                                            }});
    addOrder(figures::LaneOrder::Moveout, {tr("By the template's &moveout"), {}, [this] { return hasKernels(); }});

    QMenu* scaleMenu = menu->addMenu(tr("A&mplitude"));
    const auto multiplyGain = [this](double factor) {
        constexpr double kMinGain = 1.0 / 16;
        constexpr double kMaxGain = 1 << 24;
        double& gain = m_session.context().amplitudeScale.gain;
        gain = std::clamp(gain * factor, kMinGain, kMaxGain);
    };
    QAction* moreGain = addAction(scaleMenu, {tr("&More gain"), {"+"}, showsTraces},
                                  withViewUpdate([multiplyGain] { multiplyGain(2); }));
    moreGain->setShortcuts({moreGain->shortcut(), {"="}});
    addAction(scaleMenu, {tr("&Less gain"), {"-"}, showsTraces}, withViewUpdate([multiplyGain] { multiplyGain(0.5); }));
    const auto addScaleOption = [&](const ActionSpec& spec, bool figures::AmplitudeScale::* option) {
        addToggle(
            scaleMenu, spec, [this, option] { return m_session.context().amplitudeScale.*option; },
            withViewUpdate([this, option] { m_session.context().amplitudeScale.*option ^= true; }));
    };
    addScaleOption({tr("Scale to the &noise"), {"G"}, showsTraces}, &figures::AmplitudeScale::followsNoise);
    addScaleOption({tr("&Clip each trace to its row"), {}, showsTraces}, &figures::AmplitudeScale::clips);
    addAction(scaleMenu, {tr("&Reset the amplitude"), {"0"}, showsTraces},
              withViewUpdate([this] { m_session.context().amplitudeScale = {}; }));
}

}  // namespace laglens::gui
