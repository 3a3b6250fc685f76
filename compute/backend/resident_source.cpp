#include "compute/backend/resident_source.h"

#include "compute/backend/device_samples.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {

ResidentSamples uploadSamples(const LazySamples& samples, Backend& backend) {
    return isOnDevice(samples, backend) ? findDeviceLocation(samples)->samples : backend.upload(loadSamples(samples));
}

bool areLoadedAndFinite(const LazySamples& samples, Range range) {
    if (const Samples* loaded = samples.getIfLoaded()) return allFinite(loaded->unowned().slice(range));
    return isOnDevice(samples) && areFiniteOnDevice(samples, range);
}

}  // namespace laglens
