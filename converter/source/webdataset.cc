#include "converter/source/webdataset.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/limits.h"

namespace seekless::converter {
namespace {

using Role = Member::Role;
using Group = std::span<const uint32_t>;  // places among the files, rising

// More images than this under one key, without a class file, are a dataset with dots in its names.
constexpr size_t kMostMembers = 16;

std::string_view KeyOf(std::string_view path) {
  return path.substr(0, path.find('.', path.size() - BaseName(path).size() + 1));
}

bool IsMember(const SourceFile& file) {
  return file.kind == FileKind::kImage || file.kind == FileKind::kClassNumber || file.kind == FileKind::kOther;
}

bool HasPlainSuffix(std::string_view path) { return KeyOf(path) == WithoutExtension(path); }

// Of the images of one sample, the least is packed.
auto ImageRank(const SourceFile& image) {
  constexpr std::array kMainNames = {".image.", ".img.", ".input.", ".rgb."};
  const std::string suffix = MemberSuffix(image.path);
  const bool is_main = std::ranges::any_of(kMainNames, [&](const char* name) { return suffix.starts_with(name); });
  return std::tuple(!HasPlainSuffix(image.path), !is_main, !ExtensionOf(suffix).starts_with(".j"), suffix);
}

class Grouper {
 public:
  Grouper(std::span<const SourceFile> files, bool is_archive) : files_(files), members_(files.size()) {
    for (uint32_t place = 0; place < files.size(); ++place) {
      if (!IsMember(files[place])) continue;
      const bool continues = !by_key_.empty() && Key(by_key_.back()) == Key(place);
      run_of_[place] = continues ? run_of_[by_key_.back()] : place;
      by_key_.push_back(place);
      if (IsImage(place)) members_[place].role = Role::kImage;
    }
    std::ranges::stable_sort(by_key_, {}, [this](uint32_t place) { return Key(place); });
    ForEachKey([this](Group key) { AddSamplesOf(key); });
    for (const Group sample : samples_) FindClassFiles(sample);
    const bool has_class_files = MostImagesHaveClassFiles();
    is_webdataset_ = has_class_files || (is_archive && MostSamplesHaveSeveralMembers());
    if (!is_webdataset_) {
      ForEachKey([this](Group key) { Supersede(key); });
      return;
    }
    const std::set<std::string> fields = has_class_files ? std::set<std::string>() : UsualSuffixes();
    for (const Group sample : samples_) IgnoreFurtherMembers(sample, fields);
  }

  Grouping Take() { return {is_webdataset_, std::move(members_)}; }

 private:
  std::string_view Key(uint32_t place) const { return KeyOf(files_[place].path); }
  bool IsImage(uint32_t place) const { return files_[place].kind == FileKind::kImage; }
  bool HasImage(Group group) const {
    return std::ranges::any_of(group, [this](uint32_t place) { return IsImage(place); });
  }

  void ForEachKey(const auto& visit) const {
    for (auto begin = by_key_.begin(), end = begin; begin != by_key_.end(); begin = end) {
      end = std::find_if(begin, by_key_.end(), [&](uint32_t place) { return Key(place) != Key(*begin); });
      visit(Group(begin, end));
    }
  }

  // Where no name comes twice, the members need not be adjacent, as in a tar of an extracted WebDataset.
  void AddSamplesOf(Group key) {
    std::set<std::string_view> names;
    const auto is_new = [&](uint32_t place) { return names.insert(files_[place].path).second; };
    if (key.size() == 1 || (std::ranges::all_of(key, is_new) && !EachRunIsASample(key))) {
      return samples_.push_back(key);
    }
    for (auto begin = key.begin(), end = begin; begin != key.end(); begin = end) {
      names.clear();
      while (end != key.end() && run_of_[*end] == run_of_[*begin] && is_new(*end)) ++end;
      samples_.emplace_back(begin, end);
    }
  }

  // As where a key comes again with a PNG in place of a JPEG. No run then needs a member of another.
  bool EachRunIsASample(Group key) const {
    std::map<uint32_t, std::pair<bool, bool>> runs;  // whether it has a plainly named image, and another member
    for (const uint32_t place : key) {
      auto& [has_image, has_other] = runs[run_of_[place]];
      (IsImage(place) && HasPlainSuffix(files_[place].path) ? has_image : has_other) = true;
    }
    return std::ranges::all_of(runs, [](const auto& run) { return run.second.first && run.second.second; });
  }

