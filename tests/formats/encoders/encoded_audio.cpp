#include <sndfile.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "tests/formats/encoders/encoders.h"

namespace laglens::test {

std::string encodeAudio(int format, std::span<const double> counts, int rate) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
    const int descriptor = fileno(file.get());
    SF_INFO info{.samplerate = rate, .channels = 1, .format = format};
    SNDFILE* audioFile = sf_open_fd(descriptor, SFM_WRITE, &info, SF_FALSE);
    sf_write_short(audioFile, std::vector<short>(counts.begin(), counts.end()).data(), std::ssize(counts));
    sf_close(audioFile);
    std::string bytes(lseek(descriptor, 0, SEEK_END), '\0');
    return pread(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes) ? bytes : "";
}

}  // namespace laglens::test
