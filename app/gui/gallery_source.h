#pragma once

// What the gallery shows, apart from any widget. To give an analysis a gallery, write a function that fills a
// GallerySource from its result, and add its case to findItemSupplier in gallery_source.cpp.

#include "app/project/runner/result.h"
#include "widgets/surface/thumbnail.h"

namespace laglens::gui {

struct GalleryItem {
    Index trace = 0;  ///< In Result::traces.
    Range positions;
    std::optional<widgets::Extent> band;  ///< Hz.
    float score = 0;
    int group = 0;  ///< In GallerySource::groups.
};

/// The items that resemble one reference waveform, such as a kernel's matches.
struct GalleryGroup {
    QString name;
    QString className;  ///< Groups that share one can be filtered together. May be empty.
    std::function<widgets::ThumbnailContent()> getReference;
};

/// Immutable once made. Its functions may be called on any thread, so they capture no reference.
struct GallerySource {
    project::Result result;
    std::vector<GalleryItem> items;  ///< One for each row of the result's table.
    std::vector<GalleryGroup> groups;
    QString referenceTitle;  ///< Above the reference's thumbnail: "Kernel".
    QString allGroupsText;   ///< The filter's first choice: "All kernels".

    /// Optional. The default caption is the item's time.
    std::function<QString(Index row)> getCaption;

    /// Optional, for items of several channels. An empty list selects the item's own trace and positions.
    std::function<std::vector<widgets::ThumbnailContent::Lane>(Index row)> listLanes;

    /// For each item. Empty if the analysis has no reviews.
    std::vector<project::Verdict> verdicts;

    std::vector<int> rowsByScore;  ///< Best first. Set by makeGallerySource.
};

bool hasGallery(AnalysisKind kind);

/// `result` is complete, and its analysis has a gallery. It sorts all items, so call it on the worker.
GallerySource makeGallerySource(const project::Result& result);

widgets::ThumbnailContent makeItemContent(const GallerySource& source, Index row);

QString formatItemScore(const GalleryItem& item);

/// Returns the item's time: UTC if that is known, and otherwise seconds into its trace.
QString formatItemTime(const GallerySource& source, Index row);
QString formatItemCaption(const GallerySource& source, Index row);

/// Returns the band in Hz on which `kernel` is compared, if it or `parameters` set one.
std::optional<widgets::Extent> getKernelBand(const Kernel& kernel, const Parameters& parameters);

/// `entry` indexes KernelSet::entries. A network template has a lane for each channel, the earliest first.
widgets::ThumbnailContent makeKernelContent(const KernelSet& kernels, Index entry, std::optional<widgets::Extent> band);

struct GalleryFilter {
    QString className;  ///< Empty passes every class.
    QString groupName;  ///< Empty passes every group.
    std::optional<project::Verdict> verdict;
};

/// Returns the rows that pass `filter`, best first. `verdicts` replace those of `source`, which may be older.
std::vector<int> filterGalleryRows(const GallerySource& source, std::span<const project::Verdict> verdicts,
                                   const GalleryFilter& filter);

}  // namespace laglens::gui
