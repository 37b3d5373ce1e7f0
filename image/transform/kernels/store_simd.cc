#include <algorithm>
#include <cstring>
#include <type_traits>

#include "image/simd.h"
#include "image/transform/kernels/store.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/transform/kernels/store_simd.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/transform/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// An encoding turns one vector's worth of input into the destination's elements.
struct CopiedLevels {
  using Tag = hn::CappedTag<uint8_t, 32>;
  HWY_INLINE auto operator()(const uint8_t* in, int /*channel*/) const { return hn::LoadU(Tag(), in); }
};

struct Float32Values {
  using Tag = FloatLanes;

  explicit Float32Values(const ValueMap& map) : mean(map.mean), std(map.std) {
    // level * coarse is exact and level * fine is tiny, so their sum is level / 255 correctly rounded, with no
    // division.
    constexpr double kCoarse = 257.0 / 65536;
    if (map.scale == ValueMap::Scale::kDivide) {
      coarse = kCoarse;
      fine = 1.0 / 255 - kCoarse;
    } else if (map.scale == ValueMap::Scale::kMultiply) {
      coarse = 1.0 / 255;
    }
  }

  HWY_INLINE FloatVec operator()(const uint8_t* in, int channel) const {
    const FloatVec levels = LoadLevels(in);
    return Normalized(hn::Add(hn::Mul(levels, Splat(coarse)), hn::Mul(levels, Splat(fine))), channel);
  }
  HWY_INLINE FloatVec operator()(const float* in, int channel) const {
    return Normalized(hn::LoadU(FloatLanes(), in), channel);
  }
  HWY_INLINE FloatVec Normalized(FloatVec value, int channel) const {
    return hn::Div(hn::Sub(value, Splat(mean[channel])), Splat(std[channel]));
  }

  float coarse = 1;
  float fine = 0;
  std::array<float, 3> mean;
  std::array<float, 3> std;
};

// Shifts right, rounding halves to even as PyTorch does. Highway's own conversions truncate on some targets.
template <int kBits>
HWY_INLINE IntVec RoundedShift(IntVec bits) {
  const IntVec odd = hn::And(hn::ShiftRight<kBits>(bits), SplatInt(1));
  return hn::ShiftRight<kBits>(hn::Add(hn::Add(bits, odd), SplatInt((1 << (kBits - 1)) - 1)));
}

template <DataType kType>
struct HalfValues {
  using Tag = hn::Rebind<uint16_t, FloatLanes>;

  template <typename In>
  HWY_INLINE auto operator()(const In* in, int channel) const {
    const FloatVec value = wide(in, channel);
    const IntVec sign = hn::And(hn::ShiftRight<16>(hn::BitCast(IntLanes(), value)), SplatInt(0x8000));
    return hn::DemoteTo(Tag(), hn::Or(sign, Magnitude(hn::Abs(value))));
  }

  static HWY_INLINE IntVec Magnitude(FloatVec value) {
    const IntVec bits = hn::BitCast(IntLanes(), value);
    if (kType == DataType::kBfloat16) return RoundedShift<16>(bits);
    // float16 has 13 fewer bits of mantissa, an exponent bias of 15 for 127, and below 2^-14 a fixed step of 2^-24.
    constexpr int kRebias = (127 - 15) << 23;
    constexpr int kInfinity = 0x7c00;
    const IntVec normal = hn::Min(RoundedShift<13>(hn::Sub(bits, SplatInt(kRebias))), SplatInt(kInfinity));
    const IntVec subnormal = Nearest(hn::Mul(value, Splat(0x1p24f)));
    return hn::IfThenElse(hn::RebindMask(IntLanes(), hn::Lt(value, Splat(0x1p-14f))), subnormal, normal);
  }

  Float32Values wide;
};

template <int kInterleaved, typename Encoding, typename In, typename Out>
HWY_INLINE void StoreVector(const Encoding& encode, const In* in, ptrdiff_t plane_stride, int channel, Out* out) {
  const typename Encoding::Tag tag;
  if constexpr (kInterleaved == 3) {
    hn::StoreInterleaved3(encode(in, 0), encode(in + plane_stride, 1), encode(in + 2 * plane_stride, 2), tag, out);
  } else {
    hn::StoreU(encode(in + channel * plane_stride, channel), tag, out);
  }
}

