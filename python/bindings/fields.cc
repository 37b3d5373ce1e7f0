#include <nanobind/stl/string.h>

#include "common.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/pack.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

nb::object ArrayToPython(Array array) {
  nb::list shape;
  for (const int64_t length : array.shape) shape.append(length);
  return nb::cast(ToNumpy(std::move(array.bytes))).attr("view")(array.dtype).attr("reshape")(shape);
}

nb::object BoxesToPython(const std::vector<LabelledBox>& boxes) {
  std::vector<float> edges;
  std::vector<int64_t> labels;
  std::vector<int64_t> crowds;
  for (const LabelledBox& box : boxes) {
    edges.insert(edges.end(), {box.left, box.top, box.right, box.bottom});
    labels.push_back(box.label);
    crowds.push_back(box.is_crowd);
  }
  nb::dict arrays;
  arrays["boxes"] = nb::cast(ToNumpy(std::move(edges), {boxes.size(), 4}));
  arrays["labels"] = nb::cast(ToNumpy(std::move(labels)));
  arrays["iscrowd"] = nb::cast(ToNumpy(std::move(crowds)));
  return arrays;
}

}  // namespace

nb::object ValueToPython(FieldValue value) {
  if (Array* const array = std::get_if<Array>(&value)) return ArrayToPython(std::move(*array));
  if (const std::string* const text = std::get_if<std::string>(&value)) return NameToPython(*text);
  return BoxesToPython(std::get<std::vector<LabelledBox>>(value));
}

void BindFields(nb::module_& m) {
  m.def("kinds_of_fields", [] {
    nb::list rows;
    for (const internal::KindOfField& row : internal::kKindsOfFields) {
      rows.append(nb::make_tuple(row.name, row.is_text(), row.is_picture(), row.follows_geometry()));
    }
    return rows;
  });
  nb::class_<SampleFields>(m, "SampleFields").def("get", [](const SampleFields& fields, const std::string& name) {
    return ValueToPython(WithoutGil([&] { return fields[name]; }));
  });
}

}  // namespace seekless::python
