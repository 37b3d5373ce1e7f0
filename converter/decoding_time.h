// Estimates where the time to decode a pack will go, from its index alone.
#pragma once

#include "format/table.h"
#include "seekless/convert.h"

namespace seekless::converter {

void AddToEstimate(const format::Details& sample, DecodingEstimate& estimate);

}  // namespace seekless::converter
