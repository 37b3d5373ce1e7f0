// What `seekless run` compares to tell whether a folder's images have changed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace seekless::internal {

struct ImageFile {
  std::string path;  // relative to the folder, with '/'
  uint64_t bytes = 0;
  int64_t modified_ns = 0;
};

// The files that the converter would take for images, in no particular order. It reads none of them. `progress` is
// called now and then with the count so far, and may throw to stop the listing.
std::vector<ImageFile> ListImageFiles(const std::filesystem::path& folder,
                                      const std::function<void(uint64_t)>& progress);

}  // namespace seekless::internal
