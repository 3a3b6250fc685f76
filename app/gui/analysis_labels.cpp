#include "app/gui/analysis_labels.h"

#include <QObject>

#include <utility>

namespace laglens::gui {

AnalysisLabel getAnalysisLabel(AnalysisKind kind) {
    using enum AnalysisGroup;
    switch (kind) {
        case AnalysisKind::Scan:
            return {Search, QObject::tr("Template matching (matched filter)"),
                    QObject::tr("Finds every occurrence of each kernel.")};
        case AnalysisKind::Discover:
            return {Search, QObject::tr("Self-similarity search"),
                    QObject::tr("Finds what repeats, and needs no kernels.")};
        case AnalysisKind::Decompose:
            return {Search, QObject::tr("Matching pursuit"),
                    QObject::tr("Expresses a signal as a sum of a few kernels.")};
        case AnalysisKind::Match:
            return {Search, QObject::tr("Circular cross-correlation"),
                    QObject::tr("Looks up a periodic signal in a library.")};
        case AnalysisKind::Lags:
            return {Compare, QObject::tr("Time-delay estimation, GCC-PHAT"),
                    QObject::tr("Measures the delay between every two traces.")};
        case AnalysisKind::Sync:
            return {Compare, QObject::tr("Offset and clock-drift estimation"),
                    QObject::tr("Aligns recordings of the same sound.")};
        case AnalysisKind::Families:
            return {Compare, QObject::tr("Hierarchical clustering"),
                    QObject::tr("Groups similar traces, and stacks each group.")};
        case AnalysisKind::Matrix:
            return {Compare, QObject::tr("Correlation matrix"), QObject::tr("Scores every two traces at zero lag.")};
        case AnalysisKind::Arrivals:
            return {Seismology, QObject::tr("Multi-channel cross-correlation (MCCC)"),
                    QObject::tr("Times one arrival consistently across stations.")};
        case AnalysisKind::DifferentialTimes:
            return {Seismology, QObject::tr("Cross-correlation of picks (dt.cc)"),
                    QObject::tr("Times pairs of events for their relocation.")};
        case AnalysisKind::Windowed:
            return {Seismology, QObject::tr("Ambient-noise cross-correlation"),
                    QObject::tr("Stacks the correlations of pairs of stations.")};
        case AnalysisKind::VelocityChange:
            return {Seismology, QObject::tr("Coda stretching (dv/v)"),
                    QObject::tr("Tracks the wave speed in ambient noise.")};
    }
    std::unreachable();
}

QString getGroupTitle(AnalysisGroup group) {
    switch (group) {
        case AnalysisGroup::Search: return QObject::tr("Search a signal");
        case AnalysisGroup::Compare: return QObject::tr("Compare traces");
        case AnalysisGroup::Seismology: return QObject::tr("Measure seismic travel times");
    }
    std::unreachable();
}

QString getCommandMenuText(Analysis command) {
    switch (command) {
        case Analysis::Scan: return QObject::tr("&Scan");
        case Analysis::Match: return QObject::tr("&Match");
        case Analysis::Pairs: return QObject::tr("&Pairs");
        case Analysis::Matrix: return QObject::tr("Matri&x");
        case Analysis::Decompose: return QObject::tr("&Decompose");
        case Analysis::Discover: return QObject::tr("Disc&over");
    }
    std::unreachable();
}

QString getAnalysisMenuText(const AnalysisInfo& info) {
    return info.reportLabel != nullptr ? QObject::tr(info.reportLabel) : getCommandMenuText(info.command);
}

QString getCommandKey(Analysis command) { return QString::number(static_cast<int>(command) + 1); }

}  // namespace laglens::gui
