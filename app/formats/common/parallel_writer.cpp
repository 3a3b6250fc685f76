#include "app/formats/common/parallel_writer.h"

#include <tbb/info.h>
#include <tbb/parallel_pipeline.h>

#include <utility>

namespace laglens::formats {

void writeBlocksInParallel(OutputFile& file, Index itemCount, Index itemsPerBlock,
                           const std::function<void(Range, std::string&)>& formatBlock,
                           const std::function<void(double)>& checkpoint) {
    constexpr Index kRoundsPerCheckpoint = 8;
    std::vector<std::string> blocks(2 * tbb::info::default_concurrency());
    const auto getBlockText = [&](Index begin) -> std::string& {
        return blocks[begin / itemsPerBlock % std::ssize(blocks)];
    };
    const auto fillBlock = [&](Index begin) {
        getBlockText(begin).clear();
        formatBlock({begin, std::min(begin + itemsPerBlock, itemCount)}, getBlockText(begin));
        return begin;
    };
    for (Index next = 0; next < itemCount;) {
        checkpoint(static_cast<double>(next) / itemCount);
        const Index end = std::min(next + kRoundsPerCheckpoint * itemsPerBlock * std::ssize(blocks), itemCount);
        const auto takeNextBlock = [&](tbb::flow_control& control) {
            if (next >= end) control.stop();
            return next >= end ? next : std::exchange(next, next + itemsPerBlock);
        };
        tbb::parallel_pipeline(
            blocks.size(), tbb::make_filter<void, Index>(tbb::filter_mode::serial_in_order, takeNextBlock) &
                               tbb::make_filter<Index, Index>(tbb::filter_mode::parallel, fillBlock) &
                               tbb::make_filter<Index, void>(tbb::filter_mode::serial_in_order,
                                                             [&](Index begin) { file.write(getBlockText(begin)); }));
    }
}

}  // namespace laglens::formats
