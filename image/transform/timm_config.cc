#include "image/transform/timm_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "seekless/error.h"

namespace seekless::image {
namespace {

// Returns whether `part` is a known name followed by a number.
bool ParseTimmSetting(std::string_view part, TimmConfig& config) {
  const std::string_view name = part.substr(0, part.find_first_of("0123456789"));
  const char* end = part.data() + part.size();
  double value = 0;
  const std::from_chars_result parsed = std::from_chars(part.data() + name.size(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) return false;
  if (name == "m") {
    config.magnitude = value;
  } else if (name == "mstd") {
    config.magnitude_std = value;
  } else if (name == "mmax") {
    config.magnitude_max = value == 0 ? TimmConfig().magnitude_max : value;
  } else if (name == "n") {
    config.layers = value;
  } else if (name == "p") {
    config.probability = value;
  } else if (name == "inc") {
    config.increasing = value != 0;
  } else {
    return false;
  }
  return true;
}

}  // namespace

TimmConfig ParseTimmConfig(std::string_view text) {
  TimmConfig config;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('-', start), text.size());
    const std::string_view part = text.substr(start, end - start);
    if (start > 0 && part == "tweights") {
      config.weighted = true;
    } else if (start == 0 ? part != "rand" : !ParseTimmSetting(part, config)) {
      throw UsageError(
          fmt::format("TimmRandAugment: cannot use '{}' in '{}'; write 'rand', then any of -mN, -mstdN, -mmaxN, -nN, "
                      "-pN, -incN and -tweights, as in 'rand-m9-mstd0.5-inc1'",
                      part, text));
    }
    start = end + 1;
  }
  return config;
}

}  // namespace seekless::image
