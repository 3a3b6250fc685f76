#include "app/project/document/json.h"

#include <QFile>
#include <QJsonDocument>

#include <cmath>
#include <ranges>

#include "compute/core/error.h"

namespace laglens::project {
namespace {

constexpr int kJsonVersion = 1;

QJsonValue parameterValueToJson(const ParameterValue& value) {
    if (const auto* flag = std::get_if<bool>(&value)) return *flag;
    if (const auto* number = std::get_if<double>(&value)) return *number;
    if (const auto* interval = std::get_if<Interval>(&value)) return QJsonArray{interval->low, interval->high};
    return toQString(toText(value));
}

}  // namespace

void JsonField::expect(bool condition, const char* expectedType) const {
    if (!condition) throw Error('"' + m_key.toStdString() + "\" must be " + expectedType + '.');
}

JsonField JsonField::operator[](const QString& key) const {
    expect(!exists() || m_value.isObject(), "an object");
    return createChild(m_value.toObject().value(key), key, key);
}

JsonField JsonField::createChild(const QJsonValue& value, const QString& key, const QString& logKey) const {
    JsonField child(value, key);
    child.m_accessLog = m_accessLog->children.try_emplace(logKey, child.m_accessLog).first->second;
    return child;
}

void JsonField::rejectUnknownKeys(const QString& path) const {
    if (m_accessLog->children.empty()) return;
    if (m_value.isArray()) {
        for (const auto& [index, item] : std::views::enumerate(items()))
            item.rejectUnknownKeys(path + QStringLiteral("[%1]").arg(index));
        return;
    }
    for (const QString& key : keys()) {
        const QString keyPath = path.isEmpty() ? key : path + '.' + key;
        if (!m_accessLog->children.contains(key)) {
            QStringList knownKeys;
            for (const auto& [knownKey, log] : m_accessLog->children) knownKeys << knownKey;
            throw Error("The key \"" + keyPath.toStdString() + "\" is unknown. The keys allowed there are " +
                        knownKeys.join(", ").toStdString() + '.');
        }
        (*this)[key].rejectUnknownKeys(keyPath);
    }
}

std::vector<JsonField> JsonField::items() const {
    expect(!exists() || m_value.isArray(), "a list");
    std::vector<JsonField> fields;
    for (const auto& item : m_value.toArray())
        fields.push_back(createChild(item, m_key, QString::number(fields.size())));
    return fields;
}

QStringList JsonField::keys() const {
    expect(!exists() || m_value.isObject(), "an object");
    return m_value.toObject().keys();
}

double JsonField::number(std::optional<double> fallback) const {
    if (!exists() && fallback) return *fallback;
    expect(m_value.isDouble(), "a number");
    return m_value.toDouble();
}

std::string JsonField::text(const char* fallback) const {
    if (!exists() && fallback) return fallback;
    expect(m_value.isString(), "text");
    return m_value.toString().toStdString();
}

bool JsonField::flag() const {
    expect(!exists() || m_value.isBool(), "true or false");
    return m_value.toBool();
}

std::optional<Interval> JsonField::band() const {
    if (!exists()) return {};
    const std::vector<double> bounds = numbers();
    expect(bounds.size() == 2 && bounds[0] >= 0 && bounds[0] < bounds[1], "two frequencies, the lower one first");
    return Interval{bounds[0], bounds[1]};
}

std::vector<double> JsonField::numbers() const {
    expect(!exists() || m_value.isArray(), "a list of numbers");
    std::vector<double> values;
    for (const QJsonArray array = m_value.toArray(); const auto& item : array) {
        expect(item.isDouble() || item.isNull(), "a list of numbers");
        values.push_back(item.toDouble(std::nan("")));
    }
    return values;
}

std::string JsonField::toParameterText() const {
    if (m_value.isBool()) return toText(flag());
    if (m_value.isDouble()) return toText(number());
    if (!m_value.isArray()) return text("");
    std::string joinedText;
    for (const JsonField& item : items()) joinedText += item.toParameterText() + ' ';
    return joinedText;
}

void readJsonFile(const QString& path, const QString& format, const std::function<void(const JsonField&)>& read) {
    try {
        QFile file(path);
        if (!file.open(QIODevice::ReadOnly)) throw Error(file.errorString().toStdString() + '.');
        const std::string wrongFormatMessage = "This is not a " + format.toStdString();
        QJsonParseError error;
        const QJsonObject object = QJsonDocument::fromJson(file.readAll(), &error).object();
        if (error.error != QJsonParseError::NoError) {
            throw Error(wrongFormatMessage + ", or it is damaged: " + error.errorString().toStdString() + " at byte " +
                        std::to_string(error.offset) + '.');
        }
        const JsonField root(object, {});
        if (!object["format"].isString() || toQString(root["format"].text()) != format)
            throw Error(wrongFormatMessage + '.');
        if (root["version"].number() > kJsonVersion)
            throw Error("It was saved by a newer laglens, which is needed to open it.");
        root["is_record"].flag();  // Only hasRecord uses this key, so it is marked as accessed here.
        read(root);
        root.rejectUnknownKeys();
    } catch (const Error& error) {
        throw Error(path.toStdString() + ": " + error.what());
    }
}

QJsonObject makeJsonRoot(const QString& format) { return {{"format", format}, {"version", kJsonVersion}}; }

QJsonObject parametersToJson(const Parameters& parameters, Stage first, Stage last) {
    QJsonObject object;
    for (const Parameter& parameter : getParameterTable()) {
        const ParameterValue& value = parameters[parameter.key];
        if (parameter.stage >= first && parameter.stage <= last && !toText(value).empty()) {
            object[parameter.key] = parameterValueToJson(value);
        }
    }
    return object;
}

Parameters parametersFromJson(const JsonField& object) {
    Parameters parameters;
    for (const QString& key : object.keys()) parameters.setText(key.toStdString(), object[key].toParameterText());
    return parameters;
}

}  // namespace laglens::project
