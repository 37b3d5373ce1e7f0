#include "seekless/preview/png_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>

#include "seekless/error.h"
#include "seekless/source.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

using std::string_view_literals::operator""sv;

// A PNG text chunk, with its length and its checksum. It goes straight after the file's header.
constexpr std::string_view kPreviewMark = "\0\0\0\x19tEXtSoftware\0seekless preview\x32\xcd\x89\x00"sv;
constexpr ptrdiff_t kPngHeaderBytes = 33;

}  // namespace

bool IsPreviewFile(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  std::string start(128, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return start.starts_with("\x89PNG") && start.find(kPreviewMark) != std::string::npos;
}

void SavePreview(const RgbImage& sheet, const std::filesystem::path& path) {
  const auto failure = [&](int code) {
    return IoError(fmt::format("cannot write {}: {}", Printable(path.native()), std::strerror(code)), code);
  };
  std::vector<uint8_t> png = EncodePng({"uint8", {sheet.size.height, sheet.size.width, 3}, sheet.pixels});
  png.insert(png.begin() + kPngHeaderBytes, kPreviewMark.begin(), kPreviewMark.end());
  const std::filesystem::path unfinished = path.parent_path() / fmt::format(".seekless-preview-{}", getpid());
  std::FILE* file = std::fopen(unfinished.c_str(), "wbx");
  if (file == nullptr) throw failure(errno);
  const bool is_written = std::fwrite(png.data(), 1, png.size(), file) == png.size();
  if (std::fclose(file) == 0 && is_written && std::rename(unfinished.c_str(), path.c_str()) == 0) return;
  const int code = errno;
  std::remove(unfinished.c_str());
  throw failure(code);
}

}  // namespace seekless::tools
