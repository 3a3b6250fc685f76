#pragma once

#include <optional>
#include <string_view>

namespace laglens {

/// A direct P or S arrival.
struct DirectPhase {
    char wave = 'P';  ///< 'P' or 'S'.
    char branch = 0;  ///< 'g', 'b' or 'n'; 0 if the label specifies none.
};

/// Parses labels such as P, p, Pg, PN, P*, P1, iP and eSn. Returns nothing for depth, reflected, converted and core
/// phases (pP, sP, PmP, PcP, PS, PKP), and for any other label.
std::optional<DirectPhase> parseDirectPhase(std::string_view label);

/// Whether `label` marks an amplitude or coda duration reading (A, IAML, AML, IAmb, IVMs_BB, END), which is no onset.
bool isAmplitudeLabel(std::string_view label);

}  // namespace laglens
