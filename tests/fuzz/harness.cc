#include "tests/fuzz/harness.h"

#include <fmt/core.h>

#include <cstdlib>
#include <new>

#include "tests/support/files.h"

namespace seekless::fuzz {
namespace {

thread_local size_t allocation_limit = SIZE_MAX;

}  // namespace

void Require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "does not hold: {}\n", what);
  std::abort();
}

void LimitAllocations(size_t bytes) { allocation_limit = bytes; }

// The linker sends calls of operator new here.
extern "C" void* __real__Znwm(size_t bytes);
extern "C" void* __wrap__Znwm(size_t bytes) {
  if (bytes > allocation_limit) throw std::bad_alloc();
  return __real__Znwm(bytes);
}

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  if (const char* folder = std::getenv("SEEKLESS_FUZZ_SEEDS")) {
    int number = 0;
    for (const Buffer& seed : Seeds()) testing::WriteFile(fmt::format("{}/seed-{}", folder, number++), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Fuzz({data, size});
  allocation_limit = SIZE_MAX;
  return 0;
}

}  // namespace seekless::fuzz
