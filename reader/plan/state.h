// A reader's saved state, as JSON. spec.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "reader/plan/cursor.h"
#include "reader/plan/plan.h"
#include "reader/plan/selection.h"

namespace seekless::reader {

inline constexpr size_t kMaxStateBytes = 1 << 20;
inline constexpr size_t kMaxStretches = 1000;

std::string EncodeState(const Selection& selection, const PlanSettings& settings, const Progress& progress);

// Throws UsageError for text that is no state, or one of another pack or other settings.
Progress ParseState(std::string_view text, const Selection& selection, const PlanSettings& settings);

}  // namespace seekless::reader
