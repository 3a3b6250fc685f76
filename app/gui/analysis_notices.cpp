#include "app/gui/analysis_notices.h"

#include "app/gui/commands.h"
#include "app/gui/file_dialogs.h"
#include "app/gui/main_window.h"

namespace laglens::gui {
namespace {

using NoticeAction = widgets::NoticeBar::Action;

/// Returns nullopt if the window has no command that adds the input `key`.
std::optional<NoticeAction> makeAddInputAction(MainWindow& window, const std::string& key) {
    using Role = ProjectFiles::Role;
    const std::map<std::string, std::pair<Role, QString>> rolesAndTitles{
        {project::kRecordingsKey, {Role::Input, QObject::tr("Add recordings")}},
        {"kernels", {Role::Kernels, QObject::tr("Add kernel files")}},
        {"library", {Role::Kernels, QObject::tr("Add a library")}},
        {"picks", {Role::Picks, QObject::tr("Add picks")}},
        {"events", {Role::Events, QObject::tr("Add events")}},
        {"stations", {Role::Stations, QObject::tr("Add stations")}}};
    if (key == "generate")
        return NoticeAction{QObject::tr("Generate kernels…"),
                            [&window] { window.findAction(QObject::tr("Generate"))->trigger(); }};
    const auto entry = rolesAndTitles.find(key);
    if (entry == rolesAndTitles.end()) return {};
    const auto& [role, title] = entry->second;
    return NoticeAction{
        title + QStringLiteral("…"), [&window, role, title] {
            window.session().tryAction([&] { window.files().open(askOpenPaths(&window, title), role); });
        }};
}

QString formatSetParameterLabel(const project::Remedy& remedy) {
    const Parameter& parameter = getParameter(remedy.key);
    if (remedy.value == parameter.defaultValue) return QObject::tr("Reset “%1”").arg(parameter.label);
    if (parameter.type == Parameter::Type::Flag) return QObject::tr("Turn on “%1”").arg(parameter.label);
    return QObject::tr("Use only %1").arg(widgets::formatParameterValue(parameter, remedy.value));
}

std::optional<NoticeAction> makeRemedyAction(MainWindow& window, const project::Remedy& remedy) {
    using enum project::Remedy::Kind;
    if (remedy.kind == AddInput) return makeAddInputAction(window, remedy.key);
    if (remedy.kind == EditParameter) {
        return NoticeAction{QObject::tr("Set “%1”").arg(getParameter(remedy.key).label),
                            [&window, key = remedy.key] { window.findChild<ParametersPanel*>()->focusParameter(key); }};
    }
    const QString label = remedy.kind == SetParameter ? formatSetParameterLabel(remedy)
                          : usesKernels(window.session().document().analysis)
                              ? QObject::tr("Switch off multi-channel kernels")
                              : QObject::tr("Compare whole traces");
    return NoticeAction{label, [&window, label, remedy] { window.session().applyRemedy(label, remedy); }};
}

/// Whether the analysis needs kernels, and each is switched off, as after the remedy DisableKernels.
bool areAllKernelsDisabled(const Session& session) {
    const std::vector<KernelEntry>& entries = session.result().kernels->entries;
    return usesKernels(session.document().analysis) && !entries.empty() &&
           std::ranges::all_of(entries,
                               [](const KernelEntry& entry) { return !entry.enabled && entry.errorMessage.empty(); });
}

void enableAllKernels(Session& session) {
    std::vector<std::string> ids;
    for (const KernelEntry& entry : session.result().kernels->entries) ids.push_back(entry.id);
    editKernels(session, QObject::tr("Switch kernels"), ids, [](KernelEdit& edit) { edit.disabled = false; });
}

std::vector<NoticeAction> makeFailureActions(MainWindow& window) {
    Session& session = window.session();
    if (session.failedOnDevice()) {
        const auto useCpu = [&session] {
            session.applyEdit(QObject::tr("Use the CPU"),
                              [](project::Document& document) { document.parameters.setText("backend", "cpu"); });
        };
        return {{QObject::tr("Use the CPU"), useCpu}, {QObject::tr("Try again"), [&session] { session.resume(); }}};
    }
    std::vector<NoticeAction> actions;
    for (const project::Remedy& remedy : session.remedies()) {
        if (auto action = makeRemedyAction(window, remedy)) actions.push_back(std::move(*action));
    }
    return actions;
}

void updateAnalysisNotices(MainWindow& window) {
    using enum widgets::NoticeBar::Severity;
    Session& session = window.session();
    widgets::NoticeBar& notices = window.notices();
    // Adding or removing a notice during a drag would move the plots under the pointer.
    if (session.history().isInGesture()) return;
    notices.postNotice("adaptation", Information, session.adaptationMessage());
    if (session.isCancelled()) {
        notices.postNotice("analysis", Information, QObject::tr("Stopped. The plots and the table are not up to date."),
                           {{QObject::tr("Resume"), [&session] { session.resume(); }}});
    } else if (!session.hintMessage().isEmpty() && areAllKernelsDisabled(session)) {
        std::vector<NoticeAction> actions = makeFailureActions(window);
        actions.insert(actions.begin(),
                       NoticeAction{QObject::tr("Switch them on"), [&session] { enableAllKernels(session); }});
        notices.postNotice("analysis", Information, QObject::tr("All kernels are switched off."), actions);
    } else if (!session.hintMessage().isEmpty()) {
        notices.postNotice("analysis", Information, session.hintMessage(), makeFailureActions(window));
    } else {
        notices.postNotice("analysis", Error, session.failureMessage(), makeFailureActions(window));
    }
}

}  // namespace

void connectAnalysisNotices(MainWindow& window) {
    for (const auto signal : {&Session::resultChanged, &Session::gestureEnded})
        QObject::connect(&window.session(), signal, &window, [&window] { updateAnalysisNotices(window); });
}

}  // namespace laglens::gui
