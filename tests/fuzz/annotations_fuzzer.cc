// What fields come from: tables, JSON Lines, COCO's and YOLO's annotations, and .npy files.
#include <sstream>
#include <string>

#include "converter/fields/coco_file.h"
#include "converter/fields/npy.h"
#include "converter/fields/table_values.h"
#include "converter/fields/yolo.h"
#include "converter/labels/table_file.h"
#include "format/fields.h"
#include "seekless/text.h"
#include "tests/fuzz/harness.h"

namespace seekless::fuzz {
namespace {

template <typename Parse>
void ParseOrRefuse(const Parse& parse) {
  try {
    parse();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    Require(IsUtf8(message) && message.find('\x1B') == std::string_view::npos, "the message is safe on a terminal");
  }
}

void ReadTable(const std::string& text, const std::string& from) {
  converter::Listing listing;
  listing.images = {{.path = "a.jpg"}, {.path = "b.jpg"}};
  const converter::LabelTable table =
      converter::ParseLabelTable(text, {.values = converter::ColumnsOf({.from = from}), .may_lack_classes = true});
  const auto matches = std::make_shared<converter::RowMatches>(converter::MatchRows(table, listing.images));
  for (const FieldKind kind :
       {FieldKind::kInt, FieldKind::kFloat, FieldKind::kTags, FieldKind::kText, FieldKind::kJson}) {
    ParseOrRefuse([&] {
      const auto values = converter::ValuesFromTable({"f", kind, from}, table, 0, matches, [](const std::string&) {});
      const Buffer value = values->ValueOf(listing.images[0], 0).bytes;
      try {
        format::ParseValue(values->field(), value);
      } catch (const CorruptDataError&) {
        Require(false, "a reader takes the value");
      }
    });
  }
}

}  // namespace

std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds = {converter::EncodeNpy({"int16", {2, 3}, Buffer(12, 7)})};
  for (const std::string_view text : {
           "image,x,y,label\na.jpg,1,0,cat\nb.jpg,\"two\n\"\"lines\"\"\",1e-3,dog\n",
           "Title\nname;x\na;0,5\nb;['p' \"q\"]\n",
           "2\nx y\na.jpg -1  1\nb.jpg  1 -1\n",
           "{\"file\": \"a.jpg\", \"x\": [\"p\", 1], \"y\": true}\n{\"file\": \"b.jpg\", \"x\": \"p|q\"}\n",
           "image\tx\na.jpg\t\"open\nb.jpg\t12\"\na.jpg\t[NaN]\n",
           R"({"images": [{"id": 1, "coco_url": "a/b.jpg"}], "annotations": [{"image_id": 1, "category_id": 2,
               "bbox": [], "area": NaN}]})",
           "3 0.5 0.5 0.25 1e-1\r\n\n0 0.1 0.1 0.9 0.2 0.5 0.7\n",
           R"({"annotations": [{"id": 1, "image_id": 7, "bbox": [1, 2.5, 3, 4], "category_id": 2, "iscrowd": 1,
               "segmentation": [[1, 2]]}, {"image_id": "7", "caption": "a\n"}], "categories": [{"id": 2, "name": "b"}],
               "images": [{"id": 7, "file_name": "x\\a.jpg", "width": 9, "height": 8}]})",
       }) {
    seeds.push_back(ToBuffer(text));
  }
  return seeds;
}

void Fuzz(Bytes input) {
  const std::string text(format::AsText(input));
  for (const char* from : {"x", "x,y", "2"}) ParseOrRefuse([&] { ReadTable(text, from); });
  ParseOrRefuse([&] { converter::ParseLabelTable(text, {.may_lack_classes = true}); });
  for (const char* form : {"", "polygon", "pose", "prediction"})
    ParseOrRefuse([&] { converter::ParseYolo(text, {.yolo = form}); });
  ParseOrRefuse([&] {
    std::istringstream in(text);
    converter::ParseCoco(in);
  });
  ParseOrRefuse([&] {
    const Array array = converter::ParseNpy(input);
    Require(converter::ParseNpy(converter::EncodeNpy(array)) == array, "an array survives being written");
  });
}

}  // namespace seekless::fuzz
