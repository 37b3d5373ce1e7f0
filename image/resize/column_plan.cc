#include "image/resize/column_plan.h"

#include <array>

namespace seekless::image {
namespace {

using QuadOutputs = std::array<int, kQuadColumns>;

// The outputs in one half of an octet. A row narrower than a group repeats its last column.
QuadOutputs OutputsOf(int octet, int half, int width, bool flip) {
  const int start =
      GroupStart(octet / kGroupOctets, width) + half * kGroupColumns / 2 + octet % kGroupOctets * kQuadColumns;
  QuadOutputs outputs;
  for (int i = 0; i < kQuadColumns; ++i) {
    const int column = std::min(start + i, width - 1);
    outputs[i] = flip ? width - 1 - column : column;
  }
  return outputs;
}

bool QuadsFitWindows(const AxisWeights& weights, int taps) {
  const int last = weights.outputs() - 1;
  for (int i = 0; i <= last; ++i) {
    const int spread = weights.taps(std::min(i + kQuadColumns - 1, last)).first - weights.taps(i).first;
    if (spread + taps > kWindowSamples) return false;
  }
  return true;
}

void LayOutNarrow(const AxisWeights& weights, int origin, bool flip, ColumnPlan& plan) {
  const int taps = plan.taps;
  plan.offsets.resize(2 * plan.octets);
  plan.table.resize(plan.octets * (1 + taps));
  for (int octet = 0; octet < plan.octets; ++octet) {
    Octet* const table = &plan.table[octet * (1 + taps)];
    for (int half = 0; half < 2; ++half) {
      const QuadOutputs outputs = OutputsOf(octet, half, weights.outputs(), flip);
      const int window = weights.taps(flip ? outputs.back() : outputs.front()).first;
      plan.offsets[2 * octet + half] = window - origin;
      for (int i = 0; i < kQuadColumns; ++i) {
        const int lane = half * kQuadColumns + i;
        const int32_t* const own_weights = weights.weights(outputs[i]);
        table[0].lanes[lane] = kZeroUpperBytes | (weights.taps(outputs[i]).first - window);
        for (int tap = 0; tap < taps; ++tap) table[1 + tap].lanes[lane] = own_weights[tap];
      }
    }
  }
}

void LayOutWide(const AxisWeights& weights, int origin, bool flip, ColumnPlan& plan) {
  const int quads = (plan.taps + kQuadColumns - 1) / kQuadColumns;
  plan.taps = quads * kQuadColumns;
  plan.offsets.resize(2 * kQuadColumns * plan.octets);
  plan.table.assign(static_cast<size_t>(plan.octets) * plan.taps, {});
  // Columns near the right edge have fewer taps. They start early, with zeros, so as not to read far beyond the row.
  const int last_start = std::max(weights.taps(weights.outputs() - 1).end() - weights.max_taps(), origin);
  for (int octet = 0; octet < plan.octets; ++octet) {
    for (int half = 0; half < 2; ++half) {
      const QuadOutputs outputs = OutputsOf(octet, half, weights.outputs(), flip);
      for (int i = 0; i < kQuadColumns; ++i) {
        const size_t column_pair = octet * kQuadColumns + i;
        const Taps taps = weights.taps(outputs[i]);
        const int start = std::min(taps.first, last_start);
        plan.offsets[2 * column_pair + half] = start - origin;
        for (int tap = 0; tap < taps.count; ++tap) {
          const int index = taps.first - start + tap;
          plan.table[column_pair * quads + index / kQuadColumns].lanes[half * kQuadColumns + index % kQuadColumns] =
              weights.weights(outputs[i])[tap];
        }
      }
    }
  }
}

}  // namespace

void ColumnPlan::Compute(const AxisWeights& weights, int origin, bool flip) {
  octets = (weights.outputs() + kGroupColumns - 1) / kGroupColumns * kGroupOctets;
  taps = weights.max_taps();
  has_negative_weights = weights.may_be_negative();
  is_wide = !QuadsFitWindows(weights, taps);
  (is_wide ? LayOutWide : LayOutNarrow)(weights, origin, flip, *this);
}

}  // namespace seekless::image
