#include "image/jpeg/frame.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "image/cost.h"
#include "image/jpeg/huffman.h"
#include "image/jpeg/markers.h"

namespace seekless::image {
namespace {

int BigEndian16(const uint8_t* bytes) { return bytes[0] << 8 | bytes[1]; }

bool GivesEveryBitOnce(std::span<const Scan> scans, int components) {
  constexpr int kNoBitYet = -1;
  std::array<int, size_t{kMaxComponents} * kBlockCoefficients> low_bits;
  low_bits.fill(kNoBitYet);
  for (const Scan& scan : scans) {
    for (int i = 0; i < scan.components; ++i) {
      for (int k = scan.first; k <= scan.last; ++k) {
        const int before = std::exchange(low_bits[scan.component[i] * kBlockCoefficients + k], scan.low_bit);
        if (before != (scan.refines ? scan.low_bit + 1 : kNoBitYet)) return false;
      }
    }
  }
  return std::all_of(low_bits.begin(), low_bits.begin() + components * kBlockCoefficients,
                     [](int bit) { return bit == 0; });
}

// Each method reads the body of one kind of segment, and returns false if the file is not for the region decoder.
class FrameParser {
 public:
  using Body = std::span<const uint8_t>;

  // Takes only progressive files if there are `scans` to fill, and otherwise only sequential ones.
  explicit FrameParser(Frame& frame, std::vector<Scan>* scans = nullptr) : frame_(frame), scans_(scans) {}

  bool Parse(std::span<const uint8_t> file) {
    if (file.size() < 2 || file[0] != kMarkerPrefix || file[1] != kStartOfImage) return false;
    std::span<const uint8_t> rest = file.subspan(2);
    while (const std::optional<Segment> segment = TakeSegment(rest)) {
      if (!ReadSegment(segment->marker, segment->body)) return false;
      if (segment->marker != kStartOfScan) continue;
      if (scans_ == nullptr) {
        frame_.scan = rest;
        return true;
      }
      scans_->back().data = TakeScanData(rest);
      if (!rest.empty() && rest[1] == kEndOfImage) return GivesEveryBitOnce(*scans_, frame_.components);
    }
    return false;
  }

 private:
  static constexpr size_t kTableSlots = 4;

  bool ReadSegment(uint8_t marker, Body body) {
    switch (marker) {
      case kBaselineFrame:
      case kExtendedFrame:
        return scans_ == nullptr && ReadFrameHeader(body);
      case kProgressiveFrame:
        return scans_ != nullptr && ReadFrameHeader(body);
      case kHuffmanTables:
        return ReadHuffmanTables(body);
      case kQuantizationTables:
        return (scans_ == nullptr || scans_->empty()) && ReadQuantizationTables(body);
      case kRestartInterval:
        if (body.size() != 2) return false;
        frame_.restart_interval = BigEndian16(body.data());
        return true;
      case kAdobeSegment:
        ReadAdobeSegment(body);
        return true;
      case kStartOfScan:
        return scans_ == nullptr ? ReadScanHeader(body) : ReadProgressiveScanHeader(body);
      default:
        return (marker >= kFirstApplicationSegment && marker <= kLastApplicationSegment) || marker == kComment;
    }
  }

  bool ReadFrameHeader(Body body) {
    if (frame_.components != 0 || body.size() < 6 || body[0] != 8) return false;
    frame_.size = {BigEndian16(&body[3]), BigEndian16(&body[1])};
    frame_.components = body[5];
    const int64_t pixels = int64_t{frame_.size.width} * frame_.size.height;
    if (pixels == 0 || pixels > kMaxPixels || body.size() != size_t{6} + 3 * body[5]) return false;
    descriptions_ = body.subspan(6);
    if (frame_.components == 1) {
      frame_.component[0].blocks = {1, 1};
      return true;
    }
    if (frame_.components != 3 || (Id(0) == 'R' && Id(1) == 'G' && Id(2) == 'B')) return false;
    for (int i = 0; i < frame_.components; ++i) {
      const Size blocks{Sampling(i) >> 4, Sampling(i) & 15};
      const int most = i == 0 ? 2 : 1;
      if (blocks.width < 1 || blocks.width > most || blocks.height < 1 || blocks.height > most) return false;
      frame_.component[i].blocks = blocks;
    }
    return true;
  }

  bool ReadHuffmanTables(Body body) {
    while (!body.empty()) {
      const size_t kind = body[0] >> 4;
      const size_t slot = body[0] & 15;
      body = body.subspan(1);
      if (kind > 1 || slot >= kTableSlots || body.size() < kMaxCodeBits) return false;
      const size_t bytes = kMaxCodeBits + std::accumulate(body.begin(), body.begin() + kMaxCodeBits, 0);
      if (bytes > body.size()) return false;
      (kind == 0 ? dc_codes_ : ac_codes_)[slot] = body.first(bytes);
      body = body.subspan(bytes);
    }
    return true;
  }

