#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "compute/core/text_format.h"
#include "compute/parameters/threshold.h"

namespace laglens {

enum class Analysis { Scan, Match, Pairs, Matrix, Decompose, Discover };
inline constexpr Analysis kAnalyses[] = {Analysis::Scan,   Analysis::Match,     Analysis::Pairs,
                                         Analysis::Matrix, Analysis::Decompose, Analysis::Discover};

/// The analysis's command, such as "scan".
const char* getAnalysisName(Analysis analysis);

/// The choices of the parameter `report`, in order.
enum class Report { Lags, Families, Arrivals, DifferentialTimes, Windowed, Sync, VelocityChange };

/// The steps from files to a table. A change to one step's parameter repeats that step and the later ones.
enum class Stage { Read, Preprocess, Kernels, Scores, Selection };

struct Interval {
    double low = 0;
    double high = 0;

    bool operator==(const Interval&) const = default;
};

/// std::monostate is "not set", which only a parameter with no default can be.
using ParameterValue = std::variant<std::monostate, bool, double, std::string, Interval, Threshold>;

class Parameters;

/// A row of the table from which flags, forms, saved projects and validation are all derived.
/// To add a parameter, add its row to a group of parameter_rows.h and read it by its key where it is used.
struct Parameter {
    enum class Type {
        Flag,       ///< bool
        Integer,    ///< double, whole
        Number,     ///< double
        Choice,     ///< std::string, one of `choices`
        Text,       ///< std::string, not empty
        Interval,   ///< Interval, with low under high
        Threshold,  ///< Threshold
    };

    const char* key;    ///< The flag without its dashes, and the name in a saved project.
    const char* label;  ///< For a form.
    const char* group;  ///< Its section in forms and help.
    Type type;
    Stage stage;
    std::vector<Analysis> analyses;
    const char* help;
    const char* unit = "";
    ParameterValue defaultValue = {};
    const char* unsetLabel = "";  ///< What leaving it unset means, in a word or two.
    double minimum = 0;           ///< Of a number, or of both ends of an interval.
    double maximum = std::numeric_limits<double>::max();
    bool isMinimumExclusive = false;  ///< The minimum itself is not allowed.
    std::vector<std::string> choices = {};
    std::vector<std::string> choiceLabels = {};  ///< For a form, in the order of `choices`. Empty shows those.
    std::vector<Report> reports = {};            ///< The reports of pairs in which it has an effect. Empty means all.

    /// Whether it has any effect, given the values of the others. Null means always.
    bool (*condition)(const Parameters&) = nullptr;

    /// If set, names its two command-line arguments, such as "FROM TO". A Text then holds two times.
    const char* argumentNames = nullptr;

    bool appliesTo(Analysis analysis) const;

    /// Whether a form should show it.
    bool hasEffect(Analysis analysis, const Parameters& parameters) const;

    /// Reads a value as a user types it ("9mad", "2 20"), in any locale. Empty text is the default.
    /// Throws UsageError if it is malformed or out of range.
    ParameterValue parse(std::string_view text) const;

    /// Throws UsageError, naming the flag and what is allowed, for a value of the wrong type or out of range.
    void check(const ParameterValue& value) const;
};

std::span<const Parameter> getParameterTable();

/// Throws UsageError for an unknown key.
const Parameter& getParameter(std::string_view key);

/// Returns null for an unknown key, such as that of an input.
const Parameter* findParameter(std::string_view key);

/// Returns the keys of the few parameters that matter most to an analysis, in the order of a form. `report` applies
/// only to pairs.
std::vector<std::string_view> getPrimaryParameterKeys(Analysis analysis, Report report);

/// The text that Parameter::parse reads back as the same value. Empty if it is not set.
std::string toText(const ParameterValue& value);

/// A finite number with a decimal point, whatever the locale. Nothing if the text is anything else.
std::optional<double> parseFiniteNumber(std::string_view text);

/// Splits two times, each in seconds or UTC, at the space between them. Nothing if `text` is anything else.
std::optional<std::pair<std::string, std::string>> splitTimePair(std::string_view text);

/// A value for every row of the table. Each is always within its own range.
class Parameters {
public:
    Parameters();

    const ParameterValue& operator[](std::string_view key) const;

    /// Throws UsageError, and changes nothing, if Parameter::check does.
    void set(std::string_view key, ParameterValue value);
    void setText(std::string_view key, std::string_view text) { set(key, getParameter(key).parse(text)); }
    void reset(std::string_view key) { set(key, getParameter(key).defaultValue); }
    bool isDefault(std::string_view key) const { return (*this)[key] == getParameter(key).defaultValue; }

    bool flag(std::string_view key) const { return std::get<bool>((*this)[key]); }
    std::optional<double> number(std::string_view key) const { return optional<double>(key); }
    std::optional<Index> integer(std::string_view key) const { return optional<double>(key); }
    std::optional<std::string> text(std::string_view key) const { return optional<std::string>(key); }
    std::optional<Interval> interval(std::string_view key) const { return optional<Interval>(key); }
    Threshold threshold(std::string_view key) const { return std::get<Threshold>((*this)[key]); }

    /// A choice, as the enumeration whose values are in the order of the row's `choices`.
    template <class Enumeration>
    Enumeration choice(std::string_view key) const {
        return static_cast<Enumeration>(choiceIndex(key));
    }

    Report report() const { return choice<Report>("report"); }

    /// Whether the report correlates whole traces in moving windows.
    bool usesMovingWindows() const { return report() == Report::Windowed || report() == Report::VelocityChange; }

    /// The choice of `polarity`, or `automatic` if that is auto.
    Polarity polarity(Polarity automatic) const {
        return isDefault("polarity") ? automatic : choice<Polarity>("polarity");
    }

    /// Whether `band` masks a spectrum, and so filters nothing.
    bool bandIsMask() const {
        return text("features") == "spectrogram" || text("method") == "phat" || text("method") == "deconvolve";
    }

    /// Throws UsageError for values that contradict each other or the analysis.
    void validate(Analysis analysis) const;

    /// These values for the parameters of the analysis, and defaults for the rest.
    Parameters filterByAnalysis(Analysis analysis) const;

    /// These values for the parameters of the analysis up to and including `last`, and defaults for the rest:
    /// equal for two sets exactly when that stage need not be repeated.
    Parameters filterUpToStage(Stage last, Analysis analysis) const;

    /// Returns the command-line tokens that set the parameters which differ from their defaults.
    std::vector<std::string> toArguments(Analysis analysis) const;

    bool operator==(const Parameters&) const = default;

private:
    template <class Value>
    std::optional<Value> optional(std::string_view key) const {
        const auto* value = std::get_if<Value>(&(*this)[key]);
        return value ? std::optional(*value) : std::nullopt;
    }
    Index choiceIndex(std::string_view key) const;

    std::vector<ParameterValue> m_values;
};

}  // namespace laglens
