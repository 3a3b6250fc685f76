#pragma once

#include "compute/backend/backend.h"
#include "compute/core/error.h"

namespace laglens {

/// Runs `step`, and again with smaller tiles for as long as the device's memory runs out and they can shrink.
/// An abandoned attempt must leave nothing behind that the next one does not replace.
template <class Step>
auto retryOnOutOfMemory(Backend& backend, Step step) {
    for (;;) {
        try {
            return step();
        } catch (const OutOfDeviceMemory&) {
            if (!backend.reduceTileSize()) throw;
        }
    }
}

}  // namespace laglens
