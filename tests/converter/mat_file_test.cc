// MAT-files as MATLAB writes them, which scipy's, in the Python tests, are not.
#include "converter/labels/mat_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <string>

namespace seekless::testing {
namespace {

using converter::MatValue;

struct MatWriter {
  bool big_endian = false;

  template <typename T>
  std::string Number(T value) const {
    std::string bytes(reinterpret_cast<const char*>(&value), sizeof value);
    if (big_endian) std::ranges::reverse(bytes);
    return bytes;
  }

  std::string Element(uint32_t type, std::string data) const {
    const auto length = static_cast<uint32_t>(data.size());
    const bool small = length > 0 && length <= 4;
    data.resize(small ? 4 : (length + 7) / 8 * 8);
    return (small ? Number(length << 16 | type) : Number(type) + Number(length)) + data;
  }

  std::string Array(uint32_t kind, uint32_t elements, const std::string& content, const std::string& name = "") const {
    return Element(14, Element(6, Number(kind) + Number(0)) + Element(5, Number(1) + Number(elements)) +
                           Element(1, name) + content);
  }

  // Of class double, but stored in 16 bits.
  std::string Double(uint16_t value) const { return Array(6, 1, Element(4, Number(value))); }

  std::string Text(std::u16string_view text) const {
    std::string bytes;
    for (const char16_t c : text) bytes += Number(c);
    return Array(4, text.size(), Element(4, bytes));
  }

  std::string Compressed(const std::string& element, size_t cut) const {
    uLongf length = compressBound(element.size());
    std::string bytes(length, '\0');
    compress(reinterpret_cast<Bytef*>(bytes.data()), &length, format::AsBytes(element).data(), element.size());
    return Number(15) + Number<uint32_t>(length - cut) + bytes.substr(0, length - cut);
  }

  // Another variable, and then two structs whose fields are id, kids and name.
  std::string File(bool compressed, size_t cut = 0) const {
    const std::string names = Element(5, Number(5)) + Element(1, std::string("id\0\0\0kids\0name\0", 15));
    const std::string first = Double(1860) + Element(14, "") + Text(u"n01440764");
    const std::string second = Double(2) + Array(6, 0, Element(9, "")) + Text(u"\u4141");
    const std::string table = Array(2, 2, names + first + second, "table");
    std::string file = std::string(124, ' ') + Number<uint16_t>(0x100) + Number<uint16_t>('M' << 8 | 'I');
    for (const std::string& variable : {Array(6, 1, Element(9, Number(0.5)), "cost"), table}) {
      file += compressed ? Compressed(variable, cut) : variable;
    }
    return file;
  }
};

std::vector<std::vector<MatValue>> ReadMatTable(const std::string& file, std::string_view variable = "table") {
  constexpr std::string_view kFields[] = {"name", "id", "kids", "absent"};
  return converter::ReadMatStructs(format::AsBytes(file), variable, kFields);
}

TEST(MatFileTest, ReadsBothByteOrdersCompressedOrNotAndWithoutTheChecksum) {
  for (const MatWriter writer : {MatWriter{false}, MatWriter{true}}) {
    for (const std::string& file : {writer.File(false), writer.File(true), writer.File(true, 4)}) {
      const auto rows = ReadMatTable(file);
      ASSERT_EQ(rows.size(), 2U);
      EXPECT_EQ(rows[0][0].text, "n01440764");
      EXPECT_EQ(rows[0][1].number, 1860);
      EXPECT_EQ(rows[1][1].number, 2);
      for (const MatValue& none : {rows[0][2], rows[0][3], rows[1][0], rows[1][2]}) {
        EXPECT_FALSE(none.number || none.text);
      }
    }
  }
}

TEST(MatFileTest, SaysWhatIsWrong) {
  const auto refused = [](const std::string& file, std::string_view variable, const char* cause) {
    EXPECT_THAT([&] { ReadMatTable(file, variable); },
                ::testing::ThrowsMessage<CorruptDataError>(::testing::HasSubstr(cause)));
  };
  std::string file = MatWriter().File(true);
  refused(file, "cost", "no array of structs called cost");
  file.back() ^= 1;
  refused(file, "table", "a compressed variable is damaged");
  file[125] = 2;  // MATLAB 7.3
  refused(file, "table", "not in the format of MATLAB 5 to 7");
}

TEST(MatFileTest, EveryCutIsRefusedAndNoChangedByteGivesMoreStructs) {
  const std::string file = MatWriter().File(false);
  for (size_t at = 0; at < file.size(); ++at) {
    EXPECT_THROW(ReadMatTable(file.substr(0, at)), CorruptDataError) << at;
    for (const int bits : {0x01, 0x80, 0xFF}) {
      std::string changed = file;
      changed[at] = static_cast<char>(changed[at] ^ bits);
      try {
        EXPECT_LE(ReadMatTable(changed).size(), 2U) << at;
      } catch (const CorruptDataError&) {
        continue;
      }
    }
  }
}

}  // namespace
}  // namespace seekless::testing
