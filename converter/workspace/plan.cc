#include "converter/workspace/plan.h"

#include <fmt/core.h>

#include "converter/plain_text.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {

std::string EncodePlan(const Plan& plan) {
  std::string text;
  for (const PlanItem& item : plan) text += fmt::format("{}: {}\n", item.name, item.value);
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

PlanChanges ComparePlans(std::string_view earlier_encoded, const Plan& plan) {
  const std::vector<std::string_view> lines = SplitLines(earlier_encoded);
  PlanChanges changes;
  for (const PlanItem& item : plan) {
    const std::string prefix = item.name + ": ";
    std::string_view earlier = "unknown";
    for (const std::string_view line : lines) {
      if (line.starts_with(prefix)) earlier = line.substr(prefix.size());
    }
    if (earlier == item.value && earlier != kUnrepeatable) continue;
    changes.buckets_still_serve &= !item.needed_for_buckets;
    if (earlier == "unknown" && !changes.description.empty()) continue;  // another release's plan has other items
    if (!changes.description.empty()) changes.description += ", ";
    const std::string name = item.name.starts_with("the ") ? item.name : internal::Option(item.name);
    changes.description += item.show_value
                               ? fmt::format("{} was {} and is now {}", name, Printable(earlier), item.value)
                               : name + " has changed";
  }
  return changes;
}

}  // namespace seekless::converter
