#pragma once

#include "compute/backend/cuda/runtime/device.h"
#include "compute/backend/upload_batch.h"

namespace laglens::cuda {

std::unique_ptr<UploadBatch> makeUploadBatch(Device& device);

}  // namespace laglens::cuda
