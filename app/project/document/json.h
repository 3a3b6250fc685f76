#pragma once

#include <QJsonArray>
#include <QJsonObject>

#include <functional>
#include <map>
#include <memory>

#include "compute/parameters/parameters.h"

// JSON helpers for projects and saved dictionaries.
namespace laglens::project {

/// A JSON value whose accessors check its type, and throw an Error that names its key.
class JsonField {
public:
    JsonField(QJsonValue value, QString key)
        : m_value(std::move(value)), m_key(std::move(key)), m_accessLog(std::make_shared<AccessLog>()) {}

    bool exists() const { return !m_value.isUndefined() && !m_value.isNull(); }
    JsonField operator[](const QString& key) const;

    /// An absent list or object is empty.
    std::vector<JsonField> items() const;
    QStringList keys() const;

    /// Without a fallback, the value must exist.
    double number(std::optional<double> fallback = {}) const;
    std::string text(const char* fallback = nullptr) const;
    bool flag() const;

    /// Returns two frequencies in ascending order, or nullopt if the value is absent.
    std::optional<Interval> band() const;

    /// A list of numbers, where null is NaN.
    std::vector<double> numbers() const;

    /// Returns a string, number, boolean or list of them in command-line syntax.
    std::string toParameterText() const;

    /// Throws Error with the path of the first key, at any depth, that operator[] has not been asked for.
    void rejectUnknownKeys(const QString& path = {}) const;

private:
    /// The members and items of one value that have been accessed.
    struct AccessLog {
        std::map<QString, std::shared_ptr<AccessLog>> children;
    };

    JsonField createChild(const QJsonValue& value, const QString& key, const QString& logKey) const;
    void expect(bool condition, const char* expectedType) const;

    QJsonValue m_value;
    QString m_key;
    std::shared_ptr<AccessLog> m_accessLog;
};

/// Calls `read` with the root of a file whose "format" is `format` and whose "version" is supported, and adds the
/// file's name to any Error. A key that `read` does not access is an Error.
void readJsonFile(const QString& path, const QString& format, const std::function<void(const JsonField&)>& read);

/// The root that readJsonFile expects.
QJsonObject makeJsonRoot(const QString& format);

/// Returns the parameters of stages `first` to `last` that are set, including defaults, so that the file is a full
/// record.
QJsonObject parametersToJson(const Parameters& parameters, Stage first, Stage last);
Parameters parametersFromJson(const JsonField& object);

inline QString toQString(const std::string& text) { return QString::fromStdString(text); }

}  // namespace laglens::project
