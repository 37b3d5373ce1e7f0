// What seekless.torch.ImageFolder and DataLoader need beside a Reader.
#include <nanobind/stl/vector.h>

#include "common.h"
#include "seekless/internal/given_order.h"
#include "seekless/internal/sample_transform.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

using internal::SampleTransform;
using Ids = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig>;

std::span<const int64_t> SpanOf(const Ids& ids) { return {ids.data(), ids.size()}; }

std::span<const uint8_t> SpanOf(const nb::bytes& bytes) {
  return {static_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

template <typename Apply>
nb::list ViewsFrom(Apply apply) {
  nb::list views;
  for (const Images& view : WithoutGil(apply)) views.append(ViewToNumpy(view));
  return views;
}

}  // namespace

void BindSamples(nb::module_& m) {
  nb::class_<SampleTransform>(m, "SampleTransform")
      .def(nb::init<const std::vector<Transform>&, bool>())
      .def("has_views", &SampleTransform::has_views)
      .def("of_record",
           [](const SampleTransform& self, const Pack& pack, int64_t id, const nb::bytes& record, uint64_t seed,
              uint64_t repeat) {
             return ViewsFrom([&, bytes = SpanOf(record)] { return self.Apply(pack, id, bytes, {seed, repeat}); });
           })
      .def("of_pixels", [](const SampleTransform& self, int width, int height, const nb::bytes& rgb, uint64_t seed) {
        return ViewsFrom([&, bytes = SpanOf(rgb)] { return self.Apply({width, height}, bytes, {seed}); });
      });

  m.def("arrange", [](const Pack& pack, const Ids& ids, uint64_t seed, uint64_t window_bytes, int rank, int ranks) {
    internal::Arrangement share = WithoutGil([&] {
      return internal::Arrange(pack, SpanOf(ids), seed, window_bytes, {rank, ranks});
    });
    return nb::make_tuple(ToNumpy(std::move(share.places)), ToNumpy(std::move(share.read_keys)));
  });
  m.def("sorted_read_keys", [](const Pack& pack, const Ids& ids, uint64_t group_bytes) {
    return ToNumpy(WithoutGil([&] { return internal::SortedReadKeys(pack, SpanOf(ids), group_bytes); }));
  });
  nb::enum_<internal::Seeking>(m, "Seeking")
      .value("cheap", internal::Seeking::kCheap)
      .value("until_cached", internal::Seeking::kUntilCached)
      .value("always", internal::Seeking::kAlways);
  m.def("cost_of_seeking", [](const Pack& pack, const Ids& ids) {
    return WithoutGil([&] { return internal::CostOfSeeking(pack, SpanOf(ids)); });
  });
}

}  // namespace seekless::python
