// HDF5 files: a dataset of a known DAS layout, or the one that ReadOptions::dataset names.
#include <QFile>

#include <algorithm>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/das/das_layout.h"
#include "app/formats/readers.h"
#include "compute/core/module_loader.h"

namespace laglens::formats {
namespace {

double countElements(const Hdf5Dataset& dataset) {
    return std::ranges::fold_left(dataset.shape, 1.0, std::multiplies());
}

std::string formatShape(const Hdf5Dataset& dataset) {
    std::string text;
    for (const Index extent : dataset.shape) text += concatText(text.empty() ? "" : " x ", extent);
    return text;
}

/// Lists the numeric arrays, the largest first, and says how to choose one.
Message describeDatasets(const Hdf5File& file) {
    constexpr Index kMaxListedCount = 20;
    std::vector<std::pair<double, std::string>> arrays;
    for (const std::string& path : file.listDatasets()) {
        const std::optional<Hdf5Dataset> dataset = file.findDataset(path);
        if (dataset && dataset->type && !dataset->shape.empty())
            arrays.emplace_back(-countElements(*dataset),
                                concatText(toPrintable(path), " (", formatShape(*dataset), ")"));
    }
    if (arrays.empty()) return "it holds no numeric array, and links to other files are not followed";
    std::ranges::sort(arrays);
    std::string list;
    for (Index index = 0; index < std::min(std::ssize(arrays), kMaxListedCount); ++index)
        list += (index > 0 ? ", " : "") + arrays[index].second;
    if (std::ssize(arrays) > kMaxListedCount)
        list += concatText(" and ", std::ssize(arrays) - kMaxListedCount, " more");
    return "name one of its datasets with {--dataset}: "_message + list;
}

DasLayout describePlainArray(const std::string& path, const Hdf5Dataset& dataset, Layout layout) {
    const std::string name = concatText("the dataset ", toPrintable(path), " (", formatShape(dataset), ")");
    if (dataset.shape.size() == 1) return {.isTimeMajor = false};
    if (dataset.shape.size() != 2) throw Error(name + " must have one or two axes");
    const bool isTall = dataset.shape[0] > dataset.shape[1];
    if (layout == Layout::Automatic && isTall && dataset.shape[1] > 1)
        throw AmbiguousLayout(name + " may have its traces in rows or in columns; say which with {--layout}"_message);
    return {.isTimeMajor = layout == Layout::Columns || (layout == Layout::Automatic && isTall)};
}

/// Returns the parts of `chunks` that `runs` cover.
std::vector<ArrayTile> makeChunkTiles(const std::vector<Hdf5Chunk>& chunks, const DasLayout& layout, Index channelCount,
                                      Index numberSize, Index fileSize) {
    const auto getKey = [](const SampleRun& run) { return std::pair(run.block, run.rows.end); };
    std::vector<ArrayTile> tiles;
    for (const auto& [box, offset] : chunks) {
        const auto& [blocks, rows, columns] = box;
        if (offset < 0 || offset + 1.0 * blocks.size() * rows.size() * columns.size() * numberSize > fileSize)
            throw Error("the file is cut or damaged: its samples lie beyond its end");
        const Range times = layout.isTimeMajor ? rows : columns;
        const Range channels = (layout.isTimeMajor ? columns : rows).intersection({0, channelCount});
        for (auto run = std::ranges::upper_bound(layout.runs, std::pair(blocks.begin, times.begin), {}, getKey);
             run != layout.runs.end() && run->block < blocks.end; ++run) {
            const Range overlap = run->rows.intersection(times);
            if (overlap.empty()) continue;
            const Index skippedCount = (run->block - blocks.begin) * rows.size() * columns.size() +
                                       (overlap.begin - times.begin) * (layout.isTimeMajor ? columns.size() : 1);
            tiles.push_back({channels, overlap.movedBy(run->position - run->rows.begin),
                             offset + skippedCount * numberSize, columns.size(), layout.isTimeMajor});
        }
    }
    std::ranges::stable_sort(tiles, {}, [](const ArrayTile& tile) { return tile.samples.begin; });
    return tiles;
}

/// Throws Error if `dataset` declares far more samples than a file of `fileSize` bytes can hold.
void checkDeclaredSize(const std::string& path, double sampleCount, Index fileSize) {
    constexpr double kMaxSamplesPerByte = 2000;
    if (sampleCount <= kMaxSamplesPerByte * fileSize) return;
    throw Error(concatText("the dataset ", toPrintable(path), " spans ", sampleCount, " samples, far more than the ",
                           fileSize, " bytes of the file hold"));
}

struct SelectedArray {
    std::string path;
    Hdf5Dataset dataset;
    DasLayout layout;
    std::vector<std::string> warnings;
};

/// Chooses the dataset to read, and reads its metadata.
SelectedArray selectArray(const Hdf5File& file, const ReadOptions& options, Index fileSize) {
    const LayoutCandidates candidates = findDasLayouts(file);
    const bool isNamed = !options.dataset.empty();
    if (!isNamed && candidates.empty()) throw UnknownFormat("is HDF5 of an unknown layout; " + describeDatasets(file));
    const std::string path =
        isNamed ? options.dataset.substr(options.dataset.starts_with('/') ? 1 : 0) : candidates.front().dataset;
    const std::optional<Hdf5Dataset> dataset = file.findDataset(path);
    if (!dataset) throw Error("has no dataset " + toPrintable(path) + "; " + describeDatasets(file));
    if (!dataset->type || dataset->shape.empty() || dataset->shape.size() > 3)
        throw Error("the dataset " + toPrintable(path) + " is no array of integers or floats with up to three axes");
    if (std::ranges::min(dataset->shape) <= 0) throw Error("the array is empty");
    checkDeclaredSize(path, countElements(*dataset), fileSize);

    const auto known = std::ranges::find(candidates, path, &LayoutCandidate::dataset);
    SelectedArray array{
        path, *dataset,
        known != candidates.end() ? known->describe(*dataset) : describePlainArray(path, *dataset, options.layout)};
    if (!isNamed && candidates.size() > 1) {
        array.warnings.push_back(concatText("read ", toPrintable(path), ", the first of ", std::ssize(candidates),
                                            " arrays; --dataset selects another, such as ",
                                            toPrintable(candidates[1].dataset)));
    }
    return array;
}

template <class Function>
Function loadHdf5Function(const char* symbol) {
    return reinterpret_cast<Function>(
        loadModuleSymbol("liblaglens_hdf5.so", symbol, "is HDF5, and the module that reads it cannot be loaded: "));
}

/// Both are loaded together, so that the process of a probe has nothing to load.
const auto& getHdf5EntryPoints() {
    static const std::pair kEntryPoints(loadHdf5Function<decltype(&laglensOpenHdf5File)>("laglensOpenHdf5File"),
                                        loadHdf5Function<decltype(&laglensProbeHdf5)>("laglensProbeHdf5"));
    return kEntryPoints;
}

}  // namespace

std::unique_ptr<Hdf5File> openHdf5File(const ByteSource& source) {
    const auto openFile = getHdf5EntryPoints().first;
    return std::unique_ptr<Hdf5File>(openFile(QFile::encodeName(source.path()).constData(), source.getMemoryImage()));
}

bool isHdf5(const ByteSource& source) { return source.head().starts_with("\x89HDF\r\n\x1a\n"); }

Recording readHdf5(ByteSource& source, const ReadOptions& options) {
    const auto probe = getHdf5EntryPoints().second;
    if (!probe([&] { selectArray(*openHdf5File(source), options, source.size()); }))
        throw Error("the HDF5 file is damaged: the library crashes or hangs on its metadata");
    const std::unique_ptr<Hdf5File> file = openHdf5File(source);
    auto [path, dataset, layout, warnings] = selectArray(*file, options, source.size());
    const auto getBlockShape = [&](const std::vector<Index>& shape) {
        const Index rowCount = shape.size() > 1 ? shape[shape.size() - 2] : 1;
        return layout.isTimeMajor ? BlockShape{shape.back(), rowCount} : BlockShape{rowCount, shape.back()};
    };
    const auto [channelCount, rowCount] = getBlockShape(dataset.shape);
    if (layout.runs.empty()) layout.runs = {{{0, rowCount}}};
    const Index sampleCount = layout.runs.back().getPositions().end;
    checkDeclaredSize(path, 1.0 * sampleCount * channelCount, source.size());

    TiledArray array{.isTimeMajor = layout.isTimeMajor};
    if (const auto chunks = file->listChunks(path)) {
        array.tiles = makeChunkTiles(*chunks, layout, channelCount, dataset.type->size, source.size());
    } else {
        array.dataset = path;
        array.runs = layout.runs;
        if (!dataset.chunkShape.empty()) array.chunkShape = getBlockShape(dataset.chunkShape);
    }
    const SampleLocation location{.kind = SampleLocation::Kind::Tiles,
                                  .type = *dataset.type,
                                  .scale = layout.scale,
                                  .channelCount = channelCount,
                                  .tiles = std::make_shared<const TiledArray>(std::move(array))};
    Recording recording = makeDasRecording(source, layout, location, sampleCount, options);
    recording.warnings = std::move(warnings);
    return recording;
}

}  // namespace laglens::formats
