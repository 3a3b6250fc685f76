#pragma once

// The groups of rows of the parameter table, and the conditions that they share.

#include <algorithm>

#include "compute/parameters/parameters.h"

namespace laglens::parameter_rows {

using enum Analysis;
using enum Report;
using namespace std::string_literals;
using Type = Parameter::Type;

inline std::vector<Analysis> getAllAnalyses() { return {std::begin(kAnalyses), std::end(kAnalyses)}; }

inline std::vector<Analysis> getTimeDomainAnalyses() { return {Scan, Pairs, Matrix, Decompose, Discover}; }

/// Those that cut kernels or items at windows and picks.
inline std::vector<Analysis> getWindowAnalyses() { return {Scan, Pairs, Matrix, Decompose}; }

/// The reports that compare items: whole traces, or windows cut from them.
inline std::vector<Report> getItemReports() { return {Lags, Families, Arrivals}; }

/// The reports that cut windows at picks.
inline std::vector<Report> getPickReports() { return {Lags, Families, Arrivals, DifferentialTimes}; }

/// The reports that pick a peak of each correlation function.
inline std::vector<Report> getPeakReports() { return {Lags, Families, Arrivals, DifferentialTimes, Sync}; }

inline std::vector<Report> getMovingWindowReports() { return {Windowed, VelocityChange}; }

inline bool comparesItems(const Parameters& parameters) {
    return std::ranges::count(getItemReports(), parameters.report()) > 0;
}

inline bool usesSpectrogram(const Parameters& parameters) { return parameters.text("features") == "spectrogram"; }

inline bool usesWaveform(const Parameters& parameters) { return !usesSpectrogram(parameters); }

inline bool hasHighOrLowPass(const Parameters& parameters) {
    return parameters.number("highpass") || parameters.number("lowpass");
}

/// False if the only filter is a band that masks a spectrum.
inline bool appliesFilter(const Parameters& parameters) {
    const bool isBandMask =
        usesSpectrogram(parameters) || (parameters.bandIsMask() && getParameter("method").hasEffect(Pairs, parameters));
    return hasHighOrLowPass(parameters) || (parameters.interval("band") && !isBandMask);
}

inline bool hasPreprocessing(const Parameters& parameters) {
    return parameters.interval("band") || hasHighOrLowPass(parameters) || !parameters.isDefault("detrend") ||
           parameters.number("taper") || parameters.text("features") == "envelope";
}

inline bool picksOnEnvelope(const Parameters& parameters) {
    return parameters.text("pick") == "envelope" && getParameter("pick").hasEffect(Pairs, parameters);
}

inline bool isSpectral(const Parameters& parameters) {
    return (parameters.text("method") != "plain" && parameters.text("method") != "one-bit") ||
           parameters.text("pick") == "envelope";
}

inline bool deconvolves(const Parameters& parameters) {
    return usesWaveform(parameters) && parameters.text("method") == "deconvolve";
}

// selection_rows.cpp
std::vector<Parameter> makeSelectionRows();
std::vector<Parameter> makeMatchingRows();
std::vector<Parameter> makeNetworkRows();
std::vector<Parameter> makeSpectrogramRows();
std::vector<Parameter> makeDiscoverRows();
std::vector<Parameter> makeFoldingRows();

// pair_rows.cpp
std::vector<Parameter> makePairRows();
std::vector<Parameter> makeFamilyRows();
std::vector<Parameter> makeDifferentialTimeRows();
std::vector<Parameter> makeWindowRows();
std::vector<Parameter> makeVelocityChangeRows();

// input_rows.cpp
std::vector<Parameter> makeTimeRangeRows();
std::vector<Parameter> makePreprocessingRows();
std::vector<Parameter> makeSurveyOutputRows();
std::vector<Parameter> makeFileAndDeviceRows();

}  // namespace laglens::parameter_rows
