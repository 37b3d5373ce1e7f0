#pragma once

#include "format/index.h"
#include "reader/plan/plan.h"
#include "seekless/internal/given_order.h"

namespace seekless::reader {

// Throws UsageError for an order whose parts do not fit together.
Plan PlanOf(const format::Index& index, const internal::GivenOrder& order);

}  // namespace seekless::reader
