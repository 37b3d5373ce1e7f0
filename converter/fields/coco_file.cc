#include "converter/fields/coco_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "converter/encoding.h"
#include "converter/json_text.h"
#include "converter/plain_text.h"
#include "converter/python_json.h"
#include "format/limits.h"

namespace seekless::converter {
namespace {

// The bounds of an annotation's polygons.
struct CocoOutline {
  std::array<double, 2> least = {HUGE_VAL, HUGE_VAL};
  std::array<double, 2> most = {-HUGE_VAL, -HUGE_VAL};
  size_t numbers = 0;
  bool is_bitmap = false;

  void Add(double number) {
    const size_t axis = numbers++ % 2;
    least[axis] = std::min(least[axis], number);
    most[axis] = std::max(most[axis], number);
  }
  std::vector<double> Box() const { return {least[0], least[1], most[0] - least[0], most[1] - least[1]}; }
};

// The members that matter, of an image, an annotation or a category. Numbers are kept as text, as some tools write
// them.
struct CocoEntry {
  std::optional<std::string> id;
  std::optional<std::string> image_id;
  std::optional<std::string> category_id;
  std::optional<std::string> iscrowd;
  std::optional<std::string> width;
  std::optional<std::string> height;
  std::optional<std::string> file_name;
  std::optional<std::string> coco_url;
  std::optional<std::string> name;
  std::optional<std::string> caption;
  std::optional<std::vector<double>> bbox;  // NaN stands for what is no number
  CocoOutline outline;

  std::optional<std::string>* Member(std::string_view key) {
    return key == "id"            ? &id
           : key == "image_id"    ? &image_id
           : key == "category_id" ? &category_id
           : key == "iscrowd"     ? &iscrowd
           : key == "width"       ? &width
           : key == "height"      ? &height
           : key == "file_name"   ? &file_name
           : key == "coco_url"    ? &coco_url
           : key == "name"        ? &name
           : key == "caption"     ? &caption
                                  : nullptr;
  }
};

std::optional<int64_t> WholeNumberIn(const std::optional<std::string>& member) {
  return member ? ParseWholeNumber(*member) : std::nullopt;
}

// Collects entries, in whatever order the file has its lists.
class CocoBuilder {
 public:
  void AddImage(const CocoEntry& entry) {
    // LVIS has only the address, which ends in the image's path.
    const std::optional<std::string>& path = entry.file_name ? entry.file_name : entry.coco_url;
    if (!entry.id || !path) throw Error("one of its images has no id or no file_name");
    const size_t slot = SlotOf(*entry.id);
    if (is_listed_[slot]) throw Error(fmt::format("two of its images have the id {}", Quoted(*entry.id)));
    is_listed_[slot] = true;
    CocoImage& image = file_.images[slot];
    image.file_name = *path;
    const int64_t width = WholeNumberIn(entry.width).value_or(0);
    const int64_t height = WholeNumberIn(entry.height).value_or(0);
    if (std::min(width, height) > 0 && std::max(width, height) <= format::kMaxSide) {
      image.size = Size{static_cast<int>(width), static_cast<int>(height)};
    }
  }

  void AddAnnotation(CocoEntry& entry) {
    if (!entry.image_id) throw Error("one of its annotations has no image_id");
    const size_t slot = SlotOf(*entry.image_id);
    ++annotations_[slot];
    CocoImage& image = file_.images[slot];
    if ((!entry.bbox || entry.bbox->empty()) && entry.outline.numbers > 0 && !entry.outline.is_bitmap) {
      entry.bbox = entry.outline.Box();
    }
    const bool has_box = entry.bbox && !entry.bbox->empty();
    file_.has_captions |= entry.caption.has_value();
    file_.has_boxes |= has_box;
    if (entry.caption) image.captions.push_back(std::move(*entry.caption));
    const char* fault = nullptr;
    if (entry.bbox && has_box) {
      fault = AddBox(entry, *entry.bbox, image);
    } else if (entry.outline.is_bitmap) {
      fault = "has a run-length mask, but no bbox";
    } else if (!entry.caption) {
      AddBare(entry, bare_[slot]);
    }
    if (fault != nullptr && image.fault.empty()) image.fault = FaultOf(entry, fault);
  }

