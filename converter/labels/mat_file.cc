// The names and numbers are those of MathWorks' "MAT-File Format".
#include "converter/labels/mat_file.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "seekless/error.h"

namespace seekless::converter {
namespace {

constexpr size_t kMatHeaderBytes = 128;
constexpr size_t kMatTagBytes = 8;
constexpr size_t kMaxMatVariableBytes = 256 << 20;
constexpr double kMaxMatStructs = 1 << 20;

enum MatType : uint32_t {
  kMiInt8 = 1,
  kMiUint8 = 2,
  kMiInt16 = 3,
  kMiUint16 = 4,
  kMiInt32 = 5,
  kMiUint32 = 6,
  kMiSingle = 7,
  kMiDouble = 9,
  kMiInt64 = 12,
  kMiUint64 = 13,
  kMiMatrix = 14,
  kMiCompressed = 15,
};

// The classes from kMxDouble to kMxUint64 are the numeric ones.
enum MatClass : uint8_t { kMxStruct = 2, kMxChar = 4, kMxDouble = 6, kMxUint64 = 15 };
constexpr uint32_t kMatComplexFlag = 0x800;

struct MatElement;

// Takes numbers and tagged elements, in the file's byte order, from the front of its bytes.
class MatCursor {
 public:
  MatCursor(format::Bytes bytes, bool big_endian) : rest_(bytes), big_endian_(big_endian) {}

  format::Bytes rest() const { return rest_; }

