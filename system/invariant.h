// SEEKLESS_ASSERT states an invariant, which only a bug of ours can break. Bad input gets an exception instead.
#pragma once

#ifdef SEEKLESS_ASSERTIONS

#include <cstdio>
#include <cstdlib>

#define SEEKLESS_ASSERT(condition) \
  ((condition)                     \
       ? void()                    \
       : (std::fprintf(stderr, "%s:%d: broken invariant: %s\n", __FILE__, __LINE__, #condition), std::abort()))

#else

// Only the debug and sanitizer presets check. Elsewhere the condition must compile, but is not evaluated.
#define SEEKLESS_ASSERT(condition) static_cast<void>(false && (condition))

#endif
