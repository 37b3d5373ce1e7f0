// The loop is scalar. It is compiled for each target to gain that target's shift and bit-counting instructions.
#include <bit>
#include <utility>

#include "image/jpeg/strands.h"
#include "image/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/strands_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// The part of a strand that stays in registers.
struct StrandRegisters {
  uint64_t bits;
  size_t place;
};

HWY_INLINE void Refill(const uint8_t*& bytes, uint64_t& bits) {
  const size_t read = hwy::Num0BitsBelowLS1Bit_Nonzero64(bits);
  bytes += read / 8;
  bits = (LoadBits(bytes) | 1) << read % 8;
}

template <size_t kStrand>
HWY_INLINE bool TakeStep(Strands& strands, StrandRegisters& strand, int& stopped) {
  const HuffmanStep step = strands.steps[strands.place_table[strand.place].table.IndexOf(strand.bits)];
  if (HWY_UNLIKELY(step.stops())) {
    stopped = kStrand;
    return false;
  }
  strands.chunks[kStrand][strands.place_table[strand.place + 1].previous_coefficient] = step.leading();
  strand.place = step.NextPlace(strand.place);
  strands.chunks[kStrand][strands.place_table[strand.place].previous_coefficient] = step.Value(strand.bits);
  strand.bits = step.Consume(strand.bits);
  return true;
}

template <size_t... kStrand>
HWY_INLINE int RunEachStrand(Strands& strands, std::index_sequence<kStrand...>) {
  static_assert(4 * kMaxStepBits <= 56);
  StrandRegisters registers[] = {{strands.readers[kStrand].bits, strands.places[kStrand]}...};
  int stopped = 0;
  do {
    (Refill(strands.readers[kStrand].bytes, registers[kStrand].bits), ...);
  } while ((TakeStep<kStrand>(strands, registers[kStrand], stopped) && ...) &&
           (TakeStep<kStrand>(strands, registers[kStrand], stopped) && ...) &&
           (TakeStep<kStrand>(strands, registers[kStrand], stopped) && ...) &&
           (TakeStep<kStrand>(strands, registers[kStrand], stopped) && ...));
  ((strands.readers[kStrand].bits = registers[kStrand].bits), ...);
  ((strands.places[kStrand] = registers[kStrand].place), ...);
  return stopped;
}

}  // namespace

int RunStrands(Strands& strands) { return RunEachStrand(strands, std::make_index_sequence<kStrands>()); }

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(RunStrands);
int RunStrands(Strands& strands) { return HWY_DYNAMIC_DISPATCH(RunStrands)(strands); }

}  // namespace seekless::image
#endif
