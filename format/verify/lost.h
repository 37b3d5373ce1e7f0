// The holes that a repair leaves. Their cause says which record stood where, so that a later repair can restore it.
#pragma once

#include <optional>
#include <string>

#include "format/table.h"

namespace seekless::format {

// For a sample of which not even the table entry is known.
Hole LostHole(uint32_t id);
Hole LostHole(const Location& location, std::string path);

// Whether a repair made the hole, and not the converter.
bool IsLost(const Hole& hole);

// The table entry that LostHole was given, if any.
std::optional<Location> LostLocation(const Hole& hole);

}  // namespace seekless::format
