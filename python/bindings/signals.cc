// The two things about signals that Python code cannot find out: who sent one, and that an exception is passing by.
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "common.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

// Python hides the exception from __del__ and from weak references' callbacks, but not from a capsule's destructor.
void ReportUnwinding(PyObject* capsule) {
  const nb::object notes = nb::steal(static_cast<PyObject*>(PyCapsule_GetPointer(capsule, nullptr)));
  if (PyErr_Occurred() == nullptr) return;
  const nb::error_scope set_aside;
  if (PyList_Append(notes.ptr(), Py_True) != 0) PyErr_Clear();
}

nb::object WatchUnwinding(const nb::list& notes) {
  PyObject* capsule = PyCapsule_New(notes.ptr(), nullptr, ReportUnwinding);
  if (capsule == nullptr) nb::raise_python_error();
  notes.inc_ref();
  return nb::steal(capsule);
}

void HeedSigtermOnlyFrom(pid_t process) {
  static std::atomic<pid_t> heeded;
  heeded = process;
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
    if (info->si_pid == heeded) _exit(0);
  };
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

void BindSignals(nb::module_& m) {
  m.def("watch_unwinding", &WatchUnwinding);
  m.def("heed_sigterm_only_from", &HeedSigtermOnlyFrom);
}

}  // namespace seekless::python
