// Annotations in COCO's form: boxes, captions, or a class for each image.
#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "seekless/fields.h"
#include "seekless/types.h"

namespace seekless::converter {

struct CocoImage {
  std::string file_name;
  std::optional<Size> size;
  std::vector<LabelledBox> boxes;  // these two are in the file's order
  std::vector<std::string> captions;
  std::optional<int64_t> category;  // in a file of classes
  std::string fault;                // of its first bad annotation
};

struct CocoFile {
  std::vector<CocoImage> images;
  std::map<int64_t, std::string> categories;
  bool has_boxes = false;
  bool has_captions = false;
  bool has_classes = false;  // its annotations have only a category
  uint64_t annotations_without_image = 0;
  uint64_t empty_boxes = 0;  // annotations whose bbox is [], and that have no outline either
};

// Keeps nothing else of the file, so its outlines take no memory. Throws Error with the cause alone.
CocoFile ParseCoco(std::istream& in, const std::string& encoding = {});

}  // namespace seekless::converter
