#pragma once

#include <QCoreApplication>

#include "app/project/runner/result.h"
#include "widgets/plot/figure.h"

namespace laglens::figures {

/// The order of stacked traces. Distance and moveout are those of the current kernel.
enum class LaneOrder { AsRead, Distance, Moveout };

/// How several traces are drawn. Automatic uses the image if too many are in view for waveforms to be legible.
enum class TraceView { Automatic, Waveforms, Image };

/// How waveforms are scaled to their lanes.
struct AmplitudeScale {
    double gain = 1;
    bool followsNoise = false;  ///< Scales to the median amplitude in view, and not to the largest.
    bool clips = true;          ///< Keeps each trace within its lane.
};

/// State shared by all plots of a window: the latest result, the current items and the selection.
struct SceneContext {
    using Change = std::function<void(project::Document&)>;

    SceneContext();

    project::Result result;      ///< Perhaps partial.
    project::Document document;  ///< Newer than result.document while an edit is being computed.
    bool isStale = false;        ///< New scores are being computed.
    QString placeholderText;     ///< Explains why there is no output.

    Index currentTrace = 0;
    Index currentEntry = 0;                       ///< Of the library.
    std::string currentKernelId;                  ///< An id, which the result may not have yet.
    std::optional<widgets::Extent> selection;     ///< On the time axis.
    Range selectedLanes;                          ///< The lanes that the selection spans, if more than the current one.
    std::optional<widgets::Extent> selectedBand;  ///< Hz, if it is a box on the spectrogram.
    Index currentChannel = 0;                     ///< Of the kernel of the current match.
    QSizeF detailSize;                            ///< Of the view of the details, in text lines.
    bool showsSpectrogram = false;
    bool showsUtc = true;
    bool showsPicks = true;
    LaneOrder laneOrder = LaneOrder::AsRead;
    AmplitudeScale amplitudeScale;
    TraceView traceView = TraceView::Automatic;

    /// Makes an undoable change. Empty where nothing can be edited, as for --plot.
    std::function<void(const QString& description, const Change&)> edit;

    /// Selects `times` on the current trace only, with no frequency band.
    void selectTimeRange(widgets::Extent times) { selection = times, selectedLanes = {}, selectedBand.reset(); }

    /// Returns the current kernel's entry, else the first entry; null if there is none.
    const KernelEntry* findCurrentKernelEntry() const;
};

/// Returns the edit of `kernelId`, or a default KernelEdit if it has none.
KernelEdit getKernelEdit(const project::Document& document, const std::string& kernelId);

/// Returns a categorical axis for `count` items, the first at the top, and sets the limits of `zoom`.
widgets::Axis makeItemAxis(const std::shared_ptr<widgets::Zoom>& zoom, Index count, const QString& name,
                           std::function<QString(Index)> getItemName);

/// An axis in seconds, or in samples where there is no rate.
widgets::Axis makeSecondsAxis(const QString& name, std::optional<double> rate, widgets::Extent range = {});
widgets::Axis makeSecondsAxis(const QString& name, std::optional<double> rate,
                              const std::shared_ptr<widgets::Zoom>& zoom);

/// Rounds `maxMagnitude` up to a round scale limit of at most 1, so that weak Pearson scores still fill their plots.
double roundScoreLimit(double maxMagnitude);

/// Returns the index of the item nearest to `value`, clamped to [0, count).
Index roundToItemIndex(double value, Index count);

/// Returns a figure that displays only `message`.
widgets::Figure makeMessageFigure(const QString& message, widgets::RenderTasks tasks = {});

}  // namespace laglens::figures