  // For a.b.jpg that is a.b.cls, or else a.cls, or else one such as a.output.cls that is no other image's.
  void FindClassFiles(Group sample) {
    std::unordered_map<std::string_view, uint32_t> by_stem;
    for (const uint32_t place : sample) {
      if (files_[place].kind != FileKind::kClassNumber) continue;
      uint32_t& best = by_stem.try_emplace(WithoutExtension(files_[place].path), place).first->second;
      if (ExtensionOf(files_[place].path) == ".cls") best = place;
    }
    if (by_stem.empty()) return;
    const auto pair = [this](uint32_t image, uint32_t class_file) {
      members_[image].class_file = class_file;
      members_[class_file].role = Role::kClassFile;
    };
    for (const uint32_t place : sample) {
      for (std::string_view stem = files_[place].path; IsImage(place) && !ExtensionOf(stem).empty();) {
        stem = WithoutExtension(stem);
        if (const auto found = by_stem.find(stem); found != by_stem.end()) {
          pair(place, found->second);
          break;
        }
      }
    }
    // cam.1.cls is of a cam.1.jpg that is missing, and not of cam.2.jpg.
    std::erase_if(by_stem, [&](const auto& entry) {
      return members_[entry.second].role == Role::kClassFile || HasNumberInSuffix(files_[entry.second].path);
    });
    for (const uint32_t place : sample) {
      if (!IsImage(place) || members_[place].class_file || by_stem.empty()) continue;
      members_[place].has_rival_class_files = by_stem.size() > 1;
      if (by_stem.size() == 1) pair(place, by_stem.begin()->second);
    }
  }

  static bool HasNumberInSuffix(std::string_view path) {
    const std::string suffix = MemberSuffix(path);
    return suffix.size() > 1 && suffix[1] >= '0' && suffix[1] <= '9';
  }

  bool MostImagesHaveClassFiles() const {
    size_t with = 0;
    size_t all = 0;
    for (const Member& member : members_) {
      all += member.role == Role::kImage;
      with += member.class_file || member.has_rival_class_files;
    }
    return with > 0 && 2 * with >= all;
  }

  // Adjacent members, such as an image and its caption. Images alone may be an ImageFolder's, unless they are in no
  // folder and named as 1.jpg and 1.mask.png are.
  bool HasSeveralMembers(Group sample) const {
    if (sample.size() < 2 || sample.size() > kMostMembers || run_of_[sample.front()] != run_of_[sample.back()])
      return false;
    if (!std::ranges::all_of(sample, [this](uint32_t place) { return IsImage(place); })) return true;
    const auto is_plain = [this](uint32_t place) { return HasPlainSuffix(files_[place].path); };
    return ParentFolder(files_[sample[0]].path).empty() && std::ranges::count_if(sample, is_plain) == 1;
  }

  bool MostSamplesHaveSeveralMembers() const {
    size_t with = 0;
    size_t all = 0;
    for (const Group sample : samples_) {
      all += HasImage(sample);
      with += HasImage(sample) && HasSeveralMembers(sample);
    }
    return 2 * with > all;
  }

  // The suffixes that the images of most samples have, which are therefore fields, and no part of a name.
  std::set<std::string> UsualSuffixes() const {
    std::map<std::string, size_t> counts;
    size_t samples = 0;
    for (const Group sample : samples_) {
      samples += HasImage(sample);
      for (const uint32_t place : sample) {
        if (IsImage(place) && !HasNumberInSuffix(files_[place].path)) ++counts[MemberSuffix(files_[place].path)];
      }
    }
    std::set<std::string> usual;
    for (const auto& [suffix, count] : counts) {
      if (2 * count > samples) usual.insert(suffix);
    }
    return usual;
  }

  // Images are of one sample if they share a class file or, without one, if their suffixes are among `fields`.
  void IgnoreFurtherMembers(Group sample, const std::set<std::string>& fields) {
    if (!HasImage(sample)) return;
    std::map<std::optional<uint32_t>, uint32_t> packed;  // by class file
    for (const uint32_t place : sample) {
      Member& member = members_[place];
      const std::string& path = files_[place].path;
      const bool labels_missing_image = files_[place].kind == FileKind::kClassNumber && HasNumberInSuffix(path);
      if (member.role == Role::kUnused && !labels_missing_image) member.role = Role::kIgnored;
      if (member.role != Role::kImage || !(member.class_file || fields.contains(MemberSuffix(path)))) continue;
      const auto [entry, is_first] = packed.try_emplace(member.class_file, place);
      if (is_first) continue;
      const bool is_better = ImageRank(files_[place]) < ImageRank(files_[entry->second]);
      members_[is_better ? std::exchange(entry->second, place) : place].role = Role::kIgnored;
    }
  }

  // As on extraction, the last file of a name counts.
  void Supersede(Group key) {
    if (key.size() == 1) return;
    std::set<std::string_view> later;
    for (auto place = key.rbegin(); place != key.rend(); ++place) {
      if (IsImage(*place) && !later.insert(files_[*place].path).second) members_[*place].role = Role::kSuperseded;
    }
  }

  std::span<const SourceFile> files_;
  std::vector<Member> members_;
  std::vector<uint32_t> run_of_ = std::vector<uint32_t>(files_.size());  // the first of the adjacent files with its key
  std::vector<uint32_t> by_key_;
  std::vector<Group> samples_;
  bool is_webdataset_ = false;
};

}  // namespace

Grouping GroupMembers(std::span<const SourceFile> files, bool is_archive) { return Grouper(files, is_archive).Take(); }

std::string MemberSuffix(std::string_view path) { return LowerCase(path.substr(KeyOf(path).size())); }

std::optional<int32_t> ParseClassNumber(std::string_view text) {
  const std::optional<int64_t> number = ParseWholeNumber(Trim(text));
  return number && *number >= -1 && *number < format::kMaxClasses ? std::optional<int32_t>(*number) : std::nullopt;
}

}  // namespace seekless::converter
