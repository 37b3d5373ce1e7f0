// Parquet files, which the Python package reads for the command in a process of its own.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "seekless/convert.h"
#include "seekless/internal/child_process.h"
#include "seekless/internal/sample_stream.h"

namespace seekless::tools {

class ParquetSamples final : public internal::SampleStream {
 public:
  // Where the sources are Parquet files, takes those and the options for their columns, and becomes the options'
  // `samples`. Otherwise returns null. Throws UsageError for a mixture. Rows may read the files in `allow_folder`,
  // unless that is empty, as well as those in their Parquet file's own folder.
  static std::shared_ptr<ParquetSamples> TakeFrom(ConvertOptions& options, const std::string& allow_folder);

  explicit ParquetSamples(std::vector<std::string> arguments) : arguments_(std::move(arguments)) {}
  ParquetSamples(const ParquetSamples&) = delete;
  ~ParquetSamples() override;

  SourceInfo Describe() override;
  void Start(uint64_t saved) override;

 private:
  void Read(std::span<uint8_t> out) override;

  std::vector<std::string> arguments_;
  std::string python_;
  std::optional<internal::ChildProcess> child_;
  FILE* socket_ = nullptr;
  bool has_spoken_ = false;
};

}  // namespace seekless::tools
