#pragma once

#include <memory>
#include <string>

#include "compute/core/message.h"
#include "compute/core/types.h"

namespace laglens {

/// Returns whether `bytes` is at most half of the memory that the machine, container or batch system allows.
bool fitsInMemory(double bytes);

/// Returns whether `bytes` more fit beside the process's current resident memory.
bool hasFreeMemory(double bytes);

/// Throws Error, with the size of `what` and a `remedy`, unless it fits.
void checkFitsInMemory(double bytes, const std::string& what, const Message& remedy);

/// Such as "37.3 GB".
std::string formatGigabytes(double bytes);

/// Asks for huge pages under memory that has not been touched yet, such as what a vector has reserved.
void preferHugePages(void* memory, Index bytes);

/// Uninitialised, aligned to 64 bytes, and on huge pages where the system has them: faulting in small ones takes longer
/// than filling them.
std::shared_ptr<void> allocateLarge(Index bytes);

/// Returns uninitialised temporary memory. Up to 2 MB, a thread reuses one buffer, which is mapped and in its cache.
std::shared_ptr<void> getThreadScratch(Index bytes);

template <class Value>
std::shared_ptr<Value[]> allocateLargeArray(Index count) {
    return std::static_pointer_cast<Value[]>(allocateLarge(count * sizeof(Value)));
}

}  // namespace laglens
