// The holes that a repair leaves. Their cause says which record stood where, so that a later repair can restore it.
#pragma once

#include <optional>
#include <string>

#include "format/table.h"

namespace seekless::maintain {

// For a sample of which not even the table entry is known.
format::Hole LostHole(uint32_t id);
format::Hole LostHole(const format::Location& location, std::string path);

// Whether a repair made the hole, and not the converter.
bool IsLost(const format::Hole& hole);

// The table entry that LostHole was given, if any.
std::optional<format::Location> LostLocation(const format::Hole& hole);

}  // namespace seekless::maintain
