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

bool IsMember(const SourceFile& file) {
  return file.kind == FileKind::kImage || file.kind == FileKind::kClassNumber || file.kind == FileKind::kOther;
}

bool HasPlainSuffix(std::string_view path) { return KeyOf(path) == WithoutExtension(path); }

bool HasMainSuffix(std::string_view path) {
  constexpr std::array kMainNames = {".image.", ".img.", ".input.", ".rgb."};
  const std::string suffix = MemberSuffix(path);
  return std::ranges::any_of(kMainNames, [&](const char* name) { return suffix.starts_with(name); });
}

// Of the images of one sample, the least is packed.
auto ImageRank(const std::string& path) {
  return std::tuple(!HasPlainSuffix(path), !HasMainSuffix(path), !ExtensionOf(path).starts_with(".j"),
                    MemberSuffix(path));
}

class Grouper {
 public:
  Grouper(std::span<const SourceFile> files, GroupingRules rules)
      : files_(files), rules_(rules), members_(files.size()) {
    SortByKey();
    ForEachKey([this](Group key) { AddSamplesOf(key); });
    FindFields();
    for (const Group sample : samples_) {
      Supersede(sample);
      FindClassFiles(sample);
    }
    is_webdataset_ = MostImagesHaveClassFiles() || (rules.is_tar && MostSamplesHaveSeveralMembers());
    if (is_webdataset_) {
      for (const Group sample : samples_) {
        IgnoreFurtherMembers(sample);
        for (const uint32_t place : sample) members_[place].sample = sample[0];
      }
    } else {
      ForEachKey([this](Group key) { Supersede(key); });
    }
  }

  Grouping Take() { return {is_webdataset_, std::move(members_)}; }

 private:
  const std::string& PathAt(uint32_t place) const { return files_[place].path; }
  std::string_view Key(uint32_t place) const { return KeyOf(PathAt(place)); }
  bool IsImage(uint32_t place) const { return files_[place].kind == FileKind::kImage; }
  bool IsField(uint32_t place) const { return fields_.contains(MemberSuffix(PathAt(place))); }
  bool HasImage(Group group) const {
    return std::ranges::any_of(group, [this](uint32_t place) { return IsImage(place); });
  }

  void SortByKey() {
    for (uint32_t place = 0; place < files_.size(); ++place) {
      if (files_[place].kind == FileKind::kFolder && files_[place].text == kFolderOfArchive)
        archives_.insert(PathAt(place));
      if (!IsMember(files_[place])) continue;
      const bool continues = !by_key_.empty() && Key(by_key_.back()) == Key(place);
      run_of_[place] = continues ? run_of_[by_key_.back()] : place;
      by_key_.push_back(place);
      if (IsImage(place)) members_[place].role = Role::kImage;
    }
    std::ranges::stable_sort(by_key_, {}, [this](uint32_t place) { return Key(place); });
  }

  void ForEachKey(const auto& visit) const {
    for (auto begin = by_key_.begin(), end = begin; begin != by_key_.end(); begin = end) {
      end = std::find_if(begin, by_key_.end(), [&](uint32_t place) { return Key(place) != Key(*begin); });
      visit(Group(begin, end));
    }
  }

  // A key is one sample unless it recurs. Its members need not be adjacent then, as in a tar of an extracted
  // WebDataset, or one to which a corrected label was appended.
  void AddSamplesOf(Group key) {
    if (key.size() == 1) return samples_.push_back(key);
    std::vector<Group> runs;  // adjacent, and without a name twice
    for (auto begin = key.begin(), end = begin; begin != key.end(); begin = end) {
      std::set<std::string_view> names;
      while (end != key.end() && run_of_[*end] == run_of_[*begin] && names.insert(PathAt(*end)).second) ++end;
      runs.emplace_back(begin, end);
    }
    std::set<std::string_view> images;
    const auto repeats_image = [&](uint32_t place) { return IsImage(place) && !images.insert(PathAt(place)).second; };
    const auto is_whole = [this](Group run) { return run.size() > 1 && HasImage(run); };
    // As where a key comes again with a PNG in place of a JPEG.
    const auto stands_alone = [&](Group run) {
      return std::ranges::any_of(run, [this](uint32_t place) { return !IsImage(place); }) &&
             std::ranges::any_of(run,
                                 [this](uint32_t place) { return IsImage(place) && HasPlainSuffix(PathAt(place)); });
    };
    const bool recurs = std::ranges::any_of(key, repeats_image) ? std::ranges::any_of(runs, is_whole)
                                                                : std::ranges::all_of(runs, stands_alone);
    if (!recurs) return samples_.push_back(key);
    samples_.insert(samples_.end(), runs.begin(), runs.end());
  }

  // A suffix that most samples have names a field. Any other, such as a number or a hash, is part of a file's name.
  void FindFields() {
    std::map<std::string, size_t> counts;
    size_t samples = 0;
    for (const Group sample : samples_) {
      samples += HasImage(sample);
      if (sample.size() == 1) continue;
      for (const uint32_t place : sample) ++counts[MemberSuffix(PathAt(place))];
    }
    for (const auto& [suffix, count] : counts) {
      const bool is_numbered = suffix.size() > 1 && suffix[1] >= '0' && suffix[1] <= '9';
      if (2 * count > samples && !is_numbered) fields_.insert(suffix);
    }
  }

