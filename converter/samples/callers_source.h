// The public SampleSource, as one of the converter's sources.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>

#include "converter/notice.h"
#include "converter/source/source.h"
#include "seekless/source.h"

namespace seekless::converter {

// A caller's sample, with a path that it could get.
struct GivenSample {
  const std::string& path;
  const std::string& class_name;  // empty if it has none
  const FileContents& contents;
  // Whether a sample of this path in the pack is meant to be this one. That is not so for a path that we made up.
  bool is_known_by_path = false;
};

// What the pack that is appended to has under a sample's path.
enum class Holding { kNone, kSame, kAnother };

// It can be scanned only once, so nothing may list it first.
class CallersSource final : public Source {
 public:
  using FindHolding = std::function<Holding(const GivenSample& sample)>;

  // `classes` say what its labels mean, where it does not say so itself. Throws UsageError for impossible fields.
  CallersSource(SampleSource& samples, std::vector<std::string> classes, FindHolding find_holding, Notice notice);

  const SourceTraits& traits() override { return traits_; }
  // Before a scan that resumes: the files that the interrupted one saved.
  void TakeUp(const std::vector<SourceFile>& saved);
  void Scan(const Visitor& visitor) override;

 private:
  // The samples that share a path are stored as NAME.EXT, NAME.copy2.EXT and so on.
  struct Copies {
    bool is_taken = false;
    uint32_t first_free = 1;
  };

  std::string PathOf(const SourceSample& sample, const std::string& class_name) const;
  // Gives the file the first copy of its path that is free, or that the pack holds this very sample under.
  void ChooseCopy(SourceFile& file, const std::string& class_name, const FileContents& contents, bool has_own_path);
  void SetClass(const SourceSample& sample, SourceFile& file) const;
  FileContents ContentsOf(SourceSample sample) const;

  SampleSource& samples_;
  std::vector<std::string> folders_;  // by label, for samples without a path
  FindHolding find_holding_;
  Notice notice_;
  SourceTraits traits_;
  const SampleTraits& own_ = traits_.samples.emplace();
  std::unordered_map<std::string, int32_t> labels_;  // by class name, composed
  std::unordered_map<std::string, Copies> copies_;   // by path
  uint64_t saved_ = 0;
  uint64_t renamed_ = 0;
};

}  // namespace seekless::converter
