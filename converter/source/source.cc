#include "converter/source/source.h"

#include <fmt/core.h>

#include "converter/source/archive.h"
#include "converter/source/folder.h"
#include "seekless/error.h"
#include "seekless/text.h"
#include "system/file.h"

namespace seekless::converter {

void Belongings::AttachTo(format::Record& record) const {
  if (original) record.original = original;
  for (const auto& [tag, value] : other_fields) record.other_fields.push_back({tag, value});
  record.other_flags = other_flags;
}

std::unique_ptr<Source> OpenFiles(const std::filesystem::path& path, uint32_t number, const ListingProgress& progress,
                                  const std::vector<std::string>& field_endings) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) system::RefuseUrl(path);
  if (std::filesystem::is_directory(status)) {
    auto folder = std::make_unique<FolderSource>(path, number, progress, field_endings);
    std::vector<std::string> archives = folder->ArchivesInPlaceOfImages();
    if (archives.empty()) return folder;
    return std::make_unique<ArchiveSource>(ArchiveLocation{.path = path, .archives = std::move(archives)}, number);
  }
  if (std::optional<ArchiveLocation> location = FindEnclosingArchive(path)) {
    return std::make_unique<ArchiveSource>(std::move(*location), number, progress);
  }
  if (error) system::ThrowIoError("read the source", path, error.value());
  throw Error(fmt::format("{} is a pipe or a device. A source must be a folder or an archive that can be read again",
                          Printable(path.native())));
}

}  // namespace seekless::converter
