#include <cstring>
#include <exception>

#include "common.h"
#include "seekless/error.h"
#include "seekless/internal/python_program.h"
#include "seekless/internal/verdict.h"
#include "seekless/internal/wording.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

nb::object ErrorClass(const char* name) { return nb::module_::import_("seekless._errors").attr(name); }

template <typename... Details>
void SetPythonError(const char* name, const Error& error, Details... details) {
  const nb::object type = ErrorClass(name);
  const nb::object text = nb::steal(PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "backslashreplace"));
  PyErr_SetObject(type.ptr(), type(text, details...).ptr());
}

nb::object NameOrNone(const std::string& name) { return name.empty() ? nb::none() : NameToPython(name); }

void TranslateError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CorruptDataError& error) {
    SetPythonError("CorruptDataError", error, NameOrNone(error.shard()),
                   error.sample() ? nb::object(nb::int_(*error.sample())) : nb::none(), NameOrNone(error.path()));
  } catch (const UsageError& error) {
    SetPythonError("UsageError", error);
  } catch (const IoError& error) {
    SetPythonError("IoError", error, error.code());
  } catch (const Error& error) {
    SetPythonError("Error", error);
  }
}

// A frozen program's executable would run that program again.
void NameThisInterpreter() {
  const nb::module_ sys = nb::module_::import_("sys");
  if (nb::hasattr(sys, "frozen") || !nb::bool_(sys.attr("executable"))) return;
  internal::PythonProgram() = nb::bytes(nb::module_::import_("os").attr("fsencode")(sys.attr("executable"))).c_str();
}

void WordForPython() {
  internal::wording.setting = [](std::string_view member, bool on) {
    return std::string(member) + (on ? "=True" : "=False");
  };
  internal::wording.choice = [](std::string_view member, std::string_view value) {
    return std::string(member) + "=\"" + std::string(value) + '"';
  };
  internal::wording.remedy = [](internal::Cause cause) {
    return cause == internal::Cause::kStepOrder ? ". Only torchvision's own steps can run in this order, in Python: "
                                                  "give those to seekless.torch.Loader(..., workers=N)"
                                                : ", as pack.ids does. Use class_weights[pack.labels], or "
                                                  "weights=\"balanced\"";
  };
}

}  // namespace
}  // namespace seekless::python

NB_MODULE(_native, m) {  // NOLINT(performance-unnecessary-value-param): the macro declares `m`
  using namespace seekless::python;
  // A loader that a daemon thread holds at exit is no leak worth a message.
  nb::set_leak_warnings(false);
  WordForPython();
  NameThisInterpreter();
  nb::register_exception_translator(TranslateError);
  m.attr("NEGLIGIBLE_TRAINER_WAIT") = seekless::internal::kNegligibleTrainerWait;
  nb::module_ transforms = m.def_submodule("transforms");
  BindTransforms(transforms);
  BindConvert(m);
  BindLauncher(m);
  BindPack(m);
  BindImages(m);
  BindReader(m);
  BindSamples(m);
  BindSignals(m);
}
