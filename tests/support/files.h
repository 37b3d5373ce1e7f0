// Files and folders for tests.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace seekless::testing {

// A new empty folder, removed with its contents on destruction.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::vector<uint8_t> ReadFile(const std::filesystem::path& path);

// Creates the parent folders too.
void WriteFile(const std::filesystem::path& path, std::span<const uint8_t> bytes);

// The folder that SEEKLESS_TEST_IMAGES names. Tests that need it skip without it.
std::optional<std::filesystem::path> RealImages();

// Every file below `folder`, sorted.
std::vector<std::filesystem::path> FilesBelow(const std::filesystem::path& folder);

}  // namespace seekless::testing
