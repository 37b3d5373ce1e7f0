#include "converter/source/archive.h"

#include <fmt/core.h>

#include <map>

#include "converter/source/archive_reader.h"
#include "converter/source/limits.h"
#include "converter/source/listing.h"
#include "converter/source/names.h"
#include "format/hash.h"
#include "seekless/text.h"
#include "system/file.h"

namespace seekless::converter {
namespace {

using EntryType = ArchiveEntry::Type;

// An ordinal is the number of a top-level member in its high half, and a count within that member in its low half.
constexpr int kMemberShift = 32;
constexpr int kMaxLinkHops = 8;

std::string DamageCause(const ArchiveReader& reader) {
  if (reader.damage() == ArchiveDamage::kWrongChecksum) {
    return "the archive fails gzip's check, so any file from it may be wrong. Get a whole copy";
  }
  if (reader.damage() == ArchiveDamage::kJoinedZips) {
    return "it is several zips that were joined, and only one of them can be read. Give each as a source of its own";
  }
  const std::string last_entry = Printable(reader.last_sound_entry().substr(0, 200));
  const std::string place = last_entry.empty() ? "somewhere" : "after " + last_entry;
  if (reader.damage() == ArchiveDamage::kZeroedRange) {
    return fmt::format(
        "the archive has more zeros {} than a tar usually ends with, as an unfinished download does, so files may be "
        "missing. Get a whole copy",
        place);
  }
  if (reader.damage() == ArchiveDamage::kLostHeaders) {
    return fmt::format("the archive is damaged {}, so one or more files there are missing. Get a whole copy", place);
  }
  if (last_entry.empty()) return "it is not a tar or zip archive, or its start is damaged";
  return fmt::format("the archive is damaged or cut short {}, so any later files are missing. Get a whole copy", place);
}

// One pass over an ArchiveSource.
class ArchiveScan {
 public:
  ArchiveScan(const ArchiveLocation& location, uint32_t source, const Visitor& visitor)
      : location_(location), visitor_(visitor), next_key_{source, 0} {}

  void ScanFolderOfArchives() {
    for (const std::string& path : location_.archives) {
      if (StartMember()) continue;
      ArchiveReader reader(location_.path / path);
      ScanNested(reader, path, 1);
    }
  }

  void ScanSingleArchive() {
    ArchiveReader reader(location_.path);
    while (const std::optional<ArchiveEntry> entry = reader.Next()) {
      const bool seen_before = StartMember();
      if (entry->type == EntryType::kLink) link_targets_[entry->path] = entry->target;
      const std::optional<std::string_view> below = PathBelow(location_.inside, entry->path);
      if (!below || (below->empty() && entry->type == EntryType::kFolder)) continue;
      const std::string path(below->empty() ? BaseName(entry->path) : *below);
      if (entry->type == EntryType::kLink && ClassifyFile(path) == FileKind::kImage) {
        links_.emplace(entry->target, NewFile(FileKind::kImage, path));
      } else if (!seen_before) {
        VisitEntry(reader, *entry, path, 1);
      }
    }
    StartMember();
    VisitDamage(reader, location_.path.filename());
    VisitLinks();
  }

 private:
  // Returns whether an interrupted scan dealt with all of this member.
  bool StartMember() {
    const uint64_t member = (next_key_.ordinal >> kMemberShift) + 1;
    next_key_.ordinal = member << kMemberShift;
    return member < visitor_.resume_after >> kMemberShift;
  }

  SourceFile NewFile(FileKind kind, std::string path, uint64_t bytes = 0) {
    ++next_key_.ordinal;
    return {next_key_, kind, bytes <= format::kMaxFileBytes ? bytes : 0, std::move(path)};
  }

  void Visit(const SourceFile& file, const auto& read) {
    if (visitor_.wants(file)) visitor_.take(file, read());
  }

  void VisitUnreadable(std::string path, std::string cause) {
    SourceFile file = NewFile(FileKind::kUnreadable, std::move(path));
    file.text = std::move(cause);
    Visit(file, [&] { return FileContents{.problem = file.text}; });
  }

  void VisitDamage(const ArchiveReader& reader, const std::string& path) {
    if (reader.damage() != ArchiveDamage::kNone) VisitUnreadable(path, DamageCause(reader));
  }

  void ScanNested(ArchiveReader& reader, const std::string& archive_path, int depth) {
    const std::string_view folder = ArchiveStem(archive_path).value_or(archive_path);
    SourceFile as_folder = NewFile(FileKind::kFolder, std::string(folder));
    as_folder.text = kFolderOfArchive;
    Visit(as_folder, [] { return FileContents(); });
    while (const std::optional<ArchiveEntry> entry = reader.Next()) {
      // cat.tar may hold either 1.jpg or cat/1.jpg.
      const std::string_view inner = PathBelow(BaseName(folder), entry->path).value_or(entry->path);
      if (inner.empty() && entry->type == EntryType::kFolder) continue;
      VisitEntry(reader, *entry, JoinPath(folder, inner.empty() ? entry->path : inner), depth);
    }
    VisitDamage(reader, archive_path);
  }