  // As on extraction, the last file of a name counts.
  void Supersede(Group group) {
    if (group.size() == 1) return;
    std::set<std::string_view> later;
    for (auto place = group.rbegin(); place != group.rend(); ++place) {
      if (files_[*place].kind != FileKind::kOther && !later.insert(PathAt(*place)).second)
        members_[*place].role = Role::kSuperseded;
    }
  }

  // For a.b.jpg that is a.b.cls, or else a.cls. Only where no image has either can it be a field such as a.output.cls.
  void FindClassFiles(Group sample) {
    std::unordered_map<std::string_view, uint32_t> by_stem;
    for (const uint32_t place : sample) {
      if (files_[place].kind != FileKind::kClassNumber || members_[place].role == Role::kSuperseded) continue;
      uint32_t& best = by_stem.try_emplace(WithoutExtension(PathAt(place)), place).first->second;
      if (ExtensionOf(PathAt(place)) == ".cls") best = place;
    }
    if (by_stem.empty()) return;
    bool has_pair = false;
    const auto pair = [&](uint32_t image, uint32_t class_file) {
      members_[image].class_file = class_file;
      members_[class_file].role = Role::kClassFile;
      has_pair = true;
    };
    for (const uint32_t place : sample) {
      for (std::string_view stem = PathAt(place);
           IsImage(place) && !members_[place].class_file && !ExtensionOf(stem).empty();) {
        stem = WithoutExtension(stem);
        if (const auto found = by_stem.find(stem); found != by_stem.end()) pair(place, found->second);
      }
    }
    std::erase_if(by_stem, [this](const auto& entry) { return !IsField(entry.second); });
    if (has_pair || by_stem.empty()) return;
    for (const uint32_t place : sample) {
      if (!IsImage(place)) continue;
      members_[place].has_rival_class_files = by_stem.size() > 1;
      if (by_stem.size() == 1) pair(place, by_stem.begin()->second);
    }
  }

  bool MostImagesHaveClassFiles() const {
    size_t with = 0;
    size_t all = 0;
    for (const Member& member : members_) {
      if (member.role != Role::kImage) continue;
      ++all;
      with += member.class_file || member.has_rival_class_files;
    }
    return with > 0 && 2 * with >= all;
  }

  // Adjacent members at the top of their tar: an image and its caption, or images named as 1.jpg and 1.mask.png are.
  // Those in folders are an ImageFolder's.
  bool HasSeveralMembers(Group sample) const {
    const std::string_view folder = ParentFolder(PathAt(sample[0]));
    if (sample.size() < 2 || sample.size() > kMostMembers || run_of_[sample.front()] != run_of_[sample.back()] ||
        !(folder.empty() || archives_.contains(folder))) {
      return false;
    }
    const auto is_main = [this](uint32_t place) {
      return HasPlainSuffix(PathAt(place)) || HasMainSuffix(PathAt(place));
    };
    return std::ranges::any_of(sample, [this](uint32_t place) { return !IsImage(place) && IsField(place); }) ||
           std::ranges::count_if(sample, is_main) == 1;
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

  // Images are of one sample if they share a class file or, without one, if they are fields.
  void IgnoreFurtherMembers(Group sample) {
    if (!HasImage(sample)) return;
    std::map<std::optional<uint32_t>, uint32_t> packed;  // by class file
    for (const uint32_t place : sample) {
      Member& member = members_[place];
      if (member.role == Role::kUnused && (IsField(place) || HasPlainSuffix(PathAt(place))))
        member.role = Role::kIgnored;
      if (member.role != Role::kImage || rules_.keeps_all_images || !(member.class_file || IsField(place))) continue;
      const auto [entry, is_first] = packed.try_emplace(member.class_file, place);
      if (is_first) continue;
      const bool is_better = ImageRank(PathAt(place)) < ImageRank(PathAt(entry->second));
      members_[is_better ? std::exchange(entry->second, place) : place].role = Role::kIgnored;
    }
  }

  std::span<const SourceFile> files_;
  GroupingRules rules_;
  std::vector<Member> members_;
  std::vector<uint32_t> run_of_ = std::vector<uint32_t>(files_.size());  // the first of the adjacent files with its key
  std::vector<uint32_t> by_key_;
  std::set<std::string_view> archives_;  // the folders that stand for one
  std::vector<Group> samples_;
  std::set<std::string> fields_;  // suffixes
  bool is_webdataset_ = false;
};

}  // namespace

Grouping GroupMembers(std::span<const SourceFile> files, GroupingRules rules) { return Grouper(files, rules).Take(); }

std::string_view KeyOf(std::string_view path) {
  return path.substr(0, path.find('.', path.size() - BaseName(path).size() + 1));
}

std::string MemberSuffix(std::string_view path) { return LowerCase(path.substr(KeyOf(path).size())); }

std::optional<int32_t> ParseClassNumber(std::string_view text) {
  const std::optional<int64_t> number = ParseWholeNumber(Trim(text));
  return number && *number >= -1 && *number < format::kMaxClasses ? std::optional<int32_t>(*number) : std::nullopt;
}

}  // namespace seekless::converter
