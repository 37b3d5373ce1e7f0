// Finding and transforming single samples, for seekless.torch.ImageFolder and DataLoader.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "common.h"
#include "seekless/internal/names.h"
#include "seekless/internal/sample_transform.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

using internal::SampleTransform;
using internal::TransformedSample;

}  // namespace

void BindSamples(nb::module_& m) {
  nb::class_<TransformedSample>(m, "TransformedSample")
      .def("views",
           [](const TransformedSample& self) {
             nb::list views;
             for (const Images& view : self.views) views.append(ViewToNumpy(view));
             return views;
           })
      .def("target",
           [](const TransformedSample& self, const std::string& name) { return TargetToPython(self.targets, name); })
      .def("source_size", [](const TransformedSample& self) {
        return nb::make_tuple(self.source_size.width, self.source_size.height);
      });
  nb::class_<SampleTransform>(m, "SampleTransform")
      .def(
          "__init__",
          [](SampleTransform* self, const Pack& pack, const std::optional<std::vector<Transform>>& steps,
             const std::vector<std::string>& targets, bool channels_last, nb::handle pixels) {
            new (self) SampleTransform(pack, steps, targets, channels_last, PixelModeNamed(pixels));
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none())
      .def("ends_in_bfloat16", &SampleTransform::ends_in_bfloat16)
      .def("has_views", &SampleTransform::has_views)
      .def("of_record", [](const SampleTransform& self, int64_t id, const nb::bytes& record, uint64_t seed,
                           uint64_t repeat, uint64_t first_id) {
        return WithoutGil([&, bytes = SpanOf(record)] { return self.Apply(id, bytes, {seed, repeat, first_id}); });
      });

  m.def("find_names", [](const Pack& pack, const std::vector<nb::bytes>& given) {
    std::vector<std::string> names;
    names.reserve(given.size());
    for (const nb::bytes& name : given) names.emplace_back(name.c_str(), name.size());
    return ToNumpy(WithoutGil([&] { return internal::FindNames(pack.Paths(), names); }));
  });
}

}  // namespace seekless::python
