#pragma once

#include <map>

#include "compute/parameters/parameters.h"

namespace laglens {

/// The parameters `phase-channels` and `phase-lengths`, which assign values to phase labels: `P=Z,S=NE12`.
class PhaseSettings {
public:
    /// Throws UsageError if either is malformed.
    explicit PhaseSettings(const Parameters& parameters);

    bool selectsComponents() const { return !m_components.empty(); }

    /// Both return the value for that label, else for its wave: that of P also applies to Pg, Pn and so on.
    /// Components are lower-case letters or digits.
    std::optional<std::string> findComponents(const std::string& phase) const;
    std::optional<double> findLength(const std::string& phase) const;

private:
    std::map<std::string, std::string> m_components;
    std::map<std::string, double> m_lengths;
};

}  // namespace laglens
