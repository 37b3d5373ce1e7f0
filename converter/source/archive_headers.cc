#include "converter/source/archive_headers.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/bytes.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

constexpr size_t kAbsent = std::string_view::npos;
constexpr uint64_t kTarEndMarkerBytes = 2 * kTarBlockBytes;

uint16_t ShortAt(std::string_view bytes, size_t offset) {
  return format::ByteReader(format::AsBytes(bytes.substr(offset))).Get<uint16_t>();
}

std::string Respelled(const std::string& name, std::string raw) {
  if (name.find('\\') == kAbsent) std::replace(raw.begin(), raw.end(), '\\', '/');
  if (name.ends_with('/') && !raw.ends_with('/')) raw += '/';
  return IsUtf8(raw) && Composed(raw) == Composed(name) ? raw : name;
}

std::string_view RawZipName(std::string_view up_to_data) {
  constexpr size_t kNameLengthAt = 26;
  constexpr size_t kNameAt = 30;
  const size_t at = up_to_data.rfind("PK\3\4");
  if (at == kAbsent || up_to_data.size() - at < kNameAt) return {};
  return up_to_data.substr(at + kNameAt, ShortAt(up_to_data, at + kNameLengthAt));
}

// The last part of a split zip ends with a record that numbers it.
bool EndsSplitZip(const system::Descriptor& file) {
  constexpr size_t kRecordBytes = 22;
  constexpr size_t kPartNumberAt = 4;
  constexpr uint16_t kSeeZip64 = 0xffff;
  const off_t size = lseek(file.get(), 0, SEEK_END);
  const std::string record = size < off_t{kRecordBytes} ? "" : file.Peek(size - kRecordBytes, kRecordBytes);
  if (record.size() != kRecordBytes || !record.starts_with("PK\5\6")) return false;
  return ShortAt(record, kPartNumberAt) != 0 && ShortAt(record, kPartNumberAt) != kSeeZip64;
}

bool IsPrefixAndDigits(std::string_view extension, std::string_view prefix) {
  return extension.starts_with(prefix) && extension.size() >= prefix.size() + 2 &&
         extension.find_first_not_of("0123456789", prefix.size()) == kAbsent;
}

}  // namespace

bool CanEndUsualTar(uint64_t tar_bytes, uint64_t zeros) {
  if (zeros < kTarEndMarkerBytes || zeros > kMostUsualTarPadding) return false;
  return zeros == kTarEndMarkerBytes || tar_bytes % kUsualTarRecordBytes == 0;
}

bool CanEndTarOfLargeRecords(uint64_t tar_bytes, uint64_t zeros) {
  const uint64_t record_bytes = std::min<uint64_t>(tar_bytes & -tar_bytes, 1 << 20);
  return record_bytes >= 32 << 10 && zeros >= kTarEndMarkerBytes && zeros - kTarEndMarkerBytes < record_bytes;
}

std::string PaxSpelling(std::string_view header, std::string_view keyword, const std::string& name) {
  const std::string start = fmt::format(" {}=", keyword);
  const size_t at = header.find(start);
  if (at == kAbsent) return name;
  const std::string_view rest = header.substr(at + start.size());
  return Respelled(name, std::string(rest.substr(0, rest.find('\n'))));
}

std::string ZipSpelling(std::string_view up_to_data, const std::string& name) {
  return Respelled(name, std::string(RawZipName(up_to_data)));
}

bool HasZeroedZipName(std::string_view up_to_data) { return RawZipName(up_to_data).find('\0') != kAbsent; }

void RefuseUnreadableArchive(const std::filesystem::path& path, const system::Descriptor& file) {
  const auto fail = [&](const std::string& what) { throw Error(Printable(path.native()) + " is " + what); };
  const std::string extension = ExtensionOf(path.native());
  const auto has_sibling = [&](const char* other) {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::path(path).replace_extension(other), ignored);
  };
  if (IsPrefixAndDigits(extension, ".z") || (extension == ".zip" && EndsSplitZip(file))) {
    fail("one part of a split zip. Join the parts with `zip -s 0 NAME.zip --out whole.zip`, or unzip them with 7z");
  }
  // 7-Zip's numbered parts are plain cuts, so a lone NAME.zip.001 is whole.
  if (IsPrefixAndDigits(extension, ".") && LowerCase(path.stem().extension().native()) == ".zip" &&
      has_sibling(".001") && has_sibling(".002")) {
    fail("one part of a split zip. Join the parts with `cat NAME.zip.0* > whole.zip`");
  }
  const std::string start = file.Peek(0, 6);
  if (start == "7z\xbc\xaf\x27\x1c" || start == "Rar!\x1a\x07") {
    fail("a 7z or RAR archive, and only tar and zip can be read. Extract it first");
  }
  if (extension == ".parquet") {
    fail("a Parquet file, which only the command pack-imagenet and Python's seekless.convert read");
  }
}

}  // namespace seekless::converter
