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

// It can be scanned only once, so nothing may list it first.
class CallersSource final : public Source {
 public:
  // Whether the pack that is appended to has this sample already.
  using IsHeld = std::function<bool(const std::string& path, const FileContents& contents)>;

  // `classes` say what its labels mean, where it does not say so itself. Throws UsageError for impossible fields.
  CallersSource(SampleSource& samples, std::vector<std::string> classes, IsHeld is_held, Notice notice);

  const SourceTraits& traits() override { return traits_; }
  // Before a scan that resumes: the files that the interrupted one saved.
  void TakeUp(const std::vector<SourceFile>& saved);
  void Scan(const Visitor& visitor) override;

 private:
  std::string UniquePath(const SourceSample& sample, int32_t label);
  void SetClass(const SourceSample& sample, SourceFile& file) const;
  FileContents ContentsOf(SourceSample sample) const;

  SampleSource& samples_;
  std::vector<std::string> folders_;  // by label, for samples without a path
  IsHeld is_held_;
  Notice notice_;
  SourceTraits traits_;
  const SampleTraits& own_ = traits_.samples.emplace();
  std::unordered_map<std::string, int32_t> labels_;   // by class name, composed
  std::unordered_map<std::string, uint32_t> copies_;  // by each path that is taken, the last copy that was tried
  uint64_t saved_ = 0;
  uint64_t renamed_ = 0;
};

}  // namespace seekless::converter
