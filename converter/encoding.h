// Turns the bytes of a user's text file into UTF-8.
#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace seekless::converter {

// A byte-order mark says what a file's encoding is. Without one it is `encoding`, or UTF-8 if that is empty.
class TextDecoder {
 public:
  explicit TextDecoder(std::string encoding) : encoding_(std::move(encoding)) {}

  // Takes the file block by block. The first block must hold the whole mark. Throws CorruptDataError with the line and
  // the cause, and UsageError for an encoding that iconv does not know.
  std::string Decode(std::string_view bytes, bool is_last = true);

 private:
  void Start(std::string_view& bytes);

  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> conversion_{nullptr, iconv_close};
  std::string unfinished_;  // the start of a character that the last block cut
  uint64_t line_ = 1;
};

// Decodes a whole file, and ends every line with '\n', whatever it ended with. Throws as TextDecoder does.
std::string DecodeLines(std::string_view bytes, const std::string& encoding);

}  // namespace seekless::converter
