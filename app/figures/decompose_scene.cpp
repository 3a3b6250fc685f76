#include "app/figures/decompose_scene.h"

#include "widgets/layers/marker_layers.h"

namespace laglens::figures {
namespace {

/// Matching pursuit finds the largest atoms first, so the limit drops the smallest.
constexpr std::size_t kMaxDrawnAtoms = 20000;

}  // namespace

void DecomposeScene::update() {
    if (!context().result.isComplete) return;
    m_result = context().result;
    if (m_currentAtom >= std::ssize(m_result->get<Decomposition>()->atoms)) m_currentAtom.reset();
}

void DecomposeScene::setCurrentRow(Index row, Index) {
    if (!m_result || row >= std::ssize(m_result->get<Decomposition>()->atoms)) return;
    m_currentAtom = row;
    const Atom& atom = m_result->get<Decomposition>()->atoms[row];
    const double time = timeline().mapPositionToTime(m_result->traces->front(), atom.position);
    context().currentKernelId = m_result->kernels->entry(atom.kernel).id;
    context().selection.reset();
    m_kernelZoom->ensureItemVisible(atom.kernel);
    timeline().zoom()->ensureVisible({time, time});
}

std::optional<Scene::TraceRange> DecomposeScene::getCurrentTraceRange() const {
    if (!m_currentAtom || m_result->traces != context().result.traces) return {};
    const Atom& atom = m_result->get<Decomposition>()->atoms[*m_currentAtom];
    return TraceRange{0, {atom.position, atom.position + m_result->kernels->dictionary[atom.kernel].length()}};
}

widgets::Pane DecomposeScene::makeAtomsPane(widgets::RenderTasks& tasks) {
    const std::vector<Atom>& atoms = m_result->get<Decomposition>()->atoms;
    const Shared<KernelSet> kernels = m_result->kernels;
    widgets::Pane pane{
        .name = tr("Atoms"),
        .y = makeItemAxis(m_kernelZoom, std::ssize(kernels->dictionary), tr("Kernel"),
                          [kernels](Index kernel) { return widgets::toDisplayText(kernels->dictionary[kernel].name); }),
        .isStale = context().isStale};
    pane.y.reversed = false;
    const Trace& trace = m_result->traces->front();
    const Range visibleRange = timeline().mapTimesToPositions(trace, timeline().zoom()->visibleRange());
    std::vector<widgets::PlotMarker> markers;
    for (Index row = 0; row < std::ssize(atoms) && markers.size() < kMaxDrawnAtoms; ++row) {
        const Atom& atom = atoms[row];
        if (!visibleRange.contains(atom.position)) continue;
        const float size = std::clamp(2 * std::sqrt(std::abs(atom.coefficient / atoms.front().coefficient)), 0.5, 2.5);
        markers.push_back({timeline().mapPositionToTime(trace, atom.position), static_cast<double>(atom.kernel),
                           static_cast<float>(atom.coefficient),
                           atom.coefficient < 0 ? widgets::ColorRole::Signal : widgets::ColorRole::Kernel, row, size});
    }
    const auto currentMarker = std::ranges::find(markers, m_currentAtom.value_or(-1), &widgets::PlotMarker::id);
    const std::vector<widgets::PlotMarker> halo =
        currentMarker == markers.end()
            ? std::vector<widgets::PlotMarker>()
            : std::vector<widgets::PlotMarker>{{currentMarker->x, currentMarker->y, NAN, widgets::ColorRole::Accent}};
    const widgets::MarkerLayer layer(tr("atom"), std::move(markers), widgets::MarkerLayer::Shape::Dot);
    pane.addLayer(layer);
    pane.addLayer(widgets::MarkerLayer({}, halo, widgets::MarkerLayer::Shape::Halo));
    pane.title =
        tr("%1, sized by coefficient").arg(widgets::formatDisplayCount(std::ssize(atoms), tr("atom"), tr("atoms")));
    pane.legend = {{tr("positive"), widgets::ColorRole::Kernel, true},
                   {tr("negative"), widgets::ColorRole::Signal, true}};
    signalPanes().addTimeAxisAndSelection(pane, tasks);
    pane.onClick = [this, layer](QPointF point, const widgets::Geometry& geometry) {
        context().selection.reset();
        if (const widgets::PlotMarker* marker = layer.findNearest(point, geometry)) setCurrentRow(marker->id, 0);
    };
    return pane;
}

widgets::Pane DecomposeScene::makeResidualPane(const widgets::Pane& signal, widgets::RenderTasks& tasks) {
    widgets::Pane pane{
        .name = tr("Residual"), .y = widgets::Axis::makeLinear({}, tr("Residual")), .isStale = context().isStale};
    const auto residual = m_residual.get(tasks, {m_result->get<Decomposition>()},
                                         [decomposition = m_result->get<Decomposition>()](const Job&) {
                                             return widgets::Envelope(decomposition->residual);
                                         });
    if (residual) {
        const widgets::WaveformLayer layer =
            signalPanes().envelopes().makeWaveformLayer(residual, {tr("residual"), widgets::ColorRole::Score});
        // Uses the signal's y range, so that the two amplitudes can be compared.
        pane.y.range = context().showsSpectrogram
                           ? layer.computeValueRange(timeline().zoom()->visibleRange()).withPadding(0.08)
                           : signal.y.range;
        pane.addLayer(layer);
    }
    signalPanes().addTimeAxisAndSelection(pane, tasks);
    pane.x.labelled = true;
    return pane;
}

widgets::Figure DecomposeScene::buildFigure() {
    if (!m_result) return buildPlaceholderFigure();
    widgets::Figure figure;
    figure.rows.push_back(signalPanes().overview().makeOverviewRow(figure.tasks));
    const widgets::Pane signal = signalPanes().makeSignalPane(figure.tasks);
    figure.addRow(signal);
    figure.addRow(makeAtomsPane(figure.tasks), 2.2);
    figure.addRow(makeResidualPane(signal, figure.tasks));
    return figure;
}

widgets::Figure DecomposeScene::buildSnrDetail() {
    if (!m_result || m_result->get<Decomposition>()->atoms.empty()) return makeMessageFigure({});
    const Shared<Decomposition> decomposition = m_result->get<Decomposition>();
    widgets::Figure figure = m_snr.buildFigure(tr("SNR"), {decomposition}, [decomposition](const Job&) {
        widgets::SeriesLayer::Series series{tr("SNR"), widgets::ColorRole::Signal, {{0, 0}}};
        for (const Atom& atom : decomposition->atoms)
            series.points << QPointF(series.points.size(), std::isfinite(atom.snr) ? atom.snr : NAN);
        return Overlay::create(
            tr("Final SNR %1 dB").arg(widgets::formatDisplayNumber(decomposition->atoms.back().snr, 3)),
            widgets::Axis::makeLinear({}, tr("Atoms")), widgets::Axis::makeLinear({}, tr("SNR"), "dB"), {series});
    });
    if (m_currentAtom)
        figure.rows[0].panes[0].addLayer(widgets::MarkerLayer(
            {}, {{*m_currentAtom + 1.0, decomposition->atoms[*m_currentAtom].snr, NAN, widgets::ColorRole::Kernel}},
            widgets::MarkerLayer::Shape::Dot));
    return figure;
}

std::vector<Scene::DetailView> DecomposeScene::listDetails() {
    return {{tr("SNR"), [this] { return buildSnrDetail(); }}, makeKernelDetail(), makeBandDetail()};
}

}  // namespace laglens::figures