  bool ReadQuantizationTables(Body body) {
    while (!body.empty()) {
      const size_t entry_bytes = (body[0] >> 4) + 1;
      const size_t slot = body[0] & 15;
      const size_t bytes = entry_bytes * kBlockCoefficients;
      if (entry_bytes > 2 || slot >= kTableSlots || 1 + bytes > body.size()) return false;
      quantizations_[slot] = body.subspan(1, bytes);
      body = body.subspan(1 + bytes);
    }
    return true;
  }

  void ReadAdobeSegment(Body body) {
    constexpr size_t kTransformOffset = 11;
    constexpr uint8_t kYccTransform = 1;
    if (body.size() > kTransformOffset && std::equal(body.begin(), body.begin() + 5, "Adobe")) {
      may_be_rgb_ |= body[kTransformOffset] != kYccTransform;
    }
  }

  bool ReadScanHeader(Body body) {
    const size_t count = frame_.components;
    if (count == 0 || body.size() != 4 + 2 * count || body[0] != count || (count == 3 && may_be_rgb_)) return false;
    const Body spectrum = body.last(3);
    if (spectrum[0] != 0 || spectrum[1] != kBlockCoefficients - 1 || spectrum[2] != 0) return false;
    for (int i = 0; i < frame_.components; ++i) {
      if (body[1 + 2 * i] != Id(i) || !FindTables(i, body[2 + 2 * i] >> 4, body[2 + 2 * i] & 15)) return false;
    }
    return true;
  }

  bool ReadProgressiveScanHeader(Body body) {
    constexpr int kHighestLowBit = 13;
    if (body.size() < 6 || body[0] > frame_.components || body.size() != size_t{4} + 2 * body[0]) return false;
    if (frame_.components == 3 && (may_be_rgb_ || Id(0) == Id(1) || Id(0) == Id(2) || Id(1) == Id(2))) return false;
    const Body spectrum = body.last(3);
    const int previous_low_bit = spectrum[2] >> 4;
    Scan& scan = scans_->emplace_back(Scan{.components = body[0],
                                           .first = spectrum[0],
                                           .last = spectrum[1],
                                           .low_bit = spectrum[2] & 15,
                                           .refines = previous_low_bit != 0,
                                           .restart_interval = frame_.restart_interval});
    const bool is_dc = scan.first == 0;
    if (is_dc ? scan.last != 0 : scan.components != 1 || scan.last < scan.first || scan.last >= kBlockCoefficients) {
      return false;
    }
    if (scan.low_bit > kHighestLowBit || (scan.refines && previous_low_bit != scan.low_bit + 1)) return false;
    for (int i = 0, index = 0; i < scan.components; ++i, ++index) {
      while (index < frame_.components && Id(index) != body[1 + 2 * i]) ++index;
      const size_t slot = is_dc ? body[2 + 2 * i] >> 4 : body[2 + 2 * i] & 15;
      if (index == frame_.components || slot >= kTableSlots || !FindQuantization(index)) return false;
      scan.component[i] = index;
      scan.codes[i] = (is_dc ? dc_codes_ : ac_codes_)[slot];
      if (scan.codes[i].empty() && !(is_dc && scan.refines)) return false;
    }
    return std::ssize(*scans_) <= kMaxJpegScans;
  }

  bool FindTables(int index, size_t dc_slot, size_t ac_slot) {
    if (std::max(dc_slot, ac_slot) >= kTableSlots) return false;
    Component& component = frame_.component[index];
    component.dc_code = dc_codes_[dc_slot];
    component.ac_code = ac_codes_[ac_slot];
    return !component.dc_code.empty() && !component.ac_code.empty() && FindQuantization(index);
  }

  bool FindQuantization(int index) {
    if (QuantizationSlot(index) >= kTableSlots) return false;
    Component& component = frame_.component[index];
    const Body table = quantizations_[QuantizationSlot(index)];
    if (table.empty()) return false;
    if (table.size() == kBlockCoefficients) {
      std::copy_n(table.begin(), kBlockCoefficients, component.quantization.begin());
    } else {
      for (int k = 0; k < kBlockCoefficients; ++k) component.quantization[k] = BigEndian16(&table[2 * k]);
    }
    return true;
  }

  uint8_t Id(int component) const { return descriptions_[3 * component]; }
  uint8_t Sampling(int component) const { return descriptions_[3 * component + 1]; }
  size_t QuantizationSlot(int component) const { return descriptions_[3 * component + 2]; }

  Frame& frame_;
  std::vector<Scan>* scans_;
  Body descriptions_;
  Body dc_codes_[kTableSlots];
  Body ac_codes_[kTableSlots];
  Body quantizations_[kTableSlots];
  bool may_be_rgb_ = false;
};

}  // namespace

std::optional<Frame> ParseFrame(std::span<const uint8_t> file) {
  Frame frame;
  if (!FrameParser(frame).Parse(file)) return std::nullopt;
  return frame;
}

std::optional<Frame> ParseProgressiveFrame(std::span<const uint8_t> file, std::vector<Scan>& scans) {
  Frame frame;
  scans.clear();
  if (!FrameParser(frame, &scans).Parse(file)) return std::nullopt;
  return frame;
}

}  // namespace seekless::image
