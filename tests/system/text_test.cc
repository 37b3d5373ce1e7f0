#include "seekless/text.h"

#include <gtest/gtest.h>

namespace seekless {
namespace {

TEST(Text, KeepsOrdinaryTextInAnyScript) {
  const std::string text =
      "Gr\xc3\xbc\xc3\x9f"
      "e/\xe7\x8c\xab \xf0\x9f\x90\x88 {0} %s.jpg";
  EXPECT_TRUE(IsUtf8(text));
  EXPECT_EQ(Printable(text), text);
}

TEST(Text, EscapesWhatWouldSteerATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\tb\n"), "a\\x1b[2J\\x09b\\x0a");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable(std::string{'\xe2', '\x80', '\xae'}), "\\xe2\\x80\\xae");
  EXPECT_EQ(Printable("a\\x1b"), "a\\\\x1b");
}

TEST(Text, RefusesEachKindOfInvalidUtf8) {
  for (const char* bytes : {"\xff", "\x80", "\xc3", "\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_FALSE(IsUtf8(bytes)) << Printable(bytes);
    EXPECT_TRUE(IsUtf8(Printable(bytes)));
  }
}

}  // namespace
}  // namespace seekless
