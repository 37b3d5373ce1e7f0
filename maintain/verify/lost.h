// The holes that a repair leaves. They say which record stood where, so that a later repair can restore it.
#pragma once

#include <optional>
#include <string>

#include "format/table.h"

namespace seekless::maintain {

// `location` has only the id if no table lists the sample.
format::Hole LostHole(const format::Location& location, std::string path);

// The table entry that LostHole was given, if any.
std::optional<format::Location> LostLocation(const format::Hole& hole);

}  // namespace seekless::maintain
