#include "app/figures/families_scene.h"

#include "compute/analyses/pairs/stage/event_families.h"

namespace laglens::figures {
namespace {

constexpr std::size_t kMaxDrawnMembers = 24;

QString getFamilyKernelName(Index componentCount) {
    return componentCount > 0 ? QObject::tr("components") : QObject::tr("stack");
}

/// Returns the family's members on one channel, aligned to their centre and scaled, and the kernels derived from them.
std::vector<widgets::SeriesLayer::Series> makeFamilySeries(const FamilyChannel& channel, Index componentCount) {
    const PairsOutput& output = *channel.pairs;
    const Items& items = *output.items;
    const FamilyMember& member = channel.members[channel.family];
    const double step = 1 / items.rate.value_or(1);
    const std::vector<Samples> kernels =
        computeFamilyWaveforms(output.getAllPairs(), items.samples, channel.members, member.family, componentCount,
                               output.options.spectrogram);
    std::vector<widgets::SeriesLayer::Series> series;
    for (Index otherItem = 0;
         otherItem < std::ssize(items.names) && series.size() < kMaxDrawnMembers && !kernels.empty(); ++otherItem) {
        if (channel.members[otherItem].family != member.family) continue;
        const Index begin =
            items.samples[otherItem].windowRange().begin + output.getAllPairs().at(member.centre, otherItem).lag;
        const Samples alignedSamples =
            Trace::of({}, items.samples[otherItem].samples).samplesIn({begin, begin + kernels.front().size()});
        const LinearFit fit = LinearFit::compute(kernels.front(), alignedSamples);
        series.push_back(widgets::SeriesLayer::Series::fromSamples(widgets::toDisplayText(items.names[otherItem]),
                                                                   widgets::ColorRole::Frame, alignedSamples, 0, step,
                                                                   fit.rmsGain, fit.rmsOffset));
    }
    for (auto kernel = kernels.rbegin(); kernel != kernels.rend(); ++kernel) {
        series.push_back(widgets::SeriesLayer::Series::fromSamples(
            getFamilyKernelName(componentCount),
            kernel + 1 == kernels.rend() ? widgets::ColorRole::Kernel : widgets::ColorRole::Signal, *kernel, 0, step));
    }
    return series;
}

/// Events with several channels have a lane for each.
Overlay makeFamilyOverlay(const Shared<PairsOutput>& pairs, const EventChannels* eventChannels, Index item,
                          Index componentCount) {
    const FamilyMember& member = pairs->families[item];
    std::vector<FamilyChannel> channels = splitFamilyByChannel(pairs, eventChannels, member.family);
    if (channels.empty()) channels = splitFamilyByChannel(pairs, nullptr, member.family);
    std::vector<Overlay::Lane> lanes;
    lanes.reserve(channels.size());
    for (const FamilyChannel& channel : channels)
        lanes.push_back({widgets::toDisplayText(channel.trace), makeFamilySeries(channel, componentCount)});
    const QString title =
        QObject::tr("Family %1: %2")
            .arg(widgets::toDisplayText(pairs->items->names[member.family]),
                 widgets::formatDisplayCount(member.size, QObject::tr("member"), QObject::tr("members")));
    const widgets::Axis time = makeSecondsAxis(QObject::tr("Time"), pairs->items->rate);
    Overlay overlay = lanes.size() > 1
                          ? Overlay::createStacked(title, time, std::move(lanes))
                          : Overlay::create(title, time, widgets::Axis::makeLinear({}, QObject::tr("Amplitude")),
                                            std::move(lanes.front().series));
    overlay.legend = {{getFamilyKernelName(componentCount), widgets::ColorRole::Kernel}};
    return overlay;
}

}  // namespace

void FamiliesScene::update() {
    if (!context().result.isComplete) return;
    const bool isFirstResult = !m_output;
    m_output = context().result.get<PairsOutput>();
    m_eventChannels = context().result.eventChannels;
    setItems(m_output->items, getLeafOrder(*m_output->tree));
    if (isFirstResult)
        selectItem(std::ranges::max_element(m_output->families, {}, &FamilyMember::size) - m_output->families.begin());
}

void FamiliesScene::setCurrentRow(Index row, Index) {
    if (m_output) selectItem(roundToItemIndex(row, itemCount()));
}

widgets::Pane FamiliesScene::makeDendrogramPane(const widgets::Axis& items) {
    struct Branch {
        QPointF tip;  ///< x is the distance, y the position on the leaf axis.
        Index item;   ///< Any of its leaves.
    };
    const std::vector<FamilyMember>& members = m_output->families;
    std::vector<Branch> branches(itemCount());
    for (double leafIndex = 0; const Index item : *order()) branches[item] = {{0, leafIndex++}, item};
    std::map<widgets::ColorRole, std::vector<QLineF>> lines;
    for (const Merge& merge : *m_output->tree) {
        const Branch left = branches[merge.left];
        const Branch right = branches[merge.right];
        const Index family = members[left.item].family;
        const widgets::ColorRole colorRole = family != members[right.item].family    ? widgets::ColorRole::Rejected
                                             : family == members[firstItem()].family ? widgets::ColorRole::Kernel
                                                                                     : widgets::ColorRole::Signal;
        const QLineF joint(merge.distance, left.tip.y(), merge.distance, right.tip.y());
        lines[colorRole].insert(lines[colorRole].end(), {{left.tip, joint.p1()}, joint, {right.tip, joint.p2()}});
        branches.push_back({joint.center(), left.item});
    }

    const double cut = *context().document.parameters.number("cut");
    const Index familyCount = std::ranges::count_if(
        *order(), [&](Index item) { return members[item].family == item && members[item].size > 1; });
    widgets::Pane pane{.name = tr("Tree"),
                       .x = widgets::Axis::makeLinear({0, 1.05 * std::max({1.0, cut, branches.back().tip.x()})},
                                                      tr("Distance, 1 − score")),
                       .y = items.withoutLabels(),
                       .title = tr("%1, %2 alone")
                                    .arg(widgets::formatDisplayCount(familyCount, tr("family"), tr("families")))
                                    .arg(std::ranges::count(members, 1, &FamilyMember::size)),
                       .isStale = context().isStale};
    for (auto& [colorRole, segments] : lines)
        pane.addLayer(widgets::SegmentLayer(tr("branch"), std::move(segments), colorRole));
    pane.handles.push_back(
        {Qt::Vertical, cut, widgets::formatDisplayNumber(cut, 3), widgets::ColorRole::Limit, [this](double distance) {
             context().edit(tr("Move the cut"), [&](project::Document& document) {
                 document.parameters.set("cut", std::min(widgets::roundToSignificantDigits(distance), 2.0));
             });
         }});
    pane.onClick = [this](QPointF point, const widgets::Geometry&) {
        selectItem((*order())[roundToItemIndex(point.y(), itemCount())]);
    };
    return pane;
}

widgets::Figure FamiliesScene::buildFigure() {
    if (!m_output) return buildPlaceholderFigure();
    widgets::Figure figure;
    const auto scores =
        m_scoreMatrix.get(figure.tasks, {m_output->tree}, [output = m_output, order = order()](const Job& job) {
            return makeMatrixSurface(
                std::ssize(*order),
                [=](Index row, Index column) {
                    return output->getAllPairs().at((*order)[row], (*order)[column]).score;
                },
                job);
        });
    widgets::Pane matrixPane = makeMatrixPane(
        tr("Best score"), scores, widgets::ColorScale::create(m_output->options.polarity, 1, m_colorZoom, tr("Score")));
    std::vector<widgets::BoxLayer::Box> blocks;
    for (Index leafIndex = 0; leafIndex < itemCount();) {
        const Index size = m_output->families[(*order())[leafIndex]].size;
        const widgets::Extent leafRange{leafIndex - 0.5, leafIndex + size - 0.5};
        if (size > 1) blocks.push_back({leafRange, leafRange});
        leafIndex += size;
    }
    matrixPane.addLayer(
        widgets::BoxLayer(std::move(blocks), {.colorRole = widgets::ColorRole::Text, .opacity = 0, .outlined = true}));
    figure.rows.push_back({{matrixPane, makeDendrogramPane(matrixPane.y)}});
    return figure;
}

widgets::Figure FamiliesScene::buildFamilyDetail() {
    if (!m_output) return makeMessageFigure({});
    if (m_output->options.spectrogram && !m_eventChannels) {
        widgets::Figure figure;
        const auto spectrograms = m_familySpectrograms.get(figure.tasks, {m_output, firstItem()},
                                                           [output = m_output, item = firstItem()](const Job& job) {
                                                               return computeFamilySpectrograms(*output, item, job);
                                                           });
        if (!spectrograms) return makeMessageFigure({}, figure.tasks);
        figure.rows.push_back(spectrograms->makeFigureRow());
        return figure;
    }
    const Index componentCount = context().result.document.parameters.integer("components").value_or(0);
    return m_familyOverlay.buildFigure(
        tr("Family"), {m_output, m_output->families[firstItem()].family},
        [output = m_output, channels = m_eventChannels, item = firstItem(), componentCount](const Job&) {
            return makeFamilyOverlay(output, channels.get(), item, componentCount);
        });
}

std::vector<Scene::DetailView> FamiliesScene::listDetails() {
    return {{tr("Family"), [this] { return buildFamilyDetail(); }}, makeTracesDetail(), makeBandDetail()};
}

}  // namespace laglens::figures