  void AddCategory(const CocoEntry& entry) {
    const std::optional<int64_t> id = WholeNumberIn(entry.id);
    if (id && entry.name) file_.categories[*id] = *entry.name;
  }

  CocoFile Finish() {
    file_.has_classes &= !file_.has_boxes && !file_.has_captions;
    std::vector<CocoImage> listed;
    for (size_t slot = 0; slot < is_listed_.size(); ++slot) {
      CocoImage& image = file_.images[slot];
      image.category = bare_[slot].category;
      if (image.fault.empty()) image.fault = file_.has_classes ? bare_[slot].fault_as_class : bare_[slot].fault_as_box;
      if (is_listed_[slot]) listed.push_back(std::move(file_.images[slot]));
      file_.annotations_without_image += is_listed_[slot] ? 0 : annotations_[slot];
    }
    file_.images = std::move(listed);
    if (file_.images.empty()) throw Error("it has no list of \"images\", so it is not one of COCO's annotation files");
    if (!file_.has_boxes && !file_.has_captions && !file_.has_classes) {
      throw Error("none of its annotations has a bbox, a caption or a category_id");
    }
    return std::move(file_);
  }

 private:
  // An image's annotations that have no box and no caption. Only the whole file shows whether they give classes.
  struct Bare {
    std::optional<int64_t> category;
    std::string fault_as_class;
    std::string fault_as_box;
  };

  static std::string FaultOf(const CocoEntry& entry, const char* fault) {
    return fmt::format("its annotation {} {}", Quoted(entry.id.value_or("")), fault);
  }

  void AddBare(const CocoEntry& entry, Bare& bare) {
    file_.empty_boxes += entry.bbox.has_value();
    if (!entry.bbox) bare.fault_as_box = "one of its annotations has no bbox and no caption";
    const std::optional<int64_t> category = WholeNumberIn(entry.category_id);
    file_.has_classes |= category.has_value();
    if (!category) bare.fault_as_class = FaultOf(entry, "has no whole number as its category_id");
    if (bare.category && bare.category != category) bare.fault_as_class = FaultOf(entry, "gives it a second class");
    bare.category = category;
  }

  // Returns what is wrong with the box, if anything.
  static const char* AddBox(const CocoEntry& entry, const std::vector<double>& bbox, CocoImage& image) {
    const auto is_sane = [](double number) { return std::abs(number) <= format::kMaxSide; };
    if (bbox.size() != 4 || !std::all_of(bbox.begin(), bbox.end(), is_sane)) return "has a bbox that is not 4 numbers";
    if (bbox[2] < 0 || bbox[3] < 0) return "has a bbox with a negative width or height";
    const std::optional<int64_t> label = WholeNumberIn(entry.category_id);
    if (!label) return "has no whole number as its category_id";
    const std::optional<int64_t> crowd = entry.iscrowd ? WholeNumberIn(entry.iscrowd) : 0;
    if (!crowd) return "has no whole number as its iscrowd";
    image.boxes.push_back({static_cast<float>(bbox[0]), static_cast<float>(bbox[1]),
                           static_cast<float>(bbox[0] + bbox[2]), static_cast<float>(bbox[1] + bbox[3]), *label,
                           *crowd != 0});
    return nullptr;
  }

  size_t SlotOf(const std::string& id) {
    const auto [entry, is_new] = slots_.try_emplace(id, slots_.size());
    if (is_new) {
      file_.images.emplace_back();
      is_listed_.push_back(false);
      annotations_.push_back(0);
      bare_.emplace_back();
    }
    return entry->second;
  }

  CocoFile file_;
  std::unordered_map<std::string, size_t> slots_;  // by image id: the place in `file_.images` and in the next three
  std::vector<bool> is_listed_;
  std::vector<uint64_t> annotations_;
  std::vector<Bare> bare_;
};

// Receives the JSON library's events.
class CocoEvents {
 public:
  explicit CocoEvents(CocoBuilder& builder) : builder_(builder) {}