  // `depth` counts the archives around the entry.
  void VisitEntry(ArchiveReader& reader, const ArchiveEntry& entry, const std::string& path, int depth) {
    if (entry.path.empty()) return VisitUnreadable(JoinPath(path, "?"), "the archive gives this file no readable name");
    if (path.size() > kMaxSourcePathBytes) {
      return VisitUnreadable(path.substr(0, kMaxSourcePathBytes),
                             fmt::format("the path is over the limit of {} bytes", kMaxSourcePathBytes));
    }
    if (entry.type == EntryType::kFolder) {
      return Visit(NewFile(IsJunkFolder(path) ? FileKind::kJunk : FileKind::kFolder, path),
                   [] { return FileContents(); });
    }
    SourceFile file = NewFile(ClassifyFile(path), path, entry.bytes);
    if (entry.type != EntryType::kFile) {
      if (entry.type == EntryType::kLink && file.kind == FileKind::kOther && ExtensionOf(path).empty()) {
        return VisitUnreadable(path,
                               "a link to a folder cannot be followed in an archive. Make the archive again with tar "
                               "-h, which stores the files themselves");
      }
      return Visit(file, [] { return FileContents{.problem = "it is a link or a device, and not a regular file"}; });
    }
    const bool is_archive = file.kind == FileKind::kOther && ArchiveStem(path);
    if (entry.obstacle != nullptr &&
        (is_archive || file.kind == FileKind::kImage || file.kind == FileKind::kClassNumber)) {
      throw UnusableSourceError(
          fmt::format("{}: {} is {}", Printable(location_.path.native()), Printable(path), entry.obstacle));
    }
    if (is_archive) {
      if (depth == kMaxArchiveDepth) {
        return VisitUnreadable(path, fmt::format("archives are nested more than {} deep", kMaxArchiveDepth));
      }
      ArchiveReader inner(&reader);
      return ScanNested(inner, path, depth + 1);
    }
    if (file.kind == FileKind::kClassNumber && entry.bytes <= kMaxClassNumberBytes) {
      FileContents contents = reader.Read(entry);
      file.text = format::AsText(contents.bytes).substr(0, kMaxClassNumberBytes);
      return Visit(file, [&] { return std::move(contents); });
    }
    Visit(file, [&] { return reader.Read(entry); });
  }

  std::string FinalTarget(std::string target) const {
    for (int hop = 0; hop < kMaxLinkHops && link_targets_.contains(target); ++hop) target = link_targets_.at(target);
    return target;
  }

  // A link has no bytes of its own, and its target has gone by, so an archive with links takes a second pass.
  void VisitLinks() {
    if (links_.empty()) return;
    std::multimap<std::string, SourceFile> waiting;
    for (auto& [target, file] : links_) waiting.emplace(FinalTarget(target), std::move(file));
    ArchiveReader reader(location_.path);
    while (const std::optional<ArchiveEntry> entry = reader.Next()) {
      if (entry->type != EntryType::kFile || entry->path.empty()) continue;
      std::optional<FileContents> contents;
      while (auto link = waiting.extract(entry->path)) {
        link.mapped().bytes = entry->bytes <= format::kMaxFileBytes ? entry->bytes : 0;
        Visit(link.mapped(), [&] { return contents ? *contents : contents.emplace(reader.Read(*entry)); });
      }
    }
    for (const auto& link : waiting) {
      Visit(link.second, [] { return FileContents{.problem = "it is a link to a file that is not in the archive"}; });
    }
  }

  const ArchiveLocation& location_;
  const Visitor& visitor_;
  FileKey next_key_;
  std::map<std::string, std::string> link_targets_;  // by the link's path in the archive
  std::multimap<std::string, SourceFile> links_;     // to images, by target
};

}  // namespace

std::optional<ArchiveLocation> FindEnclosingArchive(const std::filesystem::path& path) {
  std::error_code ignored;
  std::string inside;
  for (std::filesystem::path outer = path; outer.has_relative_path(); outer = outer.parent_path()) {
    if (std::filesystem::is_regular_file(outer, ignored)) return ArchiveLocation{outer, inside};
    if (outer.filename() != ".") inside = JoinPath(outer.filename().native(), inside);
  }
  return {};
}

ArchiveSource::ArchiveSource(ArchiveLocation location, uint32_t number, ListingProgress progress)
    : location_(std::move(location)), number_(number), progress_(std::move(progress)) {
  if (!location_.archives.empty()) return;
  ArchiveReader reader(location_.path);
  if (!reader.Next() && reader.damage() == ArchiveDamage::kEndsEarly) {
    throw Error(
        fmt::format("{} is neither a folder nor a tar or zip archive, unless its start is missing or damaged. Join the "
                    "parts of a split one with cat",
                    Printable(location_.path.native())));
  }
}

const SourceTraits& ArchiveSource::traits() {
  if (traits_) return *traits_;
  SourceTraits traits{.streamed = true, .may_have_wrapper = location_.inside.empty() || ArchiveStem(location_.inside)};
  traits.is_tar = ExtensionOf(location_.path.native()) != ".zip";
  std::string stamp = location_.inside;
  const auto add_archive = [&](const std::filesystem::path& path, std::string_view name) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) system::ThrowIoError("read", path, errno);
    traits.bytes += status.st_size;
    stamp += fmt::format("\n{} {} {}", status.st_size, system::ModifiedNanoseconds(status), name);
  };
  if (location_.archives.empty()) add_archive(location_.path, "");
  for (const std::string& name : location_.archives) add_archive(location_.path / name, name);
  traits.change_stamp = format::DigestOf(format::AsBytes(stamp)).Hex();
  if (!location_.inside.empty()) {
    std::vector<SourceFile> files;
    ListFiles(*this, files, progress_);
    traits.bytes = 0;
    for (const SourceFile& file : files) traits.bytes += file.kind == FileKind::kImage ? file.bytes : 0;
    listed_ = std::move(files);
  }
  return traits_.emplace(std::move(traits));
}

void ArchiveSource::Scan(const Visitor& visitor) {
  if (listed_ && !visitor.take) {
    for (const SourceFile& file : *listed_) visitor.wants(file);
    return;
  }
  ArchiveScan scan(location_, number_, visitor);
  if (location_.archives.empty()) {
    scan.ScanSingleArchive();
  } else {
    scan.ScanFolderOfArchives();
  }
}

}  // namespace seekless::converter
