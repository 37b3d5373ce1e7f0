#include "converter/fields/npy.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/plain_text.h"
#include "format/fields.h"
#include "format/limits.h"

namespace seekless::converter {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// The header is a Python dict. This gives what stands between `open` and `close` after a key.
std::string_view NpyMember(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(fmt::format("'{}':", key));
  std::string_view rest = at == std::string_view::npos ? "" : Trim(header.substr(at + key.size() + 3));
  if (!rest.starts_with(open) || rest.find(close, 1) == std::string_view::npos) {
    throw CorruptDataError("it does not hold a plain array of numbers");
  }
  return rest.substr(1, rest.find(close, 1) - 1);
}

// "float32" for "<f4".
std::string DtypeOfNpy(std::string_view code) {
  std::string dtype;
  if (code.size() == 3 && code.find_first_of("<>|=") == 0) {
    const char* const kind = code[1] == 'f' ? "float" : code[1] == 'i' ? "int" : code[1] == 'u' ? "uint" : "";
    dtype = code.substr(1) == "b1" ? "bool" : fmt::format("{}{}", kind, 8 * (code[2] - '0'));
  }
  if (format::DtypeBytes(dtype) > 0) return dtype;
  throw CorruptDataError(fmt::format("its type {} is not bool, a whole number or a float", Quoted(code)));
}

std::vector<int64_t> ShapeOfNpy(std::string_view tuple) {
  std::string spaced(tuple);
  std::replace_if(
      spaced.begin(), spaced.end(), [](char c) { return c == ',' || c == 'L'; }, ' ');  // Python 2 wrote 3L
  std::vector<int64_t> shape;
  for (const std::string_view word : SplitWords(spaced)) shape.push_back(ParseWholeNumber(word).value_or(-1));
  if (shape.size() > format::kMaxArrayAxes)
    throw CorruptDataError(fmt::format("it has over {} axes", format::kMaxArrayAxes));
  return shape;
}

// In Fortran's order the first axis changes fastest.
void CopyFromFortranOrder(format::Bytes data, size_t step, Array& array) {
  for (size_t place = 0; place < data.size() / step; ++place) {
    size_t target = 0;
    size_t rest = place;
    for (const int64_t length : array.shape) {
      target = target * length + rest % length;
      rest /= length;
    }
    std::copy_n(&data[place * step], step, &array.bytes[target * step]);
  }
}

}  // namespace

Array ParseNpy(format::Bytes file) {
  if (!format::AsText(file).starts_with(kNpyMagic)) throw CorruptDataError("it is not a .npy file");
  format::ByteReader in(file.subspan(kNpyMagic.size()));
  const bool is_first_version = in.Take(2)[0] == 1;
  const format::Bytes header_bytes = in.Take(is_first_version ? in.Get<uint16_t>() : in.Get<uint32_t>());
  const std::string_view header = format::AsText(header_bytes);
  const std::string_view code = NpyMember(header, "descr", '\'', '\'');
  Array array{DtypeOfNpy(code), ShapeOfNpy(NpyMember(header, "shape", '(', ')'))};
  const format::Bytes data = file.subspan(header_bytes.data() + header_bytes.size() - file.data());
  if (data.size() != format::ArrayBytes({.dtype = array.dtype, .shape = array.shape})) {
    throw CorruptDataError(fmt::format("its length does not fit its shape {}", DescribeShape(array.shape)));
  }
  array.bytes.assign(data.begin(), data.end());
  const size_t step = format::DtypeBytes(array.dtype);
  if (header.find("True") != std::string_view::npos) CopyFromFortranOrder(data, step, array);
  for (size_t at = 0; code[0] == '>' && at < data.size(); at += step) {
    std::reverse(array.bytes.begin() + at, array.bytes.begin() + at + step);
  }
  return array;
}

std::vector<uint8_t> EncodeNpy(const Array& array) {
  constexpr size_t kBeforeHeader = kNpyMagic.size() + 4;
  constexpr size_t kDataAlignment = 64;
  const size_t step = format::DtypeBytes(array.dtype);
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}", step > 1 ? '<' : '|',
                                   array.dtype.at(0), step, DescribeShape(array.shape));
  header.append(kDataAlignment - 1 - (kBeforeHeader + header.size()) % kDataAlignment, ' ') += '\n';
  std::vector<uint8_t> file(kNpyMagic.begin(), kNpyMagic.end());
  format::Put<uint16_t>(file, 1);  // version 1.0
  format::Put<uint16_t>(file, header.size());
  format::PutBytes(file, format::AsBytes(header));
  format::PutBytes(file, array.bytes);
  return file;
}

std::string DescribeShape(const std::vector<int64_t>& shape) {
  std::string lengths;
  for (const int64_t length : shape) lengths += fmt::format("{}{}", lengths.empty() ? "" : ", ", length);
  return fmt::format("({}{})", lengths, shape.size() == 1 ? "," : "");
}

}  // namespace seekless::converter