  bool start_object(size_t) {
    Descend();
    if (depth_ == kEntryDepth) entry_ = {};
    if (InOutline()) entry_.outline.is_bitmap = true;
    return true;
  }
  bool end_object() {
    if (depth_-- != kEntryDepth) return true;
    if (list_ == "images") builder_.AddImage(entry_);
    if (list_ == "annotations") builder_.AddAnnotation(entry_);
    if (list_ == "categories") builder_.AddCategory(entry_);
    key_.clear();
    return true;
  }
  bool start_array(size_t) {
    Descend();
    if (InBox()) entry_.bbox.emplace();
    return true;
  }
  bool end_array() { return --depth_ >= 0; }
  bool key(std::string& name) {
    if (depth_ == 1) list_ = name;
    if (depth_ == kEntryDepth) key_ = name;
    return true;
  }

  bool null() {
    return Scalar(NAN, [] { return std::optional<std::string>(); });
  }
  bool boolean(bool value) {
    return Scalar(NAN, [&] { return std::to_string(static_cast<int>(value)); });
  }
  bool number_integer(int64_t value) {
    return Scalar(value, [&] { return std::to_string(value); });
  }
  bool number_unsigned(uint64_t value) {
    return Scalar(value, [&] { return std::to_string(value); });
  }
  // pandas writes the id 7 as 7.0.
  bool number_float(double value, const std::string&) {
    return Scalar(value, [&] { return fmt::format("{:.17g}", value); });
  }
  bool string(std::string& value) {
    return Scalar(NAN, [&] { return value; });
  }
  bool binary(const nlohmann::json::binary_t&) { return true; }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) {
    throw Error(DescribeJsonError(error.what()));
  }

 private:
  static constexpr int kEntryDepth = 3;  // in a list, in the file's object

  bool InBox() const { return depth_ == kEntryDepth + 1 && key_ == "bbox"; }
  bool InOutline() const { return depth_ > kEntryDepth && key_ == std::string_view("segmentation"); }

  void Descend() {
    if (InBox()) AddToBox(NAN);
    if (++depth_ > kMaxJsonValueDepth) throw Error(fmt::format("it nests more than {} deep", kMaxJsonValueDepth));
  }

  void AddToBox(double number) {
    if (entry_.bbox && entry_.bbox->size() <= 4) entry_.bbox->push_back(number);
  }

  bool Scalar(double number, const auto& text) {
    if (InBox()) AddToBox(number);
    if (InOutline()) entry_.outline.Add(number);
    if (depth_ != kEntryDepth) return true;
    if (std::optional<std::string>* const member = entry_.Member(key_)) *member = text();
    return true;
  }

  CocoBuilder& builder_;
  int depth_ = 0;
  std::string list_;
  std::string key_;
  CocoEntry entry_;
};

// Gives a file as standard JSON in UTF-8, a block at a time.
class DecodedJson final : public std::streambuf {
 public:
  DecodedJson(std::streambuf& file, const std::string& encoding) : file_(file), decoder_(encoding) {}

 private:
  int_type underflow() override {
    for (text_.clear(); text_.empty() && !has_ended_;) {
      std::array<char, 64 << 10> block;
      const auto count = static_cast<size_t>(file_.sgetn(block.data(), block.size()));
      has_ended_ = count < block.size();
      text_ = json_.ToStandard(decoder_.Decode({block.data(), count}, has_ended_), has_ended_);
    }
    setg(text_.data(), text_.data(), text_.data() + text_.size());
    return text_.empty() ? traits_type::eof() : traits_type::to_int_type(text_[0]);
  }

  std::streambuf& file_;
  TextDecoder decoder_;
  PythonJson json_;
  std::string text_;
  bool has_ended_ = false;
};

}  // namespace

CocoFile ParseCoco(std::istream& in, const std::string& encoding) {
  CocoBuilder builder;
  CocoEvents events(builder);
  DecodedJson buffer(*in.rdbuf(), encoding);
  std::istream json(&buffer);
  nlohmann::json::sax_parse(json, &events);
  return builder.Finish();
}

}  // namespace seekless::converter
