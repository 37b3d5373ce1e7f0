#pragma once

#include "reader/cuda/normalize.h"
#include "seekless/batch.h"
#include "seekless/types.h"

namespace seekless::cuda::internal {

// The job that applies `normalization` to such images, less its two addresses. Throws UsageError where there is none.
NormalizeJob PlanNormalization(const Images& images, const Normalization& normalization);

}  // namespace seekless::cuda::internal
