#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace laglens {

/// Text for the user, in which the references to options are recorded as data, so that each front end can spell them
/// its own way. An option is a row of the parameter table, or an input such as `windows`. Text that is converted from a
/// string has no references, so the names of files, traces and kernels are never changed.
class Message {
public:
    /// Returns a front end's name for the option `key`, or an empty string if it has none.
    using OptionNameGetter = std::function<std::string(std::string_view key)>;

    Message() = default;
    Message(std::string text) : m_text(std::move(text)) {}
    Message(const char* text) : m_text(text) {}

    /// Returns a message that is one reference to the option `key`.
    static Message referToOption(std::string_view key);

    /// The text with each option spelled as its command-line flag.
    const std::string& text() const { return m_text; }
    bool empty() const { return m_text.empty(); }

    /// Returns the text with each option spelled by `getOptionName`. An option that has no name is omitted if it stands
    /// alone in parentheses, and otherwise keeps its flag.
    std::string render(const OptionNameGetter& getOptionName) const;

    Message& operator+=(const Message& suffix);
    friend Message operator+(Message prefix, const Message& suffix) { return std::move(prefix += suffix); }

    bool operator==(const Message&) const = default;

private:
    struct Reference {
        std::size_t offset = 0;  ///< Of the flag's first dash in m_text.
        std::string key;

        bool operator==(const Reference&) const = default;
    };

    std::string m_text;
    std::vector<Reference> m_references;
};

/// Makes a message in which each flag in braces is a reference: `"Lower {--max-lag} or {--length}."_message`.
Message operator""_message(const char* literal, std::size_t length);

}  // namespace laglens
