#include "format/joined_names.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "seekless/error.h"
#include "seekless/text.h"

namespace seekless::format {

std::string Composed(std::string_view name) {
  if (std::ranges::all_of(name, [](char c) { return (c & 0x80) == 0; })) return std::string(name);
  utf8proc_uint8_t* composed = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &composed,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, void (*)(void*)> owner(composed, std::free);
  return length < 0 ? std::string(name) : std::string(reinterpret_cast<const char*>(composed), length);
}

std::vector<int32_t> JoinNames(std::vector<std::string>& all, const std::vector<std::string>& names,
                               const std::string& owner) {
  const size_t known_count = all.size();
  std::unordered_multimap<std::string, int32_t> known;
  for (size_t place = 0; place < known_count; ++place) known.emplace(Composed(all[place]), place);
  std::unordered_multiset<std::string> own;
  for (const std::string& name : names) own.insert(Composed(name));
  std::vector<int32_t> places;
  for (const std::string& name : names) {
    const std::string composed = Composed(name);
    if (places.size() < known_count && Composed(all[places.size()]) == composed) {
      places.push_back(static_cast<int32_t>(places.size()));
    } else if (!known.contains(composed)) {
      places.push_back(static_cast<int32_t>(all.size()));
      all.push_back(name);
    } else if (known.count(composed) == 1 && own.count(composed) == 1) {
      places.push_back(known.find(composed)->second);
    } else {
      throw UsageError(fmt::format("\"{}\" of {} cannot be matched with the other names, because two have that name",
                                   Printable(name), owner));
    }
  }
  return places;
}

}  // namespace seekless::format
