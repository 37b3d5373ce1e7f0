// All that an interrupted conversion and its continuation must agree on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace seekless::converter {

struct Term {
  std::string name;   // of an option, or words that start with "the "
  std::string value;  // one line
  bool show_value = false;
  bool needed_for_buckets = true;  // if not, it may change until the first shard is written
};

// The value of an item that can never be the same again, so that unfinished work with it is of no use to anyone.
inline constexpr std::string_view kUnrepeatable = "cannot be repeated";

// The value of the item "append" is these words and the fingerprint of the pack that is added to.
inline constexpr std::string_view kAppendsTo = "on, for the pack ";

using Terms = std::vector<Term>;

std::string EncodeTerms(const Terms& terms);

bool IsUnrepeatable(std::string_view encoded);

// The fingerprint of the pack that the work adds to. It is empty if the work is no append.
std::string_view PackAppendedTo(std::string_view encoded);

struct ChangedTerms {
  std::string description;  // empty where there are none
  bool buckets_still_serve = true;
};

ChangedTerms CompareTerms(std::string_view earlier_encoded, const Terms& terms);

}  // namespace seekless::converter
