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
  std::fill(&lanes_.steps[kIdleTable.begin()], &lanes_.steps[kIdleTable.end()], HuffmanStep::Idle());
  lanes_.places.fill(kIdlePlace);
  lanes_.place_table.fill({kStopTable});
  lanes_.place_table[kIdlePlace].table = kIdleTable;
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
  for (int lane = 0; lane < kLanes; ++lane) {
    // An error leaves the other lanes in the middle of their chunks.
    if (lanes_.places[lane] != kIdlePlace) std::fill_n(lanes_.chunks[lane], kChunkCoefficients, 0);
    lanes_.places[lane] = kIdlePlace;
    Seek(lane, 0);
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
  codes.long_code_ones = BuildSteps(codes.dc, codes.ac, kTablesOfCodes[index], lanes_.steps);
  codes.ac_definition.assign(component.ac_code.begin(), component.ac_code.end());
  codes.dc_definition.assign(component.dc_code.begin(), component.dc_code.end());
}

int EntropyDecoder::CodesOf(int block) const {
  return std::min(layout_.blocks[block].component, chroma_shares_codes_ ? 1 : 2);
}

void EntropyDecoder::PreparePlaces(int block) {
  const BlockTables tables = kTablesOfCodes[CodesOf(block)];
  const int offset = layout_.blocks[block].offset;
  Place* const places = &lanes_.place_table[block * kBlockCoefficients];
  for (int k = 0; k < kBlockCoefficients; ++k) {
    places[k].table = tables.ac;
    places[k + 1].previous_coefficient = offset + kCoefficientOffsets[k];
    places[k + kLongCodePlaces].table = tables.long_ac;
  }
  places[0].table = tables.dc;
  places[kBlockCoefficients - 1].table = tables.last_ac;
}

void EntropyDecoder::Feed(int lane, std::span<const uint8_t>& bytes, int first_bit) {
  std::vector<uint8_t>& data = data_[lane];
  if (data.size() < bytes.size() + kChunkOverrunBytes) data.resize(bytes.size() + kChunkOverrunBytes);
  data_bits_[lane] = 8 * TakeCodedData(bytes, data.data());
  Seek(lane, first_bit);
}

void EntropyDecoder::StartChunk(int lane, int mcus) {
  lanes_.places[lane] = kChunkEndPlace - mcus * layout_.mcu_blocks * kBlockCoefficients;
}

int EntropyDecoder::FinishChunk() {
  for (;;) {
    const int lane = RunLanes(lanes_);
    const uint32_t place = lanes_.places[lane];
    if (place < kChunkEndPlace || place >= kLongCodePlaces) {
      DecodeRareSymbol(lane);
      continue;
    }
    if (BitsRead(lane) > data_bits_[lane]) throw CorruptDataError("the JPEG's data ends before its pixels do");
    lanes_.places[lane] = kIdlePlace;
    return lane;
  }
}

void EntropyDecoder::DecodeRareSymbol(int lane) {
  const bool dropped_ones = lanes_.places[lane] >= kLongCodePlaces;
  uint32_t place = lanes_.places[lane] % kLongCodePlaces;
  const Codes& codes = codes_[CodesOf(place / kBlockCoefficients)];
  const size_t at = BitsRead(lane) - (dropped_ones ? codes.long_code_ones : 0);
  const uint64_t bits = BitsAt(data_[lane].data(), at);
  const Codeword word = (place % kBlockCoefficients == 0 ? codes.dc : codes.ac).Find(bits);
  if (word.length == 0) throw CorruptDataError("the JPEG has a bad Huffman code");
  place = word.run == Codeword::kEndOfBlock ? (place | (kBlockCoefficients - 1)) + 1 : place + word.run + 1;
  lanes_.chunks[lane][lanes_.place_table[place].previous_coefficient] =
      CoefficientValue(bits << word.length, word.size);
  lanes_.places[lane] = place;
  Seek(lane, at + word.length + word.size);
}

size_t EntropyDecoder::BitsRead(int lane) const {
  const BitReader& reader = lanes_.readers[lane];
  return 8 * (reader.bytes - data_[lane].data()) + std::countr_zero(reader.bits);
}

void EntropyDecoder::Seek(int lane, size_t bit) {
  lanes_.readers[lane] = {.bits = uint64_t{1} << bit % 8, .bytes = &data_[lane][bit / 8]};
}

}  // namespace seekless::image
