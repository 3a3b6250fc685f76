#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "compute/core/diagnostic.h"
#include "compute/core/error.h"
#include "compute/core/types.h"

namespace laglens {

/// Serialises or deserialises values, so that one function describes a layout for both. Numbers are in the host's
/// representation: this is for files that one version of the program writes for itself.
class BinaryArchive {
public:
    /// Creates an archive for writing.
    BinaryArchive() = default;

    /// Creates an archive that reads `bytes`, which must outlive it. Reading past their end throws Error.
    explicit BinaryArchive(std::string_view bytes) : m_input(bytes) {}

    const std::string& bytes() const { return m_output; }
    std::string takeBytes() { return std::move(m_output); }

    /// Transfers trivially copyable values, strings, and vectors and optionals of them.
    template <class... Values>
    void operator()(Values&... values) {
        (transfer(values), ...);
    }

    /// Transfers a vector of any other type: `transferItem` passes the fields of one item to this archive.
    template <class Item, class TransferItem>
    void transferEach(std::vector<Item>& items, TransferItem transferItem) {
        transferSize(items);
        for (Item& item : items) transferItem(item);
    }

private:
    template <class Value>
    void transfer(Value& value) {
        static_assert(std::is_trivially_copyable_v<Value>);
        clearPadding(value);
        transferBytes(&value, sizeof value);
    }

    template <class Value>
    void transfer(std::optional<Value>& value) {
        bool isSet = value.has_value();
        transfer(isSet);
        if (isSet) transfer(value ? *value : value.emplace());
    }

    void transfer(std::string& text) {
        transferSize(text);
        transferBytes(text.data(), text.size());
    }

    /// Transfers only the text, which is all that a warning from Job::warn has.
    void transfer(Diagnostic& warning) {
        std::string text = warning.message.text();
        transfer(text);
        if (text != warning.message.text()) warning = std::move(text);
    }

    template <class Item>
    void transfer(std::vector<Item>& items) {
        if constexpr (std::is_trivially_copyable_v<Item>) {
            transferSize(items);
            for (Item& item : items) clearPadding(item);
            transferBytes(items.data(), items.size() * sizeof(Item));
        } else {
            transferEach(items, [this](Item& item) { transfer(item); });
        }
    }

    /// Keeps uninitialised padding bytes out of the file.
    template <class Value>
    static void clearPadding([[maybe_unused]] Value& value) {
#if __has_builtin(__builtin_clear_padding)
        __builtin_clear_padding(&value);
#endif
    }

    template <class List>
    void transferSize(List& list) {
        std::size_t size = list.size();
        transfer(size);
        requireBytes(size);
        list.resize(size);
    }

    void transferBytes(void* memory, std::size_t count) {
        if (count == 0) return;
        requireBytes(count);
        if (m_input) {
            m_input->remove_prefix(m_input->copy(static_cast<char*>(memory), count));
        } else {
            m_output.append(static_cast<const char*>(memory), count);
        }
    }

    void requireBytes(std::size_t count) const {
        if (m_input && count > m_input->size())
            throw Error("truncated data: " + std::to_string(count) + " bytes are needed, and " +
                        std::to_string(m_input->size()) + " remain");
    }

    std::string m_output;
    std::optional<std::string_view> m_input;
};

}  // namespace laglens
