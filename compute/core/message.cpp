#include "compute/core/message.h"

namespace laglens {
namespace {

constexpr std::string_view kFlagPrefix = "--";

}  // namespace

Message Message::referToOption(std::string_view key) {
    Message message(std::string(kFlagPrefix).append(key));
    message.m_references.push_back({0, std::string(key)});
    return message;
}

std::string Message::render(const OptionNameGetter& getOptionName) const {
    const std::string_view text = m_text;
    std::string rendered;
    std::size_t position = 0;
    for (const auto& [offset, key] : m_references) {
        const std::string name = getOptionName(key);
        std::string_view precedingText = text.substr(position, offset - position);
        const std::string_view flag = text.substr(offset, kFlagPrefix.size() + key.size());
        position = offset + flag.size();
        if (name.empty() && precedingText.ends_with(" (") && text.substr(position).starts_with(')')) {
            precedingText.remove_suffix(2);
            rendered.append(precedingText);
            ++position;
        } else {
            rendered.append(precedingText).append(name.empty() ? flag : name);
        }
    }
    return rendered.append(text.substr(position));
}

Message& Message::operator+=(const Message& suffix) {
    // By index, since `suffix` may be this message.
    for (std::size_t index = 0, count = suffix.m_references.size(); index < count; ++index)
        m_references.push_back({m_text.size() + suffix.m_references[index].offset, suffix.m_references[index].key});
    m_text += suffix.m_text;
    return *this;
}

Message operator""_message(const char* literal, std::size_t length) {
    constexpr std::string_view kOpening = "{--";
    Message message;
    std::string_view rest(literal, length);
    while (true) {
        const std::size_t begin = rest.find(kOpening);
        const std::size_t end = rest.find('}', begin);
        if (end == std::string_view::npos) return std::move(message) + std::string(rest);
        message += std::string(rest.substr(0, begin));
        message += Message::referToOption(rest.substr(0, end).substr(begin + kOpening.size()));
        rest.remove_prefix(end + 1);
    }
}

}  // namespace laglens
