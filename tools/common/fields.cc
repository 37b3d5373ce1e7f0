#include "common/fields.h"

#include <fmt/core.h>

#include "common/units.h"
#include "seekless/text.h"

namespace seekless::tools {

std::string DescribeField(const Field& field) {
  constexpr size_t kNamesShown = 3;
  std::string text = fmt::format("{}: {}", field.name, FieldKindName(field.kind));
  if (field.kind == FieldKind::kMask || field.kind == FieldKind::kArray) text += ", " + field.dtype;
  for (size_t axis = 0; field.kind != FieldKind::kTags && axis < field.shape.size(); ++axis) {
    text += fmt::format("{}{}", axis == 0 ? ", " : " x ",
                        field.shape[axis] == kAnyLength ? "any" : std::to_string(field.shape[axis]));
  }
  if (field.kind == FieldKind::kTags || field.kind == FieldKind::kBoxes) {
    std::string shown;
    size_t count = 0;
    for (const std::string& name : field.names) {
      if (!name.empty() && ++count <= kNamesShown) shown += (count > 1 ? ", " : "") + Printable(name);
    }
    if (count > 0)
      text += fmt::format(", {} ({}{})", FormatCount(count, "name"), shown, count > kNamesShown ? ", ..." : "");
  }
  return field.from.empty() ? text : text + ", from " + Printable(field.from);
}

Json FieldsToJson(const std::vector<Field>& fields) {
  Json list = Json::array();
  for (const Field& field : fields) {
    Json names = Json::array();
    for (const std::string& name : field.names) names.push_back(JsonText(name));
    list.push_back({{"name", field.name},
                    {"kind", FieldKindName(field.kind)},
                    {"dtype", field.dtype.empty() ? Json() : Json(field.dtype)},
                    {"shape", field.shape},
                    {"from", field.from.empty() ? Json() : JsonText(field.from)},
                    {"names", std::move(names)}});
  }
  return list;
}

}  // namespace seekless::tools
