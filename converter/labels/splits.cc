#include "converter/labels/splits.h"

#include <set>

#include "converter/plain_text.h"
#include "converter/source/names.h"

namespace seekless::converter {

std::string_view SplitCalled(std::string_view name) {
  const std::string word = LowerCase(name.substr(0, name.find_last_not_of("0123456789") + 1));
  if (word == "train" || word == "training") return "training";
  if (word == "val" || word == "valid" || word == "validation") return "validation";
  return word == "test" || word == "testing" ? "test" : "";
}

std::string_view SplitMentionedIn(std::string_view name) {
  std::set<std::string_view> splits;
  for (const std::string_view word : SplitWords(name, " _-.")) splits.insert(SplitCalled(word));
  splits.erase("");
  return splits.size() == 1 ? *splits.begin() : "";
}

std::string_view SplitOfFolder(std::string_view path) {
  const std::string_view own = SplitMentionedIn(BaseName(path));
  return own.empty() ? SplitCalled(BaseName(ParentFolder(path))) : own;
}

std::string SplitOfSources(std::span<const std::filesystem::path> sources) {
  std::set<std::string_view> splits;
  for (const std::filesystem::path& source : sources) {
    splits.insert(SplitOfFolder(CleanPath(std::filesystem::absolute(source).lexically_normal().native())));
  }
  return std::string(splits.size() == 1 ? *splits.begin() : "");
}

}  // namespace seekless::converter
