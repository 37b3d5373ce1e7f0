// Huffman-decodes chunks of MCUs from several places in a scan at once.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "image/jpeg/chunk.h"
#include "image/jpeg/frame.h"
#include "image/jpeg/huffman.h"
#include "image/jpeg/strands.h"

namespace seekless::image {

// Keeps its tables for as long as the images' Huffman codes stay the same. Throws CorruptDataError for bad data.
class EntropyDecoder {
 public:
  EntropyDecoder();

  // Makes every strand idle.
  void Prepare(const Frame& frame);
  const ChunkLayout& layout() const { return layout_; }

  // Gives a strand the data up to the next marker, and advances `bytes` to there. It reads from bit `first_bit`.
  void Feed(int strand, std::span<const uint8_t>& bytes, int first_bit);
  // Sets a strand to decode its next `mcus`, into the last MCUs of its chunk.
  void StartChunk(int strand, int mcus);
  // Runs until some strand has finished its chunk, and returns that strand, which is then idle. Not all may be idle.
  int FinishChunk();

  // The coefficients, still quantised, with DC differences in place of DC values. Only those that are not zero are
  // written, so the caller must clear a finished chunk.
  int16_t* chunk(int strand) { return strands_.chunks[strand]; }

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
  void DecodeRareSymbol(int strand);
  size_t BitsRead(int strand) const;
  void Seek(int strand, size_t bit);

  Strands strands_;
  std::array<Codes, kMaxComponents> codes_;
  ChunkLayout layout_;
  bool chroma_shares_codes_ = false;
  std::array<std::vector<uint8_t>, kStrands> data_;
  std::array<size_t, kStrands> data_bits_ = {};
};

}  // namespace seekless::image
