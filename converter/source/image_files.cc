#include "seekless/internal/launcher.h"

#include "converter/source/walk.h"
#include "system/file.h"

namespace seekless::internal {

std::vector<ImageFile> ListImageFiles(const std::filesystem::path& folder,
                                      const std::function<void(uint64_t)>& progress) {
  const system::Descriptor opened(folder.c_str());
  if (opened.error() != 0) system::ThrowIoError("read", folder, opened.error());
  std::vector<ImageFile> images;
  for (converter::FolderEntry& entry :
       converter::WalkFolder(folder, opened, progress, {}, converter::DiskOffsets::kLeaveOut)) {
    if (entry.file.kind == converter::FileKind::kImage)
      images.push_back({std::move(entry.file.path), entry.file.bytes, entry.modified_ns});
  }
  return images;
}

}  // namespace seekless::internal
