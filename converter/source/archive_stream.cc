#include "converter/source/archive_stream.h"

#include <archive.h>

#include <new>

namespace seekless::converter {

ArchiveHandle NewArchiveHandle() {
  ArchiveHandle handle(archive_read_new(), archive_read_free);
  if (!handle) throw std::bad_alloc();
  return handle;
}

int OpenOnStream(archive* reader, BlockStream& input) {
  const auto read = [](archive*, void* stream, const void** data) -> la_ssize_t {
    const std::optional<format::Bytes> block = (*static_cast<BlockStream*>(stream))();
    if (block) *data = block->data();
    return block ? std::ssize(*block) : -1;
  };
  return archive_read_open(reader, &input, nullptr, read, nullptr);
}

ArchiveStream::ArchiveStream(BlockStream input) : gzip_(std::move(input)) {
  for (const auto enable : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                            archive_read_support_filter_zstd, archive_read_support_format_raw}) {
    enable(filters_.get());
  }
  archive_entry* whole = nullptr;
  failed_ = OpenOnStream(filters_.get(), inflated_) < ARCHIVE_WARN ||
            archive_read_next_header(filters_.get(), &whole) != ARCHIVE_OK;
}

bool ArchiveStream::is_compressed() const { return gzip_.inflates() || archive_filter_count(filters_.get()) > 1; }

std::optional<format::Bytes> ArchiveStream::Next() {
  const void* data = nullptr;
  size_t size = 0;
  la_int64_t offset = 0;
  failed_ = failed_ || archive_read_data_block(filters_.get(), &data, &size, &offset) < ARCHIVE_WARN;
  if (failed_) return {};
  if (recent_.size() > 2 * kLookBackBytes) {
    recent_begin_ += recent_.size() - kLookBackBytes;
    recent_.erase(0, recent_.size() - kLookBackBytes);
  }
  const format::Bytes block(static_cast<const uint8_t*>(data), size);
  recent_ += format::AsText(block);
  return block;
}

std::string ArchiveStream::LookBack(uint64_t begin, uint64_t end) const {
  if (begin < recent_begin_ || end > recent_begin_ + recent_.size()) return {};
  return recent_.substr(begin - recent_begin_, end - begin);
}

uint64_t ArchiveStream::Finish() {
  while (!Next().value_or(format::Bytes()).empty()) {
  }
  return recent_begin_ + recent_.size();
}

int ArchiveStream::error() const { return archive_errno(filters_.get()); }

}  // namespace seekless::converter
