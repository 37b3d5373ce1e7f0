#include "seekless/preview/png_file.h"

#include <fmt/core.h>
#include <png.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>

#include "seekless/error.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

constexpr std::string_view kPreviewMark = "seekless preview";

// Holds nothing with a destructor, since libpng reports an error with longjmp.
bool EncodePreview(const RgbImage& sheet, char* mark, std::FILE* file) {
  const auto leave = [](png_structp png, const char* /*message*/) { png_longjmp(png, 1); };
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, leave, nullptr);
  png_infop info = png_create_info_struct(png);
  if (info == nullptr || setjmp(png_jmpbuf(png))) {
    png_destroy_write_struct(&png, &info);
    return false;
  }
  png_init_io(png, file);
  png_set_IHDR(png, info, sheet.size.width, sheet.size.height, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  char key[] = "Software";
  const png_text software = {.compression = PNG_TEXT_COMPRESSION_NONE, .key = key, .text = mark};
  png_set_text(png, info, &software, 1);
  png_set_compression_level(png, 2);  // more takes several times as long and saves little on photographs
  png_write_info(png, info);
  for (int y = 0; y < sheet.size.height; ++y) png_write_row(png, &sheet.pixels[size_t{3} * y * sheet.size.width]);
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return true;
}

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
  const std::filesystem::path unfinished = path.parent_path() / fmt::format(".seekless-preview-{}", getpid());
  std::FILE* file = std::fopen(unfinished.c_str(), "wbx");
  if (file == nullptr) throw failure(errno);
  std::string mark(kPreviewMark);
  const bool encoded = EncodePreview(sheet, mark.data(), file);
  if (std::fclose(file) == 0 && encoded && std::rename(unfinished.c_str(), path.c_str()) == 0) return;
  const int code = errno;
  std::remove(unfinished.c_str());
  throw failure(code);
}

}  // namespace seekless::tools