// A float32 image is too large to stay in the core's cache until its batch is used. An ordinary store would first read
// each line of it from memory, which takes as long again, so these go around the cache. Returns the pixels stored.
template <int kInterleaved, typename In>
HWY_INLINE size_t StreamFloats(const Float32Values& encode, const PixelRun<In>& run, int channel, float* out) {
  constexpr size_t kLeastPixels = 128 * 128;
  constexpr size_t kLanes = hn::MaxLanes(FloatLanes());
  constexpr size_t kAlignment = kLanes * sizeof(float);
  if (run.count < kLeastPixels || reinterpret_cast<uintptr_t>(out) % kAlignment != 0) return 0;
  size_t i = 0;
  for (; i + kLanes <= run.count; i += kLanes) {
    alignas(kAlignment) float values[kInterleaved * kLanes];
    StoreVector<kInterleaved>(encode, run.data + i, run.plane_stride, channel, values);
    for (size_t at = 0; at < kInterleaved * kLanes; at += kLanes) {
      hn::Stream(hn::Load(FloatLanes(), values + at), FloatLanes(), out + i * kInterleaved + at);
    }
  }
  hwy::FlushStream();
  return i;
}

// Stores one channel, or all three interleaved. `encode` is a copy so that the stores cannot alias its constants.
template <int kInterleaved, typename Encoding, typename In, typename Out>
void StoreChannels(const Encoding encode, const PixelRun<In> run, int channel, bool streams, Out* HWY_RESTRICT out) {
  const size_t lanes = hn::Lanes(typename Encoding::Tag());
  size_t i = 0;
  if constexpr (std::is_same_v<Encoding, Float32Values>) {
    if (streams) i = StreamFloats<kInterleaved>(encode, run, channel, out);
  }
  for (; i + lanes <= run.count; i += lanes) {
    StoreVector<kInterleaved>(encode, run.data + i, run.plane_stride, channel, out + i * kInterleaved);
  }
  if (i == run.count) return;
  Out last[kInterleaved * hn::MaxLanes(typename Encoding::Tag())];
  StoreVector<kInterleaved>(encode, run.data + i, run.plane_stride, channel, last);
  std::memcpy(out + i * kInterleaved, last, (run.count - i) * kInterleaved * sizeof(Out));
}

template <typename Encoding, typename In>
void StoreEncoded(const Encoding& encode, const PixelRun<In>& run, const RunPlace& place) {
  auto* image = reinterpret_cast<hn::TFromD<typename Encoding::Tag>*>(place.image.data);
  const bool streams = !place.image.is_read_soon;
  if (place.image.channels_last && run.channels == 3) {
    StoreChannels<3>(encode, run, 0, streams, image + 3 * place.first_pixel);
    return;
  }
  for (int c = 0; c < run.channels; ++c) {
    StoreChannels<1>(encode, run, c, streams, image + c * place.image_pixels + place.first_pixel);
  }
}

template <typename In>
void StoreValues(const PixelRun<In>& run, const ValueMap& values, const RunPlace& place) {
  const Float32Values wide(values);
  if (place.image.dtype == DataType::kFloat16) {
    StoreEncoded(HalfValues<DataType::kFloat16>{wide}, run, place);
  } else if (place.image.dtype == DataType::kBfloat16) {
    StoreEncoded(HalfValues<DataType::kBfloat16>{wide}, run, place);
  } else {
    StoreEncoded(wide, run, place);
  }
}

}  // namespace

void StoreLevels(const PixelRun<uint8_t>& run, const ValueMap& values, const RunPlace& place) {
  if (place.image.dtype == DataType::kUint8) {
    StoreEncoded(CopiedLevels(), run, place);
  } else {
    StoreValues(run, values, place);
  }
}

void StoreFloats(const PixelRun<float>& run, const ValueMap& values, const RunPlace& place) {
  StoreValues(run, values, place);
}

void CopyAroundCache(std::span<const uint8_t> bytes, uint8_t* out) {
  const hn::CappedTag<uint8_t, 64> tag;
  const size_t lanes = hn::Lanes(tag);
  size_t i = std::min(-reinterpret_cast<uintptr_t>(out) % lanes, bytes.size());
  std::copy_n(bytes.data(), i, out);
  for (; i + lanes <= bytes.size(); i += lanes) hn::Stream(hn::LoadU(tag, bytes.data() + i), tag, out + i);
  std::copy(bytes.begin() + i, bytes.end(), out + i);
  hwy::FlushStream();
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(StoreLevels);
HWY_EXPORT(StoreFloats);
HWY_EXPORT(CopyAroundCache);

void StoreLevels(const PixelRun<uint8_t>& run, const ValueMap& values, const RunPlace& place) {
  HWY_DYNAMIC_DISPATCH(StoreLevels)(run, values, place);
}

void StoreFloats(const PixelRun<float>& run, const ValueMap& values, const RunPlace& place) {
  HWY_DYNAMIC_DISPATCH(StoreFloats)(run, values, place);
}

void CopyAroundCache(std::span<const uint8_t> bytes, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(CopyAroundCache)(bytes, out);
}

}  // namespace seekless::image
#endif
