#include "maintain/verify/lost.h"

#include <fmt/core.h>

#include <charconv>
#include <string_view>

#include "format/limits.h"

namespace seekless::maintain {
namespace {

constexpr std::string_view kLostCause = "lost to damage";

// Consumes `label` and the number that follows it.
template <typename T>
bool TakeLabelledNumber(std::string_view& text, std::string_view label, T& value, int base = 10) {
  if (!text.starts_with(label)) return false;
  const auto [end, error] = std::from_chars(text.data() + label.size(), text.data() + text.size(), value, base);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

}  // namespace

format::Hole LostHole(uint32_t id) { return {.id = id, .cause = std::string(kLostCause)}; }

format::Hole LostHole(const format::Location& location, std::string path) {
  return {location.id, location.label, std::move(path),
          fmt::format("{}: record {:016x}, {} bytes at {}", kLostCause, location.checksum, location.bytes,
                      location.offset)};
}

bool IsLost(const format::Hole& hole) { return hole.cause.starts_with(kLostCause); }

std::optional<format::Location> LostLocation(const format::Hole& hole) {
  if (!IsLost(hole)) return std::nullopt;
  std::string_view text = std::string_view(hole.cause).substr(kLostCause.size());
  format::Location location = {.id = hole.id, .label = hole.label};
  const bool parsed = TakeLabelledNumber(text, ": record ", location.checksum, 16) &&
                      TakeLabelledNumber(text, ", ", location.bytes) &&
                      TakeLabelledNumber(text, " bytes at ", location.offset);
  if (!parsed || location.offset > format::kMaxShardBytes) return std::nullopt;
  return location;
}

}  // namespace seekless::maintain
