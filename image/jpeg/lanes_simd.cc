// The loop is scalar. It is compiled for each target to gain that target's shift and bit-counting instructions.
#include <bit>
#include <utility>

#include "image/jpeg/lanes.h"
#include "image/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/lanes_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// The part of a lane that stays in registers.
struct LaneRegisters {
  uint64_t bits;
  size_t place;
};

HWY_INLINE void Refill(const uint8_t*& bytes, uint64_t& bits) {
  const size_t read = hwy::Num0BitsBelowLS1Bit_Nonzero64(bits);
  bytes += read / 8;
  bits = (LoadBits(bytes) | 1) << read % 8;
}

template <size_t kLane>
HWY_INLINE bool TakeStep(Lanes& lanes, LaneRegisters& lane, int& stopped) {
  const HuffmanStep step = lanes.steps[lanes.place_table[lane.place].table.IndexOf(lane.bits)];
  if (HWY_UNLIKELY(step.stops())) {
    stopped = kLane;
    return false;
  }
  lanes.chunks[kLane][lanes.place_table[lane.place + 1].previous_coefficient] = step.leading();
  lane.place = step.NextPlace(lane.place);
  lanes.chunks[kLane][lanes.place_table[lane.place].previous_coefficient] = step.Value(lane.bits);
  lane.bits = step.Consume(lane.bits);
  return true;
}

template <size_t... kLane>
HWY_INLINE int RunEachLane(Lanes& lanes, std::index_sequence<kLane...>) {
  static_assert(4 * kMaxStepBits <= 56);
  LaneRegisters registers[] = {{lanes.readers[kLane].bits, lanes.places[kLane]}...};
  int stopped = 0;
  do {
    (Refill(lanes.readers[kLane].bytes, registers[kLane].bits), ...);
  } while ((TakeStep<kLane>(lanes, registers[kLane], stopped) && ...) &&
           (TakeStep<kLane>(lanes, registers[kLane], stopped) && ...) &&
           (TakeStep<kLane>(lanes, registers[kLane], stopped) && ...) &&
           (TakeStep<kLane>(lanes, registers[kLane], stopped) && ...));
  ((lanes.readers[kLane].bits = registers[kLane].bits), ...);
  ((lanes.places[kLane] = registers[kLane].place), ...);
  return stopped;
}

}  // namespace

int RunLanes(Lanes& lanes) { return RunEachLane(lanes, std::make_index_sequence<kLanes>()); }

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(RunLanes);
int RunLanes(Lanes& lanes) { return HWY_DYNAMIC_DISPATCH(RunLanes)(lanes); }

}  // namespace seekless::image
#endif
