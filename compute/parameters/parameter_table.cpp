#include <algorithm>
#include <iterator>

#include "compute/core/error.h"
#include "compute/parameters/parameter_rows.h"

namespace laglens {
namespace {

/// Returns all rows, in the order of forms and help.
std::vector<Parameter> makeParameterRows() {
    using namespace parameter_rows;
    std::vector<Parameter> rows;
    for (const auto makeRows :
         {makeSelectionRows, makePairRows, makeMatchingRows, makeNetworkRows, makeSpectrogramRows, makeFamilyRows,
          makeDifferentialTimeRows, makeWindowRows, makeDiscoverRows, makeVelocityChangeRows, makeFoldingRows,
          makeTimeRangeRows, makePreprocessingRows, makeSurveyOutputRows, makeFileAndDeviceRows})
        std::ranges::move(makeRows(), std::back_inserter(rows));
    return rows;
}

}  // namespace

std::span<const Parameter> getParameterTable() {
    static const std::vector<Parameter> kTable = makeParameterRows();
    return kTable;
}

void Parameters::validate(Analysis analysis) const {
    using namespace parameter_rows;
    constexpr int kMaxPitchStepCount = 500;
    const Parameters used = filterUpToStage(Stage::Selection, analysis);
    const auto highpass = used.number("highpass");
    const auto lowpass = used.number("lowpass");
    if (highpass && lowpass && *highpass >= *lowpass) {
        throw UsageError("{--highpass} must be under {--lowpass}, or nothing passes."_message);
    }
    if (const auto band = used.interval("band")) {
        if ((highpass && *highpass >= band->high) || (lowpass && *lowpass <= band->low)) {
            throw UsageError("{--highpass} or {--lowpass} removes the whole of {--band}."_message);
        }
    }
    if (analysis == Analysis::Pairs && usesSpectrogram(used) && !comparesItems(used))
        throw UsageError(
            "{--features} spectrogram is for scan, and for the reports lags, families and arrivals."_message);
    if (used.number("pitch-range") > kMaxPitchStepCount * *used.number("pitch-step"))
        throw UsageError("{--pitch-range} may be at most "_message + concatText(kMaxPitchStepCount) +
                         " times {--pitch-step}."_message);
    if (deconvolves(used) && used.report() != Report::Lags && !used.usesMovingWindows())
        throw UsageError("{--method} deconvolve is for the reports lags and windowed."_message);
    if (const auto flat = used.interval("whiten-flat")) {
        const auto band = used.interval("band");
        if (!band || flat->low <= band->low || flat->high >= band->high)
            throw UsageError("{--whiten-flat} must lie inside {--band}."_message);
    }
    if (used.integer("hop") > parseFiniteNumber(*used.text("frame")))
        throw UsageError("{--hop} must be at most {--frame}."_message);
    if (analysis != Analysis::Scan && used.threshold("threshold").kind == Threshold::Kind::Mad) {
        throw UsageError("A threshold in MADs is for scan. Set {--threshold} to a score, such as 0.7."_message);
    }
}

}  // namespace laglens
