#include "app/formats/seismic/sac_writer.h"

#include <cmath>
#include <limits>

#include "app/formats/common/binary.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/common/time_axis.h"
#include "app/formats/seismic/sac_header.h"
#include "compute/core/error.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

/// Sets the reference time, which SAC counts in milliseconds, and returns the seconds from it to `start`.
double setSacReference(std::array<std::int32_t, sac::kIntegerCount>& integers, UtcTime start) {
    using namespace std::chrono;
    const auto reference = floor<milliseconds>(start);
    const auto day = floor<days>(reference);
    const year year = year_month_day(day).year();
    const hh_mm_ss clock(reference - day);
    integers[sac::Year] = static_cast<int>(year);
    integers[sac::Day] = (day - sys_days(year / 1 / 1)).count() + 1;
    integers[sac::Hour] = clock.hours().count();
    integers[sac::Minute] = clock.minutes().count();
    integers[sac::Second] = clock.seconds().count();
    integers[sac::Millisecond] = clock.subseconds().count();
    return secondsBetween(reference, start);
}

void setSacText(std::string& characters, int offset, const std::string& text) {
    const std::size_t size = offset == sac::EventName ? 16 : 8;
    if (!text.empty()) characters.replace(offset, size, (text + std::string(size, ' ')).substr(0, size));
}

std::string makeSacTextFields(const std::string& name) {
    std::string characters = "-12345  -12345          ";  // the second field is twice as long
    while (characters.size() < sac::kCharacterCount) characters += "-12345  ";
    QStringList codes = QString::fromStdString(name).split('.');
    if (codes.size() != 4) return characters;
    // A derived trace has words around its id, as in "XX.STA..HHZ residual".
    codes.front() = codes.front().section(' ', -1);
    codes.back() = codes.back().section(' ', 0, 0);
    for (int index = 0; const int field : {sac::Network, sac::Station, sac::Location, sac::Component}) {
        setSacText(characters, field, codes[index++].toStdString());
    }
    return characters;
}

}  // namespace

void writeSac(OutputFile& file, const Trace& trace, std::optional<UtcTime> reference, const SacFields& fields) {
    const Index length = trace.length();
    if (length == 0 || length > std::numeric_limits<std::int32_t>::max()) {
        throw Error(concatText("SAC holds 1 to 2147483647 samples, and ", trace.name, " has ", length));
    }
    std::array<double, sac::kFloatCount> floats{};
    std::array<std::int32_t, sac::kIntegerCount> integers{};
    floats.fill(sac::kUndefined);
    std::fill_n(integers.begin(), static_cast<int>(sac::Even), sac::kUndefined);

    const double rate = trace.rate.value_or(1);
    const auto start = trace.utcAt(0);
    floats[sac::Delta] = 1 / rate;
    floats[sac::Begin] = start ? setSacReference(integers, reference.value_or(*start)) +
                                     secondsBetween(reference.value_or(*start), *start)
                               : 0;
    floats[sac::End] = floats[sac::Begin] + (length - 1) / rate;
    if (findSimplestRate(static_cast<float>(1 / rate), sac::getIntervalTolerance(length)) != rate) {
        for (double remainder = rate; const int field : sac::kRateTermFields) {
            floats[field] = static_cast<float>(remainder);
            remainder -= floats[field];
        }
    }
    integers[sac::Version] = 6;
    integers[sac::Points] = length;
    integers[sac::FileType] = sac::kTimeSeries;
    integers[sac::Even] = 1;
    integers[sac::Overwritable] = 1;

    for (const auto& [field, value] : fields.floats) {
        if (!std::isnan(value)) floats.at(field) = value;
    }
    std::string characters = makeSacTextFields(trace.name);
    for (const auto& [field, text] : fields.texts) setSacText(characters, field, text);

    std::string header;
    for (const double value : floats) appendNumber<float>(header, value);
    file.write(header.append(asBytes<std::int32_t>(integers)).append(characters));
    constexpr Index kBlockLength = 1 << 18;
    for (Index first = 0; first < length; first += kBlockLength) {
        trace.samplesIn({first, std::min(first + kBlockLength, length)}).visit([&](auto values) {
            file.write(asBytes<float>(std::vector<float>(values.begin(), values.end())));
        });
    }
}

}  // namespace laglens::formats
