// Label files and class lists.
#include <string>

#include "converter/labels/class_list.h"
#include "converter/labels/table_file.h"
#include "seekless/text.h"
#include "tests/fuzz/harness.h"

namespace seekless::fuzz {
namespace {

template <typename Parse>
void ParseOrExplain(const Parse& parse) {
  try {
    parse();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    Require(IsUtf8(message) && message.find('\x1B') == std::string_view::npos, "the message is safe on a terminal");
  }
}

}  // namespace

std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds;
  for (const std::string_view text : {
           "a b/c.jpg 0\r\nd\\e.JPEG 12\r\n",
           "\xEF\xBB\xBFimage,label\n\"a, \"\"b\"\".png\",cat\n\nc,dog\n",
           "sep=;\nMy labels\nfile;class\na;cat\nb;dog\n",
           "ImageId,PredictionString\nval_1,n01440764 1 2 3 4 n01440764 5 6 7 8\n",
           "val_0.JPEG\tn01443537\t0\t32\t44\t62\n",
           "n01440764 tench, Tinca tinca\nn01443537 goldfish\n",
           "0 cat\n1 dog\n",
           "cat 1\nsea lion 0\n",
           "{\"image\": \"a.jpg\"}\n{\"image\": \"b.jpg\", \"label\": NaN}\n",
       }) {
    seeds.push_back(ToBuffer(text));
    Buffer& utf16 = seeds.emplace_back(Buffer{0xFF, 0xFE});
    for (const char c : text) format::Put<uint16_t>(utf16, static_cast<uint8_t>(c));
  }
  return seeds;
}

void Fuzz(Bytes input) {
  const std::string text(format::AsText(input));
  ParseOrExplain([&] { converter::ParseLabelTable(text); });
  for (const converter::ColumnNames& columns : {converter::ColumnNames{"image", ""}, {"", "2"}, {"1", "class"}}) {
    ParseOrExplain([&] { converter::ParseLabelTable(text, {columns}); });
  }
  ParseOrExplain([&] { converter::ParseLabelTable(text, {}, "gbk"); });
  ParseOrExplain([&] { converter::ParseClassList(format::AsText(input)); });
}

}  // namespace seekless::fuzz
