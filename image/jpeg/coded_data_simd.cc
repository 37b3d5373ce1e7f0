#include "image/jpeg/markers.h"
#include "image/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/coded_data_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {

size_t TakeCodedData(std::span<const uint8_t>& bytes, uint8_t* out) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<uint8_t> lanes;
  const ptrdiff_t step = hn::Lanes(lanes);
  const uint8_t* in = bytes.data();
  const uint8_t* const end = in + bytes.size();
  uint8_t* const first = out;
  while (true) {
    for (; end - in >= step; in += step, out += step) {
      const auto piece = hn::LoadU(lanes, in);
      hn::StoreU(piece, lanes, out);
      const intptr_t prefix = hn::FindFirstTrue(lanes, hn::Eq(piece, hn::Set(lanes, kMarkerPrefix)));
      if (prefix < 0) continue;
      in += prefix;
      out += prefix;
      break;
    }
    while (in != end && *in != kMarkerPrefix) *out++ = *in++;
    if (end - in < 2 || in[1] != 0) break;
    *out++ = kMarkerPrefix;
    in += 2;
  }
  bytes = {in, end};
  return out - first;
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(TakeCodedData);
size_t TakeCodedData(std::span<const uint8_t>& bytes, uint8_t* out) {
  return HWY_DYNAMIC_DISPATCH(TakeCodedData)(bytes, out);
}

}  // namespace seekless::image
#endif
