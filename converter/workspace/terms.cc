#include "converter/workspace/terms.h"

#include <fmt/core.h>

#include "converter/plain_text.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {

std::string EncodeTerms(const Terms& terms) {
  std::string text;
  for (const Term& item : terms) text += fmt::format("{}: {}\n", item.name, item.value);
  return text;
}

bool IsUnrepeatable(std::string_view encoded) {
  return encoded.find(fmt::format(": {}\n", kUnrepeatable)) != std::string_view::npos;
}

std::string_view PackAppendedTo(std::string_view encoded) {
  const std::string prefix = fmt::format("append: {}", kAppendsTo);
  for (const std::string_view line : SplitLines(encoded)) {
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return {};
}

ChangedTerms CompareTerms(std::string_view earlier_encoded, const Terms& terms) {
  const std::vector<std::string_view> lines = SplitLines(earlier_encoded);
  ChangedTerms changes;
  for (const Term& item : terms) {
    const std::string prefix = item.name + ": ";
    std::string_view earlier = "unknown";
    for (const std::string_view line : lines) {
      if (line.starts_with(prefix)) earlier = line.substr(prefix.size());
    }
    if (earlier == item.value && earlier != kUnrepeatable) continue;
    changes.buckets_still_serve &= !item.needed_for_buckets;
    if (earlier == "unknown" && !changes.description.empty()) continue;  // another release's terms have other items
    if (!changes.description.empty()) changes.description += ", ";
    const std::string name = item.name.starts_with("the ") ? item.name : internal::Option(item.name);
    changes.description += item.show_value
                               ? fmt::format("{} was {} and is now {}", name, Printable(earlier), item.value)
                               : name + " has changed";
  }
  return changes;
}

}  // namespace seekless::converter
