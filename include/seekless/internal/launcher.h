// What `seekless run` asks about folders, packs and the machine.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace seekless {
class Pack;
}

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

// Aligned with Pack::Ids: 1 for a sample whose file is a JPEG, whatever its name says, and otherwise 0.
std::vector<uint8_t> WhichAreJpegs(const Pack& pack);

// How many cores this process has to itself, where `ranks` like it run on the machine.
int CoresOfRank(int ranks);

}  // namespace seekless::internal
