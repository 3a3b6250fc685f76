#pragma once

#include "app/gui/session.h"

// Menu and keyboard commands on a session that need no widget.
// They throw Error if a precondition fails, so call them through Session::tryAction.
namespace laglens::gui {

/// Makes a kernel (for pairs and matrix, an item) from the selection, and makes it current. A selection across several
/// traces makes a network template; a box on the spectrogram switches the scan to spectrogram features, as does a time
/// range on the spectrogram of audio that has no kernel yet.
void makeKernel(Session& session);

/// Switches to discover, on spectrogram features if the spectrogram is displayed. A selection gives the window length,
/// and a box the band too.
void startDiscover(Session& session);

/// Sets the current kernel's channel for the selected trace to the selection, with its own moveout.
void setKernelChannelsFromSelection(Session& session);

/// Excludes the selection from the scan, for the kernel with id `kernel` or, if that is empty, for all.
void excludeSelection(Session& session, const std::string& kernel);

/// Removes the exclusions that overlap the selection, or all of them if there is no selection.
void removeExclusions(Session& session);

/// Makes the selection the time range of the analysis.
void restrictToSelection(Session& session);

void editKernels(Session& session, const QString& description, const std::vector<std::string>& ids,
                 const std::function<void(KernelEdit&)>& change);

/// Moves the current kernel, or trace, by `offset` entries.
void advanceCurrentKernel(Session& session, int offset);
void advanceCurrentTrace(Session& session, int offset);

/// Returns the review of the current match; an empty one if it has none.
project::Review getCurrentReview(Session& session);
void annotateCurrentMatch(Session& session, const std::string& note);

/// Gives `verdict` to `rows` of the scan `result`, in one undo step.
void reviewMatches(Session& session, const project::Result& result, std::span<const Index> rows,
                   project::Verdict verdict);

/// Moves the current channel of the current match by `offset` lanes.
void advanceCurrentChannel(Session& session, int offset);

/// Each rejects the current pick or differential time. If that is rejected already, it restores the measured one.
void toggleCurrentPick(Session& session);
void toggleCurrentTime(Session& session);

/// Zooms about the selection or the current match if it is visible, and else about the centre.
void zoomHorizontally(Session& session, double factor);
void zoomVertically(Session& session, double factor);
void panHorizontally(Session& session, double fractionOfView);

/// With no selection, zooms to the current match.
void zoomToSelection(Session& session);
void zoomToAll(Session& session);

}  // namespace laglens::gui
