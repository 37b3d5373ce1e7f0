#include "image/jpeg/entropy_decoder.h"

#include <algorithm>
#include <bit>

#include "image/jpeg/markers.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

constexpr BlockTables kTablesOfCodes[kMaxComponents] = {kLumaTables, kBlueTables, kRedTables};

// The end of the data is checked after each chunk. No coefficient takes more than four bytes, and a load takes eight.
constexpr size_t kChunkOverrunBytes = 4 * kChunkCoefficients + 16;

bool SameBytes(std::span<const uint8_t> a, std::span<const uint8_t> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

}  // namespace

EntropyDecoder::EntropyDecoder() {
  std::fill(&strands_.steps[kIdleTable.begin()], &strands_.steps[kIdleTable.end()], HuffmanStep::Idle());
  strands_.places.fill(kIdlePlace);
  strands_.place_table.fill({kStopTable});
  strands_.place_table[kIdlePlace].table = kIdleTable;
  for (std::vector<uint8_t>& data : data_) data.resize(kChunkOverrunBytes);
}

void EntropyDecoder::Prepare(const Frame& frame) {
  const Component& blue = frame.component[1];
  const Component& red = frame.component[2];
  const bool chroma_shares_codes = SameBytes(blue.dc_code, red.dc_code) && SameBytes(blue.ac_code, red.ac_code);
  for (int c = 0; c < std::min(frame.components, chroma_shares_codes ? 2 : 3); ++c) PrepareCodes(c, frame.component[c]);
  const ChunkLayout layout(frame);
  if (layout != layout_ || chroma_shares_codes != chroma_shares_codes_) {
    layout_ = layout;
    chroma_shares_codes_ = chroma_shares_codes;
    for (int block = 0; block < kChunkBlocks; ++block) PreparePlaces(block);
  }
  for (int strand = 0; strand < kStrands; ++strand) {
    // An error leaves the other strands in the middle of their chunks.
    if (strands_.places[strand] != kIdlePlace) std::fill_n(strands_.chunks[strand], kChunkCoefficients, 0);
    strands_.places[strand] = kIdlePlace;
    Seek(strand, 0);
  }
}

void EntropyDecoder::PrepareCodes(int index, const Component& component) {
  Codes& codes = codes_[index];
  if (SameBytes(component.dc_code, codes.dc_definition) && SameBytes(component.ac_code, codes.ac_definition)) return;
  codes.dc_definition.clear();
  if (!codes.dc.Assign(HuffmanCode::Kind::kDc, component.dc_code) ||
      !codes.ac.Assign(HuffmanCode::Kind::kAc, component.ac_code)) {
    throw CorruptDataError("the JPEG has a bad Huffman table");
  }
  codes.long_code_ones = BuildSteps(codes.dc, codes.ac, kTablesOfCodes[index], strands_.steps);
  codes.ac_definition.assign(component.ac_code.begin(), component.ac_code.end());
  codes.dc_definition.assign(component.dc_code.begin(), component.dc_code.end());
}

int EntropyDecoder::CodesOf(int block) const {
  return std::min(layout_.blocks[block].component, chroma_shares_codes_ ? 1 : 2);
}

void EntropyDecoder::PreparePlaces(int block) {
  const BlockTables tables = kTablesOfCodes[CodesOf(block)];
  const int offset = layout_.blocks[block].offset;
  Place* const places = &strands_.place_table[block * kBlockCoefficients];
  for (int k = 0; k < kBlockCoefficients; ++k) {
    places[k].table = tables.ac;
    places[k + 1].previous_coefficient = offset + kCoefficientOffsets[k];
    places[k + kLongCodePlaces].table = tables.long_ac;
  }
  places[0].table = tables.dc;
  places[kBlockCoefficients - 1].table = tables.last_ac;
}

void EntropyDecoder::Feed(int strand, std::span<const uint8_t>& bytes, int first_bit) {
  std::vector<uint8_t>& data = data_[strand];
  if (data.size() < bytes.size() + kChunkOverrunBytes) data.resize(bytes.size() + kChunkOverrunBytes);
  data_bits_[strand] = 8 * TakeCodedData(bytes, data.data());
  Seek(strand, first_bit);
}

void EntropyDecoder::StartChunk(int strand, int mcus) {
  strands_.places[strand] = kChunkEndPlace - mcus * layout_.mcu_blocks * kBlockCoefficients;
}

int EntropyDecoder::FinishChunk() {
  for (;;) {
    const int strand = RunStrands(strands_);
    const uint32_t place = strands_.places[strand];
    if (place < kChunkEndPlace || place >= kLongCodePlaces) {
      DecodeRareSymbol(strand);
      continue;
    }
    if (BitsRead(strand) > data_bits_[strand]) throw CorruptDataError("the JPEG's data ends before its pixels do");
    strands_.places[strand] = kIdlePlace;
    return strand;
  }
}

void EntropyDecoder::DecodeRareSymbol(int strand) {
  const bool dropped_ones = strands_.places[strand] >= kLongCodePlaces;
  uint32_t place = strands_.places[strand] % kLongCodePlaces;
  const Codes& codes = codes_[CodesOf(place / kBlockCoefficients)];
  const size_t at = BitsRead(strand) - (dropped_ones ? codes.long_code_ones : 0);
  const uint64_t bits = BitsAt(data_[strand].data(), at);
  const Codeword word = (place % kBlockCoefficients == 0 ? codes.dc : codes.ac).Find(bits);
  if (word.length == 0) throw CorruptDataError("the JPEG has a bad Huffman code");
  place = word.run == Codeword::kEndOfBlock ? (place | (kBlockCoefficients - 1)) + 1 : place + word.run + 1;
  strands_.chunks[strand][strands_.place_table[place].previous_coefficient] =
      CoefficientValue(bits << word.length, word.size);
  strands_.places[strand] = place;
  Seek(strand, at + word.length + word.size);
}

size_t EntropyDecoder::BitsRead(int strand) const {
  const BitReader& reader = strands_.readers[strand];
  return 8 * (reader.bytes - data_[strand].data()) + std::countr_zero(reader.bits);
}

void EntropyDecoder::Seek(int strand, size_t bit) {
  strands_.readers[strand] = {.bits = uint64_t{1} << bit % 8, .bytes = &data_[strand][bit / 8]};
}

}  // namespace seekless::image
