// Releasing and taking the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>

#include "seekless/internal/interruption.h"

namespace seekless::python {

// Before Python 3.14, a daemon thread that asks for the GIL during shutdown is ended by unwinding its stack. Through a
// destructor, that would abort a finished job. Here it sleeps until the process ends instead.
template <typename Take>
auto TakeGilOrSleep(Take take) noexcept {
  try {
    return take();
  } catch (...) {
    while (true) pause();
  }
}

class GilHeld {
 public:
  GilHeld() : state_(TakeGilOrSleep(PyGILState_Ensure)) {}
  GilHeld(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// If the work waits for a server, Python's signal handlers run meanwhile, so Ctrl-C ends it.
template <typename Work>
auto WithoutGil(Work work) {
  const auto retake = [](PyThreadState* state) { TakeGilOrSleep([state] { PyEval_RestoreThread(state); }); };
  const std::unique_ptr<PyThreadState, decltype(retake)> released(PyEval_SaveThread(), retake);
  const internal::Interruption by_signal([] {
    const GilHeld gil;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  });
  return work();
}

}  // namespace seekless::python
