// Huffman-decodes chunks of MCUs from several places in a scan at once.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "image/jpeg/chunk.h"
#include "image/jpeg/frame.h"
#include "image/jpeg/huffman.h"
#include "image/jpeg/lanes.h"

namespace seekless::image {

// Keeps its tables for as long as the images' Huffman codes stay the same. Throws CorruptDataError for bad data.
class EntropyDecoder {
 public:
  EntropyDecoder();

  // Makes every lane idle.
  void Prepare(const Frame& frame);
  const ChunkLayout& layout() const { return layout_; }

  // Gives a lane the data up to the next marker, and advances `bytes` to there. It reads from bit `first_bit`.
  void Feed(int lane, std::span<const uint8_t>& bytes, int first_bit);
  // Sets a lane to decode its next `mcus`, into the last MCUs of its chunk.
  void StartChunk(int lane, int mcus);
  // Runs until some lane has finished its chunk, and returns that lane, which is then idle. Not all may be idle.
  int FinishChunk();

  // The coefficients, still quantised, with DC differences in place of DC values. Only those that are not zero are
  // written, so the caller must clear a finished chunk.
  int16_t* chunk(int lane) { return lanes_.chunks[lane]; }

 private:
  // The Huffman codes of one component.
  struct Codes {
    std::vector<uint8_t> dc_definition;
    std::vector<uint8_t> ac_definition;
    HuffmanCode dc;
    HuffmanCode ac;
    int long_code_ones = 0;
  };

  void PrepareCodes(int index, const Component& component);
  int CodesOf(int block) const;
  void PreparePlaces(int block);
  void DecodeRareSymbol(int lane);
  size_t BitsRead(int lane) const;
  void Seek(int lane, size_t bit);

  Lanes lanes_;
  std::array<Codes, kMaxComponents> codes_;
  ChunkLayout layout_;
  bool chroma_shares_codes_ = false;
  std::array<std::vector<uint8_t>, kLanes> data_;
  std::array<size_t, kLanes> data_bits_ = {};
};

}  // namespace seekless::image
