#include "system/program.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

namespace seekless::system {
namespace {

TEST(Program, GivesItsOutputAloneAndGetsNoInput) {
  EXPECT_EQ(OutputOfProgram({"sh", "-c", "cat; echo \"$0\"; echo complaint >&2", "a b"}, Seconds(600)), "a b\n");
}

TEST(Program, GivesNothingAndIsGoneIfItIsMissingSlowOrEndless) {
  EXPECT_EQ(OutputOfProgram({"/absent/program"}, Seconds(600)), std::nullopt);
  EXPECT_EQ(OutputOfProgram({"sleep", "600"}, Seconds(0.01)), std::nullopt);
  EXPECT_EQ(OutputOfProgram({"yes"}, Seconds(600)), std::nullopt);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

}  // namespace
}  // namespace seekless::system
