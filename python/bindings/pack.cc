#include "seekless/pack.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "common.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

nb::tuple ReadSample(const Pack& pack, int64_t id) {
  const Sample sample = WithoutGil([&] { return pack.Read(id); });
  return nb::make_tuple(sample.id, sample.label, NameToPython(sample.path),
                        nb::bytes(sample.data.data(), sample.data.size()), sample.orientation, sample.fields);
}

nb::object DecodeSample(const Pack& pack, int64_t id, const std::optional<std::array<int, 4>>& edges,
                        nb::handle pixels) {
  std::optional<Box> box;
  if (edges) box = Box{(*edges)[0], (*edges)[1], (*edges)[2], (*edges)[3]};
  if (const std::optional<PixelMode> mode = PixelModeNamed(pixels)) {
    return ValueToPython(WithoutGil([&] { return pack.Decode(id, box, *mode); }));
  }
  RgbImage image = WithoutGil([&] { return pack.Decode(id, box); });
  return ValueToPython(Array{"uint8", {image.size.height, image.size.width, 3}, std::move(image.pixels)});
}

NumpyArray SizesOfPack(const Pack& pack) {
  std::vector<int64_t> sides;
  for (const Size size : WithoutGil([&] { return pack.Sizes(); })) sides.insert(sides.end(), {size.height, size.width});
  return ToNumpy(std::move(sides), {pack.size(), 2});
}

nb::list FieldsOfPack(const Pack& pack) {
  nb::list fields;
  for (const Field& field : pack.fields()) {
    nb::list shape;
    for (const int64_t length : field.shape) shape.append(length);
    fields.append(nb::make_tuple(field.name, FieldKindName(field.kind), NamesToPython(field.names), field.dtype,
                                 nb::tuple(shape)));
  }
  return fields;
}

}  // namespace

void BindPack(nb::module_& m) {
  BindFields(m);
  nb::class_<Pack>(m, "Pack")
      .def(
          "__init__",
          [](Pack* self, const nb::bytes& path, const nb::bytes& cache_dir, std::optional<uint64_t> cache_dir_bytes) {
            const std::string name(path.c_str(), path.size());
            const PackOptions options{std::string(cache_dir.c_str(), cache_dir.size()), cache_dir_bytes};
            new (self) Pack(WithoutGil([&] { return Pack(name, options); }));
          },
          nb::arg("path"), nb::arg("cache_dir"), nb::arg("cache_dir_bytes").none())
      .def("path", [](const Pack& pack) { return NameToPython(pack.path().native()); })
      .def_static("join", [](const std::vector<Pack>& packs) { return WithoutGil([&] { return Pack::Join(packs); }); })
      .def("__len__", &Pack::size)
      .def("id_count", &Pack::id_count)
      .def("fingerprint", &Pack::fingerprint)
      .def("classes", [](const Pack& pack) { return NamesToPython(pack.classes()); })
      .def("ids", [](const Pack& pack) { return ToNumpy(WithoutGil([&] { return pack.Ids(); })); })
      .def("labels", [](const Pack& pack) { return ToNumpy(WithoutGil([&] { return pack.Labels(); })); })
      .def("paths", [](const Pack& pack) { return NamesToPython(WithoutGil([&] { return pack.Paths(); })); })
      .def("sizes", &SizesOfPack)
      .def("fields", &FieldsOfPack)
      .def("column",
           [](const Pack& pack, const std::string& name) {
             return ValueToPython(WithoutGil([&] { return pack.Column(name); }));
           })
      .def("earlier",
           [](const Pack& pack, const std::string& fingerprint) {
             return WithoutGil([&] { return pack.Earlier(fingerprint); });
           })
      .def("contains", &Pack::Contains)
      .def("read", &ReadSample)
      .def("decode", &DecodeSample, nb::arg("id"), nb::arg("box").none(), nb::arg("pixels").none());
}

}  // namespace seekless::python