  format::Bytes Take(size_t count) {
    const format::Bytes taken = format::ByteReader(rest_).Take(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  template <typename T>
  T Get() {
    std::array<uint8_t, sizeof(T)> bytes{};
    std::ranges::copy(Take(sizeof(T)), bytes.begin());
    if (big_endian_) std::ranges::reverse(bytes);
    return std::bit_cast<T>(bytes);
  }

  MatElement Next();

 private:
  format::Bytes rest_;
  bool big_endian_;
};

struct MatElement {
  uint32_t type;
  MatCursor data;
};

MatElement MatCursor::Next() {
  const auto word = Get<uint32_t>();
  // An element of up to four bytes may have its length beside its type, and its data in the rest of the tag.
  if (word >> 16 != 0) return {word & 0xFFFF, {format::ByteReader(Take(4)).Take(word >> 16), big_endian_}};
  const format::Bytes data = Take(Get<uint32_t>());
  if (word != kMiCompressed) Take(std::min(rest_.size(), (8 - data.size() % 8) % 8));
  return {word, {data, big_endian_}};
}

// What every array starts with.
struct MatArray {
  uint32_t flags = 0;  // the lowest byte is the class
  double elements = 1;
  std::string_view name;
};

MatArray TakeMatArray(MatCursor& matrix) {
  MatArray array = {.flags = matrix.Next().data.Get<uint32_t>()};
  for (MatCursor sides = matrix.Next().data; !sides.rest().empty();) array.elements *= sides.Get<uint32_t>();
  array.name = format::AsText(matrix.Next().data.rest());
  return array;
}

// MATLAB stores numbers in the narrowest type that holds them, whatever their class.
double FirstMatNumber(MatElement element) {
  switch (element.type) {
    case kMiInt8:
      return element.data.Get<int8_t>();
    case kMiUint8:
      return element.data.Get<uint8_t>();
    case kMiInt16:
      return element.data.Get<int16_t>();
    case kMiUint16:
      return element.data.Get<uint16_t>();
    case kMiInt32:
      return element.data.Get<int32_t>();
    case kMiUint32:
      return element.data.Get<uint32_t>();
    case kMiInt64:
      return static_cast<double>(element.data.Get<int64_t>());
    case kMiUint64:
      return static_cast<double>(element.data.Get<uint64_t>());
    case kMiSingle:
      return element.data.Get<float>();
    case kMiDouble:
      return element.data.Get<double>();
    default:
      throw CorruptDataError("a numeric array holds no numbers");
  }
}

MatValue ReadMatValue(MatCursor matrix) {
  if (matrix.rest().empty()) return {};
  const MatArray array = TakeMatArray(matrix);
  if (array.elements == 0 || (array.flags & kMatComplexFlag) != 0) return {};
  const uint8_t kind = array.flags & 0xFF;
  if (kind >= kMxDouble && kind <= kMxUint64) return {.number = FirstMatNumber(matrix.Next())};
  if (kind != kMxChar) return {};
  // A character takes one, two or four bytes. In ASCII all but one of them are zero.
  std::string text(format::AsText(matrix.Next().data.rest()));
  std::erase(text, '\0');
  const bool is_ascii = static_cast<double>(text.size()) <= array.elements &&
                        std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? MatValue{.text = std::move(text)} : MatValue();
}

// `matrix` stands after what TakeMatArray took.
std::vector<std::vector<MatValue>> ReadMatFields(MatCursor matrix, size_t structs,
                                                 std::span<const std::string_view> fields) {
  const auto name_bytes = matrix.Next().data.Get<uint32_t>();
  std::vector<size_t> columns;  // of each stored field in `fields`, or past its end
  for (MatCursor names = matrix.Next().data; name_bytes > 0 && !names.rest().empty();) {
    const std::string_view padded = format::AsText(names.Take(name_bytes));
    columns.push_back(std::ranges::find(fields, padded.substr(0, padded.find('\0'))) - fields.begin());
  }
  if (columns.empty()) throw CorruptDataError("the structs have no fields");
  std::vector<std::vector<MatValue>> rows;
  while (rows.size() < structs) {
    std::vector<MatValue>& row = rows.emplace_back(fields.size());
    for (const size_t column : columns) {
      const MatElement value = matrix.Next();
      if (value.type != kMiMatrix) throw CorruptDataError("a field is no array");
      if (column < row.size()) row[column] = ReadMatValue(value.data);
    }
  }
  return rows;
}

// Up to `bytes` from the start of a zlib stream. Some releases of MATLAB leave out its end, so that is no error.
std::vector<uint8_t> InflateMat(format::Bytes compressed, size_t bytes) {
  std::vector<uint8_t> out(bytes);
  z_stream stream = {.next_in = const_cast<uint8_t*>(compressed.data()),
                     .avail_in = static_cast<uInt>(compressed.size()),
                     .next_out = out.data(),
                     .avail_out = static_cast<uInt>(out.size())};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const int status = inflate(&stream, Z_SYNC_FLUSH);
  out.resize(stream.total_out);
  inflateEnd(&stream);
  if (status != Z_OK && status != Z_STREAM_END) throw CorruptDataError("a compressed variable is damaged");
  return out;
}

std::vector<uint8_t> InflateMatVariable(format::Bytes compressed, bool big_endian) {
  const std::vector<uint8_t> start = InflateMat(compressed, kMatTagBytes);
  MatCursor tag(start, big_endian);
  tag.Take(sizeof(MatType));
  const size_t bytes = kMatTagBytes + tag.Get<uint32_t>();
  // Deflate shrinks nothing more than 1,032 times.
  if (bytes > std::min(kMaxMatVariableBytes, 1032 * compressed.size())) {
    throw CorruptDataError("a compressed variable is too large");
  }
  return InflateMat(compressed, bytes);
}

}  // namespace

std::vector<std::vector<MatValue>> ReadMatStructs(format::Bytes file, std::string_view variable,
                                                  std::span<const std::string_view> fields) {
  // The header ends in the version, 0x0100, and the 16 bits "MI", which show the byte order.
  const std::string_view header = format::AsText(format::ByteReader(file).Take(kMatHeaderBytes));
  const bool big_endian = header.ends_with(std::string_view("\1\0MI", 4));
  if (!big_endian && !header.ends_with(std::string_view("\0\1IM", 4))) {
    throw CorruptDataError("it is not in the format of MATLAB 5 to 7");
  }
  for (MatCursor variables(file.subspan(kMatHeaderBytes), big_endian); !variables.rest().empty();) {
    MatElement element = variables.Next();
    std::vector<uint8_t> inflated;
    if (element.type == kMiCompressed) {
      inflated = InflateMatVariable(element.data.rest(), big_endian);
      element = MatCursor(inflated, big_endian).Next();
    }
    if (element.type != kMiMatrix || element.data.rest().empty()) continue;
    if ((MatCursor(element.data).Next().data.Get<uint32_t>() & 0xFF) != kMxStruct) continue;
    const MatArray array = TakeMatArray(element.data);
    if (array.name != variable) continue;
    if (!(array.elements <= kMaxMatStructs)) throw CorruptDataError("the array has too many structs");
    return ReadMatFields(element.data, static_cast<size_t>(array.elements), fields);
  }
  throw CorruptDataError("it has no array of structs called " + std::string(variable));
}

}  // namespace seekless::converter
