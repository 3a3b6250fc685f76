#include <QDir>
#include <QJsonDocument>

#include <cmath>

#include "app/project/document/document.h"
#include "app/project/document/json.h"
#include "app/project/export/record.h"
#include "compute/core/error.h"
#include "compute/core/utc.h"

namespace laglens::project {
namespace {

constexpr const char* kProjectFormat = "laglens project";
constexpr const char* kRecordKey = "is_record";
constexpr const char* kRetainedKey = "retained_parameters";

/// In the order of getPathLists.
constexpr std::array kPathKeys{"inputs", "library", "kernels",  "window_files", "cut_from",
                               "picks",  "events",  "stations", "annotations"};
constexpr std::array kVerdictKeys{"", "accepted", "rejected"};

/// Returns the directory that paths in the file are relative to. Symbolic links are resolved, so that `..` means the
/// same to every program.
QDir getProjectDirectory(const QString& path) {
    const QDir directory = QFileInfo(path).absoluteDir();
    return directory.exists() ? QDir(directory.canonicalPath()) : directory;
}

QJsonValue timeSpecToJson(const TimeSpec& timeSpec) {
    if (const auto* seconds = std::get_if<double>(&timeSpec)) return *seconds;
    return toQString(formatTimeSpec(timeSpec));
}

template <class Items, class Convert>
QJsonArray toJsonArray(const Items& items, Convert convert) {
    QJsonArray array;
    for (const auto& item : items) array.append(convert(item));
    return array;
}

QJsonObject editToJson(const KernelEdit& edit) {
    QJsonObject object;
    if (!edit.name.empty()) object["name"] = toQString(edit.name);
    if (!edit.className.empty()) object["class"] = toQString(edit.className);
    if (edit.exampleCount > 0) object["mean_of"] = static_cast<qint64>(edit.exampleCount);
    if (edit.trimStart != 0) object["trim_start_s"] = edit.trimStart;
    if (edit.trimEnd != 0) object["trim_end_s"] = edit.trimEnd;
    if (edit.disabled) object["disabled"] = true;
    if (edit.deleted) object["deleted"] = true;
    if (edit.threshold != Threshold{}) object["threshold"] = toQString(toText(edit.threshold));
    if (edit.band) object["band_hz"] = QJsonArray{edit.band->low, edit.band->high};
    QJsonObject weights;
    for (const auto& [channel, weight] : edit.weights) weights[toQString(channel)] = weight;
    if (!weights.isEmpty()) object["weights"] = weights;
    return object;
}

KernelEdit editFromJson(const JsonField& edit) {
    std::map<std::string, double> weights;
    for (const QString& channel : edit["weights"].keys())
        weights[channel.toStdString()] = edit["weights"][channel].number();
    const double exampleCount = edit["mean_of"].number(0);
    if (exampleCount < 0 || exampleCount > 1e9 || exampleCount != std::trunc(exampleCount))
        throw Error("mean_of must be a number of examples, not " + formatRounded(exampleCount) + '.');
    return {.name = edit["name"].text(""),
            .trimStart = edit["trim_start_s"].number(0),
            .trimEnd = edit["trim_end_s"].number(0),
            .disabled = edit["disabled"].flag(),
            .deleted = edit["deleted"].flag(),
            .threshold = std::get<Threshold>(getParameter("threshold").parse(edit["threshold"].toParameterText())),
            .band = edit["band_hz"].band(),
            .weights = std::move(weights),
            .className = edit["class"].text(""),
            .exampleCount = static_cast<Index>(exampleCount)};
}

QJsonObject pickEditToJson(const PickEdit& edit) {
    QJsonObject object{{"trace", toQString(edit.trace)}, {"phase", toQString(edit.phase)}};
    if (edit.time) object["time"] = timeSpecToJson(*edit.time);
    if (edit.isRejected) object["rejected"] = true;
    return object;
}

PickEdit pickEditFromJson(const JsonField& field) {
    PickEdit edit{field["trace"].text(), field["phase"].text(""), {}, field["rejected"].flag()};
    if (!field["time"].exists()) return edit;
    edit.time = parseUtc(field["time"].text());
    if (!edit.time) throw Error("The time of a pick must be UTC, not \"" + field["time"].text() + "\".");
    return edit;
}

QJsonObject timeReviewToJson(const TimeReview& review) {
    QJsonObject object{{"event1", toQString(review.firstEvent)},
                       {"event2", toQString(review.secondEvent)},
                       {"trace", toQString(review.trace)},
                       {"phase", toQString(review.phase)}};
    if (review.isRejected) object["rejected"] = true;
    if (review.seconds) object["dt_s"] = *review.seconds;
    return object;
}

TimeReview timeReviewFromJson(const JsonField& field) {
    return {field["event1"].text(),   field["event2"].text(),
            field["trace"].text(),    field["phase"].text(""),
            field["rejected"].flag(), field["dt_s"].exists() ? std::optional(field["dt_s"].number()) : std::nullopt};
}

QJsonObject retainedValuesToJson(const std::map<std::string, ParameterValue>& values) {
    QJsonObject object;
    for (const auto& [key, value] : values) object[toQString(key)] = toQString(toText(value));
    return object;
}

std::map<std::string, ParameterValue> retainedValuesFromJson(const JsonField& object) {
    std::map<std::string, ParameterValue> values;
    for (const QString& key : object.keys())
        values[key.toStdString()] = getParameter(key.toStdString()).parse(object[key].toParameterText());
    return values;
}

Analysis parseAnalysisName(const std::string& name) {
    for (const Analysis analysis : kAnalyses) {
        if (name == getAnalysisName(analysis)) return analysis;
    }
    throw Error("There is no analysis named \"" + name + "\".");
}

Verdict parseVerdict(const std::string& name) {
    const auto* key = std::find(kVerdictKeys.begin(), kVerdictKeys.end(), name);
    if (key == kVerdictKeys.end()) throw Error("A verdict is accepted or rejected, not \"" + name + "\".");
    return static_cast<Verdict>(key - kVerdictKeys.begin());
}

/// Paths are relative to `directory`.
QJsonObject documentToJson(const Document& document, const QDir& directory) {
    QJsonObject root = makeJsonRoot(kProjectFormat);
    root["analysis"] = getAnalysisName(document.analysis);
    root["parameters"] = parametersToJson(document.parameters, Stage::Read, Stage::Selection);
    QJsonObject retained;
    for (const auto& [name, values] : document.retainedParameters)
        retained[toQString(name)] = retainedValuesToJson(values);
    if (!retained.isEmpty()) root[kRetainedKey] = retained;

    const auto makeRelative = [&](const QString& path) {
        return directory.relativeFilePath(getProjectDirectory(path).filePath(QFileInfo(path).fileName()));
    };
    QJsonObject traceFiles;
    for (const auto& [name, path] : document.traceFiles) traceFiles[toQString(name)] = makeRelative(path);
    if (!traceFiles.isEmpty()) root["trace_files"] = traceFiles;

    Document copy = document;
    for (int index = 0; const QStringList* list : getPathLists(copy)) {
        root[kPathKeys.at(index++)] = toJsonArray(*list, makeRelative);
    }
    root["generators"] = toJsonArray(document.kernels.generators,
                                     [](const Generator& generator) { return toQString(generator.toText()); });
    root["windows"] = toJsonArray(document.kernels.windows, [](const Window& window) {
        QJsonObject object{{"name", toQString(window.name)},
                           {"trace", toQString(window.trace)},
                           {"start", timeSpecToJson(window.start)},
                           {"length_s", window.length}};
        if (window.weight != 1) object["weight"] = window.weight;
        if (window.band) object["band_hz"] = QJsonArray{window.band->low, window.band->high};
        return object;
    });
    QJsonObject edits;
    for (const auto& [id, edit] : document.edits) edits[toQString(id)] = editToJson(edit);
    root["edits"] = edits;
    root["exclusions"] = toJsonArray(document.exclusions, [](const Exclusion& exclusion) {
        return QJsonObject{{"start", timeSpecToJson(exclusion.start)},
                           {"end", timeSpecToJson(exclusion.end)},
                           {"kernel", toQString(exclusion.kernel)}};
    });
    root["reviews"] = toJsonArray(document.reviews, [](const Review& review) {
        QJsonObject object{{"kernel", toQString(review.kernel)},
                           {"trace", toQString(review.trace)},
                           {"time", timeSpecToJson(review.time)},
                           {"verdict", getVerdictName(review.verdict)},
                           {"note", toQString(review.note)}};
        if (!review.picks.empty()) object["picks"] = toJsonArray(review.picks, pickEditToJson);
        return object;
    });
    if (!document.timeReviews.empty()) root["time_reviews"] = toJsonArray(document.timeReviews, timeReviewToJson);

    return root;
}

Document documentFromJson(const JsonField& root, const QDir& directory) {
    Document document;
    document.analysis = parseAnalysisName(root["analysis"].text());
    document.parameters = parametersFromJson(root["parameters"]);
    for (const QString& name : root[kRetainedKey].keys())
        document.retainedParameters[name.toStdString()] = retainedValuesFromJson(root[kRetainedKey][name]);

    for (int index = 0; QStringList* list : getPathLists(document)) {
        for (const JsonField& field : root[kPathKeys.at(index++)].items()) {
            list->append(QDir::cleanPath(directory.absoluteFilePath(toQString(field.text()))));
        }
    }
    for (const QString& name : root["trace_files"].keys()) {
        document.traceFiles[name.toStdString()] =
            QDir::cleanPath(directory.absoluteFilePath(toQString(root["trace_files"][name].text())));
    }
    for (const JsonField& field : root["generators"].items()) {
        document.kernels.generators.push_back(Generator::parse(field.text()));
    }
    for (const JsonField& field : root["windows"].items()) {
        document.kernels.windows.push_back({field["name"].text(), field["trace"].text(""),
                                            parseTimeSpec(field["start"].toParameterText()), field["length_s"].number(),
                                            field["weight"].number(1), field["band_hz"].band()});
    }
    for (const QString& id : root["edits"].keys()) document.edits[id.toStdString()] = editFromJson(root["edits"][id]);
    for (const JsonField& field : root["exclusions"].items()) {
        document.exclusions.push_back({parseTimeSpec(field["start"].toParameterText()),
                                       parseTimeSpec(field["end"].toParameterText()), field["kernel"].text("")});
    }
    for (const JsonField& field : root["reviews"].items()) {
        document.reviews.push_back({field["kernel"].text(), field["trace"].text(),
                                    parseTimeSpec(field["time"].toParameterText()),
                                    parseVerdict(field["verdict"].text("")), field["note"].text("")});
        for (const JsonField& pick : field["picks"].items())
            document.reviews.back().picks.push_back(pickEditFromJson(pick));
    }
    for (const JsonField& field : root["time_reviews"].items())
        document.timeReviews.push_back(timeReviewFromJson(field));
    return document;
}

/// Returns NAME.kept-N.laglens with the lowest N that does not exist.
QString findUnusedBackupPath(const QString& project) {
    const QString stem = project.chopped(QFileInfo(project).suffix().size() + 1);
    for (int number = 1;; ++number) {
        QString name = formats::appendPathSuffix(stem, QStringLiteral(".kept-%1.%2").arg(number).arg(kProjectSuffix));
        if (!QFile::exists(name)) return name;
    }
}

void writeProject(const QJsonObject& root, const Document& document, const QString& path) {
    formats::OutputFile file = openOutput(document, path);
    file.write(QJsonDocument(root).toJson().toStdString());
    file.commit();
}

}  // namespace

const char* getVerdictName(Verdict verdict) { return kVerdictKeys.at(static_cast<int>(verdict)); }

void saveDocument(const Document& document, const QString& path) {
    writeProject(documentToJson(document, getProjectDirectory(path)), document, path);
}

QString getRecordPath(const QString& resultPath) {
    return formats::appendPathSuffix(resultPath, QString('.') + kProjectSuffix);
}

bool hasRecord(const QString& resultPath) {
    QFile record(getRecordPath(resultPath));
    return record.open(QIODevice::ReadOnly) && QJsonDocument::fromJson(record.readAll())[kRecordKey].toBool();
}

std::optional<QString> saveRecord(const Document& document, const QString& resultPath) {
    const QString path = getRecordPath(resultPath);
    QJsonObject root = documentToJson(document, getProjectDirectory(path));
    std::optional<QString> backupPath;
    if (QFile existingFile(path); existingFile.open(QIODevice::ReadOnly)) {
        const QByteArray bytes = existingFile.readAll();
        const QJsonObject saved = QJsonDocument::fromJson(bytes).object();
        if (saved == root) return {};
        if (bytes.contains(kProjectFormat) && !saved[kRecordKey].toBool()) {
            backupPath = findUnusedBackupPath(path);
            formats::writeFile(*backupPath, bytes.toStdString());
        }
    }
    root[kRecordKey] = true;
    writeProject(root, document, path);
    return backupPath;
}

Document loadDocument(const QString& path) {
    Document document;
    readJsonFile(path, kProjectFormat,
                 [&](const JsonField& root) { document = documentFromJson(root, getProjectDirectory(path)); });
    return document;
}

std::string serializeDocument(const Document& document) {
    return QJsonDocument(documentToJson(document, QDir::root())).toJson().toStdString();
}

Document deserializeDocument(const std::string& text) {
    return documentFromJson({QJsonDocument::fromJson(QByteArray::fromStdString(text)).object(), {}}, QDir::root());
}

}  // namespace laglens::project
